//! The minimum range, clearance and time to collision of a scan.

use sidestep_protocol::{Footprint, Point, Pose, Range, Sensor, Twist};
use sidestep_ros_messages::Beams;

/// A collision is looked for this far ahead.
const HORIZON_S: f32 = 5.0;
/// Its time is found to within this.
const PRECISION_S: f32 = 0.01;

/// Something that a sensor found, in the robot's frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Return {
    /// The range that was measured, as seen from above. What is too close to measure is put at
    /// the least range.
    pub range_m: f32,
    /// The unit vector along the beam.
    pub direction: Point,
    /// Where the beam ended.
    pub point: Point,
}

impl Return {
    #[inline]
    fn new(origin: Point, direction: Point, range: Range, min_range_m: f32) -> Option<Self> {
        let range_m = match range {
            Range::Distance(metres) => metres,
            Range::TooClose => min_range_m,
            Range::Clear | Range::NoReturn | Range::Unknown => return None,
        };
        Some(Self { range_m, direction, point: origin + direction * range_m })
    }

    pub(super) fn of_scan(
        Beams { origin, scan, .. }: Beams,
        min_range_m: f32,
    ) -> impl Iterator<Item = Self> {
        let (mut next, turn) = (Point::toward(scan.first_rad), Point::toward(scan.step_rad));
        scan.ranges.iter().filter_map(move |&range| {
            let direction = next;
            next = next.rotated(turn);
            Self::new(origin, direction, range, min_range_m)
        })
    }

    /// An echo is put in the middle of its cone. A switch measures no range.
    pub(super) fn of_echo(sensor: &Sensor, mount: Pose, range: Range) -> Option<Self> {
        let (Sensor::Sonars(sonars) | Sensor::Tof(sonars)) = sensor else { return None };
        Self::new(mount.position(), Point::toward(mount.yaw), range, sonars.min_range_m)
    }
}

/// How near the returns of one scan were.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Proximity {
    /// The one with the least range.
    pub nearest: Option<Return>,
    /// The least gap from the footprint to one outside it.
    pub gap_m: Option<f32>,
    /// When the footprint would meet one of those if the robot held its velocity, within 5 s.
    pub collision_s: Option<f32>,
    /// Whether any lies inside the footprint. The controller takes those for the robot itself.
    pub has_inside: bool,
}

impl Proximity {
    /// For a robot whose real outline is unknown, so that there is no gap or time to collision.
    pub(super) fn of_ranges(returns: &[Return], footprint: Footprint) -> Self {
        Self { gap_m: None, ..Self::new(returns, footprint, Twist::ZERO) }
    }

    pub(super) fn new(returns: &[Return], footprint: Footprint, twist: Twist) -> Self {
        let (mut nearest, mut gap_m, mut has_inside) = (returns.first(), f32::INFINITY, false);
        // No part of the robot moves faster than this.
        let speed = twist.v.abs() + twist.w.abs() * footprint.turning_radius();
        let mut collision_s = HORIZON_S;
        for found in returns {
            if nearest.is_some_and(|nearest| found.range_m < nearest.range_m) {
                nearest = Some(found);
            }
            let gap = footprint.gap(found.point);
            if gap < 0.0 {
                has_inside = true;
                continue;
            }
            if gap < gap_m {
                gap_m = gap;
            }
            if gap < speed * collision_s && is_swept(found.point, footprint, twist) {
                collision_s = contact_s(found.point, footprint, twist, speed, collision_s);
            }
        }
        Self {
            nearest: nearest.copied(),
            gap_m: gap_m.is_finite().then_some(gap_m),
            collision_s: (collision_s < HORIZON_S).then_some(collision_s),
            has_inside,
        }
    }
}

/// Whether `point` is within the turning radius of the circle, or line, that the robot follows.
fn is_swept(point: Point, footprint: Footprint, Twist { v, w }: Twist) -> bool {
    // Lengths are multiplied by `w`, so that a straight line is no special case.
    let radius_m = footprint.turning_radius();
    let across = w * point.dot(point) - 2.0 * v * point.y;
    across.abs() <= radius_m * (2.0 * v.abs() + radius_m * w.abs())
}

/// The time to contact with `point`, up to `limit_s`, by conservative advancement.
fn contact_s(point: Point, footprint: Footprint, twist: Twist, speed: f32, limit_s: f32) -> f32 {
    let mut time_s = 0.0;
    while time_s < limit_s {
        let gap_m = footprint.gap(twist.arc(time_s).frame().to_inner(point));
        if gap_m <= 0.0 {
            return time_s;
        }
        time_s += (gap_m / speed).max(PRECISION_S);
    }
    limit_s
}
