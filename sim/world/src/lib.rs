//! What a simulated robot drives among: shapes, occupancy grids, rays and routes.
//!
//! This crate is internal.
#![forbid(unsafe_code)]

mod cast;
mod contact;
mod course;
mod crowd;
mod excerpt;
mod files;
mod generate;
mod grid;
mod lattice;
mod outcome;
mod pairs;
mod picture;
mod ranging;
mod route;
mod shapes;
pub mod twin;

pub use cast::{Fan, Hit};
pub use course::{Course, CourseError, Judging, Scene};
pub use excerpt::Excerpt;
pub use files::{default_scene, read_scenes};
pub use generate::{generate, generate_hall, generate_thicket};
pub use grid::Grid;
pub use outcome::{AIM, Outcome, physics_steps};
pub use pairs::Pairing;
pub use picture::{Picture, Waypoint};
pub use ranging::{cone, first_echo, measure};
pub use shapes::{Circle, Mover, Polygon, World};
