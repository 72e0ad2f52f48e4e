//! `sidestep bench nav`. `docs/reference/comparing.md` describes what it measures and writes.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::value_parser;
use sidestep_data::report::Report;
use sidestep_fuzzy::Backend;
use sidestep_sim::bench::nav::{Plan, Run, Shard, Variant};

use crate::Aim;
use crate::command_line::CommandLine;
use crate::entrants::{Entrant, EntrantFlags};
use crate::flags::{Common, RobotFlags, RulesFlag, seconds};
use crate::localising::LocalisingFlags;
use crate::pilots::Time;
use crate::worlds::{Traces, Worlds};

const MAX_PILOTS: usize = 32;
/// A plot has a colour for each of this many rule bases.
const MAX_RULE_BASES: usize = 8;
const MAX_NOISE_LEVELS: usize = 32;

/// The flags of `drive` that differ from run to run, or have no bearing on one.
const NOT_SHARED: [&str; 10] =
    ["pilot", "rollouts", "steps", "no_guard", "rules", "bind", "noise", "seed", "json", "threads"];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    worlds: Worlds,
    #[command(flatten)]
    robot: RobotFlags,
    /// A rule base, as for `drive`, or `default`. Give more to compare each with the first
    #[arg(long, value_name = "NAME|FILE")]
    rules: Vec<PathBuf>,
    /// What their variables mean: one bind file for all, or one for each [default: by-name]
    #[arg(long, value_name = "FILE", requires = "rules")]
    bind: Vec<PathBuf>,
    #[command(flatten)]
    entrants: EntrantFlags,
    #[command(flatten)]
    localising: LocalisingFlags,
    /// How often each world is driven, with other noise each time
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = value_parser!(u16).range(1..))]
    repeats: u16,
    /// The time allowed for each drive [default: the world's own]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<f32>,
    /// Write tables, plots and a picture of each failure to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    traces: Traces,
}

impl Args {
    /// Where the host's work runs, for the first pilot that has rollouts, or else the first of all.
    fn backend(&self, common: &Common) -> Result<Backend> {
        let entrants = self.entrants.list(common)?;
        let busy = entrants.iter().find(|it| it.steering.pilot.has_rollouts());
        Ok(busy.unwrap_or(&entrants[0]).steering.backend(common, Time::Virtual))
    }

    /// The bind file of the rule base with this index.
    fn bind(&self, index: usize) -> Option<&PathBuf> {
        self.bind.get(index).or(self.bind.first())
    }
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    common.report(compare(args, common)?)
}

/// Makes all the runs, and reports on them.
pub fn compare(args: &Args, common: &Common) -> Result<Report> {
    with_plan(args, common, |plan| {
        let runs = drive(plan, args, common, Shard::WHOLE)?;
        plan.report(runs, args.backend(common)?)
    })
}

pub fn run_shard(args: &Args, common: &Common, shard: Shard) -> Result<Vec<Run>> {
    with_plan(args, common, |plan| drive(plan, args, common, shard))
}

/// Reports on `runs` that were made elsewhere.
pub fn report(args: &Args, common: &Common, runs: Vec<Run>) -> Result<Report> {
    with_plan(args, common, |plan| plan.report(runs, args.backend(common)?))
}

fn drive(plan: &Plan, args: &Args, common: &Common, shard: Shard) -> Result<Vec<Run>> {
    let entrants = args.entrants.list(common)?;
    let planner = |variant: &Variant| {
        let Entrant { steering, lent, .. } = &entrants[variant.pilot_index];
        steering.planner(steering.rulebook(&variant.rules, common, Time::Virtual)?, *lent)
    };
    plan.run(shard, planner, &common.bench())
}

fn with_plan<T>(args: &Args, common: &Common, work: impl FnOnce(&Plan) -> Result<T>) -> Result<T> {
    let (mut variants, seed, localising) =
        (variants(args, common)?, common.seed, args.localising.load(common)?);
    variants.iter_mut().for_each(|variant| variant.drive.localising.clone_from(&localising));
    let courses = &args.worlds.load(&variants[0].drive.robot, false, args.timeout, seed)?;
    common.cancellation().check()?;
    let shared = CommandLine::given(common, "drive", &NOT_SHARED);
    let entrants = args.entrants.list(common)?;
    let command = &|&Variant { pilot_index, rules_index, noise_index, .. }: &Variant,
                    course: usize,
                    run_seed| {
        let mut own = entrants[pilot_index].flags();
        own.extend(args.worlds.drive_flags(&courses[course], course, seed));
        own.push(format!("--seed={run_seed}"));
        own.extend(args.rules.get(rules_index).map(|path| format!("--rules={}", path.display())));
        own.extend(args.bind(rules_index).map(|path| format!("--bind={}", path.display())));
        own.extend(args.robot.noise.get(noise_index).map(|noise_m| format!("--noise={noise_m}")));
        shared.with(own)
    };
    let (trace_dir, out) = (args.traces.trace_dir.as_deref(), args.out.as_deref());
    let (repeats, keeps_results) = (args.repeats, common.caller.is_some());
    work(&Plan { variants, courses, repeats, seed, trace_dir, out, keeps_results, command })
}

fn variants(args: &Args, common: &Common) -> Result<Vec<Variant>> {
    let entrants = args.entrants.list(common)?;
    check_list("--pilot", &Vec::from_iter(entrants.iter().map(|it| &it.label)), MAX_PILOTS)?;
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
    let each_rules = |pilot_index| (0..args.rules.len().max(1)).map(move |it| (pilot_index, it));
    for (pilot_index, rules_index) in (0..entrants.len()).flat_map(each_rules) {
        let entrant = &entrants[pilot_index];
        let path = args.rules.get(rules_index);
        let label = match path.and_then(|name| common.lent_rules(name)) {
            Some((label, _)) => label.clone(),
            None => path.map_or("default".into(), |path| label(path, &args.rules)),
        };
        let flag = RulesFlag::new(path.cloned(), args.bind(rules_index).cloned());
        let (mut drive, rules) = robot.drive(&flag.or_lent(common), entrant.steering.pilot)?;
        drive.conditions.is_guarded = entrant.is_guarded;
        drive.cancellation = common.cancellation();
        for noise_index in 0..args.robot.noise.len().max(1) {
            let (label, rules, mut drive) = (label.clone(), rules.clone(), drive.clone());
            if let Some(&noise_m) = args.robot.noise.get(noise_index) {
                drive.conditions.range_noise_m = noise_m;
            }
            let pilot = entrant.label.clone();
            variants.push(Variant {
                pilot,
                label,
                pilot_index,
                rules_index,
                noise_index,
                rules,
                drive,
            });
        }
    }
    Ok(variants)
}

fn check_list<T: PartialEq + std::fmt::Debug>(flag: &str, values: &[T], max: usize) -> Result<()> {
    ensure!(values.len() <= max, "{flag} has {} values, and the limit is {max}", values.len());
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
