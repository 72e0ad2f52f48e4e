//! Lloyd's k-means, with the same answers on every back end.
//!
//! Make a [`Fit`] of some [`Points`], and run it as a [`Workload`](sidestep_device::Workload). A
//! [`Cover`] finds the number of clusters too, from their maximum radius.
//!
//! A point's label is that of its nearest centre by `f64` distances, and the lowest among equals.
//! The quick back ends only screen in lower precision: each knows how wrong it can be, and measures
//! a close call again. Their sums are of integers, so they can be kept up to date as points move,
//! in any order, and never drift. A cluster with no points keeps its centre.
//!
//! This crate is internal.

mod cluster_sums;
mod cover;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod engine;
mod fit;
mod generate;
mod points;
mod reference;
mod seeding;
mod settings;

pub use cover::Cover;
pub use fit::{Clusters, Fit, Run};
pub use generate::uniform;
pub use points::Points;
pub use settings::{FitError, Settings, Start};
