//! What a robot reports on every tick.
//!
//! The order of fields and variants is the wire format: append variants, and change nothing else.

mod wire;

use core::fmt;

use serde::{Deserialize, Serialize};
use sidestep_types::{Cut, Details, Detour, Point, Pose, Range, Sectors, Senses, Side, Twist};

use crate::Ack;

/// Identifies one reading. The counter and the clock both wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// A number that differs each time the controller starts.
    pub boot: u32,
    /// The tick's number.
    pub sequence: u32,
    /// The controller's clock.
    pub time_ms: u32,
}

impl Stamp {
    /// Whether this reading came later than `other`, in the same boot.
    pub fn is_after(self, other: Self) -> bool {
        self.boot == other.boot && self.sequence.wrapping_sub(other.sequence).cast_signed() > 0
    }
}

/// What the controller sensed and did on one tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "wire::Reading", into = "wire::Reading")]
#[non_exhaustive]
pub struct Reading {
    /// Which reading this is.
    pub stamp: Stamp,
    /// The session of the last hello, or 0 if there was none.
    pub session: u32,
    /// The answer to that session's last order.
    pub ack: Option<Ack>,
    /// Whether the robot may move.
    pub state: State,
    /// Who is meant to steer.
    pub pilot: PilotKind,
    /// Where it is meant to go.
    pub goal: Goal,
    /// The [`rules_digest`](crate::rules_digest) of its onboard rules.
    pub rules: u32,
    /// Whether those rules are stored across restarts.
    pub rules_are_kept: bool,
    /// Where it is, by odometry.
    pub pose: Pose,
    /// How it moves, by odometry.
    pub twist: Twist,
    /// The command that went to the motors.
    pub applied: Twist,
    /// Who asked for that command.
    pub source: Source,
    /// Where the onboard pilot headed, if it steered and the straight way to its goal was blocked.
    pub detour: Option<Detour>,
    /// Whether the guard limited it.
    pub guarded: bool,
    /// Whether the onboard pilot asked to stop because its rules gave no answer.
    pub unfired: bool,
    /// The age of the oldest sensor's data, or `None` if a sensor has timed out.
    pub sensor_age_ms: Option<u16>,
    /// The nearest obstacle in each direction.
    pub sectors: Sectors,
    /// How each of those moves, and how sure its range is. Only one at a distance can move.
    pub details: Details,
    /// Why the guard limited the command, if it did.
    pub cut: Option<Cut>,
}

/// Whether a robot may move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum State {
    /// It brakes, and stays still until it is armed.
    Stopped(StopCause),
    /// It is armed, and has no goal.
    Idle,
    /// It is armed, and on its way.
    Driving,
    /// It is armed, and waits at its goal for another.
    Arrived,
    /// It is disarmed, and turns one wheel as a test.
    Spinning,
}

impl State {
    /// Whether the robot may drive.
    pub fn is_armed(self) -> bool {
        matches!(self, Self::Idle | Self::Driving | Self::Arrived)
    }
}

impl Default for State {
    fn default() -> Self {
        Self::Stopped(StopCause::Boot)
    }
}

/// Why a robot is disarmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum StopCause {
    /// It has not been armed since it started.
    Boot,
    /// It was told to stop.
    Ordered,
    /// No command was accepted within the link's timeout.
    HostSilent,
    /// A sensor's data is too old.
    SensorStale,
    /// Another host, or a restarted one, said hello.
    NewHost,
    /// The emergency stop was pressed.
    EmergencyStop,
    /// The lidar repeats one scan, although the robot has moved.
    SensorFrozen,
    /// This wheel's encoder does not show it turning as it was told to.
    Wheel(Side),
    /// The encoders' data is too old.
    EncodersStale,
    /// It has stored a new robot description, and is about to restart with it.
    Restarting,
    /// It has no robot description.
    Undescribed,
    /// Its file says that it has a gyro, whose data is too old.
    GyroStale,
    /// Its host has found that the wheels turn while the scans stand still.
    WheelsSlip,
}

impl StopCause {
    /// Whether it is only a gap in the data or the commands, which may end by itself.
    #[doc(hidden)]
    pub fn is_gap(self) -> bool {
        matches!(self, Self::HostSilent | Self::SensorStale | Self::EncodersStale | Self::GyroStale)
    }
}

/// Who is meant to steer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum PilotKind {
    /// The host. The onboard pilot bridges late and lost commands.
    #[default]
    Host,
    /// The controller, which then needs no host.
    Onboard,
}

/// Who asked for a tick's command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Source {
    /// Nobody: the robot was braking or at rest.
    #[default]
    Brake,
    /// The host.
    Host,
    /// The onboard pilot.
    Onboard,
}

/// Where a robot is meant to go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Goal {
    /// Nowhere: it stays still.
    #[default]
    None,
    /// Anywhere: it keeps moving and avoids obstacles.
    Wander,
    /// To a place.
    Reach {
        /// The place, in the odometry frame.
        point: Point,
        /// The goal tolerance.
        within_m: f32,
    },
    /// To a heading, on the spot. The controller makes this turn itself, whoever is meant to steer.
    Face {
        /// The heading, in the odometry frame.
        yaw: f32,
    },
    /// Wherever the host's commands take it, whoever is meant to steer. With none, it brakes.
    Manual,
}

impl Goal {
    /// The place, if there is one.
    pub fn point(self) -> Option<Point> {
        if let Self::Reach { point, .. } = self { Some(point) } else { None }
    }

    /// How near to its [point](Self::point) counts as there, or 0 if it has none.
    pub fn within_m(self) -> f32 {
        if let Self::Reach { within_m, .. } = self { within_m } else { 0.0 }
    }

    /// Whether its numbers are finite, and its tolerance is positive.
    pub fn is_valid(self) -> bool {
        match self {
            Self::Reach { point, within_m } => {
                point.is_finite() && within_m.is_finite() && within_m > 0.0
            }
            Self::Face { yaw } => yaw.is_finite(),
            Self::None | Self::Wander | Self::Manual => true,
        }
    }
}

impl Reading {
    #[doc(hidden)]
    pub fn senses(&self) -> Senses<'_> {
        Senses { sectors: &self.sectors, details: &self.details, speed: self.twist.v }
    }

    pub(crate) fn is_valid(&self) -> bool {
        let bad_gap = |range: Range| match range {
            Range::Distance(gap) => gap < 0.0 || !gap.is_finite(),
            other => other == Range::NoReturn,
        };
        self.goal.is_valid()
            && self.pose.is_finite()
            && self.twist.is_finite()
            && self.applied.is_finite()
            && self.cut.is_none_or(|cut| cut.place.is_finite())
            && self
                .sectors
                .iter()
                .all(|sector| sector.bearing_rad.is_finite() && !bad_gap(sector.range))
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stopped(cause) => return write!(f, "stopped: {cause}"),
            Self::Idle => "armed, with no goal",
            Self::Driving => "driving",
            Self::Arrived => "at its goal",
            Self::Spinning => "testing a wheel",
        })
    }
}

impl fmt::Display for StopCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Boot => "not armed yet",
            Self::Ordered => "told to stop",
            Self::HostSilent => "the host fell silent",
            Self::SensorStale => "the sensor fell silent",
            Self::NewHost => "the host restarted",
            Self::EmergencyStop => "the emergency stop was pressed",
            Self::SensorFrozen => "the lidar repeats one scan",
            Self::Wheel(side) => {
                return write!(f, "the {side} wheel is stalled, or its encoder is wrong");
            }
            Self::EncodersStale => "the encoders fell silent",
            Self::GyroStale => "the gyro fell silent",
            Self::WheelsSlip => "the wheels turn, but the scans stand still",
            Self::Restarting => "it is about to restart",
            Self::Undescribed => "it has no robot file; give it one with `sidestep upload`",
        })
    }
}

impl fmt::Display for PilotKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Host => "host",
            Self::Onboard => "onboard",
        })
    }
}
