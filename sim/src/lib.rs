//! A simulated robot: a body, sensors and a faulty link around the real controller.
//!
//! A [`Simulation`] speaks only protocol bytes. Step it in virtual time, or [`run_in_real_time`]
//! behind a [`Pty`] or a socket. This crate is internal.
#![forbid(unsafe_code)]

mod conditions;
mod judge;
mod plant;
#[cfg(unix)]
mod pty;
mod real_time;
mod sensors;
mod simulation;
mod wire;

pub use conditions::Conditions;
pub use judge::{Outcome, Summary};
#[cfg(unix)]
pub use pty::Pty;
pub use real_time::run_in_real_time;
pub use simulation::{Sample, Simulation};
