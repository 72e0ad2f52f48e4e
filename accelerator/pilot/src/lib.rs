//! The host's side of one robot's link, with no I/O.
//!
//! A [`Pilot`] is handed the robot's bytes and a [`Planner`], which is
//! normally a [`Rulebook`]. A robot sends a reading every tick, and every retry waits for one, so
//! a pilot needs no timers. Only look-ahead that is told to fit the tick reads the clock. This
//! crate is internal.
#![forbid(unsafe_code)]

mod calibration_drive;
mod external;
mod journal;
mod orders;
mod own_posts;
mod peer;
mod pilot;
mod planner;
mod planner_slot;
mod rulebook;
mod scans;
mod settings;
mod telemetry;
mod wheel_test;

pub use calibration_drive::CALIBRATION_S;
pub use external::{ExternalPlanner, Observation, Steer};
pub use journal::{BadEntry, Entry};
pub use orders::{OrderError, Ticket};
pub use own_posts::OwnPosts;
pub use pilot::{Event, Pilot, Tick};
pub use planner::{Memory, Plan, Planner};
pub use rulebook::{Effort, Method, Rulebook, RulebookError, TickBudget};
pub use scans::{Scans, WholeScan};
pub use settings::{HostSettings, Localising, Mismatch};
pub use telemetry::{PendingOrder, Telemetry};
pub use wheel_test::WheelTest;
