//! The sizes of a layer, and how its values are laid out.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::RbmError;

/// The kind of the visible units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Units {
    /// 0 or 1. Data in between are taken as probabilities.
    Binary,
    /// Normal with a variance of 1, so data should be standardised.
    Gaussian,
}

/// An image, and the filters that are laid on it at every position where they fit.
///
/// Channels come last. A visible row is `[height][width][channels]`, a hidden row is
/// `[hidden_height][hidden_width][filters]`, and weights are
/// `[filter_height][filter_width][channels][filters]`. So one layer's output is the next one's
/// input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The image's rows of pixels.
    pub height: usize,
    /// The pixels in each.
    pub width: usize,
    /// The visible units of a pixel. Each channel has one bias.
    pub channels: usize,
    /// A filter's rows of pixels.
    pub filter_height: usize,
    /// The pixels in each.
    pub filter_width: usize,
    /// The hidden units of a position. Each filter has one bias.
    pub filters: usize,
    /// The kind of the visible units.
    pub units: Units,
}

impl Shape {
    /// The maximum weights, and the maximum units in a batch. Kernels index them with 32 bits.
    pub const MAX_VALUES: usize = 1 << 28;

    /// Binary units, each joined to all those on the other side.
    pub const fn dense(visible: usize, hidden: usize) -> Self {
        Self::convolutional([1, 1, visible], [1, 1], hidden)
    }

    /// Binary units, joined by filters.
    pub const fn convolutional(
        [height, width, channels]: [usize; 3],
        [filter_height, filter_width]: [usize; 2],
        filters: usize,
    ) -> Self {
        Self { height, width, channels, filter_height, filter_width, filters, units: Units::Binary }
    }

    /// The same, with visible units of another kind.
    pub const fn with_units(self, units: Units) -> Self {
        Self { units, ..self }
    }

    /// Whether there can be such a layer. The sizes below mean nothing if there cannot.
    pub fn check(&self) -> Result<(), RbmError> {
        let Self { height, width, channels, filter_height, filter_width, filters, .. } = *self;
        let fits = (1..=height).contains(&filter_height) && (1..=width).contains(&filter_width);
        if !fits || channels == 0 || filters == 0 {
            return Err(RbmError::Shape);
        }
        check_product("weights", &[filter_height, filter_width, channels, filters])?;
        check_product("visible units", &[height, width, channels])?;
        check_product("hidden units", &[self.hidden_height(), self.hidden_width(), filters])
    }

    /// Checks that `rows` rows fit in one batch.
    pub fn check_batch(&self, rows: usize) -> Result<(), RbmError> {
        check_product("units in a batch", &[rows, self.visible().max(self.hidden())])
    }

    /// Whether the image is a single pixel.
    pub fn is_dense(&self) -> bool {
        self.height == 1 && self.width == 1
    }

    /// The units of a visible row.
    pub fn visible(&self) -> usize {
        self.height * self.width * self.channels
    }

    /// The units of a hidden row.
    pub fn hidden(&self) -> usize {
        self.positions() * self.filters
    }

    /// The positions of a filter from top to bottom.
    pub fn hidden_height(&self) -> usize {
        self.height - self.filter_height + 1
    }

    /// The positions of a filter from left to right.
    pub fn hidden_width(&self) -> usize {
        self.width - self.filter_width + 1
    }

    /// All the positions of a filter.
    pub fn positions(&self) -> usize {
        self.hidden_height() * self.hidden_width()
    }

    /// The visible units under a filter.
    pub fn patch(&self) -> usize {
        self.filter_height * self.filter_width * self.channels
    }

    /// Those of them that lie in one row of the image, where they are contiguous.
    pub fn run(&self) -> usize {
        self.filter_width * self.channels
    }

    /// The weights of all filters.
    pub fn weights(&self) -> usize {
        self.patch() * self.filters
    }

    /// Roughly how long the cpu back end takes for CD-1 on `rows` rows.
    pub fn training_time(&self, rows: u64) -> Duration {
        const TERMS_PER_THREAD_S: f64 = 25e9;
        // A step is five products.
        let terms = 5.0 * rows as f64 * self.positions() as f64 * self.weights() as f64;
        let seconds = terms / TERMS_PER_THREAD_S / rayon::current_num_threads() as f64;
        Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
    }
}

fn check_product(what: &'static str, factors: &[usize]) -> Result<(), RbmError> {
    let product = factors.iter().fold(1, |product: usize, &factor| product.saturating_mul(factor));
    if product <= Shape::MAX_VALUES { Ok(()) } else { Err(RbmError::TooMany(what)) }
}
