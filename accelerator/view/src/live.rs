//! The live page: a thread that makes frames, and another that serves them and takes orders.
//!
//! The control thread only pushes moments to a queue without blocking, so no browser can delay it.
//! Nor can making frames delay a stop.

mod auth;
mod frame_cache;
mod orders;
mod server;

use std::cell::Cell;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::sleep;
use std::time::{Duration, Instant};

use sidestep_pilot::PendingOrder;

use self::auth::Auth;
use self::frame_cache::{FrameCache, Input, Source};
use self::orders::Orders;
use self::server::Site;
use crate::totals::Counter;
use crate::{Moment, Stage};

/// The capacity of the queue of moments. While it is full, new ones are dropped.
const QUEUE_CAPACITY: usize = 256;
/// A page that has not polled for this long is taken to be closed.
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(1500);
/// The timeout for a page to fetch the run's ending.
const MAX_ENDING_WAIT: Duration = Duration::from_secs(3);
/// A few polls, in which that answer goes out and any other page gets it too.
const LINGER: Duration = Duration::from_millis(250);

/// A server on loopback, which runs until the process ends. Call [`Self::end`] before that.
pub struct Live {
    address: String,
    frame_cache: Arc<FrameCache>,
    queue: SyncSender<Input>,
    has_ended: Cell<bool>,
}

/// Takes one robot's moments. Once this is dropped, the page shows the robot as gone.
pub struct Feed {
    source: Arc<Source>,
    counter: Counter,
    queue: SyncSender<Input>,
}

impl Live {
    /// Listens on `port`, or on a free one for 0. The page's orders go to `send`.
    pub fn start(
        port: u16,
        send: impl Fn(PendingOrder) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let (auth, frame_cache) = (Auth::new(), Arc::new(FrameCache::default()));
        let address = format!("http://{}/?token={}", listener.local_addr()?, auth.token());
        server::spawn(Site::new(auth, frame_cache.clone(), Orders::new(Box::new(send))), listener)?;
        let ((queue, inputs), filled) = (sync_channel(QUEUE_CAPACITY), frame_cache.clone());
        std::thread::Builder::new().name("frames".into()).spawn(move || filled.fill(inputs))?;
        Ok(Self { address, frame_cache, queue, has_ended: Cell::new(false) })
    }

    /// The URL to open. It holds the token, so whoever has it can move the robot.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Whether a page has asked for frames.
    pub fn has_been_opened(&self) -> bool {
        self.frame_cache.last_poll().is_some()
    }

    /// Starts a feed for the robot with the number `robot`, as orders name it.
    pub fn feed(&self, robot: u32, stage: Stage) -> Feed {
        let source = Source::new(robot, stage);
        Feed { source, counter: Counter::default(), queue: self.queue.clone() }
    }

    /// Tells the page how the run ended, in a sentence, and gives an open page time to fetch that.
    /// Only the first call counts.
    pub fn end(&self, ending: &str) {
        if self.has_ended.replace(true) || self.queue.send(Input::Ending(ending.into())).is_err() {
            return;
        }
        let deadline = Instant::now() + MAX_ENDING_WAIT;
        while let Some((polled, has_heard)) = self.frame_cache.last_poll()
            && polled.elapsed() < MAX_POLL_INTERVAL
            && Instant::now() < deadline
        {
            sleep(LINGER);
            if has_heard {
                return;
            }
        }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.end("It failed, and its terminal says why.");
    }
}

impl Feed {
    /// Queues the next moment. It never blocks.
    pub fn show(&mut self, mut moment: Moment) {
        self.counter.count(&mut moment);
        let input = Input::Moment(self.source.clone(), moment.into(), Instant::now());
        self.queue.try_send(input).unwrap_or(());
    }

    /// Says why the robot has gone.
    pub fn end(self, cause: &str) {
        self.source.gone.get_or_init(|| cause.into());
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.source.gone.get_or_init(|| "its connection was closed or lost".into());
    }
}
