//! A whole run of tuning: worlds, the search, validation and the file of the result.

mod effort;
mod out;
mod report;
mod run;
mod tasks;
mod validation;

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sidestep_data::report::Report;
use sidestep_device::{Backend, Progress};
use sidestep_formats::{check_fit, rules_as_toml};
use sidestep_fuzzy::RuleBase;
use sidestep_steer::Bindings;
use sidestep_types::Robot;
use sidestep_world::CourseSet;

pub use self::effort::Effort;
use self::report::Outcome;
use self::run::Run;
pub use self::tasks::{Mix, Tasks, training_courses};
use self::validation::Tallies;
use crate::batch::Meter;
use crate::{Genome, type_1};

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
    /// The name of an input, if only the rules that ask about it are to be tuned.
    pub only: Option<String>,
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
    /// How many were generated, if the search chose that.
    generated: Option<usize>,
    /// How many later rules collided more than the first, and gave way to these.
    refused: usize,
    /// Before and after.
    tallies: [Tallies; 2],
    steps_per_s: f64,
    /// Its generations, in order.
    pub history: Vec<Generation>,
}

/// How a generation ended.
#[derive(Clone, Serialize, Deserialize)]
pub struct Generation {
    /// The time since the search began.
    pub seconds: f64,
    /// The mean cost of its drives.
    pub cost: f64,
    /// The same for a person.
    pub note: String,
}

impl Search {
    fn genome(&self) -> Result<Genome> {
        let image = Bindings::check_image(&self.image).and(Bindings::reopen_image(&self.image));
        let (bindings, _) = &image.context("the rules' image is not sound")?;
        let rules = if self.type_1 { type_1(&self.rules) } else { self.rules.clone() };
        let names = Vec::from_iter(rules.inputs().iter().map(|input| input.name()));
        let find = |only: &String| {
            let index = names.iter().position(|name| name.eq_ignore_ascii_case(only));
            index.with_context(|| {
                format!("--only is `{only}`, but the rules' inputs are {}", names.join(", "))
            })
        };
        let genome = match &self.only {
            Some(only) => Genome::of_part(&rules, bindings, find(only)?),
            None if self.worlds.is_still() => Genome::for_still_worlds(&rules, bindings),
            None => Genome::new(&rules, bindings),
        };
        ensure!(
            self.only.is_none() || genome.genes() > 0,
            "no rule asks about the input of --only"
        );
        Ok(genome)
    }

    /// Has `run` do the search, returns the better rules, and writes them to any `out` if they are new.
    /// `run` also says whether it was interrupted. `command` gives what repeats the search, from the
    /// name and the value of each flag that settles its size.
    pub fn tune(
        self,
        out: Option<&Path>,
        began: Instant,
        run: impl FnOnce(Self) -> Result<((Found, Backend), bool)>,
        command: impl FnOnce(&[(&str, usize)]) -> String,
    ) -> Result<(Report, RuleBase)> {
        let (genome, name) = (self.genome()?, self.robot.name.clone());
        out.map(|out| out::check(&genome, out)).transpose()?;
        self.tasks.warn_if_beyond(&genome.bindings);
        if !self.worlds.is_still() && !genome.bindings.sees_movers() {
            log::warn!("no input tells these rules how things move, so try --rules dodging");
        }
        let ((found, backend), was_interrupted) = run(self)?;
        let (out_existed, seconds) =
            (out.is_some_and(Path::is_file), began.elapsed().as_secs_f64());
        let [generations, population, drives] = found.size;
        let mut size = vec![
            ("generations", generations),
            ("population", population),
            ("drives", drives),
            ("held-out", found.worlds[1]),
        ];
        size.extend(found.generated.map(|count| ("count", count)));
        let (command, first) = (command(&size), &genome.start);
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
        self.robot.validate()?;
        let (genome, fits, meter) = (self.genome()?, self.fits(), Meter::default());
        let backend = backend.unwrap_or_else(|| Backend::for_work(self.effort.duration()));
        let run =
            Run { search: self, genome, fits, backend, began, meter, is_interrupted: false.into() };
        Ok((run.watched(watch)?, backend))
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
