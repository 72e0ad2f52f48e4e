//! `sidestep bench locate`.

use std::path::PathBuf;

use anyhow::Result;
use clap::value_parser;
use sidestep_sim::bench;

use crate::Aim;
use crate::flags::{Common, PilotChoice, RobotFlags, RulesFlag};

#[derive(clap::Args)]
pub struct Args {
    /// A ROS map, which is the world too
    #[arg(value_name = "MAP.yaml")]
    map: PathBuf,
    #[command(flatten)]
    robot: RobotFlags,
    /// How many seeded places the robot is put at
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u16).range(1..))]
    trials: u16,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let drive = args.robot.drive(&RulesFlag::new(None, None), PilotChoice::Host)?;
    common.report(bench::locate(drive, &args.map, args.trials.into(), &common.bench())?)
}
