//! Drives rules in the worlds that were held out.

use std::ops::Range;

use anyhow::Result;
use sidestep_fuzzy::RuleBase;
use sidestep_steer::Bindings;

use crate::Tally;
use crate::batch::{Batch, Candidate, Flaws, Report, Trial};
use crate::cost::training_limit_s;

/// Each condition and task by its name, and what the drives of that kind came to.
pub type Tallies = Vec<(String, Tally)>;

/// Each world has so many `tasks`, which are consecutive courses of `batch`. Each of those is driven
/// under each condition, with the world's own time limit.
pub struct Validation<'a> {
    pub batch: Batch<'a>,
    pub tasks: usize,
    pub conditions: &'a [(&'a str, Flaws)],
    pub bindings: &'a Bindings,
}

impl Validation<'_> {
    pub fn worlds(&self) -> usize {
        self.batch.courses.len() / self.tasks
    }

    fn trials(&self, worlds: Range<usize>) -> impl Iterator<Item = Trial> {
        (worlds.start * self.tasks..worlds.end * self.tasks).flat_map(move |index| {
            let (course, limit_s) = (index as u32, self.batch.courses[index].judging.timeout_s);
            self.conditions.iter().map(move |&(_, flaws)| Trial {
                course,
                seed: course,
                limit_s,
                arming_tick: 0,
                flaws,
            })
        })
    }

    /// The most driving that there can be in a world.
    pub fn longest_s(&self, world: usize) -> f64 {
        self.trials(world..world + 1).map(|trial| f64::from(trial.limit_s)).sum()
    }

    pub fn drive(&self, rules: &RuleBase, worlds: Range<usize>) -> Result<Vec<Report>> {
        let trials: Vec<Trial> = self.trials(worlds).collect();
        Ok(self.batch.run(&[Candidate::new(rules)], self.bindings, &trials)?)
    }

    /// Drives the first so many `worlds`, a `part` of them at a time. It gives up if `is_hopeless` says so of
    /// the reports so far.
    pub fn drive_unless(
        &self,
        rules: &RuleBase,
        (worlds, part): (usize, usize),
        is_hopeless: impl Fn(&[Report]) -> bool,
    ) -> Result<Option<Vec<Report>>> {
        let mut reports = Vec::new();
        for first in (0..worlds).step_by(part) {
            reports.extend(self.drive(rules, first..worlds.min(first + part))?);
            if is_hopeless(&reports) {
                return Ok(None);
            }
        }
        Ok(Some(reports))
    }

    /// How long the drives of these `reports` would have been in training, on average.
    pub fn training_drive_s(&self, reports: &[Report]) -> f64 {
        let robot = self.batch.robot;
        let courses =
            self.batch.courses.iter().flat_map(|it| std::iter::repeat_n(it, self.conditions.len()));
        let seconds = |(course, report): (_, &Report)| {
            f64::from(
                training_limit_s(robot, course).min(report.ticks.max(1) as f32 * robot.tick_s()),
            )
        };
        courses.zip(reports).map(seconds).sum::<f64>() / reports.len() as f64
    }

    /// Sorts out the `reports` of the first so many worlds.
    pub fn tallies(&self, reports: &[Report]) -> Tallies {
        let mut tallies = Tallies::new();
        for (has_goal, task) in [(true, ""), (false, "_wander")] {
            for (index, (name, _)) in self.conditions.iter().enumerate() {
                let own = reports.iter().skip(index).step_by(self.conditions.len());
                let drives = self.batch.courses.iter().zip(own);
                let drives = drives.filter(|(course, _)| course.goal.is_some() == has_goal);
                tallies.push((format!("{name}{task}"), Tally::of(self.batch.robot, drives)));
            }
        }
        tallies.retain(|(_, tally)| tally.drives > 0);
        tallies
    }
}
