//! `sidestep eval`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;
use sidestep_data::analysis::{
    Destination, Evaluated, Evaluation, answer_request, evaluate_table, evaluate_table_by,
};
use sidestep_fuzzy::Backend;

use crate::Aim;
use crate::flags::Common;
use crate::jobs::{Job, Kind, Via, Watch};
use crate::output::files::Output;
use crate::rule_base::RuleBaseArgs;

/// The job of `--via`. Unlike `eval/1`, it answers with only the chosen columns, and as it goes.
pub const COLUMNS: Kind = Kind {
    name: "eval-columns/1",
    run: |request, common, watch, out| {
        answer_request(&request, common.chosen_backend(), |progress| watch(progress, ""), out)
    },
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rules: RuleBaseArgs,
    /// A table or a NumPy array with a column for each input, or - for standard input
    #[arg(value_name = "INPUTS.csv|INPUTS.npy", default_value = "-")]
    inputs: PathBuf,
    /// Only these columns of the answers, in this order
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    columns: Vec<String>,
    /// Write the answers to this file, in place of standard output
    #[arg(long, value_name = "FILE.csv|FILE.npy")]
    out: Option<Output>,
    #[command(flatten)]
    via: Via,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let (rules, file) = (args.rules.load()?, args.out.as_deref());
    let out = Destination {
        columns: &args.columns,
        file,
        stream: std::io::stdout(),
        is_json: common.json,
    };
    if args.via.is_given() {
        let watch: Watch = &mut |_, _| ControlFlow::Continue(());
        let on_daemon = |request| args.via.submit(COLUMNS.name, request, common, watch);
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
