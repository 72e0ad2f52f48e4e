//! How a model is trained.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::{Rates, RbmError, Shape, Units};

/// A small data set gets enough epochs to make this many steps.
const MIN_USUAL_STEPS: usize = 3000;
const MIN_USUAL_EPOCHS: u32 = 20;
/// Persistent chains keep up only with weights that change slowly, and so need more steps.
const PERSISTENT_RATE: f32 = 0.005;
const MIN_PERSISTENT_STEPS: usize = 15_000;
/// Gaussian units are not bounded, and diverge at the rates that suit binary ones.
const GAUSSIAN_RATE_SHARE: f32 = 0.1;

/// The maximum squared input norm at which a layer uses its full rate. A digit of MNIST has 88.
const MAX_ENERGY: f64 = 100.0;

/// The share of its rate that a layer can take on such `visible` rows. A step moves a hidden unit's
/// sum by the squared length of its input, so wide or bright rows would drive it into saturation.
pub(crate) fn safe_share(shape: &Shape, visible: &[f32]) -> f32 {
    let squares: f64 = visible.iter().map(|&value| f64::from(value * value)).sum();
    let energy = squares / visible.len() as f64 * (shape.weights() / shape.filters) as f64;
    (MAX_ENERGY / energy).min(1.0) as f32
}

/// How a model is trained. The names of its fields are part of the file format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The epochs of contrastive divergence for each layer.
    pub epochs: u32,
    /// The epochs of fine-tuning, if there are labels.
    pub fine_epochs: u32,
    /// The rows of a mini-batch.
    pub batch: usize,
    /// The first learning rate of contrastive divergence.
    pub rate: f32,
    /// The first learning rate of fine-tuning.
    pub fine_rate: f32,
    /// The share of the last step that the next one keeps.
    pub momentum: f32,
    /// The weight decay.
    pub decay: f32,
    /// The k of CD-k.
    pub gibbs_steps: u32,
    /// Whether chains persist between steps (PCD), instead of starting at the data.
    pub persistent: bool,
    /// The seed of the first weights, of the rows' order, and of the chains.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            epochs: MIN_USUAL_EPOCHS,
            fine_epochs: MIN_USUAL_EPOCHS,
            batch: 32,
            rate: 0.05,
            fine_rate: 0.1,
            momentum: 0.9,
            decay: 1e-4,
            gibbs_steps: 1,
            persistent: false,
            seed: 0,
        }
    }
}

/// A position in training. The names of its fields are part of the file format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// The index of the layer that is learning. One past the last stands for fine-tuning.
    pub stage: usize,
    /// The whole epochs of that stage.
    pub epoch: u32,
    /// The rows of the next epoch.
    pub row: usize,
}

/// What random numbers are drawn for. Saved runs depend on these discriminants.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Weights = 0,
    Chains = 1,
    Order = 2,
}

impl Settings {
    /// The same, with the default first rate and epochs for `rows` rows.
    pub fn usual_for(self, rows: usize) -> Self {
        let rate = if self.persistent { PERSISTENT_RATE } else { Self::default().rate };
        let (epochs, fine_epochs) =
            (self.usual_epochs(rows, self.persistent), self.usual_epochs(rows, false));
        Self { rate, epochs, fine_epochs, ..self }
    }

    fn usual_epochs(&self, rows: usize, has_chains: bool) -> u32 {
        let steps = if has_chains { MIN_PERSISTENT_STEPS } else { MIN_USUAL_STEPS };
        MIN_USUAL_EPOCHS.max(steps.div_ceil(rows.div_ceil(self.batch.max(1)).max(1)) as u32)
    }

    /// A stream of its own for each purpose, stage and epoch.
    pub(crate) fn rng(&self, purpose: Purpose, stage: usize, epoch: u32) -> ChaCha8Rng {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        rng.set_stream((purpose as u64) << 56 | (stage as u64) << 32 | u64::from(epoch));
        rng
    }

    /// The settings of a layer with these visible `units`, at `place` in training on `rows` rows.
    pub(crate) fn of_layer(&self, units: Units, place: Place, rows: usize) -> crate::Settings {
        let Self { batch, gibbs_steps, persistent, .. } = *self;
        let share = if units == Units::Gaussian { GAUSSIAN_RATE_SHARE } else { 1.0 };
        let rates = self.rates(share * self.rate, place.epoch, self.usual_epochs(rows, persistent));
        let seed = self.rng(Purpose::Chains, place.stage, 0).random();
        // A chain of means would converge to a fixed point.
        let sample_visible = persistent;
        crate::Settings { batch, gibbs_steps, persistent, sample_visible, rates, seed }
    }

    /// The rates of an epoch of fine-tuning on `rows` rows.
    pub(crate) fn fine_rates(&self, epoch: u32, rows: usize) -> Rates {
        self.rates(self.fine_rate, epoch, self.usual_epochs(rows, false))
    }

    /// A rate falls to a third over the usual epochs. It does not depend on how many are to come,
    /// so a run that is made longer equals one that was planned so.
    fn rates(&self, first: f32, epoch: u32, usual_epochs: u32) -> Rates {
        let learning = first / (1.0 + 2.0 * epoch as f32 / usual_epochs as f32);
        Rates { learning, momentum: self.momentum, decay: self.decay }
    }

    pub(crate) fn check(&self, shape: &Shape) -> Result<(), RbmError> {
        let of_layer = self.of_layer(shape.units, Place::default(), 1);
        of_layer.check(shape)?;
        crate::Settings { rates: self.fine_rates(0, 1), ..of_layer }.check(shape)
    }
}
