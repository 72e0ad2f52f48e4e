//! Finds which of a lidar's sightings move, and how fast.
//!
//! Each sighting continues the track of the last scan that is predicted nearest to it, by an alpha-beta
//! filter whose memory grows with the track's age. People walk in groups and hide each other, so a sighting
//! that is only beside a track starts with that track's velocity.
//!
//! That alone would not do: as the robot drives, the nearest point of a wall slides along the wall. So a track
//! *moves* only if it has lately been where an earlier scan, a *keyframe*, saw free space. Nothing fixed ever
//! is. What only recedes from the robot seems fixed too.

use core::array::from_fn;
use core::f32::consts::PI;

use sidestep_types::{Frame, Point, SECTORS, Sector};

use crate::sectoring::Sighting;
use crate::sweep::quick_bearing;
use crate::{Sweep, vectorised};

/// Only this many of a robot's lidars are tracked, since a board has no room for more.
pub(crate) const TRACKED_LIDARS: usize = 3;
/// Nothing further from the robot's origin is tracked. A fast robot meets a person from there in 2 s.
pub(crate) const TRACKED_M: f32 = 6.5;
/// Sightings of adjacent sectors that are this near are one thing, such as two legs, and are averaged.
pub(crate) const MERGE_M: f32 = 0.45;
/// A track is continued within this distance of its prediction, and what this speed adds between scans.
pub(crate) const GATE_M: f32 = 0.33;
pub(crate) const GATE_SPEED: f32 = 1.5;
/// Beyond that gate but within this distance, a sighting is taken for a companion.
pub(crate) const COMPANION_M: f32 = 0.9;
/// A larger error is mostly a step from one leg to another, so it corrects the velocity no further.
pub(crate) const MAX_ERROR_M: f32 = 0.1;
/// The filter's longest memory. It spans a person's step.
pub(crate) const MEMORY_MS: u16 = 800;
/// A track that is younger, or slower in m/s, does not count as moving. None is faster than the last.
pub(crate) const MIN_AGE_MS: u16 = 150;
pub(crate) const MIN_SPEED: f32 = 0.3;
pub(crate) const MAX_SPEED: f32 = 2.2;
/// The time between keyframes. The one before the last is used, so it is up to twice as old.
pub(crate) const KEYFRAME_MS: u16 = 250;
/// A sighting must be this far inside free space, besides its noise, since odometry slips.
pub(crate) const INSIDE_M: f32 = 0.12;
/// The most sectors to each side that must then have been free too.
pub(crate) const MAX_ASIDE: f32 = 4.0;
/// After that, its track moves for this long.
pub(crate) const HOLD_MS: u16 = 800;
/// A track that is absent is this far off in each axis, where nothing continues it.
pub(crate) const ABSENT_M: f32 = 1e9;

const ORIGIN: Point = Point::new(0.0, 0.0);

/// Places and velocities are in the odometry frame.
#[derive(Clone, Copy, Debug)]
struct Track {
    place: Point,
    velocity: Point,
    age_ms: u16,
    /// How much longer it counts as moving.
    moving_ms: u16,
}

impl Track {
    const ABSENT: Self = Self::at(Point::new(ABSENT_M, ABSENT_M));

    const fn at(place: Point) -> Self {
        Self { place, velocity: ORIGIN, age_ms: 0, moving_ms: 0 }
    }

    /// This track after `step_ms`, when it was `predicted` at one place and `seen` at another.
    fn continued(self, [predicted, seen]: [Point; 2], step_ms: u16) -> Self {
        let age_ms = MEMORY_MS.min(self.age_ms + step_ms);
        // The gains of a least-squares line through so many scans. The velocity's is damped at first, and
        // doubled to make up for the limit on errors.
        let (scans, error) = (f32::from(age_ms) / f32::from(step_ms) + 1.0, seen - predicted);
        let alpha = (4.0 * scans - 2.0) / (scans * (scans + 1.0));
        let beta = 12e3 / ((scans + 1.0) * (scans + 2.0) * f32::from(step_ms));
        let error_m = error.norm();
        let share = if error_m > MAX_ERROR_M { MAX_ERROR_M / error_m } else { 1.0 };
        let velocity = self.velocity + error * (beta * share);
        let speed = velocity.norm();
        Self {
            place: predicted + error * alpha,
            velocity: if speed > MAX_SPEED { velocity * (MAX_SPEED / speed) } else { velocity },
            age_ms,
            moving_ms: self.moving_ms.saturating_sub(step_ms),
        }
    }

    /// A young track at `place` that moves as this one does, after `step_ms`.
    fn companion(self, place: Point, step_ms: u16) -> Self {
        let moving_ms = self.moving_ms.saturating_sub(step_ms);
        Self { place, age_ms: self.age_ms.min(MIN_AGE_MS), moving_ms, ..self }
    }
}

/// How far each sector of an earlier scan was free.
#[derive(Clone, Copy, Debug)]
struct Keyframe {
    body: Frame,
    /// How far the robot moved during that scan, and by how many sectors it turned.
    blur: [f32; 2],
    free_m: [f32; SECTORS],
}

impl Keyframe {
    /// Nothing is free in it, so its frame does not matter.
    const BLIND: Self =
        Self { body: Frame { origin: ORIGIN, heading: ORIGIN }, blur: [0.0; 2], free_m: [0.0; _] };

    fn of(sweep: &Sweep, body: Frame, sightings: &[Sighting; SECTORS]) -> Self {
        // A sector at the edge of the view may be seen only in part.
        let free_m =
            from_fn(|at| match [at + SECTORS - 1, at, at + 1].map(|it| sightings[it % SECTORS]) {
                [Some(_), Some((place, _)), Some(_)] => {
                    let distance_m = (place - body.origin).norm();
                    if distance_m < TRACKED_M { distance_m } else { TRACKED_M }
                }
                _ => 0.0,
            });
        let moved_m = (body.origin - sweep.bodies[0].position()).norm();
        Self { body, blur: [moved_m, sweep.turn_rad().abs() / Sector::WIDTH_RAD], free_m }
    }

    /// Whether all within `margin_m` of `place` was free.
    fn was_free(&self, place: Point, margin_m: f32) -> bool {
        let (point, margin_m) = (self.body.to_inner(place), margin_m + self.blur[0]);
        let distance_m = point.norm();
        let aside = margin_m / (distance_m * Sector::WIDTH_RAD) + self.blur[1];
        let aside = if aside < MAX_ASIDE { aside } else { MAX_ASIDE };
        let middle = (quick_bearing(point) + 3.0 * PI) * (1.0 / Sector::WIDTH_RAD);
        ((middle - aside) as u32..(middle + aside) as u32 + 1)
            .all(|sector| distance_m + margin_m < self.free_m[sector as usize % SECTORS])
    }
}

/// A track for each sighting of one lidar's last scan.
#[derive(Clone, Debug)]
pub(crate) struct Tracker {
    tracks: [Track; SECTORS],
    /// The older first.
    keyframes: [Keyframe; 2],
    scanned_ms: u32,
    since_keyframe_ms: u16,
}

impl Tracker {
    /// All zeros, which take no flash. It is of no use until it is [reset](Self::reset).
    pub const BLANK: Self = Self {
        tracks: [Track::at(ORIGIN); _],
        keyframes: [Keyframe::BLIND; 2],
        scanned_ms: 0,
        since_keyframe_ms: 0,
    };

    pub fn reset(&mut self) {
        *self = Self { tracks: [Track::ABSENT; _], ..Self::BLANK };
    }

    /// Takes the `sightings` of a `sweep` that ended at `body` and at `time_ms`, whose ranges have this noise.
    #[inline(never)]
    pub fn update(
        &mut self,
        (sweep, body, time_ms): (&Sweep, Frame, u32),
        sightings: &[Sighting; SECTORS],
        noise_m: f32,
    ) {
        let step_ms = time_ms.wrapping_sub(core::mem::replace(&mut self.scanned_ms, time_ms));
        if step_ms > MEMORY_MS.into() {
            (self.tracks, self.keyframes) = ([Track::ABSENT; _], [Keyframe::BLIND; 2]);
        }
        let step_ms = step_ms.clamp(1, MEMORY_MS.into()) as u16;
        let (old, step_s) = (self.tracks, 1e-3 * f32::from(step_ms));
        let predicted: [Point; SECTORS] = from_fn(|at| old[at].place + old[at].velocity * step_s);
        let hits: [Option<Point>; SECTORS] = from_fn(|at| {
            let (place, is_hit) = sightings[at]?;
            (is_hit && square(place - body.origin) < TRACKED_M * TRACKED_M).then_some(place)
        });
        let gate_m = GATE_M + GATE_SPEED * step_s;
        vectorised!(for (at, track) in self.tracks.iter_mut().enumerate() {
            let Some(hit) = hits[at] else {
                *track = Track::ABSENT;
                continue;
            };
            let seen = merged(hit, [hits[(at + 1) % SECTORS], hits[(at + SECTORS - 1) % SECTORS]]);
            let last = nearest(&predicted, seen);
            let apart = square(predicted[last] - seen);
            *track = if apart < gate_m * gate_m {
                old[last].continued([predicted[last], seen], step_ms)
            } else if apart < COMPANION_M * COMPANION_M {
                old[last].companion(seen, step_ms)
            } else {
                Track::at(seen)
            };
            if self.keyframes[0].was_free(hit, INSIDE_M + noise_m) {
                track.moving_ms = HOLD_MS;
            }
        });
        self.since_keyframe_ms += step_ms;
        if self.since_keyframe_ms >= KEYFRAME_MS {
            self.keyframes = [self.keyframes[1], Keyframe::of(sweep, body, sightings)];
            self.since_keyframe_ms = 0;
        }
    }

    /// The velocity of this sighting in the odometry frame, if it moves.
    #[inline]
    pub fn velocity(&self, sighting: usize) -> Option<Point> {
        let Track { velocity, age_ms, moving_ms, .. } = self.tracks[sighting];
        (moving_ms > 0 && age_ms >= MIN_AGE_MS && square(velocity) > MIN_SPEED * MIN_SPEED)
            .then_some(velocity)
    }
}

#[inline(always)]
fn square(offset: Point) -> f32 {
    offset.dot(offset)
}

/// The mean of `hit` and of those of its `neighbours` that are the same thing.
#[inline(always)]
fn merged(hit: Point, neighbours: [Option<Point>; 2]) -> Point {
    let (mut sum, mut count) = (hit, 1.0);
    for other in neighbours.into_iter().flatten() {
        if square(other - hit) < MERGE_M * MERGE_M {
            (sum, count) = (sum + other, count + 1.0);
        }
    }
    sum * (1.0 / count)
}

/// The index of the nearest of `places`. It rides in the low bits of the distance, so one minimum finds it.
#[inline(always)]
fn nearest(places: &[Point; SECTORS], to: Point) -> usize {
    let mut least = u32::MAX;
    for (index, &place) in places.iter().enumerate() {
        least = least.min(square(place - to).to_bits() & !31 | index as u32);
    }
    (least & 31) as usize
}
