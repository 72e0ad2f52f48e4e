use Authority::{Host, Nobody, Onboard, Test};

use super::*;

const GO: Twist = Twist::new(1.0, 0.0);
const DONE: Option<Result<(), Refusal>> = Some(Ok(()));

impl Failsafe {
    fn arm(&mut self, now_ms: u32) -> Option<Result<(), Refusal>> {
        self.release(None, self.stamp(), None, now_ms)
    }

    fn command(&mut self, now_ms: u32) {
        self.offer(self.stamp(), Some(GO), now_ms);
    }
}

/// Runs `test` on a failsafe that was armed at `t(0)`, also with a clock that is about to wrap.
fn armed(test: impl Fn(&mut Failsafe, &dyn Fn(u32) -> u32)) {
    for start in [1000, u32::MAX - 120] {
        let mut failsafe = Failsafe::new(Link::default(), 9);
        assert_eq!(failsafe.tick(start, None), Nobody(StopCause::Boot));
        assert_eq!(failsafe.arm(start), DONE);
        test(&mut failsafe, &|ms| start.wrapping_add(ms));
    }
}

#[test]
fn a_command_is_obeyed_once_and_then_bridged() {
    armed(|failsafe, t| {
        let reading = failsafe.stamp();
        failsafe.offer(reading, Some(GO), t(10));
        assert_eq!(failsafe.tick(t(50), None), Host(GO));
        failsafe.offer(reading, Some(GO), t(60));
        assert_eq!(failsafe.tick(t(100), None), Onboard);
    });
}

#[test]
fn a_command_may_answer_a_reading_of_200_ms_but_no_older() {
    for (age, expected) in [(200, Host(GO)), (201, Onboard)] {
        armed(|failsafe, t| {
            failsafe.command(t(age));
            assert_eq!(failsafe.tick(t(age), None), expected);
        });
    }
}

#[test]
fn a_command_for_another_boot_or_a_reading_to_come_is_refused() {
    armed(|failsafe, t| {
        let reading = failsafe.stamp();
        failsafe.offer(Stamp { boot: 8, ..reading }, Some(GO), t(1));
        failsafe.offer(Stamp { sequence: reading.sequence + 1, ..reading }, Some(GO), t(1));
        failsafe.offer(Stamp { time_ms: t(2), ..reading }, Some(GO), t(1));
        assert_eq!(failsafe.tick(t(50), None), Onboard);
    });
}

#[test]
fn silence_stops_the_robot_at_300_ms_and_later_commands_do_not_restart_it() {
    armed(|failsafe, t| {
        failsafe.command(t(20));
        failsafe.tick(t(50), None);
        assert_eq!(failsafe.arm(t(200)), DONE);
        failsafe.set_pilot(PilotKind::Host, t(200));
        assert_eq!(failsafe.tick(t(319), None), Onboard);
        failsafe.command(t(320));
        assert_eq!(failsafe.tick(t(320), None), Nobody(StopCause::HostSilent));
        failsafe.command(t(330));
        assert_eq!(failsafe.tick(t(370), None), Nobody(StopCause::HostSilent));
    });
}

#[test]
fn a_command_with_no_velocity_puts_off_the_time_out_as_any_other_does() {
    armed(|failsafe, t| {
        failsafe.offer(failsafe.stamp(), None, t(100));
        assert_eq!(failsafe.tick(t(399), None), Onboard);
        assert_eq!(failsafe.tick(t(400), None), Nobody(StopCause::HostSilent));
    });
}

#[test]
fn a_robot_that_is_set_to_carry_on_does_so_until_its_host_is_back() {
    armed(|failsafe, t| {
        failsafe.link.carry_on = true;
        assert_eq!(failsafe.tick(t(60_000), None), Onboard);
        failsafe.command(t(60_010));
        assert_eq!(failsafe.tick(t(60_050), None), Host(GO));
        failsafe.change_host();
        assert_eq!(failsafe.tick(t(60_100), None), Nobody(StopCause::NewHost));
    });
}

#[test]
fn the_onboard_pilot_needs_no_host_but_does_need_its_sensor() {
    armed(|failsafe, t| {
        failsafe.set_pilot(PilotKind::Onboard, t(0));
        failsafe.change_host();
        assert_eq!(
            (failsafe.tick(t(60_000), None), failsafe.pilot()),
            (Onboard, PilotKind::Onboard)
        );
        let stale = StopCause::SensorStale;
        assert_eq!(failsafe.tick(t(60_050), Some(stale)), Nobody(stale));
        assert_eq!(failsafe.tick(t(60_100), None), Nobody(stale));
    });
}

#[test]
fn a_host_that_takes_over_has_a_whole_time_out() {
    armed(|failsafe, t| {
        failsafe.set_pilot(PilotKind::Onboard, t(0));
        failsafe.set_pilot(PilotKind::Host, t(5000));
        assert_eq!(failsafe.tick(t(5299), None), Onboard);
        assert_eq!(failsafe.tick(t(5300), None), Nobody(StopCause::HostSilent));
    });
}

#[test]
fn only_a_host_that_has_seen_the_stop_can_arm_and_no_command_waits_for_that() {
    armed(|failsafe, t| {
        let before = failsafe.stamp();
        failsafe.command(t(1));
        failsafe.stop(StopCause::Ordered);
        assert_eq!(failsafe.release(None, before, None, t(2)), None);
        assert_eq!(failsafe.tick(t(50), None), Nobody(StopCause::Ordered));
        failsafe.command(t(51));
        assert_eq!(failsafe.arm(t(52)), DONE);
        assert_eq!(failsafe.tick(t(100), None), Onboard);
    });
}

#[test]
fn a_hazard_refuses_arming_and_only_an_emergency_replaces_the_cause() {
    armed(|failsafe, t| {
        let pressed = StopCause::EmergencyStop;
        failsafe.stop(StopCause::Ordered);
        assert_eq!(failsafe.tick(t(50), Some(StopCause::SensorStale)), Nobody(StopCause::Ordered));
        assert_eq!(failsafe.tick(t(100), Some(pressed)), Nobody(pressed));
        let answer = failsafe.release(None, Stamp::default(), Some(pressed), t(101));
        assert_eq!(answer, Some(Err(Refusal::Unsafe(pressed))));
        assert_eq!(failsafe.tick(t(150), None), Nobody(pressed));
    });
}

#[test]
fn a_wheel_spins_only_from_a_stop_and_only_for_half_a_second() {
    armed(|failsafe, t| {
        let (left, busy) = (Some(Side::Left), Some(Err(Refusal::NotStopped)));
        assert_eq!(failsafe.release(left, failsafe.stamp(), None, t(1)), busy);
        failsafe.stop(StopCause::Ordered);
        failsafe.tick(t(50), None);
        assert_eq!(failsafe.release(left, failsafe.stamp(), None, t(60)), DONE);
        assert_eq!(failsafe.arm(t(70)), busy);
        assert_eq!(failsafe.tick(t(559), None), Test(Side::Left));
        assert_eq!(failsafe.tick(t(560), None), Nobody(StopCause::Ordered));
    });
}

#[test]
fn a_robot_can_be_armed_and_steered_after_two_thousand_million_ticks() {
    armed(|failsafe, t| {
        failsafe.stop(StopCause::Ordered);
        for _ in 0..3 {
            failsafe.newest.sequence += 1 << 30;
            failsafe.tick(t(50), None);
        }
        let earlier = failsafe.stamp();
        failsafe.tick(t(100), None);
        assert_eq!(failsafe.release(None, earlier, None, t(110)), DONE);
        failsafe.offer(earlier, Some(GO), t(110));
        assert_eq!(failsafe.tick(t(150), None), Host(GO));
    });
}
