//! Publishes velocity commands, and tracks whether stops are acknowledged.

use std::time::Duration;

use sidestep_protocol::Twist;
use sidestep_ros_messages::{Kind, write};

use crate::bus::{Bus, Delivery, Writer};
use crate::{RosError, Topic};

/// How long the robot has to acknowledge the last command.
const FAREWELL: Duration = Duration::from_millis(500);

pub(crate) struct Outlet {
    writer: Writer,
    pub is_stamped: bool,
    /// The robot's base frame, and the time on its clock.
    pub frame: String,
    pub stamp: Duration,
    /// Whether the first stop has been acknowledged. Until then, no later one can be counted on.
    pub is_heard: bool,
    /// Whether no stop has been acknowledged since the last command to move.
    pub may_be_moving: bool,
    is_stopping: bool,
}

impl Outlet {
    /// Publishes a stop at once, for the subscribers to acknowledge.
    pub fn open(bus: &Bus, topic: &Topic, is_stamped: bool) -> Result<Self, RosError> {
        let writer = bus.writer(topic, Kind::Command { is_stamped }, Delivery::Reliable)?;
        let frame = write::BODY_FRAME.into();
        let mut outlet = Self {
            writer,
            is_stamped,
            frame,
            stamp: Duration::ZERO,
            is_heard: false,
            may_be_moving: false,
            is_stopping: true,
        };
        outlet.publish(Twist::ZERO);
        Ok(outlet)
    }

    /// Polls for acknowledgements. Just after opening, no subscriber has been matched to give one.
    pub fn check_heard(&mut self) {
        let awaits_one = self.is_stopping && (self.may_be_moving || !self.is_heard);
        if awaits_one && self.writer.flush(Duration::ZERO) {
            (self.is_heard, self.may_be_moving) = (true, false);
        }
    }

    /// Tells the robot to stop, and waits for it to acknowledge that.
    pub fn stop(&mut self) {
        self.publish(Twist::ZERO);
        self.may_be_moving &= !self.writer.flush(FAREWELL);
    }

    pub fn publish(&mut self, twist: Twist) {
        self.is_stopping = twist == Twist::ZERO;
        self.may_be_moving |= !self.is_stopping;
        self.writer.write(if self.is_stamped {
            write::stamped_command(self.stamp, &self.frame, twist)
        } else {
            write::command(twist)
        });
    }
}
