//! Missions, which a host carries out by moving its robot's goal, and what it says of them.
//!
//! The order of fields and variants is the wire format: append variants, and change nothing else.

use core::fmt;

use serde::{Deserialize, Serialize};
use sidestep_types::{Point, Pose};

/// A place to go to, and perhaps a heading to have there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Waypoint {
    /// The place.
    pub point: Point,
    /// The heading. With one, the robot comes to rest there. With none it drives on at once.
    pub yaw: Option<f32>,
}

impl Waypoint {
    /// Whether its numbers are finite.
    pub fn is_finite(self) -> bool {
        self.point.is_finite() && self.yaw.is_none_or(f32::is_finite)
    }
}

/// Waypoints to reach in turn. They are in the world's frame, which is that of the host's map, or
/// else that of the robot's odometry when it connected.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mission {
    /// From one to [`Self::MAX_WAYPOINTS`].
    pub waypoints: heapless::Vec<Waypoint, { Mission::MAX_WAYPOINTS }>,
    /// How near a waypoint counts as there.
    pub within_m: f32,
    /// Whether the first comes again after the last, for ever.
    pub is_loop: bool,
    /// Whether they are given in the odometry frame as it is now. They then stay put in the world too.
    pub is_by_odometry: bool,
    /// A mission with the tag of the last only moves that one's waypoints, if it is still under way.
    pub tag: Option<u32>,
}

impl Mission {
    /// The most that fit in a frame.
    pub const MAX_WAYPOINTS: usize = 64;

    /// One pass through `waypoints`, unless there are too many, or it would not be [valid](Self::is_valid).
    pub fn new(waypoints: &[Waypoint], within_m: f32) -> Option<Self> {
        let waypoints = waypoints.try_into().ok()?;
        Some(Self { waypoints, within_m, is_loop: false, is_by_odometry: false, tag: None })
            .filter(Self::is_valid)
    }

    /// Whether its numbers are finite, its tolerance is positive, and it has a waypoint, or two for a loop.
    pub fn is_valid(&self) -> bool {
        self.waypoints.len() > usize::from(self.is_loop)
            && self.waypoints.iter().all(|waypoint| waypoint.is_finite())
            && self.within_m.is_finite()
            && self.within_m > 0.0
    }
}

/// How a mission stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum MissionState {
    /// The robot does not know where it is on the map, and wanders until it does.
    Locating,
    /// It is on its way.
    UnderWay,
    /// It is at the last waypoint.
    Reached,
    /// It has given up on a waypoint.
    Unreachable,
    /// Its pose is not good enough to claim a waypoint.
    Lost,
}

impl MissionState {
    /// Whether the mission has ended.
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Locating | Self::UnderWay)
    }
}

impl fmt::Display for MissionState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Locating => "locating",
            Self::UnderWay => "driving",
            Self::Reached => "reached",
            Self::Unreachable => "unreachable",
            Self::Lost => "lost",
        })
    }
}

/// How far a robot has got with its latest mission. A single goal is a mission too.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MissionStatus {
    /// It differs from that of the robot's last mission.
    pub number: u32,
    /// How it stands.
    pub state: MissionState,
    /// The waypoint that the robot is making for, or has ended at, in the world's frame.
    pub waypoint: Waypoint,
    /// Its index among the mission's.
    pub index: u8,
    /// How many those are.
    pub count: u8,
    /// How many waypoints it has reached, in all of its laps.
    pub legs: u32,
}

impl MissionStatus {
    /// That of a mission of `count` waypoints that has just begun.
    #[doc(hidden)]
    pub fn new(number: u32, count: u8) -> Self {
        let (state, waypoint) = (MissionState::UnderWay, Waypoint::default());
        Self { number, state, waypoint, index: 0, count, legs: 0 }
    }
}

impl fmt::Display for MissionStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { state, waypoint: Waypoint { point: Point { x, y }, yaw }, index, count, .. } =
            *self;
        f.write_str(match state {
            MissionState::Locating => "finding itself on the map, and then to",
            MissionState::UnderWay => "on its way to",
            MissionState::Reached => "reached",
            MissionState::Unreachable => "cannot reach",
            MissionState::Lost => "lost: too unsure of its pose to claim",
        })?;
        write!(f, " {x:.2}, {y:.2}")?;
        yaw.map_or(Ok(()), |yaw| write!(f, ", facing {yaw:.2} rad"))?;
        if count > 1 { write!(f, " (waypoint {} of {count})", index + 1) } else { Ok(()) }
    }
}

/// Where a host takes its robot to be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Location {
    /// The pose, in the world's frame.
    pub pose: Pose,
    /// How far out its position may be, or `None` if it could be anywhere.
    pub error_m: Option<f32>,
}
