//! A simulated robot: a body, sensors and a faulty link around the real controller.
//!
//! A [`Simulation`] speaks only protocol bytes. Step it in virtual time, or [`run_in_real_time`]
//! behind a [`Pty`] or a socket. This crate is internal.
#![forbid(unsafe_code)]

pub mod bench;
mod chassis;
mod check;
mod child;
mod conditions;
mod devices;
mod fault;
mod firmware;
mod harness;
mod pty;
mod qemu;
mod real_time;
mod rig;
pub mod runner;
mod simulation;
pub mod stats;
mod target;
mod vicinity;
mod wire;

pub use chassis::{Chassis, Transport};
pub use check::{Sight, check_robot};
pub use conditions::Conditions;
pub use devices::Devices;
pub use fault::Fault;
pub use firmware::Firmware;
pub use pty::Pty;
pub use real_time::run_in_real_time;
pub use rig::Sample;
pub use sidestep_world::{Outcome, RangeData, Summary};
pub use simulation::Simulation;
pub use target::{InProcess, Inputs, Outputs, Start, Target};
