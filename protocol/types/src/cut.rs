//! Why the guard limited a command.

use core::fmt;

use serde::{Deserialize, Serialize};

use crate::{Point, SensorKind};

/// Why a command was limited, and by what.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    /// Why.
    pub cause: CutCause,
    /// Where that is, in the robot's frame. It is the origin for a cause that has no place.
    pub place: Point,
}

/// What limits a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum CutCause {
    /// Something that a sensor has found.
    Obstacle {
        /// The sensor's index.
        sensor: u8,
        /// Its kind.
        kind: SensorKind,
    },
    /// Something that has gone out of view, and that slip may have brought here.
    OutOfView,
    /// Ground that no sensor has covered.
    Unseen,
    /// The stop would be longer than the guard can check.
    LongStop,
    /// Any faster, and the cliff sensors would find a drop too late.
    CliffSpeed,
    /// The gyro or the scans show motion outside the robot's [bounds](crate::MotionBounds).
    OutOfBounds,
    /// The command is infinite or NaN.
    NotFinite,
}

impl CutCause {
    /// The [`name`](Self::name) of every cause.
    #[doc(hidden)]
    pub const NAMES: [&str; 11] = [
        "lidar",
        "sonars",
        "tof",
        "bumpers",
        "cliffs",
        "out_of_view",
        "unseen",
        "long_stop",
        "cliff_speed",
        "out_of_bounds",
        "not_finite",
    ];

    /// Its place in [`Self::NAMES`].
    #[doc(hidden)]
    pub fn index(self) -> usize {
        match self {
            Self::Obstacle { kind, .. } => kind as usize,
            Self::OutOfView => 5,
            Self::Unseen => 6,
            Self::LongStop => 7,
            Self::CliffSpeed => 8,
            Self::OutOfBounds => 9,
            Self::NotFinite => 10,
        }
    }

    /// One word for tables and JSON. That of an obstacle is the kind of sensor that found it.
    pub fn name(self) -> &'static str {
        Self::NAMES[self.index()]
    }
}

impl From<CutCause> for Cut {
    fn from(cause: CutCause) -> Self {
        Self { cause, place: Point::default() }
    }
}

impl fmt::Display for CutCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Obstacle { kind: SensorKind::Cliffs, .. } => "a drop found by the cliff sensors",
            Self::Obstacle { kind, .. } => return write!(f, "an obstacle found by the {kind}"),
            Self::OutOfView => "an obstacle that is out of view",
            Self::Unseen => "ground that no sensor has covered",
            Self::LongStop => "a stop too long to check",
            Self::CliffSpeed => "the speed at which the cliff sensors find a drop in time",
            Self::OutOfBounds => "a base that turns or slides more than its file allows",
            Self::NotFinite => "a command that is not a number",
        })
    }
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cause, place: place @ Point { x, y } } = *self;
        if place == Point::default() {
            return cause.fmt(f);
        }
        let along = if x < 0.0 { "behind" } else { "ahead" };
        let across = if y < 0.0 { "right" } else { "left" };
        write!(f, "{cause}, {:.2} m {along} and {:.2} m to the {across}", x.abs(), y.abs())
    }
}
