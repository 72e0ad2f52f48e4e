//! `sidestep calibrate`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sidestep_formats::{OutputFile, amend_robot};
use sidestep_replay::Calibration;

use super::replay::LogFlags;
use crate::Aim;
use crate::flags::Common;
use crate::output::files::Output;

#[derive(clap::Args)]
#[command(mut_arg("robot", |flag| flag.required(true).help("The robot as it is known so far: a preset, or a file")))]
pub struct Args {
    /// A log with scans, odometry and commands, such as that of `drive --pilot calibration --record`
    log: PathBuf,
    #[command(flatten)]
    reading: LogFlags,
    /// Write the robot's file, with what was measured
    #[arg(long, value_name = "ROBOT.toml")]
    out: Option<Output>,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    args.out.as_deref().map(OutputFile::check).transpose()?;
    let (log, robot) =
        (args.reading.open(&args.log)?, args.reading.robot.as_deref().unwrap_or(Path::new("")));
    let calibration = Calibration::of(&log).with_context(|| args.log.display().to_string())?;
    let mut report = calibration.report();
    if let Some(out) = args.out.as_deref() {
        OutputFile::save(out, amend_robot(robot, &calibration.amendments())?)?;
        report.add("out", out.display());
    }
    common.report(report)
}
