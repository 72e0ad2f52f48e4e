//! Drives rules in the worlds that were held out.

use anyhow::Result;
use sidestep_fuzzy::RuleBase;
use sidestep_steer::Bindings;

use crate::Tally;
use crate::batch::{Batch, Candidate, Flaws, Trial};

/// Each condition and task by its name, and what the drives of that kind came to.
pub type Tallies = Vec<(String, Tally)>;

/// Drives each course of `batch` under each condition, with the world's own time limit.
pub fn validate(
    batch: &mut Batch,
    conditions: &[(&str, Flaws)],
    rules: &RuleBase,
    bindings: &Bindings,
) -> Result<Tallies> {
    let Batch { robot, courses, .. } = *batch;
    let trials = conditions.iter().flat_map(|&(_, flaws)| {
        courses.iter().zip(0..).map(move |(course, index)| {
            let limit_s = course.judging.timeout_s;
            Trial { course: index, seed: index, limit_s, arming_tick: 0, flaws }
        })
    });
    let reports = batch.run(&[Candidate::new(rules)], bindings, &trials.collect::<Vec<_>>())?;

    let mut tallies = Tallies::new();
    for (has_goal, task) in [(true, ""), (false, "_wander")] {
        for ((name, _), reports) in conditions.iter().zip(reports.chunks(courses.len())) {
            let drives = courses.iter().zip(reports);
            let drives = drives.filter(|(course, _)| course.goal.is_some() == has_goal);
            tallies.push((format!("{name}{task}"), Tally::of(robot, drives)));
        }
    }
    tallies.retain(|(_, tally)| tally.drives > 0);
    Ok(tallies)
}
