//! The paper's algorithm 2, with nothing tuned but its sums.

use rayon::prelude::*;
use sidestep_rbm::{Noise, Parameters, Rates, Settings, Shape, State, Units};

use super::Sums;

pub(super) struct Baseline {
    pub shape: Shape,
    pub sums: Sums,
    pub state: State,
    pub rows: Vec<f32>,
}

impl Baseline {
    pub fn train(&mut self, settings: &Settings) {
        let columns = self.shape.visible();
        for batch in self.rows.chunks(settings.batch * columns) {
            let (rows, noise) =
                (batch.len() / columns, Noise::for_hidden(settings.seed, self.state.steps, 0));
            let band = rows.div_ceil(rayon::current_num_threads());
            let bands = batch.par_chunks(band * columns).enumerate();
            let gradients = bands.map(|(index, data)| self.gradient(data, index * band, noise));
            let gradient = gradients.reduce_with(|mut sum, part| {
                add_rows(&mut sum.weights, &part.weights, 1.0);
                add_rows(&mut sum.visible_bias, &part.visible_bias, 1.0);
                add_rows(&mut sum.hidden_bias, &part.hidden_bias, 1.0);
                sum
            });
            let (gradient, State { parameters, velocity, steps, .. }) =
                (gradient.expect("a batch has rows"), &mut self.state);
            let (Rates { learning, momentum, decay }, scale) =
                (settings.rates, 1.0 / (rows * self.shape.positions()) as f32);
            let ascend = |values: &mut [f32],
                          velocities: &mut [f32],
                          gradients: &[f32],
                          decay: f32| {
                for ((value, last), gradient) in values.iter_mut().zip(velocities).zip(gradients) {
                    *last = momentum * *last + learning * (scale * gradient - decay * *value);
                    *value += *last;
                }
            };
            let Parameters { weights, visible_bias, hidden_bias } = parameters;
            ascend(weights, &mut velocity.weights, &gradient.weights, decay);
            ascend(visible_bias, &mut velocity.visible_bias, &gradient.visible_bias, 0.0);
            ascend(hidden_bias, &mut velocity.hidden_bias, &gradient.hidden_bias, 0.0);
            *steps += 1;
        }
    }

    /// The gradient summed over `data`, which are the rows of a batch from `first` on.
    fn gradient(&self, data: &[f32], first: usize, noise: Noise) -> Parameters {
        let (shape, parameters) = (&self.shape, &self.state.parameters);
        let up = |visible| {
            means(self.sums.up(shape, visible, &parameters.weights), &parameters.hidden_bias)
        };
        let positive = up(data);
        let states = (first * shape.hidden()..).zip(&positive);
        let states: Vec<f32> =
            states.map(|(unit, &mean)| noise.sample(Units::Binary, unit, mean)).collect();
        let fantasy =
            means(self.sums.down(shape, &states, &parameters.weights), &parameters.visible_bias);
        let negative = up(&fantasy);

        let mut gradient = Parameters::zeros(shape);
        for (sign, visible, hidden) in [(1.0, data, &positive), (-1.0, &fantasy, &negative)] {
            self.sums.add_gradient(shape, sign, visible, hidden, &mut gradient.weights);
            add_rows(&mut gradient.visible_bias, visible, sign);
            add_rows(&mut gradient.hidden_bias, hidden, sign);
        }
        gradient
    }
}

fn means(mut sums: Vec<f32>, biases: &[f32]) -> Vec<f32> {
    for (sum, bias) in sums.iter_mut().zip(biases.iter().cycle()) {
        *sum = 1.0 / (1.0 + (-*sum - bias).exp());
    }
    sums
}

fn add_rows(sums: &mut [f32], rows: &[f32], sign: f32) {
    for row in rows.chunks(sums.len()) {
        sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += sign * value);
    }
}
