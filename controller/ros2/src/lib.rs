//! ROS 2 robots, over DDS and with no ROS install.
//!
//! A [`Node`] runs the real controller on a thread of its own, with a robot's topics for its sensors
//! and motors. To a daemon it is one more robot that speaks protocol bytes. A [`Body`] is the other
//! end: it offers a simulated robot's topics. This crate is internal.
#![forbid(unsafe_code)]

mod body;
mod bridge;
mod command_publisher;
mod dds;
mod error;
mod graph;
mod node;
mod settings;
mod subscription;
mod watchdog;

pub use body::Body;
pub use bridge::MAX_GAP;
pub use error::RosError;
pub use node::Node;
pub use settings::{Duty, Network, Topic, Topics};
pub use watchdog::{WATCHDOG_COMMAND, run_watchdog};
