//! The topic of commands.

use std::time::Duration;

use sidestep_protocol::Twist;
use sidestep_ros_messages::{Kind, write};

use crate::bus::{Bus, Delivery, Writer};
use crate::{RosError, Topic};

/// How long the robot has to acknowledge the last command.
const FAREWELL: Duration = Duration::from_millis(500);

/// Dropping it, as a panic does too, tells the robot to stop.
pub(crate) struct Outlet {
    writer: Writer,
    pub is_stamped: bool,
    /// The robot's own frame, and the time by its clock.
    pub frame: String,
    pub stamp: Duration,
}

impl Outlet {
    pub fn open(bus: &Bus, topic: &Topic, is_stamped: bool) -> Result<Self, RosError> {
        let writer = bus.writer(topic, Kind::Command { is_stamped }, Delivery::Reliable)?;
        Ok(Self { writer, is_stamped, frame: write::BODY_FRAME.into(), stamp: Duration::ZERO })
    }

    pub fn publish(&self, twist: Twist) {
        self.writer.write(if self.is_stamped {
            write::stamped_command(self.stamp, &self.frame, twist)
        } else {
            write::command(twist)
        });
    }
}

impl Drop for Outlet {
    fn drop(&mut self) {
        self.publish(Twist::ZERO);
        if !self.writer.flush(FAREWELL) {
            log::warn!("the robot did not acknowledge the last stop");
        }
    }
}
