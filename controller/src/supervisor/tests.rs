extern crate std;

use std::vec::Vec;

use sidestep_protocol::{Base, Footprint, Lidar, Sensor, Twist};

use super::*;

const GO: Wheels = Wheels { left: 1.0, right: 0.5 };

/// One whose first tick of 50 ms has just given it speeds.
fn driving() -> Supervisor {
    let base = Base::new(0.4, Twist::new(2.0, 2.0), Twist::new(2.0, 8.0));
    let sensor = Sensor::Lidar(Lidar::new(360, 6.0, 0.1, 10.0));
    let mut supervisor =
        Supervisor::new(&Robot::new(Footprint::Disc { radius_m: 0.2 }, base, sensor));
    assert_eq!((1..=50).find(|&now_ms| supervisor.poll(now_ms, false).is_tick_due), Some(50));
    supervisor.check_in(GO, false, 60);
    supervisor
}

#[test]
fn a_task_that_stays_away_loses_the_motors_and_then_resets_the_board() {
    let mut supervisor = driving();
    let polls: Vec<_> = (61..400).map(|now_ms| (now_ms, supervisor.poll(now_ms, false))).collect();
    let first = |test: fn(&Supervision) -> bool| polls.iter().find(|it| test(&it.1)).unwrap().0;
    assert_eq!(first(|it| it.is_tick_due), 100);
    assert_eq!(first(|it| it.speeds != Some(GO)), 126);
    assert_eq!(first(|it| it.has_hung), 361);
}

#[test]
fn a_press_brakes_until_a_tick_has_seen_it() {
    let mut supervisor = driving();
    assert_eq!(supervisor.poll(61, true).speeds, None);
    supervisor.check_in(GO, false, 62);
    assert!(supervisor.poll(63, false).speeds.is_none() && supervisor.was_pressed());
    supervisor.check_in(GO, true, 64);
    assert!(supervisor.poll(65, false).speeds == Some(GO) && !supervisor.was_pressed());
}

#[test]
fn writing_flash_is_no_hang_but_stops_the_motors() {
    let mut supervisor = driving();
    supervisor.set_storing(true, 70);
    let during = supervisor.poll(4000, false);
    assert!(supervisor.is_storing() && !during.has_hung && during.speeds.is_none());
    supervisor.set_storing(false, 4000);
    assert!(!supervisor.is_storing() && !supervisor.poll(4300, false).has_hung);
    assert!(supervisor.poll(4301, false).has_hung);
}
