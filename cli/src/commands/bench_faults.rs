//! `sidestep bench faults`.

use anyhow::Result;
use clap::value_parser;
use serde_json::json;
use sidestep_pilot::Rulebook;
use sidestep_sim::Outcome;
use sidestep_sim::runner::Trial;

use super::episodes::{Worlds, episode_seed, run_all};
use crate::Aim;
use crate::flags::{Common, PilotChoice, RobotFlags, RulesFlag, seconds};
use crate::output::share;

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
    let (drive, rules) = args.robot.drive(&args.rules, PilotChoice::Host)?;
    let backend = common.steering_backend();
    let mut courses = args.worlds.load(&drive.robot, false, common.seed)?;
    courses.iter_mut().for_each(|course| course.judging.timeout_s = args.timeout);
    let course = |index: usize| &courses[index % courses.len()];
    let trials = run_all(
        courses.len() * usize::from(args.repeats),
        || Ok(Rulebook::new(&rules, backend)?),
        |rulebook, index| {
            Ok(drive.run_with_faults(course(index), episode_seed(common.seed, index), rulebook)?)
        },
    )?;

    let count = |test: fn(&Trial) -> bool| trials.iter().filter(|trial| test(trial)).count();
    let reached = count(|trial| trial.summary.outcome == Outcome::Reached);
    let collided = count(|trial| trial.summary.outcome == Outcome::Collided);
    let breaches = count(|trial| trial.breach.is_some());
    let total =
        |part: fn(&Trial) -> u32| trials.iter().map(|trial| u64::from(part(trial))).sum::<u64>();
    let (mishaps, armings) = (total(|trial| trial.mishaps), total(|trial| trial.armings));
    let failure = |(index, trial): (usize, &Trial)| {
        let collision = (trial.summary.outcome == Outcome::Collided).then(|| "it collided".into());
        let cause: String = trial.breach.map(|breach| breach.to_string()).or(collision)?;
        Some(format!(
            "drive {index}, in world {}: {cause} ({})",
            course(index).id,
            trial.summary.state
        ))
    };
    let failures: Vec<String> = trials.iter().enumerate().filter_map(failure).collect();

    let json = json!({
        "backend": backend.to_string(),
        "episodes": trials.len(),
        "reached": reached,
        "collided": collided,
        "breaches": breaches,
        "mishaps": mishaps,
        "armings": armings,
        "failures": failures,
    });
    let text = format!(
        "Reached {}, through {mishaps} mishaps and {armings} armings.\n  \
         collided   {collided}\n  \
         breaches   {breaches}\n{}",
        share(reached, trials.len()),
        failures[..failures.len().min(10)].join("\n")
    );
    common.print(&json, &text)?;
    Ok(Aim::met_if(failures.is_empty()))
}
