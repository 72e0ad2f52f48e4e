//! Many whole drives at once: sensing, the rules, the guard, the body and contact.
//!
//! A [`Batch`] drives as the simulator does under the onboard pilot, but with no link and no
//! failsafe. [`Environments`] are the same drives, steered by their caller. The cpu and cuda back ends
//! of each give the same bits.

mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod drive;
mod environments;
mod flaws;
mod meter;
mod odometry;
mod perception;
mod trials;

#[cfg(feature = "cuda")]
pub use cuda::DeviceRows;
pub use environments::{Environments, Rows, Setting};
pub use flaws::Flaws;
pub use meter::Meter;
pub use trials::{Batch, Candidate, Report, Trial};
