//! What a robot is, where it is and what it senses.
//!
//! Units are SI and frames are ROS's: x forward, y left, angles counter-clockwise. A robot's own
//! frame has its origin midway between the driven wheels.
//!
//! Depend on `sidestep-protocol`, which re-exports the types that we keep stable. This crate is
//! internal, and so are the hidden methods of those types. Types that derive `Serialize` travel on
//! the wire, so the order of their fields and variants is part of the protocol.
#![no_std]

mod cut;
mod detour;
mod footprint;
mod geometry;
mod invalid;
mod link;
mod math;
mod motion;
mod robot;
mod sensing;
mod sensor;
mod wheels;

pub use cut::{Cut, CutCause};
pub use detour::Detour;
pub use footprint::{Footprint, Outline};
pub use geometry::{Frame, Point, Pose, Twist, wrap_angle};
pub use invalid::InvalidRobot;
pub use link::{Link, SlowLink, check_link};
pub use math::{sqrt, truncated};
pub use motion::MotionBounds;
pub use robot::{Base, Ranger, Robot};
pub use sensing::{Detail, Details, Range, SECTORS, Scan, Sector, Sectors, Senses};
pub use sensor::{Lidar, LidarModel, Sensor, SensorKind, Sonars, Switches};
pub use wheels::{Drivetrain, Side, Wheels, Wiring};

/// The name and text of the CUDA twin of the geometry, the footprint and the ranges.
pub const CUDA_HEADERS: &[(&str, &str)] = &[("geometry.cuh", include_str!("geometry.cuh"))];
