//! What to grow, and why that may be refused.

use serde::{Deserialize, Serialize};
use sidestep_device::DeviceError;

/// What the input is a sample of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    /// Surfaces with no rim.
    #[default]
    Closed,
    /// Surfaces that may have rims.
    Open,
    /// Closed curves.
    Loops,
    /// Curves that may have ends.
    Curves,
    /// Curves that may have ends and junctions.
    Network,
}

impl Shape {
    /// Whether it is made of lines, and not of faces.
    #[inline]
    pub fn is_curve(self) -> bool {
        matches!(self, Self::Loops | Self::Curves | Self::Network)
    }

    /// Whether it may have rims or ends.
    #[inline]
    pub(crate) fn is_open(self) -> bool {
        matches!(self, Self::Open | Self::Curves | Self::Network)
    }
}

/// How signals are taken, and their winners found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    /// About as many at once as there are units. Only this runs on CUDA.
    #[default]
    MultiSignal,
    /// One at a time, each compared with every unit.
    Sequential,
    /// One at a time, each compared with the units in the cells round it.
    Indexed,
}

/// One reconstruction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// What to look for.
    pub shape: Shape,
    /// How.
    pub form: Form,
    /// The first and largest insertion threshold, in the input's units: no point ends further than
    /// this from a unit. Otherwise it is 40/256 of the input's size, or 5/256 for curves.
    pub spacing: Option<f32>,
    /// The signals that an attempt may take. Otherwise that depends on how many units it grows.
    pub signals: Option<u64>,
    /// How many attempts it may make.
    pub attempts: u32,
    /// The seed of the signals.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        let (shape, form) = Default::default();
        Self { shape, form, spacing: None, signals: None, attempts: 4, seed: 0 }
    }
}

/// Why nothing can be grown.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum GrowthError {
    /// There is too little to draw signals from.
    #[error("it needs faces with some area, or at least 3 points that are not all in one place")]
    TooLittle,
    /// A coordinate is NaN, infinite or too large.
    #[error("point {0} has a coordinate that is not within ±1e30")]
    Coordinate(usize),
    /// A face names a vertex that is not there.
    #[error("face {0} has a corner that is not one of the points")]
    Corner(usize),
    /// The spacing is too fine or too coarse for the input.
    #[error("the spacing must be from {least:.3e} to {most:.3e}, which is the size of the input")]
    Spacing {
        /// The finest that is allowed.
        least: f32,
        /// The coarsest.
        most: f32,
    },
    /// The budget allows nothing.
    #[error("it needs at least one attempt and one signal")]
    Budget,
    /// A sequential form was asked of the GPU.
    #[error("only the multi-signal form runs on cuda")]
    SequentialOnCuda,
    /// The GPU cannot do it.
    #[error(transparent)]
    Device(#[from] DeviceError),
}
