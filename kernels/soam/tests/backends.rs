//! Shapes whose topology is known, grown in every form and on every back end.

use std::f32::consts::TAU;
use std::ops::ControlFlow;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_device::{Backend, Workload};
use sidestep_soam::{
    Ending, Form, Growth, GrowthError, Mesh, Outcome, Place, Settings, Shape, Topology, lattice,
};

fn grow(input: &Mesh, settings: Settings, backend: Backend) -> Outcome {
    let growth = Growth::new(input.clone(), settings, Some(backend)).unwrap();
    growth.run(|_| ControlFlow::Continue(())).unwrap().0
}

/// Points at random values of two angles.
fn cloud(place: impl Fn(f32, f32) -> Place) -> Mesh {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut angle = || rng.random_range(0.0..TAU);
    Mesh::cloud((0..20_000).map(|_| place(angle(), angle())).collect())
}

fn torus() -> Mesh {
    cloud(|u, v| [(3.0 + v.cos()) * u.cos(), (3.0 + v.cos()) * u.sin(), v.sin()])
}

fn tube() -> Mesh {
    cloud(|u, v| [u.cos(), u.sin(), v / 2.0])
}

/// Each with its parts, its rims or ends, and its genus.
fn shapes() -> [(Mesh, Shape, Topology); 8] {
    let ball = |u: f32, z: f32| [u.cos(), u.sin()].map(|it| it * (1.0 - z * z).sqrt());
    let balls = cloud(|u, v| {
        let z = (4.0 * v / TAU) % 2.0 - 1.0;
        [ball(u, z)[0] + if 2.0 * v < TAU { 0.0 } else { 3.0 }, ball(u, z)[1], z]
    });
    let polar = |angle: f32, radius: f32| [radius * angle.cos(), radius * angle.sin(), 0.0];
    [
        (torus(), Shape::Closed, (1, 0, Some(1))),
        (balls, Shape::Closed, (2, 0, Some(0))),
        (lattice(3), Shape::Closed, (1, 0, Some(22))),
        (tube(), Shape::Open, (1, 2, Some(0))),
        (cloud(|u, _| polar(u, 2.0 + (5.0 * u).cos())), Shape::Loops, (1, 0, None)),
        (cloud(|u, _| polar(2.0 * u, 1.0 + u)), Shape::Curves, (1, 2, None)),
        (
            cloud(|u, v| [u, if 2.0 * v < TAU { 0.0 } else { 3.0 }, 0.0]),
            Shape::Curves,
            (2, 4, None),
        ),
        (cloud(|u, v| polar((3.0 * u / TAU).floor() * TAU / 3.0, v)), Shape::Network, (1, 3, None)),
    ]
    .map(|(input, shape, (parts, boundaries, genus))| {
        (input, shape, Topology { parts, boundaries, genus })
    })
}

#[track_caller]
fn assert_same(a: &Outcome, b: &Outcome) {
    let counts = |it: &Outcome| (it.effort.rounds, it.effort.signals, it.effort.discarded);
    assert_eq!((a.ending, a.census, counts(a)), (b.ending, b.census, counts(b)));
    assert!(a.mesh == b.mesh);
}

fn matches_the_reference(backend: Backend) {
    for ((input, shape, topology), seed) in shapes().into_iter().zip(0..) {
        let settings = Settings { shape, seed, ..Settings::default() };
        let outcome = grow(&input, settings, backend);
        assert_eq!(outcome.ending, Ending::Converged(topology));
        assert_same(&outcome, &grow(&input, settings, Backend::Reference));
    }
    let settings = Settings { signals: Some(30_000), attempts: 3, ..Settings::default() };
    let [ours, reference] = [backend, Backend::Reference].map(|it| grow(&tube(), settings, it));
    assert_same(&ours, &reference);
}

#[test]
fn the_processor_matches_the_reference() {
    matches_the_reference(Backend::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_matches_the_reference() {
    matches_the_reference(Backend::Cuda);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_takes_over_a_large_net_and_ends_as_the_processor_would() {
    let (input, settings) = (lattice(24), Settings::default());
    let mut growth = Growth::new(input.clone(), settings, Some(Backend::Cpu)).unwrap();
    while growth.units() < 1000 {
        assert!(growth.step().unwrap().is_continue());
    }
    growth.go_on_as(Form::MultiSignal, Backend::Cuda).unwrap();
    let (outcome, backend) = growth.run(|_| ControlFlow::Continue(())).unwrap();
    assert_eq!(backend, Backend::Cuda);
    assert_same(&outcome, &grow(&input, settings, Backend::Cpu));
}

#[test]
fn open_curves_have_no_false_gap_or_bridge_for_any_seed() {
    for (input, shape, topology) in shapes().into_iter().skip(5) {
        for seed in 0..10 {
            let outcome =
                grow(&input, Settings { shape, seed, ..Settings::default() }, Backend::Cpu);
            assert_eq!(outcome.ending, Ending::Converged(topology), "{shape:?}, seed {seed}");
        }
    }
}

#[test]
fn the_index_changes_nothing_in_a_sequential_run() {
    let [sequential, indexed] = [Form::Sequential, Form::Indexed]
        .map(|form| grow(&torus(), Settings { form, ..Settings::default() }, Backend::Cpu));
    assert!(matches!(sequential.ending, Ending::Converged(Topology { genus: Some(1), .. })));
    assert_eq!(sequential.effort.discarded, 0);
    assert_same(&sequential, &indexed);
}

#[test]
fn a_mesh_lies_on_its_input_faces_outwards_and_keeps_to_the_spacing() {
    let (input, spacing) = (torus(), 0.5);
    let settings = Settings { spacing: Some(spacing), ..Settings::default() };
    let mesh = grow(&input, settings, Backend::Cpu).mesh;
    let from_core = |[x, y, z]: Place| [x - 3.0 * x / x.hypot(y), y - 3.0 * y / x.hypot(y), z];
    let dot = |a: Place, b: Place| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    for &face in &mesh.faces {
        let outwards = from_core(mesh.corners(face)[0]);
        assert!((dot(outwards, outwards).sqrt() - 1.0).abs() < 0.1);
        assert!(dot(mesh.normal(face), outwards) > 0.0);
    }
    let is_far = |point: &&Place| {
        let mut gaps = mesh.vertices.iter().map(|it| [0, 1, 2].map(|axis| it[axis] - point[axis]));
        gaps.all(|gap| dot(gap, gap) > spacing * spacing)
    };
    assert!(input.vertices.iter().filter(is_far).count() < input.vertices.len() / 100);
}

#[test]
fn a_run_says_when_it_spent_its_attempts_or_was_stopped() {
    let settings = Settings { signals: Some(30_000), attempts: 3, ..Settings::default() };
    let spent = grow(&tube(), settings, Backend::Cpu);
    assert_eq!((spent.ending, spent.attempts), (Ending::Spent, 3));
    assert!(spent.effort.signals >= 90_000 && spent.census.half_disk > 0);
    assert_eq!(spent.faults.len(), spent.mesh.vertices.len() - spent.census.disk);

    let growth = Growth::new(torus(), Settings::default(), None).unwrap();
    assert_eq!(growth.run(|_| ControlFlow::Break(())).unwrap().0.ending, Ending::Interrupted);
}

#[test]
fn a_few_random_points_never_break_it() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    for (seed, shape) in (0..40).zip(
        [Shape::Closed, Shape::Open, Shape::Loops, Shape::Curves, Shape::Network]
            .into_iter()
            .cycle(),
    ) {
        let place = |_| [(); 3].map(|()| rng.random_range(0..4) as f32);
        let input = Mesh::cloud((0..4 + 3 * seed).map(place).collect());
        let settings = Settings { shape, seed, signals: Some(3000), ..Settings::default() };
        let [ours, reference] =
            [Backend::Cpu, Backend::Reference].map(|it| grow(&input, settings, it));
        assert_same(&ours, &reference);
        assert!(ours.mesh.vertices.as_flattened().iter().all(|it| (-0.01..3.01).contains(it)));
    }
}

#[test]
fn bad_input_and_settings_are_refused() {
    let usual = Settings::default();
    let refusal = |input, settings| Growth::new(input, settings, None).err();
    let three = || Mesh::cloud(vec![[0.0; 3], [1.0, 0.0, 0.0], [2.0, 0.0, 0.0]]);
    for (input, error) in [
        (Mesh::default(), GrowthError::TooLittle),
        (Mesh::cloud(vec![[1.0; 3]; 9]), GrowthError::TooLittle),
        (Mesh { faces: vec![[0, 1, 2]], ..three() }, GrowthError::TooLittle),
        (Mesh { faces: vec![[0, 1, 3]], ..three() }, GrowthError::Corner(1)),
        (Mesh::cloud(vec![[0.0; 3], [0.0, f32::NAN, 0.0]]), GrowthError::Coordinate(2)),
    ] {
        assert_eq!(refusal(input, usual), Some(error));
    }
    for (spacing, is_refused) in
        [(9e-4, true), (1e-3, false), (2.0, false), (2.1, true), (f32::NAN, true)]
    {
        assert_eq!(
            refusal(three(), Settings { spacing: Some(spacing), ..usual }).is_some(),
            is_refused
        );
    }
    assert_eq!(refusal(three(), Settings { attempts: 0, ..usual }), Some(GrowthError::Budget));
    let on_cuda =
        Growth::new(three(), Settings { form: Form::Indexed, ..usual }, Some(Backend::Cuda));
    assert_eq!(on_cuda.err(), Some(GrowthError::SequentialOnCuda));
}
