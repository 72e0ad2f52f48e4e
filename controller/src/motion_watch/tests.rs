use core::array::from_fn;
use core::f32::consts::{PI, TAU};

use sidestep_types::{Footprint, Lidar, Point, Range, Scan, Sensor, Twist};

use super::*;

/// What shows the watch how the base truly moves.
#[derive(Clone, Copy, PartialEq)]
enum Witness {
    Odometry,
    Gyro,
    Scans,
    GyroAndScans,
}

/// A base whose bounds are a pivot from 0 to 0.1 m ahead, and a gain from 0.9 to 1.3.
struct Bench {
    robot: Robot,
    watch: MotionWatch,
    witness: Witness,
    truth: Pose,
    odometry: Pose,
}

impl Bench {
    fn new(witness: Witness) -> Self {
        let base = Base::new(0.4, Twist::new(1.0, 2.0), Twist::new(2.0, 8.0));
        let lidar = Sensor::Lidar(Lidar::new(360, TAU, 0.1, 10.0));
        let mut robot = Robot::new(Footprint::Disc { radius_m: 0.25 }, base, lidar);
        (robot.motion.pivot_m, robot.motion.turn_gain) = ([0.0, 0.1], [0.9, 1.3]);
        let (truth, odometry) = (Pose::new(0.3, -0.2, 2.5), Pose::new(5.0, 5.0, 3.0));
        Self { robot, watch: MotionWatch::default(), witness, truth, odometry }
    }

    /// Shows the watch a scan of a square room that is 4 m wide.
    fn scan(&mut self) {
        let ranges: [Range; 360] = from_fn(|beam| {
            let (along, at) =
                (Point::toward(self.truth.yaw - PI + TAU * beam as f32 / 360.0), self.truth);
            let wall_m = |from: f32, along: f32| (2.0_f32.copysign(along) - from) / along;
            Range::Distance(wall_m(at.x, along.x).min(wall_m(at.y, along.y)))
        });
        let Sensor::Lidar(lidar) = &self.robot.sensor else { unreachable!() };
        let scan = Scan { first_rad: -PI, step_rad: TAU / 360.0, ranges: &ranges };
        self.watch.handle_sweep(&Sweep::of_lidar(lidar, [self.odometry; 2], scan));
    }

    /// Turns at `rate` for some ticks. Returns the last failure.
    fn turn(&mut self, rate: f32, ticks: usize, gain: f32, pivot_m: f32) -> Option<[f32; 2]> {
        let turned_rad = gain * rate * 0.05;
        let slide = (Point::new(1.0, 0.0) - Point::toward(turned_rad)) * pivot_m;
        let step = Pose::new(slide.x + 0.001, slide.y, turned_rad);
        let tick = |_| {
            self.truth = self.truth.then(step);
            self.odometry = self.odometry.then(match self.witness {
                Witness::Odometry => step,
                Witness::GyroAndScans => Pose::new(0.001, 0.0, turned_rad),
                _ => Pose::new(0.001, 0.0, rate * 0.05),
            });
            if matches!(self.witness, Witness::Scans | Witness::GyroAndScans) {
                self.scan();
            }
            let has_gyro = matches!(self.witness, Witness::Gyro | Witness::GyroAndScans);
            self.watch.tick(&self.robot, rate, self.odometry, has_gyro.then_some(gain * rate))
        };
        (0..ticks).filter_map(tick).last()
    }
}

fn fails(witness: Witness, gain: f32, pivot_m: f32) -> bool {
    let [left, right] = [1.6, -1.6].map(|rate| Bench::new(witness).turn(rate, 15, gain, pivot_m));
    for [found_gain, found_m] in left.into_iter().chain(right) {
        assert!((found_gain - gain).abs() < 0.06 && (found_m - pivot_m).abs() < 0.03, "{left:?}");
    }
    assert_eq!(left.is_some(), right.is_some());
    left.is_some()
}

#[test]
fn a_gain_over_015_outside_the_bounds_fails_whatever_shows_it() {
    for witness in [Witness::Odometry, Witness::Gyro, Witness::Scans, Witness::GyroAndScans] {
        let found = [0.7, 0.77, 1.43, 1.52].map(|gain| fails(witness, gain, 0.0));
        assert_eq!(found, [true, false, false, true]);
    }
}

#[test]
fn a_pivot_over_a_fifth_of_the_radius_outside_the_bounds_fails() {
    for witness in [Witness::Odometry, Witness::Scans, Witness::GyroAndScans] {
        let found = [-0.06, -0.045, 0.145, 0.17].map(|pivot_m| fails(witness, 1.2, pivot_m));
        assert_eq!(found, [true, false, false, true]);
    }
}

#[test]
fn a_base_that_nothing_shows_to_slip_is_within_any_bounds() {
    let mut bench = Bench::new(Witness::Odometry);
    (bench.robot.motion.pivot_m, bench.robot.motion.turn_gain) = ([0.1, 0.2], [1.3, 1.5]);
    assert_eq!(bench.turn(2.0, 50, 1.0, 0.0), None);
}

#[test]
fn a_trial_is_a_radian_one_way_of_the_commands_that_have_come_due() {
    for delay_ticks in [2, Base::MAX_DELAY_TICKS] {
        let mut bench = Bench::new(Witness::Gyro);
        bench.robot.base.delay_ticks = delay_ticks as u8;
        // The delay, one tick to begin, and thirteen of 0.08 rad.
        assert_eq!(bench.turn(1.6, delay_ticks + 13, 2.0, 0.0), None);
        assert!(bench.turn(1.6, 1, 2.0, 0.0).is_some());
    }

    let mut bench = Bench::new(Witness::Gyro);
    assert!([1.6, -1.6, 0.09, -1.6].iter().all(|&rate| bench.turn(rate, 10, 2.0, 0.0).is_none()));
    assert_eq!(bench.turn(0.09, 400, 2.0, 0.0), None);
    assert!(bench.turn(0.11, 400, 2.0, 0.0).is_some());
}

#[test]
fn a_change_of_rate_widens_the_tolerance_by_what_the_lag_may_owe() {
    // 0.15 s of a change of 1.5 rad/s, at a gain of 1.3, is 0.29 more.
    for (gain, expected) in [(0.47, false), (0.44, true)] {
        let mut bench = Bench::new(Witness::Gyro);
        bench.turn(0.5, 1, gain, 0.0);
        assert_eq!(bench.turn(2.0, 11, gain, 0.0).is_some(), expected);
    }
}

#[test]
fn trust_returns_after_three_good_trials_or_a_minute() {
    for (rate, ticks) in [(1.6, 3 * 14), (0.0, 1200)] {
        let mut bench = Bench::new(Witness::Gyro);
        for _ in 0..2 {
            bench.turn(1.6, 14, 2.0, 0.0).unwrap();
        }
        bench.turn(rate, ticks - 2, 1.0, 0.0);
        assert!(bench.watch.is_out_of_bounds());
        bench.turn(rate, 4, 1.0, 0.0);
        assert!(!bench.watch.is_out_of_bounds());
    }
}

#[test]
fn a_lone_failure_slows_it_for_a_second() {
    let mut bench = Bench::new(Witness::Gyro);
    for _ in 0..2 {
        bench.turn(1.6, 14, 2.0, 0.0).unwrap();
        bench.turn(0.0, 18, 1.0, 0.0);
        assert!(bench.watch.is_out_of_bounds());
        bench.turn(0.0, 4, 1.0, 0.0);
        assert!(!bench.watch.is_out_of_bounds());
        bench.turn(0.0, 1200, 1.0, 0.0);
    }
}

#[test]
fn a_turn_that_ends_or_reverses_ends_its_trial_with_no_verdict() {
    for between in [0.09, -1.6] {
        let mut bench = Bench::new(Witness::Gyro);
        let turns = [(1.6, 12), (between, 1), (1.6, 12)];
        assert!(turns.iter().all(|&(rate, ticks)| bench.turn(rate, ticks, 3.0, 0.0).is_none()));
    }
}

#[test]
fn driving_on_an_arc_is_no_slide() {
    let Bench { robot, mut watch, mut odometry, .. } = Bench::new(Witness::Odometry);
    let tick = |_| {
        odometry = odometry.then(Twist::new(4.0, 2.0).arc(0.05));
        watch.tick(&robot, 2.0, odometry, None)
    };
    assert_eq!((0..50).find_map(tick), None);
}
