//! The controller's clock, and a fixed-rate loop timer.

use std::time::{Duration, Instant};

/// A wrapping millisecond clock. Every thread has a copy, and all copies agree.
#[derive(Clone, Copy)]
pub(crate) struct Clock(Instant);

impl Clock {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn now_ms(self) -> u32 {
        self.0.elapsed().as_millis() as u32
    }
}

/// Keeps a loop at a fixed rate, however long each iteration takes.
pub(crate) struct Rate {
    deadline: Instant,
}

impl Rate {
    pub fn start() -> Self {
        Self { deadline: Instant::now() }
    }

    /// Sleeps until one `period` after the last deadline.
    pub fn wait(&mut self, period: Duration) {
        std::thread::sleep((self.deadline + period).saturating_duration_since(Instant::now()));
        self.advance(period, Instant::now());
    }

    /// A wake-up that is over half a period late restarts the schedule, since a burst of ticks
    /// would ramp the speed faster than the base can follow.
    fn advance(&mut self, period: Duration, now: Instant) {
        let due = self.deadline + period;
        self.deadline = if now > due + period / 2 { now } else { due };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_little_lateness_is_made_up_and_missed_beats_are_not() {
        let mut rate = Rate::start();
        let (start, ms) = (rate.deadline, Duration::from_millis);
        for (now_ms, deadline_ms) in [(53, 50), (125, 100), (176, 176), (900, 900)] {
            rate.advance(ms(50), start + ms(now_ms));
            assert_eq!(rate.deadline, start + ms(deadline_ms));
        }
    }
}
