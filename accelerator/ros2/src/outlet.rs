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
    /// Whether the first stop has been acknowledged. Until then, no later one can be counted on.
    pub is_heard: bool,
}

impl Outlet {
    /// It begins with a stop, for the listeners to acknowledge.
    pub fn open(bus: &Bus, topic: &Topic, is_stamped: bool) -> Result<Self, RosError> {
        let writer = bus.writer(topic, Kind::Command { is_stamped }, Delivery::Reliable)?;
        let frame = write::BODY_FRAME.into();
        let outlet = Self { writer, is_stamped, frame, stamp: Duration::ZERO, is_heard: false };
        outlet.publish(Twist::ZERO);
        Ok(outlet)
    }

    /// Looks for the acknowledgement. Straight after opening, no listener is known to owe one.
    pub fn check_heard(&mut self) {
        self.is_heard = self.is_heard || self.writer.flush(Duration::ZERO);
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
