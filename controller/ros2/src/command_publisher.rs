//! Publishes velocity commands, and tracks whether stops are acknowledged.

use std::time::Duration;

use sidestep_protocol::Twist;
use sidestep_ros_messages::{Kind, write};

use crate::dds::{Participant, Qos, Writer};
use crate::{RosError, Topic};

/// How long the robot has to acknowledge the last command.
const STOP_ACK_TIMEOUT: Duration = Duration::from_millis(500);

pub(crate) struct CommandPublisher {
    writer: Writer,
    pub is_stamped: bool,
    /// The robot's base frame, and the time on its clock.
    pub frame: String,
    pub stamp: Duration,
    /// Whether the first stop has been acknowledged. Until then, no later one can be counted on.
    pub is_acknowledged: bool,
    /// Whether no stop has been acknowledged since the last command to move.
    pub may_be_moving: bool,
    is_stopping: bool,
}

impl CommandPublisher {
    /// Publishes a stop at once, for the subscribers to acknowledge.
    pub fn open(dds: &Participant, topic: &Topic, is_stamped: bool) -> Result<Self, RosError> {
        let writer = dds.writer(topic, Kind::Command { is_stamped }, Qos::Reliable)?;
        let frame = write::BODY_FRAME.into();
        let mut publisher = Self {
            writer,
            is_stamped,
            frame,
            stamp: Duration::ZERO,
            is_acknowledged: false,
            may_be_moving: false,
            is_stopping: true,
        };
        publisher.publish(Twist::ZERO);
        Ok(publisher)
    }

    /// Polls for acknowledgements. Just after opening, no subscriber has been matched to give one.
    pub fn poll_acks(&mut self) {
        let awaits_one = self.is_stopping && (self.may_be_moving || !self.is_acknowledged);
        if awaits_one && self.writer.flush(Duration::ZERO) {
            (self.is_acknowledged, self.may_be_moving) = (true, false);
        }
    }

    /// Tells the robot to stop, and waits for it to acknowledge that.
    pub fn stop(&mut self) {
        self.publish(Twist::ZERO);
        self.may_be_moving &= !self.writer.flush(STOP_ACK_TIMEOUT);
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
