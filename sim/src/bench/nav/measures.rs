//! The metrics of each run, and how they are aggregated over many worlds.

use super::run::Run;
use crate::Outcome;
use crate::stats::{Cluster, Estimate};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// 1 for a run in which something happened, and otherwise 0.
    Rate,
    /// From 0 to this.
    Amount(f64),
}

pub struct Measure {
    /// Its name in JSON, tables and the names of files.
    pub name: &'static str,
    /// What a person calls it, and the unit and the decimals in which one reads it.
    pub title: &'static str,
    pub unit: &'static str,
    pub decimals: usize,
    kind: Kind,
    /// Its value for a run, if that run counts.
    value: fn(&Run) -> Option<f32>,
}

/// Its name, title and unit.
type Labels = [&'static str; 3];

const fn amount(labels: Labels, decimals: usize, value: fn(&Run) -> Option<f32>) -> Measure {
    let [name, title, unit] = labels;
    Measure { name, title, unit, decimals, kind: Kind::Amount(f64::INFINITY), value }
}

const fn rate(name: &'static str, title: &'static str, value: fn(&Run) -> Option<f32>) -> Measure {
    Measure { kind: Kind::Rate, ..amount([name, title, "%"], 1, value) }
}

pub const SUCCESS: Measure = rate("success", "Success", |run| Some(run.has_reached().into()));
pub const COLLISION: Measure =
    rate("collision", "Collisions", |run| Some((run.outcome == Outcome::Collided).into()));
pub const SCORE: Measure =
    Measure { kind: Kind::Amount(0.5), ..amount(["score", "Score", ""], 3, |run| run.score) };
pub const TIME: Measure =
    amount(["time_s", "Time to goal", "s"], 1, |run| run.has_reached().then_some(run.time_s));
const CLEARANCE: Measure = amount(["min_clearance_m", "Least clearance", "m"], 3, |run| {
    run.has_reached().then_some(run.min_clearance_m)
});
const TURNING: Measure = amount(["turning_rad_per_m", "Turning", "rad/m"], 2, |run| {
    run.turning_rad_per_m.filter(|_| run.has_reached())
});
const JERK: Measure = amount(["jerk_m_s3", "RMS jerk", "m/s³"], 1, |run| {
    run.jerk_m_s3.filter(|_| run.has_reached())
});

pub const MEASURES: [Measure; 7] = [SUCCESS, COLLISION, SCORE, TIME, CLEARANCE, TURNING, JERK];

impl Measure {
    /// What a value is multiplied by to be in [`Self::unit`].
    pub fn scale(&self) -> f64 {
        if self.kind == Kind::Rate { 100.0 } else { 1.0 }
    }

    /// The unit of a difference.
    pub fn difference_unit(&self) -> &'static str {
        if self.kind == Kind::Rate { "percentage points" } else { self.unit }
    }

    /// The mean over `runs`, which go through this many `worlds` in turn.
    pub fn estimate(&self, runs: &[Run], worlds: usize) -> Option<Estimate> {
        let clusters = clusters(runs.len(), worlds, |index| self.of(&runs[index]));
        let Kind::Amount(most) = self.kind else { return crate::stats::rate(&clusters) };
        let mut estimate = crate::stats::mean(&clusters)?;
        estimate.interval = estimate.interval.map(|ends| ends.map(|end| end.clamp(0.0, most)));
        Some(estimate)
    }

    /// The mean by which a run exceeds the baseline's with its world and seed, where both count.
    pub fn difference(&self, runs: &[Run], baseline: &[Run], worlds: usize) -> Option<Estimate> {
        let difference = |index: usize| Some(self.of(&runs[index])? - self.of(&baseline[index])?);
        let clusters = clusters(runs.len(), worlds, difference);
        match self.kind {
            Kind::Rate => crate::stats::rate_difference(&clusters),
            Kind::Amount(_) => crate::stats::mean(&clusters),
        }
    }

    fn of(&self, run: &Run) -> Option<f64> {
        (self.value)(run).map(f64::from)
    }
}

fn clusters(runs: usize, worlds: usize, value: impl Fn(usize) -> Option<f64>) -> Vec<Cluster> {
    (0..worlds).map(|world| (world..runs).step_by(worlds).filter_map(&value).collect()).collect()
}
