//! Layers on a back end, one above another.

use sidestep_device::Backend;

use crate::dbn::error::Result;
use crate::dbn::pool::Pool;
use crate::dbn::settings::safe_share;
use crate::dbn::{Motion, Tier};
use crate::{Layer, Rates, State};

/// A step holds no more units of any layer than this.
const STEP_UNITS: usize = 1 << 22;

/// How many rows go through `tiers` in one step of work.
pub(crate) fn rows_per_step(tiers: &[Tier], backend: Backend) -> usize {
    // With this many multiply-adds, a step of CD-1 takes a fraction of a second.
    let terms: u64 = match backend {
        Backend::Reference => 1 << 25,
        Backend::Cuda => 1 << 35,
        _ => 1 << 30,
    };
    let shapes = || tiers.iter().map(|tier| tier.shape);
    let widest = shapes().map(|shape| shape.visible().max(shape.hidden())).max().unwrap_or(1);
    let terms_per_row: u64 = shapes().map(|it| it.positions() as u64 * it.weights() as u64).sum();
    STEP_UNITS.div_ceil(widest).min(terms.div_ceil(terms_per_row.max(1)) as usize)
}

pub(crate) struct Stack {
    levels: Vec<(Layer, Pool)>,
}

impl Stack {
    /// Layers with no `motions` start with zero velocity.
    pub fn new(backend: Backend, tiers: &[Tier], motions: Vec<Motion>) -> Result<Self> {
        let mut motions = motions.into_iter();
        let level = |tier: &Tier| {
            let parameters = tier.parameters.clone();
            let state = match motions.next() {
                Some(Motion { velocity, chains, steps }) => {
                    State { parameters, velocity, chains, steps }
                }
                None => State::new(parameters),
            };
            Ok((Layer::new(backend, tier.shape, state)?, tier.pooling()))
        };
        Ok(Self { levels: tiers.iter().map(level).collect::<Result<_>>()? })
    }

    /// Puts what the layers have learnt in `tiers`, and returns the rest of their state.
    pub fn save(&mut self, tiers: &mut [Tier]) -> Result<Vec<Motion>> {
        let save = |((layer, _), tier): (&mut (Layer, Pool), &mut Tier)| {
            let State { parameters, velocity, chains, steps } = layer.state()?;
            tier.parameters = parameters;
            Ok(Motion { velocity, chains, steps })
        };
        self.levels.iter_mut().zip(tiers).map(save).collect()
    }

    pub fn bottom(&mut self) -> &mut Layer {
        &mut self.levels[0].0
    }

    /// The top layer's pooled probabilities.
    pub fn up(&mut self, visible: Vec<f32>) -> Result<Vec<f32>> {
        up(&mut self.levels, visible)
    }

    /// The bottom layer's means, from what [`Self::up`] gives.
    pub fn down(&mut self, top: Vec<f32>) -> Result<Vec<f32>> {
        let mut levels = self.levels.iter_mut().rev();
        levels.try_fold(top, |pooled, (layer, pool)| Ok(layer.down(&pool.down(&pooled))?))
    }

    /// The probability of each class, where the top layer is a softmax.
    pub fn classify(&mut self, visible: Vec<f32>) -> Result<Vec<f32>> {
        let ((head, _), below) = self.levels.split_last_mut().expect("it has a softmax");
        softmax(head, &up(below, visible)?)
    }

    /// Takes one step down the cross-entropy of a batch, and returns that summed over the batch.
    pub fn descend(&mut self, visible: Vec<f32>, classes: &[u32], rates: &Rates) -> Result<f64> {
        let ((head, _), below) = self.levels.split_last_mut().expect("it has a softmax");
        let (mut inputs, mut hiddens) = (vec![visible], Vec::new());
        for (index, (layer, pool)) in below.iter_mut().enumerate() {
            hiddens.push(layer.up(&inputs[index])?);
            inputs.push(pool.up(&hiddens[index]));
        }
        let (mut deltas, mut loss) = (softmax(head, &inputs[below.len()])?, 0.0);
        for (probabilities, &class) in deltas.chunks_mut(head.shape().filters).zip(classes) {
            loss -= (f64::from(probabilities[class as usize]) + f64::from(f32::MIN_POSITIVE)).ln();
            probabilities[class as usize] -= 1.0;
            probabilities.iter_mut().for_each(|delta| *delta /= classes.len() as f32);
        }
        for index in (1..self.levels.len()).rev() {
            let (layer, hidden) = (&mut self.levels[index].0, &hiddens[index - 1]);
            let gradients = layer.backward(&deltas)?;
            descend(layer, &inputs[index], &deltas, rates)?;
            deltas = self.levels[index - 1].1.backward(hidden, &inputs[index], gradients);
            deltas.iter_mut().zip(hidden).for_each(|(delta, on)| *delta *= on * (1.0 - on));
        }
        descend(self.bottom(), &inputs[0], &deltas, rates)?;
        Ok(loss)
    }
}

fn up(levels: &mut [(Layer, Pool)], visible: Vec<f32>) -> Result<Vec<f32>> {
    levels.iter_mut().try_fold(visible, |units, (layer, pool)| Ok(pool.up(&layer.up(&units)?)))
}

fn descend(layer: &mut Layer, visible: &[f32], deltas: &[f32], rates: &Rates) -> Result<()> {
    let learning = rates.learning * safe_share(layer.shape(), visible);
    Ok(layer.descend(visible, deltas, &Rates { learning, ..*rates })?)
}

fn softmax(head: &mut Layer, features: &[f32]) -> Result<Vec<f32>> {
    let mut values = head.activations(features)?;
    values.chunks_mut(head.shape().filters).for_each(normalise);
    Ok(values)
}

/// Softmax: turns logits into probabilities.
pub(crate) fn normalise(logits: &mut [f32]) {
    let most = logits.iter().copied().fold(f32::MIN, f32::max);
    logits.iter_mut().for_each(|value| *value = (*value - most).exp());
    let sum: f32 = logits.iter().sum();
    logits.iter_mut().for_each(|value| *value /= sum);
}

pub(crate) fn mean_squared_gap(these: &[f32], those: &[f32]) -> f64 {
    let gaps = these.iter().zip(those).map(|(&a, &b)| f64::from(a) - f64::from(b));
    gaps.map(|gap| gap * gap).sum::<f64>() / these.len() as f64
}
