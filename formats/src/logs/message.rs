//! What every kind of log is read into, and who takes it.

use std::io;

use sidestep_robot::{Pose, Twist};
use sidestep_ros_messages::Transform;
pub(super) use sidestep_ros_messages::{Kind, Reach, plausible};

/// No time is later, in any unit.
pub(super) const LATEST: f64 = 1e20;

pub(super) struct Topic {
    pub name: String,
    pub kind: Kind,
}

/// Where a sensor is.
#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    /// At the origin of this frame.
    Frame(&'a str),
    /// Here on the robot, if the log says.
    Mount(Option<Pose>),
}

pub(super) enum Message<'a> {
    Scan {
        place: Place<'a>,
        first_rad: f32,
        step_rad: f32,
        reach: Reach,
        metres: &'a [f32],
    },
    Echo {
        frame: &'a str,
        cone_rad: f32,
        reach: Reach,
        metres: f32,
    },
    /// A table's row, which says nothing of where its ranges point.
    Row {
        metres: &'a [f32],
        is_uci: bool,
    },
    Odometry {
        body_frame: &'a str,
        pose: Pose,
        twist: Option<Twist>,
    },
    Command(Twist),
    Transforms(Vec<Transform<'a>>),
}

/// Why a walk ends before its file does.
pub(super) enum Stop {
    /// The sink has had enough.
    Enough,
    /// The file is cut short or damaged, in this way.
    Broken(String),
}

impl Stop {
    /// Adds the place of a break.
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Broken(cause) => Self::Broken(format!("{place}: {cause}")),
            Self::Enough => Self::Enough,
        }
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Broken(match error.kind() {
            io::ErrorKind::UnexpectedEof => "it is cut short".into(),
            _ => error.to_string(),
        })
    }
}

impl From<&str> for Stop {
    fn from(cause: &str) -> Self {
        Self::Broken(cause.into())
    }
}

pub(super) type Flow<T = ()> = Result<T, Stop>;

/// Takes the messages of a log.
pub(super) trait Sink {
    /// Whether a topic's next message is worth reading.
    fn wants(&self, topic: &Topic) -> bool;

    /// Takes a message, and the time on the recorder's clock.
    fn take(&mut self, topic: &Topic, time_s: f64, message: Message) -> Flow;

    /// Notes a message that cannot be read. `fault` says where it is, and why.
    fn skip(&mut self, topic: &Topic, fault: String);
}
