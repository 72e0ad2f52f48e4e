//! One test body for each behaviour, run on every back end.

mod agreement;
mod gradients;
mod refusals;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_device::Backend;
use sidestep_rbm::{Parameters, Shape, State, Units};

/// Makes a test of each function for each back end.
macro_rules! on_every_backend {
    ($($module:ident::$body:ident),* $(,)?) => {
        mod reference {
            $(#[test] fn $body() { crate::$module::$body(crate::Backend::Reference) })*
        }
        mod cpu {
            $(#[test] fn $body() { crate::$module::$body(crate::Backend::Cpu) })*
        }
        mod gpu_cuda {
            $(
                #[test]
                #[ignore = "needs a GPU"]
                fn $body() { crate::$module::$body(crate::Backend::Cuda) }
            )*
        }
    };
}

on_every_backend!(
    agreement::a_resumed_run_equals_an_unbroken_one,
    agreement::gibbs_sampling_reaches_the_distribution_of_the_free_energy,
    agreement::training_makes_the_data_likelier_than_noise,
    gradients::back_propagation_matches_finite_differences,
    gradients::contrastive_divergence_matches_finite_differences,
    gradients::momentum_and_decay_follow_their_formula,
);

/// Each shape with each kind of visible unit.
fn with_both_units(shapes: impl IntoIterator<Item = Shape>) -> impl Iterator<Item = Shape> {
    shapes.into_iter().flat_map(|shape| [shape, shape.with_units(Units::Gaussian)])
}

/// From `-limit` to `limit`.
fn signed(count: usize, limit: f32, seed: u64) -> Vec<f32> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| random.random_range(-limit..limit)).collect()
}

/// From 0 to 1.
fn shares(count: usize, seed: u64) -> Vec<f32> {
    signed(count, 1.0, seed).into_iter().map(f32::abs).collect()
}

/// No parameter is zero, and few units are saturated.
fn some_state(shape: &Shape) -> State {
    let links = shape.patch().max(shape.weights() / shape.channels);
    State::new(Parameters {
        weights: signed(shape.weights(), 2.0 / (links as f32).sqrt(), 1),
        visible_bias: signed(shape.channels, 0.5, 2),
        hidden_bias: signed(shape.filters, 0.5, 3),
    })
}

fn flat(parameters: &Parameters) -> Vec<f32> {
    [&parameters.weights[..], &parameters.visible_bias, &parameters.hidden_bias].concat()
}

/// Each value must be within `tolerance` times one more than its size. NaN is not.
#[track_caller]
fn assert_close<T: Copy + Into<f64>>(got: &[f32], expected: &[T], tolerance: f64, case: &str) {
    assert_eq!(got.len(), expected.len(), "{case}");
    for (index, (&got, &expected)) in got.iter().zip(expected).enumerate() {
        let (got, expected) = (f64::from(got), expected.into());
        let is_close = (got - expected).abs() <= tolerance * (1.0 + expected.abs());
        assert!(is_close, "{case}: value {index} is {got}, not {expected}");
    }
}
