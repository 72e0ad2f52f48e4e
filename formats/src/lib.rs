//! Reads and writes the files that describe a robot and its rules, and opens files for every reader.
//!
//! Every reader takes compressed files and text as people save it, has limits on size, and names
//! the file, the place and the cause when it refuses. This crate is internal.
#![forbid(unsafe_code)]

mod bind;
pub mod claims;
pub mod error;
pub mod files;
pub mod invocation;
mod near;
pub mod paths;
mod robot;
mod rules;
pub mod rules_as_toml;
mod steering;
pub mod text;
mod upload;

pub use bind::{read_bindings, unit_names};
pub use error::FormatError;
pub use files::{Draft, OutputFile, open as open_input};
pub use near::{NearSide, near_sides};
pub use robot::{Amendments, ROBOT_PRESETS, amend_robot, is_preset, read_robot};
pub use rules::{
    Conversion, Layout, RulesFile, Shift, check_writable, default_rules, probes, read_rules,
    reducer_named, rules_for, rules_in_words, rules_to_text, rules_to_toml,
};
pub use steering::{SteeringRules, check_fit};
pub use upload::{RobotOrRules, read_robot_or_rules};
