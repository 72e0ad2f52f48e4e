//! How a layer is trained.

use serde::{Deserialize, Serialize};

use crate::{RbmError, Shape};

/// The update rule: `velocity = momentum * velocity + learning * (gradient - decay * weight)`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    /// The learning rate.
    pub learning: f32,
    /// The share of the last step that the next one keeps.
    pub momentum: f32,
    /// The weight decay. Biases do not decay.
    pub decay: f32,
}

impl Default for Rates {
    fn default() -> Self {
        Self { learning: 0.05, momentum: 0.5, decay: 1e-4 }
    }
}

impl Rates {
    pub(crate) fn for_biases(&self) -> Self {
        Self { decay: 0.0, ..*self }
    }

    pub(crate) fn check(&self) -> Result<(), RbmError> {
        let is_valid = |rate| (0.0..f32::INFINITY).contains(&rate);
        require(is_valid(self.learning), "the learning rate", "a finite number, 0 or more")?;
        require(is_valid(self.decay), "the weight decay", "a finite number, 0 or more")?;
        require((0.0..1.0).contains(&self.momentum), "the momentum", "at least 0 and below 1")
    }
}

/// Contrastive divergence. Its gradient is a mean over the batch and a filter's positions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The rows of a mini-batch.
    pub batch: usize,
    /// The k of CD-k.
    pub gibbs_steps: u32,
    /// Whether chains persist between steps (PCD), instead of starting at the data.
    pub persistent: bool,
    /// Whether chains sample the visible units. Their means are less noisy, but biased.
    pub sample_visible: bool,
    /// The learning rate, momentum and decay.
    pub rates: Rates,
    /// The seed of the samples.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        let rates = Rates::default();
        Self { batch: 64, gibbs_steps: 1, persistent: false, sample_visible: false, rates, seed: 0 }
    }
}

impl Settings {
    /// Whether a layer of this shape can be trained so.
    pub fn check(&self, shape: &Shape) -> Result<(), RbmError> {
        shape.check()?;
        require(self.batch > 0, "the batch", "at least 1")?;
        require((1..=1000).contains(&self.gibbs_steps), "the Gibbs steps", "from 1 to 1000")?;
        shape.check_batch(self.batch)?;
        self.rates.check()
    }
}

fn require(holds: bool, name: &'static str, range: &'static str) -> Result<(), RbmError> {
    if holds { Ok(()) } else { Err(RbmError::Setting { name, range }) }
}
