//! HC-SR04 sonars, fired one at a time so that none hears another's ping.
//!
//! Call [`SonarRing::poll`] every 20 µs or so: each 20 µs between calls blurs a distance by
//! 3.4 mm. Echo pins must be pulled down, so that an unplugged sonar stays silent. Times wrap.

use embedded_hal::digital::{InputPin, OutputPin};
use sidestep_types::{Range, Sonars};

/// The data sheet's minimum trigger pulse.
const TRIGGER_US: u32 = 10;
/// The data sheet's minimum time between one sonar's pings.
const MIN_PERIOD_MS: u32 = 60;
/// How long after the trigger the echo line may rise. The data sheet does not say, and some
/// modules have been measured at 2.3 ms.
const MAX_RISE_US: u32 = 3000;
/// The round trip, at the 343 m/s of air at 20 °C.
const ECHO_US_PER_METRE: f32 = 2e6 / 343.0;
/// An edge that falls in a longer gap between polls could be wrong by more than 5 cm.
const MAX_POLL_GAP_US: u32 = 300;

/// Why some sonars cannot be driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnsupportedSonars {
    /// There are none, or more than there are pins for.
    #[error("`sonars.mounts` has {found} sonars, but this board takes from 1 to {max}")]
    Count {
        /// How many there are.
        found: usize,
        /// How many there are pins for.
        max: usize,
    },
    /// The period is too short to fire them all in turn.
    #[error("`sonars.period_ms` is {found_ms}, but these sonars need at least {min_ms}")]
    PeriodTooShort {
        /// The period requested.
        found_ms: u16,
        /// The minimum period.
        min_ms: u32,
    },
}

#[derive(Clone, Copy)]
enum Phase {
    Idle,
    Triggering,
    AwaitingRise,
    Listening { rose_us: u32 },
}

/// Up to `N` sonars, each with a trigger pin and an echo pin.
pub struct SonarRing<T: OutputPin, E: InputPin, const N: usize> {
    pins: [(T, E); N],
    count: usize,
    /// Each sonar's share of the period.
    slot_us: u32,
    min_echo_us: u32,
    max_echo_us: u32,
    /// The sonar that is measuring, or else the next to fire.
    current: usize,
    phase: Phase,
    fired_us: Option<u32>,
    polled_us: u32,
}

impl<T: OutputPin, E: InputPin, const N: usize> SonarRing<T, E, N> {
    /// Checks that `sonars` can be driven.
    ///
    /// # Errors
    /// If there are more than `N`, or their period is too short to hear each of them in turn.
    pub fn check(sonars: &Sonars) -> Result<(), UnsupportedSonars> {
        let count = sonars.mounts.len();
        if !(1..=N).contains(&count) {
            return Err(UnsupportedSonars::Count { found: count, max: N });
        }
        let slot_us = MAX_RISE_US + echo_us(sonars.max_range_m);
        let min_ms = (count as u32 * slot_us).div_ceil(1000).max(MIN_PERIOD_MS);
        if u32::from(sonars.period_ms) < min_ms {
            return Err(UnsupportedSonars::PeriodTooShort { found_ms: sonars.period_ms, min_ms });
        }
        Ok(())
    }

    /// Drives `sonars`, which belong to a valid robot, on the first of `pins`. Trigger pins must
    /// start low.
    ///
    /// # Errors
    /// As [`Self::check`].
    pub fn new(pins: [(T, E); N], sonars: &Sonars) -> Result<Self, UnsupportedSonars> {
        Self::check(sonars)?;
        let count = sonars.mounts.len();
        Ok(Self {
            pins,
            count,
            slot_us: (u32::from(sonars.period_ms) * 1000).div_ceil(count as u32),
            min_echo_us: echo_us(sonars.min_range_m),
            max_echo_us: echo_us(sonars.max_range_m),
            current: 0,
            phase: Phase::Idle,
            fired_us: None,
            polled_us: 0,
        })
    }

    /// Returns a sonar's index and reading, if one has just finished. It never blocks.
    pub fn poll(&mut self, now_us: u32) -> Option<(usize, Range)> {
        let reading = self.step(now_us).unwrap_or(Some(Range::Unknown));
        self.polled_us = now_us;
        let finished = (self.current, reading?);
        self.phase = Phase::Idle;
        self.current = (self.current + 1) % self.count;
        Some(finished)
    }

    fn step(&mut self, now_us: u32) -> Result<Option<Range>, FailedPing> {
        let (trigger, echo) = &mut self.pins[self.current];
        let mut is_high = || echo.is_high().or(Err(FailedPing));
        let age_us = |then_us: u32| now_us.wrapping_sub(then_us);
        let fired_age_us = self.fired_us.map_or(u32::MAX, age_us);
        let is_on_time = age_us(self.polled_us) <= MAX_POLL_GAP_US;
        match self.phase {
            Phase::Idle if fired_age_us >= self.slot_us => {
                self.fired_us = Some(now_us);
                // The line is stuck, or the sonar is still waiting for its last ping.
                require(!is_high()?)?;
                trigger.set_high().or(Err(FailedPing))?;
                self.phase = Phase::Triggering;
            }
            Phase::Triggering if fired_age_us > TRIGGER_US => {
                trigger.set_low().or(Err(FailedPing))?;
                self.phase = Phase::AwaitingRise;
            }
            Phase::Idle | Phase::Triggering => {}
            Phase::AwaitingRise if is_high()? => {
                require(is_on_time)?;
                self.phase = Phase::Listening { rose_us: now_us };
            }
            Phase::AwaitingRise => require(fired_age_us < MAX_RISE_US)?,
            // With no echo the line stays high for 38 ms or more. The next sonar need not wait.
            Phase::Listening { rose_us } if is_high()? => {
                return Ok((age_us(rose_us) > self.max_echo_us).then_some(Range::NoReturn));
            }
            Phase::Listening { rose_us } => {
                require(is_on_time)?;
                return Ok(Some(self.range(age_us(rose_us))));
            }
        }
        Ok(None)
    }

    fn range(&self, pulse_us: u32) -> Range {
        if pulse_us > self.max_echo_us {
            Range::NoReturn
        } else if pulse_us < self.min_echo_us {
            Range::TooClose
        } else {
            Range::Distance(pulse_us as f32 / ECHO_US_PER_METRE)
        }
    }
}

/// The sonar, one of its pins or the timing failed, so this ping has no result.
struct FailedPing;

fn require(condition: bool) -> Result<(), FailedPing> {
    condition.then_some(()).ok_or(FailedPing)
}

fn echo_us(distance_m: f32) -> u32 {
    (distance_m * ECHO_US_PER_METRE) as u32
}
