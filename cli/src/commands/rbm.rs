//! `sidestep rbm`, and what its commands share.

mod classify;
mod repair;
mod sample;
pub mod scans;
mod score;
mod train;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use sidestep_data::{Dataset, read_model};
use sidestep_device::{Backend, Progress};
use sidestep_rbm::dbn::Model;

pub use self::classify::ClassifyJob;
pub use self::sample::SampleJob;
pub use self::score::ScoreJob;
pub use self::train::TrainJob;
use crate::Aim;
use crate::flags::Common;
use crate::jobs::{Job, Via, progress_bar};

/// Data that takes more than this goes to a temporary file.
const MAX_HELD_BYTES: usize = 256 << 20;
/// A pass up a layer is one of the five matrix products in a step of training.
const PASSES_PER_STEP: u32 = 5;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Train an RBM or a stack of them, and fine-tune it if there are labels
    Train(train::Args),
    /// Draw new rows from a model, as a picture or as a table
    Sample(sample::Args),
    /// Measure how well a model explains some rows
    Score(score::Args),
    /// Label rows with a fine-tuned model
    Classify(classify::Args),
    /// Flag the faulty sensors of a log, and fill in their ranges
    Repair(repair::Args),
}

pub fn run(command: &Command, common: &Common) -> Result<Aim> {
    match command {
        Command::Train(args) => train::run(args, common),
        Command::Sample(args) => sample::run(args, common),
        Command::Score(args) => score::run(args, common),
        Command::Classify(args) => classify::run(args, common),
        Command::Repair(args) => repair::run(args, common),
    }
}

/// A model, and the rows that it is to be used on.
#[derive(clap::Args)]
struct Subject {
    /// What `rbm train` wrote
    model: PathBuf,
    /// Rows like those that it learnt from: IDX, .npy or CSV
    data: PathBuf,
}

impl Subject {
    /// What a message calls them.
    fn name(&self) -> String {
        format!("{} with {}", self.data.display(), self.model.display())
    }
}

/// Reads a model to use it.
fn open_model(path: &Path) -> Result<Model> {
    let model = read_model(path)?;
    if !model.is_trained() {
        log::warn!(
            "{}: its training is not finished; `rbm train --resume` goes on",
            path.display()
        );
    }
    Ok(model)
}

/// Rows for a daemon stay in memory, since they are all sent to it.
fn open_rows(path: &Path, via: &Via) -> Result<Dataset> {
    let rows = Dataset::open(path, if via.is_given() { usize::MAX } else { MAX_HELD_BYTES })?;
    if rows.is_on_disk() {
        log::info!("{}: its rows are kept in a temporary file, and not in memory", path.display());
    }
    Ok(rows)
}

/// The back end for passing so many rows through `model`.
fn backend_for_passes(model: &Model, rows: usize, common: &Common) -> Backend {
    let times = model.layers.iter().map(|tier| tier.shape.training_time(rows as u64));
    common.backend(times.fold(Duration::ZERO, Duration::saturating_add) / PASSES_PER_STEP)
}

/// Runs a job behind a progress bar, until it is done or `check_interrupt` breaks.
fn run_with_bar<J: Job>(
    job: J,
    via: &Via,
    common: &Common,
    check_interrupt: impl Fn() -> ControlFlow<()>,
) -> Result<(J::Output, Backend)> {
    let bar = progress_bar();
    let result = via.run(job, common, &mut |Progress { done, total, .. }, note| {
        total.inspect(|&total| bar.set_length(total));
        bar.set_message(note.to_owned());
        bar.set_position(done);
        check_interrupt()
    });
    bar.finish_and_clear();
    result
}

/// Runs a job whose partial result would be of no use, so that Ctrl-C just ends it.
fn run_to_end<J: Job>(job: J, via: &Via, common: &Common) -> Result<(J::Output, Backend)> {
    run_with_bar(job, via, common, || ControlFlow::Continue(()))
}
