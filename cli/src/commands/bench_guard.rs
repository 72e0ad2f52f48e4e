//! `sidestep bench guard`.

use anyhow::Result;
use sidestep_sim::bench;

use crate::Aim;
use crate::flags::{Common, PilotChoice, RobotFlags, RulesFlag, seconds};
use crate::worlds::{Traces, Worlds};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    worlds: Worlds,
    #[command(flatten)]
    traces: Traces,
    #[command(flatten)]
    robot: RobotFlags,
    /// How long each drive lasts
    #[arg(long, value_name = "SECONDS", default_value_t = 30.0, value_parser = seconds)]
    timeout: f32,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let (drive, _) = args.robot.drive(&RulesFlag::new(None, None), PilotChoice::Host)?;
    let courses = args.worlds.load(&drive.robot, true, Some(args.timeout), common.seed)?;
    common.report(bench::guard(
        &drive,
        &courses,
        args.traces.trace_dir.as_deref(),
        &common.bench(),
    )?)
}
