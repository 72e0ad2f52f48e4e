//! The simulated world and the true robot in it: obstacles, rays and routes, and the one plant, set
//! of sensors and judge that the simulator and the batch share.
//!
//! This crate is internal.
#![forbid(unsafe_code)]

mod cast;
mod contact;
mod course;
mod course_set;
mod excerpt;
mod files;
mod generate;
mod grid;
mod judge;
mod lattice;
mod lidar;
mod movers;
mod outcome;
mod pairs;
mod people;
mod picture;
mod plant;
mod ranging;
mod realism;
mod route;
mod sensors;
mod shapes;
mod surface;
pub mod twin;

pub use cast::{Fan, Hit};
pub use course::{Course, CourseError, Judging, Scene};
pub use course_set::{CourseSet, CourseSetError, SEEDS_PER_RUN, episode_seed};
pub use excerpt::Excerpt;
pub use files::{default_scene, read_scenes};
pub use generate::{generate, generate_hall, generate_thicket};
pub use grid::Grid;
pub use judge::{Judge, MAX_CLEARANCE_M, Summary};
pub use outcome::{GOAL_TOLERANCE_SHARE, Outcome, physics_steps};
pub use pairs::Pairing;
pub use people::{Company, Crowd, People, Person, Recording, Stop, Track, Tracks, Trails, Walk};
pub use picture::{Picture, Waypoint};
pub use plant::{Odometer, Plant, Slip, Step};
pub use realism::{Realism, hash};
pub use sensors::{Noise, RangeData, Sensors};
pub use shapes::{Circle, Mover, Polygon, World};
pub use surface::{Surface, Vision};
