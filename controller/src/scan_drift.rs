//! Measures what odometry missed between two scans, from the walls that both of them see.
//!
//! This is one step of point-to-line ICP, with each of a few short pieces of wall matched to the beam
//! that now points at it. It is only evidence for the [motion watch](crate::motion_watch), and never
//! moves the pose.

use nalgebra::{Matrix3, Vector3};
use sidestep_steer::Sweep;
use sidestep_types::{Frame, Point, Pose, Range, wrap_angle};

/// How many pieces of wall are looked for, evenly across a scan, and how many must match.
const PROBES: usize = 20;
const MIN_MATCHES: usize = 6;
/// A piece reaches this far to each side, and is straight to within this.
const HALF_PIECE_M: f32 = 0.15;
const MAX_KINK_M: f32 = 0.015;
const MAX_RANGE_M: f32 = 6.0;
/// A beam that ends further than this from its piece has met something else.
const MAX_MISS_M: f32 = 0.4;
/// The fit counts only if the root mean square of what it leaves is under this.
const MAX_RESIDUAL_M: f32 = 0.02;
/// The pull towards no correction, which decides what the walls do not, as along a corridor.
const PRIOR: f32 = 0.1;

/// The pieces of wall in the last scan: a point and a normal, in the odometry frame.
#[derive(Default)]
pub(crate) struct ScanDrift(heapless::Vec<(Point, Point), PROBES>);

/// Where the lidar was when it took `beam`.
fn lidar_at(sweep: &Sweep, beam: usize) -> Frame {
    let ([first, last], share) = (sweep.bodies, beam as f32 / sweep.scan.ranges.len() as f32);
    let Point { x, y } = first.position() + (last.position() - first.position()) * share;
    Pose::new(x, y, first.yaw + wrap_angle(last.yaw - first.yaw) * share).then(sweep.mount).frame()
}

/// Where `beam` ended, in the lidar's frame.
fn hit(sweep: &Sweep, beam: usize) -> Option<Point> {
    let Range::Distance(metres) = *sweep.scan.ranges.get(beam)? else { return None };
    let along = Point::toward(sweep.scan.first_rad + sweep.scan.step_rad * beam as f32);
    (metres < MAX_RANGE_M).then_some(along * metres)
}

fn piece(sweep: &Sweep, beam: usize) -> Option<(Point, Point)> {
    let middle = hit(sweep, beam)?;
    let side = 1 + (HALF_PIECE_M / (middle.norm() * sweep.scan.step_rad.abs())) as u16 as usize;
    let (before, after) = (hit(sweep, beam.checked_sub(side)?)?, hit(sweep, beam + side)?);
    let normal =
        Point::new(before.y - after.y, after.x - before.x) * (1.0 / (after - before).norm());
    (normal.dot(middle - before).abs() < MAX_KINK_M).then(|| {
        let lidar = lidar_at(sweep, beam);
        (lidar.to_outer(middle), normal.rotated(lidar.heading))
    })
}

/// The beam that points at `place` from a lidar at `lidar`.
fn beam_towards(sweep: &Sweep, lidar: Frame, place: Point) -> usize {
    let middle = 0.5 * sweep.scan.ranges.len() as f32;
    let middle_rad = sweep.scan.first_rad + sweep.scan.step_rad * middle;
    (middle + 0.5 + wrap_angle(lidar.to_inner(place).bearing() - middle_rad) / sweep.scan.step_rad)
        as usize
}

impl ScanDrift {
    /// Forgets the last scan.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// How far the robot has slid to its left, and turned, beyond what odometry says since the last
    /// scan. It is `None` if the walls do not show that clearly.
    pub fn measure(&mut self, sweep: &Sweep) -> Option<[f32; 2]> {
        let (beams, body) = (sweep.scan.ranges.len(), sweep.bodies[1].frame());
        let (mut hessian, mut gradient) = (Matrix3::identity() * PRIOR, Vector3::zeros());
        let (mut matches, mut squares, halfway) = (0, 0.0, lidar_at(sweep, beams / 2));
        for &(place, normal) in &self.0 {
            let beam = beam_towards(sweep, halfway, place);
            let Some(end) = hit(sweep, beam).map(|end| lidar_at(sweep, beam).to_outer(end)) else {
                continue;
            };
            let miss_m = normal.dot(place - end);
            if miss_m.abs() < MAX_MISS_M {
                let lever_m = (end - body.origin).cross(normal);
                let row =
                    Vector3::new(body.heading.dot(normal), body.heading.cross(normal), lever_m);
                (hessian, gradient) = (hessian + row * row.transpose(), gradient + row * miss_m);
                (matches, squares) = (matches + 1, squares + miss_m * miss_m);
            }
        }
        self.0.clear();
        self.0.extend(
            (0..PROBES).filter_map(|probe| piece(sweep, (2 * probe + 1) * beams / (2 * PROBES))),
        );

        let shift = hessian.try_inverse()? * gradient;
        let is_clear =
            squares - shift.dot(&gradient) < matches as f32 * MAX_RESIDUAL_M * MAX_RESIDUAL_M;
        (matches >= MIN_MATCHES && is_clear).then_some([shift.y, shift.z])
    }
}
