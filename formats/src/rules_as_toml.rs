//! For `#[serde(with)]`: a rule base travels as its file, and so is checked when it arrives.

use std::path::Path;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};
use sidestep_fuzzy::RuleBase;

use crate::{RulesFile, rules_to_toml};

/// Writes the rules as one string.
pub fn serialize<S: Serializer>(rules: &RuleBase, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&rules_to_toml(rules, ""))
}

/// Reads them from one.
pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<RuleBase, D::Error> {
    let text = String::deserialize(deserializer)?;
    let file = RulesFile::parse(Path::new("rules.toml"), text.as_bytes());
    // Postcard drops an error's message.
    file.map(|file| file.rules).inspect_err(|error| log::error!("{error}")).map_err(Error::custom)
}
