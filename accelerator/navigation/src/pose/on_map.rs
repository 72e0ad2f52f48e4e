//! Keeps a robot's local frame placed on a known map, and finds it there when it is not.
//!
//! A *placement* is the pose of the local frame on the map. While there is none, or the scans do not
//! fit it, the whole map is searched for the newest key scan. Each answer is then judged by all of the
//! recent key scans, and is taken only if it fits clearly better than any other.

use std::collections::VecDeque;
use std::sync::Arc;

use sidestep_fuzzy::DeviceError;
use sidestep_types::Pose;

use super::cloud::Surfel;
use super::icp::{agreement, align};
use super::search::{Query, is_near};
use super::tracker::{MIN_POINTS, Tracker};
use super::{KnownMap, inverse};

/// A key scan is kept for each this many metres or radians, up to this many.
const KEY_STEP: f32 = 0.6;
const MAX_KEYS: usize = 10;
/// A scan fits if this share of it agrees with the map.
const FITS: f32 = 0.5;
/// Each scan that fits moves the placement this share of the way.
const SMOOTHING: f32 = 0.3;
/// A placement that a scan has just confirmed is out by up to this.
const PLACED_M: f32 = 0.05;
/// While scans do not fit, the error grows by this share of the travel. After this far, a search begins.
const UNFIT_DRIFT: f32 = 0.1;
const UNFIT_M: f32 = 2.0;
/// An answer must have this share of agreement. Its lead must be this share, over the root of the
/// number of key scans.
const FOUND: f32 = 0.6;
const LEAD: f32 = 0.25;
/// This many answers are kept for the next search.
const MAX_RIVALS: usize = 8;
/// A pose that is given may be out by two of these steps each way, in place and in heading.
const HINT_STEPS: [f32; 2] = [0.25, 0.15];

struct Key {
    local: Pose,
    cloud: Vec<Surfel>,
}

pub(super) struct OnMap {
    pub map: Arc<KnownMap>,
    pub placement: Pose,
    /// The tracker's drift when a scan last confirmed the placement, unless none has.
    confirmed_m: Option<f32>,
    /// A pose has been given, and the next scan is to be looked for round it.
    is_hinted: bool,
    /// The tracker's travel since when no scan has fitted.
    unfit_since_m: Option<f32>,
    breaks: u32,
    /// The newest first.
    keys: VecDeque<Key>,
    is_search_due: bool,
    /// The search under way, and the local pose of its scan.
    query: Option<(Query, Pose)>,
    rivals: Vec<Pose>,
    pub has_searched: bool,
    /// How often the placement has jumped.
    pub jumps: u32,
}

impl OnMap {
    pub fn new(map: Arc<KnownMap>) -> Self {
        let (placement, confirmed_m, is_hinted, unfit_since_m, breaks, keys) = Default::default();
        let (is_search_due, query, rivals, has_searched, jumps) = Default::default();
        Self {
            map,
            placement,
            confirmed_m,
            is_hinted,
            unfit_since_m,
            breaks,
            keys,
            is_search_due,
            query,
            rivals,
            has_searched,
            jumps,
        }
    }

    /// Forgets where the robot is. The next scan is first tried near `placement`, if there is one.
    pub fn restart(&mut self, placement: Option<Pose>) {
        *self = Self {
            placement: placement.unwrap_or(self.placement),
            is_hinted: placement.is_some(),
            breaks: self.breaks,
            jumps: self.jumps + 1,
            ..Self::new(self.map.clone())
        };
    }

    /// How far out the robot's position on the map may be, if it is known at all.
    pub fn error_m(&self, tracker: &Tracker) -> Option<f32> {
        let unfit_m = self.unfit_since_m.map_or(0.0, |since_m| tracker.travel_m() - since_m);
        let confirmed_m = self.confirmed_m.filter(|_| self.breaks == tracker.breaks)?;
        Some(PLACED_M + tracker.drift.position_m - confirmed_m + UNFIT_DRIFT * unfit_m)
    }

    /// Takes the scan that `tracker` has just matched.
    pub fn handle_scan(&mut self, tracker: &mut Tracker) {
        if std::mem::replace(&mut self.breaks, tracker.breaks) != tracker.breaks {
            self.restart(None);
        }
        let (local, cloud) = (tracker.scanned_at(), &tracker.cloud);
        if cloud.len() < MIN_POINTS {
            return;
        }
        let is_far = |key: &Key| {
            let step = Pose::between(key.local, local);
            step.position().norm().max(step.yaw.abs()) >= KEY_STEP
        };
        if self.keys.front().is_none_or(is_far) {
            self.keys.truncate(MAX_KEYS - 1);
            self.keys.push_front(Key { local, cloud: cloud.clone() });
            self.is_search_due = true;
        }
        let is_hinted = std::mem::take(&mut self.is_hinted);
        if self.confirmed_m.is_none() && !is_hinted {
            return;
        }
        let (surfaces, prior) = (&self.map.surfaces, self.placement.then(local));
        let mut fit = align(surfaces, cloud, prior, prior);
        for step in (0..125).filter(|_| is_hinted) {
            let [x, y, yaw] = [step % 5, step / 5 % 5, step / 25].map(|it: i8| f32::from(it - 2));
            let seed =
                prior.then(Pose::new(x * HINT_STEPS[0], y * HINT_STEPS[0], yaw * HINT_STEPS[1]));
            let other = align(surfaces, cloud, seed, prior);
            fit = if other.agreement > fit.agreement + 1.0 { other } else { fit };
        }
        if fit.agreement < FITS * cloud.len() as f32 {
            self.unfit_since_m.get_or_insert(tracker.travel_m());
            return;
        }
        let (Pose { x, y, yaw }, share) =
            (Pose::between(prior, fit.pose), if is_hinted { 1.0 } else { SMOOTHING });
        self.placement =
            prior.then(Pose::new(share * x, share * y, share * yaw)).then(inverse(local));
        (self.unfit_since_m, self.query) = (None, None);
        self.jumps += u32::from(is_hinted);
        if is_hinted || !fit.is_blind_in_any_direction() {
            self.confirmed_m = Some(tracker.drift.position_m);
            tracker.drift.fix_heading();
        }
    }

    /// Does about `budget` of any search that is needed.
    pub fn search(&mut self, tracker: &Tracker, budget: usize) -> Result<(), DeviceError> {
        let is_unfit =
            self.unfit_since_m.is_some_and(|since_m| tracker.travel_m() - since_m > UNFIT_M);
        if self.confirmed_m.is_some() && !is_unfit {
            return Ok(());
        }
        if let (None, Some(key), true) = (&self.query, self.keys.front(), self.is_search_due) {
            let query = self.map.search.begin(key.cloud.iter().map(|surfel| surfel.point));
            (self.query, self.is_search_due) = (Some((query, key.local)), false);
        }
        let Some((query, local)) = &mut self.query else { return Ok(()) };
        let Some(poses) = self.map.search.advance(query, budget)? else { return Ok(()) };
        let (from_local, mut placements) = (inverse(*local), std::mem::take(&mut self.rivals));
        placements.extend(poses.into_iter().map(|pose| pose.then(from_local)));
        placements.extend(self.confirmed_m.and(Some(self.placement)));
        (self.query, self.has_searched) = (None, true);
        if let Some(placement) = self.choose(placements) {
            (self.placement, self.jumps) = (placement, self.jumps + 1);
            (self.confirmed_m, self.unfit_since_m) = (Some(tracker.drift.position_m), None);
        }
        Ok(())
    }

    /// The one of `placements` that clearly fits best, if any does. Otherwise the best are kept.
    fn choose(&mut self, placements: Vec<Pose>) -> Option<Pose> {
        let (surfaces, newest) = (&self.map.surfaces, self.keys.front()?);
        let points = self.keys.iter().map(|key| key.cloud.len()).sum::<usize>() as f32;
        let judge = |placement: Pose| {
            let seed = placement.then(newest.local);
            let pose = align(surfaces, &newest.cloud, seed, seed).pose;
            let placement = pose.then(inverse(newest.local));
            let agrees = |key: &Key| {
                let pose = placement.then(key.local);
                if self.map.is_free(pose.position()) {
                    agreement(surfaces, &key.cloud, pose)
                } else {
                    0.0
                }
            };
            (self.keys.iter().map(agrees).sum::<f32>() / points, pose)
        };
        let mut judged = Vec::from_iter(placements.into_iter().map(judge));
        judged.sort_by(|one, other| other.0.total_cmp(&one.0));
        let mut distinct: Vec<(f32, Pose)> = Vec::new();
        for (share, pose) in judged {
            if distinct.len() < MAX_RIVALS
                && !distinct.iter().any(|&(_, other)| is_near(pose, other))
            {
                distinct.push((share, pose));
            }
        }
        let [best, second] = [0, 1].map(|rank| distinct.get(rank).map_or(0.0, |&(share, _)| share));
        self.rivals = distinct.iter().map(|&(_, pose)| pose.then(inverse(newest.local))).collect();
        let is_clear = best >= FOUND && best - second >= LEAD / (self.keys.len() as f32).sqrt();
        is_clear.then(|| std::mem::take(&mut self.rivals)[0])
    }
}
