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
    /// In place of one robot, run this many drives of random ones, among legs, panels and dark things.
    /// Only the drives that fail are traced
    #[arg(long, value_name = "DRIVES", value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    #[arg(conflicts_with_all = ["worlds", "thickets", "count", "pairs", "robot", "conditions", "noise", "fault", "brakes", "timeout"])]
    random: Option<u32>,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    if let Some(drives) = args.random {
        let trace_dir = args.traces.trace_dir.as_deref();
        return common.report(bench::random_robots(drives as usize, trace_dir, &common.bench())?);
    }
    let (drive, _) = args.robot.drive(&RulesFlag::new(None, None), PilotChoice::Host)?;
    let courses = args.worlds.load(&drive.robot, true, Some(args.timeout), common.seed)?;
    common.report(bench::guard(
        &drive,
        &courses,
        args.traces.trace_dir.as_deref(),
        &common.bench(),
    )?)
}
