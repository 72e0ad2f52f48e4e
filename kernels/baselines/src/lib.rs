//! The algorithms of published papers, as baselines for benchmarks. This crate is internal.

pub mod fuzzy;
pub mod rbm;

pub use fuzzy::*;
