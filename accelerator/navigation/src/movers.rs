//! Detects and tracks people and other moving obstacles, as discs.
//!
//! A scan's hits are cut into [blobs](blobs), such as legs. Each goes to the nearest [track](track)
//! that could have made it, and the others start tracks. A track is a mover once it has moved, and
//! scans have [changed](change) where it is. Its hits are then kept off the map.

mod blobs;
mod change;
mod circle;
#[cfg(test)]
mod tests;
mod track;
mod turns;

use std::cell::LazyCell;

use sidestep_types::Point;

use self::blobs::{Blob, PERSON_RADIUS_M};
use self::change::Changes;
use self::track::Track;
use self::turns::Turns;
use crate::map::Map;
use crate::scan_view::ScanView;

/// The maximum number of movers, and of tracks. The nearest are kept.
pub(crate) const MAX_MOVERS: usize = 64;
const MAX_TRACKS: usize = 2 * MAX_MOVERS;
/// Blobs this near to each other start one track: they may be two legs.
const STRIDE_M: f32 = 0.42;
/// The weight of one sighting in the share of people.
const SIGHTING_WEIGHT: f32 = 0.02;
/// Legs that stand still are minded within this distance.
const STANDING_REACH_M: f32 = 6.0;
/// Where the marks round them would make a line of this length, they are returns from a dark wall.
const MAX_LEGS_M: f32 = 0.9;

/// The robot is wholly enclosed if static marks within this distance fill this angle of its view, in a
/// running mean that gives each scan this weight.
const WALLS_M: f32 = 5.0;
const WALLS_RAD: f32 = 1.6;
const SCAN_WEIGHT: f32 = 0.04;

/// A disc that moves.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mover {
    /// Where it is.
    pub centre: Point,
    /// Its velocity, in m/s.
    pub velocity: Point,
    /// Its radius. For legs, that is a person's.
    pub radius_m: f32,
    /// The standard deviation of its centre along each axis.
    pub position_error_m: f32,
    /// That of its velocity, in m/s.
    pub velocity_error: f32,
    /// How much it is believed in, from 1 while it is seen down to 0.
    pub presence: f32,
    /// Whether it has legs. A person may make way, but nothing else is expected to.
    pub is_a_person: bool,
    /// When it comes to a place where something turned back before.
    pub turns_in_s: Option<f32>,
}

#[derive(Default)]
pub(crate) struct Movers {
    tracks: Vec<Track>,
    changes: Changes,
    turns: Turns,
    /// What looked like legs in the last scan, but is no mover's.
    legs: Vec<Point>,
    /// When a mover that has come some way was last seen.
    pub confirmed_ms: Option<u32>,
    /// The share of such sightings, of late, that were of people.
    pub people_share: f32,
    /// From 0 in the open to 1 between walls, of late.
    pub enclosure: f32,
}

impl Movers {
    /// Each mover's predicted state at `time_ms`.
    pub fn at(&self, time_ms: u32) -> impl Iterator<Item = Mover> {
        self.tracks
            .iter()
            .filter_map(move |track| track.mover(time_ms, &self.turns))
            .take(MAX_MOVERS)
    }

    /// People who may be standing, if anything has been seen to move. The map has only their legs.
    pub fn standing(&self) -> impl Iterator<Item = Mover> {
        let person = |&centre| Mover {
            centre,
            radius_m: PERSON_RADIUS_M,
            is_a_person: true,
            ..Mover::default()
        };
        self.legs.iter().map(person).take(MAX_MOVERS)
    }

    /// Updates the tracks from `view`. Returns the remaining hits, for the map.
    pub fn absorb(&mut self, view: &ScanView, map: &mut Map) -> Vec<Point> {
        let (now_ms, here) = (view.time_ms, view.sensor.origin);
        let blobs = blobs::loose(view, map);
        self.tracks.retain_mut(|track| track.predict(now_ms));
        let owners = self.associate(view, &blobs);

        let mut is_taken = vec![false; view.hits.len()];
        for (index, track) in self.tracks.iter_mut().enumerate() {
            let own = blobs.iter().zip(&owners).filter(|(_, owner)| **owner == Some(index));
            let (own, was_mover) = (Vec::from_iter(own.map(|(blob, _)| blob)), track.is_mover());
            track.update(&own, view, self.confirmed_ms.is_some(), |blob| {
                self.changes.has_moved(blob, view)
            });
            if track.is_mover() && !own.is_empty() {
                for Blob { hits, .. } in &own {
                    // A beam that grazes an edge may end anywhere behind it.
                    is_taken[hits.start.saturating_sub(1)..view.hits.len().min(hits.end + 1)]
                        .fill(true);
                }
                if !was_mover {
                    map.forget_recent(track.centre(), 2.0 * STRIDE_M);
                }
                if track.has_travelled() {
                    track.poll_turn().into_iter().for_each(|turn| self.turns.add(turn));
                    let weight = if self.confirmed_ms.is_some() { SIGHTING_WEIGHT } else { 1.0 };
                    self.people_share +=
                        (f32::from(track.is_a_person()) - self.people_share) * weight;
                    self.confirmed_ms = Some(now_ms);
                }
            }
        }
        self.drop_doubles();
        self.tracks.sort_by(|one, other| {
            let rank = |it: &Track| (!it.is_mover(), (it.centre() - here).norm().to_bits());
            rank(one).cmp(&rank(other))
        });
        self.tracks.truncate(MAX_TRACKS);
        self.changes.keep(view);
        self.update_enclosure(view, map);
        self.find_standing_legs(view, map, &is_taken);
        let hits = view.hits.iter().zip(is_taken);
        hits.filter_map(|(&hit, is_taken)| (!is_taken).then_some(hit)).collect()
    }

    fn update_enclosure(&mut self, view: &ScanView, map: &Map) {
        let here = view.sensor.origin;
        let is_wall = |&&hit: &&Point| (hit - here).norm() < WALLS_M && map.is_static(hit);
        let walls_rad = view.hits.iter().filter(is_wall).count() as f32 * view.beam_rad();
        self.enclosure += ((walls_rad / WALLS_RAD).min(1.0) - self.enclosure) * SCAN_WEIGHT;
    }

    /// Keeps the legs in `view` whose hits are not taken by a mover, the nearest first.
    fn find_standing_legs(&mut self, view: &ScanView, map: &Map, is_taken: &[bool]) {
        let here = view.sensor.origin;
        self.legs.clear();
        let is_minded = |leg: &Blob| {
            let is_beside = |&mark: &Point| (mark - leg.centre).norm() < 2.0 * PERSON_RADIUS_M;
            let marks =
                || map.marks_near(leg.centre, 2.0 * PERSON_RADIUS_M).filter(is_beside).count();
            !is_taken[leg.hits.start]
                && (leg.centre - here).norm() < STANDING_REACH_M
                && (marks() as f32) * map.cell_m < MAX_LEGS_M
        };
        if self.confirmed_ms.is_some() {
            self.legs.extend(blobs::legs(view).filter(is_minded).map(|leg| leg.centre));
        }
        self.legs.sort_by_key(|&leg| (leg - here).norm().to_bits());
    }

    /// The track of each blob: the likeliest that could have made it and has room for it, or a new one.
    fn associate(&mut self, view: &ScanView, blobs: &[Blob]) -> Vec<Option<usize>> {
        let mut pairs = Vec::new();
        for (at, blob) in blobs.iter().enumerate() {
            let has_moved = LazyCell::new(|| self.changes.has_moved(blob, view));
            for (index, track) in self.tracks.iter().enumerate() {
                let misfit = track.misfit(blob).filter(|_| track.resembles(blob) || *has_moved);
                pairs.extend(misfit.map(|misfit| (misfit.to_bits(), at, index)));
            }
        }
        pairs.sort_unstable();
        let (mut owners, mut rooms) = (vec![None; blobs.len()], vec![1.0; self.tracks.len()]);
        for (_, at, index) in pairs {
            let share = self.tracks[index].share_of_it(&blobs[at]);
            if owners[at].is_none() && (rooms[index] > 0.0 || share == 0.0) {
                (owners[at], rooms[index]) = (Some(index), rooms[index] - share);
            }
        }
        for (at, blob) in blobs.iter().enumerate() {
            if owners[at].is_some()
                || !blob.can_start_a_track()
                || self.tracks.len() >= 2 * MAX_TRACKS
            {
                continue;
            }
            owners[at] = Some(self.tracks.len());
            self.tracks.push(Track::new(blob.centre, view.time_ms));
            let away_m = |other: usize| (blobs[other].centre - blob.centre).norm();
            let others = (0..blobs.len()).filter(|&it| owners[it].is_none() && !blobs[it].is_round);
            let other_leg = others.min_by_key(|&it| away_m(it).to_bits());
            if let Some(other) = other_leg.filter(|&it| !blob.is_round && away_m(it) < STRIDE_M) {
                owners[other] = owners[at];
            }
        }
        owners
    }

    /// Of two tracks on one thing, keeps the one that knows more.
    fn drop_doubles(&mut self) {
        let tracks = &mut self.tracks;
        tracks.sort_by_key(|track| (!track.is_mover(), track.velocity_error().to_bits()));
        let mut kept = 0;
        for index in 0..tracks.len() {
            if !tracks[..kept].iter().any(|other| other.is_same_as(&tracks[index])) {
                tracks.swap(kept, index);
                kept += 1;
            }
        }
        tracks.truncate(kept);
    }
}
