//! Paces the control task, and stops the motors when that task cannot.

use sidestep_protocol::{Robot, Wheels};

use crate::Lease;

/// The control task has hung if it has not run for a tick and this long.
const HUNG_MS: u32 = 250;

/// What a board must do in this millisecond.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Supervision {
    /// The speeds to hold. With none, the motors must brake.
    pub speeds: Option<Wheels>,
    /// Whether to start the control task.
    pub is_tick_due: bool,
    /// Whether that task has hung, so that the board must reset.
    pub has_hung: bool,
}

/// Has the last word on the motors: they stop if the emergency stop is pressed or a tick is overdue.
///
/// Call [`Self::poll`] each millisecond from an interrupt that can preempt the control task, and
/// feed a hardware watchdog there. The control task calls the rest, with that interrupt masked.
#[derive(Clone, Debug)]
pub struct Supervisor {
    lease: Lease,
    tick_ms: u32,
    /// When the last tick was started, and when the control task last checked in.
    started_ms: u32,
    returned_ms: u32,
    was_pressed: bool,
    is_storing: bool,
}

impl Supervisor {
    /// For a clock that starts at 0.
    pub fn new(robot: &Robot) -> Self {
        let (mut lease, tick_ms) = (Lease::new(robot), robot.tick_ms.into());
        lease.renew(Wheels::ZERO, 0);
        Self {
            lease,
            tick_ms,
            started_ms: 0,
            returned_ms: 0,
            was_pressed: false,
            is_storing: false,
        }
    }

    /// Takes the time, and the state of the emergency stop.
    pub fn poll(&mut self, now_ms: u32, is_pressed: bool) -> Supervision {
        let is_tick_due = now_ms.wrapping_sub(self.started_ms) >= self.tick_ms;
        if is_tick_due {
            self.started_ms = now_ms;
        }
        self.was_pressed |= is_pressed;
        let is_overdue = now_ms.wrapping_sub(self.returned_ms) > self.tick_ms + HUNG_MS;
        let speeds = self.lease.speeds(now_ms).filter(|_| !self.was_pressed);
        Supervision { speeds, is_tick_due, has_hung: is_overdue && !self.is_storing }
    }

    /// Whether the emergency stop has been pressed since a tick last acted on it.
    pub fn was_pressed(&self) -> bool {
        self.was_pressed
    }

    /// Takes the speeds of a tick, which knew of a press if `saw_press`. They hold from when that
    /// tick was started.
    pub fn check_in(&mut self, wheels: Wheels, saw_press: bool, now_ms: u32) {
        self.was_pressed &= !saw_press;
        self.lease.renew(wheels, self.started_ms);
        self.returned_ms = now_ms;
    }

    /// While the control task writes flash, it is not taken to have hung. The motors still stop.
    pub fn set_storing(&mut self, is_storing: bool, now_ms: u32) {
        (self.is_storing, self.returned_ms) = (is_storing, now_ms);
    }

    /// Whether it is writing flash.
    pub fn is_storing(&self) -> bool {
        self.is_storing
    }
}

#[cfg(test)]
mod tests;
