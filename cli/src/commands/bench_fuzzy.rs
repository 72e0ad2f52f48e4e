//! `sidestep bench fuzzy`.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;
use sidestep_fuzzy::{Answers, Backend, DeviceError, Engine, RuleBase, Simd};

use crate::Aim;
use crate::flags::{Common, RulesFlag};
use crate::output::rounded;

/// A batch is doubled until it takes this long, or has this many rows.
const BATCH_TIME: Duration = Duration::from_millis(50);
const MOST_ROWS: usize = 1 << 22;
/// Each figure comes from repeating a call for this long.
const MEASURE_FOR: Duration = Duration::from_secs(1);
/// How many rows are checked against the reference, and to what share of an output's range.
const CHECKED_ROWS: usize = 256;
const TOLERANCE: f64 = 1e-4;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rules: RulesFlag,
    /// The points at which each output is sampled [default: the rule base's own]
    #[arg(long, value_name = "N")]
    samples: Option<usize>,
    /// The cpu back end's instruction set, as `doctor` names it [default: the widest]
    #[arg(long, value_name = "NAME")]
    simd: Option<String>,
}

/// The sorted times of as many calls as fit [`MEASURE_FOR`].
fn timed(mut call: impl FnMut() -> Result<(), DeviceError>) -> Result<Vec<Duration>> {
    let (start, mut times) = (Instant::now(), Vec::new());
    while start.elapsed() < MEASURE_FOR || times.len() < 3 {
        let before = Instant::now();
        call()?;
        times.push(before.elapsed());
    }
    times.sort();
    Ok(times)
}

/// Checks rows from all over a batch against the reference. Returns the largest error.
fn check(rules: &RuleBase, rows: &[f32], answers: &Answers) -> Result<f64> {
    let batch =
        rows.chunks(rules.inputs().len()).zip(answers.estimates.chunks(rules.outputs().len()));
    let mut worst = 0.0_f64;
    for (row, estimates) in batch.step_by(answers.fired.len().div_ceil(CHECKED_ROWS)) {
        let (exact, _) = rules.evaluate(&row.iter().map(|&x| x.into()).collect::<Vec<f64>>());
        for ((exact, got), output) in exact.iter().zip(estimates).zip(rules.outputs()) {
            for (exact, got) in
                [(exact.value, got.value), (exact.left, got.left), (exact.right, got.right)]
            {
                let error = (exact - f64::from(got)).abs()
                    / (output.range().end() - output.range().start());
                ensure!(
                    error <= TOLERANCE,
                    "for the row {row:?}, `{}` is {got} but should be {exact}",
                    output.name()
                );
                worst = worst.max(error);
            }
        }
    }
    Ok(worst)
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let mut rules = args.rules.load()?;
    if let Some(samples) = args.samples {
        rules = rules.with_samples(samples).context("--samples")?;
    }
    let backend = common.backend(if args.simd.is_some() { Duration::ZERO } else { Duration::MAX });
    let is_named = |simd: &Simd| {
        args.simd.as_ref().is_none_or(|name| name.eq_ignore_ascii_case(&simd.to_string()))
    };
    let simd = Simd::available().into_iter().find(is_named);
    let simd = simd.ok_or_else(|| {
        anyhow!("--simd: this processor has no such instruction set; see `sidestep doctor`")
    })?;
    let (mut engine, device) = match backend {
        Backend::Cpu => (
            Engine::with_simd(&rules, simd),
            format!("{simd}, {} threads", rayon::current_num_threads()),
        ),
        Backend::Cuda => (Engine::new(&rules, backend)?, sidestep_device::Gpu::get()?.name.clone()),
        _ => (Engine::new(&rules, backend)?, "one thread".into()),
    };

    let (mut rng, inputs) = (ChaCha8Rng::seed_from_u64(common.seed), rules.inputs());
    let mut random = inputs.iter().cycle().map(|input| rng.random_range(input.range()) as f32);
    let (mut rows, mut answers): (Vec<f32>, _) =
        (random.by_ref().take(16 * inputs.len()).collect(), Answers::default());
    loop {
        let start = Instant::now();
        engine.evaluate(&rows, &mut answers)?;
        if answers.fired.len() >= MOST_ROWS
            || start.elapsed() >= BATCH_TIME && backend != Backend::Cuda
            || start.elapsed() >= MEASURE_FOR
        {
            break;
        }
        rows.extend(random.by_ref().take(rows.len()));
    }
    let count = answers.fired.len();
    let rate = |times: Vec<Duration>| (count as f64 / times[times.len() / 2].as_secs_f64()).round();

    let mut staged = engine.stage(&rows)?;
    staged.run()?;
    let error = check(&rules, &rows, staged.answers()?)?;
    let resident = rate(timed(|| staged.run())?);
    let with_copies = if backend == Backend::Cuda {
        rate(timed(|| engine.evaluate(&rows, &mut answers))?)
    } else {
        resident
    };
    let mut singles = rows.chunks(inputs.len()).cycle();
    let times = timed(|| engine.evaluate(singles.next().unwrap_or_default(), &mut answers))?;
    let [p50, p99] =
        [50, 99].map(|percent| rounded(1e6 * times[times.len() * percent / 100].as_secs_f64()));

    let (rule_count, outputs, samples) =
        (rules.rules().len(), rules.outputs().len(), rules.samples());
    let json = json!({
        "backend": backend.to_string(),
        "device": device,
        "rules": rule_count,
        "outputs": outputs,
        "samples": samples,
        "batch": count,
        "evals_per_s": resident,
        "evals_per_s_with_copies": with_copies,
        "latency_us_p50": p50,
        "latency_us_p99": p99,
        "max_error": error,
    });
    let copies = if backend == Backend::Cuda {
        format!(" with the data resident, {:.4} M/s with copies", with_copies / 1e6)
    } else {
        String::new()
    };
    let text = format!(
        "{rule_count} rules, {outputs} outputs of {samples} samples, on {backend} ({device})\n  \
         batches  {:.4} M evaluations/s{copies}\n  \
         one row  {p50:.2} µs (p99 {p99:.2} µs)\n  \
         checked  within {error:.1e} of the range of the reference",
        resident / 1e6
    );
    common.print(&json, &text)?;
    Ok(Aim::Met)
}
