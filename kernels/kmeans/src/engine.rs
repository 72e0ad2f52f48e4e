//! What a back end does for a fit.

use std::ops::Range;
use std::time::Duration;

use sidestep_device::DeviceError;

/// The label of a point that has not been assigned.
pub(crate) const UNLABELLED: u32 = u32::MAX;
/// Weights are added up in blocks of this many points, and a pass is cut into whole blocks.
pub(crate) const BLOCK: usize = 256;

/// The two halves of Lloyd's iteration. Centres are one row after another.
pub(crate) trait Lloyd {
    /// How many terms of distances it computes in about a tenth of a second.
    fn terms_per_step(&self) -> u64;

    /// Starts a run, in which no point has a label yet.
    fn begin(&mut self, centres: Vec<f64>) -> Result<(), DeviceError>;

    /// Labels these points, and returns how many labels changed.
    fn assign(&mut self, points: Range<usize>) -> Result<u64, DeviceError>;

    /// Moves each centre to the mean of its points. All have been assigned since the last call.
    fn update(&mut self) -> Result<(), DeviceError>;

    /// Ends the run, and gives its centres and its labels.
    fn end(&mut self) -> Result<(Vec<f64>, Vec<u32>), DeviceError>;

    /// The time that a GPU has spent on all that.
    fn kernel_time(&self) -> Option<Duration> {
        None
    }
}

/// What k-means++ needs. A point's *weight* is its squared distance from the nearest centre so far.
pub(crate) trait Weights {
    /// Adds a centre, or makes it the `only` one. Returns the total weight of each block.
    fn add_centre(&mut self, centre: &[f64], only: bool) -> Result<Vec<f64>, DeviceError>;

    /// What the total weight would be with each of `candidates` added.
    fn totals_with(&mut self, candidates: &[f64]) -> Result<Vec<f64>, DeviceError>;

    /// The weights of these points.
    fn of(&mut self, points: Range<usize>) -> Result<Vec<f64>, DeviceError>;
}
