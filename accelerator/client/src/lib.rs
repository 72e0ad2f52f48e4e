#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

pub use sidestep_protocol as protocol;
pub use sidestep_protocol::operator::{DEFAULT_ADDRESS, RobotStatus};
use sidestep_protocol::operator::{Reply, Request};
use sidestep_protocol::{Deframer, FrameError, Order, encode};

/// Longer than the daemon waits for a robot, so that its own explanation arrives first.
const PATIENCE: Duration = Duration::from_secs(8);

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
}

/// What a daemon says of itself.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Status {
    /// Where it evaluates the rules.
    pub backend: String,
    /// Its robots, by number.
    pub robots: Vec<RobotStatus>,
}

/// A connection to a daemon. Calls block until they are answered.
#[derive(Debug)]
pub struct Client {
    stream: BufReader<TcpStream>,
    deframer: Deframer,
}

impl Client {
    /// Connects to the daemon at `address`, which must be on this machine.
    ///
    /// # Errors
    /// If nothing listens there.
    pub fn connect(address: impl ToSocketAddrs) -> Result<Self, ClientError> {
        let stream = TcpStream::connect(address).map_err(ClientError::Connect)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(Self { stream: BufReader::new(stream), deframer: Deframer::new() })
    }

    /// Gives an order to the robot with this number, and waits until it has been carried out.
    ///
    /// With no number, a stop goes to every robot, and any other order to the only one.
    ///
    /// # Errors
    /// If there is no such robot, or it refuses or does not answer.
    pub fn order(&mut self, robot: Option<u32>, order: Order) -> Result<(), ClientError> {
        self.request(&Request::Order { robot, order }).map(drop)
    }

    /// Asks after the daemon and its robots.
    ///
    /// # Errors
    /// If the daemon does not answer.
    pub fn status(&mut self) -> Result<Status, ClientError> {
        self.request(&Request::Status)
    }

    fn request(&mut self, request: &Request) -> Result<Status, ClientError> {
        self.stream.get_mut().write_all(&encode(request))?;
        let mut status = Status::default();
        loop {
            match self.reply()? {
                Ok(Reply::Done) => return Ok(status),
                Ok(Reply::Failed(reason)) => {
                    return Err(ClientError::Refused(reason.as_str().into()));
                }
                Ok(Reply::Daemon { backend }) => status.backend = backend.as_str().into(),
                Ok(Reply::Robot(robot)) => status.robots.push(robot),
                // A later daemon may say more than we know how to read.
                Ok(_) | Err(FrameError::Unknown) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }

    fn reply(&mut self) -> io::Result<Result<Reply, FrameError>> {
        loop {
            let received = self.stream.fill_buf()?;
            if received.is_empty() {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            let mut rest = received;
            let reply = self.deframer.next_frame(&mut rest).map(|frame| frame?.decode());
            let used = received.len() - rest.len();
            self.stream.consume(used);
            if let Some(reply) = reply {
                return Ok(reply);
            }
        }
    }
}
