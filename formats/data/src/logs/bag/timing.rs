//! Statistics of one topic's recorded times and stamps, for messages stored in any order.

use std::time::Duration;

pub(super) const SECOND_NS: i64 = 1_000_000_000;
/// A time further back than this means a clock reset, not a late message.
pub(super) const MAX_LATENESS_NS: i64 = 2 * SECOND_NS;
/// A stamp further ahead of its expected value than this also means a clock reset.
pub(super) const MAX_JUMP_NS: i64 = 10 * SECOND_NS;
/// A longer interval between messages counts as a gap.
const MAX_PERIOD_NS: i64 = SECOND_NS / 2;
/// The minimum number of stamp changes needed to trust a clock.
const MIN_STEPS: u64 = 4;

/// A stamp has 32 bits of seconds, so it fits.
pub(super) fn nanoseconds(stamp: Duration) -> i64 {
    stamp.as_nanos() as i64
}

pub(super) fn seconds(time_ns: i64) -> f64 {
    time_ns as f64 / 1e9
}

/// A closed interval of times.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Span {
    pub first: i64,
    pub last: i64,
}

impl Span {
    /// Widens `span` to hold `time`.
    pub fn cover(span: &mut Option<Self>, time: i64) {
        let instant = Self { first: time, last: time };
        *span = Some(span.map_or(instant, |span| span.join(instant)));
    }

    pub fn join(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }

    pub fn length(self) -> i64 {
        self.last.saturating_sub(self.first)
    }
}

#[derive(Default)]
pub(super) struct Timing {
    pub count: u64,
    /// By the recorder's clock.
    pub span: Option<Span>,
    /// The time and the stamp of the earliest message that has both.
    pub anchor: Option<(i64, i64)>,
    /// The range of latencies from stamp to recorded time.
    delays: Option<Span>,
    /// The time and the stamp of the previous message.
    previous: Option<(i64, Option<i64>)>,
    /// How often the stamp changed between messages, and the total change in time and in stamp.
    ticks: u64,
    travel: [f64; 2],
    /// How often time went backwards, and how often by enough to be a clock reset.
    backsteps: u64,
    pub resets: u64,
    /// The total time covered, without gaps.
    covered_ns: i64,
}

impl Timing {
    pub fn add(&mut self, time_ns: i64, stamp_ns: Option<i64>) {
        self.count += 1;
        Span::cover(&mut self.span, time_ns);
        if let Some(stamp_ns) = stamp_ns {
            Span::cover(&mut self.delays, time_ns.saturating_sub(stamp_ns));
            self.anchor = self.anchor.into_iter().chain([(time_ns, stamp_ns)]).min();
        }
        let Some((then_ns, then_stamp_ns)) = self.previous.replace((time_ns, stamp_ns)) else {
            return;
        };
        let step_ns = time_ns.saturating_sub(then_ns);
        self.backsteps += u64::from(step_ns < 0);
        self.resets += u64::from(step_ns < -MAX_LATENESS_NS);
        self.covered_ns += if (0..=MAX_PERIOD_NS).contains(&step_ns) { step_ns } else { 0 };
        let tick_ns = stamp_ns.zip(then_stamp_ns).map(|(now, then)| (now - then).abs());
        if let Some(tick_ns) = tick_ns.filter(|&tick_ns| tick_ns <= MAX_JUMP_NS) {
            self.ticks += u64::from(tick_ns > 0);
            self.travel[0] += seconds(step_ns).abs();
            self.travel[1] += seconds(tick_ns);
        }
    }

    /// Whether its stamps are usable. Some drivers leave them at 0, or set only the seconds.
    pub fn has_stamps(&self) -> bool {
        self.ticks >= MIN_STEPS && 2 * (self.ticks + 1) >= self.count
    }

    /// How much the latency from stamp to recorder varies.
    pub fn drift_ns(&self) -> i64 {
        self.delays.map_or(0, Span::length)
    }

    /// The rate of its stamps relative to the recorder's clock.
    pub fn rate(&self) -> f64 {
        let [recorded_s, stamped_s] = self.travel;
        if recorded_s > 0.0 { stamped_s / recorded_s } else { 1.0 }
    }

    /// Whether it steadily covers some interval more than once, as after a simulator's reset.
    pub fn repeats_time(&self) -> bool {
        let length_ns = self.span.map_or(0, Span::length);
        10 * self.backsteps <= self.count && self.covered_ns - length_ns > SECOND_NS
    }
}
