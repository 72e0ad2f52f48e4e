//! `sidestep bench sensors`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use sidestep_sim::bench;

use super::rbm::scans::Scans;
use super::replay::LogFlags;
use crate::Aim;
use crate::flags::Common;

#[derive(clap::Args)]
pub struct Args {
    /// A log of sound sensors, in any format that `replay` takes
    log: PathBuf,
    #[command(flatten)]
    flags: LogFlags,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let scans = Scans::read(&args.log, &args.flags)?.ranges;
    common.report(
        bench::sensors(scans, &common.bench()).with_context(|| args.log.display().to_string())?,
    )
}
