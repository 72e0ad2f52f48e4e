//! Reads and writes data: logs, maps, tables, points, meshes, models and plots.
//!
//! Files are opened, and errors are reported, through `sidestep-formats`. This crate is internal.
#![forbid(unsafe_code)]

pub mod analysis;
mod cancellation;
#[cfg(feature = "workloads")]
mod dataset;
mod logs;
pub mod mcap;
#[cfg(feature = "workloads")]
mod mesh;
#[cfg(feature = "workloads")]
mod model;
mod plot;
mod points;
pub mod report;
mod results;
mod ros_map;
mod table;
#[cfg(feature = "workloads")]
mod tiles;

pub use cancellation::Cancellation;
#[cfg(feature = "workloads")]
pub use dataset::{Dataset, read_labels};
pub use logs::{Entry, Log, LogOptions, TableOptions, Tally, Unit};
#[cfg(feature = "workloads")]
pub use mesh::{MeshPicture, check_mesh_path, read_mesh, write_mesh};
#[cfg(feature = "workloads")]
pub use model::{read_model, write_model};
pub use plot::{LogPanel, LogPlot, Mark, Plot, RulesPlot, Series};
pub use points::{
    PointFormat, Points, read_points, read_shifted_points, write_points, write_shifted_points,
};
pub use results::{Cell, Column, Columns, ResultTable};
pub use ros_map::{Occupancy, RosMap};
pub use table::{Table, csv_cell};
#[cfg(feature = "workloads")]
pub use tiles::Tiles;
