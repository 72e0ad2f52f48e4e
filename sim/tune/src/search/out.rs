//! The file that the tuned rules go to, in the format that its extension names.

use std::path::Path;

use anyhow::{Result, anyhow};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_formats::{OutputFile, check_writable, rules_to_text, rules_to_toml};
use sidestep_fuzzy::RuleBase;

use crate::Genome;

/// How many random rule bases are tried as samples, and the limit on draws for them.
const SAMPLES: usize = 4;
const MAX_DRAWS: usize = 64;

/// Finds out, before any time is spent, whether `path` can take what `genome` gives.
pub fn check(genome: &Genome, path: &Path) -> Result<()> {
    OutputFile::check(path)?;
    check_writable(&genome.start, path)?;
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let draw = |_| {
        let genes: Vec<f64> = (0..genome.genes()).map(|_| rng.random_range(-1.0..1.0)).collect();
        genome.decode(&genes)
    };
    for rules in (0..MAX_DRAWS).filter_map(draw).take(SAMPLES) {
        check_writable(&rules, path).map_err(|mut error| {
            error.cause.insert_str(0, "once the rules are tuned, ");
            error
        })?;
    }
    Ok(())
}

/// Writes `rules`. Should the format fail them after all, they are kept beside it as TOML.
pub fn write(rules: &RuleBase, path: &Path, comment: &str) -> Result<()> {
    match rules_to_text(rules, path, comment) {
        Ok(text) => Ok(OutputFile::save(path, text)?),
        Err(error) => {
            let spare = path.with_added_extension("toml");
            OutputFile::save(&spare, rules_to_toml(rules, comment))?;
            Err(anyhow!("{error}. The tuned rules are in {} instead", spare.display()))
        }
    }
}

#[cfg(test)]
mod tests {
    use sidestep_formats::{default_rules, read_rules};

    use super::*;

    #[test]
    fn rules_that_the_format_cannot_hold_are_not_lost() {
        let folder = tempfile::tempdir().unwrap();
        let [path, spare] = ["a.fll", "a.fll.toml"].map(|name| folder.path().join(name));
        let error = write(&default_rules(), &path, "").unwrap_err().to_string();
        assert!(error.contains("a.fll.toml instead") && !path.exists(), "{error}");
        assert_eq!(read_rules(&spare).unwrap(), default_rules());
    }
}
