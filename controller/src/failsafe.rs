//! Who may move the robot, and until when. The link's timeouts are all checked here.
//!
//! ```text
//!           ┌──── arm ───► Armed ──── stop, hazard, silence, new host ───┐
//!  Stopped ─┤                                                            ├─► Stopped
//!           └──── spin ──► Spinning ─ stop, hazard, half a second ───────┘
//! ```
//!
//! The robot boots stopped. It leaves that only by an order from a host that has seen a recent
//! reading, taken since the last stop. Times wrap, so only ages are compared.

use sidestep_protocol::{Link, PilotKind, Refusal, Side, Stamp, StopCause, Twist};

/// How long a wheel turns for a test.
const SPIN_MS: u32 = 500;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Stopped(StopCause),
    Armed,
    /// A wheel has been turning since this time.
    Spinning(Side, u32),
}

/// Who may steer on this tick.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Authority {
    Nobody(StopCause),
    Host(Twist),
    Onboard,
    Test(Side),
}

pub(crate) struct Failsafe {
    link: Link,
    pilot: PilotKind,
    mode: Mode,
    /// The newest reading sent.
    newest: Stamp,
    /// The newest reading sent before the last stop.
    before_stop: Stamp,
    /// The newest reading that a command has answered.
    answered: Stamp,
    /// The velocity that has arrived since the last tick.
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
            mode: Mode::Stopped(StopCause::Boot),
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

    /// The stamp of the newest reading.
    pub fn stamp(&self) -> Stamp {
        self.newest
    }

    pub fn is_stopped(&self) -> bool {
        matches!(self.mode, Mode::Stopped(_))
    }

    /// Whether `reading` is from this boot, and recent enough to act on.
    pub fn is_recent(&self, reading: Stamp, now_ms: u32) -> bool {
        reading.boot == self.newest.boot
            && !reading.is_after(self.newest)
            && now_ms.wrapping_sub(reading.time_ms) <= self.link.max_reading_age_ms.into()
    }

    /// Arms the robot, or spins one `wheel`, for a host that has seen the recent `reading`.
    ///
    /// An order sent before the host saw the last stop gets no answer. During a hazard an order is
    /// refused at once, since otherwise its retries would move the robot when the hazard cleared.
    pub fn release(
        &mut self,
        wheel: Option<Side>,
        reading: Stamp,
        hazard: Option<StopCause>,
        now_ms: u32,
    ) -> Option<Result<(), Refusal>> {
        if let Some(cause) = hazard {
            return Some(Err(Refusal::Unsafe(cause)));
        }
        if !reading.is_after(self.before_stop) {
            return None;
        }
        match (self.mode, wheel) {
            (Mode::Stopped(_), None) => (self.mode, self.heard_ms) = (Mode::Armed, now_ms),
            (Mode::Stopped(_), Some(side)) => self.mode = Mode::Spinning(side, now_ms),
            // Arming an armed robot is not a heartbeat, so it does not reset the timeout.
            (Mode::Armed, None) => {}
            _ => return Some(Err(Refusal::NotStopped)),
        }
        Some(Ok(()))
    }

    /// Stops the robot. One that is stopped already keeps its cause, unless this is an emergency.
    pub fn stop(&mut self, cause: StopCause) {
        if !self.is_stopped() || cause == StopCause::EmergencyStop {
            self.mode = Mode::Stopped(cause);
        }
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

    /// Accepts a command if it answers a recent reading, and a later one than the last did. With
    /// no `twist`, the command leaves the tick to the onboard pilot.
    pub fn offer(&mut self, reading: Stamp, twist: Option<Twist>, now_ms: u32) {
        // A command that arrives after the timeout is too late, even if no tick has noticed yet.
        self.check_timeouts(now_ms);
        if self.mode == Mode::Armed
            && self.is_recent(reading, now_ms)
            && reading.is_after(self.answered)
        {
            (self.answered, self.fresh, self.heard_ms) = (reading, twist, now_ms);
        }
    }

    fn check_timeouts(&mut self, now_ms: u32) {
        let needs_host = self.pilot != PilotKind::Onboard && !self.link.carry_on;
        let silent = now_ms.wrapping_sub(self.heard_ms) >= self.link.timeout_ms.into();
        match self.mode {
            Mode::Armed if needs_host && silent => self.stop(StopCause::HostSilent),
            Mode::Spinning(_, since_ms) if now_ms.wrapping_sub(since_ms) >= SPIN_MS => {
                self.stop(StopCause::Ordered);
            }
            _ => {}
        }
    }

    /// Starts a tick, and says who steers on it.
    pub fn tick(&mut self, now_ms: u32, hazard: Option<StopCause>) -> Authority {
        self.check_timeouts(now_ms);
        if let Some(cause) = hazard {
            self.stop(cause);
        }
        let sequence = self.newest.sequence.wrapping_add(1);
        self.newest = Stamp { sequence, time_ms: now_ms, ..self.newest };
        // Old stamps are advanced, or after 2³¹ ticks wrap-around would make them seem newer.
        let horizon = Stamp { sequence: sequence.wrapping_sub(1 << 16), ..self.newest };
        for mark in [&mut self.before_stop, &mut self.answered] {
            if horizon.is_after(*mark) {
                *mark = horizon;
            }
        }
        match (self.mode, self.fresh.take()) {
            (Mode::Stopped(cause), _) => Authority::Nobody(cause),
            (Mode::Spinning(side, _), _) => Authority::Test(side),
            (Mode::Armed, Some(twist)) => Authority::Host(twist),
            (Mode::Armed, _) => Authority::Onboard,
        }
    }
}

#[cfg(test)]
mod tests;
