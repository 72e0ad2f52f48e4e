//! The partition function of a small RBM, exactly, as a sum over every state of its hidden units.

use std::f64::consts::TAU;
use std::ops::Range;

use rayon::prelude::*;

use crate::Units;
use crate::dbn::Tier;

/// The maximum hidden units whose states are summed. Each one more doubles the time.
pub const MAX_ENUMERATED: usize = 20;
/// The consecutive states that one task sums.
const RUN: u64 = 256;
/// A step takes about this many terms, which are a state's visible units.
const STEP_TERMS: u64 = 1 << 24;

/// The sum so far.
pub(crate) struct Partition {
    units: Units,
    visible_bias: Vec<f64>,
    /// The bias and the weights of each hidden unit.
    hidden: Vec<(f64, Vec<f64>)>,
    /// The remaining states, by their index in the Gray code.
    left: Range<u64>,
    log_sum: f64,
}

impl Partition {
    /// An empty sum for a layer, if it is dense and has few enough hidden units.
    pub fn new(Tier { shape, parameters, .. }: &Tier) -> Option<Self> {
        let widened =
            |values: &[f32], step| values.iter().step_by(step).map(|&v| v.into()).collect();
        let unit = |(unit, &bias): (usize, &f32)| {
            (bias.into(), widened(&parameters.weights[unit..], shape.filters))
        };
        (shape.is_dense() && shape.filters <= MAX_ENUMERATED).then(|| Self {
            units: shape.units,
            visible_bias: widened(&parameters.visible_bias, 1),
            hidden: parameters.hidden_bias.iter().enumerate().map(unit).collect(),
            left: 0..1 << shape.filters,
            log_sum: f64::NEG_INFINITY,
        })
    }

    /// Its logarithm, once every state is in it.
    pub fn logarithm(&self) -> Option<f64> {
        self.left.is_empty().then_some(self.log_sum)
    }

    /// Adds some more states.
    pub fn step(&mut self) {
        let runs = STEP_TERMS.div_ceil(RUN * self.visible_bias.len() as u64);
        let end = self.left.end.min(self.left.start + runs * RUN);
        let starts: Vec<u64> = (self.left.start..end).step_by(RUN as usize).collect();
        let sums: Vec<f64> = starts.par_iter().map(|&at| self.run(at..end.min(at + RUN))).collect();
        (self.log_sum, self.left.start) = (sums.into_iter().fold(self.log_sum, log_add), end);
    }

    /// In the Gray code each state differs from the last by one unit, and so by one row of weights.
    fn run(&self, places: Range<u64>) -> f64 {
        let (mut state, mut bias, mut inputs) = (0, 0.0, self.visible_bias.clone());
        let log_weights = places.map(|place| {
            let next = place ^ place >> 1;
            for (unit, (own_bias, weights)) in self.hidden.iter().enumerate() {
                if (state ^ next) >> unit & 1 == 1 {
                    let sign = if next >> unit & 1 == 1 { 1.0 } else { -1.0 };
                    bias += sign * own_bias;
                    inputs.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += sign * weight);
                }
            }
            state = next;
            bias + self.log_over_visible(&inputs)
        });
        log_weights.fold(f64::NEG_INFINITY, log_add)
    }

    /// The logarithm of the sum, or the integral, over the visible units that have these inputs.
    fn log_over_visible(&self, inputs: &[f64]) -> f64 {
        match self.units {
            // Factors of at most 2 share a logarithm, which takes longer than the rest.
            Units::Binary => {
                let log_part = |part: &[f64]| {
                    let rest: f64 = part.iter().map(|input| 1.0 + (-input.abs()).exp()).product();
                    part.iter().map(|input| input.max(0.0)).sum::<f64>() + rest.ln()
                };
                inputs.chunks(512).map(log_part).sum()
            }
            Units::Gaussian => {
                let twice = |(mean, bias): (&f64, &f64)| mean * mean - bias * bias + TAU.ln();
                0.5 * inputs.iter().zip(&self.visible_bias).map(twice).sum::<f64>()
            }
        }
    }
}

/// Log-sum-exp of two numbers.
fn log_add(a: f64, b: f64) -> f64 {
    a.max(b) + (-(a - b).abs()).exp().ln_1p()
}
