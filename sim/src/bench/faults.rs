//! Drives with a failing link, restarts and bad commands, and checks the failsafe.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use sidestep_data::report::{Report, share};
use sidestep_formats::SteeringRules;
use sidestep_pilot::Rulebook;
use sidestep_world::{Course, episode_seed};

use super::Options;
use crate::Outcome;
use crate::runner::{Drive, Trial};

/// Drives each course `repeats` times. The aim is no collision and no breach.
pub fn faults(
    (drive, rules): &(Drive, SteeringRules),
    courses: &[Course],
    repeats: u16,
    options: &Options,
) -> Result<Report> {
    let backend = options.backend(Duration::ZERO);
    let course = |index: usize| &courses[index % courses.len()];
    let trials = options.run_all(
        courses.len() * usize::from(repeats),
        || Ok(Rulebook::new(rules, backend)?),
        |rulebook, index| {
            drive.run_with_faults(course(index), episode_seed(options.seed, index), rulebook)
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
    Ok(Report::new(json, text).met_if(failures.is_empty()))
}
