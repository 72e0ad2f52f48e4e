//! A layer's parameters, and the rest of its training state.

use serde::{Deserialize, Serialize};

use crate::error::{all_finite, check_length, count_rows};
use crate::noise::Noise;
use crate::{RbmError, Shape};

/// Weights and biases, laid out as [`Shape`] says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameters {
    /// For each visible unit of a patch, one for each filter.
    pub weights: Vec<f32>,
    /// One for each channel.
    pub visible_bias: Vec<f32>,
    /// One for each filter.
    pub hidden_bias: Vec<f32>,
}

impl Parameters {
    /// All zero.
    pub fn zeros(shape: &Shape) -> Self {
        Self {
            weights: vec![0.0; shape.weights()],
            visible_bias: vec![0.0; shape.channels],
            hidden_bias: vec![0.0; shape.filters],
        }
    }

    /// Normal weights with this standard `deviation`, and biases of zero.
    pub fn random(shape: &Shape, deviation: f32, seed: u64) -> Self {
        let noise = Noise::for_weights(seed);
        let weights = (0..shape.weights()).map(|weight| deviation * noise.normal(weight));
        Self { weights: weights.collect(), ..Self::zeros(shape) }
    }

    /// Whether none is NaN or infinite, as some are once training has diverged.
    pub fn is_finite(&self) -> bool {
        [&self.weights, &self.visible_bias, &self.hidden_bias].iter().all(|part| all_finite(part))
    }

    fn check(&self, shape: &Shape) -> Result<(), RbmError> {
        check_length("weights", &self.weights, shape.weights())?;
        check_length("visible biases", &self.visible_bias, shape.channels)?;
        check_length("hidden biases", &self.hidden_bias, shape.filters)?;
        if self.is_finite() { Ok(()) } else { Err(RbmError::NotFinite("parameters")) }
    }
}

/// All that a resumed run needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// The weights and biases.
    pub parameters: Parameters,
    /// The last change to each.
    pub velocity: Parameters,
    /// The hidden states of persistent chains. A chain that is not here starts from zeros.
    pub chains: Vec<f32>,
    /// How many mini-batches it has been trained on.
    pub steps: u64,
}

impl State {
    /// The state before the first step, with zero velocity.
    pub fn new(parameters: Parameters) -> Self {
        let velocity = Parameters {
            weights: vec![0.0; parameters.weights.len()],
            visible_bias: vec![0.0; parameters.visible_bias.len()],
            hidden_bias: vec![0.0; parameters.hidden_bias.len()],
        };
        Self { parameters, velocity, chains: Vec::new(), steps: 0 }
    }

    pub(crate) fn check(&self, shape: &Shape) -> Result<(), RbmError> {
        self.parameters.check(shape)?;
        self.velocity.check(shape)?;
        shape.check_batch(count_rows(&self.chains, shape.hidden())?)?;
        if all_finite(&self.chains) { Ok(()) } else { Err(RbmError::NotFinite("chains")) }
    }
}
