//! From range readings to a safe velocity, with no I/O and no allocator.
//!
//! A [`Sweep`] feeds both [`Sectoring`] and the [`Guard`]. The [`Bindings`] turn the sectors into a
//! [`Query`] for the rules, their answers are combined in a [`Fusion`], and the [`Policy`] turns
//! that into a velocity, which the guard then limits. An [`Escape`] leads the policy out of dead ends.
//! This crate is internal, except for [`BindingsError`], which `sidestep-controller` re-exports.
#![no_std]
#![forbid(unsafe_code)]

mod bindings;
mod bitmap;
pub mod body;
mod bundles;
mod doubt;
mod escape;
mod escape_map;
mod escape_search;
mod face;
mod fusion;
mod guard;
mod gyro;
mod image;
mod lanes;
mod local_grid;
mod look_around;
mod marks;
mod mask;
mod memory;
mod policy;
mod query;
#[cfg(feature = "std")]
mod query_engine;
mod sectoring;
mod sight;
mod sizes;
mod step_sum;
mod stop;
mod sweep;
mod switches;
#[cfg(test)]
mod testing;
mod tracker;
mod turn_round;
#[cfg(feature = "std")]
pub mod twin;
mod weave;

pub use bindings::{
    Bindings, BindingsError, Controls, Effect, InvalidBinding, Quantity, Scale, Wedge,
};
pub use bundles::BeamEnd;
pub use escape::{Escape, Mapping};
pub use face::turn_to_face;
pub use fusion::Fusion;
pub use guard::{Guard, Motion};
pub use gyro::GyroBias;
pub use lanes::with_widest_vectors;
pub use look_around::{LookAround, stalled_by};
pub use mask::Mask;
pub use memory::Memory;
pub use policy::{Policy, Situation};
pub use query::{Gauge, Outlook, Query, reach_m};
#[cfg(feature = "std")]
pub use query_engine::QueryEngine;
pub use sectoring::Sectoring;
pub use sizes::{Sizes, THIN_M};
pub use step_sum::StepSum;
pub use stop::BRAKING_SHARE;
pub use sweep::{Sweep, quick_bearing};
pub use switches::SwitchArc;
