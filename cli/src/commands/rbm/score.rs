//! `sidestep rbm score`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sidestep_data::Dataset;
use sidestep_data::report::brief;
use sidestep_device::{Backend, Workload};
use sidestep_formats::OutputFile;
use sidestep_rbm::dbn::{MAX_ENUMERATED, Model, Rows, Scores, Scoring};

use super::{Subject, backend_for_passes, open_model, open_rows, run_to_end};
use crate::Aim;
use crate::flags::Common;
use crate::jobs::{Job, Via, Watch};
use crate::output::files::{Output, check_outputs};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// Write the figures of each row
    #[arg(long, value_name = "FILE.csv")]
    out: Option<Output>,
    #[command(flatten)]
    via: Via,
}

#[derive(Serialize, Deserialize)]
pub struct ScoreJob {
    model: Model,
    rows: Dataset,
}

impl Job for ScoreJob {
    const KIND: &str = "rbm-score/2";
    type Output = Scores;

    fn run(self, common: &Common, watch: Watch) -> Result<(Scores, Backend)> {
        let Self { model, rows } = self;
        model.check()?;
        let backend = backend_for_passes(&model, rows.count(), common);
        Ok((Scoring::new(&model, &rows, backend)?.run(|progress| watch(progress, ""))?, backend))
    }
}

pub fn run(Args { subject, out, via }: &Args, common: &Common) -> Result<Aim> {
    check_outputs([out])?;
    let model = open_model(&subject.model)?;
    ensure!(model.sensors.is_none(), "{} is for `rbm repair`", subject.model.display());
    let job = ScoreJob { model, rows: open_rows(&subject.data, via)? };
    let (scores, backend) = run_to_end(job, via, common).with_context(|| subject.name())?;
    out.as_deref().map(|out| write(out, &scores)).transpose()?;

    let rows = scores.free_energies.len();
    let mean = |figures: &[f64]| figures.iter().sum::<f64>() / rows as f64;
    let (energy, error) = (mean(&scores.free_energies), mean(&scores.reconstruction_errors));
    let likelihood = scores.log_partition.map(|log_partition| -energy - log_partition);
    let json = json!({
        "rows": rows,
        "log_likelihood": likelihood,
        "free_energy": energy,
        "reconstruction_error": error,
        "backend": backend.to_string(),
    });
    let likelihood = match likelihood {
        Some(nats) => format!("{nats:.2}, exactly"),
        None => format!(
            "unknown: it takes one dense layer of up to {MAX_ENUMERATED}, on binary or gaussian \
             values"
        ),
    };
    let text = format!(
        "The means over {rows} rows, on {backend}:\n  \
         log-likelihood        {likelihood}\n  \
         free energy           {energy:.2}\n  \
         reconstruction error  {}",
        brief(error)
    );
    common.print(&json, &text)
}

fn write(path: &Path, scores: &Scores) -> Result<()> {
    let mut file = OutputFile::create(path)?;
    let last = if scores.log_partition.is_some() { ",log_likelihood" } else { "" };
    file.write(format_args!("free_energy,reconstruction_error{last}\n"))?;
    for (&energy, &error) in scores.free_energies.iter().zip(&scores.reconstruction_errors) {
        let last = scores.log_partition.map(|it| format!(",{}", (-energy - it) as f32));
        file.write(format_args!(
            "{},{}{}\n",
            energy as f32,
            error as f32,
            last.unwrap_or_default()
        ))?;
    }
    Ok(file.finish()?)
}
