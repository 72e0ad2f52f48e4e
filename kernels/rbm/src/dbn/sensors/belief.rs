//! What a model expects of each sensor, given all the others.
//!
//! A sensor has few enough symbols to try each, so this is exact. The hidden units are summed out:
//! one that the others turn on with the chance `p` weighs a symbol by `1 - p + p × exp(weight)`.

use super::code::{CHANGES, LEVELS, Symbol, UNITS, UNKNOWN};
use crate::dbn::Tier;
use crate::dbn::stack::normalise;

/// So many products are kept side by side, for SIMD.
const LANES: usize = 8;
/// The factors of this many hidden units share a logarithm, which takes longer than they do.
const UNITS_A_LOGARITHM: usize = 32 * LANES;
/// A weight counts for no more than this, which keeps a lane's product within an `f64`.
const MAX_WEIGHT: f32 = 10.0;

/// The chance of each change at each level.
#[derive(Clone)]
pub(super) struct Belief([[f32; CHANGES]; LEVELS]);

impl Belief {
    pub fn certain(Symbol { level, change }: Symbol) -> Self {
        let mut chances = [[0.0; CHANGES]; LEVELS];
        chances[level][change] = 1.0;
        Self(chances)
    }

    pub fn of(&self, symbol: Symbol) -> f32 {
        self.0[symbol.level][symbol.change]
    }

    pub fn of_level(&self, level: usize) -> f32 {
        self.0[level].iter().sum()
    }

    /// The place among the levels that has half of all readings below it.
    pub fn median(&self) -> f32 {
        let mut left = 0.5 * (0..UNKNOWN).map(|level| self.of_level(level)).sum::<f32>();
        for level in 0..UNKNOWN {
            match self.of_level(level) {
                chance if chance > left => return level as f32 + left / chance,
                chance => left -= chance,
            }
        }
        UNKNOWN as f32
    }

    /// The chance that each of the sensor's units is on.
    fn units(&self) -> impl Iterator<Item = f32> {
        let of_change = |change: usize| self.0.iter().map(|changes| changes[change]).sum();
        (0..LEVELS).map(|level| self.of_level(level)).chain((0..CHANGES).map(of_change))
    }
}

/// A layer, ready to be asked.
pub(super) struct Expectation<'a> {
    tier: &'a Tier,
    /// The exponential of each weight.
    factors: Vec<f64>,
}

impl<'a> Expectation<'a> {
    pub fn new(tier: &'a Tier) -> Self {
        let factor = |weight: &f32| f64::from(weight.clamp(-MAX_WEIGHT, MAX_WEIGHT)).exp();
        Self { tier, factors: tier.parameters.weights.iter().map(factor).collect() }
    }

    /// For each sensor, what follows from what is `known` of the others.
    pub fn of_each(&self, known: &[Belief]) -> Vec<Belief> {
        let inputs: Vec<Vec<f32>> =
            known.iter().enumerate().map(|(at, it)| self.input(at, it)).collect();
        let mut totals = self.tier.parameters.hidden_bias.clone();
        for input in &inputs {
            totals.iter_mut().zip(input).for_each(|(total, input)| *total += input);
        }
        let belief = |(sensor, own): (usize, &Vec<f32>)| {
            let on =
                totals.iter().zip(own).map(|(all, own)| 1.0 / (1.0 + f64::from(own - all).exp()));
            self.belief(sensor, &on.collect::<Vec<_>>())
        };
        inputs.iter().enumerate().map(belief).collect()
    }

    /// What one sensor adds to the input of each hidden unit.
    fn input(&self, sensor: usize, known: &Belief) -> Vec<f32> {
        let hidden = self.tier.shape.filters;
        let weights = self.tier.parameters.weights.chunks(hidden).skip(sensor * UNITS);
        let mut input = vec![0.0; hidden];
        for (weights, chance) in weights.zip(known.units()).filter(|&(_, chance)| chance > 0.0) {
            input.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += chance * weight);
        }
        input
    }

    fn belief(&self, sensor: usize, on: &[f64]) -> Belief {
        let unit = |unit: usize| {
            let unit = sensor * UNITS + unit;
            (self.tier.parameters.visible_bias[unit], &self.factors[unit * on.len()..][..on.len()])
        };
        let mut chances: [[f32; CHANGES]; LEVELS] = std::array::from_fn(|level| {
            std::array::from_fn(|change| {
                let (level, change) = (unit(level), unit(LEVELS + change));
                level.0 + change.0 + log_weight(on, level.1, change.1) as f32
            })
        });
        normalise(chances.as_flattened_mut());
        Belief(chances)
    }
}

fn log_weight(on: &[f64], level: &[f64], change: &[f64]) -> f64 {
    let parts = |values| <[f64]>::chunks(values, UNITS_A_LOGARITHM);
    let parts = parts(on).zip(parts(level)).zip(parts(change));
    parts.map(|((on, level), change)| log_product(on, level, change)).sum()
}

fn log_product(on: &[f64], level: &[f64], change: &[f64]) -> f64 {
    let [on, level, change] = [on, level, change].map(<[f64]>::as_chunks::<LANES>);
    let mut products = [1.0; LANES];
    let mut multiply = |on: &[f64], level: &[f64], change: &[f64]| {
        for (product, ((on, level), change)) in
            products.iter_mut().zip(on.iter().zip(level).zip(change))
        {
            *product *= 1.0 - on + on * level * change;
        }
    };
    for ((on, level), change) in on.0.iter().zip(level.0).zip(change.0) {
        multiply(on, level, change);
    }
    multiply(on.1, level.1, change.1);
    match products.iter().product::<f64>() {
        all if all.is_normal() => all.ln(),
        _ => products.iter().map(|product| product.ln()).sum(),
    }
}

#[cfg(test)]
mod tests {
    use sidestep_device::Backend;

    use super::*;
    use crate::{Layer, Parameters, Shape, State};

    #[test]
    fn a_belief_weighs_each_symbol_by_its_free_energy() {
        let shape = Shape::dense(2 * UNITS, 43);
        let mut parameters = Parameters::random(&shape, 0.5, 1);
        parameters.visible_bias = parameters.weights[..2 * UNITS].into();
        parameters.hidden_bias = parameters.weights[100..143].into();
        let mut layer =
            Layer::new(Backend::Reference, shape, State::new(parameters.clone())).unwrap();
        let known = |level, change| Belief::certain(Symbol { level, change });
        let (first, tier) = (known(3, 2), Tier { shape, pool: 1, parameters });
        let belief = &Expectation::new(&tier).of_each(&[first.clone(), known(9, 0)])[1];

        let seconds = (0..LEVELS * CHANGES).map(|at| known(at / CHANGES, at % CHANGES));
        let rows = seconds.flat_map(|second| Vec::from_iter(first.units().chain(second.units())));
        let energies = layer.free_energy(&Vec::from_iter(rows)).unwrap();
        let sum: f64 = energies.iter().map(|energy| (-energy).exp()).sum();
        for (&chance, energy) in belief.0.as_flattened().iter().zip(energies) {
            assert!((f64::from(chance) / ((-energy).exp() / sum) - 1.0).abs() < 1e-3);
        }
    }
}
