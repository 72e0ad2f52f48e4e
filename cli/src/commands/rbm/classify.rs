//! `sidestep rbm classify`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sidestep_data::report::share;
use sidestep_data::{Dataset, read_labels};
use sidestep_device::{Backend, Workload};
use sidestep_rbm::dbn::{Classifying, Model, Rows};

use super::{Subject, backend_for_passes, open_model, open_rows, run_to_end};
use crate::Aim;
use crate::flags::Common;
use crate::jobs::{Job, Via, Watch};
use crate::output::files::{Output, check_outputs, write_labels};

/// A person is shown the counts of only so many classes.
const MAX_LISTED: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// The right labels, to measure the accuracy by
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Write each row's label, one on a line
    #[arg(long, value_name = "FILE")]
    out: Option<Output>,
    #[command(flatten)]
    via: Via,
}

#[derive(Serialize, Deserialize)]
pub struct ClassifyJob {
    model: Model,
    rows: Dataset,
}

impl Job for ClassifyJob {
    const KIND: &str = "rbm-classify/2";
    type Output = Vec<i32>;

    fn run(self, common: &Common, watch: Watch) -> Result<(Vec<i32>, Backend)> {
        let Self { model, rows } = self;
        model.check()?;
        let backend = backend_for_passes(&model, rows.count(), common);
        Ok((
            Classifying::new(&model, &rows, backend)?.run(|progress| watch(progress, ""))?,
            backend,
        ))
    }
}

pub fn run(Args { subject, labels, out, via }: &Args, common: &Common) -> Result<Aim> {
    check_outputs([out])?;
    let (model, rows) = (open_model(&subject.model)?, open_rows(&subject.data, via)?);
    let truth = labels.as_deref().map(|path| right_labels(path, rows.count())).transpose()?;
    let (found, backend) =
        run_to_end(ClassifyJob { model, rows }, via, common).with_context(|| subject.name())?;
    out.as_deref().map(|out| write_labels(out, &found)).transpose()?;

    let mut counts = BTreeMap::<i32, usize>::new();
    found.iter().for_each(|&label| *counts.entry(label).or_default() += 1);
    let correct = truth.map(|truth| truth.iter().zip(&found).filter(|(a, b)| a == b).count());
    let json = json!({
        "rows": found.len(),
        "correct": correct,
        "accuracy": correct.map(|correct| correct as f64 / found.len() as f64),
        "counts": counts,
        "backend": backend.to_string(),
    });
    let mut text = match correct {
        Some(correct) => format!("{} are right, on {backend}.\n", share(correct, found.len())),
        None => format!("Labelled {} rows, on {backend}.\n", found.len()),
    };
    text += "     label      rows\n";
    text.extend(
        counts.iter().take(MAX_LISTED).map(|(label, rows)| format!("{label:>10}{rows:>10}\n")),
    );
    text += if counts.len() > MAX_LISTED { "       ..." } else { "" };
    common.print(&json, &text)
}

fn right_labels(path: &Path, rows: usize) -> Result<Vec<i32>> {
    let labels = read_labels(path)?;
    let count = labels.len();
    ensure!(count == rows, "{}: it has {count} labels, but there are {rows} rows", path.display());
    Ok(labels)
}
