//! The experiments of the papers that Sidestep implements, on this computer.

mod fuzzy;
mod golomb;
mod rbm;
mod soam;

pub use self::rbm::{RbmTable, rbm, rbm_networks};
pub use self::{fuzzy::fuzzy, golomb::golomb, soam::soam};
