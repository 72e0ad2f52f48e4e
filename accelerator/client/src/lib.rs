#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod connection;
mod job;
mod wait;

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

pub use sidestep_protocol as protocol;
pub use sidestep_protocol::jobs::{Backend, Failure, JobStatus, Progress};
pub use sidestep_protocol::operator::{DEFAULT_ADDRESS, RobotStatus};
use sidestep_protocol::operator::{Reply, Request};
use sidestep_protocol::{FrameError, Order};

use self::connection::Connection;
pub use self::job::{Event, Job, Outcome};
pub use self::wait::Ending;

/// Longer than the daemon waits for a robot, so that its own explanation arrives first.
const TIMEOUT: Duration = Duration::from_secs(8);
/// A daemon that is short of room closes idle connections, so a stop may need a new one.
const STOP_RECONNECTS: usize = 3;

/// Why a request failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// No connection could be made.
    #[error("no daemon answers: {0}")]
    Connect(io::Error),
    /// The connection broke, or the answer did not come in time.
    #[error("the daemon stopped answering: {0}")]
    Io(#[from] io::Error),
    /// The answer was not one that this release understands.
    #[error("the answer is not a Sidestep daemon's: {0}")]
    Protocol(#[from] FrameError),
    /// The daemon or the robot said no, for this reason.
    #[error("{0}")]
    Refused(String),
    /// A job was refused, or ended with no output.
    #[error("{reason}")]
    #[non_exhaustive]
    Job {
        /// For a program.
        cause: Failure,
        /// For a person.
        reason: String,
    },
}

/// What a daemon says of itself.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Status {
    /// Where it evaluates the rules.
    pub backend: String,
    /// Its robots, by number.
    pub robots: Vec<RobotStatus>,
    /// What a person should know, such as a stop that a robot has not confirmed.
    pub warnings: Vec<String>,
    /// Its jobs, the one that runs first.
    pub jobs: Vec<JobStatus>,
}

/// A connection to a daemon. Calls block until they are answered.
#[derive(Debug)]
pub struct Client {
    connection: Connection,
    address: SocketAddr,
    /// How many answers have yet to end. A request that failed half-way leaves one.
    unanswered: usize,
}

impl Client {
    /// Connects to the daemon at `address`. From another machine it takes only a stop.
    ///
    /// # Errors
    /// If nothing listens there.
    pub fn connect(address: impl ToSocketAddrs) -> Result<Self, ClientError> {
        let connection = Connection::open(address, TIMEOUT)?;
        Ok(Self { address: connection.peer_address()?, connection, unanswered: 0 })
    }

    /// Gives an order to the robot with this number, and waits until it has been carried out.
    ///
    /// With no number, a stop goes to every robot, and any other order to the only one. Anyone
    /// may send a stop. Other orders must come from the daemon's own user, or from its group.
    ///
    /// # Errors
    /// If this user may not give it, or there is no such robot, or that refuses or does not answer.
    pub fn order(&mut self, robot: Option<u32>, order: Order) -> Result<(), ClientError> {
        let reconnects = if order == Order::Stop { STOP_RECONNECTS } else { 0 };
        let request = Request::Order { robot, order };
        for _ in 0..reconnects {
            match self.request(&request) {
                Err(ClientError::Io(error)) if is_closed(&error) => {
                    *self = Self::connect(self.address)?;
                }
                answer => return answer.map(drop),
            }
        }
        self.request(&request).map(drop)
    }

    /// Asks after the daemon, its robots and its jobs.
    ///
    /// # Errors
    /// If the daemon does not answer.
    pub fn status(&mut self) -> Result<Status, ClientError> {
        self.request(&Request::Status)
    }

    fn request(&mut self, request: &Request) -> Result<Status, ClientError> {
        self.connection.send(request)?;
        self.unanswered += 1;
        let mut status = Status::default();
        loop {
            let (reply, is_ours) = (self.connection.receive()?, self.unanswered == 1);
            self.unanswered -= usize::from(matches!(reply, Reply::Done | Reply::Failed(_)));
            match reply {
                _ if !is_ours => {}
                Reply::Done => return Ok(status),
                Reply::Failed(reason) => return Err(ClientError::Refused(reason.as_str().into())),
                Reply::Daemon { backend } => status.backend = backend.as_str().into(),
                Reply::Robot(robot) => status.robots.push(robot),
                Reply::Warning(warning) => status.warnings.push(warning.as_str().into()),
                Reply::Job(job) => status.jobs.push(job),
                _ => {}
            }
        }
    }
}

fn is_closed(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    matches!(error.kind(), BrokenPipe | ConnectionReset | UnexpectedEof)
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::TcpListener;

    use sidestep_protocol::encode;
    use sidestep_protocol::operator::text;

    use super::*;

    #[test]
    fn the_rest_of_a_failed_answer_is_not_taken_for_the_next() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut client = Client::connect(listener.local_addr().unwrap()).unwrap();
        let (mut daemon, _) = listener.accept().unwrap();
        daemon.write_all(b"damaged").unwrap();
        let robot = Reply::Robot(RobotStatus::default());
        for reply in [robot, Reply::Done, Reply::Failed(text("no")), Reply::Done] {
            daemon.write_all(&encode(&reply)).unwrap();
        }

        assert!(matches!(client.status(), Err(ClientError::Protocol(_))));
        assert!(matches!(client.order(None, Order::Stop), Err(ClientError::Refused(_))));
        assert_eq!(client.status().unwrap(), Status::default());
    }
}
