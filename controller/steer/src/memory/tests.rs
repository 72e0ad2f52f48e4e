use core::array::from_fn;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_types::Range::{self, Clear, Distance, NoReturn};

use super::*;
use crate::Sectoring;
use crate::testing::*;

/// The scans from one of the lidar's beats to the next.
const BEAT: usize = 20;

struct Bench {
    robot: Robot,
    memory: Memory,
}

impl Bench {
    fn new(robot: Robot) -> Self {
        let mut memory = Memory::BLANK;
        memory.reset(&robot, ORIGIN, false);
        Self { robot, memory }
    }

    /// Scans in which the first `beams` from straight ahead read `near`, and the rest `far`.
    fn scan(&mut self, scans: usize, (beams, near): (usize, Range), far: Range) -> usize {
        let ranges: [Range; 360] =
            from_fn(|it| if (180..180 + beams).contains(&it) { near } else { far });
        let mut sweep = sweep(Pose::new(0.0, 0.004, 0.0), &ranges);
        sweep.min_range_m = self.robot.sensor.range_m()[0];
        for _ in 0..scans {
            let (footprint, at) = (&self.robot.footprint, Point::default());
            Sectoring::default().absorb_scan(footprint, (0, &sweep, 0), &mut self.memory, at);
        }
        self.memory.grid.marks(0).count()
    }

    /// How many scans of `far` all round it takes to forget every mark, if any number does.
    fn scans_to_forget(&mut self, far: Range) -> Option<usize> {
        (1..=4 * BEAT).find(|_| self.scan(1, (0, far), far) == 0)
    }

    fn ping(&mut self, range: Range) -> usize {
        let (ranger, footprint) = (self.robot.rangers().next().unwrap(), &self.robot.footprint);
        let (echo, at) = ((range, ORIGIN), Point::default());
        Sectoring::default().absorb_echo(footprint, (0, ranger), echo, &mut self.memory, at);
        self.memory.grid.marks(ranger.index).count()
    }

    /// Turns to `yaw`, with a scan that sees nothing.
    fn turn_to(&mut self, yaw: f32) {
        self.memory.absorb(0, &Sight::BLANK, Point::toward(yaw), |_| {});
    }

    /// The centres of the smeared cells.
    fn smear(&self) -> impl Iterator<Item = Point> {
        let centre =
            |cell: i16| Point::new(f32::from(cell % 64) - 31.5, f32::from(cell / 64) - 31.5);
        let cells = (0..64 * 64).map(move |cell| centre(cell) * CELL_M);
        cells.filter(|&place| self.memory.grid.is_smeared(place))
    }

    fn smeared(&self) -> usize {
        self.smear().count()
    }
}

/// After one scan in which so many beams met something at this range.
fn having_seen(beams: usize, range_m: f32) -> Bench {
    let mut bench = Bench::new(robot(DISC));
    assert!(bench.scan(1, (beams, Distance(range_m)), Clear) > 0);
    bench
}

#[test]
fn a_confirmed_hit_takes_three_dense_scans_to_forget_and_no_return_never_does_it() {
    assert_eq!(having_seen(2, 0.81).scans_to_forget(Distance(5.0)), Some(3));
    assert_eq!(having_seen(2, 0.81).scans_to_forget(Clear), Some(3));
    assert_eq!(having_seen(2, 0.81).scans_to_forget(NoReturn), None);
}

#[test]
fn a_lone_hit_is_forgotten_sooner_and_even_in_an_open_hall() {
    assert_eq!(having_seen(1, 0.81).scans_to_forget(Clear), Some(2));
    assert_eq!(having_seen(1, 0.81).scans_to_forget(NoReturn), Some(2 * BEAT - 1));
    // This near, anything of note would have met two beams.
    assert_eq!(having_seen(1, 0.51).scans_to_forget(Clear), Some(1));
    assert_eq!(having_seen(1, 0.51).scans_to_forget(NoReturn), Some(BEAT - 1));
}

#[test]
fn it_takes_three_near_lone_hits_to_confirm_a_mark() {
    for (more, scans) in [(1, Some(2 * BEAT - 2)), (2, None)] {
        let mut bench = having_seen(1, 0.51);
        bench.scan(more, (1, Distance(0.51)), Clear);
        assert_eq!(bench.scans_to_forget(NoReturn), scans);
    }
}

#[test]
fn a_hit_is_confirmed_by_an_earlier_mark_in_or_beside_its_cell() {
    for (again_m, scans) in [(0.81, None), (0.835, None), (0.785, None), (0.86, Some(2 * BEAT - 2))]
    {
        let mut bench = having_seen(1, 0.81);
        bench.scan(1, (1, Distance(again_m)), NoReturn);
        assert_eq!(bench.scans_to_forget(NoReturn), scans, "{again_m}");
    }
}

#[test]
fn beams_that_a_leg_could_hide_between_count_only_on_a_beat() {
    let mut fast = robot(DISC);
    fast.base.top.v = 1.4;
    // The beams are 2 cm apart at 1.15 m.
    let mut bench = Bench::new(fast);
    bench.scan(1, (2, Distance(1.25)), Clear);
    assert_eq!(bench.scans_to_forget(Clear), Some(3 * BEAT - 1));
}

#[test]
fn what_has_come_inside_the_minimum_range_is_kept_while_any_beam_near_it_is_lost() {
    for (lost, is_kept) in [(20, true), (0, false)] {
        let mut bench = having_seen(1, 0.81);
        lidar(&mut bench.robot).min_range_m = 0.9;
        assert_eq!(bench.scan(3 * BEAT, (lost, NoReturn), Clear) > 0, is_kept);
    }
}

#[test]
fn no_sensor_erases_what_another_has_found() {
    let mut robot = robot(DISC);
    robot.other_sensors.extend([Sensor::Sonars(sonars(&[0.0]))]);
    let mut bench = Bench::new(robot);
    let glass = [Distance(0.5); 2].map(|echo| bench.ping(echo))[1];
    bench.scan(2 * BEAT, (0, Clear), Clear);
    assert!(glass > 8 && (0..50).all(|_| bench.ping(NoReturn) == glass));
    assert_eq!(
        bench.memory.found_by(1),
        CutCause::Obstacle { sensor: 1, kind: SensorKind::Sonars }
    );
    // Echoes from further off disprove all but the ends of the arc.
    assert!([Distance(3.0); 3].map(|echo| bench.ping(echo))[2] <= 4);
    assert_eq!(bench.smeared(), 0);
}

#[test]
fn a_beat_comes_after_enough_beams_to_find_something_dark_or_a_second_of_pings() {
    let of_lidar = |beams, period_ms| {
        let mut robot = robot(DISC);
        (lidar(&mut robot).beams, lidar(&mut robot).period_ms) = (beams, period_ms);
        beat(&robot.sensor)
    };
    assert_eq!(
        [of_lidar(720, 50), of_lidar(36, 400), of_lidar(8000, 50)],
        [[1, 12], [1, 5], [1, 2]]
    );
    assert_eq!(beat(&Sensor::Sonars(sonars(&[0.0, 1.0, 2.0]))), [3, 30]);
    assert_eq!(beat(&Sensor::Bumpers(switches(&[0.1]))), [0, 1]);
}

#[test]
fn something_dark_casts_a_shadow_that_beams_with_no_return_do_not_cover() {
    let mut bench = having_seen(2, 0.51);
    bench.memory.grid.trust(Point::default(), 3.0);
    bench.scan(1, (0, Clear), NoReturn);
    // The dots are three cells apart, as far as the grid's edge.
    assert!((7..=8).contains(&bench.smeared()));
    assert!(!bench.memory.grid.is_smeared(Point::new(0.4, 0.02)));
    assert!(bench.memory.grid.is_smeared(Point::new(0.66, 0.02)));
    bench.scan(1, (0, Clear), Clear);
    assert!(!bench.memory.grid.is_smeared(Point::new(0.66, 0.02)));
}

/// A base that may slip by 2.2 cells in each radian, and has covered the ground within `radius_m`.
fn slipping_within(radius_m: f32, has_gyro: bool) -> Bench {
    let mut robot = robot(DISC);
    (robot.motion.pivot_m, robot.has_gyro) = ([-0.11, 0.11], has_gyro);
    let mut bench = Bench::new(robot);
    bench.memory.grid.cover_under(&Footprint::Disc { radius_m }, ORIGIN, 0.0);
    bench
}

/// One that has covered all of its grid, and has seen something ahead.
fn slipping(range_m: f32, has_gyro: bool) -> Bench {
    let mut bench = slipping_within(3.0, has_gyro);
    bench.scan(1, (2, Distance(range_m)), Clear);
    bench
}

#[test]
fn ground_that_was_never_covered_smears_as_far_as_a_turn_can_slide_the_robot() {
    // It can slide by 4.4 cells, and within 4 of the axis the first unknown cell is 0.775 m ahead.
    let edge_m = |bench: &Bench| {
        let ahead = bench.smear().filter(|it| it.x > 0.0 && it.y.abs() < CELL_M);
        ahead.map(|it| it.x).fold(0.825, f32::min)
    };
    for turn_gain in [[1.0; 2], [0.5, 1.5]] {
        let mut bench = slipping_within(0.8, false);
        bench.robot.motion.turn_gain = turn_gain;
        bench.memory.sizes = Sizes::of(&bench.robot);
        bench.turn_to(0.05);
        assert_eq!(bench.smeared(), 0);
        (1..9).for_each(|turns| bench.turn_to(turns as f32));
        assert_close(edge_m(&bench), 0.775 - 4.0 * CELL_M);
    }
    // Ground whose coverage has only expired does not smear, and none does at the start.
    let (mut expired, mut started) = (slipping_within(3.0, false), slipping_within(0.8, false));
    (0..2).for_each(|_| expired.memory.grid.begin_stage(Point::default(), 0.8));
    started.memory.is_at_start = true;
    for bench in [&mut expired, &mut started] {
        bench.turn_to(1.0);
        assert!(bench.smear().all(|it| it.norm() > 1.0));
    }
}

#[test]
fn a_robot_that_starts_with_room_to_turn_has_room_to_slide_too() {
    let mut bench = slipping_within(0.0, true);
    bench.memory.reset(&bench.robot, ORIGIN, true);
    bench.memory.is_at_start = false;
    bench.turn_to(1.0);
    // Its circle, the gap from the frontier and the slide come to 0.59 m.
    let farthest_m = bench.smear().map(Point::norm).fold(0.0, f32::max);
    assert!((0.57..0.591).contains(&farthest_m), "{farthest_m}");
}

#[test]
fn a_mark_that_is_out_of_view_smears_all_round_with_no_gyro_up_to_two_radians_of_slip() {
    let mut bench = slipping(0.81, false);
    assert_eq!(bench.smeared(), 0);
    // A turn counts from 0.114 rad. Rounding up at half of a cell is made up for later.
    for (yaw, cells) in [
        (0.0, 0),
        (0.22, 0),
        (0.33, 0),
        (0.34, 1),
        (0.34, 1),
        (0.68, 1),
        (0.8, 2),
        (1.65, 4),
        (3.5, 5),
    ] {
        bench.turn_to(yaw);
        assert_eq!(bench.smeared(), usize::pow(1 + 2 * cells, 2), "at {yaw} rad");
    }
    bench.scan(1, (0, Clear), Clear);
    assert!(!bench.memory.grid.is_smeared(Point::new(0.7, 0.02)));
}

#[test]
fn a_doubted_heading_spreads_a_smear_all_round_even_with_a_gyro_and_no_turn() {
    let mut bench = slipping(0.81, true);
    // Each radian is 6 cells at its radius, and 2.2 of slip.
    for (error_rad, cells) in [(0.055, 0), (0.01, 1), (0.11, 1), (0.14, 3), (9.0, 5)] {
        bench.memory.doubt_heading(error_rad, 0.3);
        bench.turn_to(0.0);
        assert_eq!(bench.smeared(), usize::pow(1 + 2 * cells, 2), "after {error_rad} rad");
    }
}

#[test]
fn with_a_gyro_a_smear_grows_only_sideways() {
    for start in [0.0_f32, 0.6, 1.4, 2.2, -2.0, -0.9] {
        let mut bench = slipping(0.81, true);
        bench.memory.smeared_heading = Point::toward(start);
        (0..8).for_each(|step| bench.turn_to(start + 0.4 * (step % 2) as f32));
        let (mark, ahead) = (Point::new(0.825, 0.025), Point::toward(start + 0.2));
        let reach = |way: Point| bench.smear().map(|it| (it - mark).dot(way)).fold(0.0, f32::max);
        let left = Point::new(-ahead.y, ahead.x);
        assert!(reach(left) > 0.24 && reach(left * -1.0) > 0.24, "{start}");
        assert!(reach(ahead) < 0.13 && reach(ahead * -1.0) < 0.13, "{start}: {}", reach(ahead));
    }
}

#[test]
fn a_smear_stays_near_where_any_pivot_has_put_its_mark() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    for _ in 0..200 {
        let (mut bench, mut yaw, mut truly) = (slipping(0.81, true), 0.0, Point::new(0.825, 0.025));
        for _ in 0..2 {
            let (step_rad, pivot_m) = (rng.random_range(-0.1..0.1), rng.random_range(-0.11..0.11));
            for _ in 0..10 {
                truly = truly + (Point::toward(yaw + step_rad) - Point::toward(yaw)) * pivot_m;
                yaw += step_rad;
                bench.turn_to(yaw);
            }
        }
        let miss_m = bench.smear().map(|it| (it - truly).norm()).fold(f32::MAX, f32::min);
        assert!(miss_m < CELL_M, "{miss_m}");
    }
}

#[test]
fn an_ideal_base_has_no_smears_and_a_smear_outlives_its_mark_until_it_is_seen() {
    let mut ideal = having_seen(2, 0.81);
    ideal.turn_to(1.0);
    assert_eq!(ideal.smeared(), 0);

    let mut bench = slipping(0.81, false);
    bench.turn_to(1.0);
    bench.memory.grid.forget(0, |_| true);
    (0..BEAT).for_each(|_| bench.turn_to(1.0));
    assert_eq!(bench.smeared(), 25);
    bench.turn_to(1.5);
    assert_eq!(bench.smeared(), 49);
    bench.scan(1, (0, Clear), Clear);
    assert!(bench.smear().all(|place| place.norm() > 1.0));
}

#[test]
fn the_turn_since_the_main_lidars_last_scan_counts_from_a_hundredth_of_a_radian() {
    let (mut bench, at) = (Bench::new(robot(DISC)), |yaw| Pose::new(0.0, 0.0, yaw).frame());
    assert_eq!(bench.memory.heading_when_scanned(at(0.5)), Point::new(1.0, 0.0));
    bench.scan(1, (0, Clear), Clear);
    for (yaw, expected_rad) in [(0.009, 0.0), (0.011, -0.011), (-2.0, 2.0)] {
        assert_close(bench.memory.heading_when_scanned(at(yaw)).bearing(), expected_rad);
    }
}

#[test]
fn a_mark_at_the_edge_of_the_blind_disc_smears_into_it_except_at_the_start() {
    for (is_at_start, expected) in [(false, true), (true, false)] {
        let mut bench = slipping(0.51, true);
        (lidar(&mut bench.robot).min_range_m, bench.memory.is_at_start) = (0.5, is_at_start);
        bench.scan(1, (0, Clear), NoReturn);
        assert_eq!(bench.memory.grid.is_smeared(Point::new(0.47, 0.02)), expected);
    }
}

#[test]
fn the_start_ends_for_good_a_cell_away() {
    let (mut memory, start) = (Memory::BLANK, Pose::new(3.0, 4.0, 0.0));
    memory.reset(&robot(DISC), start, true);
    for (x, expected) in [(0.049, true), (0.051, false), (0.0, false)] {
        memory.follow(&DISC, Pose { x: start.x + x, ..start }, Twist::ZERO, 0.05);
        assert_eq!(memory.is_at_start, expected);
    }
}

#[test]
fn marks_that_may_be_on_the_robots_own_posts_can_be_forgotten() {
    // They go within 2.5 cm and half a cell of the outline.
    for (range_m, left) in [(0.34, 0), (0.36, 1)] {
        let mut bench = having_seen(1, range_m);
        bench.memory.forget_own_posts(0, &DISC, ORIGIN);
        assert_eq!(bench.memory.grid.marks(0).count(), left);
    }
}

#[test]
fn only_the_main_lidar_counts_as_the_last_scan() {
    let mut robot = robot(DISC);
    robot.other_sensors.extend([robot.sensor.clone()]);
    let (mut bench, at) = (Bench::new(robot), Point::default());
    Sectoring::default().absorb_scan(
        &DISC,
        (1, &sweep(ORIGIN, &[Clear; 9]), 0),
        &mut bench.memory,
        at,
    );
    assert_eq!(bench.memory.scanned_heading, None);
}

#[test]
fn what_rounding_takes_from_a_smear_is_made_up_later_and_it_reaches_two_radians_of_slip() {
    for has_gyro in [true, false] {
        let mut memory = slipping_within(0.0, has_gyro).memory;
        // Each swing is 0.33 cells.
        let swings = (1..=30).map(|it| memory.slip(Point::toward(0.15 * (it % 2) as f32)));
        let cells = swings.map(|it| it.steps[0][usize::from(has_gyro)]).sum::<i32>();
        assert_eq!(cells, 10, "{has_gyro}");
        memory.sizes.slip_m = 3.2 * CELL_M;
        assert_eq!(memory.slip(Point::toward(0.0)).max_cells, 7);
    }
}
