//! Parts that fail, and a log that floods.

use sidestep_controller::protocol::log::{Level, Record};
use sidestep_controller::protocol::*;

use crate::support::*;

#[test]
fn a_frozen_scan_does_not_push_the_wall_along_and_stops_the_robot() {
    let mut bench = Bench::new(4.7, |_| {});
    bench.drive(FULL_AHEAD, 20, wall(1.8));
    let then = bench.reading().pose;
    let frozen = |_, bearing| wall(1.8)(then, bearing);
    let reading = bench.drive(FULL_AHEAD, 40, frozen);
    assert_eq!(
        (reading.state, reading.applied),
        (State::Stopped(StopCause::SensorFrozen), Twist::ZERO)
    );
    assert!(reading.pose.x < 1.6, "{reading:?}");
    assert_eq!(bench.order(Order::Arm), Err(Refusal::Unsafe(StopCause::SensorFrozen)));
    bench.drive(Twist::ZERO, 2, wall(1.8));
    assert_eq!(bench.order(Order::Arm), Ok(()));
}

#[test]
fn the_same_scan_is_believed_at_rest_and_in_a_perfect_corridor() {
    let mut bench = Bench::new(4.7, |_| {});
    assert_eq!(bench.drive(Twist::ZERO, 60, wall(1.0)).state, State::Driving);
    let corridor = |_, bearing: f32| match 0.5 / bearing.sin().abs() {
        ..10.0 => Range::Distance(0.5 / bearing.sin().abs()),
        _ => Range::Clear,
    };
    assert!(bench.drive(FULL_AHEAD, 100, corridor).pose.x > 4.0);
}

#[test]
fn a_bad_or_silent_encoder_cuts_the_motors_at_once_after_its_time_limit() {
    type Encoders = fn(Wheels) -> Option<Wheels>;
    let faults: [(Encoders, StopCause); 3] = [
        (|wheels| Some(Wheels { left: 0.0, ..wheels }), StopCause::Wheel(Side::Left)),
        (|wheels| Some(Wheels { right: -wheels.right, ..wheels }), StopCause::Wheel(Side::Right)),
        (|_| None, StopCause::EncodersStale),
    ];
    for (encoders, cause) in faults {
        let (mut bench, slow) = (Bench::new(6.3 - 0.02, |_| {}), Twist::new(0.3, 0.0));
        bench.drive(slow, 20, open);
        bench.encoders = encoders;
        assert_eq!(bench.drive(slow, 5, open).applied, slow, "{cause}");
        let reading = bench.drive(slow, 2, open);
        assert_eq!((reading.state, reading.applied), (State::Stopped(cause), Twist::ZERO));
    }
}

#[test]
fn wheels_that_are_not_meant_to_obey_are_never_at_fault() {
    let mut bench = Bench::new(4.7, |setup| setup.is_obeyed = false);
    bench.encoders = |_| Some(Wheels { left: 0.0, right: -0.1 });
    assert_eq!(bench.drive(FULL_AHEAD, 60, open).state, State::Driving);
}

#[test]
fn the_shortest_press_of_the_emergency_stop_cuts_the_motors_and_its_release_moves_nothing() {
    let (mut bench, pressed) = (Bench::new(4.7, |_| {}), StopCause::EmergencyStop);
    bench.drive(FULL_AHEAD, 20, open);
    bench.controller.handle_emergency_stop(true);
    assert_eq!(bench.order(Order::Arm), Err(Refusal::Unsafe(pressed)));
    bench.controller.handle_emergency_stop(false);
    for _ in 0..10 {
        let reading = bench.drive(FULL_AHEAD, 1, open);
        assert_eq!((reading.state, reading.applied), (State::Stopped(pressed), Twist::ZERO));
    }
    assert_eq!(bench.order(Order::Arm), Ok(()));
}

#[test]
fn a_wheel_is_spun_only_when_the_robot_is_disarmed_and_at_rest() {
    let mut bench = Bench::new(4.7, |_| {});
    bench.drive(FULL_AHEAD, 20, open);
    bench.order(Order::Stop).unwrap();
    bench.drive(FULL_AHEAD, 2, open);
    assert_eq!(bench.order(Order::Spin(Side::Right)), Err(Refusal::NotStopped));
    bench.drive(FULL_AHEAD, 20, open);
    assert_eq!(bench.order(Order::Spin(Side::Right)), Ok(()));
    assert_eq!(bench.drive(FULL_AHEAD, 9, open).state, State::Spinning);
    assert!(bench.wheels.left.abs() < 1e-6 && (bench.wheels.right - 0.2).abs() < 1e-6);
    assert_eq!(bench.drive(FULL_AHEAD, 1, open).applied, Twist::ZERO);
}

#[test]
fn a_flood_of_log_records_delays_no_reading_and_what_is_dropped_is_counted() {
    let mut bench = Bench::new(4.7, |_| {});
    while bench.controller.poll_transmit().is_some() {}
    let (mut deframer, mut accounted) = (Deframer::new(), 0);
    for tick in 0..110 {
        for _ in 0..if tick < 100 { 500 } else { 0 } {
            bench.controller.log(Level::Info, format_args!("{:é<200}", "flood"));
        }
        let reading = bench.drive(FULL_AHEAD, 1, wall(20.0));
        let bytes: Vec<u8> =
            std::iter::from_fn(|| bench.controller.poll_transmit()).flatten().collect();
        // The reading goes first, and the line is idle again before the next.
        assert!(bytes.len() * 10 <= 115_200 / 20);
        let mut rest = &bytes[..];
        assert_eq!(
            deframer.next_frame(&mut rest).unwrap().unwrap().decode(),
            Ok(ToHost::Reading(reading))
        );
        while let Some(frame) = deframer.next_frame(&mut rest) {
            let record: Record = frame.unwrap().decode().unwrap();
            assert!(record.text.starts_with("floodéé") && record.text.len() == 95);
            accounted += 1 + record.dropped;
        }
    }
    assert_eq!(accounted, 100 * 500);
}
