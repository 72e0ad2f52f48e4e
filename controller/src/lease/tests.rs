use sidestep_protocol::{Base, Footprint, Lidar, Sensor, Twist};

use super::*;

const GO: Wheels = Wheels { left: 1.0, right: 0.5 };

fn lease(tick_ms: u16) -> Lease {
    let base = Base::new(0.4, Twist::new(2.0, 2.0), Twist::new(2.0, 8.0));
    let sensor = Sensor::Lidar(Lidar::new(360, 6.0, 0.1, 10.0));
    let mut robot = Robot::new(Footprint::Disc { radius_m: 0.2 }, base, sensor);
    robot.tick_ms = tick_ms;
    Lease::new(&robot)
}

#[test]
fn the_motors_are_off_until_the_first_tick() {
    assert_eq!(lease(50).speeds(0), None);
}

#[test]
fn speeds_hold_for_a_tick_and_a_half_also_as_the_clock_wraps() {
    for (tick_ms, duration_ms, start) in [(50, 75, 1000), (20, 30, u32::MAX - 10)] {
        let mut lease = lease(tick_ms);
        lease.renew(GO, start);
        assert_eq!(lease.speeds(start), Some(GO));
        assert_eq!(lease.speeds(start.wrapping_add(duration_ms)), Some(GO));
        assert_eq!(lease.speeds(start.wrapping_add(duration_ms + 1)), None);
    }
}

#[test]
fn lapsed_speeds_come_back_with_a_tick_but_not_when_the_clock_comes_round() {
    let mut lease = lease(50);
    lease.renew(GO, 1000);
    assert_eq!(lease.speeds(2000), None);
    assert_eq!(lease.speeds(1000), None);
    lease.renew(GO, 1050);
    assert_eq!(lease.speeds(1100), Some(GO));
}
