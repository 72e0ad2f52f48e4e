//! Recordings: a pilot's journal in an MCAP file that is also a ROS 2 bag.
//!
//! A [`Recorder`] queues the journal's pages, and a writer thread stores them together with the ROS
//! messages derived from them. [`Recording`] reads one back, and [`verify()`] replays it.
//! `docs/reference/recording.md` has the format.

mod bag;
mod format_1;
mod reader;
mod recorder;
mod ros;
mod setup;
mod verify;

pub use reader::{Page, ReadError, Recording};
pub use recorder::{Recorder, Tally, Writer};
pub use setup::{RecordedRules, Setup};
pub use verify::{Difference, OnboardTicks, Verdict, VerifyError, verify};

/// The topic of a recording's first message, which is its [`Setup`].
const SETUP_TOPIC: &str = "/sidestep/setup";
/// The topic of the journal's pages.
const JOURNAL_TOPIC: &str = "/sidestep/journal";
