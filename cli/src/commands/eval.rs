//! `sidestep eval`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;
use sidestep_data::analysis::{Evaluated, Evaluation, evaluate_table, evaluate_table_by};
use sidestep_fuzzy::Backend;

use crate::Aim;
use crate::flags::Common;
use crate::jobs::{Job, Via, Watch};
use crate::rule_base::RuleBaseArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rules: RuleBaseArgs,
    /// A table with a column for each input, or - for standard input
    #[arg(value_name = "INPUTS.csv", default_value = "-")]
    inputs: PathBuf,
    #[command(flatten)]
    via: Via,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let (rules, out) = (args.rules.load()?, (std::io::stdout().lock(), common.json));
    if args.via.is_given() {
        let on_daemon = |job| args.via.run(job, common, &mut |_, _| ControlFlow::Continue(()));
        evaluate_table_by(&rules, &args.inputs, on_daemon, out)?;
    } else {
        evaluate_table(&rules, &args.inputs, common.chosen_backend(), out)?;
    }
    Ok(Aim::Met)
}

impl Job for Evaluation {
    const KIND: &str = "eval/1";
    type Output = Evaluated;

    fn run(self, common: &Common, watch: Watch) -> Result<(Evaluated, Backend)> {
        self.evaluate(common.chosen_backend(), |progress| watch(progress, ""))
    }
}
