//! One restricted Boltzmann machine, dense or convolutional, trained by contrastive divergence.
//!
//! Make a [`Layer`] of some [`Shape`] from a [`State`], [load](Layer::load) rows into it, and
//! [train](Layer::train) it.
//!
//! A dense layer is a convolutional one whose image is a single pixel, so they share most of their
//! code. Hidden units are binary. Random numbers are a function of the seed, the step and
//! the unit, so every back end draws the same ones, and a resumed run equals an unbroken one.
//!
//! This crate is internal.

mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
pub mod dbn;
mod engine;
mod error;
mod layer;
mod noise;
mod reference;
mod settings;
mod shape;
mod state;

pub use cpu::{FullConvolution, patch_offsets};
pub use error::RbmError;
pub use layer::Layer;
pub use noise::Noise;
pub use settings::{Rates, Settings};
pub use shape::{Shape, Units};
pub use state::{Parameters, State};
