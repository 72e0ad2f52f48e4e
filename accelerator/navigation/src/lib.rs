//! Where a robot is, where it should go, and how to get there, from sensed data alone, with no I/O
//! and no clock.
//!
//! A [`Localiser`] corrects a robot's odometry by its scans, and [`Missions`] moves its goal to suit.
//! A [`Navigator`] is its state in the look-ahead pilot. Pass that each scan, and on each tick a [`Report`]:
//!
//! ```text
//! scan ─► view ─┬─► map ─► costmap ─► field ─┐
//!               └─► movers ─► forecast ──────┼─► scene ─► rollouts ─► command
//! report ─► latency ─────────────────────────┘             ▲     ▼
//!                                                          sampler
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
mod forecast;
mod guide;
mod lanes;
mod latency;
mod map;
mod mission;
mod model;
mod movers;
mod navigator;
mod patience;
mod pose;
mod report;
mod rollout;
mod rollouts;
mod rule_table;
mod sampler;
mod scan_view;
mod scene;
mod stuck_detector;
mod survey;
#[cfg(test)]
mod tests;
mod turn_gain;
mod turn_room;
mod turn_round;
mod unscanned;
mod variant;
mod wander;

pub use mission::Missions;
pub use movers::Mover;
pub use navigator::{Navigator, Search};
pub use pose::{KnownMap, Localiser, MapError, chord};
pub use report::{Report, Target};
pub use rollout::Work;
pub use rollouts::Rollouts;
pub use survey::Survey;

/// The seconds from `then_ms` to `now_ms`, on a clock that wraps.
fn seconds_since(then_ms: u32, now_ms: u32) -> f32 {
    1e-3 * now_ms.wrapping_sub(then_ms).cast_signed() as f32
}
