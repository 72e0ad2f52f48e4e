//! `sidestep rbm train`.

mod flags;
mod job;
mod report;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use sidestep_data::{Tiles, read_labels, read_model, write_model};
use sidestep_formats::OutputFile;
use sidestep_formats::paths::has_extension;
use sidestep_rbm::dbn::{Design, Input, Model, Rows, sensors};

use self::flags::{Epochs, Recipe};
use self::job::Data;
pub use self::job::TrainJob;
use super::scans::Scans;
use super::{open_rows, run_with_bar};
use crate::Aim;
use crate::commands::replay::LogFlags;
use crate::flags::{Common, seconds};
use crate::jobs::{Interrupt, Via};
use crate::output::files::{Output, check_outputs};

const NOT_FOR_SCANS: [&str; 2] = ["labels", "visible"];

#[derive(clap::Args)]
// Clap excuses a required flag that is in conflict with a given one.
#[command(mut_group("LogFlags", |it| it.requires("scans").conflicts_with_all(NOT_FOR_SCANS)))]
pub struct Args {
    /// The rows or images to learn from: IDX, .npy or CSV; or with --scans, a log
    data: PathBuf,
    /// The model to write
    #[arg(long, value_name = "FILE.safetensors")]
    out: Output,
    /// A whole number for each row, to fine-tune a classifier on
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Draw the first layer's weights
    #[arg(long, value_name = "FILE.png")]
    filters: Option<Output>,
    /// Go on training the model that --out names, with its own settings and seed
    #[arg(long, conflicts_with = "Recipe")]
    resume: bool,
    /// Stop after this long, with a model that can be resumed
    #[arg(long, value_parser = seconds)]
    seconds: Option<f32>,
    #[command(flatten)]
    via: Via,
    #[command(flatten, next_help_heading = "Learning")]
    epochs: Epochs,
    #[command(flatten)]
    recipe: Recipe,
    /// Learn a robot's normal ranges from a log, for `rbm repair`
    #[arg(long, conflicts_with_all = NOT_FOR_SCANS, help_heading = "Sensors")]
    scans: bool,
    #[command(flatten, next_help_heading = "Sensors")]
    log: LogFlags,
}

impl Args {
    /// The model that --resume both reads and writes.
    pub fn rewritten(&self) -> Option<&Path> {
        self.resume.then_some(&self.out)
    }

    fn check(&self) -> Result<()> {
        ensure!(
            self.filters.as_deref().is_none_or(|path| has_extension(path, "png")),
            "--filters needs a name that ends in .png"
        );
        OutputFile::check(&self.out)?;
        check_outputs([&self.filters])
    }

    fn load(&self) -> Result<Data> {
        if self.scans {
            return Ok(Data::Scans(Scans::read(&self.data, &self.log)?.ranges));
        }
        let labels = self.labels.as_deref().map(read_labels).transpose()?;
        Ok(Data::Rows { rows: open_rows(&self.data, &self.via)?, labels })
    }

    fn new_model(&self, data: &Data, seed: u64) -> Result<Model> {
        let settings = self.recipe.settings(data.rows().count(), seed);
        Ok(match data {
            Data::Scans(scans) => {
                sensors::model(scans, &self.recipe.layers_or(sensors::USUAL_DESIGN), settings)?
            }
            Data::Rows { rows, .. } => {
                let input = Input::fit(rows, rows.axes(), self.recipe.visible())?;
                let designs = self.recipe.layers_or(Design::usual(rows.columns()));
                Model::new(input, &designs, settings)?
            }
        })
    }

    /// The model that --resume goes on with.
    fn old_model(&self) -> Result<Model> {
        let (model, out) = (read_model(&self.out)?, self.out.display());
        let (is_of_log, is_tuned) = (model.sensors.is_some(), model.classifier.is_some());
        ensure!(is_of_log || !self.scans, "{out} did not learn from a log, so leave out --scans");
        ensure!(!is_of_log || self.scans, "{out} learnt from a log, so add --scans");
        ensure!(!is_tuned || self.labels.is_some(), "{out} is being fine-tuned, so add --labels");
        Ok(model)
    }
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    args.check()?;
    let old = args.resume.then(|| args.old_model()).transpose()?;
    let data = args.load()?;
    let name = || args.data.display().to_string();
    let mut model =
        old.map_or_else(|| args.new_model(&data, common.seed), Ok).with_context(name)?;
    args.epochs.apply(&mut model).with_context(|| args.out.display().to_string())?;

    let (rows, began, interrupt) = (data.rows().count(), Instant::now(), Interrupt::default());
    let job = TrainJob { model, data, seconds: args.seconds };
    let (trained, backend) =
        run_with_bar(job, &args.via, common, || interrupt.check()).with_context(name)?;
    let mut told = report::describe(&trained, rows, began.elapsed());
    told.add("backend", backend);
    write_model(&args.out, &trained.model)?;
    told.add("model", args.out.display());
    if let Some(path) = &args.filters {
        Tiles::of_filters(&trained.model).write(path)?;
        told.add("filters", path.display());
    }
    common.report(told)
}
