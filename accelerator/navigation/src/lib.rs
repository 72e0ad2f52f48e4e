//! The look-ahead pilot, from sensed data and odometry alone, with no I/O and no clock.
//!
//! A [`Navigator`] is one robot's state. Pass it each scan, and on each tick a [`Report`]:
//!
//! ```text
//! scan ─► view ─┬─► map ─► costmap ─► field ─┐
//!               └─► movers ──────────────────┼─► scene ─► rollouts ─► command
//! report ─► latency ─────────────────────────┘
//! ```
//!
//! The [`Rollouts`] run on the processor or the GPU, and any number of navigators can share them.
//! Lengths scale with the robot's turning radius. This crate is internal.

mod cost_to_go;
mod costmap;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod dynamic_window;
mod latency;
mod map;
mod model;
mod movers;
mod navigator;
mod report;
mod rollout;
mod rollouts;
mod scan_view;
mod scene;
mod slide;
mod stuck_detector;
#[cfg(test)]
mod tests;
mod turn_gain;
mod variant;
mod wander;

pub use navigator::{Navigator, Search};
pub use report::{Report, Target};
pub use rollout::Work;
pub use rollouts::Rollouts;

/// The seconds from `then_ms` to `now_ms`, on a clock that wraps.
fn seconds_since(then_ms: u32, now_ms: u32) -> f32 {
    1e-3 * now_ms.wrapping_sub(then_ms).cast_signed() as f32
}
