//! The latency and loss of readings on their way to the host.

use std::collections::VecDeque;
use std::time::Duration;

use sidestep_protocol::Stamp;

/// The window of the minimum latency. Two clocks drift apart by under a millisecond in that time.
const RECENT: usize = 200;

/// The link's statistics for one reading.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Passage {
    /// Its latency, if it arrived.
    pub delay_ms: Option<f32>,
    /// How many readings the host has missed since the last moment.
    pub missed: u32,
    /// How long the host took to answer, in real time.
    pub answer_us: Option<f32>,
}

/// Measures a link whose ends share no clock. Latency is relative to the recent minimum.
#[derive(Default)]
pub struct LinkMeter {
    is_local: bool,
    last: Option<Stamp>,
    /// The time since the first reading, by the robot's clock.
    robot_ms: u64,
    /// How far the host's clock was ahead of that at each arrival.
    offsets_ms: VecDeque<f64>,
}

impl LinkMeter {
    /// A link that `is_local` to this process has no latency. Its robot's clock may be a simulator's,
    /// which runs at any rate, and so would seem ever later.
    pub fn new(is_local: bool) -> Self {
        Self { is_local, ..Self::default() }
    }

    /// Takes a reading that came at `arrival` by the host's clock, and was answered in `took`.
    pub fn measure(&mut self, stamp: Stamp, arrival: Duration, took: Duration) -> Passage {
        let mut missed = 0;
        match self.last.replace(stamp).filter(|&last| stamp.is_after(last)) {
            Some(last) => {
                missed = stamp.sequence.wrapping_sub(last.sequence) - 1;
                self.robot_ms += u64::from(stamp.time_ms.wrapping_sub(last.time_ms));
            }
            None => self.offsets_ms.clear(),
        }
        let offset_ms = 1e3 * arrival.as_secs_f64() - self.robot_ms as f64;
        self.offsets_ms.truncate(RECENT - 1);
        self.offsets_ms.push_front(offset_ms);
        let min_ms = self.offsets_ms.iter().copied().fold(offset_ms, f64::min);
        let delay_ms = Some(if self.is_local { 0.0 } else { (offset_ms - min_ms) as f32 });
        Passage { delay_ms, missed, answer_us: Some(1e6 * took.as_secs_f32()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_simulators_clock_is_no_delay_on_a_local_link() {
        for (is_local, expected_ms) in [(false, 990.0), (true, 0.0)] {
            let mut meter = LinkMeter::new(is_local);
            let passages = (0..100).map(|sequence| {
                let stamp = Stamp { boot: 1, sequence, time_ms: 50 * sequence };
                meter.measure(stamp, Duration::from_millis(60) * sequence, Duration::ZERO)
            });
            assert_eq!(passages.fold(None, |_, it| it.delay_ms).unwrap().round(), expected_ms);
        }
    }

    #[test]
    fn delay_and_loss_are_measured_across_a_wrap_and_start_afresh_at_a_restart() {
        let mut meter = LinkMeter::default();
        let mut measure = |boot, tick: u32, arrival_ms| {
            let (sequence, time_ms) = (tick.wrapping_sub(2), (50 * tick).wrapping_sub(60));
            let arrival = Duration::from_millis(arrival_ms);
            let passage = meter.measure(Stamp { boot, sequence, time_ms }, arrival, Duration::ZERO);
            (passage.delay_ms.unwrap().round(), passage.missed)
        };
        assert_eq!(measure(1, 0, 1010), (0.0, 0));
        assert_eq!(measure(1, 1, 1055), (0.0, 0));
        assert_eq!(measure(1, 4, 1235), (30.0, 2));
        assert_eq!(measure(2, 9, 9000), (0.0, 0));
        assert_eq!(measure(2, 10, 9057), (7.0, 0));
    }
}
