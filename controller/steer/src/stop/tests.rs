use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_types::Pose;

use super::*;
use crate::testing::*;

const KEEP_M: [f32; 2] = [0.04, 0.02];

/// A box that pivots from 5 cm behind to 10 cm ahead, and turns from 0.8 to 1.4 times its command.
fn slipping() -> Stops {
    let mut robot = robot(BOX);
    (robot.motion.pivot_m, robot.motion.turn_gain) = ([-0.05, 0.1], [0.8, 1.4]);
    robot.motion.lag_s = 0.1;
    Stops::new(&robot, CELL_M)
}

fn only(stops: &Stops, braked: Path) -> Paths {
    let mut paths = Paths { braked, ..Paths::new() };
    stops.finish(&mut paths);
    paths
}

fn planned(stops: &Stops, measured: Twist, sent: Twist, command: Twist) -> Paths {
    let (approach, mut paths) =
        (Approach { measured, sent: &[sent; _], sensor_age_s: 0.2 }, Paths::new());
    stops.plan(command, approach, &mut paths).unwrap();
    paths
}

fn arc(stops: &Stops, twist: Twist, seconds: f32, lag_rad: f32) -> Path {
    let mut path = Path::new();
    stops.extend(&mut path, twist, seconds, lag_rad).unwrap();
    path
}

/// Runs `test` on seeded stops, of an ideal disc and of a box that slips.
fn with_random_stops(test: impl Fn(&mut ChaCha8Rng, &Stops, &Paths)) {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    for stops in [Stops::new(&robot(DISC), CELL_M), slipping()].iter().cycle().take(40) {
        let Point { x, y } = random_point(rng, 1.0);
        let twist = Twist::new(x, 2.0 * y);
        test(rng, stops, &planned(stops, twist, twist, twist));
    }
}

#[test]
fn a_path_of_more_than_128_poses_is_refused() {
    let stops = Stops::new(&robot(DISC), CELL_M);
    let fits =
        |steps: f32| stops.extend(&mut Path::new(), Twist::new(0.5, 0.0), steps * CELL_M, 0.0);
    assert_eq!([fits(127.5), fits(128.5)], [Some(()), None]);
    assert_eq!(stops.extend(&mut Path::new(), Twist::new(0.5, 0.0), 0.1, f32::NAN), None);
}

#[test]
fn no_part_of_the_robot_moves_more_than_half_a_cell_between_poses_at_any_gain() {
    // 0.2 m, and 1.4 × 0.5 + 0.1 radians with a lever of 0.4 m, are 20.8 half cells.
    assert_eq!(arc(&slipping(), Twist::new(-0.4, -1.0), 0.5, 0.1).len(), 21);
}

#[test]
fn a_path_turns_at_the_middle_gain_and_its_error_spans_the_rest() {
    let path = arc(&slipping(), Twist::new(0.4, -1.0), 0.5, 0.1);
    let (end, expected) = (path.last().unwrap(), Twist::new(0.4, -1.1).arc(0.5).frame());
    assert!((end.frame.origin - expected.origin).norm() < 1e-5);
    assert!((end.frame.heading - expected.heading).norm() < 1e-5);
    assert_close(end.error_rad, 0.3 * 0.5 + 0.1);
    // The error swings the corners, and the path for half of its length. The pivot slides it.
    assert_close(end.error_m, 0.25 * 0.4 + 0.25 * 0.2 * 22.0 / 42.0 + 0.1 * 0.55);
    let mean = path.iter().fold(Point::default(), |sum, at| sum + at.frame.origin) * (1.0 / 21.0);
    assert!((end.moment - mean * 0.25).norm() < 1e-5);
}

#[test]
fn a_base_that_lags_stops_that_much_later_and_may_turn_on_as_it_was() {
    let (ahead, stops) = (Twist::new(1.0, 0.0), slipping());
    let Paths { braked, .. } = planned(&stops, ahead, ahead, ahead);
    assert_close(braked.last().unwrap().frame.origin.x, 0.05 + 0.2 + 0.1 + 1.0 / (4.0 * 0.65));

    // It is told to turn at 0.4 rad/s, and has not begun to.
    let turn = Twist::new(0.0, 0.4);
    let error_rad =
        |measured| planned(&stops, measured, turn, turn).braked.last().unwrap().error_rad;
    assert_close(error_rad(Twist::ZERO) - error_rad(turn), 0.1 * 1.4 * 0.4);
}

#[test]
fn a_measured_motion_that_would_stop_within_a_millimetre_is_noise() {
    let stops = slipping();
    let moves = |v, w| {
        let paths = planned(&stops, Twist::new(v, w), Twist::ZERO, Twist::ZERO);
        paths.braked.last().unwrap().frame != Frame::IDENTITY
    };
    // The limits are the roots of 2 × 2 × 0.001, and of 2 × 8 × 0.001 / 0.3.
    assert_eq!([moves(0.063, 0.0), moves(-0.064, 0.0)], [false, true]);
    assert_eq!([moves(0.0, -0.23), moves(0.0, 0.232)], [false, true]);
}

#[test]
fn the_bounds_are_the_least_box_round_every_pose_and_its_error() {
    with_random_stops(|_, stops, paths| {
        let corners = paths.braked.iter().chain(&paths.reset).chain([&START]).flat_map(|at| {
            let (low, high) = stops.footprint.bounds(at.frame);
            let error = Point::new(at.error_m, at.error_m);
            [low - error, high + error]
        });
        assert_eq!(Some(stops.bounds(paths)), Point::bounds(corners));
    });
}

#[test]
fn both_ways_of_stopping_count_towards_the_poses() {
    with_random_stops(|_, _, paths| {
        assert_eq!(paths.poses(), paths.braked.iter().chain(&paths.reset).count());
    });
}

#[test]
fn skipping_poses_gives_the_answer_that_checking_each_would() {
    with_random_stops(|rng, stops, paths| {
        let differs = |_: &usize| {
            let point = random_point(rng, 0.8);
            let gap_m = stops.footprint.gap(point);
            let expected = paths.braked.iter().chain(&paths.reset).all(|at| {
                let then_m = stops.footprint.gap(at.frame.to_inner(point));
                let loss_m = stops.worst_loss_m(at, point).min(at.error_m);
                then_m >= KEEP_M[0].min(gap_m) && then_m - loss_m >= KEEP_M[1].min(gap_m)
            });
            gap_m > 0.0 && stops.clears(paths, point, gap_m, KEEP_M) != expected
        };
        assert_eq!((0..300).filter(differs).count(), 0);
    });
}

/// Where a base with this pivot and gain is after `seconds` of `twist`.
fn truly(twist: Twist, seconds: f32, pivot_m: f32, gain: f32) -> Frame {
    let arc = Twist::new(twist.v, gain * twist.w).arc(seconds);
    let Point { x, y } = arc.position() + (Point::new(1.0, 0.0) - arc.frame().heading) * pivot_m;
    Pose::new(x, y, arc.yaw).frame()
}

#[test]
fn the_worst_loss_is_that_of_the_worst_pivot_and_gain_to_first_order() {
    let (rng, stops) = (&mut ChaCha8Rng::seed_from_u64(2), slipping());
    for _ in 0..300 {
        let twist = Twist::new(rng.random_range(-1.0..1.0), rng.random_range(-1.0..1.0));
        let at = *arc(&stops, twist, 0.3, 0.0).last().unwrap();
        let along = Point::toward(rng.random_range(-3.0..3.0));
        let point = at.frame.to_outer(along * (BOX.edge_m(along) + 0.2));
        let gaps = [(-0.05, 0.8), (-0.05, 1.4), (0.1, 0.8), (0.1, 1.4)]
            .map(|(pivot_m, gain)| BOX.gap(truly(twist, 0.3, pivot_m, gain).to_inner(point)));
        let loss_m = BOX.gap(at.frame.to_inner(point)) - gaps.into_iter().fold(f32::MAX, f32::min);
        let excess_m = stops.worst_loss_m(&at, point) - loss_m;
        // It adds the worst of the gain to the worst of the pivot, which may not go together.
        assert!((-0.008..0.008 + 0.2 * at.error_rad).contains(&excess_m), "{twist:?}: {excess_m}");
    }
}

#[test]
fn a_disc_that_pivots_ahead_needs_room_on_the_side_that_its_tail_swings_to() {
    let mut robot = robot(DISC);
    robot.motion.pivot_m = [0.0, 0.1];
    let stops = Stops::new(&robot, CELL_M);
    let paths = only(&stops, arc(&stops, Twist::new(0.0, 1.0), 0.5, 0.0));
    let clears = |gap_m: f32, side: f32| {
        let point = Point::new(0.0, side * (0.3 + gap_m));
        stops.clears(&paths, point, DISC.gap(point), KEEP_M)
    };
    let needed_m = KEEP_M[1] + 0.1 * Point::toward(0.5).y;
    assert!(clears(needed_m + 0.001, -1.0) && !clears(needed_m - 0.001, -1.0));
    assert!(clears(0.01, 1.0));
}

#[test]
fn a_turn_since_the_last_scan_adds_its_slide_and_its_error_to_the_start() {
    let mut stops = slipping();
    stops.set_scanned(Point::toward(-0.4), 0.25);
    let (chord, ahead) = (2.0 * Point::toward(0.2).y, Twist::new(1.0, 0.0));
    assert_close(stops.start.error_rad, 0.25 * chord);
    assert_close(stops.start.error_m, 0.25 * chord * 0.4 + 0.1 * chord);

    // It has turned left, so a pivot ahead has slid it to the right. A lever of 0.5 m swings it too.
    let (end, point) = (*arc(&stops, ahead, 0.5, 0.0).last().unwrap(), Point::new(0.5, -0.4));
    assert_close(stops.worst_loss_m(&end, point), 0.1 * Point::toward(0.4).y + 0.25 * chord * 0.6);

    // Even the first poses of a short stop are checked against a point within that error.
    let paths = only(&stops, arc(&stops, ahead, 0.01, 0.0));
    let clears = |gap_m: f32| {
        let point = Point::new(0.0, -BOX.half_width_m() - gap_m);
        stops.clears(&paths, point, gap_m, KEEP_M)
    };
    assert!(!clears(0.068) && clears(0.07));
}

#[test]
fn a_gap_may_shrink_by_a_step_and_by_its_share_of_the_heading_error() {
    let stops = slipping();
    let path = arc(&stops, Twist::new(1.0, 1.0), 0.5, 0.1);
    let error_rad = 0.3 * 0.5 + 0.1;
    assert!(
        (stops.max_shrink_m(path.last().unwrap()) - stops.step_m * (1.0 + error_rad)).abs() < 1e-6
    );
}
