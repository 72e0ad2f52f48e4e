//! Follows a robot from scan to scan, by matching each to the surfaces of those before.
//!
//! Its poses are in the *local* frame, which starts as the odometry frame and never jumps.

use sidestep_steer::Sweep;
use sidestep_types::{Footprint, Point, Pose, Robot};

use super::cloud::{MAX_RANGE_M, Surfel, rays, share_seen_past, surfels};
use super::crowd::{Crowd, is_in_the_open, lacks_walls};
use super::drift::Drift;
use super::icp::{Fit, agreement, align, matches};
use super::inverse;
use super::odometry_model::OdometryModel;
use super::surfaces::Surfaces;

/// A scan is skipped if the robot has moved less than this since the last, in less than this long.
const MIN_STEP_M: f32 = 0.05;
const MAX_SKIP_MS: u32 = 250;
/// With no scan for this long, the pose is by odometry alone.
const SCANLESS_MS: u32 = 2000;
/// A scan with fewer points says nothing of whether it fits.
pub(super) const MIN_POINTS: usize = 15;
/// A match that keeps under this share of the last one's agreement is tried again from other seeds:
/// these turns to each side, and these shifts ahead and behind.
const POOR: f32 = 0.8;
const SEED_TURNS_RAD: [f32; 3] = [0.08, 0.2, 0.36];
const SEED_SHIFT_M: f32 = 0.3;
/// Another seed must make this many more points agree, and this share more.
const BETTER: [f32; 2] = [3.0, 1.05];
/// If the share that agrees falls at once from the first of these to the second, and the scan sees
/// past this share of the last good one, it is of some other place. After this long, that is no passer-by.
const BREAK: [f32; 2] = [0.7, 0.45];
const SEEN_PAST: f32 = 0.1;
const BREAK_MS: u32 = 1500;
/// Ground that was first seen within this much travel is new.
const NEW_M: f32 = 15.0;
/// The wheels slip if the scans show under this share of their motion, over this much and this long.
const SLIP_SHARE: f32 = 0.25;
const SLIP_M: f32 = 0.3;
const SLIP_MS: u32 = 500;
/// With no walls, a match may move the robot from its prior by this share of its motion, and this far.
/// More is the doing of people who walk together, unless this share of the scan has not changed.
const MAX_PULL_SHARE: f32 = 0.15;
const MAX_PULL_M: f32 = 0.015;
const UNCHANGED: f32 = 0.8;
/// A match that under this share of the scan agrees with follows nothing.
const PULLED_SHARE: f32 = 0.3;

pub(super) struct Tracker {
    footprint: Footprint,
    max_pivot_m: f32,
    surfaces: Surfaces,
    crowd: Crowd,
    pub model: OdometryModel,
    pub drift: Drift,
    /// The pose at the last scan that was used, by odometry and in the local frame.
    last: Option<[Pose; 2]>,
    /// That scan, in the robot's frame.
    pub cloud: Vec<Surfel>,
    hits: Vec<Point>,
    /// Whether it fixed the pose in every direction.
    pub is_fixed: bool,
    /// The points of the last good scan in the local frame, and the share of them that agreed.
    good: Vec<Point>,
    agreed: f32,
    /// Since when the scans have been of some other place.
    broken_ms: Option<u32>,
    /// How often the robot has been found somewhere else.
    pub breaks: u32,
    /// Since when the wheels have turned in vain, and [`Self::last`] as it was then.
    slip: Option<(u32, [Pose; 2])>,
    /// When it last moved by odometry alone, if no scan has been used since.
    rolled_ms: Option<u32>,
}

impl Tracker {
    pub fn new(robot: &Robot) -> Self {
        Self {
            footprint: robot.footprint,
            max_pivot_m: robot.motion.max_pivot_m(),
            surfaces: Surfaces::new(2.0 * MAX_RANGE_M),
            crowd: Crowd::default(),
            model: OdometryModel::new(robot),
            drift: Drift::default(),
            last: None,
            cloud: Vec::new(),
            hits: Vec::new(),
            is_fixed: false,
            good: Vec::new(),
            agreed: 0.0,
            broken_ms: None,
            breaks: 0,
            slip: None,
            rolled_ms: None,
        }
    }

    /// The local pose of a robot that is at this one by `odometry`, near the time of the last scan.
    pub fn pose(&self, odometry: Pose) -> Pose {
        self.last.map_or(odometry, |[then, pose]| {
            pose.then(self.model.predict(Pose::between(then, odometry)))
        })
    }

    /// The local pose at the last scan.
    pub fn scanned_at(&self) -> Pose {
        self.last.unwrap_or_default()[1]
    }

    pub fn travel_m(&self) -> f32 {
        self.surfaces.now.travel_m
    }

    /// Whether the latest scans are of some other place than those before.
    pub fn is_in_doubt(&self) -> bool {
        self.broken_ms.is_some()
    }

    /// Whether the wheels have turned while the scans stood still. It says so once.
    pub fn poll_slip(&mut self) -> bool {
        let (Some((since_ms, [then, _])), Some([now, _])) = (self.slip, self.last) else {
            return false;
        };
        let is_long = self.size_m(Pose::between(then, now)) >= SLIP_M
            && self.surfaces.now.time_ms.wrapping_sub(since_ms) >= SLIP_MS;
        self.slip.take_if(|_| is_long).is_some()
    }

    /// How far the robot's outline moves in a `motion`.
    fn size_m(&self, motion: Pose) -> f32 {
        motion.position().norm() + motion.yaw.abs() * self.footprint.turning_radius()
    }

    /// Takes each pose by odometry. It counts only while no scans come.
    pub fn handle_odometry(&mut self, odometry: Pose, time_ms: u32) {
        let is_scanless = time_ms.wrapping_sub(self.surfaces.now.time_ms).cast_signed()
            > SCANLESS_MS.cast_signed();
        let has_moved =
            |[then, _]: [Pose; 2]| self.size_m(Pose::between(then, odometry)) > MIN_STEP_M;
        if self.last.is_none() {
            (self.last, self.surfaces.now.time_ms) =
                (Some([odometry; 2]), time_ms.wrapping_sub(MAX_SKIP_MS));
        } else if is_scanless && self.last.is_some_and(has_moved) {
            self.surfaces.now.time_ms = time_ms.wrapping_sub(SCANLESS_MS + 1);
            self.rolled_ms = Some(time_ms);
            self.advance(odometry, Fit::blind_at(self.pose(odometry)), 0.0);
        }
    }

    /// Takes a scan whose last beam was at `time_ms`, and returns whether it was matched. Unless it
    /// `has_odometry`, its poses are only a guess.
    pub fn handle_sweep(&mut self, sweep: &Sweep, time_ms: u32, has_odometry: bool) -> bool {
        if self.rolled_ms.is_some_and(|then_ms| then_ms.wrapping_sub(time_ms).cast_signed() > 0) {
            return false;
        }
        let [first, odometry] = sweep.bodies;
        self.handle_odometry(first, time_ms);
        let [then, before] = self.last.unwrap_or_default();
        let (rolled, prior) = (Pose::between(then, odometry), self.pose(odometry));
        let is_soon = time_ms.wrapping_sub(self.surfaces.now.time_ms) < MAX_SKIP_MS;
        if has_odometry && is_soon && rolled.position().norm() + rolled.yaw.abs() < MIN_STEP_M {
            return false;
        }
        (self.surfaces.now.time_ms, self.rolled_ms) = (time_ms, None);
        let skew =
            if self.slip.is_some() { Pose::default() } else { Pose::between(first, odometry) };
        self.hits.clear();
        self.hits
            .extend(rays(sweep, self.model.predict(skew), &self.footprint).map(|[_, end]| end));
        self.cloud = surfels(&self.hits, sweep.mount.position());

        let mut fit = self.best_fit(prior, before);
        let may_be_crowd = has_odometry && is_in_the_open(sweep) && lacks_walls(&self.cloud);
        let is_pulled = may_be_crowd && self.is_pulled(&fit, prior, before);
        let poses = [prior, if is_pulled { prior } else { fit.pose }];
        self.crowd.note(fit.agreement / self.cloud.len().max(1) as f32, time_ms);
        let is_in_crowd =
            may_be_crowd && self.crowd.is_in(&self.cloud, poses, time_ms) || is_pulled;
        if is_in_crowd {
            let walls = Vec::from_iter(self.cloud.iter().copied().filter(|it| it.is_wall));
            fit = align(&self.surfaces, &walls, prior, prior);
            (self.agreed, self.broken_ms) = (0.0, None);
        }
        if may_be_crowd {
            let bodies = [fit.pose.then(inverse(self.model.predict(skew))), fit.pose];
            self.crowd.keep(&Sweep { bodies, ..*sweep }, self.footprint, time_ms);
        }
        if !is_in_crowd && self.is_elsewhere(&fit, prior) {
            self.advance(odometry, Fit::blind_at(prior), 0.0);
            return false;
        }
        if has_odometry {
            self.watch_wheels(odometry, &fit);
        }
        let cells = matches(&self.surfaces, &self.cloud, fit.pose);
        let old = cells.filter(|(_, cell, _)| self.travel_m() - cell.born.travel_m > NEW_M).count();
        self.advance(
            odometry,
            fit,
            (1.0 - 2.0 * old as f32 / self.cloud.len().max(1) as f32).max(0.0),
        );
        let body = fit.pose.frame();
        self.good.clear();
        for surfel in &self.cloud {
            let (point, normal) =
                (body.to_outer(surfel.point), surfel.normal.rotated(body.heading));
            self.surfaces.hit(Surfel { point, normal, ..*surfel }, false);
            self.good.push(point);
        }
        true
    }

    /// The match from `prior`, unless one from another seed is clearly better. The robot was last at
    /// `before`, and is still there if its wheels slip.
    fn best_fit(&self, prior: Pose, before: Pose) -> Fit {
        let (surfaces, cloud) = (&self.surfaces, &self.cloud[..]);
        let mut best = align(surfaces, cloud, prior, prior);
        let needed = (best.agreement + BETTER[0]).max(BETTER[1] * best.agreement);
        let mut seeds = Vec::new();
        if best.agreement < POOR * self.agreed * cloud.len() as f32 {
            let turns =
                SEED_TURNS_RAD.into_iter().map(|yaw| [0.0, yaw]).chain([[SEED_SHIFT_M, 0.0]]);
            let both_ways =
                turns.flat_map(|[x, yaw]| [Pose::new(x, 0.0, yaw), Pose::new(-x, 0.0, -yaw)]);
            seeds.extend(both_ways.map(|offset| prior.then(offset)).chain([before]));
        } else if needed < cloud.len() as f32 && agreement(surfaces, cloud, before) > needed {
            seeds.push(before);
        }
        for seed in seeds {
            let fit = align(surfaces, cloud, seed, prior);
            if fit.agreement > needed.max(best.agreement) {
                best = fit;
            }
        }
        best
    }

    /// Whether `fit` follows things that move. One that hardly agrees is left to [`Self::is_elsewhere`].
    fn is_pulled(&self, fit: &Fit, prior: Pose, before: Pose) -> bool {
        let (points, motion) = (self.cloud.len() as f32, Pose::between(before, prior));
        let slid_m = motion.yaw.abs() * self.max_pivot_m;
        let allowed_m = MAX_PULL_M + MAX_PULL_SHARE * self.size_m(motion) + 2.0 * slid_m;
        let has_changed = || {
            let loose = Vec::from_iter(self.cloud.iter().copied().filter(|it| !it.is_wall));
            agreement(&self.surfaces, &loose, before) < UNCHANGED * loose.len() as f32
        };
        (fit.pose.position() - prior.position()).norm() > allowed_m
            && fit.agreement > PULLED_SHARE * points
            && has_changed()
    }

    /// Whether the scan is of some other place. If that lasts, the robot starts afresh there.
    fn is_elsewhere(&mut self, fit: &Fit, prior: Pose) -> bool {
        let (share, now_ms) =
            (fit.agreement / self.cloud.len().max(1) as f32, self.surfaces.now.time_ms);
        let counts = self.cloud.len() >= MIN_POINTS;
        let limit = if self.is_in_doubt() { BREAK[0].midpoint(BREAK[1]) } else { BREAK[1] };
        let good = self.good.iter().map(|&point| prior.frame().to_inner(point));
        let has_fallen = counts && self.agreed >= BREAK[0] && share < limit;
        if !(has_fallen && (self.is_in_doubt() || share_seen_past(&self.hits, good) > SEEN_PAST)) {
            (self.agreed, self.broken_ms) = (if counts { share } else { 0.0 }, None);
        } else if now_ms.wrapping_sub(*self.broken_ms.get_or_insert(now_ms)) >= BREAK_MS {
            (self.agreed, self.broken_ms, self.breaks) = (0.0, None, self.breaks + 1);
            self.surfaces.clear();
            self.drift.carry();
            return true;
        }
        self.is_in_doubt()
    }

    fn watch_wheels(&mut self, odometry: Pose, fit: &Fit) {
        let last = self.last.unwrap_or_default();
        let since = |[then, pose]: [Pose; 2]| {
            [Pose::between(then, odometry), Pose::between(pose, fit.pose)]
        };
        let (since_ms, from) = self.slip.unwrap_or((self.surfaces.now.time_ms, last));
        let [rolled_m, moved_m] = since(from).map(|motion| self.size_m(motion));
        let noise_m = if self.slip.is_some() { MIN_STEP_M } else { 0.0 };
        self.slip = (moved_m < SLIP_SHARE * rolled_m + noise_m).then_some((since_ms, from));
        if self.slip.is_none() && !fit.is_blind_in_any_direction() {
            let [rolled, moved] = since(last);
            self.model.learn(rolled, moved);
        }
    }

    fn advance(&mut self, odometry: Pose, fit: Fit, novelty: f32) {
        let before = self.scanned_at();
        let length_m = (fit.pose.position() - before.position()).norm();
        let is_blind = fit.unseen(Pose::default(), Pose::new(0.0, 0.0, 1.0)).1 > 0.5;
        self.drift.add(
            length_m,
            novelty,
            fit.unseen(before, fit.pose),
            is_blind,
            self.model.turn_error(),
        );
        self.surfaces.now.travel_m += length_m;
        (self.last, self.is_fixed) = (Some([odometry, fit.pose]), !fit.is_blind_in_any_direction());
    }
}
