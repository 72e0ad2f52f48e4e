//! Finds that the robot is in a crowd, where matching a whole scan would follow people's legs.
//!
//! That is so in the open, when walls do not fix the pose, and much of the rest lies
//! where an earlier scan saw nothing. People who stand also sway and shuffle, so only walls are
//! matched then. A small group that walks as one passes that test, but its legs do not keep their shape.

use sidestep_steer::Sweep;
use sidestep_types::{Footprint, Point, Pose, Range};

use super::cloud::Surfel;
use crate::scan_view::ScanView;
use crate::seconds_since;

/// In the open, under this share of beams return. In a cluttered room, a pose that is a little out would
/// look like a crowd, and there is enough else to match.
const OPEN_SHARE: f32 = 0.7;
/// Walls hold the pose if, in their weakest direction, they weigh this share of the other points.
const WALLS: f32 = 0.3;
/// The earlier scan is renewed this often, and is used this far out.
const VIEWS_APART_S: f32 = 0.4;
const REACH_M: f32 = 12.0;
/// A point has moved if the earlier scan saw this far past it, and this far to each side.
const PAST_M: f32 = 0.15;
const ASIDE_M: f32 = 0.05;
/// A crowd is this many such points, and this share of those that are no wall's.
const MIN_MOVED: usize = 3;
const MOVED_SHARE: f32 = 0.15;
/// It is taken to last this long.
const LASTS_S: f32 = 10.0;
/// Under this many points are trusted only if this share of them has agreed with the map, in a running
/// mean that gives each scan this weight.
const FEW_POINTS: usize = 30;
const RIGID_SHARE: f32 = 0.88;
const SCAN_WEIGHT: f32 = 0.15;

#[derive(Default)]
pub(super) struct Crowd {
    earlier: Option<ScanView>,
    seen_ms: Option<u32>,
    agreed: f32,
}

pub(super) fn is_in_the_open(sweep: &Sweep) -> bool {
    let known = sweep.scan.ranges.iter().filter(|&&range| range != Range::Unknown);
    let returns = known.clone().filter(|range| matches!(range, Range::Distance(_)));
    (returns.count() as f32) < OPEN_SHARE * known.count() as f32
}

/// Whether there is a direction in which the walls of `cloud` would not hold the pose against the rest.
pub(super) fn lacks_walls(cloud: &[Surfel]) -> bool {
    let walls = cloud.iter().filter(|it| it.is_wall);
    let loose = (cloud.len() - walls.clone().count()) as f32;
    let normals = walls.filter(|it| it.wobble.is_some()).map(|it| it.normal);
    // With their angles doubled, normals cancel unless they all lie along one axis.
    let (count, sum) = normals.fold((0.0, Point::default()), |(count, sum), normal| {
        (count + 1.0, sum + normal.rotated(normal))
    });
    0.5 * (count - sum.norm()) < WALLS * loose
}

impl Crowd {
    /// Takes the `share` of each scan that fits the map.
    pub fn note(&mut self, share: f32, now_ms: u32) {
        self.agreed += (share - self.agreed) * SCAN_WEIGHT;
        self.seen_ms.take_if(|then_ms| seconds_since(*then_ms, now_ms).abs() > LASTS_S);
        self.earlier.take_if(|it| seconds_since(it.time_ms, now_ms).abs() > 3.0 * VIEWS_APART_S);
    }

    /// Whether only the walls of `cloud` can be trusted. Its other points must seem to have moved from each
    /// of the `poses` at which it may have been taken.
    pub fn is_in(&mut self, cloud: &[Surfel], poses: [Pose; 2], now_ms: u32) -> bool {
        let has_moved = |then: &ScanView, pose: &Pose| {
            let is_new = |&place: &Point| {
                then.sees_past(place, PAST_M, ASIDE_M / (place - then.sensor.origin).norm())
            };
            let (body, loose) = (pose.frame(), cloud.iter().filter(|it| !it.is_wall));
            let moved = loose.clone().map(|it| body.to_outer(it.point)).filter(is_new).count();
            moved >= MIN_MOVED && moved as f32 >= MOVED_SHARE * loose.count() as f32
        };
        if self.earlier.as_ref().is_some_and(|then| poses.iter().all(|it| has_moved(then, it))) {
            self.seen_ms = Some(now_ms);
        }
        self.seen_ms.is_some() || cloud.len() < FEW_POINTS && self.agreed < RIGID_SHARE
    }

    /// Keeps `sweep`, if it is time for another.
    pub fn keep(&mut self, sweep: &Sweep, footprint: Footprint, now_ms: u32) {
        let is_due = |then: &ScanView| seconds_since(then.time_ms, now_ms) >= VIEWS_APART_S;
        if self.earlier.as_ref().is_none_or(is_due) {
            let ranges = sweep.scan.ranges;
            let known = ranges.iter().filter(|&&range| range != Range::Unknown).count().max(1);
            let stride = (ranges.len() + known / 2) / known;
            self.earlier = Some(ScanView::of_sweep(sweep, stride, now_ms, footprint, REACH_M));
        }
    }
}
