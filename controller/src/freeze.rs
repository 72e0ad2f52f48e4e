//! Notices a lidar, or a driver, that hands out one scan again and again with fresh time stamps.

use sidestep_protocol::{Footprint, Pose, Range};
use sidestep_steer::Sweep;
use sidestep_types::wrap_angle;

/// After moving this far, or turning this far and two beams, a robot must see something else.
const MOVED_M: f32 = 0.03;
const TURNED_RAD: f32 = 0.05;
/// Hits within this of each other across the robot's way lie on a wall along it.
const STRAIGHT_M: f32 = 0.002;

/// What a scan is, beside the one before it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Novelty {
    New,
    /// The same, from the same place.
    Unchanged,
    /// The same, from somewhere else.
    Frozen,
}

/// A hash of the last scan, and where the robot was when it first came.
#[derive(Default)]
pub(crate) struct FreezeWatch(Option<(u32, Pose)>);

fn hash(ranges: &[Range]) -> u32 {
    // The multiplier is FNV's. The rotation lets high bits reach low ones.
    ranges.iter().fold(0, |hash: u32, range| {
        let word = match range {
            Range::Distance(metres) => metres.to_bits(),
            other => u32::from(*other == Range::Clear) + 2 * u32::from(*other == Range::TooClose),
        };
        (hash ^ word).wrapping_mul(0x0100_0193).rotate_left(13)
    })
}

impl FreezeWatch {
    pub fn judge(&mut self, sweep: &Sweep, footprint: Footprint) -> Novelty {
        let (hash, body) = (hash(sweep.scan.ranges), sweep.bodies[1]);
        if let Some((_, then)) = self.0.filter(|&(last, _)| last == hash) {
            let turned = wrap_angle(body.yaw - then.yaw).abs()
                > TURNED_RAD.max(2.0 * sweep.scan.step_rad.abs());
            if !turned && (body.position() - then.position()).norm() <= MOVED_M {
                return Novelty::Unchanged;
            }
            // Empty space, and a perfect corridor, really do look the same from further on.
            let (hits, walls) = walls_along_the_way(sweep, footprint);
            if hits > 0 && (turned || 8 * walls > hits) {
                return Novelty::Frozen;
            }
        }
        self.0 = Some((hash, body));
        Novelty::New
    }
}

/// How many hits there are, and into how many runs along the robot's heading they fall.
fn walls_along_the_way(sweep: &Sweep, footprint: Footprint) -> (usize, usize) {
    let hits = sweep.endings(footprint).filter(|ending| ending.gap_m.is_some());
    let (hits, walls, _) = hits.fold((0, 0, f32::INFINITY), |(hits, walls, last_y), hit| {
        (hits + 1, walls + usize::from((hit.point.y - last_y).abs() > STRAIGHT_M), hit.point.y)
    });
    (hits, walls)
}

#[cfg(test)]
mod tests;
