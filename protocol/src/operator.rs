//! The operator channel, between a person's tools and the daemon.
//!
//! The order of fields and variants is the wire format: append variants, and change nothing else.

use serde::{Deserialize, Serialize};

use crate::frame::{Channel, Message, sealed::Sealed};
use crate::jobs::JobStatus;
use crate::{Location, MissionStatus, Order, Reading};

/// The daemon's default listening address.
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7433";

/// `words`, truncated at a character boundary to at most `N` bytes.
#[doc(hidden)]
pub fn text<const N: usize>(words: &str) -> heapless::String<N> {
    words[..words.floor_char_boundary(N)].try_into().unwrap_or_default()
}

/// From a tool to the daemon. Each is answered in turn, and each answer ends with
/// [`Reply::Done`] or [`Reply::Failed`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "there is no allocator to box it with")]
pub enum Request {
    /// Asks for a [`Reply::Daemon`], a [`Reply::Robot`] for each robot, any [`Reply::Warning`],
    /// and a [`Reply::Job`] for each job.
    Status,
    /// Passes an order on, and waits until the robot has acknowledged it. Anyone may send a stop.
    /// Other orders are taken only from the daemon's own user and from its group, if it has one.
    Order {
        /// The robot's number. With none, a stop goes to every robot, and any other order to the
        /// only one.
        robot: Option<u32>,
        /// What to do.
        order: Order,
    },
}

/// From the daemon to a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "this crate has no allocator")]
pub enum Reply {
    /// The request succeeded.
    Done,
    /// The request failed, for this reason.
    Failed(heapless::String<400>),
    /// The daemon's own part of a status.
    Daemon {
        /// Where it evaluates the rules.
        backend: heapless::String<16>,
    },
    /// One robot's part of a status.
    Robot(RobotStatus),
    /// One job's part of a status.
    Job(JobStatus),
    /// Part of a status: something that a person should know, such as a stop that a robot has not
    /// confirmed.
    Warning(heapless::String<400>),
}

/// What the daemon knows of one robot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RobotStatus {
    /// Its number in this daemon, from 1.
    pub id: u32,
    /// Its serial device or its socket's address.
    pub link: heapless::String<96>,
    /// Its name, once it has answered the handshake.
    pub name: heapless::String<32>,
    /// Its latest reading.
    pub reading: Option<Reading>,
    /// The time since that reading came, or else since the link opened.
    pub silent_ms: u32,
    /// How many commands it has been sent.
    pub commands: u64,
    /// How many of its frames were dropped as damaged or unknown.
    pub bad_frames: u64,
    /// The median time from a reading's arrival to its command's departure.
    pub latency_us_p50: f32,
    /// The 99th percentile of that time.
    pub latency_us_p99: f32,
    /// Where it is in the world, once it has answered the handshake.
    pub location: Option<Location>,
    /// Its latest mission, unless another kind of goal has replaced that.
    pub mission: Option<MissionStatus>,
}

impl Sealed for Request {}
impl Message for Request {
    const CHANNEL: Channel = Channel::Operator;

    fn is_valid(&self) -> bool {
        !matches!(self, Self::Order { order, .. } if !order.is_valid())
    }
}

impl Sealed for Reply {}
impl Message for Reply {
    const CHANNEL: Channel = Channel::Operator;

    fn is_valid(&self) -> bool {
        match self {
            Self::Robot(RobotStatus { reading: Some(reading), .. }) => reading.is_valid(),
            Self::Job(job) => job.is_valid(),
            _ => true,
        }
    }
}
