//! `sidestep bench batch`.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::value_parser;
use serde_json::json;
use sidestep_fuzzy::Backend;
use sidestep_pilot::Rulebook;
use sidestep_sim::{Conditions, Summary};
use sidestep_tune::batch::{Batch, Entrant, Flaws, Report, Trial};

use super::episodes::{Worlds, episode_seed, run_all};
use super::tune::flaws;
use crate::Aim;
use crate::flags::{Common, PilotChoice, RobotFlags, RulesFlag};
use crate::output::{rounded, share};

/// Two clocks that agree differ by less than this, which is half a step of the physics.
const SAME_TIME_S: f32 = 0.005;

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
    let (mut drive, rules) = args.robot.drive(&args.rules, PilotChoice::Onboard)?;
    let backend = common.backend(Duration::MAX);
    let conditions = std::mem::replace(&mut drive.conditions, Conditions::CLEAN);
    ensure!(conditions.fault.is_none(), "a batch has no failsafe, so it takes no --fault");
    let courses = args.worlds.load(&drive.robot, false, common.seed)?;
    let trials = |count: usize, flaws: Flaws| -> Vec<Trial> {
        let trial = |index: usize| {
            let (course, seed) = (index % courses.len(), episode_seed(common.seed, index) as u32);
            Trial { course: course as u32, seed, limit_s: courses[course].judging.timeout_s, flaws }
        };
        (0..count).map(trial).collect()
    };
    let (rule_base, bindings) = rules.parts();
    let entrants = [Entrant::new(rule_base)];

    let mut batch = Batch::new(&drive.robot, &courses, backend)?;
    let clean = batch.run(&entrants, bindings, &trials(courses.len(), Flaws::NONE))?;
    let simulated = run_all(
        courses.len(),
        || Ok(Rulebook::new(&rules, Backend::Cpu)?),
        |rulebook, index| Ok(drive.run(&courses[index], common.seed, rulebook, |_| {})?),
    )?;
    let agreeing = |agree: fn(&Report, &Summary) -> bool| {
        clean.iter().zip(&simulated).filter(|(report, summary)| agree(report, summary)).count()
    };
    let same_outcome = agreeing(|report, summary| report.outcome == summary.outcome);
    let same_time = agreeing(|report, summary| {
        report.outcome == summary.outcome && (report.time_s - summary.time_s).abs() < SAME_TIME_S
    });

    let usual = if backend == Backend::Cuda { 1 << 21 } else { 512 };
    let timed = trials(args.drives.unwrap_or(usual) as usize, flaws(&conditions));
    let start = Instant::now();
    let reports = batch.run(&entrants, bindings, &timed)?;
    let seconds = start.elapsed().as_secs_f64();
    let steps: u64 = reports.iter().map(|report| u64::from(report.ticks)).sum();

    let json = json!({
        "backend": backend.to_string(),
        "worlds": courses.len(),
        "same_outcome": same_outcome,
        "same_time": same_time,
        "drives": timed.len(),
        "steps": steps,
        "seconds": rounded(seconds),
        "steps_per_s": (steps as f64 / seconds).round(),
    });
    let text = format!(
        "{:.3} M steps a second on {backend}: {} drives and {steps} steps in {seconds:.2} s.\n\
         Against the simulator under the onboard pilot, in clean drives:\n  \
         same outcome  {}\n  same time     {}\n",
        1e-6 * steps as f64 / seconds,
        timed.len(),
        share(same_outcome, courses.len()),
        share(same_time, courses.len()),
    );
    common.print(&json, &text)?;
    Ok(Aim::Met)
}
