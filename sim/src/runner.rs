//! Joins a pilot to a simulated robot in virtual time, through nothing but the link's bytes.

mod campaign;
mod drive;
mod drive_files;
mod hostile;
mod page_spectator;
mod pending_orders;
mod real_drive;
mod referee;
pub(crate) mod summary;

pub use campaign::Trial;
pub use drive::{Audience, Drive, Keeper, Spectator};
pub use drive_files::DriveFiles;
pub use hostile::{Hostile, Mischief};
pub use page_spectator::PageSpectator;
pub use real_drive::RealDrive;
pub use referee::Breach;
