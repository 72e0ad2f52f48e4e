use core::cell::Cell;
use core::f32::consts::{PI, SQRT_2, TAU};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_types::{Range, Sensor, SensorKind};

use super::*;
use crate::bundles::tests::Bundle;
use crate::local_grid::USABLE_CELLS;
use crate::sight::Sight;
use crate::testing::*;
use crate::{BeamEnd, Sectoring};

/// What the grid and the gaps between beams round away, and that with the default margin.
const ROUNDING_M: f32 = 0.3536 * CELL_M + 0.3 * PI / 360.0;
const GAP_M: f32 = 0.015 + ROUNDING_M;
const EVERYWHERE: &Footprint = &Footprint::Disc { radius_m: 100.0 };

const fn straight(v: f32) -> Twist {
    Twist::new(v, 0.0)
}

/// v²/2a, with 65% of the braking.
fn braking_m(v: f32) -> f32 {
    v * v / (2.0 * 0.65 * 2.0)
}

/// A tick at a steady speed, and then the braking.
fn stop_m(v: f32) -> f32 {
    0.05 * v.abs() + braking_m(v)
}

#[track_caller]
fn assert_near(found: Twist, v: f32, w: f32) {
    assert!((found.v - v).abs() < 1e-5 && (found.w - w).abs() < 1e-5, "{found:?}, not {v} and {w}");
}

/// Asserts that `twist` passes with a little more room than `needed_m`, but not with less.
#[track_caller]
fn assert_needs(needed_m: f32, twist: Twist, scene: impl Fn(f32) -> Scene) {
    assert!(scene(needed_m + 0.002).allows(twist), "{twist:?} needs more than {needed_m} m");
    assert!(!scene(needed_m - 0.002).allows(twist), "{twist:?} needs less than {needed_m} m");
}

struct Scene {
    guard: Guard,
    motion: Motion,
}

impl Scene {
    /// A robot that has seen nothing, and has long been moving at `twist`, as it was told to.
    fn unseen(robot: &Robot, pose: Pose, twist: Twist, has_room: bool) -> Self {
        let mut guard = Guard::BLANK;
        guard.reset(robot, pose, has_room);
        guard.sent.fill(twist);
        Self {
            guard,
            motion: Motion {
                pose,
                twist,
                sensor_age_s: 0.0,
                is_out_of_bounds: false,
                is_hurried: false,
            },
        }
    }

    /// Likewise, on ground that is all covered.
    fn open(robot: &Robot, twist: Twist) -> Self {
        let mut scene = Self::unseen(robot, ORIGIN, twist, false);
        scene.guard.memory.grid.cover_under(EVERYWHERE, ORIGIN, 0.0);
        scene
    }

    /// Likewise, with one obstacle remembered exactly at `point` in the robot's frame.
    fn facing(robot: &Robot, twist: Twist, point: Point) -> Self {
        let mut scene = Self::open(robot, twist);
        scene.remember(Point::new(4.0, -3.0), Point::new(4.0, -3.0));
        // The grid rounds the obstacle's place, so the robot is put to suit it.
        let (hit, yaw) = (scene.guard.memory.grid.marks(0).next().unwrap(), 0.7);
        let Point { x, y } = hit - point.rotated(Point::toward(yaw));
        scene.motion.pose = Pose::new(x, y, yaw);
        scene.guard.memory.grid.centre_on(Point::new(x, y));
        scene.guard.memory.grid.cover_under(EVERYWHERE, ORIGIN, 0.0);
        scene
    }

    /// A disc with `room_m` to go before it is at the gap from an obstacle ahead.
    fn with_room(robot: &Robot, twist: Twist, room_m: f32) -> Self {
        Self::facing(robot, twist, Point::new(0.3 + GAP_M + room_m, 0.0))
    }

    /// Shows the guard, at `position`, a hit at `point` and nothing else.
    fn remember(&mut self, point: Point, position: Point) {
        let ending = Some(BeamEnd { point, gap_m: Some(1.0) });
        let (body, direction) = (Frame::IDENTITY, point);
        let bundle = Bundle::new(body, direction, 0.0, ending);
        let (memory, mut sight) = (&mut self.guard.memory, Sight::BLANK);
        memory.draw(&mut sight, (0, &sweep(ORIGIN, &[])), &[bundle][..], position);
        memory.absorb(0, &sight, body.heading, |_| {});
    }

    /// Gives it the state of the robot's switch of this `number`.
    fn switch(&mut self, robot: &Robot, number: usize, is_tripped: bool) {
        let (ranger, pose) = (robot.rangers().nth(number).unwrap(), self.motion.pose);
        let echo = (if is_tripped { Range::TooClose } else { Range::Clear }, pose);
        let (memory, at) = (&mut self.guard.memory, pose.position());
        Sectoring::default().absorb_echo(&robot.footprint, (number, ranger), echo, memory, at);
    }

    fn paths(&self, command: Twist) -> Paths {
        let (Motion { twist, sensor_age_s, .. }, mut paths) = (self.motion, Paths::new());
        let approach = Approach { measured: twist, sent: &self.guard.sent, sensor_age_s };
        self.guard.stops.plan(command, approach, &mut paths).unwrap();
        paths
    }

    fn pass(&mut self, wanted: Twist) -> (Twist, Option<CutCause>) {
        let (command, cut) = self.guard.pass(wanted, self.motion);
        (command, cut.map(|cut| cut.cause))
    }

    /// The command that goes out for `wanted`, which the guard must say that it has cut.
    #[track_caller]
    fn cut(mut self, wanted: Twist) -> Twist {
        let (command, cut) = self.guard.pass(wanted, self.motion);
        assert!(cut.is_some(), "{wanted:?} passed");
        command
    }

    fn allows(mut self, wanted: Twist) -> bool {
        self.pass(wanted).1.is_none()
    }

    /// Runs a tick on a base that follows at once.
    fn drive(&mut self, wanted: Twist) {
        let (command, _) = self.guard.pass(wanted, self.motion);
        let (twist, mean) = body::follow(&self.guard.stops.base, self.motion.twist, command, 0.05);
        (self.motion.pose, self.motion.twist) = (self.motion.pose.then(mean.arc(0.05)), twist);
    }

    /// How far it is from the robot's origin to the nearest edge of the cover, if there is any.
    fn cover_m(&self) -> Option<f32> {
        let (reach, nearest_m) = (Point::new(9.0, 9.0), Cell::new(None));
        let region = Region { frame: self.motion.pose.frame(), low: reach * -1.0, high: reach };
        self.guard.memory.grid.find_on_frontier(region, |edge| {
            nearest_m.set(Some(edge.norm().min(nearest_m.get().unwrap_or(f32::MAX))));
            false
        });
        nearest_m.get()
    }
}

#[test]
fn commands_change_no_faster_than_the_base_and_stay_within_its_top_speed() {
    let Scene { mut guard, motion } = Scene::open(&robot(BOX), straight(0.85));
    for (v, w) in [(0.95, -0.4), (1.0, -0.8)] {
        let (command, cut) = guard.pass(Twist::new(9.0, -9.0), motion);
        assert_near(command, v, w);
        assert_eq!(cut, None);
    }
}

#[test]
fn braking_stays_on_the_arc_and_a_halt_is_at_once() {
    let Scene { mut guard, motion } = Scene::open(&robot(BOX), Twist::new(1.0, 0.5));
    assert_near(guard.brake(), 0.93, 0.465);
    assert_near(guard.brake(), 0.86, 0.43);
    assert_eq!(guard.halt(), Twist::ZERO);
    assert_near(guard.pass(straight(1.0), motion).0, 0.1, 0.0);
}

#[test]
fn a_command_or_a_motion_that_is_not_finite_brakes() {
    for bad in [f32::NAN, f32::INFINITY] {
        let scene = || Scene::open(&robot(BOX), straight(1.0));
        assert_near(scene().cut(Twist::new(1.0, bad)), 0.93, 0.0);
        let good = scene().motion;
        for motion in
            [Motion { twist: straight(bad), ..good }, Motion { sensor_age_s: bad, ..good }]
        {
            assert_near(Scene { motion, ..scene() }.cut(straight(1.0)), 0.93, 0.0);
        }
    }
}

#[test]
fn a_command_needs_room_for_a_tick_and_a_stop_with_65_percent_of_the_braking() {
    for (footprint, v, edge_m) in [(DISC, 1.0, 0.3), (BOX, 0.5, 0.24), (BOX, -1.0, 0.16)] {
        assert_needs(edge_m + stop_m(v) + GAP_M, straight(v), |distance_m| {
            Scene::facing(&robot(footprint), straight(v), Point::new(distance_m.copysign(v), 0.0))
        });
    }
}

#[test]
fn the_commands_under_way_need_room_in_the_order_that_they_were_sent() {
    let mut robot = robot(DISC);
    robot.base.delay_ticks = 2;
    // From 0.4 m/s, the base will gain 0.1 m/s in each of three ticks.
    assert_needs(0.05 * (0.45 + 0.55 + 0.65) + braking_m(0.7), straight(0.7), |room_m| {
        let mut scene = Scene::with_room(&robot, straight(0.4), room_m);
        scene.guard.send(straight(0.5));
        scene.guard.send(straight(0.6));
        scene
    });
}

#[test]
fn old_sensor_data_needs_room_to_drive_on_for_its_age() {
    assert_needs(0.8 * 0.3 + stop_m(0.8), straight(0.8), |room_m| {
        let mut scene = Scene::with_room(&robot(DISC), straight(0.8), room_m);
        scene.motion.sensor_age_s = 0.3;
        scene
    });
}

#[test]
fn the_robot_moves_as_fast_as_it_was_told_or_as_measured_whichever_is_more() {
    for (measured, needed_m) in [(0.0, stop_m(0.5)), (1.0, 0.05 * 0.95 + braking_m(0.9))] {
        assert_needs(needed_m, straight(0.5), |room_m| {
            let mut scene = Scene::with_room(&robot(DISC), straight(0.5), room_m);
            scene.motion.twist = straight(measured);
            scene
        });
    }
}

#[test]
fn the_gap_to_either_side_is_the_margin_and_what_is_rounded_away() {
    for (margin_m, side) in [(0.015, 1.0), (0.1, -1.0)] {
        let mut robot = robot(BOX);
        robot.base.margin_m = margin_m;
        assert_needs(margin_m + ROUNDING_M, straight(1.0), |gap_m| {
            Scene::facing(&robot, straight(1.0), Point::new(0.5, side * (0.18 + gap_m)))
        });
    }
}

#[test]
fn a_turn_on_the_spot_needs_room_for_the_corners_until_it_has_stopped() {
    // A tick, and ω²/2α with 65% of the braking. The obstacle is by the side, where that ends.
    let (spin, turned_rad) = (Twist::new(0.0, 2.0), 2.0 * 0.05 + 2.0 * 2.0 / (2.0 * 0.65 * 8.0));
    assert_needs(GAP_M, spin, |gap_m| {
        let point = Point::new(0.22, 0.18 + gap_m).rotated(Point::toward(turned_rad));
        Scene::facing(&robot(BOX), spin, point)
    });
}

/// Where a tick at `twist` and then a reset leave the robot, in steps of a millisecond.
fn after_a_reset(base: &Base, twist: Twist) -> Pose {
    let left = |from: f32, rate: f32, s: f32| (from.abs() - rate * s).max(0.0).copysign(from);
    let Twist { v, w } = base.acceleration;
    (0..)
        .map(|ms| 1e-3 * (ms as f32 + 0.5))
        .map(|s| Twist::new(left(twist.v, v, s), left(twist.w, w, s)))
        .take_while(|&twist| twist != Twist::ZERO)
        .fold(twist.arc(0.05), |pose, twist| pose.then(twist.arc(1e-3)))
}

/// Asserts that `twist` needs the gap all round where a reset would leave a disc, and outside its
/// arc no more than that.
#[track_caller]
fn assert_needs_room_for_a_reset(robot: &Robot, twist: Twist) {
    let end = after_a_reset(&robot.base, twist).position();
    let gap_m = Sizes::of(robot).mark_gap_m[0];
    for bearing in 0..24 {
        let point = end + Point::toward(TAU * bearing as f32 / 24.0) * (0.3 + gap_m - 0.002);
        let was_clear = DISC.gap(point) > gap_m;
        assert!(!(was_clear && Scene::facing(robot, twist, point).allows(twist)), "{point:?}");
    }
    let outward = end - Point::new(0.0, twist.v / twist.w);
    assert_needs(gap_m, twist, |gap_m| {
        Scene::facing(robot, twist, end + outward * ((0.3 + gap_m) / outward.norm()))
    });
}

#[test]
fn the_stop_that_a_reset_would_cause_needs_room_outside_the_arc() {
    for (v, w) in [(1.0, 0.7), (1.0, -0.7), (-1.0, 0.7)] {
        assert_needs_room_for_a_reset(&robot(DISC), Twist::new(v, w));
    }
}

fn robot_with_weak_brakes() -> Robot {
    let mut robot = robot(DISC);
    robot.base.acceleration.v = 0.5;
    robot
}

#[test]
fn a_reset_needs_room_also_where_the_turn_dies_long_before_the_speed() {
    for robot in [robot_with_weak_brakes(), robot(DISC)] {
        assert_needs_room_for_a_reset(&robot, Twist::new(1.0, 2.0));
    }
}

#[test]
fn a_reset_is_followed_to_its_end_also_where_the_speed_dies_long_before_the_turn() {
    let (mut robot, twist) = (robot(BOX), Twist::new(0.5, 1.5));
    robot.base.acceleration.w = 1.0;
    let Paths { reset, .. } = Scene::open(&robot, twist).paths(twist);
    let (planned, end) = (reset.last().unwrap().frame, after_a_reset(&robot.base, twist).frame());
    for corner in BOX.corners().unwrap() {
        assert!((planned.to_outer(corner) - end.to_outer(corner)).norm() < 0.001);
    }
}

#[test]
fn a_reset_needs_room_also_after_a_slight_turn() {
    for w in [0.049, 0.01, 0.001] {
        assert_needs_room_for_a_reset(&robot_with_weak_brakes(), Twist::new(1.0, w));
    }
}

#[test]
fn from_something_that_is_too_near_the_robot_may_move_away_or_along_but_no_closer() {
    let allows =
        |x, y, twist| Scene::facing(&robot(BOX), Twist::ZERO, Point::new(x, y)).allows(twist);
    assert!(allows(0.25, 0.0, straight(-0.1)));
    assert!(!allows(0.25, 0.0, straight(0.01)));
    assert!(allows(0.2, 0.19, straight(0.1)));
    assert!(allows(0.2, 0.19, Twist::new(0.0, -0.4)));
    assert!(!allows(0.2, 0.19, Twist::new(0.0, 0.4)));
}

#[test]
fn a_disc_may_turn_on_the_spot_however_near_something_is() {
    for bearing in 0..12 {
        let (spin, point) = (Twist::new(0.0, 2.0), Point::toward(bearing as f32) * 0.31);
        assert!(Scene::facing(&robot(DISC), spin, point).allows(spin));
    }
}

#[test]
fn the_step_from_braking_is_halved_until_it_is_safe_or_the_search_has_had_its_poses() {
    // Braking takes off 0.07 m/s. The poses last for three stops from 0.8 m/s, two from 1, or one from 1.25.
    for (speed, cases) in [
        (0.8, [(0.795, 0.765), (0.75, 0.7475), (0.74, 0.73875), (0.5, 0.73)]),
        (1.0, [(0.995, 0.965), (0.95, 0.9475), (0.94, 0.93), (0.5, 0.93)]),
        (1.25, [(1.245, 1.215), (1.2, 1.18), (1.19, 1.18), (0.5, 1.18)]),
    ] {
        let mut robot = robot(DISC);
        robot.base.top.v = speed;
        for (safe, sent) in cases {
            // It slows to the safe speed, holds that for the rest of the tick, and stops.
            let room_m = (speed - safe) * (speed - safe) / (2.0 * 2.0) + stop_m(safe);
            let scene = Scene::with_room(&robot, straight(speed), room_m);
            assert_near(scene.cut(straight(speed)), sent, 0.0);
        }
    }
}

#[test]
fn where_less_speed_or_less_turn_would_do_the_turn_is_kept() {
    // The obstacle is ahead and to the left, just clear of a straight stop.
    let point =
        Point::new(0.05 * 0.55 + braking_m(0.6), 0.0) + Point::toward(1.0) * (0.302 + GAP_M);
    let scene = || Scene::facing(&robot(DISC), straight(0.5), point);
    assert!(scene().allows(straight(0.6)));
    assert_near(scene().cut(Twist::new(0.6, 0.4)), 0.515, 0.4);
}

#[test]
fn where_the_turn_cannot_be_kept_the_speed_is() {
    let scene = Scene::facing(&robot(BOX), straight(0.5), Point::new(0.2, 0.19));
    assert_near(scene.cut(Twist::new(0.6, 0.4)), 0.6, 0.0);
}

#[test]
fn where_neither_can_be_kept_the_robot_brakes_along_its_arc() {
    let scene = Scene::with_room(&robot(DISC), Twist::new(1.0, 0.5), 0.1);
    assert_near(scene.cut(Twist::new(1.0, 0.9)), 0.93, 0.465);
}

#[test]
fn a_robot_that_is_driven_at_an_obstacle_comes_to_rest_at_the_gap() {
    let mut scene = Scene::with_room(&robot(DISC), straight(1.0), 0.7);
    (0..40).for_each(|_| scene.drive(straight(1.0)));
    let hit = scene.guard.memory.grid.marks(0).next().unwrap();
    let gap_m = DISC.gap(hit - scene.motion.pose.position());
    assert!((GAP_M - 1e-4..GAP_M + 0.002).contains(&gap_m), "{gap_m}");
    assert_eq!(scene.motion.twist, Twist::ZERO);
}

#[test]
fn a_stop_must_end_a_cells_diagonal_from_ground_that_is_not_covered() {
    // All is covered where x < 0, so the first uncovered cells have their centres half a cell on.
    let covered = Footprint::Rectangle { front_m: 0.0, rear_m: 9.0, width_m: 9.0 };
    for (v, yaw, edge_m) in [(1.0, 0.0, 0.24), (-0.5, PI, 0.16)] {
        assert_needs(edge_m + stop_m(v) + SQRT_2 * CELL_M, straight(v), |distance_m| {
            let pose = Pose::new(0.5 * CELL_M - distance_m, 0.0, yaw);
            let mut scene = Scene::unseen(&robot(BOX), pose, straight(v), false);
            scene.guard.memory.grid.cover_under(&covered, ORIGIN, 0.0);
            scene
        });
    }
}

#[test]
fn a_robot_that_has_seen_nothing_may_turn_if_it_has_room_but_not_drive() {
    let start = Pose::new(5.0, -7.0, 1.0);
    let allows = |twist, has_room| Scene::unseen(&robot(BOX), start, twist, has_room).allows(twist);
    assert!(allows(Twist::new(0.0, 2.0), true));
    assert!(!allows(Twist::new(0.0, 0.4), false));
    assert!(!allows(straight(0.6), true));
    assert!(!allows(straight(0.1), false));
}

fn blind_robot(footprint: Footprint) -> Robot {
    let mut robot = robot(footprint);
    robot.base.blind_speed = 0.2;
    robot
}

#[test]
fn up_to_its_blind_speed_a_robot_creeps_forward_and_turns_but_not_into_an_obstacle() {
    let allows = |twist| Scene::unseen(&blind_robot(BOX), ORIGIN, twist, false).allows(twist);
    assert!(allows(straight(0.2)));
    assert!(allows(Twist::new(0.0, 2.0)));
    assert!(!allows(straight(0.201)));
    assert!(!allows(straight(-0.1)));
    assert_needs(stop_m(0.2), straight(0.2), |room_m| {
        Scene::with_room(&blind_robot(DISC), straight(0.2), room_m)
    });
}

#[test]
fn a_robot_that_has_come_to_rest_beyond_the_frontier_may_go_no_further() {
    let mut scene = Scene::unseen(&robot(DISC), ORIGIN, Twist::ZERO, false);
    scene.motion.pose.x = -1.0;
    assert!(!scene.allows(straight(-0.1)));
}

#[test]
fn cover_lapses_when_drift_could_use_up_the_gap_but_not_around_the_robot() {
    let kept_m = Sizes::of(&robot(DISC)).kept_m;
    for twist in [straight(0.5), Twist::new(0.0, 1.5), Twist::new(-0.5, -1.5)] {
        // Each of two stages ends on the tick when its drift reaches half of the gap.
        let drift_m = 0.02 * (twist.v.abs() + twist.w.abs() * kept_m) * 0.05;
        let ticks = 2 * libm::ceilf(0.5 * GAP_M / drift_m) as usize;
        let mut scene = Scene::open(&robot(DISC), twist);
        let mut cover_after = |ticks| {
            (0..ticks).for_each(|_| scene.guard.memory.follow(&DISC, ORIGIN, twist, 0.05));
            scene.cover_m().unwrap()
        };
        assert!(cover_after(ticks - 1) > USABLE_CELLS * CELL_M, "{twist:?}");
        for cover_m in [cover_after(1), cover_after(3 * ticks)] {
            assert!((kept_m..kept_m + CELL_M).contains(&cover_m), "{twist:?}: {cover_m}");
        }
    }
}

#[test]
fn the_memory_holds_a_stop_from_top_speed_unless_its_cells_would_be_too_coarse() {
    let allows = |top, v| {
        let mut robot = robot(DISC);
        robot.base.top.v = top;
        Scene::open(&robot, straight(v)).allows(straight(v))
    };
    assert!(allows(1.8, 1.8));
    // Cells of a quarter of the radius reach 2.4 m, and the stops end 1.9 m and 2.6 m away.
    assert!(allows(5.0, 2.0));
    assert!(!allows(5.0, 2.4));
}

#[test]
fn a_command_is_safe_just_if_every_mark_is_clear_of_every_pose() {
    let (rng, mut refused) = (&mut ChaCha8Rng::seed_from_u64(1), 0);
    for footprint in [DISC, BOX].into_iter().cycle().take(40) {
        let Point { x, y } = random_point(rng, 1.0);
        let twist = Twist::new(x, 2.0 * y);
        let mut scene = Scene::open(&robot(footprint), twist);
        (scene.motion.pose.yaw, scene.motion.sensor_age_s) = (rng.random_range(-PI..PI), 0.2);
        (0..4).for_each(|_| scene.remember(random_point(rng, 0.8), Point::default()));
        let (paths, Scene { guard, motion }) = (scene.paths(twist), scene);
        let expected = guard.memory.grid.marks(0).all(|hit| {
            let point = motion.pose.frame().to_inner(hit);
            let (gap_m, mut poses) =
                (footprint.gap(point), paths.braked.iter().chain(&paths.reset));
            gap_m < -GAP_M
                || poses.all(|at| footprint.gap(at.frame.to_inner(point)) >= gap_m.min(GAP_M))
        });
        let verdict = guard.check(twist, motion, None, &mut Paths::new());
        assert_eq!(verdict.is_ok(), expected, "{motion:?}");
        refused += u32::from(!expected);
    }
    assert!((8..32).contains(&refused), "the scenes should try both answers");
}

#[test]
fn a_mark_well_inside_the_robot_is_a_ghosts() {
    assert_needs(GAP_M, straight(0.1), |depth_m| {
        Scene::facing(&robot(BOX), straight(0.1), Point::new(0.24 - depth_m, 0.0))
    });
}

#[test]
fn a_cut_says_what_is_in_the_way_and_where() {
    let point = Point::new(0.5, 0.1);
    let Scene { mut guard, motion } = Scene::facing(&robot(BOX), straight(1.0), point);
    let Cut { cause, place } = guard.pass(straight(1.0), motion).1.unwrap();
    assert_eq!(cause, CutCause::Obstacle { sensor: 0, kind: SensorKind::Lidar });
    assert!((place - point).norm() < 1e-4);

    let mut unseen = Scene::unseen(&robot(BOX), ORIGIN, Twist::ZERO, false);
    assert_eq!(unseen.pass(straight(1.0)).1, Some(CutCause::Unseen));
    assert_eq!(unseen.pass(straight(f32::NAN)).1, Some(CutCause::NotFinite));
    unseen.motion.sensor_age_s = 900.0;
    assert_eq!(unseen.pass(straight(1.0)).1, Some(CutCause::LongStop));
}

#[test]
fn a_mark_that_is_out_of_view_holds_a_base_that_slips_further_off() {
    let mut slipping = robot(DISC);
    slipping.motion.pivot_m = [-0.1, 0.1];
    let mut scene = Scene::open(&slipping, straight(-0.1));
    (0..3).for_each(|_| scene.remember(Point::new(-0.51, 0.01), Point::default()));
    assert_eq!(scene.pass(straight(-0.1)).1, None);
    // After a turn of a radian, it may be two cells nearer.
    scene.guard.memory.absorb(0, &Sight::BLANK, Point::toward(1.0), |_| {});
    scene.motion.pose.x = -0.07;
    assert_eq!(scene.pass(straight(-0.1)).1, Some(CutCause::OutOfView));
}

#[test]
fn a_hurried_tick_brakes_where_another_would_find_a_gentler_command() {
    let [calm, hurried] = [false, true].map(|is_hurried| {
        let mut scene = Scene::with_room(&robot(DISC), straight(0.5), stop_m(0.5) + 0.001);
        scene.motion.is_hurried = is_hurried;
        scene.pass(straight(1.0))
    });
    assert!(hurried.0.v < 0.5 && hurried.0.v < calm.0.v && hurried.1 == calm.1, "{hurried:?}");
}

#[test]
fn a_base_that_is_out_of_its_bounds_keeps_three_tenths_of_its_speed() {
    let mut scene = Scene::open(&robot(BOX), Twist::new(0.3, -0.6));
    scene.motion.is_out_of_bounds = true;
    let (command, cause) = scene.pass(Twist::new(1.0, -2.0));
    assert_near(command, 0.3, -0.6);
    assert_eq!(cause, Some(CutCause::OutOfBounds));
    assert_eq!(scene.pass(Twist::new(0.29, -0.5)).1, None);
    // It keeps the curvature.
    assert_near(scene.pass(Twist::new(0.5, -1.2)).0, 0.25, -0.6);

    let mut quick = robot(BOX);
    quick.base.top.v = 1.5;
    let mut scene = Scene::open(&quick, straight(0.45));
    scene.motion.is_out_of_bounds = true;
    assert_near(scene.pass(straight(1.5)).0, 0.45, 0.0);
}

/// A disc with a bumper at the front, and then cliff sensors at the front and the back.
fn robot_with_switches() -> Robot {
    let mut robot = robot(DISC);
    let sensors = [Sensor::Bumpers(switches(&[0.3])), Sensor::Cliffs(switches(&[0.2, -0.05]))];
    robot.other_sensors.extend(sensors);
    robot
}

#[test]
fn a_bump_halts_the_robot_at_once_and_leaves_marks_that_it_may_only_back_away_from() {
    let robot = robot_with_switches();
    let mut scene = Scene::open(&robot, straight(0.5));
    let bump = Some(CutCause::Obstacle { sensor: 1, kind: SensorKind::Bumpers });
    scene.switch(&robot, 0, true);
    assert_eq!(scene.pass(straight(0.5)), (Twist::ZERO, bump));
    scene.motion.twist = Twist::ZERO;
    scene.switch(&robot, 0, true);
    assert_eq!(scene.pass(straight(-0.1)), (straight(-0.1), None));
    scene.guard.halt();
    scene.switch(&robot, 0, false);
    assert_eq!(scene.pass(straight(0.1)), (Twist::ZERO, bump));
}

#[test]
fn over_a_drop_the_robot_may_only_go_straight_away_from_it() {
    let robot = robot_with_switches();
    let drop = Some(CutCause::Obstacle { sensor: 2, kind: SensorKind::Cliffs });
    for (number, away) in [(1, -0.05), (2, 0.05)] {
        let after = |wanted| {
            let mut scene = Scene::open(&robot, Twist::ZERO);
            scene.switch(&robot, number, true);
            assert_eq!(scene.pass(straight(away)), (Twist::ZERO, drop));
            scene.pass(wanted)
        };
        assert_eq!(after(straight(away)), (straight(away), None));
        assert_eq!(after(Twist::new(away, 0.2)), (straight(away), drop));
        assert_eq!(after(straight(-away)), (Twist::ZERO, drop));
        assert_eq!(after(Twist::new(0.0, 0.2)), (Twist::ZERO, drop));
    }
}

#[test]
fn the_wheels_can_always_stop_short_of_the_cliff_sensors() {
    for (sign, reach_m) in [(1.0, 0.2), (-1.0, 0.05)] {
        let mut scene = Scene::open(&robot_with_switches(), Twist::ZERO);
        (0..10).for_each(|_| scene.drive(straight(sign)));
        let (Twist { v, .. }, cause) = scene.pass(straight(sign));
        // It reacts within a tick and the sensors' period.
        assert_close(0.1 * sign * v + braking_m(v), reach_m);
        assert_eq!(cause, Some(CutCause::CliffSpeed));
    }
}
