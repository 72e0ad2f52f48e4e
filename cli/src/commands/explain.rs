//! `sidestep explain`.

use anyhow::{Result, ensure};
use sidestep_data::analysis::explain;
use sidestep_data::analysis::input_named;
use sidestep_fuzzy::RuleBase;

use crate::Aim;
use crate::flags::Common;
use crate::rule_base::{InputValue, RuleBaseArgs, input_names};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rules: RuleBaseArgs,
    /// A value for each input: in their order, or as NAME=VALUE
    #[arg(value_name = "VALUE", allow_negative_numbers = true)]
    values: Vec<InputValue>,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let rules = args.rules.load()?;
    common.report(explain(&rules, &row(&rules, &args.values)?, common.chosen_backend())?)
}

fn row(rules: &RuleBase, values: &[InputValue]) -> Result<Vec<f64>> {
    let (found, names) = (values.len(), input_names(rules));
    ensure!(found == rules.inputs().len(), "expected a value for each of {names}, but got {found}");
    let mut row = vec![None; found];
    for (place, InputValue { name, value }) in values.iter().enumerate() {
        let index = name.as_ref().map_or(Ok(place), |name| input_named(rules, name))?;
        let is_first = row[index].replace(*value).is_none();
        ensure!(is_first, "`{}` is given two values", rules.inputs()[index].name());
    }
    Ok(row.into_iter().flatten().collect())
}
