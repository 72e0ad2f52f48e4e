//! One body of checks, run on every back end and instruction set.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_fuzzy::{
    Answers, Backend, Engine, Estimate, Membership, Program, Rule, RuleBase, Simd, Term, Variable,
};

type MakeEngine<'a> = &'a dyn Fn(&RuleBase) -> Engine;

fn answers(mut engine: Engine, rows: &[f32]) -> Answers {
    let mut answers = Answers::default();
    engine.evaluate(rows, &mut answers).unwrap();
    answers
}

fn on(backend: Backend) -> impl Fn(&RuleBase) -> Engine {
    move |rules| Engine::new(rules, backend).unwrap()
}

fn triangle(name: &str, a: f64, b: f64, c: f64) -> Term {
    let shape = Membership::triangle(a, b, c).unwrap();
    Term::type_1(name, shape)
}

/// A system with one input on [0, 1] and one output on [0, 10]. Rule `i` joins their `i`th terms.
fn pairs(inputs: Vec<Term>, outputs: Vec<Term>, samples: usize) -> RuleBase {
    let rules = (0..inputs.len()).map(|i| Rule::new([(0, i)], [(0, i % outputs.len())])).collect();
    let input = Variable::new("x", 0.0..=1.0, inputs).unwrap();
    let output = Variable::new("y", 0.0..=10.0, outputs).unwrap();
    RuleBase::new(vec![input], vec![output], rules)
        .unwrap()
        .with_inference(|it| (it.samples, it.default) = (samples, Some(-1.0)))
        .unwrap()
}

fn random_term(rng: &mut ChaCha8Rng, name: String, (min, max): (f64, f64), curved: bool) -> Term {
    // Three decimals, as people write them.
    let at = |share: f64| ((min + share * (max - min)) * 1e3).round() / 1e3;
    let (middle, width) = (rng.random_range(0.0..1.0), rng.random_range(0.05..0.5));
    if curved && rng.random_bool(0.6) {
        let (mean, sigma) = (at(middle), 0.5 * width * (max - min));
        if rng.random() {
            return Term::uncertain_mean(name, mean..=at(middle + 0.1 * width), sigma).unwrap();
        }
        let bell = |sigma| Membership::gaussian(mean, sigma).unwrap();
        return Term::new(name, bell(sigma), bell(0.7 * sigma).with_height(0.9).unwrap());
    }
    let mut side = || {
        let top: f64 = if rng.random() { 0.0 } else { rng.random_range(0.0..0.5) };
        (top, if rng.random_bool(0.1) { top } else { rng.random_range(0.5..1.0) })
    };
    let ((b, a), (c, d)) = (side(), side());
    let shape = |scale: f64| {
        let [a, b, c, d] = [-a, -b, c, d].map(|offset| at(middle + offset * width * scale));
        Membership::trapezoid(a, b, c, d).unwrap()
    };
    let lower = shape(rng.random_range(0.3..1.1)).with_height(rng.random_range(0.2..1.0)).unwrap();
    Term::new(name, shape(1.0), if rng.random_bool(0.1) { shape(1.0) } else { lower })
}

fn random_variables(rng: &mut ChaCha8Rng, prefix: &str, most_terms: usize) -> Vec<Variable> {
    let variable = |rng: &mut ChaCha8Rng, index| {
        let min = f64::from(rng.random_range(-10..3));
        let max = min + f64::from(rng.random_range(4..30));
        let curved = rng.random_bool(0.3);
        let terms = (0..rng.random_range(1..=most_terms))
            .map(|term| random_term(rng, format!("t{term}"), (min, max), curved));
        Variable::new(format!("{prefix}{index}"), min..=max, terms.collect()).unwrap()
    };
    (0..rng.random_range(1..=3)).map(|index| variable(rng, index)).collect()
}

/// A random system, and `count` rows that also stray outside its ranges.
fn random_case(seed: u64, count: usize) -> (RuleBase, Vec<f32>) {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    // Every tenth has more terms than a GPU block has shared memory for.
    let most_terms = if seed % 10 == 9 { 60 } else { 7 };
    let (inputs, outputs) =
        (random_variables(rng, "x", most_terms), random_variables(rng, "y", most_terms));
    let some = |rng: &mut ChaCha8Rng, variables: &[Variable]| {
        let always = rng.random_range(0..variables.len());
        let all = variables.iter().enumerate();
        let mut chosen: Vec<_> = all
            .map(|(index, variable)| (index, rng.random_range(0..variable.terms().len())))
            .collect();
        chosen.retain(|&(index, _)| index == always || rng.random_bool(0.8));
        chosen
    };
    let rules = (0..rng.random_range(1..60))
        .map(|_| Rule::new(some(rng, &inputs), some(rng, &outputs)))
        .collect();
    let rows = inputs.iter().cycle().take(count * inputs.len());
    let rows = rows.map(|input| {
        rng.random_range(input.range().start() - 1.0..input.range().end() + 1.0) as f32
    });
    let rows = rows.collect();
    let samples =
        if seed % 50 == 7 { 8192 } else { [2, 11, 101, 256, 256, 500][rng.random_range(0..6)] };
    (RuleBase::new(inputs, outputs, rules).unwrap().with_samples(samples).unwrap(), rows)
}

fn matches_the_reference(make: MakeEngine, systems: u64, rows_each: usize) {
    let mut worst = 0.0_f32;
    let mut firing_rows = 0;
    for seed in 0..systems {
        let (rules, rows) = random_case(seed, rows_each);
        let (exact, got) =
            (answers(on(Backend::Reference)(&rules), &rows), answers(make(&rules), &rows));
        assert_eq!(got.fired, exact.fired, "seed {seed}");
        firing_rows += got.fired.iter().filter(|&&fired| fired > 0).count();
        for ((a, b), output) in
            exact.estimates.iter().zip(&got.estimates).zip(rules.outputs().iter().cycle())
        {
            let range = (output.range().end() - output.range().start()) as f32;
            for error in [a.value - b.value, a.left - b.left, a.right - b.right] {
                assert!(error.abs() <= 1e-4 * range, "seed {seed}: {b:?} should be {a:?}");
                worst = worst.max(error.abs() / range);
            }
        }
    }
    assert!(firing_rows > systems as usize * rows_each / 2);
    println!("largest error over {systems} systems of {rows_each} rows: {worst:e} of the range");
}

fn gives_the_bits_of_the_scalar_program(make: MakeEngine) {
    // The sizes end inside a vector, and reach the threaded and the device-buffer paths.
    for (seed, count) in (0..40).zip([0, 1, 23, 100, 257, 2051].into_iter().cycle()) {
        let (rules, rows) = random_case(seed, count);
        let compiled = rules.compile();
        let program = Program::new(compiled.program().words()).unwrap();
        let mut scratch = vec![f32::NAN; program.scratch_len()];
        let mut expected = Answers::default();
        for row in rows.chunks(program.input_count()) {
            let mut estimates = vec![Estimate::default(); program.output_count()];
            expected.fired.push(program.evaluate(row, &mut scratch, &mut estimates));
            expected.estimates.extend(estimates);
        }
        assert!(answers(make(&rules), &rows) == expected, "seed {seed}");

        let mut engine = make(&rules);
        let mut staged = engine.stage(&rows).unwrap();
        staged.run().unwrap();
        assert!(*staged.answers().unwrap() == expected, "seed {seed}, staged");
    }
}

/// Mendel, *Uncertain Rule-Based Fuzzy Logic Systems* (2001), example 9-4.
fn gives_the_published_centroids(make: MakeEngine) {
    for (spread, left) in [(0.25, 4.74952), (0.5, 4.49285), (1.0, 3.90697), (1.5, 3.15053)] {
        let bell = Term::uncertain_mean("bell", 5.0 - spread..=5.0 + spread, 1.0).unwrap();
        let rules = pairs(vec![triangle("on", 0.0, 1.0, 1.0)], vec![bell], 101);
        let got = answers(make(&rules), &[1.0]).estimates[0];
        assert!(
            (got.left - left).abs() < 1e-5 && (got.right - (10.0 - left)).abs() < 1e-5,
            "{got:?}"
        );
    }
}

fn handles_the_edges(make: MakeEngine) {
    let hill = || vec![triangle("hill", 2.0, 4.0, 6.0)];
    // At a term's foot, outside it, and for NaN, nothing fires. Nothing carries over to those rows.
    let rules = pairs(vec![triangle("a", 0.3, 0.5, 0.7)], hill(), 101);
    let got = answers(make(&rules), &[0.5, 0.3, 0.7, 0.9, f32::NAN, f32::INFINITY]);
    assert_eq!(got.fired, [1, 0, 0, 0, 0, 0]);
    assert!((got.estimates[0].value - 4.0).abs() < 1e-5);
    assert!(got.estimates[1..].iter().all(|e| [e.value, e.left, e.right] == [-1.0; 3]));

    // Inputs are clamped, and a vertical edge belongs to its term.
    let rules = pairs(vec![triangle("a", 0.0, 1.0, 1.0)], hill(), 101);
    assert_eq!(answers(make(&rules), &[1.0, 7.0, -7.0]).fired, [1, 1, 0]);

    // A singleton on a sample gives its own position.
    let rules =
        pairs(vec![triangle("a", 0.0, 1.0, 1.0)], vec![triangle("one", 0.3, 0.3, 0.3)], 101);
    assert!((answers(make(&rules), &[0.4]).estimates[0].value - 0.3).abs() < 1e-5);

    // With no lower firing, the interval spans every sample under the upper bound.
    let wide = Term::new(
        "a",
        Membership::triangle(0.0, 0.5, 1.0).unwrap(),
        triangle("", 0.4, 0.5, 0.6).lower,
    );
    let got = answers(make(&pairs(vec![wide], hill(), 1001)), &[0.1]).estimates[0];
    assert!((got.left - 2.01).abs() < 1e-4 && (got.right - 5.99).abs() < 1e-4, "{got:?}");

    // Rules that share a conclusion give their maximum, in either order.
    let (weak, strong) = (triangle("weak", 0.0, 1.0, 1.0), triangle("strong", 0.0, 0.0, 1.0));
    let value = |inputs| {
        answers(make(&pairs(inputs, vec![triangle("ramp", 0.0, 9.0, 9.0)], 101)), &[0.2]).estimates
    };
    assert_eq!(value(vec![weak.clone(), strong.clone()]), value(vec![strong.clone()]));
    assert_eq!(value(vec![strong.clone(), weak]), value(vec![strong]));
}

#[test]
fn the_reference_is_right() {
    gives_the_published_centroids(&on(Backend::Reference));
    handles_the_edges(&on(Backend::Reference));
}

#[test]
fn every_instruction_set_is_right() {
    for simd in Simd::available() {
        println!("checking {simd}");
        let make = |rules: &RuleBase| Engine::with_simd(rules, simd);
        gives_the_published_centroids(&make);
        handles_the_edges(&make);
        gives_the_bits_of_the_scalar_program(&make);
    }
}

#[test]
fn cpu_matches_the_reference_on_100_000_random_rows() {
    matches_the_reference(&on(Backend::Cpu), 500, 200);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_is_right() {
    gives_the_published_centroids(&on(Backend::Cuda));
    handles_the_edges(&on(Backend::Cuda));
    gives_the_bits_of_the_scalar_program(&on(Backend::Cuda));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_matches_the_reference_on_100_000_random_rows() {
    matches_the_reference(&on(Backend::Cuda), 500, 200);
}

#[test]
fn a_damaged_program_is_refused_or_runs_within_its_bounds() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    let (mut refused, mut ran) = (0, 0);
    for seed in 0..9 {
        let compiled = random_case(seed, 0).0.with_samples(64).unwrap().compile();
        for _ in 0..2000 {
            let mut words = compiled.program().words().to_vec();
            let at = rng.random_range(0..words.len().min(400));
            words[at] =
                [rng.random(), words[at].wrapping_add(1), 0, u32::MAX][rng.random_range(0..4)];
            words.truncate(words.len() - usize::from(rng.random_bool(0.05)));
            match Program::new(&words) {
                Ok(program) => {
                    let mut scratch = vec![0.0; program.scratch_len()];
                    program.evaluate(&[0.5; 3], &mut scratch, &mut [Estimate::default(); 3]);
                    ran += 1;
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 1000 && ran > 1000, "{refused} refused, {ran} ran");
}
