//! The speed loops and the encoders, closed around a model of a small geared motor.

use sidestep_drivers::{Encoders, SpeedLoops};
use sidestep_types::{Drivetrain, Wheels, Wiring};

const PERIOD_S: f32 = 0.01;
/// From a light robot on low gearing to a heavy one.
const TIME_CONSTANTS_S: [f32; 3] = [0.03, 0.08, 0.15];
/// The duty that friction takes.
const FRICTION: f32 = 0.08;

/// Its full speed is 1 m/s, so speeds and duties compare directly.
fn drivetrain() -> Drivetrain {
    Drivetrain::new(5000.0, 1.0)
}

fn left(value: f32) -> Wheels {
    Wheels { left: value, right: 0.0 }
}

/// The left wheel, as a first-order lag with dry friction.
struct Rig {
    loops: SpeedLoops,
    encoders: Encoders,
    time_constant_s: f32,
    /// The battery's voltage, as a share of that at which full speed was measured.
    battery: f32,
    /// 1 for a working encoder, 0 for an unplugged one and -1 for a reversed one.
    encoder_gain: f32,
    is_stalled: bool,
    speed: f32,
    rolled_m: f32,
}

impl Rig {
    fn new(time_constant_s: f32) -> Self {
        Self {
            loops: SpeedLoops::new(&drivetrain()),
            encoders: Encoders::new(&drivetrain()),
            time_constant_s,
            battery: 1.0,
            encoder_gain: 1.0,
            is_stalled: false,
            speed: 0.0,
            rolled_m: 0.0,
        }
    }

    /// Gives the true speed after each period.
    fn run(&mut self, wanted: f32, seconds: f32) -> Vec<f32> {
        (0..(seconds / PERIOD_S).round() as usize).map(|_| self.step(wanted)).collect()
    }

    fn step(&mut self, wanted: f32) -> f32 {
        let count = self.encoder_gain * self.rolled_m * drivetrain().counts_a_metre;
        let (_, measured) = self.encoders.update([count.floor() as i32 as u16, 0], PERIOD_S);
        let duty = self.loops.update(left(wanted), measured, PERIOD_S).left;
        let slice_s = PERIOD_S / 10.0;
        for _ in 0..10 {
            let share = slice_s / self.time_constant_s;
            let free = self.speed + share * (duty * self.battery * (1.0 + FRICTION) - self.speed);
            let slowed = (free.abs() - share * FRICTION).max(0.0).copysign(free);
            self.speed = if self.is_stalled { 0.0 } else { slowed };
            self.rolled_m += self.speed * slice_s;
        }
        self.speed
    }
}

fn peak(speeds: &[f32]) -> f32 {
    speeds.iter().fold(0.0, |peak, speed| speed.abs().max(peak))
}

fn worst_error(speeds: &[f32], wanted: f32) -> f32 {
    speeds.iter().fold(0.0, |worst, speed| (speed - wanted).abs().max(worst))
}

#[test]
fn a_step_settles_in_0_6_s_and_overshoots_little() {
    for time_constant_s in TIME_CONSTANTS_S {
        for wanted in [0.05, 0.3, 0.7, -0.3] {
            let speeds = Rig::new(time_constant_s).run(wanted, 2.0);
            assert!(peak(&speeds) < 1.2 * wanted.abs(), "{time_constant_s} s, {wanted} m/s");
            assert!(worst_error(&speeds[60..], wanted) < 0.01, "{time_constant_s} s, {wanted} m/s");
        }
    }
}

#[test]
fn the_speed_holds_when_the_battery_sags_by_a_quarter() {
    for time_constant_s in TIME_CONSTANTS_S {
        let mut rig = Rig::new(time_constant_s);
        rig.run(0.6, 1.0);
        rig.battery = 0.75;
        assert!(worst_error(&rig.run(0.6, 2.0)[70..], 0.6) < 0.01, "{time_constant_s} s");
    }
}

#[test]
fn a_long_stall_leaves_no_more_behind_than_a_short_one() {
    for wanted in [0.1, 0.5, -0.5] {
        let [short, long] = [0.5, 20.0].map(|seconds| {
            let mut rig = Rig { is_stalled: true, ..Rig::new(0.08) };
            rig.run(wanted, seconds);
            rig.is_stalled = false;
            rig.run(wanted, 2.0)
        });
        assert_eq!(short, long);
        assert!(peak(&long) < wanted.abs() + 0.12, "{wanted} m/s: {}", peak(&long));
        assert!(worst_error(&long[60..], wanted) < 0.01);
    }
}

#[test]
fn a_dead_or_reversed_encoder_adds_0_3_of_full_duty_and_no_more() {
    for encoder_gain in [0.0, -1.0] {
        for wanted in [0.2, -0.2] {
            let speeds = Rig { encoder_gain, ..Rig::new(0.08) }.run(wanted, 3.0);
            assert!((peak(&speeds) - (0.5 * (1.0 + FRICTION) - FRICTION)).abs() < 1e-3);
        }
    }
}

#[test]
fn a_stop_or_a_bad_number_gives_no_duty_and_clears_the_integral() {
    for (wanted, measured) in [(0.0, 0.5), (f32::NAN, 0.0), (f32::INFINITY, 0.0), (0.2, f32::NAN)] {
        let mut loops = SpeedLoops::new(&drivetrain());
        loops.update(left(0.2), left(0.1), 1.0);
        assert!(loops.update(left(0.2), left(0.2), PERIOD_S).left > 0.3);
        assert_eq!(loops.update(left(wanted), left(measured), PERIOD_S), Wheels::ZERO);
        assert_eq!(loops.update(left(0.2), left(0.2), PERIOD_S), left(0.2));
    }
}

#[test]
fn duties_follow_the_motors_wiring_and_stop_at_full() {
    let mut drivetrain = drivetrain();
    drivetrain.motors = Wiring { swapped: true, reversed: [true, false] };
    let (wanted, measured) = (Wheels { left: 5.0, right: 0.2 }, Wheels { left: 0.0, right: 0.2 });
    let duties = SpeedLoops::new(&drivetrain).update(wanted, measured, PERIOD_S);
    assert_eq!(duties, Wheels { left: 0.2, right: -1.0 });
}
