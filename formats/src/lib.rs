//! Reads and writes Sidestep's files: rule bases, robots, worlds, logs, tables, points and plots.
//!
//! Every reader takes compressed files and text as people save it, has limits on size, and names
//! the file, the place and the cause when it refuses. This crate is internal.
#![forbid(unsafe_code)]
#![cfg_attr(not(feature = "all"), allow(dead_code, reason = "the other readers share these files"))]

mod bind;
pub mod claims;
#[cfg(feature = "all")]
mod dataset;
mod error;
mod files;
#[cfg(feature = "all")]
mod logs;
#[cfg(feature = "all")]
mod mesh;
#[cfg(feature = "all")]
mod model;
#[cfg(feature = "all")]
mod picture;
#[cfg(feature = "all")]
mod plot;
#[cfg(feature = "all")]
mod points;
mod robot;
mod rules;
#[cfg(feature = "all")]
mod table;
mod text;
#[cfg(feature = "all")]
mod tiles;
mod upload;
#[cfg(feature = "all")]
mod world;

pub use bind::{read_bindings, unit_names};
pub use error::FormatError;
pub use files::{Draft, OutputFile, open as open_input};
pub use robot::{ROBOT_PRESETS, read_robot};
pub use rules::{Conversion, RulesFile, Shift, check_writable, rules_to_text};
pub use rules::{default_rules, read_rules, rules_for, rules_to_toml};
pub use rules::{probes, reducer_named, rules_in_words};
pub use upload::{RobotOrRules, read_robot_or_rules};
#[cfg(feature = "all")]
pub use {
    dataset::{Dataset, read_labels},
    logs::{Entry, Log, LogOptions, TableOptions, Tally, Unit},
    mesh::{MeshFile, MeshPicture, read_mesh},
    model::{read_model, write_model},
    picture::{Picture, Waypoint},
    plot::{LogPanel, LogPlot, Mark, Plot, RulesPlot, Series},
    points::{
        PointFormat, Points, read_points, read_shifted_points, write_points, write_shifted_points,
    },
    table::{Table, csv_cell},
    tiles::Tiles,
    world::{default_scene, read_scenes},
};
