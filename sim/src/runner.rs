//! Joins a pilot to a simulated robot in virtual time, through nothing but the link's bytes.

mod campaign;
mod drive;
mod hostile;
mod pending_orders;
mod referee;

pub use campaign::Trial;
pub use drive::{Audience, Drive, DriveError, Keeper, Spectator};
pub use hostile::{Hostile, Mischief};
pub use referee::Breach;
