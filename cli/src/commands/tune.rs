//! `sidestep tune`. `docs/tuning.md` describes it.

mod again;
mod effort;
mod out;
mod report;
mod worlds;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressStyle};
use sidestep_controller::check_rules;
use sidestep_formats::{read_robot, read_rules};
use sidestep_rollout::Flaws;
use sidestep_sim::Conditions;
use sidestep_tune::{Genome, Plan, Tuner, type_1};

use self::effort::{Budget, EffortFlags};
use self::report::{Outcome, Validation};
use self::worlds::Tasks;
use super::episodes::Worlds;
use crate::Aim;
use crate::bind::BindFlag;
use crate::flags::Common;
use crate::process::catch_interrupts;

/// Where there is no terminal for a progress bar, a line is logged this often.
const LINE_EVERY: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(mut_arg("worlds", |arg| arg.help("A file of worlds, or a folder of such files [default: generated rooms, thickets and halls]")))]
#[command(mut_arg("count", |arg| arg.help("How many of them [default: all, or as many generated ones as the search needs]")))]
pub struct Args {
    /// Where to write the tuned rules: .toml, .fis or .fll
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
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
}

#[derive(Clone, Copy, ValueEnum)]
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
    let (robot, before) = (read_robot(&args.robot)?, &read_rules(&args.rules)?);
    let given = args.bind.apply(before.clone(), &args.rules)?;
    let (_, bindings) = given.parts();
    let genome = Genome::new(&if args.type_1 { type_1(before) } else { before.clone() }, bindings);
    out::check(&genome, &args.out)?;
    args.tasks.warn_if_beyond(bindings);
    let fits: fn(&[u32]) -> bool = match check_rules(given.image()) {
        Ok(()) => |image| check_rules(image).is_ok(),
        Err(refusal) => {
            log::warn!("{refusal}, so the tuned ones may steer only from a host");
            |_| true
        }
    };

    let backend = common.backend(args.effort.duration());
    let (population, drives) = args.effort.size(backend);
    let (training, held_out) = worlds::load(&args.worlds, args.tasks, &robot, drives, common.seed)?;
    let conditions = args.conditions.conditions();
    let validating = Instant::now();
    let mut validation = Validation::new(&robot, &held_out, &conditions, backend)?;
    let was = validation.run(before, bindings)?;
    let mut budget = Budget::new(&args.effort, began, validating.elapsed());

    let flaws = conditions.iter().map(|&(_, flaws)| flaws).collect();
    let plan = Plan { population, drives, flaws, seed: common.seed, fits };
    let (interrupted, searching) = (catch_interrupts(false)?, Instant::now());
    log::info!("tuning on {backend}: {population} rule bases × {drives} drives in each generation");
    let mut tuner = Tuner::new(&robot, &training, genome, plan, backend)?;
    let mut progress = Progress::new();
    while !interrupted() && budget.allows_another(tuner.generations()) {
        tuner.step()?;
        progress.show(budget.spent(tuner.generations()), &tuner);
    }
    tuner.examine()?;
    progress.0.finish_and_clear();

    let (after, size) = (&tuner.best().0, [tuner.generations(), population, drives]);
    let steps_per_s = tuner.ticks() as f64 / searching.elapsed().as_secs_f64();
    // The rules are written before they are validated, since a second Ctrl-C ends the process.
    let command = again::command(size, &args.out);
    let comment = format!(
        "Rules tuned for the robot `{}`. This command makes them again:\n{command}",
        robot.name
    );
    out::write(after, &args.out, &comment)?;

    let outcome = Outcome {
        out: &args.out,
        command,
        backend,
        size,
        worlds: [&training, &held_out].map(|courses| courses.len() / args.tasks.count()),
        rules: [before, after],
        tallies: [was, validation.run(after, bindings)?],
        was_interrupted: interrupted(),
        steps_per_s,
        seconds: began.elapsed().as_secs_f64(),
    };
    common.print(&outcome.json(), &outcome.text())?;
    Ok(Aim::met_if(outcome.has_improved()))
}

/// A bar, and when a line was last logged in its place.
struct Progress(ProgressBar, Instant);

impl Progress {
    const STEPS: u64 = 1000;

    fn new() -> Self {
        let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {wide_msg}");
        Self(ProgressBar::new(Self::STEPS).with_style(style.expect("it is valid")), Instant::now())
    }

    fn show(&mut self, spent: f64, tuner: &Tuner) {
        let best = tuner.best().1;
        let reach = best
            .success()
            .map_or(String::new(), |share| format!(", and reach {:.1}% of goals", 100.0 * share));
        let line = format!(
            "generation {}: the best rules cost {:.3}{reach}",
            tuner.generations(),
            best.cost()
        );
        if self.0.is_hidden() && self.1.elapsed() >= LINE_EVERY {
            log::info!("{line}");
            self.1 = Instant::now();
        }
        self.0.set_position((spent * Self::STEPS as f64) as u64);
        self.0.set_message(line);
    }
}
