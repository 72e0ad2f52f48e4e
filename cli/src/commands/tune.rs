//! `sidestep tune`. `docs/reference/tuning.md` describes it.

mod again;
mod effort;
mod out;
mod report;
mod search;
mod worlds;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::ValueEnum;
use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};
use sidestep_device::Progress;
use sidestep_formats::{read_robot, read_rules};
use sidestep_sim::Conditions;
use sidestep_tune::batch::Flaws;

use self::effort::EffortFlags;
use self::report::Outcome;
pub use self::search::Search;
use self::worlds::Tasks;
use super::episodes::Worlds;
use crate::Aim;
use crate::bind::BindFlag;
use crate::flags::Common;
use crate::jobs::{Interrupt, Via, bar_style};
use crate::output::files::Output;

/// Where there is no terminal for a progress bar, a line is logged this often.
const LINE_EVERY: Duration = Duration::from_secs(10);
/// Progress is counted in so many parts of the time or of the generations.
const STEPS: u64 = 1000;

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
    #[arg(long, default_value = "both", ignore_case = true)]
    conditions: Mix,
    /// What the robot is asked to do in each world
    #[arg(long, default_value = "goals", ignore_case = true)]
    tasks: Tasks,
    /// Drop the footprints of uncertainty, and tune a type-1 system
    #[arg(long)]
    type_1: bool,
    #[command(flatten)]
    effort: EffortFlags,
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

#[derive(Clone, Copy, ValueEnum, Serialize, Deserialize)]
enum Mix {
    /// Exact
    Clean,
    /// Noisy and dropped ranges, and drifting odometry
    Rough,
    /// Half of the drives each way
    Both,
}

impl Mix {
    fn conditions(self) -> Vec<(&'static str, Flaws)> {
        let (clean, rough) =
            (("clean", flaws(&Conditions::CLEAN)), ("rough", flaws(&Conditions::ROUGH)));
        match self {
            Self::Clean => vec![clean],
            Self::Rough => vec![rough],
            Self::Both => vec![clean, rough],
        }
    }
}

/// The part of `conditions` that a batch, which has no link, can have.
pub fn flaws(
    &Conditions { range_noise_m, dropped_ranges, drift, brakes, .. }: &Conditions,
) -> Flaws {
    Flaws { range_noise_m, dropped_ranges, drift, brakes }
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let began = Instant::now();
    let (robot, rules) = (read_robot(&args.robot)?, read_rules(&args.rules)?);
    let given = args.bind.apply(rules.clone(), &args.rules)?;
    let (_, bindings) = given.parts();
    let search = Search {
        robot: robot.clone(),
        rules,
        image: given.image().to_vec(),
        worlds: args.worlds.read_ahead()?,
        conditions: args.conditions,
        tasks: args.tasks,
        type_1: args.type_1,
        effort: args.effort.clone(),
        seed: common.seed,
    };
    let genome = search.genome(bindings);
    out::check(&genome, &args.out)?;
    args.tasks.warn_if_beyond(bindings);

    let (interrupt, mut bar) = (Interrupt::default(), Bar::new());
    let watch = &mut |progress, note: &str| {
        bar.show(progress, note);
        interrupt.check()
    };
    let (found, backend) = if args.via.is_given() {
        args.via.run(search, common, watch)?
    } else {
        search.run_since(began, common, watch)?
    };
    bar.0.finish_and_clear();

    let outcome = Outcome {
        out: &args.out,
        command: again::command(found.size, &args.out),
        backend,
        size: found.size,
        worlds: found.worlds,
        rules: [genome.start(), &found.rules],
        out_existed: args.out.is_file(),
        tallies: found.tallies,
        was_interrupted: interrupt.check().is_break(),
        steps_per_s: found.steps_per_s,
        seconds: began.elapsed().as_secs_f64(),
    };
    if let Some(rules) = outcome.rules_to_write() {
        let comment = format!(
            "Rules tuned for the robot `{}`. This command makes them again:\n{}",
            robot.name, outcome.command
        );
        out::write(rules, &args.out, &comment)?;
    }
    common.print(&outcome.json(), &outcome.text())?;
    Ok(Aim::met_if(outcome.has_improved()))
}

/// A bar, and when a line was last logged in its place.
struct Bar(ProgressBar, Instant);

impl Bar {
    fn new() -> Self {
        Self(ProgressBar::new(STEPS).with_style(bar_style()), Instant::now())
    }

    /// It shows nothing until there is a note, which the first generation brings.
    fn show(&mut self, progress: Progress, note: &str) {
        if note.is_empty() {
            return;
        }
        if self.0.is_hidden() && self.1.elapsed() >= LINE_EVERY {
            log::info!("{note}");
            self.1 = Instant::now();
        }
        self.0.set_position(progress.done);
        self.0.set_message(note.to_owned());
    }
}
