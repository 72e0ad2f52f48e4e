//! The reference back end: the definitions, in plain loops and `f64`.
//!
//! Only the state is rounded to `f32`, after each step, so that it can be taken out and put back.

use crate::engine::{Engine, Output, Result};
use crate::noise::Noise;
use crate::{Parameters, Rates, Settings, Shape, State, Units};

pub(crate) struct Reference {
    shape: Shape,
    state: State,
    rows: Vec<f32>,
}

/// The gradient of the log-likelihood for each parameter.
struct Gradient {
    weights: Vec<f64>,
    visible_bias: Vec<f64>,
    hidden_bias: Vec<f64>,
}

impl Reference {
    pub fn new(shape: Shape, state: State) -> Self {
        Self { shape, state, rows: Vec::new() }
    }

    /// Calls `visit` with the visible unit, the weight and the hidden unit of each link in `rows`.
    fn for_each_link(&self, rows: usize, mut visit: impl FnMut(usize, usize, usize)) {
        let shape @ Shape { height, width, channels, filter_width, filters, .. } = self.shape;
        for place in 0..rows * shape.positions() {
            let (row, position) = (place / shape.positions(), place % shape.positions());
            let (top, left) = (position / shape.hidden_width(), position % shape.hidden_width());
            for tap in 0..shape.patch() {
                let (pixel, channel) = (tap / channels, tap % channels);
                let (y, x) = (top + pixel / filter_width, left + pixel % filter_width);
                let visible = ((row * height + y) * width + x) * channels + channel;
                for filter in 0..filters {
                    visit(visible, tap * filters + filter, place * filters + filter);
                }
            }
        }
    }

    fn hidden(&self, visible: &[f64], output: Output) -> Vec<f64> {
        let (rows, parameters) = (visible.len() / self.shape.visible(), &self.state.parameters);
        let mut sums = vec![0.0; rows * self.shape.hidden()];
        self.for_each_link(rows, |v, w, h| {
            sums[h] += visible[v] * f64::from(parameters.weights[w])
        });
        finish(&sums, &parameters.hidden_bias, Units::Binary, output)
    }

    fn visible(&self, hidden: &[f64], output: Output) -> Vec<f64> {
        let (rows, parameters) = (hidden.len() / self.shape.hidden(), &self.state.parameters);
        let mut sums = vec![0.0; rows * self.shape.visible()];
        self.for_each_link(rows, |v, w, h| sums[v] += hidden[h] * f64::from(parameters.weights[w]));
        finish(&sums, &parameters.visible_bias, self.shape.units, output)
    }

    /// The sum of each phase's statistics, times its factor. A phase is visible and hidden rows.
    fn gradient(&self, phases: &[(f64, &[f64], &[f64])]) -> Gradient {
        let Shape { channels, filters, .. } = self.shape;
        let (mut visible_bias, mut hidden_bias) = (vec![0.0; channels], vec![0.0; filters]);
        let mut weights = vec![0.0; self.shape.weights()];
        for &(factor, visible, hidden) in phases {
            let rows = visible.len() / self.shape.visible();
            self.for_each_link(rows, |v, w, h| weights[w] += factor * visible[v] * hidden[h]);
            (0..visible.len()).for_each(|v| visible_bias[v % channels] += factor * visible[v]);
            (0..hidden.len()).for_each(|h| hidden_bias[h % filters] += factor * hidden[h]);
        }
        Gradient { weights, visible_bias, hidden_bias }
    }

    fn step(&mut self, data: &[f64], settings: &Settings) {
        let (seed, step) = (settings.seed, self.state.steps);
        let positive = self.hidden(data, Output::Mean);
        let mut states = if settings.persistent {
            self.state.chains.resize(settings.batch * self.shape.hidden(), 0.0);
            widen(&self.state.chains[..positive.len()])
        } else {
            sample(&positive, Units::Binary, Noise::for_hidden(seed, step, 0))
        };
        let (mut fantasy, mut negative) = (Vec::new(), Vec::new());
        for sweep in 0..settings.gibbs_steps {
            fantasy = self.visible(&states, Output::Mean);
            if settings.sample_visible {
                fantasy = sample(&fantasy, self.shape.units, Noise::for_visible(seed, step, sweep));
            }
            negative = self.hidden(&fantasy, Output::Mean);
            states = sample(&negative, Units::Binary, Noise::for_hidden(seed, step, sweep + 1));
        }
        if settings.persistent {
            self.state.chains[..states.len()].copy_from_slice(&narrow(&states));
        }

        let share = 1.0 / (positive.len() / self.shape.filters) as f64;
        let gradient = self.gradient(&[(share, data, &positive), (-share, &fantasy, &negative)]);
        self.move_hidden_side(&gradient, &settings.rates);
        let State { parameters: Parameters { visible_bias, .. }, velocity, .. } = &mut self.state;
        let rates = settings.rates.for_biases();
        ascend(visible_bias, &mut velocity.visible_bias, &gradient.visible_bias, &rates);
        self.state.steps = step.wrapping_add(1);
    }

    fn move_hidden_side(&mut self, gradient: &Gradient, rates: &Rates) {
        let State { parameters: Parameters { weights, hidden_bias, .. }, velocity, .. } =
            &mut self.state;
        ascend(weights, &mut velocity.weights, &gradient.weights, rates);
        let rates = rates.for_biases();
        ascend(hidden_bias, &mut velocity.hidden_bias, &gradient.hidden_bias, &rates);
    }
}

impl Engine for Reference {
    fn load(&mut self, rows: Vec<f32>) -> Result<()> {
        self.rows = rows;
        Ok(())
    }

    fn train(&mut self, order: &[u32], settings: &Settings) -> Result<()> {
        let columns = self.shape.visible();
        for batch in order.chunks(settings.batch) {
            let row = |&index: &u32| widen(&self.rows[index as usize * columns..][..columns]);
            self.step(&batch.iter().flat_map(row).collect::<Vec<_>>(), settings);
        }
        Ok(())
    }

    fn up(&mut self, visible: &[f32], output: Output) -> Result<Vec<f32>> {
        Ok(narrow(&self.hidden(&widen(visible), output)))
    }

    fn down(&mut self, hidden: &[f32], output: Output) -> Result<Vec<f32>> {
        Ok(narrow(&self.visible(&widen(hidden), output)))
    }

    fn descend(&mut self, visible: &[f32], deltas: &[f32], rates: &Rates) -> Result<()> {
        self.move_hidden_side(&self.gradient(&[(-1.0, &widen(visible), &widen(deltas))]), rates);
        Ok(())
    }

    fn state(&mut self) -> Result<State> {
        Ok(self.state.clone())
    }
}

fn finish(sums: &[f64], biases: &[f32], units: Units, output: Output) -> Vec<f64> {
    let value = |(&sum, &bias): (&f64, &f32)| match (output, units) {
        (Output::Sum, _) => sum,
        (Output::Mean, Units::Binary) => 1.0 / (1.0 + (-sum - f64::from(bias)).exp()),
        (Output::Mean, Units::Gaussian) | (Output::Activation, _) => sum + f64::from(bias),
    };
    sums.iter().zip(biases.iter().cycle()).map(value).collect()
}

fn sample(means: &[f64], units: Units, noise: Noise) -> Vec<f64> {
    (0..means.len()).map(|unit| noise.sample(units, unit, means[unit] as f32).into()).collect()
}

fn ascend(values: &mut [f32], velocities: &mut [f32], gradients: &[f64], rates: &Rates) {
    let [learning, momentum, decay] = [rates.learning, rates.momentum, rates.decay].map(f64::from);
    for ((value, velocity), gradient) in values.iter_mut().zip(velocities).zip(gradients) {
        let old = f64::from(*value);
        let change = momentum * f64::from(*velocity) + learning * (gradient - decay * old);
        (*value, *velocity) = ((old + change) as f32, change as f32);
    }
}

fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

fn narrow(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}
