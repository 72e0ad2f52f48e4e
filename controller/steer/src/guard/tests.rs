use core::cell::Cell;
use core::f32::consts::{PI, SQRT_2, TAU};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_types::{Lidar, Scan, Sensor};

use super::*;
use crate::BeamEnd;

/// Both have a turning radius of 0.3 m.
const DISC: Footprint = Footprint::Disc { radius_m: 0.3 };
const BOX: Footprint = Footprint::Rectangle { front_m: 0.24, rear_m: 0.16, width_m: 0.36 };
const CELL_M: f32 = 0.3 / 6.0;
/// The gap to keep: the default margin, and 0.35 of a cell.
const GAP_M: f32 = 0.015 + 0.3536 * CELL_M;
const EVERYWHERE: Footprint = Footprint::Disc { radius_m: 100.0 };
const ORIGIN: Pose = Pose::new(0.0, 0.0, 0.0);

/// A robot that can gain or lose 0.1 m/s and 0.4 rad/s in a 50 ms tick. Commands brake at 70%.
fn robot(footprint: Footprint) -> Robot {
    let base = Base::new(0.4, Twist::new(1.0, 2.0), Twist::new(2.0, 8.0));
    Robot::new(footprint, base, Sensor::Lidar(Lidar::new(360, TAU, 0.1, 10.0)))
}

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

fn random_point(rng: &mut ChaCha8Rng, reach_m: f32) -> Point {
    Point::new(rng.random_range(-reach_m..reach_m), rng.random_range(-reach_m..reach_m))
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
        let mut guard = Guard::new(robot, pose, has_room);
        guard.sent.fill(twist);
        Self { guard, motion: Motion { pose, twist, sensor_age_s: 0.0 } }
    }

    /// Likewise, on ground that is all covered.
    fn open(robot: &Robot, twist: Twist) -> Self {
        let mut scene = Self::unseen(robot, ORIGIN, twist, false);
        scene.guard.grid.cover_under(EVERYWHERE, ORIGIN, 0.0);
        scene
    }

    /// Likewise, with one obstacle remembered exactly at `point` in the robot's frame.
    fn facing(robot: &Robot, twist: Twist, point: Point) -> Self {
        let mut scene = Self::open(robot, twist);
        scene.remember(Point::new(4.0, -3.0), Point::new(4.0, -3.0));
        // The grid rounds the obstacle's place, so the robot is put to suit it.
        let (hit, yaw) = (scene.guard.remembered().next().unwrap(), 0.7);
        let Point { x, y } = hit - point.rotated(Point::toward(yaw));
        scene.motion.pose = Pose::new(x, y, yaw);
        scene.guard.grid.centre_on(Point::new(x, y));
        scene.guard.grid.cover_under(EVERYWHERE, ORIGIN, 0.0);
        scene
    }

    /// A disc with `room_m` to go before it is at the gap from an obstacle ahead.
    fn with_room(robot: &Robot, twist: Twist, room_m: f32) -> Self {
        Self::facing(robot, twist, Point::new(0.3 + GAP_M + room_m, 0.0))
    }

    /// Shows the guard, at `position`, a hit at `point` and nothing else.
    fn remember(&mut self, point: Point, position: Point) {
        let scan = Scan { first_rad: 0.0, step_rad: 0.01, ranges: &[] };
        let sweep =
            Sweep { bodies: [ORIGIN; 2], mount: ORIGIN, scan, min_range_m: 0.1, max_range_m: 10.0 };
        let ending = Some(BeamEnd { point, gap_m: Some(1.0) });
        let bundle = Bundle { body: Frame::IDENTITY, direction: point, seen_m: 0.0, ending };
        self.guard.absorb(&sweep, [bundle].into_iter(), position);
    }

    /// The command that goes out for `wanted`, which the guard must say that it has cut.
    #[track_caller]
    fn cut(mut self, wanted: Twist) -> Twist {
        let (command, is_cut) = self.guard.pass(wanted, self.motion);
        assert!(is_cut, "{wanted:?} passed");
        command
    }

    fn allows(mut self, wanted: Twist) -> bool {
        !self.guard.pass(wanted, self.motion).1
    }

    /// Runs a tick on a base that follows at once.
    fn drive(&mut self, wanted: Twist) {
        let (command, _) = self.guard.pass(wanted, self.motion);
        let (twist, mean) = body::follow(&self.guard.base, self.motion.twist, command, 0.05);
        (self.motion.pose, self.motion.twist) = (self.motion.pose.then(mean.arc(0.05)), twist);
    }

    /// How far it is from the robot's origin to the nearest edge of the cover, if there is any.
    fn cover_m(&self) -> Option<f32> {
        let (reach, nearest_m) = (Point::new(9.0, 9.0), Cell::new(None));
        let region = Region { frame: self.motion.pose.frame(), low: reach * -1.0, high: reach };
        self.guard.grid.all_of_frontier(region, |edge| {
            nearest_m.set(Some(edge.norm().min(nearest_m.get().unwrap_or(f32::MAX))));
            true
        });
        nearest_m.get()
    }
}

#[test]
fn commands_change_no_faster_than_the_base_and_stay_within_its_top_speed() {
    let Scene { mut guard, motion } = Scene::open(&robot(BOX), straight(0.85));
    for (v, w) in [(0.95, -0.4), (1.0, -0.8)] {
        let (command, is_cut) = guard.pass(Twist::new(9.0, -9.0), motion);
        assert_near(command, v, w);
        assert!(!is_cut);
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
fn the_gap_to_either_side_is_the_margin_and_035_of_a_cell() {
    for (margin_m, side) in [(0.015, 1.0), (0.1, -1.0)] {
        let mut robot = robot(BOX);
        robot.base.margin_m = margin_m;
        assert_needs(margin_m + 0.3536 * CELL_M, straight(1.0), |gap_m| {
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
    let gap_m = Guard::new(robot, ORIGIN, false).hit_margin_m();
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
    let (Scene { guard, motion }, mut reset) = (Scene::open(&robot, twist), Path::new());
    guard.plan_stops(twist, motion, &mut Path::new(), &mut reset).unwrap();
    let (planned, end) = (reset.last().unwrap(), after_a_reset(&robot.base, twist).frame());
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
fn a_speed_is_cut_to_within_an_eighth_of_the_way_from_braking() {
    for (safe, sent) in [(0.995, 0.99125), (0.97, 0.965), (0.94, 0.93875), (0.5, 0.93)] {
        // It slows to the safe speed, holds that for the rest of the tick, and stops.
        let room_m = (1.0 - safe) * (1.0 - safe) / (2.0 * 2.0) + stop_m(safe);
        assert_near(
            Scene::with_room(&robot(DISC), straight(1.0), room_m).cut(straight(1.0)),
            sent,
            0.0,
        );
    }
}

#[test]
fn where_less_speed_or_less_turn_would_do_the_turn_is_kept() {
    // The obstacle is ahead and to the left, just clear of a straight stop.
    let point =
        Point::new(0.05 * 0.55 + braking_m(0.6), 0.0) + Point::toward(1.0) * (0.302 + GAP_M);
    let scene = || Scene::facing(&robot(DISC), straight(0.5), point);
    assert!(scene().allows(straight(0.6)));
    assert_near(scene().cut(Twist::new(0.6, 0.4)), 0.57875, 0.4);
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
    let hit = scene.guard.remembered().next().unwrap();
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
            scene.guard.grid.cover_under(covered, ORIGIN, 0.0);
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
fn cover_lapses_when_drift_could_use_up_the_gap_but_not_within_17_tenths_of_a_radius() {
    let kept_m = 1.7 * 0.3;
    for twist in [straight(0.5), Twist::new(0.0, 1.5), Twist::new(-0.5, -1.5)] {
        // Each of two stages ends on the tick when its drift reaches half of the gap.
        let drift_m = 0.02 * (twist.v.abs() + twist.w.abs() * kept_m) * 0.05;
        let ticks = 2 * libm::ceilf(0.5 * GAP_M / drift_m) as usize;
        let mut scene = Scene::open(&robot(DISC), twist);
        let mut cover_after = |ticks| {
            (0..ticks).for_each(|_| scene.guard.follow(scene.motion));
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
fn cells_are_just_large_enough_for_the_longest_stop() {
    let mut robot = robot(DISC);
    (robot.base.top.v, robot.base.delay_ticks) = (1.6, 2);
    // It reacts within three ticks and a scan.
    let reach_m = 1.6 * (0.15 + 0.1) + braking_m(1.6) + 0.3;
    assert!((Guard::cell_m(&robot) * USABLE_CELLS - reach_m).abs() < 1e-4);
}

#[test]
fn a_path_of_more_than_128_poses_is_refused() {
    let guard = Guard::new(&robot(DISC), ORIGIN, true);
    let fits = |steps: f32| guard.extend(&mut Path::new(), straight(0.5), steps * CELL_M).is_some();
    assert!(fits(127.5));
    assert!(!fits(128.5));
}

/// Runs `test` on seeded robots, each with a command and the two paths that stop it.
fn with_random_stops(test: impl Fn(&mut ChaCha8Rng, &mut Scene, Twist, [&Path; 2])) {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for footprint in [DISC, BOX].into_iter().cycle().take(40) {
        let Point { x, y } = random_point(&mut rng, 1.0);
        let (twist, mut paths) = (Twist::new(x, 2.0 * y), [Path::new(), Path::new()]);
        let mut scene = Scene::open(&robot(footprint), twist);
        (scene.motion.pose.yaw, scene.motion.sensor_age_s) = (rng.random_range(-PI..PI), 0.2);
        let [braked, reset] = &mut paths;
        scene.guard.plan_stops(twist, scene.motion, braked, reset).unwrap();
        test(&mut rng, &mut scene, twist, [braked, reset]);
    }
}

/// What `clears` must say, from every pose.
fn clears_each_pose(footprint: Footprint, path: &Path, point: Point) -> bool {
    let least_m = footprint.gap(point).min(GAP_M);
    path.iter().all(|frame| footprint.gap(frame.to_inner(point)) >= least_m)
}

#[test]
fn no_corner_moves_more_than_half_a_cell_between_poses() {
    with_random_stops(|_, _, _, paths| {
        for (path, corner) in paths.into_iter().flat_map(|p| BOX.corners().unwrap().map(|c| (p, c)))
        {
            let places = || path.iter().map(|frame| frame.to_outer(corner));
            let mut steps = [corner].into_iter().chain(places()).zip(places());
            assert!(steps.all(|(from, to)| (to - from).norm() <= 0.5 * CELL_M));
        }
    });
}

#[test]
fn the_bounds_are_the_least_box_round_every_pose() {
    with_random_stops(|_, Scene { guard, .. }, _, paths| {
        let frames = paths.into_iter().flatten().chain([&Frame::IDENTITY]);
        let corners = frames.flat_map(|&frame| <[Point; 2]>::from(guard.footprint.bounds(frame)));
        assert_eq!(Some(guard.bounds(paths)), Point::bounds(corners));
    });
}

#[test]
fn skipping_poses_gives_the_answer_that_checking_each_would() {
    with_random_stops(|rng, Scene { guard, .. }, _, [path, _]| {
        for point in (0..300).map(|_| random_point(rng, 0.8)) {
            let expected = clears_each_pose(guard.footprint, path, point);
            assert_eq!(guard.clears(path, point, GAP_M), expected, "{point:?}");
        }
    });
}

#[test]
fn a_command_is_safe_just_if_every_remembered_point_is_clear_of_every_pose() {
    let refused = Cell::new(0);
    with_random_stops(|rng, scene, twist, paths| {
        (0..4).for_each(|_| scene.remember(random_point(rng, 0.8), Point::default()));
        let Scene { guard, motion } = scene;
        let expected = guard.remembered().all(|hit| {
            let point = motion.pose.frame().to_inner(hit);
            paths.iter().all(|path| clears_each_pose(guard.footprint, path, point))
        });
        assert_eq!(guard.is_safe(twist, *motion), expected, "{motion:?}");
        refused.set(refused.get() + u32::from(!expected));
    });
    assert!((10..30).contains(&refused.get()), "the scenes should try both answers");
}
