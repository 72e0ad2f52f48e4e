//! Counts readings, and keeps a histogram of the latency of their commands.

use std::time::Duration;

use hdrhistogram::Histogram;

/// A command that comes later than this after its reading is late.
pub const DEADLINE: Duration = Duration::from_millis(50);
const SIGNIFICANT_DIGITS: u8 = 3;

pub struct Tally {
    pub readings: u64,
    /// The ticks on which a robot followed the host's command.
    pub host_ticks: u64,
    on_time: u64,
    latency_us: Histogram<u64>,
}

impl Tally {
    pub fn new() -> Self {
        let latency_us = Histogram::new(SIGNIFICANT_DIGITS).expect("the precision is valid");
        Self { readings: 0, host_ticks: 0, on_time: 0, latency_us }
    }

    pub fn add_command(&mut self, latency: Duration) {
        self.on_time += u64::from(latency <= DEADLINE);
        self.latency_us.record(latency.as_micros() as u64).expect("the histogram grows to fit");
    }

    /// The readings whose command came late, or never.
    pub fn late(&self) -> u64 {
        self.readings - self.on_time
    }

    pub fn missing(&self) -> u64 {
        self.readings - self.latency_us.len()
    }

    pub fn late_share(&self) -> f64 {
        self.late() as f64 / self.readings.max(1) as f64
    }

    /// A quantile of the commands that came, if any did.
    pub fn latency_ms(&self, quantile: f64) -> Option<f64> {
        let latency_us = self.latency_us.value_at_quantile(quantile);
        (!self.latency_us.is_empty()).then_some(1e-3 * latency_us as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_late_past_the_deadline_or_if_it_never_comes() {
        let mut tally = Tally { readings: 4, ..Tally::new() };
        tally.add_command(DEADLINE);
        tally.add_command(DEADLINE + Duration::from_micros(1));
        assert_eq!((tally.late(), tally.missing(), tally.late_share()), (3, 2, 0.75));
    }
}
