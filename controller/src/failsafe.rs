//! Who may move the robot, and until when. The link's time limits are all checked here.
//!
//! The robot boots disarmed. Once something has stopped it, only a new order to arm, from a host
//! that has seen a reading taken since, lets it move again. Times wrap, so only ages are compared.

use sidestep_protocol::{Link, PilotKind, Stamp, StopCause, Twist};

/// Who steers on this tick.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Authority {
    Nobody(StopCause),
    Host(Twist),
    Onboard,
}

pub(crate) struct Failsafe {
    link: Link,
    pilot: PilotKind,
    stopped: Option<StopCause>,
    /// The newest reading that has gone out.
    newest: Stamp,
    /// The newest reading that had gone out at the last stop.
    before_stop: Stamp,
    /// The newest reading that a command has answered.
    answered: Stamp,
    /// The command that has arrived since the last tick.
    fresh: Option<Twist>,
    /// When the last command was accepted, or the wait for one began.
    heard_ms: u32,
}

impl Failsafe {
    pub fn new(link: Link, boot: u32) -> Self {
        let none = Stamp { boot, ..Stamp::default() };
        Self {
            link,
            pilot: PilotKind::Host,
            stopped: Some(StopCause::Boot),
            newest: none,
            before_stop: none,
            answered: none,
            fresh: None,
            heard_ms: 0,
        }
    }

    pub fn pilot(&self) -> PilotKind {
        self.pilot
    }

    /// The name of the newest reading.
    pub fn stamp(&self) -> Stamp {
        self.newest
    }

    /// Whether `reading` is one of ours, and young enough to act on.
    pub fn is_recent(&self, reading: Stamp, now_ms: u32) -> bool {
        reading.boot == self.newest.boot
            && !reading.is_after(self.newest)
            && now_ms.wrapping_sub(reading.time_ms) <= self.link.max_reading_age_ms.into()
    }

    /// Whether whoever saw `reading` can know of the last stop.
    pub fn follows_the_stop(&self, reading: Stamp) -> bool {
        reading.is_after(self.before_stop)
    }

    pub fn arm(&mut self, now_ms: u32) {
        // Arming an armed robot is no sign of life, so it does not put off the time-out.
        if self.stopped.take().is_some() {
            self.heard_ms = now_ms;
        }
    }

    pub fn stop(&mut self, cause: StopCause) {
        self.stopped.get_or_insert(cause);
        self.before_stop = self.newest;
        self.fresh = None;
    }

    pub fn set_pilot(&mut self, pilot: PilotKind, now_ms: u32) {
        if pilot != self.pilot {
            (self.pilot, self.heard_ms) = (pilot, now_ms);
        }
    }

    /// Another session has begun. A robot that steers itself carries on.
    pub fn change_host(&mut self) {
        if self.pilot != PilotKind::Onboard {
            self.stop(StopCause::NewHost);
        }
    }

    /// Accepts a command if it answers a recent reading, and a later one than the last did.
    pub fn offer(&mut self, reading: Stamp, twist: Twist, now_ms: u32) {
        // A command that comes after the time-out is too late, even if no tick has noticed yet.
        self.check_the_host(now_ms);
        if self.stopped.is_none()
            && self.is_recent(reading, now_ms)
            && reading.is_after(self.answered)
        {
            (self.answered, self.fresh, self.heard_ms) = (reading, Some(twist), now_ms);
        }
    }

    fn check_the_host(&mut self, now_ms: u32) {
        let silent = now_ms.wrapping_sub(self.heard_ms) >= self.link.timeout_ms.into();
        if self.stopped.is_none() && self.pilot != PilotKind::Onboard && silent {
            self.stop(StopCause::HostSilent);
        }
    }

    /// Starts a tick, and says who steers on it.
    pub fn tick(&mut self, now_ms: u32, sensors_are_fresh: bool) -> Authority {
        self.check_the_host(now_ms);
        if self.stopped.is_none() && !sensors_are_fresh {
            self.stop(StopCause::SensorStale);
        }
        let sequence = self.newest.sequence.wrapping_add(1);
        self.newest = Stamp { sequence, time_ms: now_ms, ..self.newest };
        // Old marks are drawn along behind, or after 2³¹ ticks they would seem to lie ahead.
        let horizon = Stamp { sequence: sequence.wrapping_sub(1 << 16), ..self.newest };
        for mark in [&mut self.before_stop, &mut self.answered] {
            if horizon.is_after(*mark) {
                *mark = horizon;
            }
        }
        match (self.stopped, self.fresh.take()) {
            (Some(cause), _) => Authority::Nobody(cause),
            (None, Some(twist)) if self.pilot != PilotKind::Onboard => Authority::Host(twist),
            (None, _) => Authority::Onboard,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GO: Twist = Twist::new(1.0, 0.0);

    /// Runs `test` on an armed failsafe at time `t`, also with a clock that is about to wrap.
    fn armed(test: impl Fn(&mut Failsafe, &dyn Fn(u32) -> u32)) {
        for start in [0, u32::MAX - 120] {
            let mut failsafe = Failsafe::new(Link::default(), 9);
            assert_eq!(failsafe.tick(start, true), Authority::Nobody(StopCause::Boot));
            failsafe.arm(start);
            test(&mut failsafe, &|ms| start.wrapping_add(ms));
        }
    }

    #[test]
    fn a_command_is_obeyed_once_and_then_bridged() {
        armed(|failsafe, t| {
            let reading = failsafe.stamp();
            failsafe.offer(reading, GO, t(10));
            assert_eq!(failsafe.tick(t(50), true), Authority::Host(GO));
            failsafe.offer(reading, GO, t(60));
            assert_eq!(failsafe.tick(t(100), true), Authority::Onboard);
        });
    }

    #[test]
    fn a_command_may_answer_a_reading_of_200_ms_but_no_older() {
        for (age, expected) in [(200, Authority::Host(GO)), (201, Authority::Onboard)] {
            armed(|failsafe, t| {
                failsafe.offer(failsafe.stamp(), GO, t(age));
                assert_eq!(failsafe.tick(t(age), true), expected);
            });
        }
    }

    #[test]
    fn a_command_for_another_boot_or_a_reading_to_come_is_refused() {
        armed(|failsafe, t| {
            let reading = failsafe.stamp();
            failsafe.offer(Stamp { boot: 8, ..reading }, GO, t(1));
            failsafe.offer(Stamp { sequence: reading.sequence + 1, ..reading }, GO, t(1));
            failsafe.offer(Stamp { time_ms: t(2), ..reading }, GO, t(1));
            assert_eq!(failsafe.tick(t(50), true), Authority::Onboard);
        });
    }

    #[test]
    fn silence_stops_the_robot_at_300_ms_and_later_commands_do_not_restart_it() {
        armed(|failsafe, t| {
            failsafe.offer(failsafe.stamp(), GO, t(20));
            failsafe.tick(t(50), true);
            failsafe.arm(t(200));
            assert_eq!(failsafe.tick(t(319), true), Authority::Onboard);
            failsafe.offer(failsafe.stamp(), GO, t(320));
            assert_eq!(failsafe.tick(t(320), true), Authority::Nobody(StopCause::HostSilent));
            failsafe.offer(failsafe.stamp(), GO, t(330));
            assert_eq!(failsafe.tick(t(370), true), Authority::Nobody(StopCause::HostSilent));
        });
    }

    #[test]
    fn the_onboard_pilot_needs_no_host_but_does_need_its_sensor() {
        armed(|failsafe, t| {
            failsafe.set_pilot(PilotKind::Onboard, t(0));
            failsafe.offer(failsafe.stamp(), GO, t(1));
            failsafe.change_host();
            assert_eq!(failsafe.tick(t(60_000), true), Authority::Onboard);
            assert_eq!(failsafe.tick(t(60_050), false), Authority::Nobody(StopCause::SensorStale));
            assert_eq!(failsafe.tick(t(60_100), true), Authority::Nobody(StopCause::SensorStale));
        });
    }

    #[test]
    fn only_readings_taken_after_a_stop_follow_it() {
        armed(|failsafe, t| {
            let before = failsafe.stamp();
            failsafe.stop(StopCause::Ordered);
            failsafe.tick(t(50), true);
            assert!(!failsafe.follows_the_stop(before));
            assert!(failsafe.follows_the_stop(failsafe.stamp()));
        });
    }
}
