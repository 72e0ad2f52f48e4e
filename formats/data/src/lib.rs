//! Reads and writes data: logs, tables, points, meshes, models and plots.
//!
//! Files are opened, and faults are reported, as `sidestep-formats` does. This crate is internal.
#![forbid(unsafe_code)]

mod dataset;
mod logs;
mod mesh;
mod model;
mod plot;
mod points;
mod table;
mod tiles;

pub use dataset::{Dataset, read_labels};
pub use logs::{Entry, Log, LogOptions, TableOptions, Tally, Unit};
pub use mesh::{MeshFile, MeshPicture, read_mesh};
pub use model::{read_model, write_model};
pub use plot::{LogPanel, LogPlot, Mark, Plot, RulesPlot, Series};
pub use points::{
    PointFormat, Points, read_points, read_shifted_points, write_points, write_shifted_points,
};
pub use table::{Table, csv_cell};
pub use tiles::Tiles;
