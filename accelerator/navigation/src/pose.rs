//! Where a robot is: its odometry, corrected by its scans and by a map if there is one.
//!
//! ```text
//! odometry ─ tracker ─► local frame ─ placement ─► world frame
//! ```
//!
//! With no map the placement is the identity, unless the robot is told where it is.

mod cloud;
mod crowd;
mod drift;
mod icp;
mod known_map;
mod odometry_model;
mod on_map;
mod search;
mod surfaces;
mod tracker;

use std::sync::Arc;

use sidestep_fuzzy::DeviceError;
use sidestep_protocol::Location;
use sidestep_steer::Sweep;
use sidestep_types::{Pose, Robot};

pub(crate) use self::cloud::rays;
pub(crate) use self::drift::CARRIED_M;
pub use self::known_map::{KnownMap, MapError};
pub use self::odometry_model::chord;
use self::on_map::OnMap;
use self::tracker::Tracker;

fn inverse(pose: Pose) -> Pose {
    Pose::between(pose, Pose::default())
}

/// One robot's pose. Give it each scan and each pose by odometry, and let it [search](Self::search) on
/// each tick. It is deterministic in those.
pub struct Localiser {
    tracker: Tracker,
    on_map: Option<OnMap>,
    /// With no map: the placement, the tracker's drift when that was set, and how often it has been.
    anchor: (Pose, f32, u32),
    odometry: Pose,
}

impl Localiser {
    /// The search of one tick on a processor, which takes a few milliseconds.
    pub const TICK_BUDGET: usize = 2000;

    /// For a robot that is somewhere on `map`, or with none, at its pose by odometry.
    pub fn new(robot: &Robot, map: Option<Arc<KnownMap>>) -> Self {
        let (anchor, odometry) = Default::default();
        Self { tracker: Tracker::new(robot), on_map: map.map(OnMap::new), anchor, odometry }
    }

    /// Takes the newest pose by odometry.
    pub fn handle_odometry(&mut self, odometry: Pose, time_ms: u32) {
        self.odometry = odometry;
        self.tracker.handle_odometry(odometry, time_ms);
    }

    /// Takes a scan whose last beam was at `time_ms`, and returns whether it was matched. Unless it
    /// `has_odometry`, its poses are only a guess.
    pub fn handle_sweep(&mut self, sweep: &Sweep, time_ms: u32, has_odometry: bool) -> bool {
        let is_matched = self.tracker.handle_sweep(sweep, time_ms, has_odometry);
        if let (Some(on_map), true) = (&mut self.on_map, is_matched) {
            on_map.handle_scan(&mut self.tracker);
        }
        is_matched
    }

    /// Does about `budget` of the search for the robot on its map, if that is needed.
    pub fn search(&mut self, budget: usize) -> Result<(), DeviceError> {
        self.on_map.as_mut().map_or(Ok(()), |on_map| on_map.search(&self.tracker, budget))
    }

    /// Says that the robot is now near `pose`. With none, it is looked for on the map, or if there is
    /// none, is taken to be where it seems to be.
    pub fn locate(&mut self, pose: Option<Pose>) {
        let placement = pose.map(|pose| pose.then(inverse(self.local_pose())));
        match &mut self.on_map {
            Some(on_map) => on_map.restart(placement),
            None => {
                let jumps = self.anchor.2 + u32::from(pose.is_some());
                self.anchor =
                    (placement.unwrap_or(self.anchor.0), self.tracker.drift.position_m, jumps);
                self.tracker.drift.fix_heading();
            }
        }
    }

    /// The pose of the local frame in the world.
    pub(crate) fn placement(&self) -> Pose {
        self.on_map.as_ref().map_or(self.anchor.0, |on_map| on_map.placement)
    }

    pub(crate) fn local_pose(&self) -> Pose {
        self.tracker.pose(self.odometry)
    }

    /// How far the local frame may have drifted since the start.
    pub(crate) fn drift_m(&self) -> f32 {
        self.tracker.drift.position_m
    }

    /// The pose in the world for one by `odometry`, which is from about the time of the last scan.
    pub fn pose(&self, odometry: Pose) -> Pose {
        self.placement().then(self.tracker.pose(odometry))
    }

    /// Where the robot is now.
    pub fn location(&self) -> Location {
        let error_m = match &self.on_map {
            Some(on_map) => on_map.error_m(&self.tracker),
            None => Some(self.drift_m() - self.anchor.1),
        };
        Location { pose: self.pose(self.odometry), error_m }
    }

    /// Whether the latest scans are of some other place than those before, as for a moment they may be.
    pub(crate) fn is_in_doubt(&self) -> bool {
        self.tracker.is_in_doubt()
    }

    /// Whether the first search of the map has yet to end.
    pub(crate) fn is_on_first_search(&self) -> bool {
        self.on_map.as_ref().is_some_and(|on_map| !on_map.has_searched)
    }

    /// It changes whenever the pose jumps, so that what was mapped before is out of place.
    pub fn epoch(&self) -> u32 {
        self.tracker.breaks + self.on_map.as_ref().map_or(self.anchor.2, |on_map| on_map.jumps)
    }

    /// Its map, if it has one.
    pub fn map(&self) -> Option<&Arc<KnownMap>> {
        self.on_map.as_ref().map(|on_map| &on_map.map)
    }

    /// The robot's true turn over its odometry's, so far as the scans show.
    pub fn turn_gain(&self) -> f32 {
        self.tracker.model.gain()
    }

    /// How far ahead of its origin the robot pivots, beyond what odometry says.
    pub fn pivot_m(&self) -> f32 {
        self.tracker.model.pivot_m()
    }

    /// Whether the wheels have turned while the scans stood still. It says so once.
    pub fn poll_slip(&mut self) -> bool {
        self.tracker.poll_slip()
    }

    /// Whether the last scan that was matched fixed the pose in every direction.
    pub fn is_fixed(&self) -> bool {
        self.tracker.is_fixed
    }
}

#[cfg(test)]
mod tests;
