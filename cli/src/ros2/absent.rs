//! What stands in for ROS 2 in a build without it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use sidestep_daemon::Daemon;
use sidestep_protocol::{Pose, Robot, Twist};
use sidestep_sim::{RangeData, Transport};

use super::{DutyFlags, TopicFlags};
use crate::flags::RulesFlag;

const NO_ROS2: &str = "this build has no ROS 2: install it again with `--features ros2`";

/// There can be none.
pub enum Node {}

impl Node {
    pub const MAX_GAP: Duration = Duration::ZERO;

    pub fn start(
        _: (&TopicFlags, &DutyFlags),
        _: &Path,
        _: &RulesFlag,
        _: Option<Duration>,
        _: &mut Daemon,
    ) -> Result<Self> {
        bail!(NO_ROS2)
    }

    pub fn has_failed(&self) -> bool {
        match *self {}
    }

    pub fn finish(self) -> Result<Option<String>> {
        match self {}
    }
}

impl Transport for Node {
    fn take_command(&mut self) -> Option<Twist> {
        match *self {}
    }

    fn sense(&mut self, _: Duration, _: RangeData, _: Pose, _: Twist) {
        match *self {}
    }
}

pub fn open_topics(_: &TopicFlags, _: &Robot) -> Result<Node> {
    bail!(NO_ROS2)
}
