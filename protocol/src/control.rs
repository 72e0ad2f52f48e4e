//! The control channel, between a controller and its pilot.
//!
//! The order of fields and variants is the wire format: append variants, and change nothing else.

use serde::{Deserialize, Serialize};
use sidestep_types::{Robot, Twist};

use crate::frame::sealed::Sealed;
use crate::frame::{Channel, Message};
use crate::{Goal, Order, Reading, Stamp};

/// From a robot to its host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "a board has no allocator")]
pub enum ToHost {
    /// The answer to a hello.
    Welcome {
        /// The controller's boot ID.
        boot: u32,
        /// Its geometry, sensors and limits.
        robot: Robot,
    },
    /// Sent on every tick, whether or not a host is connected.
    Reading(Reading),
}

/// From a host to its robot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "there is no allocator to box it with")]
pub enum ToRobot {
    /// Asks for a welcome. A new session disarms a robot that the old one was steering.
    Hello {
        /// A non-zero number that the host chose for this connection.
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
        /// The previous order's ID plus one.
        id: u32,
        /// The newest reading that the host has seen.
        reading: Stamp,
        /// What to do.
        order: Order,
    },
    /// A command that leaves the velocity to the robot's own rules. Its time limits are the same.
    Proceed {
        /// The reading that it answers.
        reading: Stamp,
    },
    /// Asks for whole [scans](crate::scans), for as long as the session lasts. It is not
    /// acknowledged, so the host repeats it while none come.
    Scans {
        /// The host's session.
        session: u32,
        /// The baud rate at the host's end, which the robot will not exceed. With 0, scans end.
        baud: u32,
    },
    /// Replaces the goal, but only if it is still the `old` one, so that no order is overruled. The
    /// host repeats it until a reading has another goal.
    Aim {
        /// The host's session.
        session: u32,
        /// The newest reading that the host has seen.
        reading: Stamp,
        /// The goal in that.
        old: Goal,
        /// The goal to have instead.
        new: Goal,
    },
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

impl Sealed for ToRobot {}
impl Message for ToRobot {
    const CHANNEL: Channel = Channel::Control;

    fn is_valid(&self) -> bool {
        match self {
            Self::Hello { session } => *session != 0,
            Self::Command { twist, .. } => twist.is_finite(),
            Self::Order { order, .. } => order.is_valid(),
            Self::Aim { new, .. } => new.is_valid(),
            Self::Proceed { .. } | Self::Scans { .. } => true,
        }
    }
}
