//! The guard's sizes, which all follow from the robot's description.

use core::f32::consts::{FRAC_PI_2, SQRT_2};

use sidestep_types::{Lidar, Point, Robot, Sensor, SensorKind, sqrt};

use crate::Sweep;
use crate::body::stopping_time;
use crate::local_grid::USABLE_CELLS;
use crate::sight::{HORIZON, Reach};
use crate::stop::BRAKING_SHARE;

/// The thinnest thing that matters, such as a chair's leg. Beams this close together are *dense*.
pub const THIN_M: f32 = 0.02;
/// The minimum and maximum number of grid cells in a turning radius. If a stop from top speed still
/// does not fit the grid, the robot is limited to a speed whose stop does.
const CELLS_PER_RADIUS: [f32; 2] = [4.0, 6.0];
/// Coverage within this many turning radii never expires, so the robot can turn and back off.
const KEPT_RADII: f32 = 1.7;
/// Sparse beams cover as far as a stop needs, up to this. At this range, 450 beams all round are
/// still dense.
const SPARSE_COVER_M: f32 = 1.4;
/// They always cover this much more than the room that the robot needs to turn.
const MIN_HEADWAY_M: f32 = 0.25;

/// The guard's sizes for one robot.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Sizes {
    /// The side of a covered cell. Those of the marks are half as large.
    pub cell_m: f32,
    /// The gap to keep from a mark's centre, and from the frontier's. Each has two parts: for the
    /// likeliest motion, and for the worst within the robot's bounds.
    pub mark_gap_m: [f32; 2],
    /// See [`Self::mark_gap_m`].
    pub frontier_gap_m: [f32; 2],
    /// The radius within which coverage never expires.
    pub kept_m: f32,
    /// How far odometry may misplace what is beside the robot, for each radian that it turns.
    pub slip_m: f32,
    /// The furthest that a turn can slide the robot, unseen by odometry.
    pub slide_m: f32,
    /// The share of a turn by which odometry may have it wrong.
    pub turn_error: f32,
    /// The maximum speed at which the cliff sensors find a drop in time, in reverse and forward.
    pub cliff_speed: [f32; 2],
    /// How far each lidar covers even where its beams are not dense.
    pub cover_m: [f32; Robot::MAX_SENSORS],
}

/// From a command's tick until it has acted, if a sensor is read each `period_ms`.
fn reaction_s(robot: &Robot, period_ms: u16) -> f32 {
    let ticks = f32::from(robot.base.delay_ticks + 1);
    ticks * robot.tick_s() + 1e-3 * f32::from(period_ms) + robot.motion.lag_s
}

impl Sizes {
    /// All 0.
    pub(crate) const ZERO: Self = Self {
        cell_m: 0.0,
        mark_gap_m: [0.0; 2],
        frontier_gap_m: [0.0; 2],
        kept_m: 0.0,
        slip_m: 0.0,
        slide_m: 0.0,
        turn_error: 0.0,
        cliff_speed: [0.0; 2],
        cover_m: [0.0; _],
    };

    /// Those of a valid `robot`.
    pub fn of(robot: &Robot) -> Self {
        let (base, radius_m) = (robot.base, robot.footprint.turning_radius());
        let stop_m = Self::stop_m(robot, base.top.v);
        let cell_m = ((stop_m + radius_m) / USABLE_CELLS)
            .max(radius_m / CELLS_PER_RADIUS[1])
            .min(radius_m / CELLS_PER_RADIUS[0]);
        // A hit is within half a diagonal of its mark, and uncovered ground within a whole one of
        // the frontier. A corner can reach half way between two beams.
        let step_rad = robot.lidars().map(|(_, it)| it.fan_rad().1).fold(0.0, f32::max);
        let (rounding_m, frontier_m) =
            (0.25 * SQRT_2 * cell_m + 0.5 * step_rad * radius_m, SQRT_2 * cell_m);
        let mut sizes = Self {
            cell_m,
            mark_gap_m: [rounding_m + base.margin_m, rounding_m + 0.5 * base.margin_m],
            frontier_gap_m: [frontier_m, cell_m],
            kept_m: KEPT_RADII * radius_m,
            slip_m: slip_m(robot),
            slide_m: 2.0 * robot.motion.max_pivot_m(),
            turn_error: turn_error(robot),
            cliff_speed: [-1.0, 1.0].map(|sign| cliff_speed(robot, sign)),
            ..Self::ZERO
        };
        let room_m = radius_m + frontier_m;
        for (index, lidar) in robot.lidars() {
            let side_m = robot.footprint.half_width_m() + frontier_m + cell_m;
            sizes.kept_m = sizes.kept_m.max(blind_radius_m(lidar, side_m) + 2.0 * cell_m);
            // A narrow view must reach further to be as wide as the robot's turning circle.
            let min_m =
                room_m / Point::toward(FRAC_PI_2.min(0.5 * lidar.fov_rad)).y + MIN_HEADWAY_M;
            let needed_m = stop_m + room_m + cell_m + lidar.mount.position().norm();
            sizes.cover_m[index] = needed_m.min(SPARSE_COVER_M).max(min_m);
        }
        sizes
    }

    /// The length of a straight stop from `speed`, as the guard plans it with its oldest data.
    pub fn stop_m(robot: &Robot, speed: f32) -> f32 {
        let period_ms = robot.sensors().map(Sensor::period_ms).max().unwrap_or(0);
        let braking_s = stopping_time(&robot.base, robot.base.top) * speed / robot.base.top.v;
        speed * (reaction_s(robot, period_ms) + 0.5 * braking_s / BRAKING_SHARE)
    }

    /// The distance from the robot within which the grid holds marks.
    pub fn horizon_m(&self) -> f32 {
        HORIZON * 0.5 * self.cell_m
    }

    /// How far the lidar with this index covers, if its beams are `spacing_rad` apart.
    pub fn lidar_cover_m(&self, index: usize, spacing_rad: f32) -> f32 {
        self.cover_m[index].max(THIN_M / spacing_rad)
    }

    /// How far a `sweep` counts, from the sensor of this `index` and `kind`.
    pub(crate) fn reach(&self, index: usize, kind: SensorKind, sweep: &Sweep) -> Reach {
        let (spacing_rad, is_cone) = (sweep.spacing_rad().abs(), kind != SensorKind::Lidar);
        let [cover_m, dense_m] = match is_cone {
            true => [f32::INFINITY; 2],
            false => [self.lidar_cover_m(index, spacing_rad), THIN_M / spacing_rad],
        };
        Reach { cover_m, dense_m, is_cone }
    }
}

/// The radius of the ground ahead that `lidar` cannot see, within `side_m` of the centre line.
fn blind_radius_m(lidar: &Lidar, side_m: f32) -> f32 {
    let edge = Point::toward(FRAC_PI_2.min(0.5 * lidar.fov_rad));
    let lane = Point::new(lidar.mount.x + side_m * edge.x / edge.y, side_m);
    lane.norm().max(lidar.mount.position().norm() + lidar.min_range_m)
}

fn turn_error(robot: &Robot) -> f32 {
    let [min_gain, max_gain] = robot.motion.turn_gain;
    if robot.has_gyro { 0.0 } else { (max_gain - 1.0).max(1.0 - min_gain) }
}

fn slip_m(robot: &Robot) -> f32 {
    let gain = if robot.has_gyro { 1.0 } else { robot.motion.turn_gain[1] };
    robot.motion.max_pivot_m() * gain + turn_error(robot) * robot.footprint.turning_radius()
}

/// The speed in the direction of `sign` from which the wheels stop short of every cliff sensor.
fn cliff_speed(robot: &Robot, sign: f32) -> f32 {
    let cliffs = robot.rangers().filter(|it| matches!(it.sensor, Sensor::Cliffs(_)));
    let speeds = cliffs.filter(|it| sign * it.mount().x > 0.0).map(|it| {
        let braking = BRAKING_SHARE * robot.base.acceleration.v;
        let lost = braking * reaction_s(robot, it.sensor.period_ms());
        sqrt(lost * lost + 2.0 * braking * it.mount().x.abs()) - lost
    });
    speeds.fold(robot.base.top.v, f32::min)
}

#[cfg(test)]
mod tests {
    use core::f32::consts::{FRAC_PI_3, PI};

    use super::*;
    use crate::testing::*;

    /// A stop from `v` after `late_s`, with 65% of the braking.
    fn stop_m(v: f32, late_s: f32) -> f32 {
        v * late_s + v * v / (2.0 * 0.65 * 2.0)
    }

    #[test]
    fn cells_are_just_large_enough_for_the_longest_stop_within_their_limits() {
        let mut robot = robot(DISC);
        (robot.base.top.v, robot.base.delay_ticks, robot.motion.lag_s) = (1.5, 2, 0.04);
        // It reacts within three ticks, a scan and its lag.
        assert_close(Sizes::of(&robot).cell_m * USABLE_CELLS, stop_m(1.5, 0.29) + 0.3);
        assert_close(Sizes::stop_m(&robot, 0.5), stop_m(0.5, 0.29));
        for (top, cells) in [(0.1, 6.0), (5.0, 4.0)] {
            robot.base.top.v = top;
            assert_close(Sizes::of(&robot).cell_m, 0.3 / cells);
            assert_close(Sizes::of(&robot).horizon_m(), 32.0 * 0.3 / cells);
        }
    }

    #[test]
    fn the_worst_motion_may_use_half_of_the_margin() {
        let [likely_m, worst_m] = Sizes::of(&robot(DISC)).mark_gap_m;
        assert_close(likely_m - worst_m, 0.5 * 0.015);
    }

    #[test]
    fn sparse_beams_cover_what_a_stop_needs_and_dense_ones_as_far_as_they_are_dense() {
        let mut robot = robot(DISC);
        lidar(&mut robot).mount.x = 0.1;
        let (sizes, room_m) = (Sizes::of(&robot), 0.3 + SQRT_2 * CELL_M);
        assert_close(sizes.lidar_cover_m(0, 0.1), stop_m(1.0, 0.15) + room_m + CELL_M + 0.1);
        assert_close(sizes.lidar_cover_m(0, 0.01), 2.0);
        robot.base.top.v = 3.0;
        assert_close(Sizes::of(&robot).cover_m[0], 1.4);
        // A view of 60° is as wide as the turning circle at twice its radius.
        (robot.base.top.v, lidar(&mut robot).fov_rad) = (0.1, FRAC_PI_3);
        assert_close(Sizes::of(&robot).cover_m[0], 2.0 * room_m + 0.25);
    }

    #[test]
    fn a_lidar_is_dense_where_its_beams_are_2_cm_apart_and_a_cone_everywhere() {
        let (sizes, ranges) = (Sizes::of(&robot(DISC)), [sidestep_types::Range::Clear; 36]);
        let [lidar, cone] = [SensorKind::Lidar, SensorKind::Tof]
            .map(|kind| sizes.reach(0, kind, &sweep(ORIGIN, &ranges)));
        assert_close(lidar.dense_m, 0.02 / (PI / 18.0));
        assert!(lidar.cover_m == sizes.cover_m[0] && !lidar.is_cone);
        assert!(cone.is_cone && cone.cover_m.min(cone.dense_m) == f32::INFINITY);
    }

    #[test]
    fn cover_is_kept_wherever_the_lidar_is_blind_ahead() {
        let mut robot = robot(DISC);
        assert_close(Sizes::of(&crate::testing::robot(BOX)).kept_m, 1.7 * 0.3);
        (lidar(&mut robot).mount.x, lidar(&mut robot).min_range_m) = (0.2, 0.4);
        assert_close(Sizes::of(&robot).kept_m, 0.6 + 2.0 * CELL_M);
        lidar(&mut robot).fov_rad = FRAC_PI_3;
        let side_m = 0.3 + (1.0 + SQRT_2) * CELL_M;
        let lane = Point::new(0.2 + sqrt(3.0) * side_m, side_m);
        assert_close(Sizes::of(&robot).kept_m, lane.norm() + 2.0 * CELL_M);
    }

    #[test]
    fn with_no_gyro_the_gain_adds_to_the_slip() {
        let mut robot = robot(DISC);
        robot.motion.pivot_m = [-0.1, 0.05];
        for (gains, expected_m) in [([0.9, 1.4], 0.14 + 0.4 * 0.3), ([0.7, 1.1], 0.11 + 0.3 * 0.3)]
        {
            robot.motion.turn_gain = gains;
            assert_close(Sizes::of(&robot).slip_m, expected_m);
        }
        assert_close(Sizes::of(&robot).turn_error, 0.3);
        robot.has_gyro = true;
        assert_close(Sizes::of(&robot).slip_m, 0.1);
        assert_close(Sizes::of(&robot).slide_m, 0.2);
    }

    #[test]
    fn only_the_cliff_sensors_on_its_leading_side_limit_the_speed() {
        let mut robot = robot(DISC);
        robot.other_sensors.extend([Sensor::Cliffs(switches(&[0.25, 0.0, 0.1]))]);
        let [reverse, forward] = Sizes::of(&robot).cliff_speed;
        assert_close(stop_m(forward, 0.1), 0.1);
        assert_eq!(reverse, 1.0);
    }
}
