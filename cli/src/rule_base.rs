//! The rule base that `eval`, `explain`, `check`, `convert` and `plot` work on.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use sidestep_formats::{RulesFile, reducer_named};
use sidestep_fuzzy::{Reducer, RuleBase};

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
        self.apply(RulesFile::read(&self.rules)?)
    }

    /// `file` as the flags change it.
    pub fn apply(&self, RulesFile { mut rules, warnings }: RulesFile) -> Result<RulesFile> {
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

/// The names of the inputs, for a message.
pub fn input_names(rules: &RuleBase) -> String {
    let names: Vec<String> = rules.inputs().iter().map(|it| format!("`{}`", it.name())).collect();
    names.join(", ")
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
