//! The host's configuration in a recording. Field names are the format: add, but never rename.

use serde::{Deserialize, Serialize};
use sidestep_formats::rules_to_toml;
use sidestep_fuzzy::RuleBase;
use sidestep_pilot::{Method, Rulebook};
use sidestep_steer::Bindings;

/// Everything outside the pilot's journal that determines a host's commands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// The version of the recording's format.
    pub format: u32,
    /// The version of Sidestep that made it.
    pub sidestep: String,
    /// The command line.
    pub arguments: Vec<String>,
    /// The seed, which only a simulated robot uses.
    pub seed: u64,
    /// How the host steered.
    pub method: Method,
    /// The name of its back end.
    pub backend: String,
    /// Its rule bases. The first is the default for robots that have none of their own.
    pub rules: Vec<RecordedRules>,
}

/// One rule base of a host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedRules {
    /// The name of the robots that use it, or `None` for the default.
    pub robot: Option<String>,
    /// The rule base as TOML.
    pub toml: String,
    /// Its compiled image, which includes its bindings.
    pub image: Vec<u32>,
}

impl Setup {
    /// The format that this version writes, and the newest that it reads.
    pub const FORMAT: u32 = 2;

    /// The setup of this process, which steers by `rulebook`.
    pub fn new(rulebook: &Rulebook, seed: u64) -> Self {
        let rules = rulebook.all_rules().map(|(robot, rules)| RecordedRules {
            robot: robot.map(String::from),
            toml: rules_to_toml(rules.parts().0, ""),
            image: rules.image().to_vec(),
        });
        let arguments = sidestep_formats::invocation::arguments()
            .iter()
            .map(|word| word.to_string_lossy().into());
        Self {
            format: Self::FORMAT,
            sidestep: env!("CARGO_PKG_VERSION").into(),
            arguments: arguments.collect(),
            seed,
            method: rulebook.method(),
            backend: rulebook.backend().to_string(),
            rules: rules.collect(),
        }
    }

    /// Parses a setup's JSON, and checks its format version.
    pub(crate) fn parse(json: &[u8]) -> Result<Self, String> {
        /// The one field that every format has.
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let bad = |error| format!("the setup is not valid: {error}");
        let Version { format } = serde_json::from_slice(json).map_err(bad)?;
        if !(1..=Self::FORMAT).contains(&format) {
            return Err(format!(
                "the recording has format {format}, and this version of Sidestep reads up to {}",
                Self::FORMAT
            ));
        }
        serde_json::from_slice(json).map_err(bad)
    }
}

impl RecordedRules {
    /// The bindings in the image, if it is valid and has as many variables as `rules`.
    pub fn bindings_for(&self, rules: &RuleBase) -> Option<Bindings> {
        Bindings::check_image(&self.image)?;
        let (bindings, _) = Bindings::reopen_image(&self.image)?;
        let fit = bindings.inputs().len() == rules.inputs().len()
            && bindings.outputs().len() == rules.outputs().len();
        fit.then_some(bindings)
    }
}
