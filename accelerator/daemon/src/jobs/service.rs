//! The control thread's non-blocking interface to jobs.

use std::io;
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{Builder, JoinHandle};

use sidestep_protocol::jobs::JobStatus;

use crate::jobs::queue::Queue;
use crate::jobs::{Terms, session};

/// The connections allowed beyond those in the queue, for handshakes and closing. More are closed.
const SPARE_CONNECTIONS: usize = 32;

/// A connection, and the bytes that have been read from it.
type Arrival = (TcpStream, Vec<u8>);

/// Takes the connections of clients with jobs.
pub struct Service {
    arrivals: SyncSender<Arrival>,
    queue: Arc<Queue>,
}

impl Service {
    /// Starts the thread that gives each connection a session.
    pub fn start(terms: Terms) -> io::Result<Self> {
        let ((arrivals, arrived), queue) =
            (sync_channel(SPARE_CONNECTIONS), Arc::<Queue>::default());
        let shared = queue.clone();
        Builder::new().name("jobs".into()).spawn(move || dispatch(&arrived, terms, &shared))?;
        Ok(Self { arrivals, queue })
    }

    /// Takes over a connection that began with `opening`, or closes it if the backlog is full.
    pub fn adopt(&self, stream: TcpStream, opening: Vec<u8>) {
        self.arrivals.try_send((stream, opening)).unwrap_or(());
    }

    /// The jobs in order, or `None` if that would block.
    pub fn try_list(&self) -> Option<Vec<JobStatus>> {
        self.queue.try_list()
    }
}

fn dispatch(arrived: &Receiver<Arrival>, terms: Terms, queue: &Arc<Queue>) {
    let max = usize::from(terms.most_jobs) + SPARE_CONNECTIONS;
    let (terms, mut sessions) = (Arc::new(terms), Vec::<JoinHandle<()>>::new());
    for (stream, opening) in arrived {
        sessions.retain(|session| !session.is_finished());
        if sessions.len() >= max {
            log::warn!("a job was turned away: {max} clients are connected");
            continue;
        }
        let (terms, queue) = (terms.clone(), queue.clone());
        let serve = move || {
            if let Err(error) = session::serve(stream, opening, &terms, &queue) {
                log::debug!("a job's connection failed: {error}");
            }
        };
        match Builder::new().name("job".into()).spawn(serve) {
            Ok(session) => sessions.push(session),
            Err(error) => log::warn!("a job was turned away: {error}"),
        }
    }
}
