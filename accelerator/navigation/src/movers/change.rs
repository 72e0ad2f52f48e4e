//! Finds whether a blob has moved: it lies where a recent scan saw free space, or beside where one saw
//! something that has gone.

use std::collections::VecDeque;

use sidestep_types::Point;

use super::blobs::Blob;
use crate::scan_view::ScanView;
use crate::seconds_since;

/// The spacing and the number of the earlier views that are kept.
const VIEWS_APART_S: f32 = 0.1;
const VIEWS: usize = 10;
/// How many of a blob's hits are tested against earlier views, and how many must be new.
const TRIED_HITS: usize = 6;
const NEW_HITS: usize = 2;
/// A point has changed if one view saw past another's hit by this, plus this many times the noise.
const CHANGE_M: f32 = 0.03;
const CHANGE_NOISES: f32 = 3.5;
/// The indices of the earlier views that are searched for vanished hits, and how near to a blob they count.
/// Only the older one shows something that goes away slowly, through noise.
const GONE_VIEWS: [usize; 2] = [1, 4];
const GONE_M: f32 = 0.3;
/// A dark surface returns few beams. So beams with no return count only in this many views from the one with
/// this index on, if none of those has a return within this many beams and this depth.
const DARK_VIEWS: usize = 4;
const DARK_FIRST_VIEW: usize = 2;
const DARK_BEAMS: f32 = 5.0;
const DARK_DEPTH_M: f32 = 0.15;
/// The assumed odometry drift, as a share of the movement since that view.
const DRIFT: f32 = 0.03;

#[derive(Default)]
pub(super) struct Changes {
    /// Newest first.
    earlier: VecDeque<ScanView>,
}

impl Changes {
    pub fn has_moved(&self, blob: &Blob, view: &ScanView) -> bool {
        let hits = &view.hits[blob.hits.clone()];
        let was_empty = |&&hit: &&Point| {
            self.earlier.iter().any(|then| has_changed(hit, view, then))
                || self.was_silent(hit, view)
        };
        let mut new = hits.iter().step_by(hits.len().div_ceil(TRIED_HITS)).filter(was_empty);
        let has_left = |then: &ScanView| {
            let reach_m = blob.radius_m + GONE_M;
            let is_beside =
                |hit: Point| (hit - blob.centre).dot(hit - blob.centre) < reach_m * reach_m;
            let is_gone = |&&hit: &&Point| is_beside(hit) && has_changed(hit, then, view);
            then.hits.iter().filter(is_gone).nth(NEW_HITS - 1).is_some()
        };
        new.nth(NEW_HITS - 1).is_some()
            || GONE_VIEWS.iter().filter_map(|&it| self.earlier.get(it)).any(has_left)
    }

    /// Whether so many beams through `hit` had no return, and none had one from there, that it is no dark surface.
    fn was_silent(&self, hit: Point, view: &ScanView) -> bool {
        let mut silent = 0;
        for then in self.earlier.iter().skip(DARK_FIRST_VIEW) {
            let seen = then.sensor.to_inner(hit);
            let aside_rad = (DARK_BEAMS * then.beam_rad()).max(CHANGE_M / seen.norm());
            let past_m = then.depth_m(seen.bearing(), aside_rad) - seen.norm();
            if past_m.abs() < DARK_DEPTH_M + CHANGE_NOISES * view.noise_m {
                return false;
            }
            silent += usize::from(past_m > 0.0);
        }
        silent >= DARK_VIEWS
    }

    /// Keeps `view`, if it is time for another.
    pub fn keep(&mut self, view: &ScanView) {
        let is_due =
            |last: &ScanView| seconds_since(last.time_ms, view.time_ms).abs() >= VIEWS_APART_S;
        if self.earlier.front().is_none_or(is_due) {
            self.earlier.truncate(VIEWS - 1);
            self.earlier.push_front(view.clone());
        }
    }
}

/// Whether `other` saw past a hit of `view`, by more than noise, drift and a dark surface explain.
fn has_changed(hit: Point, view: &ScanView, other: &ScanView) -> bool {
    let moved_m = (view.sensor.origin - other.sensor.origin).norm();
    // The chord approximates the angle.
    let turned_rad = (view.sensor.heading - other.sensor.heading).norm();
    let tolerance_m = CHANGE_M + CHANGE_NOISES * view.noise_m + DRIFT * moved_m;
    let aside_rad = 0.5 * tolerance_m / (hit - other.sensor.origin).norm();
    other.sees_past(hit, tolerance_m, aside_rad + DRIFT * turned_rad) && !other.doubts(hit)
}
