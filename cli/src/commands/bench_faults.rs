//! `sidestep bench faults`.

use anyhow::Result;
use clap::value_parser;
use sidestep_sim::bench;

use crate::Aim;
use crate::flags::{Common, PilotChoice, RobotFlags, RulesFlag, seconds};
use crate::worlds::Worlds;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    worlds: Worlds,
    #[command(flatten)]
    robot: RobotFlags,
    #[command(flatten)]
    rules: RulesFlag,
    /// How often each world is driven, with other faults each time
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = value_parser!(u16).range(1..))]
    repeats: u16,
    /// The time allowed for each drive
    #[arg(long, value_name = "SECONDS", default_value_t = 40.0, value_parser = seconds)]
    timeout: f32,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let drive = args.robot.drive(&args.rules, PilotChoice::Host)?;
    let courses = args.worlds.load(&drive.0.robot, false, Some(args.timeout), common.seed)?;
    common.report(bench::faults(&drive, &courses, args.repeats, &common.bench())?)
}
