//! Which runs a benchmark makes: every variant drives every course, with the same seeds.
//!
//! A variant's runs are numbered through all the courses, and then through each further repeat.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use sidestep_formats::SteeringRules;
use sidestep_sim::runner::Drive;
use sidestep_world::Course;

use super::Args;
use super::again::Again;
use crate::commands::episodes::{SEEDS_A_RUN, episode_seed};
use crate::flags::RulesFlag;

/// A plot has a colour for each of this many rule bases.
const MAX_RULE_BASES: usize = 8;
const MAX_NOISE_LEVELS: usize = 32;

/// One rule base at one level of noise.
pub struct Variant {
    /// What the rule base is called in tables and plots.
    pub label: String,
    /// The places of its rule base and its noise among those given.
    pub rules_index: usize,
    pub noise_index: usize,
    pub rules: SteeringRules,
    pub drive: Drive,
}

impl Variant {
    pub fn noise_m(&self) -> f32 {
        self.drive.conditions.range_noise_m
    }
}

pub struct Plan<'a> {
    pub args: &'a Args,
    /// By rule base, and then by noise.
    pub variants: Vec<Variant>,
    pub courses: Vec<Course>,
    seed: u64,
    again: Again,
}

impl<'a> Plan<'a> {
    pub fn new(args: &'a Args, seed: u64) -> Result<Self> {
        let variants = variants(args)?;
        let mut courses = args.worlds.load(&variants[0].drive.robot, false, seed)?;
        for judging in courses.iter_mut().map(|course| &mut course.judging) {
            judging.timeout_s = args.timeout.unwrap_or(judging.timeout_s);
        }
        let plan = Self { args, variants, courses, seed, again: Again::from_command_line() };
        let runs = plan.variants.len() as u64 * plan.runs_each() as u64;
        ensure!(runs <= SEEDS_A_RUN, "that makes {runs} runs, and the limit is {SEEDS_A_RUN}");
        Ok(plan)
    }

    /// The number of runs of each variant.
    pub fn runs_each(&self) -> usize {
        self.courses.len() * usize::from(self.args.repeats)
    }

    pub fn is_sweep(&self) -> bool {
        self.args.robot.noise.len() > 1
    }

    pub fn course(&self, index: usize) -> &Course {
        &self.courses[index % self.courses.len()]
    }

    /// Which repeat a run is, from 1.
    pub fn repeat(&self, index: usize) -> usize {
        index / self.courses.len() + 1
    }

    pub fn seed(&self, index: usize) -> u64 {
        episode_seed(self.seed, index)
    }

    /// What a run's files are called: its world's ID, and whatever else varies. An ID is a number
    /// or comes from a file's stem, so the name cannot lead to another folder.
    pub fn name(&self, variant: &Variant, index: usize) -> String {
        let mut name = self.course(index).id.clone();
        if self.args.rules.len() > 1 {
            name += &format!("_rules-{}", variant.rules_index + 1);
        }
        if self.is_sweep() {
            name += &format!("_noise-{}", variant.noise_m());
        }
        if self.args.repeats > 1 {
            name += &format!("_repeat-{}", self.repeat(index));
        }
        name
    }

    /// The command that makes a run again.
    pub fn command(&self, variant: &Variant, index: usize) -> String {
        let Args { worlds, rules, robot, .. } = self.args;
        let mut own = worlds.drive_flags(self.course(index), index % self.courses.len(), self.seed);
        own.push(format!("--seed={}", self.seed(index)));
        own.extend(
            rules.get(variant.rules_index).map(|path| format!("--rules={}", path.display())),
        );
        let bind = self.args.bind(variant.rules_index);
        own.extend(bind.map(|path| format!("--bind={}", path.display())));
        own.extend(
            robot.noise.get(variant.noise_index).map(|noise_m| format!("--noise={noise_m}")),
        );
        self.again.command(&own)
    }

    /// The places of each variant and of one that it is set against: the first rule base at its
    /// noise, and its rule base at the first noise.
    pub fn comparisons(&self) -> impl Iterator<Item = [usize; 2]> {
        let levels = self.args.robot.noise.len().max(1);
        let all = 0..self.variants.len();
        let by_rules = all.clone().map(move |index| [index, index % levels]);
        let by_noise = all.map(move |index| [index, index - index % levels]);
        by_rules.chain(by_noise).filter(|[variant, baseline]| variant != baseline)
    }
}

fn variants(args: &Args) -> Result<Vec<Variant>> {
    check_list("--rules", &args.rules, MAX_RULE_BASES)?;
    check_list("--noise", &args.robot.noise, MAX_NOISE_LEVELS)?;
    let (binds, rules) = (args.bind.len(), args.rules.len());
    ensure!(
        binds <= 1 || binds == rules,
        "there are {binds} of --bind for {rules} of --rules: give one for all, or one for each"
    );
    let mut robot = args.robot.clone();
    robot.noise.clear();
    let mut variants = Vec::new();
    for rules_index in 0..args.rules.len().max(1) {
        let path = args.rules.get(rules_index);
        let label = path.map_or("default".into(), |path| label(path, &args.rules));
        let flag = RulesFlag::new(path.cloned()).bound_by(args.bind(rules_index).cloned());
        let (drive, rules) = robot.drive(&flag, args.steering.pilot)?;
        for noise_index in 0..args.robot.noise.len().max(1) {
            let (label, rules, mut drive) = (label.clone(), rules.clone(), drive.clone());
            if let Some(&noise_m) = args.robot.noise.get(noise_index) {
                drive.conditions.range_noise_m = noise_m;
            }
            variants.push(Variant { label, rules_index, noise_index, rules, drive });
        }
    }
    Ok(variants)
}

fn check_list<T: PartialEq + std::fmt::Debug>(flag: &str, values: &[T], most: usize) -> Result<()> {
    ensure!(values.len() <= most, "{flag} has {} values, and the limit is {most}", values.len());
    for (index, value) in values.iter().enumerate() {
        ensure!(!values[..index].contains(value), "{flag} has {value:?} twice");
    }
    Ok(())
}

/// A file's stem, or if two of `all` have the same one, its whole path.
fn label(path: &Path, all: &[PathBuf]) -> String {
    let is_shared = |one: &PathBuf| {
        all.iter().any(|other| other != one && other.file_stem() == one.file_stem())
    };
    let stem = path.file_stem().filter(|_| !all.iter().any(is_shared));
    stem.unwrap_or(path.as_os_str()).display().to_string()
}
