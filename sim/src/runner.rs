//! Joins a pilot to a simulated robot in virtual time, through nothing but the link's bytes.

mod campaign;
mod claims;
mod drive;
mod drive_files;
mod hostile;
mod page_observer;
mod pending_orders;
mod real_drive;
mod safety_monitor;
pub(crate) mod summary;

pub use campaign::Trial;
pub use drive::{Drive, JournalSink, Observer, Observers};
pub use drive_files::DriveFiles;
pub use hostile::{Attack, Hostile};
pub use page_observer::PageObserver;
pub use real_drive::RealDrive;
pub use safety_monitor::Breach;
