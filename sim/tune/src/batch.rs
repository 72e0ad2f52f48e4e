//! Many whole drives at once: sensing, the rules, the guard, the body and contact.
//!
//! A [`Batch`] drives as the simulator does under the onboard pilot, but with no link and no
//! failsafe. Its cpu and cuda back ends give the same bits.

#[cfg(feature = "cuda")]
mod cuda;
mod drive;
mod flaws;
mod odometry;
mod perception;
mod trials;

pub use flaws::Flaws;
pub use trials::{Batch, Candidate, Report, Trial};
