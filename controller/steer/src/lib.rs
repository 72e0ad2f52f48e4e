//! From range readings to a safe velocity, with no I/O and no allocator.
//!
//! A [`Sweep`] feeds both [`Sectoring`] and the [`Guard`]. The [`Bindings`] turn the sectors into a
//! [`Query`] for the rules, their answers are combined in a [`Fusion`], and the [`Policy`] turns
//! that into a velocity, which the guard then limits. This crate is internal, except for
//! [`BindingsError`], which `sidestep-controller` re-exports.
#![no_std]
#![forbid(unsafe_code)]

mod bindings;
pub mod body;
mod fusion;
mod guard;
mod image;
mod local_grid;
mod policy;
mod query;
#[cfg(feature = "std")]
mod query_engine;
mod sectoring;
mod sight;
mod step_sum;
mod sweep;
#[cfg(feature = "std")]
pub mod twin;

pub use bindings::{
    Bindings, BindingsError, Controls, Effect, InvalidBinding, Quantity, Scale, Wedge,
};
pub use fusion::Fusion;
pub use guard::{BRAKING_SHARE, Guard, Motion};
pub use policy::{Policy, Situation};
pub use query::{Gauge, Outlook, Query, reach_m};
#[cfg(feature = "std")]
pub use query_engine::QueryEngine;
pub use sectoring::Sectoring;
pub use step_sum::StepSum;
pub use sweep::{BeamEnd, Sweep};
