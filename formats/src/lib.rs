//! Reads and writes Sidestep's files: rule bases, robots, worlds, logs, tables, points and plots.
//!
//! Every reader takes compressed files and text as people save it, has limits on size, and names
//! the file, the place and the cause when it refuses. This crate is internal.
#![forbid(unsafe_code)]

mod bind;
mod error;
mod files;
#[cfg(feature = "logs")]
mod logs;
mod picture;
mod plot;
mod points;
mod robot;
mod rules;
mod table;
mod text;
mod upload;
mod world;

pub use bind::read_bindings;
pub use error::FormatError;
pub use files::{OutputFile, open as open_input};
#[cfg(feature = "logs")]
pub use logs::{Entry, Log, LogOptions, Tally};
pub use picture::{Picture, Waypoint};
pub use plot::{LogPanel, LogPlot, Mark, Plot, RulesPlot, Series};
pub use points::{PointFormat, Points, read_points, write_points};
pub use robot::{ROBOT_PRESETS, read_robot};
pub use rules::{Conversion, RulesFile, Shift, check_writable, rules_to_text};
pub use rules::{default_rules, read_rules, rules_for, rules_to_toml};
pub use rules::{probes, reducer_named, rules_in_words};
pub use table::{Table, csv_cell};
pub use upload::{RobotOrRules, read_robot_or_rules};
pub use world::{default_scene, read_scenes};
