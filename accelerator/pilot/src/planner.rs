//! The seam for planners, which turn a reading into a velocity, and what they remember of each robot.

use std::sync::Arc;

use sidestep_fuzzy::DeviceError;
use sidestep_protocol::{Point, Reading, Robot, Twist};
use sidestep_steer::{Outlook, Policy};

use crate::planner_slot::PlannerSlot;
use crate::scans::Scans;

/// A planner's answer to one reading.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// The velocity to ask of the robot.
    pub twist: Twist,
    /// How many rollouts chose it.
    pub rollouts: usize,
    /// Whether it is a stop because no rule fired.
    pub is_unfired: bool,
    /// How the rules were shown the sectors, if they steered by those.
    pub outlook: Option<Outlook>,
}

impl From<Twist> for Plan {
    fn from(twist: Twist) -> Self {
        Self { twist, rollouts: 0, is_unfired: false, outlook: None }
    }
}

/// Answers readings, for any number of robots.
pub trait Planner {
    /// What the robot that sent `reading` should do.
    fn plan(&mut self, memory: &mut Memory, reading: &Reading) -> Result<Plan, DeviceError>;

    /// The image of the rules that it has for `robot` in particular, in place of the terms' own.
    fn rules_for(&self, _robot: &Robot) -> Option<&Arc<[u32]>> {
        None
    }

    /// Whether it keeps a map. It is then sent whole scans, and never leaves a tick to the robot's
    /// own rules.
    fn keeps_a_map(&self) -> bool {
        false
    }

    /// Where some rollouts went, for the robot that it has just steered. The chosen one is first.
    fn paths(&mut self, _memory: &Memory) -> Result<Vec<Vec<Point>>, DeviceError> {
        Ok(Vec::new())
    }
}

/// What a host remembers of one robot, from its handshake until it restarts.
pub struct Memory {
    pub(crate) robot: Robot,
    pub(crate) policy: Policy,
    pub(crate) scans: Scans,
    /// The look-ahead pilot's part, once the robot has one.
    pub(crate) slot: Option<Box<PlannerSlot>>,
    /// Whether it has been told that there is no planner slot for it.
    pub(crate) was_turned_away: bool,
}

impl Memory {
    pub(crate) fn new(robot: &Robot) -> Self {
        Self {
            robot: robot.clone(),
            policy: Policy::new(robot),
            scans: Scans::default(),
            slot: None,
            was_turned_away: false,
        }
    }
}
