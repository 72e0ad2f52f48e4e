//! A planner from outside Sidestep, such as a Python function, and what it is shown on each tick.

use std::sync::Arc;

use sidestep_fuzzy::DeviceError;
use sidestep_navigation::{Mover, Target};
use sidestep_protocol::{Point, Pose, Range, Reading, Robot, Sectors, Sensor, Twist};

use crate::planner_slot::{PlannerSlots, report};
use crate::{Memory, Plan, Planner, WholeScan};

/// A robot with a lidar stands still until its first scan has come, but for no longer than this.
const FIRST_SCAN_TIMEOUT_S: f64 = 1.0;

/// What the host knows of a robot that is on its way. Places are in the world's frame.
pub struct Observation {
    /// The seed of the drive.
    pub seed: u64,
    /// The time since the robot could first move.
    pub time_s: f64,
    /// The robot.
    pub robot: Robot,
    /// Where it is, by its odometry as the scans correct that.
    pub pose: Pose,
    /// How it moves.
    pub twist: Twist,
    /// The command that last went to the motors.
    pub applied: Twist,
    /// Whether the guard limited that.
    pub is_guarded: bool,
    /// Where it should go. With none, it wanders.
    pub goal: Option<Target>,
    /// Where to head for: the goal, or on a known map, a point ahead on the route there.
    pub subgoal: Option<Point>,
    /// The nearest obstacle in each direction, by all of its sensors.
    pub sectors: Sectors,
    /// The bearing and the range of each beam of the newest scan that the link carries. They start at the
    /// lidar, and bearings are from the robot's heading.
    pub beams: Vec<(f32, Range)>,
    /// Where those beams hit.
    pub points: Vec<Point>,
    /// What look-ahead's tracker has seen to move.
    pub movers: Vec<Mover>,
}

/// Answers the observations of one drive, and is dropped when the next begins.
pub type Steer = Box<dyn FnMut(Observation) -> Twist>;

/// Shows one robot at a time to a function.
pub struct ExternalPlanner {
    new_steer: Arc<dyn Fn() -> Steer + Send + Sync>,
    slots: PlannerSlots,
    drive: DriveState,
}

#[derive(Default)]
struct DriveState {
    seed: u64,
    steer: Option<Steer>,
    began_ms: Option<u32>,
    scan: Option<WholeScan>,
}

impl ExternalPlanner {
    /// One that gets a function from `new_steer` for each drive.
    pub fn new(new_steer: Arc<dyn Fn() -> Steer + Send + Sync>) -> Self {
        Self { new_steer, slots: PlannerSlots::default(), drive: DriveState::default() }
    }

    fn observe(&mut self, memory: &mut Memory, reading: &Reading) -> Option<Observation> {
        let (Memory { robot, fresh_scans, localiser, missions, slot, .. }, drive) =
            (memory, &mut self.drive);
        if slot.is_none() {
            *slot = self.slots.take(robot);
        }
        slot.iter_mut().for_each(|slot| slot.handle_scans(robot, fresh_scans, localiser));
        drive.scan = fresh_scans.last().cloned().or(drive.scan.take());
        let report = Some(report(reading, localiser, missions)).filter(|it| it.is_driving)?;
        let began_ms = *drive.began_ms.get_or_insert(report.time_ms);
        let time_s = f64::from(report.time_ms.wrapping_sub(began_ms)) / 1e3;
        let (beams, points) = match (&robot.sensor, &drive.scan) {
            (Sensor::Lidar(_), None) if time_s < FIRST_SCAN_TIMEOUT_S => return None,
            (Sensor::Lidar(lidar), Some(scan)) => (scan.beams(lidar), scan.returns(lidar)),
            _ => Default::default(),
        };
        let (world, odometry) = (report.pose.frame(), reading.pose.frame());
        let placed = |point| world.to_outer(odometry.to_inner(point));
        Some(Observation {
            seed: drive.seed,
            time_s,
            robot: robot.clone(),
            pose: report.pose,
            twist: report.twist,
            applied: report.applied,
            is_guarded: reading.guarded,
            goal: report.goal,
            subgoal: reading.goal.point().map(placed),
            sectors: reading.sectors,
            beams,
            points: points.into_iter().map(placed).collect(),
            movers: slot.iter().flat_map(|slot| slot.navigator.movers(report.time_ms)).collect(),
        })
    }
}

impl Planner for ExternalPlanner {
    fn plan(&mut self, memory: &mut Memory, reading: &Reading) -> Result<Plan, DeviceError> {
        let Some(observation) = self.observe(memory, reading) else {
            return Ok(Twist::ZERO.into());
        };
        Ok(self.drive.steer.get_or_insert_with(&*self.new_steer)(observation).into())
    }

    fn needs_scans(&self) -> bool {
        true
    }

    fn begin_drive(&mut self, seed: u64) {
        self.drive = DriveState { seed, ..DriveState::default() };
    }
}
