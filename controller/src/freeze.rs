//! Detects a frozen lidar or driver, which repeats one scan with fresh timestamps.

use sidestep_protocol::{Footprint, Pose, Range};
use sidestep_steer::Sweep;
use sidestep_types::wrap_angle;

/// The scan must change after the robot moves this far, or turns this far and at least two beams.
const MOVED_M: f32 = 0.03;
const TURNED_RAD: f32 = 0.05;
/// Hits whose lateral offsets differ by less than this lie on one wall parallel to the heading.
const STRAIGHT_M: f32 = 0.002;

/// How a scan compares with the previous one.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ScanChange {
    New,
    /// Identical, and the robot has not moved.
    Unchanged,
    /// Identical, although the robot has moved.
    Frozen,
}

/// A hash of the last scan, and the robot's pose when it first arrived.
#[derive(Default)]
pub(crate) struct FreezeWatch(Option<(u32, Pose)>);

fn hash(ranges: &[Range]) -> u32 {
    // The multiplier is FNV's. The rotation lets high bits reach low ones.
    ranges.iter().fold(0, |hash: u32, range| {
        let word = match range {
            Range::Distance(metres) => metres.to_bits(),
            Range::Unknown => 0,
            Range::Clear | Range::NoReturn => 1,
            Range::TooClose => 2,
        };
        (hash ^ word).wrapping_mul(0x0100_0193).rotate_left(13)
    })
}

impl FreezeWatch {
    pub fn judge(&mut self, sweep: &Sweep, footprint: &Footprint) -> ScanChange {
        let (hash, body) = (hash(sweep.scan.ranges), sweep.bodies[1]);
        if let Some((_, then)) = self.0.filter(|&(last, _)| last == hash) {
            let turned = wrap_angle(body.yaw - then.yaw).abs()
                > TURNED_RAD.max(2.0 * sweep.scan.step_rad.abs());
            if !turned && (body.position() - then.position()).norm() <= MOVED_M {
                return ScanChange::Unchanged;
            }
            // Empty space, and a perfect corridor, really do look the same from further on.
            let (hits, walls) = walls_along_the_way(sweep, footprint);
            if hits > 0 && (turned || 8 * walls > hits) {
                return ScanChange::Frozen;
            }
        }
        self.0 = Some((hash, body));
        ScanChange::New
    }
}

/// The number of hits, and of the walls parallel to the heading that they form.
fn walls_along_the_way(sweep: &Sweep, footprint: &Footprint) -> (usize, usize) {
    let hits = sweep.endings(footprint).filter(|ending| ending.gap_m.is_some());
    let (hits, walls, _) = hits.fold((0, 0, f32::INFINITY), |(hits, walls, last_y), hit| {
        (hits + 1, walls + usize::from((hit.point.y - last_y).abs() > STRAIGHT_M), hit.point.y)
    });
    (hits, walls)
}

#[cfg(test)]
mod tests;
