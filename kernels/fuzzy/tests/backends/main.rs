//! One body of checks, run on every back end and instruction set.

mod intervals;
mod known;
mod random;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_fuzzy::{Answers, Backend, Engine, Estimate, Program, Rows, RuleBase, Simd};

use self::known::gives_the_known_answers;
use self::random::Case;

type MakeEngine<'a> = &'a dyn Fn(&RuleBase) -> Engine;

fn answers(mut engine: Engine, rows: &[f32]) -> Answers {
    let mut answers = Answers::default();
    engine.evaluate(rows, &mut answers).unwrap();
    answers
}

fn on(backend: Backend) -> impl Fn(&RuleBase) -> Engine {
    move |rules| Engine::new(rules, backend).unwrap()
}

/// The share of the answers that are further than 1e-4 of their size from the reference's. Their
/// size is that of the range, or for a weighted output, their own if that is greater.
fn share_of_misses(make: MakeEngine, case: Case, systems: u64, rows_each: usize) -> f64 {
    let (mut worst, mut misses, mut count, mut firing_rows) = (0.0_f32, 0, 0, 0);
    for seed in 0..systems {
        let (rules, rows) = case(seed, rows_each);
        let (exact, got) =
            (answers(on(Backend::Reference)(&rules), &rows), answers(make(&rules), &rows));
        misses += got.fired.iter().zip(&exact.fired).filter(|(a, b)| a != b).count();
        firing_rows += got.fired.iter().filter(|&&fired| fired > 0).count();
        count += got.estimates.len();
        for ((a, b), output) in
            exact.estimates.iter().zip(&got.estimates).zip(rules.outputs().iter().cycle())
        {
            let size = ((output.range().end() - output.range().start()) as f32)
                .max(a.left.abs())
                .max(a.right.abs());
            let errors = [a.value - b.value, a.left - b.left, a.right - b.right]
                .map(|error| error.abs() / size);
            if errors.iter().all(|&error| error <= 1e-4) {
                worst = errors.into_iter().fold(worst, f32::max);
            } else if !(a.value.is_nan() && b.value.is_nan()) {
                println!(
                    "seed {seed}, {:?}: {b:?} should be {a:?}",
                    output.inference().defuzzifier
                );
                misses += 1;
            }
        }
    }
    assert!(firing_rows > systems as usize * rows_each / 2);
    println!("{misses} misses in {count} answers; the largest other error is {worst:e}");
    misses as f64 / count as f64
}

fn matches_the_reference(make: MakeEngine) {
    assert_eq!(share_of_misses(make, random::plain, 500, 200), 0.0);
    assert_eq!(share_of_misses(make, random::crowded, 4, 8), 0.0);
    assert_eq!(share_of_misses(make, random::smooth, 500, 40), 0.0);
    assert_eq!(share_of_misses(make, random::spread, 200, 40), 0.0);
    // Rounding decides on which side of a jump a row that is very near it falls.
    assert!(share_of_misses(make, random::jumpy, 500, 40) < 1e-3);
}

/// Which NaN a default is does not matter.
fn comparable(answers: &Answers) -> (Vec<Option<f32>>, &[u32]) {
    let values = answers.estimates.iter().flat_map(|it| [it.value, it.left, it.right]);
    (values.map(|value| (!value.is_nan()).then_some(value)).collect(), &answers.fired)
}

/// The scalar program is what a microcontroller runs.
fn scalar_answers(rules: &RuleBase, rows: &[f32]) -> Answers {
    let compiled = rules.compile();
    let program = Program::new(compiled.program().words()).unwrap();
    let (mut scratch, mut answers) = (vec![f32::NAN; program.scratch_len()], Answers::default());
    for row in rows.chunks(program.input_count()) {
        let mut estimates = vec![Estimate::default(); program.output_count()];
        answers.fired.push(program.evaluate(row, &mut scratch, &mut estimates));
        answers.estimates.extend(estimates);
    }
    answers
}

/// A staged batch is sorted on the processor. On the GPU it has the quickest kernel that suits the rules:
/// most of the first case's are unrolled, its tenth spills, and the second case's overlap.
fn gives_those_bits_in_a_batch(make: MakeEngine) {
    for (case, systems) in [(random::cornered as Case, 30), (random::twice_crowded, 2)] {
        for seed in 0..systems {
            let (rules, mut rows) = case(seed, 1001);
            rows.iter_mut().skip(50).step_by(97).for_each(|x| *x = f32::NAN);
            let (mut engine, expected) = (make(&rules), scalar_answers(&rules, &rows));
            let mut staged = engine.stage(&rows).unwrap();
            staged.run().unwrap();
            assert!(
                comparable(staged.answers().unwrap()) == comparable(&expected),
                "seed {seed} of {systems}"
            );
        }
    }
}

/// Every `staged`th system is also staged.
fn gives_the_bits_of_the_scalar_program(make: MakeEngine, staged: u64) {
    for (case, systems) in [
        (random::plain as Case, 40),
        (random::crowded, 4),
        (random::jumpy, 120),
        (random::spread, 30),
    ] {
        // The sizes end inside a vector, and reach the threaded and the device-buffer paths.
        for (seed, count) in (0..systems).zip([1, 23, 257, 100, 0, 2051].into_iter().cycle()) {
            let (rules, mut rows) = case(seed, count);
            rows.iter_mut().skip(50).step_by(97).for_each(|x| *x = f32::NAN);
            let expected = scalar_answers(&rules, &rows);
            assert!(
                comparable(&answers(make(&rules), &rows)) == comparable(&expected),
                "seed {seed} of {systems}"
            );
            if seed.is_multiple_of(staged) {
                gives_values_and_propagates_nan(make, &rules, &rows, &expected);
                let mut engine = make(&rules);
                let mut staged = engine.stage(&rows).unwrap();
                staged.run().unwrap();
                assert!(
                    comparable(staged.answers().unwrap()) == comparable(&expected),
                    "seed {seed} of {systems}, staged"
                );
            }
        }
    }
}

fn gives_values_and_propagates_nan(
    make: MakeEngine,
    rules: &RuleBase,
    rows: &[f32],
    whole: &Answers,
) {
    // So many copies make several chunks on any back end.
    let copies = if rows.len() > 2000 && rules.rules().len() < 50 { 150 } else { 1 };
    let (rows, outputs) = (rows.repeat(copies), rules.outputs().len());
    let (mut engine, mut values) =
        (make(rules).propagating_nan(), vec![7.0; whole.estimates.len() * copies]);
    engine.evaluate_values(Rows::Single(&rows), &mut values).unwrap();
    let (doubles, mut ends) =
        (Vec::from_iter(rows.iter().map(|&it| it.into())), vec![[7.0; 2]; values.len()]);
    engine.evaluate_intervals(Rows::Double(&doubles), &mut ends).unwrap();
    let blanked = answers(engine, &rows);
    for (at, (value, estimate)) in values.into_iter().zip(&blanked.estimates).enumerate() {
        let row = &rows[at / outputs * rules.inputs().len()..][..rules.inputs().len()];
        let has_gap = row.iter().any(|it| it.is_nan());
        let expected = whole.estimates[at % whole.estimates.len()];
        for (got, expected) in [
            (value, expected.value),
            (estimate.right, expected.right),
            (ends[at][0], expected.left),
            (ends[at][1], expected.right),
        ] {
            assert!(if has_gap || expected.is_nan() { got.is_nan() } else { got == expected });
        }
        let fired = whole.fired[at / outputs % whole.fired.len()];
        assert_eq!(blanked.fired[at / outputs], if has_gap { 0 } else { fired });
    }
}

#[test]
fn the_reference_is_right() {
    gives_the_known_answers(&on(Backend::Reference));
}

#[test]
fn an_output_is_left_unreduced_only_if_it_is_no_less_than_its_ceiling() {
    let (rng, mut skipped) = (&mut ChaCha8Rng::seed_from_u64(0), 0);
    for (rules, rows) in (0..200).map(|seed| random::plain(seed, 40)) {
        let compiled = rules.compile();
        let (program, count) = (compiled.program(), rules.outputs().len());
        let scratch = &mut vec![0.0; program.scratch_len()];
        let [mut whole, mut capped] = [(); 2].map(|()| vec![Estimate::default(); count]);
        for row in rows.chunks(program.input_count()) {
            let ceilings =
                rules.outputs().iter().map(|it| Some(rng.random_range(it.range()) as f32));
            let ceilings = Vec::from_iter(ceilings);
            program.evaluate(row, scratch, &mut whole);
            program.evaluate_below(row, &ceilings, scratch, &mut capped);
            for ((whole, capped), ceiling) in whole.iter().zip(&capped).zip(ceilings) {
                if capped.value.to_bits() != whole.value.to_bits() {
                    assert!(Some(capped.value) == ceiling && capped.value <= whole.left);
                    skipped += 1;
                }
            }
        }
    }
    assert!(skipped > 500, "{skipped}");
}

#[test]
fn every_instruction_set_is_right() {
    // On aarch64 the baseline is NEON again, and emulating that twice is slow.
    let count = if cfg!(target_arch = "aarch64") { 1 } else { usize::MAX };
    for simd in Simd::available().into_iter().take(count) {
        println!("checking {simd}");
        let make = |rules: &RuleBase| Engine::with_simd(rules, simd);
        gives_the_known_answers(&make);
        gives_the_bits_of_the_scalar_program(&make, 7);
        gives_those_bits_in_a_batch(&make);
    }
}

#[test]
fn cpu_matches_the_reference_on_random_systems() {
    matches_the_reference(&on(Backend::Cpu));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_gives_the_known_answers() {
    gives_the_known_answers(&on(Backend::Cuda));
}

/// Staging compiles a kernel for the system.
#[test]
#[ignore = "needs a GPU"]
fn gpu_gives_the_bits_of_the_scalar_program() {
    gives_the_bits_of_the_scalar_program(&on(Backend::Cuda), 7);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_gives_those_bits_in_a_batch() {
    gives_those_bits_in_a_batch(&on(Backend::Cuda));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_matches_the_reference_on_random_systems() {
    matches_the_reference(&on(Backend::Cuda));
}

#[test]
fn a_damaged_program_is_refused_or_runs_within_its_bounds() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    let (mut refused, mut ran) = (0, 0);
    for seed in 0..24 {
        let compiled = [random::plain, random::jumpy, random::spread][seed as usize % 3](seed, 0)
            .0
            .with_samples(64)
            .unwrap()
            .compile();
        for _ in 0..2000 {
            let mut words = compiled.program().words().to_vec();
            let at = rng.random_range(0..words.len().min(600));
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
