//! Which runs a benchmark makes: every variant drives every course, with the same seeds.
//!
//! A variant's runs are numbered through all the courses, and then through each further repeat.

use std::path::Path;

use sidestep_formats::SteeringRules;
use sidestep_world::{Course, episode_seed};

use crate::runner::Drive;

/// One rule base at one level of noise.
pub struct Variant {
    /// What the rule base is called in tables and plots.
    pub label: String,
    /// The index of its rule base among those compared.
    pub rules_index: usize,
    /// That of its noise.
    pub noise_index: usize,
    /// The rules.
    pub rules: SteeringRules,
    /// The robot, with that noise.
    pub drive: Drive,
}

impl Variant {
    pub(super) fn noise_m(&self) -> f32 {
        self.drive.conditions.range_noise_m
    }
}

/// A comparison.
pub struct Plan<'a> {
    /// By rule base, and then by noise.
    pub variants: Vec<Variant>,
    /// What each of them drives.
    pub courses: &'a [Course],
    /// How often.
    pub repeats: u16,
    /// The seed that each run's own is made from.
    pub seed: u64,
    /// The folder for each run's trace.
    pub trace_dir: Option<&'a Path>,
    /// The folder for tables, plots and pictures of failures.
    pub out: Option<&'a Path>,
    /// Whether the tables and plots are attached to the report.
    pub keeps_results: bool,
    /// Gives the command that repeats a run, from its variant, its course's index and its seed.
    pub command: &'a (dyn Fn(&Variant, usize, u64) -> String + Sync),
}

impl Plan<'_> {
    fn noise_levels(&self) -> usize {
        self.variants.last().map_or(1, |last| last.noise_index + 1)
    }

    /// The number of runs of each variant.
    pub(super) fn runs_each(&self) -> usize {
        self.courses.len() * usize::from(self.repeats)
    }

    pub(super) fn is_sweep(&self) -> bool {
        self.noise_levels() > 1
    }

    pub(super) fn course(&self, index: usize) -> &Course {
        &self.courses[index % self.courses.len()]
    }

    /// Which repeat a run is, from 1.
    pub(super) fn repeat(&self, index: usize) -> usize {
        index / self.courses.len() + 1
    }

    pub(super) fn seed(&self, index: usize) -> u64 {
        episode_seed(self.seed, index)
    }

    /// What a run's files are called: its world's ID, and whatever else varies. An ID is a number
    /// or comes from a file's stem, so the name cannot lead to another folder.
    pub(super) fn name(&self, variant: &Variant, index: usize) -> String {
        let mut name = self.course(index).id.clone();
        if self.variants.len() > self.noise_levels() {
            name += &format!("_rules-{}", variant.rules_index + 1);
        }
        if self.is_sweep() {
            name += &format!("_noise-{}", variant.noise_m());
        }
        if self.repeats > 1 {
            name += &format!("_repeat-{}", self.repeat(index));
        }
        name
    }

    /// The command that makes a run again.
    pub(super) fn command(&self, variant: &Variant, index: usize) -> String {
        (self.command)(variant, index % self.courses.len(), self.seed(index))
    }

    /// The indices of each variant and of its baselines: the first rule base at its
    /// noise, and its rule base at the first noise.
    pub(super) fn comparisons(&self) -> impl Iterator<Item = [usize; 2]> {
        let levels = self.noise_levels();
        let all = 0..self.variants.len();
        let by_rules = all.clone().map(move |index| [index, index % levels]);
        let by_noise = all.map(move |index| [index, index - index % levels]);
        by_rules.chain(by_noise).filter(|[variant, baseline]| variant != baseline)
    }
}
