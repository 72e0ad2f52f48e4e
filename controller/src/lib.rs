#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]

mod bindings;
mod board;
mod controller;
mod failsafe;
mod freeze;
mod lease;
mod link_budget;
mod logbook;
mod motion_watch;
mod odometry;
mod onboard;
mod relay;
mod scan_drift;
mod sensors;
mod setup;
mod store;
mod supervisor;
mod wheel_watch;

pub use bindings::Bindings;
pub use board::Board;
pub use controller::Controller;
pub use lease::Lease;
pub use onboard::{RULE_WORDS, RuleMemory, SCRATCH_FLOATS, check_rules};
pub use setup::{Setup, SetupError};
pub use sidestep_protocol as protocol;
pub use sidestep_steer::BindingsError;
pub use store::{Flash, Keep, Store};
pub use supervisor::{Supervision, Supervisor};
