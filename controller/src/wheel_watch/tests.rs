use sidestep_protocol::{Footprint, Lidar, MotionBounds, Sensor, Twist};

use super::*;

/// The tick that finds a stall: one for the command to take hold, and six for the 300 ms timeout.
const PROMPTLY: Option<u8> = Some(7);

/// A robot that can gain 0.1 m/s in each tick of 50 ms.
fn robot(delay_ticks: u8) -> Robot {
    let mut base = Base::new(0.5, Twist::new(2.0, 2.0), Twist::new(2.0, 8.0));
    base.delay_ticks = delay_ticks;
    let sensor = Sensor::Lidar(Lidar::new(360, 6.0, 0.1, 10.0));
    let mut robot = Robot::new(Footprint::Disc { radius_m: 0.2 }, base, sensor);
    robot.motion = MotionBounds::IDEAL;
    robot
}

fn watch(delay_ticks: u8) -> WheelWatch {
    WheelWatch::new(&robot(delay_ticks))
}

/// The tick, from 1, that first finds fault with a wheel whose command and speed `story` gives for
/// each tick. It must be the same for either wheel, forward and in reverse.
fn first_fault(delay_ticks: u8, story: impl Fn(u8) -> (f32, f32)) -> Option<u8> {
    let ticks = Side::BOTH.map(|side| {
        [1.0, -1.0].map(|sign| {
            let mut watch = watch(delay_ticks);
            let wheels = |speed: f32| match side {
                Side::Left => Wheels { left: sign * speed, right: 1.0 },
                Side::Right => Wheels { left: 1.0, right: sign * speed },
            };
            (1..100).find(|&tick| {
                let (commanded, speed) = story(tick);
                let fault = watch.tick(wheels(commanded).to_twist(0.5), wheels(speed));
                fault.inspect(|&named| assert_eq!(named, side)).is_some()
            })
        })
    });
    assert_eq!(ticks, [[ticks[0][0]; 2]; 2]);
    ticks[0][0]
}

#[test]
fn a_stall_is_found_after_the_delay_and_the_time_out() {
    for delay_ticks in 0..=Base::MAX_DELAY_TICKS as u8 {
        assert_eq!(first_fault(delay_ticks, |_| (1.0, 0.0)), Some(7 + delay_ticks));
    }
}

#[test]
fn a_wheel_must_make_a_quarter_of_its_speed_the_right_way() {
    assert_eq!(first_fault(0, |_| (2.0, 0.5)), None);
    assert_eq!(first_fault(0, |_| (2.0, 0.49)), PROMPTLY);
    assert_eq!(first_fault(0, |_| (2.0, -2.0)), PROMPTLY);
}

#[test]
fn a_wheel_that_lags_must_gain_a_quarter_of_the_acceleration() {
    let gaining = |gain: f32| first_fault(0, |tick| (2.0, gain * f32::from(tick)));
    assert_eq!(gaining(0.026), None);
    assert_eq!(gaining(0.024), PROMPTLY);
    assert_eq!(gaining(-0.1), PROMPTLY);
}

#[test]
fn a_slow_wheel_must_also_have_missed_two_centimetres() {
    // It misses 1.5 mm a tick, from the second.
    assert_eq!(first_fault(0, |_| (0.03, 0.0)), Some(1 + 14));
}

#[test]
fn a_wheel_that_is_told_to_rest_or_to_dither_is_not_at_fault() {
    assert_eq!(first_fault(0, |_| (0.0, 0.0)), None);
    assert_eq!(first_fault(0, |tick| (if tick % 2 == 0 { 1.0 } else { -1.0 }, 0.0)), None);
}

#[test]
fn keeping_up_clears_the_count_but_a_rest_only_pauses_it() {
    assert_eq!(first_fault(0, |tick| (1.0, if tick == 6 { 1.0 } else { 0.0 })), Some(6 + 6));
    // Ticks 2 to 4 count, and so do those from 22, when the command has taken hold again.
    let resting = |tick| (if (5..=20).contains(&tick) { 0.0 } else { 1.0 }, 0.0);
    assert_eq!(first_fault(0, resting), Some(24));
}

#[test]
fn a_fault_is_named_once() {
    let (mut watch, go, rest) = (watch(0), Twist::new(1.0, 0.0), Wheels::default());
    assert_eq!((0..7).find_map(|_| watch.tick(go, rest)), Some(Side::Left));
    assert_eq!(watch.tick(Twist::ZERO, rest), None);
}

#[test]
fn a_base_that_lags_is_given_that_much_longer() {
    for (lag_s, ticks) in [(0.02, 7), (0.03, 8), (0.1, 9), (1.0, 7 + 8)] {
        let mut robot = robot(0);
        robot.motion.lag_s = lag_s;
        let mut watch = WheelWatch::new(&robot);
        assert_eq!(
            (1..99).find(|_| watch.tick(Twist::new(1.0, 0.0), Wheels::ZERO).is_some()),
            Some(ticks)
        );
    }
}

#[test]
fn an_inner_wheel_that_a_turns_overshoot_brings_to_rest_is_no_stall() {
    let stalls = |max_gain: f32| {
        let mut robot = robot(0);
        robot.motion.turn_gain = [1.0, max_gain];
        let (mut watch, command) = (WheelWatch::new(&robot), Twist::new(0.6, 2.0));
        (0..99).find_map(|_| watch.tick(command, Wheels::from_twist(Twist::new(0.6, 2.4), 0.5)))
    };
    assert_eq!([stalls(1.0), stalls(1.25)], [Some(Side::Left), None]);
}

#[test]
fn a_wheel_that_goes_the_wrong_way_gets_no_credit_for_slowing_as_its_command_does() {
    // Either way it gains 0.05 m/s in each tick, which is twice what is asked of a late wheel.
    let story = |change: f32, first: f32| {
        first_fault(0, |tick| {
            let tick = f32::from(tick.min(12));
            (2.0 + change * tick, if tick < 12.0 { first + 0.05 * tick } else { 4.0 })
        })
    };
    assert_eq!(story(-0.05, -2.0), PROMPTLY.map(|tick| tick + 1));
    assert_eq!([story(0.0, -2.0), story(0.05, -2.0), story(-0.05, -0.04)], [None; 3]);
}
