//! Short Golomb rulers: sets of marks in which no two pairs are the same distance apart.
//!
//! Make [`Settings`], then a [`Search`] for them, and step it as a `Workload`. It holds a valid
//! answer from the start, so it can be ended at any step. Each method is a stage of that search,
//! and leaves its inner loop to an engine, which is one of the back ends. This crate is internal.

mod construct;
#[cfg(feature = "cuda")]
mod cuda;
mod engine;
mod exact;
mod memetic;
mod rulers;
mod search;
mod settings;
mod stage;
#[cfg(test)]
mod testing;

pub use self::memetic::paper;
pub use self::rulers::{Flaw, Rulers};
pub use self::search::{Ending, Outcome, Search, StartError};
pub use self::settings::{Method, Settings, SettingsError};
pub use self::stage::Origin;
