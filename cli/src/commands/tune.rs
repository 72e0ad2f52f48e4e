//! `sidestep tune`. `docs/reference/tuning.md` describes it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::value_parser;
use indicatif::ProgressBar;
use sidestep_device::{Backend, Progress};
use sidestep_formats::{read_robot, read_rules};
use sidestep_tune::{Effort, Found, Mix, Search, Tasks};

use crate::Aim;
use crate::bind::BindFlag;
use crate::command_line::CommandLine;
use crate::flags::{Common, seconds};
use crate::jobs::{Interrupt, Job, Via, Watch, progress_bar};
use crate::output::files::Output;
use crate::worlds::Worlds;

/// Where there is no terminal for a progress bar, a line is logged this often.
const LOG_PERIOD: Duration = Duration::from_secs(10);
/// The flags that the command which repeats a run does without, or has anew.
const NOT_REPEATED: [&str; 10] = [
    "seconds",
    "generations",
    "population",
    "drives",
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
    #[arg(long, value_name = "FILE")]
    out: Output,
    /// The rules to start from: a file, `untuned`, or a preset robot's name for its tuned ones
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
    /// The time to take, validation included [default: 60]
    #[arg(long, value_name = "N", value_parser = seconds)]
    seconds: Option<f32>,
    /// Run this many generations instead, however long they take
    #[arg(long, value_name = "N", conflicts_with = "seconds")]
    generations: Option<u32>,
    /// The rule bases in each generation [default: by the time and the back end]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(4..=2048))]
    population: Option<u16>,
    /// The drives of each of those [default: likewise]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=4096))]
    drives: Option<u16>,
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
    let began = Instant::now();
    let (robot, rules) = (read_robot(&args.robot)?, read_rules(&args.rules)?);
    let image = args.bind.apply(rules.clone(), &args.rules)?.image().to_vec();
    let Args { conditions, tasks, type_1, seconds, generations, population, drives, .. } = *args;
    let (effort, worlds) =
        (Effort { seconds, generations, population, drives }, args.worlds.read()?);
    let search = Search {
        robot,
        rules,
        image,
        worlds,
        conditions,
        tasks,
        type_1,
        effort,
        seed: common.seed,
    };

    let (interrupt, mut bar) = (Interrupt::default(), Bar::new());
    let run = |search: Search| {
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
    };
    let command = |[generations, population, drives]: [usize; 3]| {
        CommandLine::given("tune", &NOT_REPEATED).with([
            format!("--generations={generations}"),
            format!("--population={population}"),
            format!("--drives={drives}"),
            format!("--out={}", args.out.file_name().unwrap_or_default().display()),
        ])
    };
    common.report(search.tune(&args.out, began, run, command)?)
}

impl Job for Search {
    const KIND: &str = "tune/1";
    type Output = Found;

    fn run(self, common: &Common, watch: Watch) -> Result<(Found, Backend)> {
        self.run_since(Instant::now(), common.chosen_backend(), watch)
    }
}

/// A progress bar, and when a line was last logged in its place.
struct Bar(ProgressBar, Instant);

impl Bar {
    fn new() -> Self {
        Self(progress_bar(), Instant::now())
    }

    /// It shows nothing until there is a note, which the first generation brings.
    fn show(&mut self, progress: Progress, note: &str) {
        if note.is_empty() {
            return;
        }
        if self.0.is_hidden() && self.1.elapsed() >= LOG_PERIOD {
            log::info!("{note}");
            self.1 = Instant::now();
        }
        self.0.set_length(progress.total.unwrap_or(1));
        self.0.set_position(progress.done);
        self.0.set_message(note.to_owned());
    }
}
