//! Assigns a time to each message of a bag.
//!
//! The default is the recorder's time, which every message has. But the robot's own time is in its
//! stamps, and the two diverge when a simulator is slow or paused, or a link stalls. The stamps of
//! one topic then drive the clock. Other messages keep their stamps if those are on the same clock.

use std::time::Duration;

use super::timing::{MAX_JUMP_NS, MAX_LATENESS_NS, SECOND_NS, nanoseconds};
use super::topic::Topic;

/// If the latency from stamp to recorder varies by more than this, the two clocks diverge.
const MAX_JITTER_NS: i64 = SECOND_NS / 10;

#[derive(Clone)]
pub(super) struct Timeline(Option<StampClock>);

#[derive(Clone)]
struct StampClock {
    /// The topic that drives it.
    topic: usize,
    /// Its mean rate relative to the recorder's clock.
    rate: f64,
    /// When that topic's last message was recorded, and its time.
    recorded_ns: i64,
    time_ns: i64,
    /// The offset added to a stamp. It changes when the robot's clock is reset.
    offset_ns: i64,
}

impl Timeline {
    /// The first of `candidates` with usable stamps would drive the clock. The others may have been
    /// filtered or queued, so only a jump in their latency counts as divergence.
    pub fn new(topics: &[Topic], candidates: impl Iterator<Item = usize>) -> Self {
        let mut stamped =
            candidates.map(|it| (it, &topics[it].timing)).filter(|(_, it)| it.has_stamps());
        let clock = stamped.next().and_then(|(topic, timing)| {
            let drifts = timing.drift_ns() > MAX_JITTER_NS
                || stamped.any(|(_, other)| other.drift_ns() > MAX_JUMP_NS);
            let (recorded_ns, time_ns) = timing.anchor.filter(|_| drifts)?;
            Some(StampClock { topic, rate: timing.rate(), recorded_ns, time_ns, offset_ns: 0 })
        });
        Self(clock)
    }

    pub fn follows_stamps(&self) -> bool {
        self.0.is_some()
    }

    /// The time of the next message in the recorder's order.
    pub fn time_ns(&mut self, topic: usize, recorded_ns: i64, stamp: Option<Duration>) -> i64 {
        let Some(clock) = &mut self.0 else { return recorded_ns };
        let passed_ns = recorded_ns.saturating_sub(clock.recorded_ns);
        let expected_ns = clock.time_ns.saturating_add((passed_ns as f64 * clock.rate) as i64);
        // A command has no stamp, and may go on coming while the simulator is paused.
        let Some(stamp) = stamp else { return expected_ns.min(clock.time_ns) };
        let own_ns = nanoseconds(stamp).saturating_add(clock.offset_ns);
        let slack_ns = if topic == clock.topic { MAX_JUMP_NS } else { SECOND_NS };
        let earliest_ns = expected_ns.min(clock.time_ns).saturating_sub(MAX_LATENESS_NS);
        let latest_ns = expected_ns
            .max(clock.time_ns.saturating_add(passed_ns.max(0)))
            .saturating_add(slack_ns);
        let is_plausible = !stamp.is_zero() && (earliest_ns..=latest_ns).contains(&own_ns);
        let time_ns = if is_plausible { own_ns } else { expected_ns };
        if topic == clock.topic && !stamp.is_zero() {
            (clock.recorded_ns, clock.time_ns) = (recorded_ns, time_ns);
            clock.offset_ns = time_ns.saturating_sub(nanoseconds(stamp));
        }
        time_ns
    }
}
