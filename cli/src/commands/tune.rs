//! `sidestep tune`. `docs/reference/tuning.md` describes it.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::value_parser;
use indicatif::ProgressBar;
use sidestep_data::report::Report;
use sidestep_data::{Cell, ResultTable};
use sidestep_device::{Backend, Progress};
use sidestep_formats::{read_robot, read_rules};
use sidestep_fuzzy::RuleBase;
use sidestep_tune::{Effort, Found, Generation, Mix, Search, Tasks};

use crate::bind::BindFlag;
use crate::command_line::CommandLine;
use crate::flags::{Common, seconds};
use crate::jobs::{Interrupt, Job, Via, Watch, progress_bar};
use crate::output::files::Output;
use crate::worlds::Worlds;
use crate::{Aim, Caller};

/// Where there is no terminal for a progress bar, a line is logged after a second, and then this often.
const FIRST_LOG: Duration = Duration::from_secs(1);
const LOG_PERIOD: Duration = Duration::from_secs(10);
/// The flags that the command which repeats a run does without, or has anew.
const NOT_REPEATED: [&str; 11] = [
    "seconds",
    "generations",
    "population",
    "drives",
    "held_out",
    "backend",
    "threads",
    "out",
    "via",
    "key_file",
    "json",
];

#[derive(clap::Args)]
#[command(mut_arg("worlds", |arg| arg.help(
    "A file of worlds, or a folder of such files [default: generated rooms, thickets and halls]"
)))]
#[command(mut_arg("count", |arg| arg.help(
    "How many of them [default: all, or as many generated ones as the search needs]"
)))]
pub struct Args {
    /// Where to write the tuned rules: .toml, .fis or .fll
    #[arg(long, value_name = "FILE", required = true)]
    out: Option<Output>,
    /// The rules to start from: a file, `untuned`, `dodging`, or a preset robot's name for its tuned ones
    #[arg(long, default_value = "untuned", value_name = "NAME|FILE")]
    rules: PathBuf,
    #[command(flatten)]
    bind: BindFlag,
    /// jackal, burger, rover, sonar-ring, three-sonar, or a robot file
    #[arg(long, default_value = "jackal", value_name = "NAME|FILE")]
    robot: PathBuf,
    #[command(flatten)]
    worlds: Worlds,
    /// How well the robot's sensors and odometry work
    #[arg(long, default_value = "all", ignore_case = true)]
    conditions: Mix,
    /// What the robot is asked to do in each world
    #[arg(long, default_value = "goals", ignore_case = true)]
    tasks: Tasks,
    /// Drop the footprints of uncertainty, and tune a type-1 system
    #[arg(long)]
    type_1: bool,
    /// Tune only the rules that ask about this input, and the terms that no other rule has
    #[arg(long, value_name = "INPUT")]
    only: Option<String>,
    /// The time to take, validation included [default: 60]
    #[arg(long, value_name = "N", value_parser = seconds)]
    seconds: Option<f32>,
    /// Run this many generations instead, however long they take
    #[arg(long, value_name = "N", conflicts_with = "seconds")]
    generations: Option<u32>,
    /// The rule bases in each generation [default: by the time and the speed]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(4..=2048))]
    population: Option<u16>,
    /// The drives of each of those [default: likewise]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=4096))]
    drives: Option<u16>,
    /// Validate in at most this many worlds [default: as many as there is time for, up to a fifth]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    held_out: Option<u32>,
    #[command(flatten)]
    via: Via,
}

impl Args {
    /// The one input that may be the output too, since only better rules replace it. Type-1 ones
    /// may be worse.
    pub fn rewritten(&self) -> Option<&Path> {
        (!self.type_1).then_some(&self.rules)
    }
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    common.report(search(args, common)?.0)
}

/// Tunes, and returns the better rules with the report.
pub fn search(args: &Args, common: &Common) -> Result<(Report, RuleBase)> {
    let (began, robot) = (Instant::now(), read_robot(&args.robot)?);
    let lent = common.lent_rules(&args.rules).map(|(_, rules)| rules.clone());
    let rules = lent.map_or_else(|| read_rules(&args.rules), Ok)?;
    let image = args.bind.apply(rules.clone(), &args.rules)?.image().to_vec();
    let Args {
        conditions, tasks, type_1, seconds, generations, population, drives, held_out, ..
    } = *args;
    let (effort, worlds) =
        (Effort { seconds, generations, population, drives, held_out }, args.worlds.read()?);
    let search = Search {
        robot,
        rules,
        image,
        worlds,
        conditions,
        tasks,
        type_1,
        only: args.only.clone(),
        effort,
        seed: common.seed,
    };

    let mut history = ResultTable::new("seconds,cost,note", None, common.caller.is_some())?;
    let run = |search: Search| match &common.caller {
        Some(caller) => Ok((run_for(caller, &search, (common, began), &mut history)?, false)),
        None => run_with_bar(args, search, (common, began)),
    };
    let command = |size: &[(&str, usize)]| {
        let name = args.out.as_deref().and_then(Path::file_name).unwrap_or("tuned.toml".as_ref());
        let size = size.iter().map(|(flag, value)| format!("--{flag}={value}"));
        CommandLine::given(common, "tune", &NOT_REPEATED)
            .with(size.chain([format!("--out={}", name.display())]))
    };
    let (mut report, rules) = search.tune(args.out.as_deref(), began, run, command)?;
    report.attach_table("progress", history.finish()?);
    Ok((report, rules))
}

/// Searches until Ctrl-C at the latest, and says whether that has come.
fn run_with_bar(
    args: &Args,
    search: Search,
    (common, began): (&Common, Instant),
) -> Result<((Found, Backend), bool)> {
    let (interrupt, mut bar) = (Interrupt::default(), Bar::new());
    let watch = &mut |progress, note: &str| {
        bar.show(progress, note);
        interrupt.check()
    };
    let found = if args.via.is_given() {
        args.via.run(search, common, watch)
    } else {
        search.run_since(began, common.chosen_backend(), watch)
    };
    bar.0.finish_and_clear();
    Ok((found?, interrupt.check().is_break()))
}

/// Searches unless `caller` cancels it, and adds a row to `history` for each generation.
fn run_for(
    caller: &Caller,
    search: &Search,
    (common, began): (&Common, Instant),
    history: &mut ResultTable,
) -> Result<(Found, Backend)> {
    let watch = &mut |Progress { done, total, .. }, note: &str| {
        (caller.progress)(done as f64 / total.unwrap_or(1) as f64, note);
        caller.cancellation.check().map_or(ControlFlow::Break(()), ControlFlow::Continue)
    };
    let found = search.run_since(began, common.chosen_backend(), watch)?;
    for Generation { seconds, cost, note } in &found.0.history {
        history.add(|| vec![Cell::Exact(*seconds), Cell::Exact(*cost), Cell::text(note.clone())]);
    }
    caller.cancellation.check().map(|()| found)
}

impl Job for Search {
    const KIND: &str = "tune/3";
    type Output = Found;

    fn run(self, common: &Common, watch: Watch) -> Result<(Found, Backend)> {
        self.run_since(Instant::now(), common.chosen_backend(), watch)
    }
}

/// A progress bar, and when to log a line in its place.
struct Bar(ProgressBar, Instant);

impl Bar {
    fn new() -> Self {
        Self(progress_bar(), Instant::now() + FIRST_LOG)
    }

    /// It shows nothing until there is a note.
    fn show(&mut self, progress: Progress, note: &str) {
        if note.is_empty() {
            return;
        }
        if self.0.is_hidden() && self.1 <= Instant::now() {
            log::info!("{note}");
            self.1 = Instant::now() + LOG_PERIOD;
        }
        self.0.set_length(progress.total.unwrap_or(1));
        self.0.set_position(progress.done);
        self.0.set_message(note.to_owned());
    }
}
