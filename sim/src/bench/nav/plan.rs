//! Which runs a benchmark makes: every variant drives every course, with the same seeds.
//!
//! A variant's runs are numbered through all the courses, and then through each further repeat.

use std::path::Path;

use sidestep_formats::SteeringRules;
use sidestep_world::{Course, episode_seed};

use crate::runner::Drive;

/// One pilot with one rule base at one level of noise.
pub struct Variant {
    /// What the pilot is called in tables and plots.
    pub pilot: String,
    /// Likewise the rule base.
    pub label: String,
    /// The index of its pilot among those compared.
    pub pilot_index: usize,
    /// That of its rule base.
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
    /// By pilot, then by rule base, and then by noise.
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
    /// How many pilots, rule bases and levels of noise there are.
    fn counts(&self) -> [usize; 3] {
        let last = self.variants.last().map(|it| [it.pilot_index, it.rules_index, it.noise_index]);
        last.unwrap_or_default().map(|index| index + 1)
    }

    /// What tells a variant from the others at its noise, and its number among those.
    pub(super) fn series(&self, variant: &Variant) -> (String, usize) {
        let [pilots, rule_bases, _] = self.counts();
        let name = match (pilots, rule_bases) {
            (1, _) => variant.label.clone(),
            (_, 1) => variant.pilot.clone(),
            _ => format!("{} with {}", variant.pilot, variant.label),
        };
        (name, variant.pilot_index * rule_bases + variant.rules_index)
    }

    /// The number of runs of each variant.
    pub(super) fn runs_each(&self) -> usize {
        self.courses.len() * usize::from(self.repeats)
    }

    pub(super) fn is_sweep(&self) -> bool {
        self.counts()[2] > 1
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
        let [pilots, rule_bases, _] = self.counts();
        if pilots > 1 {
            name += &format!("_pilot-{}", variant.pilot_index + 1);
        }
        if rule_bases > 1 {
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

    /// The indices of each variant and of its baselines: itself with the first pilot, with
    /// the first rule base, and with the first noise.
    pub(super) fn comparisons(&self) -> impl Iterator<Item = [usize; 2]> {
        let [_, rule_bases, levels] = self.counts();
        let offsets = move |it: &Variant| {
            [it.pilot_index * rule_bases * levels, it.rules_index * levels, it.noise_index]
        };
        let along = move |axis: usize| {
            self.variants.iter().zip(0..).map(move |(it, index)| [index, index - offsets(it)[axis]])
        };
        (0..3).flat_map(along).filter(|[variant, baseline]| variant != baseline)
    }
}
