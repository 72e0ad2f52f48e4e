//! The trait for planners, which turn a reading into a velocity, and their state for each robot.

use std::sync::Arc;

use sidestep_fuzzy::DeviceError;
use sidestep_navigation::{Localiser, Missions};
use sidestep_protocol::{Point, Reading, Robot, Twist};
use sidestep_steer::{Escape, Outlook, Policy};

use crate::calibration_drive::CalibrationDrive;
use crate::planner_slot::PlannerSlot;
use crate::{Localising, Scans, WholeScan};

/// A planner's answer to one reading.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// The velocity to ask of the robot.
    pub twist: Twist,
    /// How many rollouts chose it.
    pub rollouts: usize,
    /// Whether it is a stop because no rule fired.
    pub is_unfired: bool,
    /// How the sectors were turned into the rules' inputs, if the rules steered.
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

    /// The image of its rules for `robot` in particular, which overrides the host's default.
    fn rules_for(&self, _robot: &Robot) -> Option<&Arc<[u32]>> {
        None
    }

    /// Whether it keeps a map. It then needs whole scans, finds its own routes, and never leaves a tick
    /// to the robot's own rules.
    fn keeps_a_map(&self) -> bool {
        false
    }

    /// Whether it steers by whole scans.
    fn needs_scans(&self) -> bool {
        self.keeps_a_map()
    }

    /// Is told that a simulated drive with this seed begins.
    fn begin_drive(&mut self, _seed: u64) {}

    /// Where some rollouts went, in the world, for the robot that it has just steered. The chosen one is first.
    fn paths(&mut self, _memory: &Memory) -> Result<Vec<Vec<Point>>, DeviceError> {
        Ok(Vec::new())
    }
}

impl<P: Planner + ?Sized> Planner for Box<P> {
    fn plan(&mut self, memory: &mut Memory, reading: &Reading) -> Result<Plan, DeviceError> {
        P::plan(self, memory, reading)
    }

    fn rules_for(&self, robot: &Robot) -> Option<&Arc<[u32]>> {
        P::rules_for(self, robot)
    }

    fn keeps_a_map(&self) -> bool {
        P::keeps_a_map(self)
    }

    fn needs_scans(&self) -> bool {
        P::needs_scans(self)
    }

    fn begin_drive(&mut self, seed: u64) {
        P::begin_drive(self, seed);
    }

    fn paths(&mut self, memory: &Memory) -> Result<Vec<Vec<Point>>, DeviceError> {
        P::paths(self, memory)
    }
}

/// What a host remembers of one robot, from its handshake until it restarts.
pub struct Memory {
    pub(crate) robot: Robot,
    pub(crate) policy: Policy,
    pub(crate) escape: Box<Escape>,
    pub(crate) calibration: CalibrationDrive,
    pub(crate) scans: Scans,
    /// The scans that have come since the last reading was answered.
    pub(crate) fresh_scans: Vec<WholeScan>,
    pub(crate) localiser: Localiser,
    pub(crate) missions: Missions,
    /// The look-ahead planner's state, once the robot has a slot.
    pub(crate) slot: Option<Box<PlannerSlot>>,
    /// Whether the lack of a free slot has been logged.
    pub(crate) was_refused_slot: bool,
}

impl Memory {
    pub(crate) fn new(robot: &Robot, localising: Option<&Localising>) -> Self {
        Self {
            robot: robot.clone(),
            policy: Policy::new(robot),
            escape: Box::new(Escape::new(robot)),
            calibration: CalibrationDrive::default(),
            scans: Scans::default(),
            fresh_scans: Vec::new(),
            localiser: Localiser::new(robot, localising.and_then(|it| it.map.clone())),
            missions: Missions::new(robot, localising.is_some()),
            slot: None,
            was_refused_slot: false,
        }
    }
}
