//! `sidestep bench fleet`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{ValueEnum, value_parser};
use sidestep_formats::read_robot;
use sidestep_sim::bench::fleet::{self, Settings};

use crate::Aim;
use crate::flags::{Common, PilotChoice};

#[derive(clap::Args)]
pub struct Args {
    /// How many robots
    #[arg(long, value_name = "N", default_value_t = 200)]
    #[arg(value_parser = value_parser!(u32).range(1..=900))]
    robots: u32,
    /// For how long they are measured
    #[arg(long, value_name = "S", default_value_t = 60)]
    #[arg(value_parser = value_parser!(u32).range(1..=86_400))]
    seconds: u32,
    /// A preset or a robot file, of which that many must fit in one core
    #[arg(long, default_value = "burger", value_name = "NAME|FILE")]
    robot: PathBuf,
    /// Who steers; the onboard pilot gets no commands to time
    #[arg(long, default_value = "host", ignore_case = true)]
    pilot: PilotChoice,
    /// A command for the daemon to run meanwhile, on the same back end, again whenever it ends
    #[arg(last = true, value_name = "JOB")]
    job: Vec<String>,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let (&Args { robots, seconds, pilot, ref job, .. }, robot) = (args, read_robot(&args.robot)?);
    ensure!(
        pilot != PilotChoice::Onboard,
        "the daemon sends the onboard pilot no commands, so there is nothing to time"
    );
    let (program, pilot) =
        (&sidestep_formats::invocation::program()?, pilot.to_possible_value().unwrap_or_default());
    let settings = Settings { program, robot, robots, seconds, pilot: pilot.get_name(), job };
    common.report(fleet::run(&settings, common.steering_backend(), common.seed)?)
}
