//! `sidestep golomb`. `docs/reference/golomb.md` describes it.

use anyhow::Result;
use clap::ValueEnum;
use serde_json::{Value, json};
use sidestep_data::report::rounded;
use sidestep_device::{Backend, Progress, Workload};
use sidestep_golomb::{Ending, Method, Outcome, Search, Settings};

use crate::Aim;
use crate::flags::Common;
use crate::jobs::{Interrupt, Job, Via, Watch, progress_bar};

#[derive(clap::Args)]
pub struct Args {
    /// How many marks the ruler has
    order: u32,
    /// How to look for it
    #[arg(long, default_value = "auto", ignore_case = true)]
    method: MethodChoice,
    /// Find this many rulers with no difference in common, and keep the longest short
    #[arg(long, default_value_t = 1, value_name = "N")]
    disjoint: u32,
    /// The most time to take [default: 10 for auto and memetic, or else no limit]
    #[arg(long, value_name = "N")]
    seconds: Option<f64>,
    /// Take at most this many steps instead, which repeats an earlier run
    #[arg(long, value_name = "N", conflicts_with = "seconds")]
    steps: Option<u64>,
    /// Stop at this length or less, and exit with 1 if it is not reached
    #[arg(long, value_name = "LENGTH")]
    target: Option<u32>,
    /// The members of the memetic search [default: 64, or 32 for each multiprocessor of a GPU]
    #[arg(long, value_name = "N")]
    population: Option<u32>,
    #[command(flatten)]
    via: Via,
}

#[derive(Clone, Copy, ValueEnum)]
enum MethodChoice {
    /// The constructions, and then whichever search can do better
    Auto,
    /// Tabu search and crossover, for up to 32 marks
    Memetic,
    /// Branch and bound, which proves the optimum, for up to 17 marks
    Exact,
    /// The constructions of Singer and Bose, for up to 256 marks
    Construct,
}

impl Args {
    fn settings(&self, seed: u64) -> Settings {
        let &Self { order, method, disjoint, seconds, steps, target, population, .. } = self;
        let method = match method {
            MethodChoice::Auto => Method::Auto,
            MethodChoice::Memetic => Method::Memetic,
            MethodChoice::Exact => Method::Exact,
            MethodChoice::Construct => Method::Construct,
        };
        Settings { order, disjoint, method, seed, seconds, steps, target, population }
    }
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let settings = args.settings(common.seed);
    settings.validate()?;

    let interrupt = Interrupt::default();
    let bar = progress_bar();
    let watch = &mut |Progress { done, total, figure }, _: &str| {
        total.inspect(|&total| bar.set_length(total));
        figure.inspect(|length| bar.set_message(format!("the shortest so far is {length}")));
        bar.set_position(done);
        interrupt.check()
    };
    let searched = args.via.run(settings, common, watch);
    bar.finish_and_clear();

    let (outcome, backend) = searched?;
    common.print(&json(&outcome, backend), &text(&outcome, backend))?;
    Ok(Aim::met_if(match settings.target {
        Some(target) => outcome.rulers.length() <= target,
        None => outcome.proven_optimal || settings.method != Method::Exact,
    }))
}

impl Job for Settings {
    const KIND: &str = "golomb/1";
    type Output = Outcome;

    fn run(self, common: &Common, watch: Watch) -> Result<(Outcome, Backend)> {
        self.validate()?;
        let backend = common.backend(self.time_on_cpu());
        let search = Search::new(self, backend)?;
        // Ctrl-C is caught from the first report on.
        let flow = watch(Progress::default(), "");
        if flow.is_continue() && !self.time_on_cpu().is_zero() {
            log::info!("searching on {backend}; Ctrl-C gives the best so far");
        }
        Ok((search.run(|progress| watch(progress, ""))?, backend))
    }
}

fn json(outcome: &Outcome, backend: Backend) -> Value {
    json!({
        "backend": backend.to_string(),
        "marks": outcome.rulers.longest(),
        "length": outcome.rulers.length(),
        "proven_optimal": outcome.proven_optimal,
        "rulers": outcome.rulers.all(),
        "found_by": outcome.origin.to_string(),
        "interrupted": outcome.ending == Ending::Interrupted,
        "steps": outcome.steps,
        "population": outcome.population,
        "seconds": rounded(outcome.seconds),
    })
}

fn text(outcome: &Outcome, backend: Backend) -> String {
    let Outcome { rulers, origin, steps, seconds, .. } = outcome;
    let line = |marks: &Vec<u32>| marks.iter().map(u32::to_string).collect::<Vec<_>>().join(" ");
    let mut lines: Vec<String> = rulers.all().iter().map(line).collect();
    let subject = if lines.len() > 1 { "The longest has length" } else { "Length" };
    let proof = if outcome.proven_optimal { "proven" } else { "not proven" };
    let (length, how) = (rulers.length(), format!("{origin}; {seconds:.2} s on {backend}"));
    lines.push(format!("{subject} {length}, {proof} optimal (found by {how})."));
    if matches!(outcome.ending, Ending::Limit | Ending::Interrupted) {
        let population = outcome.population.map(|size| format!(" --population {size}"));
        let population = population.unwrap_or_default();
        lines.push(format!(
            "To repeat it, give no --seconds, and add: --backend {backend} --steps \
             {steps}{population}"
        ));
    }
    lines.join("\n")
}
