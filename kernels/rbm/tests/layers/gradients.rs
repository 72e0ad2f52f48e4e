//! Steps against finite differences of a free energy that is written here, apart from any back end.

use sidestep_device::Backend;
use sidestep_rbm::{Layer, Rates, Settings, Shape, State, Units};

use crate::{assert_close, flat, shares, some_state, with_both_units};

const SHAPES: [Shape; 2] = [Shape::dense(7, 5), Shape::convolutional([5, 6, 2], [2, 3], 3)];
const ROWS: usize = 3;
/// With these, the velocity after a step is its gradient.
const PLAIN: Rates = Rates { learning: 1.0, momentum: 0.0, decay: 0.0 };

fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

/// The sum over all hidden units of `ln(1 + e^activation)`.
fn softplus_sum(shape: &Shape, parameters: &[f64], visible: &[f64]) -> f64 {
    let Shape { width, channels, filter_width, filters, .. } = *shape;
    let (run, mut total) = (filter_width * channels, 0.0);
    for image in visible.chunks(shape.visible()) {
        for unit in 0..shape.hidden() {
            let (position, filter) = (unit / filters, unit % filters);
            let (y, x) = (position / shape.hidden_width(), position % shape.hidden_width());
            let term = |tap: usize| {
                let pixel = image[((y + tap / run) * width + x) * channels + tap % run];
                pixel * parameters[tap * filters + filter]
            };
            let bias = parameters[shape.weights() + channels + filter];
            total += (bias + (0..shape.patch()).map(term).sum::<f64>()).exp().ln_1p();
        }
    }
    total
}

/// Of all rows together.
fn free_energy(shape: &Shape, parameters: &[f64], visible: &[f64]) -> f64 {
    let biases = parameters[shape.weights()..][..shape.channels].iter().cycle();
    let own = visible.iter().zip(biases).map(|(value, bias)| match shape.units {
        Units::Binary => -value * bias,
        Units::Gaussian => (value - bias).powi(2) / 2.0,
    });
    own.sum::<f64>() - softplus_sum(shape, parameters, visible)
}

fn central_differences(at: &[f64], function: impl Fn(&[f64]) -> f64) -> Vec<f64> {
    const STEP: f64 = 1e-5;
    let moved = |index: usize, by: f64| {
        let mut point = at.to_vec();
        point[index] += by;
        function(&point)
    };
    (0..at.len()).map(|index| (moved(index, STEP) - moved(index, -STEP)) / (2.0 * STEP)).collect()
}

/// Persistent chains start where we put them, so the negative rows are known.
pub fn contrastive_divergence_matches_finite_differences(backend: Backend) {
    for shape in with_both_units(SHAPES) {
        let chains: Vec<f32> =
            shares(ROWS * shape.hidden(), 4).into_iter().map(f32::round).collect();
        let state = State { chains: chains.clone(), ..some_state(&shape) };
        let (parameters, rows) =
            (widen(&flat(&state.parameters)), shares(ROWS * shape.visible(), 5));
        let mut layer = Layer::new(backend, shape, state).unwrap();
        let (data, fantasy) = (widen(&rows), widen(&layer.down(&chains).unwrap()));

        let energy: f64 = layer.free_energy(&rows).unwrap().iter().sum();
        let case = format!("{shape:?}");
        assert_close(&[energy as f32], &[free_energy(&shape, &parameters, &data)], 1e-6, &case);

        layer.load(rows).unwrap();
        let settings =
            Settings { batch: ROWS, persistent: true, rates: PLAIN, ..Settings::default() };
        layer.train(&[0, 1, 2], &settings).unwrap();
        let expected = central_differences(&parameters, |at| {
            let gap = free_energy(&shape, at, &fantasy) - free_energy(&shape, at, &data);
            gap / (ROWS * shape.positions()) as f64
        });
        assert_close(&flat(&layer.state().unwrap().velocity), &expected, 1e-6, &case);
    }
}

/// The loss is the sum of softpluses, whose deltas are the hidden probabilities.
pub fn back_propagation_matches_finite_differences(backend: Backend) {
    for shape in with_both_units(SHAPES) {
        let (state, rows) = (some_state(&shape), shares(ROWS * shape.visible(), 5));
        let (parameters, data) = (widen(&flat(&state.parameters)), widen(&rows));
        let mut layer = Layer::new(backend, shape, state).unwrap();
        let (deltas, case) = (layer.up(&rows).unwrap(), format!("{shape:?}"));

        let expected = central_differences(&data, |at| softplus_sum(&shape, &parameters, at));
        assert_close(&layer.backward(&deltas).unwrap(), &expected, 1e-6, &case);

        layer.descend(&rows, &deltas, &PLAIN).unwrap();
        let expected = central_differences(&parameters, |at| -softplus_sum(&shape, at, &data));
        assert_close(&flat(&layer.state().unwrap().velocity), &expected, 1e-6, &case);
    }
}

pub fn momentum_and_decay_follow_their_formula(backend: Backend) {
    let shape = SHAPES[0];
    let parameters = some_state(&shape).parameters;
    let step = |rates| {
        let state = State { velocity: parameters.clone(), ..State::new(parameters.clone()) };
        let mut layer = Layer::new(backend, shape, state).unwrap();
        layer.load(shares(ROWS * shape.visible(), 5)).unwrap();
        layer.train(&[0, 1, 2], &Settings { rates, ..Settings::default() }).unwrap();
        layer.state().unwrap()
    };
    let (before, gradient) = (flat(&parameters), flat(&step(PLAIN).velocity));
    let after = step(Rates { learning: 0.1, momentum: 0.7, decay: 0.3 });
    let change = |index: usize| {
        let decay = if index < shape.weights() { 0.3 } else { 0.0 };
        0.7 * before[index] + 0.1 * (gradient[index] - decay * before[index])
    };
    let (velocity, moved): (Vec<f32>, Vec<f32>) =
        (0..before.len()).map(|index| (change(index), before[index] + change(index))).unzip();
    assert_close(&flat(&after.velocity), &velocity, 1e-6, "the velocity");
    assert_close(&flat(&after.parameters), &moved, 1e-6, "the parameters");
}
