//! Joins a pilot to a simulated robot in virtual time, through nothing but the link's bytes.
//! It also plays logs through the controller.
//!
//! This crate is internal.
#![forbid(unsafe_code)]

mod campaign;
mod drive;
mod errands;
mod hostile;
mod referee;
pub mod replay;

pub use campaign::Trial;
pub use drive::{Audience, Drive, DriveError, Keeper, Spectator};
pub use hostile::{Hostile, Mischief};
pub use referee::Breach;
