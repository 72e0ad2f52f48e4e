//! A whole run of tuning: worlds, the search, validation and the file of the result.

mod effort;
mod out;
mod report;
mod tasks;
mod validation;

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sidestep_data::report::Report;
use sidestep_device::{Backend, Progress};
use sidestep_formats::{check_fit, rules_as_toml};
use sidestep_fuzzy::RuleBase;
use sidestep_steer::Bindings;
use sidestep_types::Robot;
use sidestep_world::CourseSet;

use self::effort::Budget;
pub use self::effort::Effort;
use self::report::Outcome;
pub use self::tasks::{Mix, Tasks};
use self::validation::{Tallies, validate};
use crate::batch::Batch;
use crate::tuner::{Plan, Tuner};
use crate::{Genome, type_1};

/// Progress is counted in this many parts of the time or of the generations.
const STEPS: u64 = 1000;

/// All that a search needs. It names no file, so it can be sent to a daemon.
#[derive(Clone, Serialize, Deserialize)]
pub struct Search {
    /// The robot.
    pub robot: Robot,
    /// The rules to start from.
    #[serde(with = "rules_as_toml")]
    pub rules: RuleBase,
    /// Those rules as a controller holds them, with their bindings.
    pub image: Vec<u32>,
    /// The worlds to drive in.
    pub worlds: CourseSet,
    /// The quality of sensors and odometry.
    pub conditions: Mix,
    /// Whether it seeks goals or wanders.
    pub tasks: Tasks,
    /// Whether to drop the footprints of uncertainty.
    pub type_1: bool,
    /// How long it searches.
    pub effort: Effort,
    /// The seed of every random choice.
    pub seed: u64,
}

/// What a search found.
#[derive(Serialize, Deserialize)]
pub struct Found {
    #[serde(with = "rules_as_toml")]
    rules: RuleBase,
    /// The generations, the population, and the drives of each.
    size: [usize; 3],
    /// How many were trained on, and how many held out.
    worlds: [usize; 2],
    /// Before and after.
    tallies: [Tallies; 2],
    steps_per_s: f64,
}

impl Search {
    fn genome(&self) -> Result<Genome> {
        let image = Bindings::check_image(&self.image).and(Bindings::reopen_image(&self.image));
        let (bindings, _) = &image.context("the rules' image is not sound")?;
        let rules = if self.type_1 { type_1(&self.rules) } else { self.rules.clone() };
        Ok(Genome::new(&rules, bindings))
    }

    /// Has `run` do the search, returns the better rules, and writes them to any `out` if they are new.
    /// `run` also says whether it was interrupted. `command` gives what repeats a search of some size.
    pub fn tune(
        self,
        out: Option<&Path>,
        began: Instant,
        run: impl FnOnce(Self) -> Result<((Found, Backend), bool)>,
        command: impl FnOnce([usize; 3]) -> String,
    ) -> Result<(Report, RuleBase)> {
        let (genome, name) = (self.genome()?, self.robot.name.clone());
        out.map(|out| out::check(&genome, out)).transpose()?;
        self.tasks.warn_if_beyond(&genome.bindings);
        let ((found, backend), was_interrupted) = run(self)?;
        let (out_existed, seconds) =
            (out.is_some_and(Path::is_file), began.elapsed().as_secs_f64());
        let (command, first) = (command(found.size), &genome.start);
        let outcome =
            Outcome { out, out_existed, command, backend, first, found, was_interrupted, seconds };
        if let Some((rules, out)) = outcome.rules_to_write().zip(out) {
            let comment = format!(
                "Rules tuned for the robot `{name}`. This command makes them again:\n{}",
                outcome.command
            );
            out::write(rules, out, &comment)?;
        }
        let report = Report::new(outcome.json(), outcome.text()).met_if(outcome.has_improved());
        Ok((report, outcome.rules_to_write().unwrap_or(first).clone()))
    }

    /// Searches in this process, until its time since `began` is up or `watch` breaks.
    pub fn run_since(
        &self,
        began: Instant,
        backend: Option<Backend>,
        watch: &mut dyn FnMut(Progress, &str) -> ControlFlow<()>,
    ) -> Result<(Found, Backend)> {
        let Self { robot, tasks, effort, seed, .. } = self;
        robot.validate()?;
        let genome = self.genome()?;
        let bindings = &genome.bindings.clone();
        let backend = backend.unwrap_or_else(|| Backend::for_work(effort.duration()));
        let (population, drives) = effort.size(backend);
        let (training, held_out) = tasks::load(&self.worlds, *tasks, robot, drives, *seed)?;
        let conditions = self.conditions.conditions();
        let validating = Instant::now();
        let mut batch = Batch::new(robot, &held_out, backend)?;
        let was = validate(&mut batch, conditions, &genome.start, bindings)?;
        let mut budget = Budget::new(effort, began, validating.elapsed());

        let flaws = conditions.iter().map(|&(_, flaws)| flaws).collect();
        let plan = Plan { population, drives, flaws, seed: *seed, fits: self.fits() };
        let (mut flow, searching) = (watch(Progress::default(), ""), Instant::now());
        log::info!(
            "tuning on {backend}: {population} rule bases × {drives} drives in each generation"
        );
        let mut tuner = Tuner::new(robot, &training, genome, plan, backend)?;
        while flow.is_continue() && budget.allows_another(tuner.generations) {
            tuner.step()?;
            let done = (budget.spent(tuner.generations).min(1.0) * STEPS as f64) as u64;
            let figure = Some(tuner.best().1.cost());
            flow = watch(Progress { done, total: Some(STEPS), figure }, &describe(&tuner));
        }
        tuner.evaluate_mean()?;

        let (rules, size) = (tuner.best().0.clone(), [tuner.generations, population, drives]);
        let steps_per_s = tuner.ticks as f64 / searching.elapsed().as_secs_f64();
        let tallies = [was, validate(&mut batch, conditions, &rules, bindings)?];
        let worlds = [&training, &held_out].map(|courses| courses.len() / tasks.count());
        Ok((Found { rules, size, worlds, tallies, steps_per_s }, backend))
    }

    /// The test that tuned rules must pass: to fit a board, if those that they began as do.
    fn fits(&self) -> fn(&[u32]) -> bool {
        match check_fit(&self.image) {
            Ok(()) => |image| check_fit(image).is_ok(),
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
    format!("generation {}: the best rules cost {:.3}{reach}", tuner.generations, best.cost())
}
