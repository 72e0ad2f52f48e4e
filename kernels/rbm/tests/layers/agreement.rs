//! The quick back ends against the reference, runs against each other, and samples against theory.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use sidestep_device::Backend;
use sidestep_rbm::{Layer, Parameters, Rates, Settings, Shape, State, Units};

use crate::{assert_close, flat, shares, signed, some_state, with_both_units};

/// Sizes that are and are not multiples of a vector, sums of several blocks, and extreme filters.
const SHAPES: [Shape; 8] = [
    Shape::dense(1, 1),
    Shape::dense(301, 67),
    // The cpu back end trains this one in blocks.
    Shape::dense(140, 204),
    Shape::convolutional([9, 11, 1], [4, 3], 10),
    Shape::convolutional([8, 7, 12], [3, 5], 40),
    Shape::convolutional([5, 4, 3], [5, 4], 8),
    Shape::convolutional([1, 30, 4], [1, 1], 5),
    // The cpu back end takes this one down by FFT, and those of many channels directly.
    Shape::convolutional([47, 48, 1], [23, 24], 3),
];

/// Plain CD-1, and then everything else at once.
fn methods(shape: &Shape, batch: usize) -> [Settings; 3] {
    // Gaussian units under large filters diverge easily.
    let rates = Rates { learning: 0.01 / shape.positions() as f32, momentum: 0.8, decay: 0.01 };
    let plain = Settings { batch, rates, seed: 7, ..Settings::default() };
    let longer = Settings { gibbs_steps: 2, sample_visible: true, ..plain };
    [plain, longer, Settings { persistent: true, ..longer }]
}

/// Two whole batches and a short one, with rows out of order.
fn order(batch: usize) -> Vec<u32> {
    (0..2 * batch as u32 + 1).rev().collect()
}

fn loaded(backend: Backend, shape: Shape, state: State, batch: usize) -> Layer {
    let mut layer = Layer::new(backend, shape, state).unwrap();
    layer.load(shares(order(batch).len() * shape.visible(), 8)).unwrap();
    layer
}

/// All that a layer gives, by name, as it is put through all that it can do.
fn transcript(backend: Backend, shape: Shape, batch: usize) -> Vec<(&'static str, Vec<f32>)> {
    let mut layer = loaded(backend, shape, some_state(&shape), batch);
    let (visible, hidden) =
        (shares(batch * shape.visible(), 9), shares(batch * shape.hidden(), 10));
    let mut results = Vec::new();
    for settings in methods(&shape, batch) {
        layer.train(&order(batch), &settings).unwrap();
        let State { parameters, velocity, chains, steps } = layer.state().unwrap();
        let gradient = flat(&velocity).iter().map(|it| it / settings.rates.learning).collect();
        results.extend([("parameters", flat(&parameters)), ("velocity", gradient)]);
        results.extend([("chains", chains), ("steps", vec![steps as f32])]);
    }
    let deltas = signed(hidden.len(), 1.0 / shape.positions() as f32, 11);
    layer.descend(&visible, &deltas, &Rates::default()).unwrap();
    results.extend([
        ("descent", flat(&layer.state().unwrap().parameters)),
        ("up", layer.up(&visible).unwrap()),
        ("activations", layer.activations(&visible).unwrap()),
        ("down", layer.down(&hidden).unwrap()),
        ("backward", layer.backward(&hidden).unwrap()),
        ("Gibbs", layer.gibbs(&mut visible.clone(), 2, 12).unwrap()),
    ]);
    results
}

fn assert_agreement(backend: Backend, shape: Shape, batch: usize) {
    let expected = transcript(Backend::Reference, shape, batch);
    for ((name, got), (_, expected)) in transcript(backend, shape, batch).iter().zip(&expected) {
        assert_close(got, expected, 5e-5, &format!("{name} of {shape:?} in batches of {batch}"));
    }
}

fn assert_agreement_on_chosen_shapes(backend: Backend) {
    let shapes: Vec<Shape> = with_both_units(SHAPES).collect();
    let batch = |shape: &Shape| if shape.is_dense() { 19 } else { 3 };
    shapes.par_iter().for_each(|shape| assert_agreement(backend, *shape, batch(shape)));
}

fn assert_agreement_on_random_shapes(backend: Backend) {
    (0..24).into_par_iter().for_each(|seed| {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut up_to = |most: usize| random.random_range(1..=most);
        let (image @ [height, width, _], filters) = ([up_to(7), up_to(7), up_to(9)], up_to(60));
        let shape = Shape::convolutional(image, [up_to(height), up_to(width)], filters);
        let units = [Units::Binary, Units::Gaussian][up_to(2) - 1];
        assert_agreement(backend, shape.with_units(units), up_to(9));
    });
}

#[test]
fn the_cpu_agrees_with_the_reference() {
    assert_agreement_on_chosen_shapes(Backend::Cpu);
    assert_agreement_on_random_shapes(Backend::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_agrees_with_the_reference() {
    assert_agreement_on_chosen_shapes(Backend::Cuda);
    assert_agreement_on_random_shapes(Backend::Cuda);
}

#[test]
fn threads_change_no_bit() {
    for shape in SHAPES {
        let [one, five] = [1, 5].map(|threads| {
            let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| transcript(Backend::Cpu, shape, 11))
        });
        assert!(one == five, "{shape:?}");
    }
}

pub fn a_resumed_run_equals_an_unbroken_one(backend: Backend) {
    const BATCH: usize = 3;
    for shape in with_both_units([SHAPES[2], SHAPES[3]]) {
        for settings in methods(&shape, BATCH) {
            let run = |state, order: &[u32]| {
                let mut layer = loaded(backend, shape, state, BATCH);
                layer.train(order, &settings).unwrap();
                layer.state().unwrap()
            };
            // More steps than the GPU gathers rows for at once.
            let order = order(BATCH).repeat(10);
            let (first, rest) = order.split_at(BATCH);
            let resumed = run(run(some_state(&shape), first), rest);
            assert!(resumed == run(some_state(&shape), &order), "{shape:?}, {settings:?}");
        }
    }
}

pub fn gibbs_sampling_reaches_the_distribution_of_the_free_energy(backend: Backend) {
    const CHAINS: usize = 20_000;
    for shape in [Shape::dense(4, 3), Shape::convolutional([1, 4, 1], [1, 2], 2)] {
        let mut layer = Layer::new(backend, shape, some_state(&shape)).unwrap();
        let patterns: Vec<f32> = (0..64).map(|at| ((at / 4) >> (at % 4) & 1) as f32).collect();
        let odds: Vec<f64> =
            layer.free_energy(&patterns).unwrap().iter().map(|it| (-it).exp()).collect();
        let mut chains = vec![0.0; 4 * CHAINS];
        layer.gibbs(&mut chains, 10, 0).unwrap();
        for (pattern, own) in patterns.chunks(4).zip(&odds) {
            let expected = CHAINS as f64 * own / odds.iter().sum::<f64>();
            let count = chains.chunks(4).filter(|&chain| chain == pattern).count() as f64;
            assert!((count - expected).abs() < 4.5 * expected.sqrt(), "{count}, not {expected}");
        }
    }
}

pub fn training_makes_the_data_likelier_than_noise(backend: Backend) {
    // Upright and level stripes, in which every pixel is as often on as off.
    let stripe = |at: usize| (([at, at / 4][at / 16 % 2] + at / 32) % 2) as f32;
    let stripes: Vec<f32> = (0..64).map(stripe).collect();
    let noise: Vec<f32> = shares(16 * 50, 13).into_iter().map(f32::round).collect();
    for shape in [Shape::dense(16, 8), Shape::convolutional([4, 4, 1], [3, 3], 8)] {
        for persistent in [false, true] {
            let state = State::new(Parameters::random(&shape, 0.1, 0));
            let mut layer = Layer::new(backend, shape, state).unwrap();
            layer.load(stripes.clone()).unwrap();
            let rates = Rates { learning: 0.02, ..Rates::default() };
            let settings = Settings {
                batch: 32,
                persistent,
                sample_visible: true,
                rates,
                ..Settings::default()
            };
            layer.train(&[0, 1, 2, 3].repeat(8 * 600), &settings).unwrap();
            let worst = layer.free_energy(&stripes).unwrap().into_iter().fold(f64::MIN, f64::max);
            let usual = layer.free_energy(&noise).unwrap().iter().sum::<f64>() / 50.0;
            assert!(worst < usual - 3.0, "{worst} and {usual} for {shape:?}, {settings:?}");
        }
    }
}
