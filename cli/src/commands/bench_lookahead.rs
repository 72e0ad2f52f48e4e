//! `sidestep bench lookahead`.

use std::path::PathBuf;

use anyhow::Result;
use clap::value_parser;
use sidestep_formats::read_robot;
use sidestep_navigation::Work;
use sidestep_sim::bench;

use crate::Aim;
use crate::flags::{Common, RulesFlag};
use crate::pilots::rollouts_backend;

#[derive(clap::Args)]
pub struct Args {
    /// The rollouts on each tick
    #[arg(long, value_name = "N", default_value_t = Work::USUAL.rollouts as u32)]
    #[arg(value_parser = value_parser!(u32).range(1..=Work::MAX.rollouts as i64))]
    rollouts: u32,
    /// The steps of each
    #[arg(long, value_name = "N", default_value_t = Work::USUAL.steps)]
    #[arg(value_parser = value_parser!(u32).range(1..=i64::from(Work::MAX.steps)))]
    steps: u32,
    /// How many ticks to time, at least
    #[arg(long, value_name = "N", default_value_t = 1000)]
    #[arg(value_parser = value_parser!(u32).range(1..=1_000_000))]
    ticks: u32,
    /// jackal, burger, rover, sonar-ring, three-sonar, or a robot file
    #[arg(long, default_value = "jackal", value_name = "NAME|FILE")]
    robot: PathBuf,
    #[command(flatten)]
    rules: RulesFlag,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let Args { rollouts, steps, ticks, .. } = *args;
    let (robot, backend) = (read_robot(&args.robot)?, rollouts_backend(common, rollouts, steps));
    let rules = args.rules.load_for_steering(&robot.name)?;
    common.report(bench::lookahead(
        (robot, rules),
        [rollouts, steps],
        ticks,
        (backend, common.seed),
    )?)
}
