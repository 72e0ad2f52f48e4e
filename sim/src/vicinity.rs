//! A cache of the obstacles near a robot, so that a tick costs no more in a large world.

use sidestep_protocol::{Point, Robot, Sensor};
use sidestep_world::{MAX_CLEARANCE_M, World};

/// The cache is filled again when the robot is this far from where it was last filled.
const REFILL_AFTER_M: f32 = 4.0;
/// Covers a step's movement, and rounding.
const MARGIN_M: f32 = 1.0;

pub(crate) struct Vicinity {
    /// All that the sensors and the judge can meet.
    pub world: World,
    centre: Point,
    reach_m: f32,
}

impl Vicinity {
    pub fn new(world: &World, robot: &Robot, centre: Point) -> Self {
        let range_m = robot.sensors().map(|sensor| sensor.range_m()[1]).fold(0.0, f32::max);
        let mounts = robot.sensors().flat_map(Sensor::mounts).map(|mount| mount.position().norm());
        let body_m = mounts.fold(robot.footprint.turning_radius(), f32::max);
        let reach_m = body_m + range_m.max(MAX_CLEARANCE_M) + REFILL_AFTER_M + MARGIN_M;
        Self { world: world.around(centre, reach_m), centre, reach_m }
    }

    /// Keeps up with a robot that is now at `place` in `world`.
    pub fn follow(&mut self, world: &World, place: Point) {
        if (place - self.centre).norm() > REFILL_AFTER_M {
            (self.world, self.centre) = (world.around(place, self.reach_m), place);
        }
    }
}
