//! What answers readings, and what it may remember of each robot.

use std::sync::Arc;

use sidestep_fuzzy::DeviceError;
use sidestep_protocol::{Point, Reading, Robot, Twist};
use sidestep_steer::{Outlook, Policy};

use crate::planner_slot::PlannerSlot;
use crate::scans::Scans;

/// Answers readings, for any number of robots.
pub trait Steering {
    /// The velocity to ask of the robot that sent `reading`.
    fn steer(&mut self, memory: &mut Memory, reading: &Reading) -> Result<Twist, DeviceError>;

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
    pub(crate) planner_slot: Option<Box<PlannerSlot>>,
    /// Whether it has been told that there is no planner slot for it.
    pub(crate) was_turned_away: bool,
    /// How many rollouts chose this tick's command.
    pub(crate) rollouts: usize,
    /// Whether that is to stop because the rules gave no answer.
    pub(crate) is_unfired: bool,
    /// How the rules were shown this tick's sectors, if they steered by those.
    pub(crate) outlook: Option<Outlook>,
}

impl Memory {
    /// How many rollouts chose the command that has just been given.
    pub fn rollouts(&self) -> usize {
        self.rollouts
    }

    pub(crate) fn new(robot: &Robot) -> Self {
        Self {
            robot: robot.clone(),
            policy: Policy::new(robot),
            scans: Scans::default(),
            planner_slot: None,
            was_turned_away: false,
            rollouts: 0,
            is_unfired: false,
            outlook: None,
        }
    }
}
