//! Times a rule base, in batches and one row at a time.

pub(super) mod measure;
pub(super) mod workload;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::json;
use sidestep_data::report::{Report, counted, rounded};
use sidestep_fuzzy::{Backend, Engine, RuleBase, Simd};

use self::workload::Workload;
use super::Options;

/// How inference is timed.
pub struct Settings<'a> {
    /// The name of the cpu back end's instruction set, if not the widest.
    pub simd: Option<&'a str>,
    /// How long each figure is measured for.
    pub each: Duration,
    /// The seed and the back end.
    pub options: Options,
}

impl Settings<'_> {
    /// The back end, which is the GPU if there is one and nothing says otherwise.
    pub(super) fn backend(&self) -> Backend {
        self.options.backend(if self.simd.is_some() { Duration::ZERO } else { Duration::MAX })
    }

    /// `rules` on `backend`, and what that runs on.
    pub(super) fn engine(&self, rules: &RuleBase, backend: Backend) -> Result<(Engine, String)> {
        let is_named =
            |simd: &Simd| self.simd.is_none_or(|name| name.eq_ignore_ascii_case(&simd.to_string()));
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

/// Its rows are those of the table `inputs`, or else uniformly random ones.
pub fn run(rules: &RuleBase, inputs: Option<&Path>, settings: &Settings) -> Result<Report> {
    let mut workload = match inputs {
        Some(path) => Workload::read(rules, path)?,
        None => Workload::random(rules, settings.options.seed),
    };
    let (backend, each) = (settings.backend(), settings.each);
    let (mut engine, device) = settings.engine(rules, backend)?;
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
    Ok(Report::new(json, text))
}
