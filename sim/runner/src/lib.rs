//! Joins a pilot to a simulated robot in virtual time, through nothing but the link's bytes.
//!
//! This crate is internal.
#![forbid(unsafe_code)]

mod drive;
mod hostile;

pub use drive::{Drive, DriveError};
pub use hostile::{Hostile, Mischief};
