//! What every kind of log is read into, and who takes it.

use std::io;

use sidestep_robot::{Pose, Twist};

use super::transforms::Transform;

/// No coordinate or speed is larger. Beyond it, `f32` cannot tell one metre from the next.
const LARGEST: f64 = 1e7;

/// No time is later, in any unit.
pub(super) const LATEST: f64 = 1e20;

/// What a topic carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Scan,
    Echo,
    Odometry,
    Command { is_stamped: bool },
    Transforms,
}

pub(super) struct Topic {
    pub name: String,
    pub kind: Kind,
}

/// The least and the greatest distance that a sensor says that it measures.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub min_m: f32,
    pub max_m: f32,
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

/// `numbers` in single precision, if they can be coordinates or speeds.
pub(super) fn plausible<const N: usize>(numbers: [f64; N]) -> Result<[f32; N], &'static str> {
    if numbers.iter().all(|number| number.abs() <= LARGEST) {
        Ok(numbers.map(|number| number as f32))
    } else {
        Err("a position, an angle or a speed is not a number within ±1e7")
    }
}
