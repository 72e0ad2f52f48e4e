//! The controller by itself, with scans made by hand and wheels that do as they are told.

use std::f32::consts::{FRAC_PI_2, PI};

use sidestep_controller::protocol::*;

use crate::support::*;

#[test]
fn in_the_open_a_command_passes_within_the_bases_limits() {
    let mut bench = Bench::new(4.7, |_| {});
    assert!((bench.drive(Twist::new(9.0, 0.0), 1, open).applied.v - 0.1).abs() < 1e-6);
    let reading = bench.drive(Twist::new(9.0, 0.0), 60, open);
    assert_eq!(
        (reading.applied, reading.source, reading.guarded),
        (FULL_AHEAD, Source::Host, false)
    );
}

#[test]
fn full_speed_at_a_wall_ends_just_short_of_it_and_may_not_turn_a_corner_into_it() {
    let mut bench = Bench::new(4.7, |_| {});
    assert_eq!(bench.drive(FULL_AHEAD, 30, wall(3.0)).applied, FULL_AHEAD);
    let reading = bench.drive(FULL_AHEAD, 100, wall(3.0));
    assert!(reading.guarded && (0.015..0.06).contains(&(2.8 - reading.pose.x)), "{reading:?}");
    assert!(bench.drive(Twist::new(0.0, 2.0), 40, wall(3.0)).pose.yaw < 0.2);
    assert!(bench.drive(Twist::new(-1.0, 0.0), 10, wall(3.0)).applied.v < -0.2);
}

#[test]
fn it_does_not_reverse_into_ground_that_it_has_not_seen() {
    let mut bench = Bench::new(4.7, |_| {});
    assert!(bench.drive(Twist::new(-1.0, 0.0), 60, open).pose.x > -0.15);
    let mut all_round = Bench::new(2.0 * PI, |_| {});
    assert!(all_round.drive(Twist::new(-1.0, 0.0), 60, open).pose.x < -2.0);
}

#[test]
fn after_a_reset_it_turns_only_once_it_has_seen_behind_itself() {
    let mut placed = Bench::new(4.7, |_| {});
    assert!(placed.drive(Twist::new(0.0, 1.0), 20, open).pose.yaw > 0.8);

    let mut reset = Bench::new(4.7, |setup| setup.has_room = false);
    assert!(reset.drive(Twist::new(0.0, 1.0), 20, open).pose.yaw.abs() < 0.01);
    assert!(reset.drive(FULL_AHEAD, 20, open).pose.x > 0.5);
    assert!(reset.drive(Twist::new(0.0, 1.0), 30, open).pose.yaw > 0.8);
}

#[test]
fn it_remembers_an_obstacle_whose_beams_fail_and_forgets_one_that_has_gone() {
    let mut bench = Bench::new(4.7, |_| {});
    bench.drive(Twist::ZERO, 1, wall(0.6));
    let blind_ahead =
        |_, bearing: f32| if bearing.abs() < 1.2 { Range::Unknown } else { Range::Clear };
    assert!(bench.drive(FULL_AHEAD, 60, blind_ahead).pose.x < 0.4);
    assert!(bench.drive(FULL_AHEAD, 30, open).pose.x > 1.0);
}

#[test]
fn a_silent_sensor_slows_the_robot_and_then_disarms_it() {
    let mut bench = Bench::new(4.7, |_| {});
    bench.drive(FULL_AHEAD, 20, open);
    let reading = bench.drive(FULL_AHEAD, 20, |_, _| Range::Unknown);
    assert!(reading.state == State::Driving && reading.applied.v < 0.5, "{reading:?}");
    assert_eq!(
        bench.drive(FULL_AHEAD, 1, |_, _| Range::Unknown).state,
        State::Stopped(StopCause::SensorStale)
    );
    assert_eq!(bench.order(Order::Arm), Err(Refusal::Unsafe(StopCause::SensorStale)));
    assert_eq!(bench.drive(FULL_AHEAD, 20, open).applied, Twist::ZERO);
}

#[test]
fn left_stays_left_however_the_lidar_is_mounted() {
    for (yaw, upside_down, seen_at) in [
        (0.0, false, FRAC_PI_2),
        (PI, false, -FRAC_PI_2),
        (0.0, true, -FRAC_PI_2),
        (PI, true, FRAC_PI_2),
    ] {
        let mut bench = Bench::new(4.7, |setup| {
            let lidar = lidar(&mut setup.robot);
            (lidar.mount.yaw, lidar.upside_down) = (yaw, upside_down);
        });
        let sectors = bench
            .tick(|bearing| {
                if (bearing - seen_at).abs() < 0.01 { Range::Distance(1.2) } else { Range::Clear }
            })
            .sectors;
        let found = sectors.iter().find(
            |sector| matches!(sector.range, Range::Distance(gap) if (gap - 1.0).abs() < 1e-3),
        );
        assert!((found.unwrap().bearing_rad - FRAC_PI_2).abs() < 0.02);
        assert!(sectors.iter().any(|sector| sector.range == Range::Unknown));
    }
}

#[test]
fn anyone_can_stop_it_and_no_old_order_can_arm_it_again() {
    let mut bench = Bench::new(4.7, |_| {});
    let before = bench.drive(FULL_AHEAD, 5, open).stamp;
    bench.send(&ToRobot::Order {
        session: 999,
        id: 0,
        reading: Stamp::default(),
        order: Order::Stop,
    });
    let after = bench.tick(|_| Range::Clear).stamp;
    // A repeat, one that crossed the stop on the wire, and one from another session.
    for (session, id, reading) in [(5, 1, after), (5, 2, before), (6, 2, after)] {
        bench.send(&ToRobot::Order { session, id, reading, order: Order::Arm });
        assert_eq!(bench.tick(|_| Range::Clear).state, State::Stopped(StopCause::Ordered));
    }
    assert_eq!(
        bench.order(Order::Stop).and(Ok(bench.tick(|_| Range::Clear))).and(bench.order(Order::Arm)),
        Ok(())
    );
    assert_eq!(bench.tick(|_| Range::Clear).state, State::Driving);
}

#[test]
fn it_waits_at_its_goal_and_stays_still_without_one() {
    let mut bench = Bench::new(4.7, |_| {});
    bench.order(Order::Goal(Goal::None)).unwrap();
    let reading = bench.drive(FULL_AHEAD, 5, open);
    assert_eq!((reading.state, reading.applied), (State::Idle, Twist::ZERO));
    bench.order(Order::Goal(Goal::Reach { point: Point::new(1.0, 0.0), within_m: 0.05 })).unwrap();
    let reading = bench.drive(FULL_AHEAD, 60, open);
    assert_eq!((reading.state, reading.applied), (State::Arrived, Twist::ZERO));
}

#[test]
fn an_upload_takes_effect_whole_or_not_at_all() {
    let mut bench = Bench::new(4.7, |_| {});
    bench.order(Order::Pilot(PilotKind::Onboard)).unwrap();
    let mut upload = |words: &[u32], digest| {
        bench.order(Order::Upload(Upload::Begin { words: words.len() as u32 }))?;
        for (index, chunk) in words.chunks(CHUNK_WORDS).enumerate() {
            let chunk = Upload::Chunk {
                offset: (index * CHUNK_WORDS) as u32,
                words: chunk.iter().copied().collect(),
            };
            bench.order(Order::Upload(chunk))?;
        }
        let result = bench.order(Order::Upload(Upload::Commit { digest, keep: false }));
        let reading = bench.tick(|_| Range::Clear);
        Ok((result, reading.rules, reading.applied.w > 0.1))
    };
    let (old, new) = (rules_digest(&image(0.0)), image(0.5));
    assert_eq!(upload(&new, 1), Ok((Err(Refusal::BadRules), old, false)));
    assert_eq!(
        upload(&new[1..], rules_digest(&new[1..])),
        Ok((Err(Refusal::BadRules), old, false))
    );
    assert_eq!(upload(&[0; 1537], 0), Err(Refusal::TooLarge));
    assert_eq!(upload(&new, rules_digest(&new)), Ok((Ok(()), rules_digest(&new), true)));
}
