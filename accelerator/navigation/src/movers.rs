//! Detects and tracks moving obstacles, as discs.
//!
//! A run of adjacent hits is a *blob*. One starts a track if it lies where a recent scan saw free
//! space, or beside where one saw something that has gone. Tracks are associated with blobs by
//! gated nearest neighbour, and their hits are kept off the map.

use std::collections::VecDeque;
use std::ops::Range;

use sidestep_types::Point;

use crate::map::Map;
use crate::scan_view::ScanView;
use crate::seconds_since;

/// The maximum number of tracks.
pub(crate) const MAX_MOVERS: usize = 8;
/// The spacing and the number of the earlier views that are kept.
const VIEWS_APART_S: f32 = 0.1;
const VIEWS: usize = 8;
/// Hits further apart than this are on different objects.
const BREAK_M: f32 = 0.15;
/// A blob has at least this many hits, and is no wider than two people.
const MIN_HITS: usize = 4;
const MAX_WIDTH_M: f32 = 1.2;
/// How many of a blob's hits are tested against earlier views, and how many must be new.
const TRIED_HITS: usize = 6;
const NEW_HITS: usize = 2;
/// A point has changed if one view saw past another's hit by this, plus this many times the noise.
const CHANGE_M: f32 = 0.03;
const CHANGE_NOISES: f32 = 3.5;
/// The index of the earlier view that is searched for vanished hits, and the stride through them.
const GONE_VIEW: usize = 2;
const GONE_STRIDE: usize = 2;
/// The assumed odometry drift, as a share of the movement since that view.
const DRIFT: f32 = 0.03;
/// The association gate: the maximum distance from a blob to a track's disc.
const GATE_M: f32 = 0.25;
/// The time constants of a track's position and velocity filters.
const PLACE_S: f32 = 0.05;
const VELOCITY_S: f32 = 0.2;
/// A track that has not been seen for this long takes only a blob that could start one.
const FRESH_S: f32 = 0.25;
/// A track that has moved this far is confirmed.
const CONFIRMED_M: f32 = 0.4;
/// A track ends when it has not been seen for this long, or has been slower than [`STILL`] m/s.
const LOST_S: f32 = 2.5;
const STILL_S: f32 = 1.0;
const STILL: f32 = 0.1;
/// A new track's assumed speed, and the maximum of any track, in m/s.
const FIRST_SPEED: f32 = 0.5;
const MAX_SPEED: f32 = 3.0;
/// The time constant in which a track's speed and radius decay to their measured values.
const FADE_S: f32 = 3.0;

/// A disc that moves.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mover {
    /// Where it is.
    pub centre: Point,
    /// Its velocity, in m/s.
    pub velocity: Point,
    /// Its radius.
    pub radius_m: f32,
    /// How fast it may go in any direction, should it turn.
    pub speed: f32,
    /// The time until it meets an obstacle.
    pub free_s: f32,
}

impl Mover {
    /// Its predicted centre after `seconds`. It is assumed to turn back at an obstacle.
    #[inline]
    pub fn centre_after(&self, seconds: f32) -> Point {
        self.centre + self.velocity * seconds.min(2.0 * self.free_s - seconds)
    }
}

struct Track {
    /// As it was when it was last seen.
    mover: Mover,
    first_centre: Point,
    seen_ms: u32,
    moved_ms: u32,
}

#[derive(Default)]
pub(crate) struct Movers {
    tracks: Vec<Track>,
    /// Newest first.
    earlier: VecDeque<ScanView>,
    /// When a confirmed track was last seen.
    pub confirmed_ms: Option<u32>,
}

/// The gain of a first-order low-pass filter with this time constant, over `seconds`.
fn blend(seconds: f32, constant_s: f32) -> f32 {
    seconds / (seconds + constant_s)
}

fn half_width_m(hits: &[Point]) -> f32 {
    0.5 * (hits[hits.len() - 1] - hits[0]).norm()
}

/// The point that is `radius_m` from `from`, on the way to `to`.
fn towards(from: Point, to: Point, radius_m: f32) -> Point {
    from + (to - from) * (radius_m / (to - from).norm().max(1e-6))
}

/// Where a disc of `radius_m` would be, if the middle of `hits` were its nearest point to `sensor`.
fn behind(hits: &[Point], radius_m: f32, sensor: Point) -> Point {
    towards(hits[hits.len() / 2], sensor, -radius_m)
}

/// Fits a circle of `radius_m` to `hits`, starting from `guess`. A short arc, as at the edge of the
/// view, barely constrains the centre along it, so the guess is kept in that direction.
fn fit(hits: &[Point], radius_m: f32, guess: Point) -> Point {
    const ROUNDS: usize = 8;
    (0..ROUNDS).fold(guess, |centre, _| {
        let sum =
            hits.iter().fold(Point::default(), |sum, &hit| sum + towards(hit, centre, radius_m));
        sum * (1.0 / hits.len() as f32)
    })
}

impl Track {
    fn at(&self, time_ms: u32) -> Mover {
        let centre = self.mover.centre + self.mover.velocity * seconds_since(self.seen_ms, time_ms);
        Mover { centre, ..self.mover }
    }

    /// The distance from `hits` to the furthest that its rim can have moved since it was seen.
    fn miss_m(&self, hits: &[Point], time_ms: u32) -> f32 {
        let Mover { centre, radius_m, speed, .. } = self.mover;
        let strayed_m = speed * seconds_since(self.seen_ms, time_ms);
        (hits[hits.len() / 2] - centre).norm() - radius_m - strayed_m
    }

    fn update(&mut self, hits: &[Point], view: &ScanView) {
        let seconds = seconds_since(self.seen_ms, view.time_ms).max(1e-3);
        let (expected, mover) = (self.at(view.time_ms).centre, &mut self.mover);
        let fade = |old: f32, new: f32| new.max(old + (new - old) * blend(seconds, FADE_S));
        let radius_m = fade(mover.radius_m, half_width_m(hits));
        let guess =
            if seconds < FRESH_S { expected } else { behind(hits, radius_m, view.sensor.origin) };
        let innovation = fit(hits, radius_m, guess) - expected;
        let taken = innovation * blend(seconds, PLACE_S);
        mover.velocity = mover.velocity + taken * (blend(seconds, VELOCITY_S) / seconds);
        let speed = mover.velocity.norm();
        mover.velocity = mover.velocity * (MAX_SPEED / speed.max(MAX_SPEED));
        (mover.centre, mover.radius_m) = (expected + taken, radius_m);
        mover.speed = fade(mover.speed, speed.min(MAX_SPEED));
        self.seen_ms = view.time_ms;
        if speed > STILL {
            self.moved_ms = view.time_ms;
        }
    }
}

impl Movers {
    /// Each mover's predicted state at `time_ms`.
    pub fn at(&self, time_ms: u32) -> impl Iterator<Item = Mover> {
        let is_recent = move |track: &&Track| seconds_since(track.seen_ms, time_ms) < LOST_S;
        self.tracks.iter().filter(is_recent).map(move |track| track.at(time_ms))
    }

    /// Updates the tracks from `view`. Returns the remaining hits, for the map.
    pub fn absorb(&mut self, view: &ScanView, map: &mut Map) -> Vec<Point> {
        let now_ms = view.time_ms;
        let mut is_taken = vec![false; view.hits.len()];
        let mut blobs = blobs(view, map);
        let gone = self.earlier.get(GONE_VIEW).map_or(Vec::new(), |then| {
            let hits = then.hits.iter().copied().step_by(GONE_STRIDE);
            hits.filter(|&hit| has_changed(hit, then, view)).collect()
        });
        let moves = |hits: &[Point]| is_new(hits, view, &self.earlier) || has_left(hits, &gone);
        // A long-unseen track could match anything, so the most recently seen go first.
        self.tracks.sort_by_key(|track| now_ms.wrapping_sub(track.seen_ms));
        for track in &mut self.tracks {
            let is_fresh = seconds_since(track.seen_ms, now_ms) < FRESH_S;
            let misses = blobs.iter().map(|blob| &view.hits[blob.clone()]).enumerate();
            let nearest = (misses.map(|(index, hits)| (index, hits, track.miss_m(hits, now_ms))))
                .filter(|&(_, hits, miss_m)| miss_m < GATE_M && (is_fresh || moves(hits)))
                .min_by(|one, other| one.2.total_cmp(&other.2));
            if let Some((index, hits, _)) = nearest {
                track.update(hits, view);
                if is_fresh && (track.mover.centre - track.first_centre).norm() > CONFIRMED_M {
                    self.confirmed_ms = Some(now_ms);
                }
                is_taken[blobs.swap_remove(index)].fill(true);
            }
        }
        self.tracks.retain(|track| {
            let Mover { centre, radius_m, .. } = track.at(now_ms);
            let is_gone = track.seen_ms != now_ms && view.sees_past(centre, radius_m, 0.0);
            (0.0..LOST_S).contains(&seconds_since(track.seen_ms, now_ms))
                && seconds_since(track.moved_ms, track.seen_ms) < STILL_S
                && !is_gone
        });
        for blob in blobs {
            let hits = &view.hits[blob.clone()];
            if self.tracks.len() < MAX_MOVERS && moves(hits) {
                let (radius_m, velocity) = (half_width_m(hits), Point::default());
                let centre = fit(hits, radius_m, behind(hits, radius_m, view.sensor.origin));
                let mover =
                    Mover { centre, velocity, radius_m, speed: FIRST_SPEED, free_s: f32::INFINITY };
                let track =
                    Track { mover, first_centre: centre, seen_ms: now_ms, moved_ms: now_ms };
                self.tracks.push(track);
                map.forget_recent(centre, radius_m + 2.0 * GATE_M);
                is_taken[blob].fill(true);
            }
        }
        self.keep(view);
        let hits = view.hits.iter().zip(is_taken);
        hits.filter_map(|(&hit, is_taken)| (!is_taken).then_some(hit)).collect()
    }

    fn keep(&mut self, view: &ScanView) {
        let is_due =
            |last: &ScanView| seconds_since(last.time_ms, view.time_ms).abs() >= VIEWS_APART_S;
        if self.earlier.front().is_none_or(is_due) {
            self.earlier.truncate(VIEWS - 1);
            self.earlier.push_front(view.clone());
        }
    }
}

/// The runs of hits that could be a mover. Hits on static marks are excluded.
fn blobs(view: &ScanView, map: &Map) -> Vec<Range<usize>> {
    let (mut blobs, mut start) = (Vec::new(), 0);
    for end in 0..=view.hits.len() {
        let is_static = view.hits.get(end).is_none_or(|&hit| map.is_static(hit));
        if is_static || end > start && (view.hits[end] - view.hits[end - 1]).norm() > BREAK_M {
            let hits = &view.hits[start..end];
            if hits.len() >= MIN_HITS && 2.0 * half_width_m(hits) <= MAX_WIDTH_M {
                blobs.push(start..end);
            }
            start = end + usize::from(is_static);
        }
    }
    blobs
}

/// Whether `other` saw past a hit of `view`, by more than noise and drift explain.
fn has_changed(hit: Point, view: &ScanView, other: &ScanView) -> bool {
    let moved_m = (view.sensor.origin - other.sensor.origin).norm();
    // The chord approximates the angle.
    let turned_rad = (view.sensor.heading - other.sensor.heading).norm();
    let tolerance_m = CHANGE_M + CHANGE_NOISES * view.noise_m + DRIFT * moved_m;
    let aside_rad = 0.5 * tolerance_m / (hit - other.sensor.origin).norm();
    other.sees_past(hit, tolerance_m, aside_rad + DRIFT * turned_rad)
}

/// Whether `hits` lie where one of the `earlier` views saw nothing.
fn is_new(hits: &[Point], view: &ScanView, earlier: &VecDeque<ScanView>) -> bool {
    let was_empty = |&&hit: &&Point| earlier.iter().any(|then| has_changed(hit, view, then));
    hits.iter().step_by(hits.len().div_ceil(TRIED_HITS)).filter(was_empty).count() >= NEW_HITS
}

/// Whether `hits` lie beside places from which something has `gone`.
fn has_left(hits: &[Point], gone: &[Point]) -> bool {
    let is_beside =
        |&&place: &&Point| (place - hits[hits.len() / 2]).norm() < half_width_m(hits) + GATE_M;
    gone.iter().filter(is_beside).count() >= NEW_HITS
}
