//! One web page that shows what a robot sensed, which rules fired, and what it did.
//!
//! A [`Stage`] is what stays the same through a drive, and a [`Moment`] is one tick. Collect
//! moments in a [`ReportFrames`] to make a report, or hand them to a [`Feed`] of a [`Live`] server. Either
//! way they become JSON for the scripts in `page/`, which are joined as they stand. That JSON is no
//! public format: a page carries its own scripts.
//!
//! This crate is internal.
#![forbid(unsafe_code)]

mod daemon_view;
mod frame;
mod link;
mod live;
mod moment;
mod page;
mod report;
mod report_file;
mod rule_base;
mod rule_trace;
mod stage;
mod totals;

pub use daemon_view::DaemonView;
pub use link::{LinkMeter, Passage};
pub use live::{Feed, Live};
pub use moment::{Moment, Velocities};
pub use report::{Bookmark, ReportFrames};
pub use report_file::ReportFile;
pub use stage::{Cells, Disc, Ground, Origin, Polygon, Stage, Surface};

/// Thousandths are fine enough to draw, and keep the JSON short.
fn fine(value: f32) -> f32 {
    (value * 1e3).round() / 1e3
}
