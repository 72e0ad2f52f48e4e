//! The rule base that `eval`, `explain`, `check`, `convert` and `plot` work on.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use sidestep_formats::{RulesFile, reducer_named};
use sidestep_fuzzy::{Answers, Backend, Engine, Reducer, RuleBase};

use crate::flags::Common;

#[derive(Args)]
pub struct RuleBaseArgs {
    /// A .toml, .fis, .t2fis, .fll or .fcl file, `untuned`, or a preset robot's name for its tuned
    /// rules
    pub rules: PathBuf,
    /// The points at which each output is sampled [default: the rule base's own]
    #[arg(long, value_name = "N")]
    samples: Option<usize>,
    /// The type reducer: km, ekm, iasc or eiasc, which all give the exact interval; nie-tan; bmm;
    /// or bmm(LOWER,UPPER) with its weights [default: the rule base's own]
    #[arg(long, value_name = "NAME", value_parser = reducer_named)]
    reducer: Option<Reducer>,
}

impl RuleBaseArgs {
    /// The rules as the flags change them, and the file's warnings.
    pub fn read(&self) -> Result<RulesFile> {
        let RulesFile { mut rules, warnings } = RulesFile::read(&self.rules)?;
        if let Some(samples) = self.samples {
            rules = rules.with_samples(samples).context("--samples")?;
        }
        if let Some(reducer) = self.reducer {
            rules = rules.with_inference(|it| it.reducer = reducer).context("--reducer")?;
        }
        Ok(RulesFile { rules, warnings })
    }

    /// The same rules, with the warnings logged.
    pub fn load(&self) -> Result<RuleBase> {
        Ok(self.read()?.logged())
    }
}

/// An engine on the back end that suits this many rows.
pub fn engine(rules: &RuleBase, rows: u64, common: &Common) -> Result<Engine> {
    // A core takes about a nanosecond for each five words of the program.
    let words = rules.compile().program().words().len() as u64;
    let nanoseconds = rows.saturating_mul(words) / (5 * rayon::current_num_threads() as u64);
    Ok(Engine::new(rules, common.backend(Duration::from_nanos(nanoseconds)))?)
}

/// The answers to `rows`, and where they were worked out.
pub fn evaluate(
    rules: &RuleBase,
    rows: &[Vec<f64>],
    common: &Common,
) -> Result<(Answers, Backend)> {
    let values: Vec<f32> = rows.iter().flatten().map(|&value| value as f32).collect();
    let (mut engine, mut answers) = (engine(rules, rows.len() as u64, common)?, Answers::default());
    engine.evaluate(&values, &mut answers)?;
    Ok((answers, engine.backend()))
}

/// The same rules, but an output that has no answer says so by NaN.
pub fn showing_gaps(rules: &RuleBase) -> RuleBase {
    let marked =
        rules.clone().with_inference(|it| (it.default, it.holds) = (Some(f64::NAN), false));
    marked.expect("NaN is a valid default")
}

/// The names of the inputs, for a message.
pub fn input_names(rules: &RuleBase) -> String {
    let names: Vec<String> = rules.inputs().iter().map(|it| format!("`{}`", it.name())).collect();
    names.join(", ")
}

/// The index of the input with this name, in any letter case.
pub fn input_named(rules: &RuleBase, name: &str) -> Result<usize> {
    let wanted = name.trim().to_lowercase();
    let found = rules.inputs().iter().position(|input| input.name().to_lowercase() == wanted);
    found
        .ok_or_else(|| anyhow!("there is no input `{name}`; the inputs are {}", input_names(rules)))
}

/// A value for an input, which is `VALUE` or `NAME=VALUE`.
#[derive(Clone)]
pub struct InputValue {
    pub name: Option<String>,
    pub value: f64,
}

impl std::str::FromStr for InputValue {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) = match text.rsplit_once('=') {
            Some((name, value)) => (Some(name.into()), value),
            None => (None, text),
        };
        let value = value.trim().parse().ok().filter(|value: &f64| !value.is_nan());
        Ok(Self { name, value: value.ok_or("expected a number, or NAME=NUMBER")? })
    }
}
