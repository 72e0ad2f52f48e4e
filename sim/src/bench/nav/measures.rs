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

const UNBOUNDED: Kind = Kind::Amount(f64::INFINITY);

pub const SUCCESS: Measure = Measure {
    name: "success",
    title: "Success",
    unit: "%",
    decimals: 1,
    kind: Kind::Rate,
    value: |run| Some(run.has_reached().into()),
};

pub const COLLISION: Measure = Measure {
    name: "collision",
    title: "Collisions",
    value: |run| Some((run.summary.outcome == Outcome::Collided).into()),
    ..SUCCESS
};

pub const SCORE: Measure = Measure {
    name: "score",
    title: "Score",
    unit: "",
    decimals: 3,
    kind: Kind::Amount(0.5),
    value: |run| run.score,
};

pub const TIME: Measure = Measure {
    name: "time_s",
    title: "Time to goal",
    unit: "s",
    decimals: 1,
    kind: UNBOUNDED,
    value: |run| run.has_reached().then_some(run.summary.time_s),
};

const CLEARANCE: Measure = Measure {
    name: "min_clearance_m",
    title: "Least clearance",
    unit: "m",
    decimals: 3,
    kind: UNBOUNDED,
    value: |run| run.has_reached().then_some(run.summary.min_clearance_m),
};

const TURNING: Measure = Measure {
    name: "turning_rad_per_m",
    title: "Turning",
    unit: "rad/m",
    decimals: 2,
    kind: UNBOUNDED,
    value: |run| run.turning_rad_per_m.filter(|_| run.has_reached()),
};

const JERK: Measure = Measure {
    name: "jerk_m_s3",
    title: "RMS jerk",
    unit: "m/s³",
    decimals: 1,
    kind: UNBOUNDED,
    value: |run| run.jerk_m_s3.filter(|_| run.has_reached()),
};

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
