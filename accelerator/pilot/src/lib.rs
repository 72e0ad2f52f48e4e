//! The host's side of one robot's link, with no I/O.
//!
//! A [`Pilot`] is handed the robot's bytes and a [`Planner`], which is
//! normally a [`Rulebook`]. A robot sends a reading every tick, and every retry waits for one, so
//! a pilot needs no timers. Only look-ahead that is told to fit the tick reads the clock. This
//! crate is internal.
#![forbid(unsafe_code)]

mod insight;
mod journal;
mod orders;
mod peer;
mod pilot;
mod planner;
mod planner_slot;
mod rulebook;
mod scans;
mod terms;
mod wheel_test;

pub use insight::{Insight, PendingOrder};
pub use journal::{BadEntry, Entry};
pub use orders::{OrderError, Ticket};
pub use pilot::{Event, Pilot, Tick};
pub use planner::{Memory, Plan, Planner};
pub use rulebook::{Effort, Grant, Method, Rulebook, RulebookError};
pub use scans::{Scans, WholeScan};
pub use terms::{Mismatch, Terms};
pub use wheel_test::WheelTest;
