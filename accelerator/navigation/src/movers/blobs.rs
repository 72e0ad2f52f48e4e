//! Cuts a scan's hits into *blobs*: short runs that could be a leg, or the whole of something round.

use std::f32::consts::FRAC_PI_4;
use std::ops::Range;

use sidestep_types::Point;

use super::circle;
use crate::map::Map;
use crate::scan_view::ScanView;

/// The radius of the body above a pair of legs.
pub(super) const PERSON_RADIUS_M: f32 = 0.25;
/// Hits are on different things if they are further apart than this, or than this many beams are,
/// plus this many times the noise.
const BREAK_M: f32 = 0.07;
const BREAK_BEAMS: f32 = 2.5;
const BREAK_NOISES: f32 = 3.0;
/// A blob is no wider than two people, and a leg has at most this radius.
const MAX_WIDTH_M: f32 = 1.2;
const MAX_LEG_RADIUS_M: f32 = 0.1;
/// A blob that runs into a static mark has at least this many hits, or is only noise on that.
const MIN_JOINED_HITS: usize = 4;
/// Two things meet at a cusp, where the outline lies behind its chord by this, plus this many times the
/// noise. The chord reaches this far to each side.
const CUSP_M: f32 = 0.02;
const CUSP_NOISES: f32 = 4.0;
const CUSP_SPAN_M: f32 = 0.08;
/// One that starts a track has at least this many.
const MIN_HITS: usize = 2;

pub(super) struct Blob {
    /// Its indices among the view's hits.
    pub hits: Range<usize>,
    /// The disc that it would be the near side of.
    pub centre: Point,
    pub radius_m: f32,
    /// Whether that is fitted to its curve, and larger than a leg.
    pub is_round: bool,
}

impl Blob {
    fn new(view: &ScanView, hits: Range<usize>) -> Self {
        let points = &view.hits[hits.clone()];
        if let Some((centre, radius_m)) = circle::fit(points, view.sensor.origin, view.noise_m)
            && radius_m > 1.5 * MAX_LEG_RADIUS_M
            && radius_m < 0.5 * MAX_WIDTH_M
        {
            return Self { hits, centre, radius_m, is_round: true };
        }
        let sum = points.iter().fold(Point::default(), |sum, &hit| sum + hit);
        let ray = sum * (1.0 / points.len() as f32) - view.sensor.origin;
        let (range_m, chord) = (ray.norm().max(1e-3), points[points.len() - 1] - points[0]);
        // On average, it reaches half a beam past its outer hits.
        let radius_m = 0.5 * (ray.cross(chord).abs() / range_m + view.beam_rad() * range_m);
        // The mean depth of a disc's near side is π/4 of its radius.
        let centre = view.sensor.origin + ray * (1.0 + FRAC_PI_4 * radius_m / range_m);
        Self { hits, centre, radius_m, is_round: false }
    }

    pub fn is_a_leg(&self) -> bool {
        self.radius_m <= MAX_LEG_RADIUS_M
    }

    pub fn can_start_a_track(&self) -> bool {
        self.hits.len() >= MIN_HITS
    }
}

/// The runs of adjacent hits.
fn runs(view: &ScanView) -> impl Iterator<Item = Range<usize>> {
    let is_joined = |&one: &Point, &next: &Point| {
        let beams_m = BREAK_BEAMS * view.beam_rad() * (one - view.sensor.origin).norm();
        (next - one).norm() <= BREAK_M.max(beams_m) + BREAK_NOISES * view.noise_m
    };
    view.hits.chunk_by(is_joined).scan(0, |end, run| {
        *end += run.len();
        Some(*end - run.len()..*end)
    })
}

fn length_m(view: &ScanView, hits: &Range<usize>) -> f32 {
    (view.hits[hits.end - 1] - view.hits[hits.start]).norm()
}

/// The first hit past the deepest cusp among `hits`, if they have one.
fn cusp(view: &ScanView, hits: &Range<usize>) -> Option<usize> {
    let range_m = (view.hits[hits.start] - view.sensor.origin).norm();
    let span = (CUSP_SPAN_M / (view.beam_rad() * range_m)).clamp(2.0, 12.0) as usize;
    let depth_m = |at: usize| {
        let [before, hit, after] = [at - span, at, at + span].map(|at| view.hits[at]);
        let chord = after - before;
        (hit - before).cross(chord) / chord.norm()
            * (before - view.sensor.origin).cross(chord).signum()
    };
    let depths_m = (hits.start + span..hits.end.saturating_sub(span)).map(|at| (at, depth_m(at)));
    let deep = depths_m.filter(|&(_, depth_m)| depth_m > CUSP_M + CUSP_NOISES * view.noise_m);
    deep.max_by(|one, other| one.1.total_cmp(&other.1)).map(|(at, _)| at)
}

/// Adds the blobs that `hits` make. They are cut at their cusps only if that shows something round.
fn add_blobs(view: &ScanView, hits: Range<usize>, blobs: &mut Vec<Blob>) {
    let first = blobs.len();
    if let Some(at) = cusp(view, &hits) {
        add_blobs(view, hits.start..at, blobs);
        add_blobs(view, at + 1..hits.end, blobs);
        if blobs[first..].iter().any(|blob| blob.is_round) {
            return;
        }
        blobs.truncate(first);
    }
    if length_m(view, &hits) <= MAX_WIDTH_M {
        blobs.push(Blob::new(view, hits));
    }
}

/// The blobs that could be a mover's. Hits on static marks are excluded.
pub(super) fn loose(view: &ScanView, map: &Map) -> Vec<Blob> {
    let mut blobs = Vec::new();
    for run in runs(view) {
        let mut start = run.start;
        for end in run.start..=run.end {
            if end == run.end || map.is_static(view.hits[end]) {
                let hits = start..end;
                if hits == run || hits.len() >= MIN_JOINED_HITS {
                    add_blobs(view, hits, &mut blobs);
                }
                start = end + 1;
            }
        }
    }
    blobs
}

/// The blobs that look like a leg, or like one just behind another, whether they move or not.
pub(super) fn legs(view: &ScanView) -> impl Iterator<Item = Blob> {
    let is_short = |run: &Range<usize>| {
        run.len() >= MIN_HITS && length_m(view, run) < 2.0 * PERSON_RADIUS_M - MAX_LEG_RADIUS_M
    };
    // What is seen through a gap may be any wall.
    let stands_out = |blob: &Blob| {
        let seen = view.sensor.to_inner(blob.centre);
        let aside_rad = blob.radius_m / seen.norm() + 3.0 * view.beam_rad();
        let is_open =
            |side: f32| view.depth_m(seen.bearing() + side * aside_rad, 0.0) > seen.norm();
        is_open(1.0) && is_open(-1.0)
    };
    runs(view).filter(is_short).map(|run| Blob::new(view, run)).filter(stands_out)
}
