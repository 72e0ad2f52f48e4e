//! The search and its validation, which touch no file, and so can run on a daemon.

use std::time::Instant;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sidestep_controller::check_rules;
use sidestep_device::{Backend, Progress};
use sidestep_fuzzy::RuleBase;
use sidestep_protocol::Robot;
use sidestep_steer::Bindings;
use sidestep_tune::{Genome, Plan, Tuner, type_1};

use super::effort::{Budget, EffortFlags};
use super::report::{Tallies, Validation};
use super::worlds::{self, Tasks};
use super::{Mix, STEPS};
use crate::commands::episodes::Worlds;
use crate::flags::Common;
use crate::jobs::{Job, Watch, rules_as_toml};
use crate::onboard::check_fit;

#[derive(Serialize, Deserialize)]
pub struct Search {
    pub(super) robot: Robot,
    #[serde(with = "rules_as_toml")]
    pub(super) rules: RuleBase,
    /// The rules as a controller holds them, with their bindings.
    pub(super) image: Vec<u32>,
    pub(super) worlds: Worlds,
    pub(super) conditions: Mix,
    pub(super) tasks: Tasks,
    pub(super) type_1: bool,
    pub(super) effort: EffortFlags,
    pub(super) seed: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Found {
    #[serde(with = "rules_as_toml")]
    pub(super) rules: RuleBase,
    /// The generations, the population, and the drives of each.
    pub(super) size: [usize; 3],
    /// How many were trained on, and how many held out.
    pub(super) worlds: [usize; 2],
    /// Before and after.
    pub(super) tallies: [Tallies; 2],
    pub(super) steps_per_s: f64,
}

impl Job for Search {
    const KIND: &str = "tune/1";
    type Output = Found;

    fn run(self, common: &Common, watch: Watch) -> Result<(Found, Backend)> {
        self.run_since(Instant::now(), common, watch)
    }
}

impl Search {
    pub(super) fn genome(&self, bindings: &Bindings) -> Genome {
        Genome::new(&if self.type_1 { type_1(&self.rules) } else { self.rules.clone() }, bindings)
    }

    /// Its time runs from `began`.
    pub(super) fn run_since(
        &self,
        began: Instant,
        common: &Common,
        watch: Watch,
    ) -> Result<(Found, Backend)> {
        let Self { robot, tasks, effort, seed, .. } = self;
        robot.validate()?;
        let image = Bindings::check_image(&self.image).and(Bindings::reopen_image(&self.image));
        let (bindings, _) = &image.context("the rules' image is not sound")?;

        let backend = common.backend(effort.duration());
        let (population, drives) = effort.size(backend);
        let (training, held_out) = worlds::load(&self.worlds, *tasks, robot, drives, *seed)?;
        let conditions = self.conditions.conditions();
        let validating = Instant::now();
        let mut validation = Validation::new(robot, &held_out, &conditions, backend)?;
        let genome = self.genome(bindings);
        let was = validation.run(genome.start(), bindings)?;
        let mut budget = Budget::new(effort, began, validating.elapsed());

        let flaws = conditions.iter().map(|&(_, flaws)| flaws).collect();
        let plan = Plan { population, drives, flaws, seed: *seed, fits: self.fits() };
        let (mut wish, searching) = (watch(Progress::default(), ""), Instant::now());
        log::info!(
            "tuning on {backend}: {population} rule bases × {drives} drives in each generation"
        );
        let mut tuner = Tuner::new(robot, &training, genome, plan, backend)?;
        while wish.is_continue() && budget.allows_another(tuner.generations()) {
            tuner.step()?;
            let done = (budget.spent(tuner.generations()).min(1.0) * STEPS as f64) as u64;
            let figure = Some(tuner.best().1.cost());
            wish = watch(Progress { done, total: Some(STEPS), figure }, &describe(&tuner));
        }
        tuner.examine()?;

        let (rules, size) = (tuner.best().0.clone(), [tuner.generations(), population, drives]);
        let steps_per_s = tuner.ticks() as f64 / searching.elapsed().as_secs_f64();
        let tallies = [was, validation.run(&rules, bindings)?];
        let worlds = [&training, &held_out].map(|courses| courses.len() / tasks.count());
        Ok((Found { rules, size, worlds, tallies, steps_per_s }, backend))
    }

    /// The test that tuned rules must pass: to fit a board, if those that they began as do.
    fn fits(&self) -> fn(&[u32]) -> bool {
        match check_fit(&self.image) {
            Ok(()) => |image| check_rules(image).is_ok(),
            Err(refusal) => {
                log::warn!("{refusal}. The tuned ones may be too large as well");
                |_| true
            }
        }
    }
}

fn describe(tuner: &Tuner) -> String {
    let best = tuner.best().1;
    let reach = best
        .success()
        .map_or(String::new(), |share| format!(", and reach {:.1}% of goals", 100.0 * share));
    format!("generation {}: the best rules cost {:.3}{reach}", tuner.generations(), best.cost())
}
