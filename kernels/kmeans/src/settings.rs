//! What to fit, and why that may be refused.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use sidestep_device::DeviceError;

use crate::Points;

/// Where the centres start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Start {
    /// On the first k points. Each further run takes the next k.
    First,
    /// Greedy k-means++: each is the best of a few points, drawn by squared distance from the rest.
    Spread,
}

/// One fit, or a sweep of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Each k to try.
    pub clusters: RangeInclusive<usize>,
    /// How many runs each gets.
    pub runs: u32,
    /// Where their centres start.
    pub start: Start,
    /// A run has converged when no more than this share of the points change their labels.
    pub tolerance: f64,
    /// The maximum number of times that a run moves its centres.
    pub most_iterations: u32,
    /// The seed of the starts.
    pub seed: u64,
}

/// Why there can be no fit.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum FitError {
    /// The values are not whole rows, or are too many.
    #[error(
        "expected from 1 to {} whole rows of 1 to {} columns, but got {values} values in \
         {columns} columns",
        Points::MAX_ROWS,
        Points::MAX_COLUMNS
    )]
    Shape {
        /// How many values there are.
        values: usize,
        /// How many make a row.
        columns: usize,
    },
    /// A value is NaN, infinite or too large.
    #[error(
        "row {row}, column {column} is {value:e}, but must be within ±{:e}",
        Points::MAX_MAGNITUDE
    )]
    Value {
        /// Its row, from 1.
        row: usize,
        /// Its column, from 1.
        column: usize,
        /// The value.
        value: f32,
    },
    /// A k is out of range.
    #[error("k must be from 1 to {most} for these points, and the least k of a sweep comes first")]
    Clusters {
        /// The maximum.
        most: usize,
    },
    /// There are no runs, or too many.
    #[error("there must be from 1 to {} runs in all", Settings::MAX_RUNS)]
    Runs,
    /// The tolerance is not from 0 to 1.
    #[error("the tolerance must be from 0 to 1")]
    Tolerance,
    /// The GPU cannot do it.
    #[error(transparent)]
    Device(#[from] DeviceError),
}

impl Settings {
    const MAX_CLUSTERS: usize = 1 << 20;
    /// The maximum values in all centres together. Each takes up to 40 bytes.
    const MAX_VALUES: usize = 1 << 27;
    const MAX_RUNS: usize = 100_000;

    /// One run with `clusters` centres from k-means++, until no label changes.
    pub fn new(clusters: usize) -> Self {
        let (clusters, start) = (clusters..=clusters, Start::Spread);
        Self { clusters, runs: 1, start, tolerance: 0.0, most_iterations: 500, seed: 0 }
    }

    /// The k of each run.
    pub(crate) fn plan(&self, points: &Points) -> Result<Vec<usize>, FitError> {
        let most = points.len().min(Self::MAX_CLUSTERS).min(Self::MAX_VALUES / points.columns());
        let (first, last) = self.clusters.clone().into_inner();
        if first == 0 || first > last || last > most {
            return Err(FitError::Clusters { most });
        }
        if !(1..=Self::MAX_RUNS).contains(&(last + 1 - first).saturating_mul(self.runs as usize)) {
            return Err(FitError::Runs);
        }
        if !(0.0..=1.0).contains(&self.tolerance) {
            return Err(FitError::Tolerance);
        }
        Ok((first..=last).flat_map(|k| std::iter::repeat_n(k, self.runs as usize)).collect())
    }
}
