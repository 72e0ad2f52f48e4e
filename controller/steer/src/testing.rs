//! Robots and sweeps that this crate's tests share.

use core::f32::consts::{PI, TAU};

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use sidestep_types::{
    Base, Footprint, Lidar, MotionBounds, Point, Pose, Range, Robot, Scan, Sensor, Sonars,
    Switches, Twist,
};

use crate::{Mask, Sweep};

/// Both have a turning radius of 0.3 m.
pub const DISC: Footprint = Footprint::Disc { radius_m: 0.3 };
pub const BOX: Footprint = Footprint::Rectangle { front_m: 0.24, rear_m: 0.16, width_m: 0.36 };
pub const CELL_M: f32 = 0.3 / 6.0;
pub const ORIGIN: Pose = Pose::new(0.0, 0.0, 0.0);

/// An ideal base that can gain or lose 0.1 m/s and 0.4 rad/s in a 50 ms tick, with a 360-beam lidar.
pub fn robot(footprint: Footprint) -> Robot {
    let base = Base::new(0.4, Twist::new(1.0, 2.0), Twist::new(2.0, 8.0));
    let mut robot = Robot::new(footprint, base, Sensor::Lidar(Lidar::new(360, TAU, 0.1, 10.0)));
    robot.motion = MotionBounds::IDEAL;
    robot
}

pub fn lidar(robot: &mut Robot) -> &mut Lidar {
    let Sensor::Lidar(lidar) = &mut robot.sensor else { unreachable!() };
    lidar
}

/// Sonars with cones of 0.5 rad on the rim of [`DISC`], which face these ways.
pub fn sonars(yaws: &[f32]) -> Sonars {
    let mut sonars = Sonars::new(0.5, 0.02, 4.0);
    let mount = |&yaw: &f32| Pose::new(0.0, 0.0, yaw).then(Pose::new(0.3, 0.0, 0.0));
    sonars.mounts.extend(yaws.iter().map(mount));
    sonars
}

/// Switches on the centre line, each for a radian of the outline.
pub fn switches(xs: &[f32]) -> Switches {
    let mut switches = Switches::new(1.0);
    switches.mounts.extend(xs.iter().map(|&x| Pose::new(x, 0.0, 0.0)));
    switches
}

/// An all-round scan from `body`, whose middle beam points straight ahead.
pub fn sweep(body: Pose, ranges: &[Range]) -> Sweep<'_> {
    let scan = Scan { first_rad: -PI, step_rad: TAU / ranges.len().max(1) as f32, ranges };
    let mask = Mask::default();
    Sweep { bodies: [body; 2], mount: ORIGIN, scan, min_range_m: 0.1, max_range_m: 10.0, mask }
}

pub fn random_point(rng: &mut ChaCha8Rng, reach_m: f32) -> Point {
    Point::new(rng.random_range(-reach_m..reach_m), rng.random_range(-reach_m..reach_m))
}

#[track_caller]
pub fn assert_close(found: f32, expected: f32) {
    assert!((found - expected).abs() < 1e-4, "{found}, not {expected}");
}

impl crate::local_grid::LocalGrid {
    /// Every mark of `sensor`.
    pub fn marks(&self, sensor: usize) -> impl Iterator<Item = Point> + use<> {
        extern crate std;
        let mut marks = std::vec::Vec::new();
        self.each_mark(sensor, |mark| marks.push(mark));
        marks.into_iter()
    }
}
