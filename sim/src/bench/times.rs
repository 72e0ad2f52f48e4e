//! Times repeats of a call.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use anyhow::Result;

/// How long each repeat took, in rising order.
pub(super) struct Times(Vec<Duration>);

impl Times {
    /// Repeats `call` for `duration`, and at least three times. It is told how many came before.
    pub fn of<E: Into<anyhow::Error>>(
        duration: Duration,
        call: impl FnMut(usize) -> Result<(), E>,
    ) -> Result<Self> {
        Self::within(duration, 3..=usize::MAX, 0, call)
    }

    /// Likewise, within a range of `repeats`. The first `warm_ups` count only if no other does.
    pub fn within<E: Into<anyhow::Error>>(
        duration: Duration,
        repeats: RangeInclusive<usize>,
        warm_ups: usize,
        mut call: impl FnMut(usize) -> Result<(), E>,
    ) -> Result<Self> {
        let (start, mut times) = (Instant::now(), Vec::new());
        while times.len() < *repeats.start()
            || times.len() < *repeats.end() && start.elapsed() < duration
        {
            let before = Instant::now();
            call(times.len()).map_err(Into::into)?;
            times.push(before.elapsed());
        }
        times.drain(..warm_ups.min(times.len() - 1));
        times.sort();
        Ok(Self(times))
    }

    pub fn percentile_us(&self, percent: usize) -> f64 {
        1e6 * self.0[self.0.len() * percent / 100].as_secs_f64()
    }

    pub fn median_us(&self) -> f64 {
        self.percentile_us(50)
    }
}
