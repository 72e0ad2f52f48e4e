//! The flag that says what a rule base's variables mean.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::Args;
use sidestep_formats::{SteeringRules, read_bindings};
use sidestep_fuzzy::RuleBase;

#[derive(Args, Clone)]
pub struct BindFlag {
    /// A bind file: what feeds each input of the rules, and what each output drives [default:
    /// by-name]
    #[arg(long, value_name = "FILE")]
    pub bind: Option<PathBuf>,
}

impl BindFlag {
    fn file(&self) -> Option<&Path> {
        self.bind.as_deref().filter(|&path| path != "by-name")
    }

    pub fn is_given(&self) -> bool {
        self.file().is_some()
    }

    /// Makes `rules`, which a person knows as `name`, fit to steer.
    pub fn apply(&self, rules: RuleBase, name: &Path) -> Result<SteeringRules> {
        let Some(file) = self.file() else {
            return SteeringRules::new(rules).map_err(|cause| {
                anyhow!("{} cannot steer: {cause}. Bind others with --bind FILE", name.display())
            });
        };
        let bindings = read_bindings(file, &rules)?;
        Ok(SteeringRules::with_bindings(rules, bindings))
    }
}
