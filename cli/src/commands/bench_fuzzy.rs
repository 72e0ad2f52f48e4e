//! `sidestep bench fuzzy`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use sidestep_sim::bench::fuzzy::{self, Settings};

use crate::Aim;
use crate::flags::{Common, RulesFlag};

const RULES_HELP: &str =
    "A rule base: a file, or a preset robot's name for its tuned rules [default: untuned]";

#[derive(clap::Args)]
#[command(mut_arg("rules", |flag| flag.help(RULES_HELP)), mut_arg("bind", |flag| flag.hide(true)))]
pub struct Args {
    #[command(flatten)]
    rules: RulesFlag,
    /// The points at which each output is sampled [default: the rule base's own]
    #[arg(long, value_name = "N")]
    samples: Option<usize>,
    /// A table of inputs, repeated to fill a batch [default: uniformly random ones]
    #[arg(long, value_name = "FILE.csv")]
    inputs: Option<PathBuf>,
    /// The cpu back end's instruction set, as `doctor` names it [default: the widest]
    #[arg(long, value_name = "NAME")]
    simd: Option<String>,
    /// How long each figure is measured for [default: 1000, or 100 with --paper]
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(1..=60_000))]
    each_ms: Option<u64>,
    /// Time Ngo et al.'s grid of sizes, with their own pipelines beside ours
    #[arg(long, conflicts_with_all = ["rules", "bind", "inputs"])]
    #[cfg(feature = "papers")]
    paper: bool,
    /// Where to plot that [default: sidestep-paper.svg]
    #[arg(long, value_name = "FILE.svg", requires = "paper")]
    #[cfg(feature = "papers")]
    picture: Option<crate::output::files::Output>,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let settings = |usual_ms| Settings {
        simd: args.simd.as_deref(),
        each: Duration::from_millis(args.each_ms.unwrap_or(usual_ms)),
        options: common.bench(),
    };
    #[cfg(feature = "papers")]
    if args.paper {
        let picture = args.picture.as_deref().unwrap_or("sidestep-paper.svg".as_ref());
        return common.report(sidestep_sim::bench::papers::fuzzy(
            args.samples,
            picture,
            &settings(100),
        )?);
    }
    let mut rules = args.rules.load()?;
    if let Some(samples) = args.samples {
        rules = rules.with_samples(samples).context("--samples")?;
    }
    common.report(fuzzy::run(&rules, args.inputs.as_deref(), &settings(1000))?)
}
