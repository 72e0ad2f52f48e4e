//! New rows from a model: Gibbs sampling in its top layer, and then one pass down the others.

use std::ops::ControlFlow;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};
use sidestep_device::{Backend, Progress, Workload};

use crate::dbn::error::Result;
use crate::dbn::stack::{Stack, rows_per_step};
use crate::dbn::{DbnError, Input, Matrix, Model, Visible};
use crate::{Layer, RbmError, State};

/// The maximum units of any layer in all the samples.
const MAX_UNITS: usize = 1 << 27;

/// What to sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draw {
    /// How many rows. Each has a chain of its own.
    pub count: usize,
    /// The Gibbs steps of each chain.
    pub steps: u32,
    /// Whether to give the visible units' means, which look better, and not their noisy states.
    pub gives_means: bool,
    /// The seed of the chains.
    pub seed: u64,
}

/// Sampling in progress, which is counted in Gibbs steps. It gives rows in the data's units.
pub struct Sampling<'a> {
    input: &'a Input,
    draw: Draw,
    below: Stack,
    top: Layer,
    rng: ChaCha8Rng,
    /// The top layer's visible units.
    states: Vec<f32>,
    means: Vec<f32>,
    done: u32,
    steps_at_once: u32,
}

impl<'a> Sampling<'a> {
    /// Starts each chain from hidden units that are on with probability ½.
    pub fn new(model: &'a Model, draw: Draw, backend: Backend) -> Result<Self> {
        model.check()?;
        let widths = model.layers.iter().map(|tier| tier.shape.visible().max(tier.shape.hidden()));
        if widths.max().unwrap_or_default().saturating_mul(draw.count) > MAX_UNITS {
            let (name, range) = ("the samples", "fewer, with at most 2²⁷ units of a layer in all");
            return Err(RbmError::Setting { name, range }.into());
        }
        let (below, tops) = model.layers.split_at(model.layers.len() - 1);
        let mut top = Layer::new(backend, tops[0].shape, State::new(tops[0].parameters.clone()))?;
        let mut rng = ChaCha8Rng::seed_from_u64(draw.seed);
        let coins = (0..draw.count * top.shape().hidden()).map(|_| f32::from(rng.random::<bool>()));
        let means = top.down(&coins.collect::<Vec<_>>())?;
        Ok(Self {
            input: &model.input,
            draw,
            below: Stack::new(backend, below, Vec::new())?,
            top,
            rng,
            states: means.clone(),
            means,
            done: 0,
            // This affects the random numbers, so it must be the same on every back end.
            steps_at_once: rows_per_step(tops, Backend::Cpu).div_ceil(draw.count.max(1)) as u32,
        })
    }
}

impl Workload<DbnError> for Sampling<'_> {
    type Output = Matrix;

    fn step(&mut self) -> Result<ControlFlow<(), Progress>> {
        let steps = self.steps_at_once.min(self.draw.steps - self.done);
        if steps == 0 {
            return Ok(ControlFlow::Break(()));
        }
        self.means = self.top.gibbs(&mut self.states, steps, self.rng.random())?;
        self.done += steps;
        let total = Some(self.draw.steps.into());
        Ok(ControlFlow::Continue(Progress { done: self.done.into(), total, figure: None }))
    }

    fn finish(mut self) -> Result<Matrix> {
        let mut units = self.below.down(self.means)?;
        for unit in units.iter_mut().filter(|_| !self.draw.gives_means) {
            *unit = match self.input.visible {
                Visible::Binary => f32::from(self.rng.random::<f32>() < *unit),
                Visible::Grey => *unit,
                Visible::Gaussian => *unit + self.rng.sample::<f32, _>(StandardNormal),
            };
        }
        Ok(Matrix { columns: self.input.columns(), values: self.input.decode(units) })
    }
}
