//! `sidestep bench batch`.

use anyhow::Result;
use clap::value_parser;
use sidestep_sim::bench;

use crate::Aim;
use crate::flags::{Common, PilotChoice, RobotFlags, RulesFlag};
use crate::worlds::Worlds;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    worlds: Worlds,
    #[command(flatten)]
    robot: RobotFlags,
    #[command(flatten)]
    rules: RulesFlag,
    /// How many drives to time, taking the worlds in turn [default: 2097152 on cuda, or else 512]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1 << 24))]
    drives: Option<u32>,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let drive = args.robot.drive(&args.rules, PilotChoice::Onboard)?;
    let courses = args.worlds.load(&drive.0.robot, false, None, common.seed)?;
    common.report(bench::batch(drive, &courses, args.drives, &common.bench())?)
}
