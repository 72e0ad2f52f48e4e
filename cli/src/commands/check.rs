//! `sidestep check`.

use anyhow::Result;
use sidestep_data::analysis::check;

use crate::Aim;
use crate::flags::Common;
use crate::rule_base::RuleBaseArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rules: RuleBaseArgs,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    common.report(check(args.rules.read()?, common.seed, common.chosen_backend())?)
}
