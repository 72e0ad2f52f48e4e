//! Stacks of restricted Boltzmann machines, dense or convolutional: training them, and using them.
//!
//! Make a [`Model`] for some [`Rows`], and run its [`Training`]. A model holds its training's
//! checkpoint, so one that was interrupted resumes exactly. [`Scoring`], [`Sampling`] and
//! [`Classifying`] use it, and [`sensors`] has one watch a robot's ranges. Each is a
//! [`Workload`](sidestep_device::Workload), whose layers run on a back end of `sidestep-rbm`.
#![forbid(unsafe_code)]

mod classify;
mod design;
mod error;
mod input;
mod likelihood;
mod model;
mod pool;
mod rows;
mod sample;
mod score;
pub mod sensors;
mod settings;
mod shuffle;
mod stack;
#[cfg(test)]
mod tests;
mod train;

pub use classify::Classifying;
pub use design::Design;
pub use error::DbnError;
pub use input::{Input, Visible};
pub use likelihood::MAX_ENUMERATED;
pub use model::{Checkpoint, Classifier, Model, Motion, Tier};
pub use rows::{Matrix, Rows};
pub use sample::{Draw, Sampling};
pub use score::{Scores, Scoring};
pub use settings::{Place, Settings};
pub use train::{Trained, Training};

pub use crate::{Parameters, Shape, Units};
