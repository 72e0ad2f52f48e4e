//! A controller's start-up settings.

use sidestep_protocol::{InvalidRobot, Pose, Refusal, Robot};

use crate::{Flash, Store};

/// A controller's start-up settings.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Setup<'a> {
    /// The robot.
    pub robot: Robot,
    /// An image from [`Bindings::image`](crate::Bindings::image).
    pub rules: &'a [u32],
    /// A number that differs from the previous boot's, so that older commands are refused.
    pub boot: u32,
    /// Where odometry begins.
    pub start: Pose,
    /// Whether the robot has room to turn there. Clear this for an unattended start, such as a
    /// watchdog reset: the robot then keeps off ground that it cannot see.
    pub has_room: bool,
    /// Whether the motors get the controller's speeds. Clear this for a dry run: a base that does
    /// not follow them is then no fault.
    pub is_obeyed: bool,
    /// Whether a person has confirmed the description. Clear this for the default in a generic
    /// firmware image: the robot then cannot be armed until it has stored a description.
    pub is_described: bool,
    /// Whether the motion is a log's, which followed other commands than this controller's.
    #[doc(hidden)]
    pub is_replay: bool,
    pub(crate) rules_are_kept: bool,
}

impl<'a> Setup<'a> {
    /// A start at the origin, with room to turn.
    pub fn new(robot: Robot, rules: &'a [u32], boot: u32) -> Self {
        let start = Pose::default();
        Self {
            robot,
            rules,
            boot,
            start,
            has_room: true,
            is_obeyed: true,
            is_described: true,
            is_replay: false,
            rules_are_kept: false,
        }
    }

    /// Replaces the robot and the rules with those in `store`, where it has them.
    pub fn restore(&mut self, store: &'a Store<impl Flash>) {
        if let Some(robot) = store.robot() {
            (self.robot, self.is_described) = (robot, true);
        }
        if let Some(rules) = store.rules() {
            (self.rules, self.rules_are_kept) = (rules, true);
        }
    }
}

/// Why a controller cannot start.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The robot's description is out of range.
    #[error(transparent)]
    Robot(#[from] InvalidRobot),
    /// The rules are too large or not valid.
    #[error(transparent)]
    Rules(#[from] Refusal),
}
