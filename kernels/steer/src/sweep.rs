//! One sensor's readings, placed in the world.

use core::f32::consts::{FRAC_PI_2, PI, TAU};

use sidestep_robot::{Footprint, Point, Pose, Range, Scan};

/// A scan, with where it was taken from. A sonar's echo is a fan of equal beams across its cone.
#[derive(Clone, Copy, Debug)]
pub struct Sweep<'a> {
    /// The robot's pose by odometry.
    pub body: Pose,
    /// The sensor's pose on the robot.
    pub mount: Pose,
    /// The beams, as seen from above.
    pub scan: Scan<'a>,
    /// The least distance that the sensor measures.
    pub min_range_m: f32,
    /// The greatest distance that the sensor measures.
    pub max_range_m: f32,
}

/// Where a beam ended, in the robot's frame.
#[derive(Clone, Copy)]
pub(crate) struct Ending {
    pub point: Point,
    /// The gap from the footprint to what it hit, if it hit anything.
    pub gap_m: Option<f32>,
}

impl Sweep<'_> {
    /// The ends of the beams, but for those that are unknown or hit the robot itself.
    pub(crate) fn endings(&self, footprint: Footprint) -> impl Iterator<Item = Ending> {
        let turn = Point::toward(self.scan.step_rad);
        let mut next = Point::toward(self.mount.yaw + self.scan.first_rad);
        self.scan.ranges.iter().filter_map(move |&range| {
            let direction = next;
            next = next.rotated(turn);
            let at = |distance: f32| self.mount.position() + direction * distance;
            let (point, gap) = match range {
                Range::Distance(distance) if distance.is_finite() => {
                    (at(distance), footprint.gap(at(distance)))
                }
                Range::TooClose => {
                    // It may be anywhere within the least range, so take it to touch the robot.
                    let room = footprint.gap(at(self.min_range_m));
                    (at(self.min_range_m - room), room.min(0.0))
                }
                Range::Clear => return Some(Ending { point: at(self.max_range_m), gap_m: None }),
                _ => return None,
            };
            (gap >= 0.0).then_some(Ending { point, gap_m: Some(gap) })
        })
    }
}

/// Answers whether a sweep saw past a place.
pub(crate) struct Sight<'a> {
    sweep: &'a Sweep<'a>,
    origin: Point,
    first_beam: Point,
    beams_a_radian: f32,
    /// Whether the last beam is next to the first.
    wraps: bool,
}

impl<'a> Sight<'a> {
    pub fn new(sweep: &'a Sweep<'a>) -> Self {
        let (sensor, Scan { first_rad, step_rad, ranges }) =
            (sweep.body.then(sweep.mount), sweep.scan);
        Self {
            sweep,
            origin: sensor.position(),
            first_beam: Point::toward(sensor.yaw + first_rad),
            beams_a_radian: 1.0 / step_rad,
            wraps: step_rad.abs() * (ranges.len() as f32 + 0.5) >= TAU,
        }
    }

    /// Whether neighbouring beams are within `gap_m` of each other at `place`.
    #[inline]
    pub fn resolves(&self, place: Point, gap_m: f32) -> bool {
        let (offset, reach_m) = (place - self.origin, gap_m * self.beams_a_radian);
        offset.dot(offset) <= reach_m * reach_m
    }

    /// Whether the beams that span a disc all went past it. Unknown beams have no say, but one
    /// beam must be known.
    pub fn sees_past(&self, centre: Point, radius_m: f32) -> bool {
        let offset = centre - self.origin;
        let (distance, beams) = (offset.norm(), self.sweep.scan.ranges);
        let turned = Point::new(self.first_beam.dot(offset), self.first_beam.cross(offset));
        let beam = quick_bearing(turned) * self.beams_a_radian;
        let beam = if beam < 0.0 { beam + TAU * self.beams_a_radian.abs() } else { beam };
        let spread = radius_m / distance * self.beams_a_radian.abs();
        // The comparison also fails for NaN, which a scan with no step gives.
        let narrow = spread < beams.len() as f32;
        let in_view = self.wraps || (beam >= spread && beam + spread + 1.0 < beams.len() as f32);
        if !(narrow && in_view && beam.is_finite()) {
            return false;
        }
        let lap = beams.len() as f32;
        let mut known = false;
        for index in (lap + beam - spread) as usize..=(lap + beam + spread) as usize + 1 {
            let reach = match beams[index % beams.len()] {
                Range::Distance(reach) if reach.is_finite() => reach,
                Range::Clear => self.sweep.max_range_m,
                Range::TooClose => 0.0,
                _ => continue,
            };
            if reach <= distance + radius_m {
                return false;
            }
            known = true;
        }
        known
    }
}

/// The bearing of `point`, to within 2e-5 rad, in a fraction of the time that `atan2f` takes.
#[inline]
pub(crate) fn quick_bearing(point: Point) -> f32 {
    let (x, y) = (point.x.abs(), point.y.abs());
    let slope = if y > x {
        x / y
    } else if x > 0.0 {
        y / x
    } else {
        0.0
    };
    // Abramowitz and Stegun, formula 4.4.47.
    let series = [-0.085_133, 0.180_141, -0.330_299_5, 0.999_866];
    let octant = slope * series.iter().fold(0.020_835_1, |sum, term| sum * (slope * slope) + term);
    let quadrant = if y > x { FRAC_PI_2 - octant } else { octant };
    (if point.x < 0.0 { PI - quadrant } else { quadrant }).copysign(point.y)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_bearing_is_close_all_the_way_round() {
        for step in -3141..=3141 {
            let bearing = step as f32 * 1e-3;
            assert!((quick_bearing(Point::toward(bearing) * 3.0) - bearing).abs() < 2e-5);
        }
        assert_eq!(quick_bearing(Point::default()), 0.0);
    }
}
