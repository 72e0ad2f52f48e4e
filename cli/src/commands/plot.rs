//! `sidestep plot`.

use anyhow::{Context, Result, ensure};
use serde_json::json;
use sidestep_data::RulesPlot;
use sidestep_data::analysis::evaluate_showing_gaps;
use sidestep_formats::OutputFile;
use sidestep_formats::paths::may_hold;
use sidestep_fuzzy::{RuleBase, Variable};

use crate::Aim;
use crate::flags::Common;
use crate::output::files::Output;
use crate::rule_base::{InputValue, RuleBaseArgs, input_named};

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
    let plot = args.plot(&rules)?;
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

impl Args {
    fn plot<'a>(&self, rules: &'a RuleBase) -> Result<RulesPlot<'a>> {
        let mut held = vec![None; rules.inputs().len()];
        for InputValue { name, value } in &self.at {
            let name = name.as_ref().context("--at takes NAME=VALUE")?;
            held[input_named(rules, name)?] = Some(*value);
        }
        let over: Vec<usize> = match self.over.is_empty() {
            true => (0..held.len()).filter(|&input| held[input].is_none()).take(2).collect(),
            false => {
                self.over.iter().map(|name| input_named(rules, name)).collect::<Result<_>>()?
            }
        };
        let (across, up) = (over.first().copied(), over.get(1).copied());
        let across = across.context("--at holds every input, which leaves none to plot over")?;
        ensure!(
            over.len() <= 2 && up != Some(across),
            "--over takes one input, or two that differ"
        );
        ensure!(over.iter().all(|&input| held[input].is_none()), "--at holds an input of --over");
        let value = |(held, input): (Option<f64>, &Variable)| {
            held.unwrap_or(input.range().start().midpoint(*input.range().end()))
        };
        Ok(RulesPlot {
            rules,
            across,
            up,
            held: held.into_iter().zip(rules.inputs()).map(value).collect(),
        })
    }
}
