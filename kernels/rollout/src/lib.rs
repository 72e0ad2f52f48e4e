//! Many whole drives at once: sensing, the rules, the guard, the body and contact.
//!
//! A [`Batch`] drives as the simulator does under the onboard pilot, but with no link and no
//! failsafe. Its cpu and cuda back ends give the same bits. This crate is internal.

mod batch;
#[cfg(feature = "cuda")]
mod cuda;
mod drive;
mod flaws;
mod plant;
mod senses;

pub use batch::{Batch, Entrant, Report, Trial};
pub use flaws::Flaws;
