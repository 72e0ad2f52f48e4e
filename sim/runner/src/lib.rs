//! Joins a pilot to a simulated robot in virtual time, through nothing but the link's bytes.
//!
//! This crate is internal.
#![forbid(unsafe_code)]

mod campaign;
mod drive;
mod hostile;
mod referee;

pub use campaign::Trial;
pub use drive::{Drive, DriveError, Keeper};
pub use hostile::{Hostile, Mischief};
pub use referee::Breach;
