//! One sensor's readings, placed in the odometry frame.

use core::f32::consts::{FRAC_PI_2, PI, TAU};

use sidestep_types::{Footprint, Lidar, Point, Pose, Range, Scan, Sonars, wrap_angle};

use crate::Mask;
use crate::mask::SHADOW_RADII;

/// A scan, with where it was taken from. A sonar's echo is a fan of equal beams across its cone.
#[derive(Clone, Copy, Debug)]
pub struct Sweep<'a> {
    /// The robot's pose by odometry, at the first beam and at the last. It moves steadily between.
    pub bodies: [Pose; 2],
    /// The sensor's pose on the robot.
    pub mount: Pose,
    /// The beams, as seen from above.
    pub scan: Scan<'a>,
    /// The sensor's minimum range.
    pub min_range_m: f32,
    /// The sensor's maximum range.
    pub max_range_m: f32,
    /// The beams to ignore.
    pub mask: Mask,
}

impl<'a> Sweep<'a> {
    /// An echo may come from anywhere across a cone, so it is modelled as this many equal beams.
    pub const BEAMS_A_CONE: usize = 17;

    /// A scan of `lidar`, as seen from above.
    pub fn of_lidar(lidar: &Lidar, bodies: [Pose; 2], scan: Scan<'a>) -> Self {
        let Lidar { mount, min_range_m, max_range_m, .. } = *lidar;
        Self { bodies, mount, scan, min_range_m, max_range_m, mask: Mask::of(lidar) }
    }

    /// Likewise, of a scan as the lidar itself gives it. One that hangs sees a mirror image.
    pub fn of_own_scan(lidar: &Lidar, bodies: [Pose; 2], scan: Scan<'a>) -> Self {
        let mirror = if lidar.upside_down { -1.0 } else { 1.0 };
        let (first_rad, step_rad) = (mirror * scan.first_rad, mirror * scan.step_rad);
        Self::of_lidar(lidar, bodies, Scan { first_rad, step_rad, ..scan })
    }

    /// The echo of the sonar at `mount`, on a robot at `body`.
    pub fn echo(
        sonars: &Sonars,
        mount: Pose,
        body: Pose,
        ranges: &'a [Range; Sweep::BEAMS_A_CONE],
    ) -> Self {
        let step_rad = sonars.cone_rad / (Self::BEAMS_A_CONE - 1) as f32;
        Self {
            bodies: [body; 2],
            mount,
            scan: Scan { first_rad: -0.5 * sonars.cone_rad, step_rad, ranges },
            min_range_m: sonars.min_range_m,
            max_range_m: sonars.max_range_m,
            mask: Mask::default(),
        }
    }

    pub(crate) fn turn_rad(&self) -> f32 {
        wrap_angle(self.bodies[1].yaw - self.bodies[0].yaw)
    }

    /// The angle between beams, with the robot's own turn meanwhile.
    pub(crate) fn spacing_rad(&self) -> f32 {
        self.scan.step_rad + self.turn_rad() / (self.scan.ranges.len().max(2) - 1) as f32
    }

    /// Whether the last beam is next to the first.
    pub(crate) fn wraps(&self) -> bool {
        let Scan { step_rad, ranges, .. } = self.scan;
        let swept_rad = step_rad * (ranges.len() as f32 - 1.0) + self.turn_rad();
        (TAU - swept_rad.abs()).abs() <= 1.5 * step_rad.abs()
    }

    /// How far the shadow of one of the robot's own posts counts as covered.
    pub(crate) fn edged_m(&self, footprint: &Footprint) -> f32 {
        SHADOW_RADII * footprint.turning_radius() + self.mount.position().norm()
    }
}

/// The bearing of `point`, to within 2e-5 rad, in less time than [`Point::bearing`] takes.
#[inline(always)]
pub fn quick_bearing(point: Point) -> f32 {
    let (x, y) = (point.x.abs(), point.y.abs());
    let (near, far) = if y > x { (x, y) } else { (y, x) };
    let slope = if far > 0.0 { near / far } else { 0.0 };
    // Abramowitz and Stegun, formula 4.4.47.
    let square = slope * slope;
    let tail = ((0.020_835_1 * square - 0.085_133) * square + 0.180_141) * square - 0.330_299_5;
    let octant = slope * (tail * square + 0.999_866);
    let quadrant = if y > x { FRAC_PI_2 - octant } else { octant };
    (if point.x < 0.0 { PI - quadrant } else { quadrant }).copysign(point.y)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_bearing_is_close_all_the_way_round() {
        for step in -3141..=3141 {
            let bearing = step as f32 * 1e-3;
            assert!((quick_bearing(Point::toward(bearing) * 3.0) - bearing).abs() < 2e-5);
        }
        assert_eq!(quick_bearing(Point::default()), 0.0);
    }
}
