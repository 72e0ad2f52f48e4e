//! One body of checks, run on every back end.

use std::ops::ControlFlow;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_device::{Backend, Workload};
use sidestep_kmeans::{Clusters, Fit, FitError, Points, Settings, Start};

fn fit(values: &[f32], columns: usize, settings: &Settings, backend: Backend) -> Clusters {
    let points = Points::new(values, columns).unwrap();
    let fit = Fit::new(&points, settings, backend).unwrap();
    fit.run(|_| ControlFlow::Continue(())).unwrap().unwrap()
}

fn first(clusters: usize) -> Settings {
    Settings { start: Start::First, most_iterations: 12, ..Settings::new(clusters) }
}

/// Points within 1 of each of `blobs` places, which are within `spread` of the origin.
fn blobs(rows: usize, columns: usize, blobs: usize, spread: f32, seed: u64) -> Vec<f32> {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let places: Vec<f32> =
        (0..blobs * columns).map(|_| spread * rng.random_range(-1.0..1.0)).collect();
    places
        .iter()
        .cycle()
        .take(rows * columns)
        .map(|place| place + rng.random_range(-1.0..1.0))
        .collect()
}

#[track_caller]
fn agrees(values: &[f32], columns: usize, settings: &Settings, backend: Backend) -> Clusters {
    let [got, exact] = [backend, Backend::Reference].map(|it| fit(values, columns, settings, it));
    let case = format!("{} × {columns}, {settings:?}", values.len() / columns);
    let wrong = got.labels.iter().zip(&exact.labels).filter(|(a, b)| a != b).count();
    assert_eq!((wrong, got.best.iterations), (0, exact.best.iterations), "{case}");
    assert!((got.best.inertia - exact.best.inertia).abs() <= 1e-9 * exact.best.inertia, "{case}");
    assert!(got.centres.iter().all(|value| value.is_finite()), "{case}");
    got
}

fn gives_a_known_answer(backend: Backend) {
    let found = fit(&[0.0, 0.0, 0.0, 2.0, 10.0, 0.0, 10.0, 2.0, 0.0, 4.0], 2, &first(3), backend);
    assert_eq!((found.sizes(), &found.labels[..]), (vec![1, 2, 2], &[0, 1, 2, 2, 1][..]));
    assert_eq!(found.centres, [0.0, 0.0, 0.0, 3.0, 10.0, 1.0]);
    assert_eq!(
        (found.best.inertia, found.best.iterations, found.best.is_converged),
        (4.0, 2, true)
    );
}

/// The sizes end inside vectors, tiles and slices. Far blobs make close calls of most points.
fn matches_the_reference(backend: Backend) {
    let shapes =
        [(1, 1, 1), (300, 1, 7), (5000, 2, 70), (999, 7, 17), (2001, 8, 65), (1500, 34, 5)];
    let wide = [(700, 96, 130), (900, 128, 64), (400, 129, 9), (300, 333, 140), (3, 2000, 3)];
    for ((rows, columns, clusters), seed) in shapes.into_iter().chain(wide).zip(0..) {
        for spread in [0.0, 10.0, 3000.0] {
            let values = blobs(rows, columns, 3, spread, seed);
            agrees(&values, columns, &first(clusters), backend);
        }
        let spread = Settings { start: Start::Spread, seed, ..first(clusters.min(20)) };
        agrees(&blobs(rows, columns, 9, 3.0, seed), columns, &spread, backend);
    }
}

fn is_not_misled_by_scale_or_place(backend: Backend) {
    for columns in [3, 40] {
        // These are exact however they are moved or scaled below.
        let near: Vec<f32> =
            blobs(800, columns, 5, 2.0, 1).iter().map(|x| (x * 512.0).round()).collect();
        let labels = agrees(&near, columns, &first(12), backend).labels;
        for (scale, shift) in [(1.0, 100.0), (1.0, 8e6), (2e-34_f32, 0.0), (3e26, 0.0)] {
            let scale = scale.log2().floor().exp2();
            let far: Vec<f32> = near.iter().map(|x| x * scale + shift).collect();
            assert!(agrees(&far, columns, &first(12), backend).labels == labels, "{scale} {shift}");
        }
        let mut outlier = blobs(800, columns, 5, 2.0, 2);
        outlier[columns] = 1e12;
        agrees(&outlier, columns, &first(12), backend);
    }
}

fn ends_with_more_centres_than_distinct_points(backend: Backend) {
    for (columns, start) in
        [(2, Start::First), (2, Start::Spread), (16, Start::First), (16, Start::Spread)]
    {
        let values: Vec<f32> = (0..60 * columns).map(|at| (at / columns / 20) as f32).collect();
        let found = agrees(&values, columns, &Settings { start, ..first(7) }, backend);
        assert!(found.best.is_converged && found.sizes().contains(&0));
        assert_eq!(agrees(&vec![5.0; 9 * columns], columns, &first(9), backend).best.inertia, 0.0);
    }
}

fn is_right(backend: Backend) {
    gives_a_known_answer(backend);
    matches_the_reference(backend);
    is_not_misled_by_scale_or_place(backend);
    ends_with_more_centres_than_distinct_points(backend);
}

/// Sums of `f32` would stop growing long before the end.
fn adds_up_tens_of_millions_of_points(backend: Backend) {
    let values = [0.1, 1000.3].repeat(10_000_000);
    let found = fit(&values, 1, &first(2), backend);
    assert!(found.centres.iter().zip(values).all(|(a, b)| (a - f64::from(b)).abs() < 1e-12 * a));
}

#[test]
fn the_reference_is_right() {
    gives_a_known_answer(Backend::Reference);
}

#[test]
fn the_processor_is_right() {
    is_right(Backend::Cpu);
    adds_up_tens_of_millions_of_points(Backend::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_is_right() {
    is_right(Backend::Cuda);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_gives_the_processors_bits_for_many_points() {
    adds_up_tens_of_millions_of_points(Backend::Cuda);
    for (columns, spread) in [(4, 0.0), (32, 0.0), (128, 10.0), (300, 10.0)] {
        let values = blobs(400_000, columns, 100, spread, 3);
        let [gpu, cpu] =
            [Backend::Cuda, Backend::Cpu].map(|it| fit(&values, columns, &first(200), it));
        assert!(gpu.labels == cpu.labels && gpu.centres == cpu.centres, "{columns} columns");
    }
}

#[test]
#[ignore = "needs a GPU, and 20 GB on it and on the host"]
fn gpu_and_processor_reach_past_the_first_four_billion_values() {
    let (rows, columns) = (4_200_000, 1024);
    let mut values = vec![0.0; rows * columns];
    values[columns..2 * columns].fill(2.0);
    values[(rows - 1) * columns..].fill(4.0);
    for backend in [Backend::Cuda, Backend::Cpu] {
        let found = fit(&values, columns, &first(2), backend);
        assert_eq!((found.sizes()[1], found.labels[rows - 1], found.centres[columns]), (2, 1, 3.0));
    }
}

#[test]
fn a_fit_repeats_for_its_seed_on_any_number_of_threads() {
    let values = blobs(20_000, 5, 30, 4.0, 4);
    let on = |threads, seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let found =
            pool.install(|| fit(&values, 5, &Settings { seed, ..Settings::new(20) }, Backend::Cpu));
        (found.runs, found.centres, found.labels)
    };
    assert!(on(1, 7) == on(3, 7) && on(1, 7) != on(1, 8));
}

#[test]
fn spread_starts_find_every_blob_and_a_sweep_keeps_its_best_run() {
    let values = blobs(1200, 4, 12, 100.0, 5);
    let found =
        fit(&values, 4, &Settings { clusters: 10..=12, runs: 2, ..Settings::new(0) }, Backend::Cpu);
    assert_eq!(
        found.runs.iter().map(|run| run.clusters).collect::<Vec<_>>(),
        [10, 10, 11, 11, 12, 12]
    );
    assert!(found.sizes() == [100; 12] && found.best == found.runs[4] && found.is_complete);
}

#[test]
fn a_run_ends_at_its_tolerance_at_its_limit_or_when_it_is_told_to() {
    let values = blobs(3000, 2, 1, 0.0, 6);
    let run = |tolerance, most_iterations| {
        let best =
            fit(&values, 2, &Settings { tolerance, most_iterations, ..first(30) }, Backend::Cpu)
                .best;
        (best.iterations, best.is_converged)
    };
    let (all, early) = (run(0.0, 500), run(0.02, 500));
    assert!(all.1 && early.1 && early.0 < all.0);
    assert_eq!((run(0.0, 3), run(0.0, all.0)), ((3, false), all));

    let points = Points::new(&values, 2).unwrap();
    let until = |passes| {
        let watch = |progress: sidestep_device::Progress| match progress.done < passes {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        };
        Fit::new(&points, &first(30), Backend::Cpu).unwrap().run(watch).unwrap()
    };
    assert!(until(0).is_none());
    assert!(until(2).is_some_and(|found| found.best.iterations == 2 && !found.is_complete));
}

#[test]
fn bad_points_and_settings_are_refused() {
    for bad in [f32::NAN, f32::NEG_INFINITY, 2e30] {
        let error = Points::new(&[0.0, 0.0, 0.0, 0.0, 0.0, bad], 2).err().unwrap();
        assert!(error.to_string().starts_with("row 3, column 2"), "{error}");
    }
    for (values, columns) in [(&[][..], 1), (&[1.0; 3], 2), (&[1.0; 3], 0)] {
        assert!(matches!(Points::new(values, columns), Err(FitError::Shape { .. })));
    }
    let points = Points::new(&[1.0, 2.0], 1).unwrap();
    let refusal = |settings| Fit::new(&points, &settings, Backend::Cpu).err();
    assert_eq!([0, 2, 3].map(|k| refusal(first(k)).is_some()), [true, false, true]);
    assert_eq!(refusal(Settings { runs: 0, ..first(1) }), Some(FitError::Runs));
    assert_eq!(refusal(Settings { tolerance: f64::NAN, ..first(1) }), Some(FitError::Tolerance));
}
