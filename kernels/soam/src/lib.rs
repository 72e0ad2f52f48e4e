//! Piastra's self-organizing adaptive map (SOAM), in the four forms of Parigi et al.
//!
//! Make a [`Growth`] from a [`Mesh`], which may be only points, and run it as a
//! [`Workload`](sidestep_device::Workload). A net of units is drawn towards random signals from
//! the input, and grows until the neighbours of every unit make a ring.
//!
//! The paper searches for many signals' winners at once, and then updates the net one signal at a
//! time. Here the update is parallel too: `rules` splits it into phases within which order does not
//! matter. Every back end does the same `f32` operations, so all grow the same mesh, and so do the
//! two sequential forms.
//!
//! This crate is internal.

mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod engine;
mod generate;
mod growth;
mod mesh;
mod net;
mod repair;
mod rules;
mod settings;
mod signals;
mod space;
mod state;
mod tidy;
mod topology;

pub use engine::Effort;
pub use generate::lattice;
pub use growth::{Ending, Growth, Outcome};
pub use mesh::Mesh;
pub use settings::{Form, GrowthError, Settings, Shape};
pub use space::Place;
pub use state::Census;
pub use topology::Topology;
