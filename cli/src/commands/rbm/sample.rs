//! `sidestep rbm sample`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::value_parser;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sidestep_data::{Points, Tiles, write_points};
use sidestep_device::{Backend, Workload};
use sidestep_formats::OutputFile;
use sidestep_formats::paths::has_extension;
use sidestep_rbm::dbn::{Draw, Matrix, Model, Sampling};

use super::{backend_for_passes, open_model, run_to_end};
use crate::Aim;
use crate::flags::Common;
use crate::jobs::{Job, Via, Watch};
use crate::output::files::Output;

#[derive(clap::Args)]
pub struct Args {
    /// What `rbm train` wrote
    model: PathBuf,
    /// Where to write them: a .png, a .csv or a .npy
    #[arg(long, value_name = "FILE")]
    out: Output,
    /// How many
    #[arg(long, value_name = "N", default_value_t = 64)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    count: u32,
    /// The Gibbs steps that each takes from its random start
    #[arg(long, value_name = "N", default_value_t = 1000)]
    steps: u32,
    #[command(flatten)]
    via: Via,
}

#[derive(Serialize, Deserialize)]
pub struct SampleJob {
    model: Model,
    draw: Draw,
}

impl Job for SampleJob {
    const KIND: &str = "rbm-sample/2";
    type Output = Matrix;

    fn run(self, common: &Common, watch: Watch) -> Result<(Matrix, Backend)> {
        let Self { model, draw } = self;
        model.check()?;
        let backend =
            backend_for_passes(&model, draw.count.saturating_mul(draw.steps as usize), common);
        Ok((Sampling::new(&model, draw, backend)?.run(|progress| watch(progress, ""))?, backend))
    }
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let Args { out, count, steps, .. } = args;
    let is_known = ["png", "csv", "npy"].iter().any(|end| has_extension(out, end));
    ensure!(is_known, "--out must end in .png, .csv or .npy");
    OutputFile::check(out)?;
    let (model, is_png) = (open_model(&args.model)?, has_extension(out, "png"));
    let draw =
        Draw { count: *count as usize, steps: *steps, gives_means: is_png, seed: common.seed };
    let (samples, backend) =
        run_to_end(SampleJob { model: model.clone(), draw }, &args.via, common)?;
    if is_png {
        Tiles::of_samples(&model, &samples).write(out)?;
    } else {
        write_points(out, &Points { columns: samples.columns, values: samples.values })?;
    }
    let json = json!({ "samples": count, "steps": steps, "backend": backend.to_string() });
    let out = out.display();
    common.print(
        &json,
        &format!("Wrote {count} samples to {out}, after {steps} Gibbs steps on {backend}."),
    )
}
