//! A simulated robot: a body, sensors and a faulty link around the real controller.
//!
//! A [`Simulation`] speaks only protocol bytes. Step it in virtual time, or [`run_in_real_time`]
//! behind a [`Pty`] or a socket. This crate is internal.
#![forbid(unsafe_code)]

mod board;
mod chassis;
mod conditions;
mod devices;
mod fault;
#[cfg(unix)]
mod firmware;
mod judge;
mod plant;
#[cfg(unix)]
mod pty;
#[cfg(unix)]
mod qemu;
mod real_time;
mod rig;
pub mod runner;
mod sensors;
mod simulation;
pub mod stats;
mod vicinity;
mod wire;

pub use board::{Board, BoardError, Inputs, LocalBoard, Outputs, Start};
pub use chassis::{Chassis, Coupling};
pub use conditions::Conditions;
pub use devices::{Devices, DevicesError};
pub use fault::Fault;
#[cfg(unix)]
pub use firmware::{Firmware, Peaks};
pub use judge::Summary;
#[cfg(unix)]
pub use pty::Pty;
pub use real_time::run_in_real_time;
pub use sensors::Sightings;
pub use sidestep_world::Outcome;
pub use simulation::{Sample, Simulation};
