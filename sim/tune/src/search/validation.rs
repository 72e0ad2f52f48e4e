//! Drives rules in the worlds that were held out.

use anyhow::Result;
use sidestep_fuzzy::{Backend, RuleBase};
use sidestep_steer::Bindings;
use sidestep_types::Robot;
use sidestep_world::Course;

use crate::Tally;
use crate::batch::{Batch, Entrant, Flaws, Trial};

type Named = (&'static str, Flaws);

/// Each condition and task by its name, and what the drives of that kind came to.
pub type Tallies = Vec<(String, Tally)>;

/// Drives each held-out course under each condition, with the world's own time limit.
pub struct Validation<'a> {
    robot: &'a Robot,
    courses: &'a [Course],
    conditions: &'a [Named],
    batch: Batch<'a>,
}

impl<'a> Validation<'a> {
    pub fn new(
        robot: &'a Robot,
        courses: &'a [Course],
        conditions: &'a [Named],
        backend: Backend,
    ) -> Result<Self> {
        Ok(Self { robot, courses, conditions, batch: Batch::new(robot, courses, backend)? })
    }

    pub fn run(&mut self, rules: &RuleBase, bindings: &Bindings) -> Result<Tallies> {
        let trials = self.conditions.iter().flat_map(|&(_, flaws)| {
            let trial = move |(course, index): (&Course, u32)| Trial {
                course: index,
                seed: index,
                limit_s: course.judging.timeout_s,
                arming_tick: 0,
                flaws,
            };
            self.courses.iter().zip(0..).map(trial)
        });
        let reports =
            self.batch.run(&[Entrant::new(rules)], bindings, &trials.collect::<Vec<_>>())?;
        let mut tallies = Tallies::new();
        for (has_goal, task) in [(true, ""), (false, "_wander")] {
            for ((name, _), reports) in
                self.conditions.iter().zip(reports.chunks(self.courses.len()))
            {
                let drives = self
                    .courses
                    .iter()
                    .zip(reports)
                    .filter(|(course, _)| course.goal.is_some() == has_goal);
                tallies.push((format!("{name}{task}"), Tally::of(self.robot, drives)));
            }
        }
        tallies.retain(|(_, tally)| tally.drives > 0);
        Ok(tallies)
    }
}
