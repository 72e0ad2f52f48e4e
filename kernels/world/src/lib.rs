//! What a simulated robot drives among: shapes, occupancy grids, rays and routes.
//!
//! This crate is internal.
#![forbid(unsafe_code)]

mod cast;
mod course;
mod generate;
mod grid;
mod route;
mod shapes;

pub use cast::{Fan, Hit};
pub use course::{Course, CourseError, Judging, Scene};
pub use generate::generate;
pub use grid::Grid;
pub use shapes::{Circle, Mover, Polygon, World};
