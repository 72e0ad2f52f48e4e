//! `sidestep plot`.

use anyhow::{Context, Result, ensure};
use serde_json::json;
use sidestep_data::RulesPlot;
use sidestep_data::analysis::evaluate_showing_gaps;
use sidestep_formats::OutputFile;
use sidestep_formats::paths::may_hold;

use crate::Aim;
use crate::flags::Common;
use crate::output::files::Output;
use crate::rule_base::{InputValue, RuleBaseArgs};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    rules: RuleBaseArgs,
    /// The picture to write
    #[arg(value_name = "OUTPUT.svg")]
    output: Output,
    /// The input or the two inputs that the surface is drawn over [default: the first two that
    /// --at does not hold]
    #[arg(long, value_name = "X[,Y]", value_delimiter = ',')]
    over: Vec<String>,
    /// Where to hold another input [default: the middle of its range]
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',')]
    at: Vec<InputValue>,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let path = args.output.display();
    ensure!(may_hold(&args.output, "svg"), "{path}: a plot is written as .svg");
    let rules = args.rules.load()?;
    let at =
        args.at.iter().map(|it| Ok((it.name.clone().context("--at takes NAME=VALUE")?, it.value)));
    let plot = RulesPlot::new(&rules, &args.over, &at.collect::<Result<Vec<_>>>()?)?;
    OutputFile::check(&args.output)?;
    let (answers, backend) = evaluate_showing_gaps(&rules, &plot.rows(), common.chosen_backend())?;
    OutputFile::save(&args.output, plot.to_svg(&answers.estimates))?;

    let over = [Some(plot.across), plot.up].into_iter().flatten();
    let over: Vec<&str> = over.map(|input| rules.inputs()[input].name()).collect();
    common.print(
        &json!({ "backend": backend.to_string(), "output": path.to_string(), "over": over }),
        &format!("Wrote {path}: the terms, and each output over {}.", over.join(" and ")),
    )
}
