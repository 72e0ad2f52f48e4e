//! Small models of bars in images.

mod likelihood;
mod sensors;
mod training;

use std::ops::ControlFlow;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_device::{Backend, Workload};

use crate::dbn::*;

const SIDE: usize = 7;

/// Images with one bar: first upright ones, labelled 7, and then level ones, labelled -1.
fn bars(count: usize, seed: u64) -> (Matrix, Vec<i32>) {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let labels: Vec<i32> = (0..count).map(|row| if 2 * row < count { 7 } else { -1 }).collect();
    let image = |&label: &i32| {
        let bar = rng.random_range(0..SIDE);
        let across = move |pixel| if label == 7 { pixel % SIDE } else { pixel / SIDE };
        (0..SIDE * SIDE).map(move |pixel| f32::from(across(pixel) == bar))
    };
    (Matrix { columns: SIDE * SIDE, values: labels.iter().flat_map(image).collect() }, labels)
}

fn untrained(rows: &Matrix, axes: &[usize], layers: &str, settings: Settings) -> Model {
    let designs: Vec<Design> = layers.split(',').map(|layer| layer.parse().unwrap()).collect();
    Model::new(Input::fit(rows, axes, None).unwrap(), &designs, settings).unwrap()
}

fn whole<W: Workload<DbnError>>(work: Result<W, DbnError>) -> W::Output {
    work.unwrap().run(|_| ControlFlow::Continue(())).unwrap()
}

#[test]
fn the_kind_of_the_values_and_any_image_are_told_from_the_data() {
    let fit = |axes: &[usize], pattern: &[f32]| {
        let columns = axes.iter().product();
        let values = pattern.iter().copied().cycle().take(6 * columns).collect();
        let input = Input::fit(&Matrix { columns, values }, axes, None).unwrap();
        (input.visible, input.image)
    };
    assert_eq!(fit(&[3], &[0.0, 1.0]), (Visible::Binary, [1, 1, 3]));
    assert_eq!(fit(&[3], &[0.0, 0.5]), (Visible::Grey, [1, 1, 3]));
    assert_eq!(fit(&[3], &[0.0, 255.0]), (Visible::Gaussian, [1, 1, 3]));
    assert_eq!(fit(&[64], &[0.0, 16.0]), (Visible::Grey, [8, 8, 1]));
    assert_eq!(fit(&[64], &[0.5, 16.0]), (Visible::Gaussian, [1, 1, 64]));
    assert_eq!(fit(&[1, 5, 6], &[0.0, 255.0]), (Visible::Grey, [5, 6, 1]));
    assert_eq!(fit(&[5, 6, 3], &[-1.0, 1.0]), (Visible::Gaussian, [5, 6, 3]));
    assert_eq!(fit(&[3, 5, 6], &[0.0, 0.5]), (Visible::Grey, [1, 1, 90]));
}

#[test]
fn columns_are_standardised_even_if_constant_or_far_from_zero() {
    let rows = Matrix { columns: 2, values: vec![1e7 - 2.0, 5.0, 1e7 + 2.0, 5.0] };
    let input = Input::fit(&rows, &[2], None).unwrap();
    assert_eq!(input.encode(rows.values.clone()), [-1.0, 0.0, 1.0, 0.0]);
    assert_eq!(input.decode(vec![-1.0, 0.0, 1.0, 0.0]), rows.values);
}

#[test]
fn layers_that_cannot_be_are_refused() {
    let input = Input::fit(&bars(4, 0).0, &[SIDE, SIDE], None).unwrap();
    for (layers, cause) in [
        ("2c8", "layer 1: a filter of 8 × 8 exceeds its 7 × 7 input"),
        ("2c4p2,2c3", "layer 2: a filter of 3 × 3 exceeds its 2 × 2 input"),
        ("9,2c1", "layer 2: filters need images"),
        ("2c4p5", "pools over more"),
        ("99999999999", "too many weights"),
        ("5000000,50", "weights must number"),
    ] {
        let designs: Vec<Design> = layers.split(',').map(|it| it.parse().unwrap()).collect();
        let error = Model::new(input.clone(), &designs, Settings::default()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    for text in ["", "0", "-1", "5c", "c5", "5p2", "5c3p0", "5x5"] {
        assert!(text.parse::<Design>().is_err(), "{text}");
    }
}

#[test]
fn samples_of_a_model_of_bars_are_mostly_bars() {
    let (rows, settings) = (bars(200, 0).0, Settings { persistent: true, ..Settings::default() });
    let model = untrained(&rows, &[SIDE, SIDE], "24", Settings { epochs: 300, ..settings });
    let model = whole(Training::new(model, &rows, None, Backend::Cpu)).model;
    let draw = Draw { count: 50, steps: 300, gives_means: false, seed: 0 };
    let samples = whole(Sampling::new(&model, draw, Backend::Cpu));
    let is_bar = |sample: &&[f32]| rows.values.chunks(rows.columns).any(|row| row == *sample);
    let bars = samples.values.chunks(rows.columns).filter(is_bar).count();
    assert!(bars >= 30, "{bars}");
}
