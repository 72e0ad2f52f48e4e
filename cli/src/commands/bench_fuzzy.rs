//! `sidestep bench fuzzy`.

#[cfg(feature = "papers")]
mod grid;
mod measure;
#[cfg(feature = "papers")]
mod paper;
mod workload;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde_json::json;
use sidestep_fuzzy::{Backend, Engine, RuleBase, Simd};

use self::workload::Workload;
use crate::Aim;
use crate::flags::{Common, RulesFlag};
#[cfg(feature = "papers")]
use crate::output::files::Output;
use crate::output::{counted, rounded};

const RULES_HELP: &str =
    "A rule base: a file, or a preset robot's name for its tuned rules [default: untuned]";

#[derive(clap::Args)]
#[command(mut_arg("rules", |flag| flag.help(RULES_HELP)), mut_arg("bind", |flag| flag.hide(true)))]
pub struct Args {
    #[command(flatten)]
    rules: RulesFlag,
    /// The points at which each output is sampled [default: the rule base's own]
    #[arg(long, value_name = "N")]
    samples: Option<usize>,
    /// A table of inputs, repeated to fill a batch [default: uniformly random ones]
    #[arg(long, value_name = "FILE.csv")]
    inputs: Option<PathBuf>,
    /// The cpu back end's instruction set, as `doctor` names it [default: the widest]
    #[arg(long, value_name = "NAME")]
    simd: Option<String>,
    /// How long each figure is measured for [default: 1000, or 100 with --paper]
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(1..=60_000))]
    each_ms: Option<u64>,
    /// Time Ngo et al.'s grid of sizes, with their own pipelines beside ours
    #[arg(long, conflicts_with_all = ["rules", "bind", "inputs"])]
    #[cfg(feature = "papers")]
    paper: bool,
    /// Where to plot that [default: sidestep-paper.svg]
    #[arg(long, value_name = "FILE.svg", requires = "paper")]
    #[cfg(feature = "papers")]
    picture: Option<Output>,
}

impl Args {
    /// The back end, which is the GPU if there is one and no flag says otherwise.
    fn backend(&self, common: &Common) -> Backend {
        common.backend(if self.simd.is_some() { Duration::ZERO } else { Duration::MAX })
    }

    /// `rules` on `backend`, and what that runs on.
    fn engine(&self, rules: &RuleBase, backend: Backend) -> Result<(Engine, String)> {
        let is_named = |simd: &Simd| {
            self.simd.as_ref().is_none_or(|name| name.eq_ignore_ascii_case(&simd.to_string()))
        };
        let simd = Simd::available().into_iter().find(is_named).ok_or_else(|| {
            anyhow!("--simd: this processor has no such instruction set; see `sidestep doctor`")
        })?;
        let threads = match rayon::current_num_threads() {
            1 => "one thread".into(),
            count => format!("{count} threads"),
        };
        Ok(match backend {
            Backend::Cpu => (Engine::with_simd(rules, simd), format!("{simd}, {threads}")),
            Backend::Cuda => {
                (Engine::new(rules, backend)?, sidestep_device::Gpu::get()?.name.clone())
            }
            _ => (Engine::new(rules, backend)?, "one thread".into()),
        })
    }
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    #[cfg(feature = "papers")]
    if args.paper {
        return paper::run(args, common);
    }
    let mut rules = args.rules.load()?;
    if let Some(samples) = args.samples {
        rules = rules.with_samples(samples).context("--samples")?;
    }
    let mut workload = match &args.inputs {
        Some(path) => Workload::read(&rules, path)?,
        None => Workload::random(&rules, common.seed),
    };
    let (backend, each) =
        (args.backend(common), Duration::from_millis(args.each_ms.unwrap_or(1000)));
    let (mut engine, device) = args.engine(&rules, backend)?;
    let batch = measure::batches(&mut engine, &mut workload, each)?;
    let calls = measure::calls(&mut engine, &mut workload, each)?;
    let [p50, p99] = [50, 99].map(|percent| rounded(calls.percentile_us(percent)));

    let (rule_count, outputs, samples) =
        (rules.rules().len(), rules.outputs().len(), rules.samples());
    let json = json!({
        "backend": backend.to_string(),
        "device": device,
        "rules": rule_count,
        "outputs": outputs,
        "samples": samples,
        "batch": batch.rows,
        "evals_per_s": batch.per_s.round(),
        "evals_per_s_with_copies": batch.per_s_with_copies.round(),
        "latency_us_p50": p50,
        "latency_us_p99": p99,
        "max_error": batch.error,
    });
    let copies = if backend == Backend::Cuda {
        format!(" with the data resident, {:.4} M/s with copies", batch.per_s_with_copies / 1e6)
    } else {
        String::new()
    };
    let (rule_count, outputs) = (counted(rule_count, "rule"), counted(outputs, "output"));
    let text = format!(
        "{rule_count}, {outputs} of {samples} samples, on {backend} ({device})\n  \
         batches  {:.4} M evaluations/s{copies}\n  \
         one row  {p50:.2} µs (p99 {p99:.2} µs)\n  \
         checked  within {:.1e} of the range of the reference",
        batch.per_s / 1e6,
        batch.error,
    );
    common.print(&json, &text)?;
    Ok(Aim::Met)
}
