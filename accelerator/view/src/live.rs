//! The live page: a thread that makes frames, and another that serves them and takes orders.
//!
//! Control only ever offers a moment to a queue, so no browser can delay it. Nor can making frames
//! delay a stop.

mod gate;
mod server;
mod shelf;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use sidestep_pilot::Errand;

use self::gate::Gate;
use self::server::Site;
use self::shelf::{Shelf, Source};
use crate::{Moment, Stage};

/// While this many moments wait to become frames, newer ones are dropped.
const MOST_WAITING: usize = 256;
/// A few of the page's polls.
const LINGER: Duration = Duration::from_millis(250);

type Queue = SyncSender<(Arc<Source>, Moment)>;

/// A server on loopback, which runs until the process ends.
#[derive(Clone)]
pub struct Live {
    address: String,
    site: Arc<Site>,
    queue: Queue,
}

/// Takes one robot's moments. The page lists the robot until this is dropped.
pub struct Feed {
    source: Arc<Source>,
    queue: Queue,
}

impl Live {
    /// Listens on `port`, or on a free one for 0. The page's orders go to `send`.
    pub fn start(port: u16, send: impl Fn(Errand) + Send + Sync + 'static) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let (gate, shelf) = (Gate::new(), Arc::new(Shelf::default()));
        let address = format!("http://{}/?token={}", listener.local_addr()?, gate.token());
        let site = Arc::new(Site::new(gate, shelf.clone(), Box::new(send)));
        server::spawn(site.clone(), listener)?;
        let (queue, moments) = sync_channel(MOST_WAITING);
        std::thread::Builder::new().name("frames".into()).spawn(move || shelf.fill(moments))?;
        Ok(Self { address, site, queue })
    }

    /// What to open in a browser. It holds the token, so whoever has it can move the robot.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Whether a page has asked for frames.
    pub fn has_been_opened(&self) -> bool {
        self.site.has_been_polled.load(Ordering::Relaxed)
    }

    /// Starts to show the robot that orders know by the number `robot`.
    pub fn feed(&self, robot: u32, stage: Stage) -> Feed {
        Feed { source: Source::new(robot, stage), queue: self.queue.clone() }
    }

    /// Gives an open page time to fetch the last frames.
    pub fn linger(&self) {
        if self.has_been_opened() {
            std::thread::sleep(LINGER);
        }
    }
}

impl Feed {
    /// Offers the next moment. It never waits.
    pub fn show(&self, moment: Moment) {
        self.queue.try_send((self.source.clone(), moment)).unwrap_or(());
    }
}
