//! The few ROS messages that Sidestep reads and writes, for bags and for live topics alike.
//!
//! [`decode`] one, and [`Frames`] and an [`Interpreter`] say what it means. [`write`](mod@write)
//! makes them. Frames follow REP 105, and ranges REP 117. This crate is internal.
#![forbid(unsafe_code)]

mod cdr;
mod frames;
mod message;
mod ranges;
mod read;
mod sensor;
pub mod write;

pub use cdr::Cdr;
pub use frames::{Frames, Mount, Transform};
pub use message::{Header, Kind, Message, plausible};
pub use ranges::{Interpreter, Reach, metres};
pub use read::{Encoding, decode};
pub use sensor::{fit_lidar, fit_sonars};
