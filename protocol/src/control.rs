//! The control channel, between a controller and its pilot.
//!
//! The order of fields and variants is the wire format: append variants, and change nothing else.

use core::fmt;

use serde::{Deserialize, Serialize};
use sidestep_robot::{Point, Pose, Range, Robot, Sectors, Twist};

use crate::frame::{CRC, Channel, Message, sealed::Sealed};

/// The most words in one piece of an upload.
pub const CHUNK_WORDS: usize = 64;

/// The CRC-32 of a rules image, by which both ends know whether they hold the same rules.
pub fn rules_digest(image: &[u32]) -> u32 {
    let mut digest = CRC.digest();
    image.iter().for_each(|word| digest.update(&word.to_le_bytes()));
    digest.finalize()
}

/// From a robot to its host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ToHost {
    /// The answer to a hello.
    Welcome {
        /// The controller's boot ID.
        boot: u32,
        /// Its geometry, sensors and limits.
        robot: Robot,
    },
    /// What every tick sends, whether or not a host is there.
    Reading(Reading),
}

/// From a host to its robot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "there is no allocator to box it with")]
pub enum ToRobot {
    /// Asks for a welcome. A new session disarms a robot that the old one was steering.
    Hello {
        /// A number that the host chose for this connection. It is not 0.
        session: u32,
    },
    /// A velocity for the next tick.
    Command {
        /// The reading that it answers.
        reading: Stamp,
        /// The velocity.
        twist: Twist,
    },
    /// Something to do once. The host repeats it until a reading acknowledges its `id`.
    Order {
        /// The host's session.
        session: u32,
        /// One more than that of the order before.
        id: u32,
        /// The newest reading that the host has seen.
        reading: Stamp,
        /// What to do.
        order: Order,
    },
}

/// Names one reading. The counter and the clock both wrap.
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
    /// The [`rules_digest`] of its onboard rules.
    pub rules: u32,
    /// Where it is, by odometry.
    pub pose: Pose,
    /// How it moves, by odometry.
    pub twist: Twist,
    /// The command that went to the motors.
    pub applied: Twist,
    /// Who asked for that command.
    pub source: Source,
    /// Whether the guard cut it.
    pub guarded: bool,
    /// The age of the oldest sensor's data, unless one has given none within the time limit.
    pub sensor_age_ms: Option<u16>,
    /// The nearest thing in each direction.
    pub sectors: Sectors,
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
    /// No command was accepted within the link's time-out.
    HostSilent,
    /// A sensor's data is too old.
    SensorStale,
    /// Another host, or a restarted one, said hello.
    NewHost,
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
        /// How near counts as there.
        within_m: f32,
    },
}

impl Goal {
    /// The place, if there is one.
    pub fn point(self) -> Option<Point> {
        if let Self::Reach { point, .. } = self { Some(point) } else { None }
    }

    /// Whether its numbers are finite, and its tolerance is positive.
    pub fn is_valid(self) -> bool {
        match self {
            Self::Reach { point, within_m } => {
                point.is_finite() && within_m.is_finite() && within_m > 0.0
            }
            Self::None | Self::Wander => true,
        }
    }
}

/// Something for a robot to do once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "there is no allocator to box it with")]
pub enum Order {
    /// Allow it to move.
    Arm,
    /// Brake and disarm. This is obeyed whoever sends it, and however late.
    Stop,
    /// Change the goal.
    Goal(Goal),
    /// Change who steers.
    Pilot(PilotKind),
    /// One step in replacing the onboard rules.
    Upload(Upload),
}

impl Order {
    pub(crate) fn is_valid(&self) -> bool {
        !matches!(self, Self::Goal(goal) if !goal.is_valid())
    }
}

/// The steps of an upload. The rules in use change only at a commit that succeeds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "there is no allocator to box it with")]
pub enum Upload {
    /// Starts afresh.
    Begin {
        /// The length of the image.
        words: u32,
    },
    /// A piece of the image.
    Chunk {
        /// Where it goes.
        offset: u32,
        /// The piece.
        words: heapless::Vec<u32, CHUNK_WORDS>,
    },
    /// Checks the image, and puts it to use.
    Commit {
        /// The [`rules_digest`] that it must have.
        digest: u32,
    },
}

/// The answer to an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ack {
    /// The order's ID.
    pub id: u32,
    /// Whether it was carried out.
    pub result: Result<(), Refusal>,
}

/// Why an order was not carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It cannot be armed, because it cannot see.
    #[error("the robot's sensor has given no fresh data")]
    SensorStale,
    /// The rules need more memory than it has.
    #[error("the rules are too large for the controller")]
    TooLarge,
    /// The rules failed their checks.
    #[error("the rules arrived incomplete, or are not valid")]
    BadRules,
    /// It does not know the order.
    #[error("the controller does not support that")]
    Unsupported,
}

impl Sealed for ToHost {}
impl Message for ToHost {
    const CHANNEL: Channel = Channel::Control;

    fn is_valid(&self) -> bool {
        match self {
            Self::Welcome { robot, .. } => robot.validate().is_ok(),
            Self::Reading(reading) => reading.is_valid(),
        }
    }
}

impl Reading {
    pub(crate) fn is_valid(&self) -> bool {
        let bad_gap = |range: Range| match range {
            Range::Distance(gap) => gap < 0.0 || !gap.is_finite(),
            _ => false,
        };
        self.goal.is_valid()
            && self.pose.is_finite()
            && self.twist.is_finite()
            && self.applied.is_finite()
            && self
                .sectors
                .iter()
                .all(|sector| sector.bearing_rad.is_finite() && !bad_gap(sector.range))
    }
}

impl Sealed for ToRobot {}
impl Message for ToRobot {
    const CHANNEL: Channel = Channel::Control;

    fn is_valid(&self) -> bool {
        match self {
            Self::Hello { session } => *session != 0,
            Self::Command { twist, .. } => twist.is_finite(),
            Self::Order { order, .. } => order.is_valid(),
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Stopped(StopCause::Boot) => "stopped: not armed yet",
            Self::Stopped(StopCause::Ordered) => "stopped: told to stop",
            Self::Stopped(StopCause::HostSilent) => "stopped: the host fell silent",
            Self::Stopped(StopCause::SensorStale) => "stopped: the sensor fell silent",
            Self::Stopped(StopCause::NewHost) => "stopped: the host restarted",
            Self::Idle => "armed, with no goal",
            Self::Driving => "driving",
            Self::Arrived => "at its goal",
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
