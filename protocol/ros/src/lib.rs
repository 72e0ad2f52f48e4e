//! The few ROS messages that Sidestep reads and writes, for bags and for live topics alike.
//!
//! [`decode`] parses a message, and three types interpret it. [`TfTree`] buffers transforms. An
//! [`Odometer`] gives the body's pose and velocity. A [`Rig`] makes each frame's ranges those
//! of one of a controller's sensors. [`write`](mod@write) serialises messages.
//!
//! Frames follow REP 105, and ranges REP 117. This crate is internal.
#![forbid(unsafe_code)]

mod cdr;
mod diagnostics;
mod directions;
mod matching;
mod message;
mod mount;
pub mod namespace;
mod odometry;
mod placement;
mod projection;
mod ranges;
mod read;
mod rig;
mod source;
mod tf;
mod velocity;
pub mod write;

pub use cdr::{Cdr, CdrReader, Encoding};
pub use diagnostics::{Diagnostics, Report};
pub use directions::{named_bearings, side_bearing, words};
pub use matching::place_by_bearing;
pub use message::{Header, Kind, LaserScan, Message, Odometry, Transform, plausible};
pub use mount::Mount;
pub use odometry::Odometer;
pub use placement::{edge_mount, guess_mounts};
pub use ranges::{RangeLimits, SuspectNoReturn, metres};
pub use read::{decode, decode_prefix};
pub use rig::{Beams, Echo, Rig, RigError, Sweep};
pub use source::{Shape, Source, natural_order};
pub use tf::{TfTopic, TfTree};
pub use velocity::VelocityFilter;
