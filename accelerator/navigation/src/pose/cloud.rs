//! A scan, made ready for matching: deskewed, thinned, and with the normal of each surface.

use std::f32::consts::TAU;
use std::iter::repeat_n;

use sidestep_steer::Sweep;
use sidestep_types::{Footprint, Point, Pose, Range, Twist};

/// Hits from further off are left out.
pub(super) const MAX_RANGE_M: f32 = 25.0;
/// Consecutive hits within this of the first are averaged into one point.
const SPACING_M: f32 = 0.1;
const MAX_POINTS: usize = 200;
/// A normal is fitted to this many points on each side, as far as the first gap. That is a step of
/// more than this length, and this share of the range.
const NEIGHBOURS: usize = 2;
const GAP_M: f32 = 0.25;
const GAP_SHARE: f32 = 0.06;
/// Points are flat if their variance across their line is under this share of that along it.
const FLAT: f32 = 0.06;
/// A surface with this many points and no gap is too wide for a person. This many narrower ones are
/// clutter, of which most stands still, or at least does not move as one.
const WIDE_POINTS: usize = 10;
const CLUTTER: usize = 4;
/// The points of a wall are at most this far apart.
const WALL_GAP_M: f32 = 0.22;
/// Directions are compared in this many sectors.
const SECTORS: usize = 90;
/// A hit this near the footprint may be of the robot itself.
const OWN_M: f32 = 0.03;

/// A piece of a surface.
#[derive(Clone, Copy, Debug)]
pub(super) struct Surfel {
    pub point: Point,
    /// The unit vector out of it, on the side that was seen.
    pub normal: Point,
    /// The variance of that direction in rad², or `None` for a post or a corner, which has none.
    pub wobble: Option<f32>,
    /// Whether it is wide, or one of many.
    pub seems_still: bool,
    /// Whether it is wide, and has no gaps such as a row of legs would.
    pub is_wall: bool,
}

/// Where each beam of `sweep` began and ended, in the robot's frame at the last. The robot made
/// `motion` from the first beam to the last.
pub(crate) fn rays(
    sweep: &Sweep,
    motion: Pose,
    footprint: &Footprint,
) -> impl Iterator<Item = [Point; 2]> {
    let Sweep { mount, scan, mask, .. } = *sweep;
    let (first, share) =
        (Pose::between(motion, Pose::default()), 1.0 / (scan.ranges.len().max(2) - 1) as f32);
    let (chord, mut body) =
        (motion.position().rotated(Point::toward(-0.5 * motion.yaw)), first.frame());
    let mut step = Twist::new(0.0, motion.yaw).arc(share).frame();
    step.origin = chord * share;
    let (mut next, turn) =
        (Point::toward(mount.yaw + scan.first_rad), Point::toward(scan.step_rad));
    scan.ranges.iter().filter_map(move |&range| {
        let (along, then) = (next, body);
        (next, body) = (next.rotated(turn), body.then(step));
        let Range::Distance(metres @ ..MAX_RANGE_M) = range else { return None };
        let end = mount.position() + along * metres;
        let is_own = metres < 4.0 * footprint.turning_radius() && footprint.gap(end) < OWN_M;
        (!is_own && !mask.hides(along, None))
            .then(|| [mount.position(), end].map(|it| then.to_outer(it)))
    })
}

/// The surfels of `hits`, which are in the order of their beams and were seen from `sensor`.
pub(super) fn surfels(hits: &[Point], sensor: Point) -> Vec<Surfel> {
    let (mut points, mut rest) = (Vec::new(), hits);
    while let [first, ..] = *rest {
        let is_near = |&&hit: &&Point| (hit - first).dot(hit - first) < SPACING_M * SPACING_M;
        let group;
        (group, rest) = rest.split_at(rest.iter().take_while(is_near).count().max(1));
        points.push((mean(group.iter().copied()), group.len()));
    }
    let is_joined = Vec::from_iter(points.array_windows().map(|&[(one, _), (next, _)]| {
        (next - one).norm() < GAP_M + GAP_SHARE * (one - sensor).norm()
    }));
    let things =
        is_joined.split(|&it| !it).filter(|run| (1..WIDE_POINTS).contains(&run.len())).count();
    let is_clutter = things >= CLUTTER;
    let stretches = points.chunk_by(|one, next| (next.0 - one.0).norm() < WALL_GAP_M);
    let walls =
        Vec::from_iter(stretches.flat_map(|it| repeat_n(it.len() >= WIDE_POINTS, it.len())));
    let surfel = |index: usize| {
        let ((point, beams), is_wall) = (points[index], walls[index]);
        let before =
            is_joined[..index].iter().rev().take(WIDE_POINTS).take_while(|&&it| it).count();
        let after = is_joined[index..].iter().take(WIDE_POINTS).take_while(|&&it| it).count();
        let seems_still = is_clutter || before + after + 1 >= WIDE_POINTS;
        let towards = (sensor - point) * (1.0 / (sensor - point).norm());
        match line(&points[index - before.min(NEIGHBOURS)..=index + after.min(NEIGHBOURS)]) {
            Some((normal, wobble)) => {
                let normal = normal * 1.0_f32.copysign(normal.dot(towards));
                Some(Surfel { point, normal, wobble: Some(wobble), seems_still, is_wall })
            }
            // A lone hit may be a ghost, or on a wall that the beams only graze.
            None => (beams > 1).then_some(Surfel {
                point,
                normal: towards,
                wobble: None,
                seems_still,
                is_wall,
            }),
        }
    };
    let count = points.len().min(MAX_POINTS);
    (0..count).filter_map(|kept| surfel(kept * points.len() / count)).collect()
}

/// The share of `points` that all of the `hits` in about their direction lie well beyond.
pub(super) fn share_seen_past(hits: &[Point], points: impl ExactSizeIterator<Item = Point>) -> f32 {
    let sector = |point: Point| ((point.bearing() / TAU + 1.0) * SECTORS as f32) as usize;
    let mut nearest_m = [f32::NAN; SECTORS];
    for &hit in hits {
        let least_m = &mut nearest_m[sector(hit) % SECTORS];
        *least_m = least_m.min(hit.norm());
    }
    let is_passed = |&point: &Point| {
        let mut near = sector(point) - 1..=sector(point) + 1;
        near.all(|it| nearest_m[it % SECTORS] > point.norm() + 2.0 * GAP_M)
    };
    let count = points.len().max(1);
    points.filter(is_passed).count() as f32 / count as f32
}

fn mean(points: impl ExactSizeIterator<Item = Point>) -> Point {
    let share = 1.0 / points.len() as f32;
    points.fold(Point::default(), |sum, point| sum + point) * share
}

/// The normal of the line through `points`, and the variance of its direction, if they are flat.
fn line(points: &[(Point, usize)]) -> Option<(Point, f32)> {
    let freedom = points.len().checked_sub(2).filter(|&it| it > 0)?;
    let middle = mean(points.iter().map(|&(point, _)| point));
    let [xx, xy, yy] = points.iter().fold([0.0; 3], |[xx, xy, yy], &(point, _)| {
        let Point { x, y } = point - middle;
        [xx + x * x, xy + x * y, yy + y * y]
    });
    let spread = Point::new(0.5 * (xx - yy), xy).norm();
    let [along, across] = [spread, -spread].map(|it| 0.5 * (xx + yy) + it);
    let normal = if xx > yy { Point::new(xy, yy - along) } else { Point::new(xx - along, xy) };
    (across < FLAT * along)
        .then(|| (normal * (1.0 / normal.norm()), across.max(0.0) / (along * freedom as f32)))
}
