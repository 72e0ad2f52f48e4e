//! One sensor's readings, placed in the odometry frame.

use core::f32::consts::{FRAC_PI_2, PI, TAU};

use sidestep_types::{Footprint, Frame, Lidar, Point, Pose, Range, Scan, Sonars, wrap_angle};

use crate::Mask;
use crate::mask::SHADOW_RADII;

/// A scan, with where it was taken from. A sonar's echo is a fan of equal beams across its cone.
#[derive(Clone, Copy, Debug)]
pub struct Sweep<'a> {
    /// The robot's pose by odometry, at the first beam and at the last. It moves steadily between.
    pub bodies: [Pose; 2],
    /// The sensor's pose on the robot.
    pub mount: Pose,
    /// The beams, as seen from above.
    pub scan: Scan<'a>,
    /// The sensor's minimum range.
    pub min_range_m: f32,
    /// The sensor's maximum range.
    pub max_range_m: f32,
    /// The beams to ignore.
    pub mask: Mask,
}

/// A scan is decimated to at most this many bundles, which bounds its cost on a microcontroller.
pub(crate) const MAX_BUNDLES: usize = 128;

/// A few adjacent beams, represented by the shortest.
#[derive(Clone, Copy)]
pub(crate) struct Bundle {
    /// Where the robot was.
    pub body: Frame,
    /// The unit vector along the first beam, in the robot's frame.
    pub direction: Point,
    /// The free distance in the wedge from there to the next bundle's first beam. One unknown beam
    /// is ignored, but two in a row make it 0.
    pub seen_m: f32,
    /// Whether every beam of the wedge is a distance or is clear.
    pub is_certain: bool,
    /// The index in the scan of the shortest beam.
    pub shortest: usize,
    /// Where the shortest beam ended, unless all are unknown or it hit the robot itself.
    pub ending: Option<BeamEnd>,
}

/// Where a beam ended.
#[derive(Clone, Copy)]
pub struct BeamEnd {
    /// The place, in the robot's frame.
    pub point: Point,
    /// The gap from the footprint to what it hit, if it hit anything.
    pub gap_m: Option<f32>,
}

/// The length of an unknown beam. The bits of non-negative floats sort as their values do, and
/// those of infinity, NaN and negative numbers are this or more.
const UNKNOWN: u32 = f32::INFINITY.to_bits();

impl<'a> Sweep<'a> {
    /// An echo may come from anywhere across a cone, so it is modelled as this many equal beams.
    pub const BEAMS_A_CONE: usize = 17;

    /// A scan of `lidar`, as seen from above.
    pub fn of_lidar(lidar: &Lidar, bodies: [Pose; 2], scan: Scan<'a>) -> Self {
        let Lidar { mount, min_range_m, max_range_m, .. } = *lidar;
        Self { bodies, mount, scan, min_range_m, max_range_m, mask: Mask::of(lidar) }
    }

    /// Likewise, of a scan as the lidar itself gives it. One that hangs sees a mirror image.
    pub fn of_own_scan(lidar: &Lidar, bodies: [Pose; 2], scan: Scan<'a>) -> Self {
        let mirror = if lidar.upside_down { -1.0 } else { 1.0 };
        let (first_rad, step_rad) = (mirror * scan.first_rad, mirror * scan.step_rad);
        Self::of_lidar(lidar, bodies, Scan { first_rad, step_rad, ..scan })
    }

    /// The echo of the sonar at `mount`, on a robot at `body`.
    pub fn echo(
        sonars: &Sonars,
        mount: Pose,
        body: Pose,
        ranges: &'a [Range; Sweep::BEAMS_A_CONE],
    ) -> Self {
        let step_rad = sonars.cone_rad / (Self::BEAMS_A_CONE - 1) as f32;
        Self {
            bodies: [body; 2],
            mount,
            scan: Scan { first_rad: -0.5 * sonars.cone_rad, step_rad, ranges },
            min_range_m: sonars.min_range_m,
            max_range_m: sonars.max_range_m,
            mask: Mask::default(),
        }
    }

    /// How many beams make a bundle.
    #[inline]
    pub(crate) fn bundle_size(&self) -> usize {
        self.scan.ranges.len().div_ceil(MAX_BUNDLES).max(1)
    }

    fn turn_rad(&self) -> f32 {
        wrap_angle(self.bodies[1].yaw - self.bodies[0].yaw)
    }

    /// The angle between beams, with the robot's own turn meanwhile.
    pub(crate) fn spacing_rad(&self) -> f32 {
        self.scan.step_rad + self.turn_rad() / (self.scan.ranges.len().max(2) - 1) as f32
    }

    /// The length of this beam, and by how much each neighbour is longer.
    #[inline]
    pub(crate) fn steps_m(&self, beam: usize) -> (f32, [f32; 2]) {
        let length_m = |beam: usize| match self.scan.ranges.get(beam) {
            Some(&range) => f32::from_bits(self.length_bits(range)),
            None => f32::NAN,
        };
        let own_m = length_m(beam);
        (own_m, [length_m(beam.wrapping_sub(1)) - own_m, length_m(beam + 1) - own_m])
    }

    /// Whether the last beam is next to the first.
    pub(crate) fn wraps(&self) -> bool {
        let Scan { step_rad, ranges, .. } = self.scan;
        let swept_rad = step_rad * (ranges.len() as f32 - 1.0) + self.turn_rad();
        (TAU - swept_rad.abs()).abs() <= 1.5 * step_rad.abs()
    }

    #[inline]
    pub(crate) fn bundles(&self, footprint: &Footprint) -> impl Iterator<Item = Bundle> {
        let Scan { first_rad, step_rad, ranges } = self.scan;
        let (mut body, turn_rad) = (self.bodies[0].frame(), self.turn_rad());
        let size = self.bundle_size();
        let share = size as f32 / (ranges.len().max(2) - 1) as f32;
        // An arc's initial tangent differs from its chord by half of its turn.
        let chord = body.to_inner(self.bodies[1].position());
        let step = Frame {
            origin: chord.rotated(Point::toward(-0.5 * turn_rad)) * share,
            heading: Point::toward(turn_rad * share),
        };
        let [turn, stride] = [1, size].map(|beams| Point::toward(step_rad * beams as f32));
        let mut direction = Point::toward(self.mount.yaw + first_rad);
        let (wraps, is_masked) = (self.wraps(), self.mask != Mask::default());
        ranges.chunks(size).enumerate().map(
            #[inline(always)]
            move |(index, beams)| {
                let (mut least, mut shortest, mut longest) = (UNKNOWN, 0, 0);
                for (beam, &range) in beams.iter().enumerate() {
                    let length = self.length_bits(range);
                    if length < least {
                        (least, shortest) = (length, beam);
                    }
                    longest = longest.max(length);
                }
                let next = ranges.get(size * (index + 1)).or(ranges.first().filter(|_| wraps));
                let next = next.map_or(0, |&range| self.length_bits(range));
                let has_gap = longest >= UNKNOWN && self.has_gap(beams, next);
                let along = (0..shortest).fold(direction, |along, _| along.rotated(turn));
                let ending =
                    self.ending(along, beams[shortest], footprint).filter(|_| least < UNKNOWN);
                let is_hidden = is_masked && self.mask.hides(along, ending.and_then(|it| it.gap_m));
                let mut bundle = Bundle {
                    body,
                    direction,
                    seen_m: if has_gap || is_hidden {
                        0.0
                    } else {
                        f32::from_bits(least.min(next))
                    },
                    is_certain: longest.max(next) <= self.max_range_m.to_bits(),
                    shortest: size * index + shortest,
                    ending: ending.filter(|_| !is_hidden),
                };
                if is_masked && self.mask.shades(direction) {
                    let edged_m = self.edged_m(footprint);
                    let free_m =
                        bundle.ending.map_or(edged_m, |_| edged_m.min(f32::from_bits(least)));
                    if free_m > bundle.seen_m {
                        (bundle.seen_m, bundle.is_certain) = (free_m, false);
                    }
                }
                (body, direction) = (body.then(step), direction.rotated(stride));
                bundle
            },
        )
    }

    /// How far the shadow of one of the robot's own posts counts as covered.
    pub(crate) fn edged_m(&self, footprint: &Footprint) -> f32 {
        SHADOW_RADII * footprint.turning_radius() + self.mount.position().norm()
    }

    /// Whether two beams in a row are unknown, among `beams` and one whose length is `next`.
    fn has_gap(&self, beams: &[Range], next: u32) -> bool {
        let lengths = beams.iter().map(|&range| self.length_bits(range)).chain([next]);
        let mut last = 0;
        lengths
            .into_iter()
            .any(|length| length.min(core::mem::replace(&mut last, length)) >= UNKNOWN)
    }

    /// A beam's free length, as float bits. Integers compare in a third of the instructions. No
    /// return sorts just after clear.
    #[inline]
    fn length_bits(&self, range: Range) -> u32 {
        if let Range::Distance(metres) = range {
            return metres.to_bits();
        }
        core::hint::cold_path();
        match range {
            Range::Clear => self.max_range_m.to_bits(),
            Range::NoReturn => self.max_range_m.to_bits() + 1,
            Range::TooClose => 0,
            _ => UNKNOWN,
        }
    }

    #[inline(always)]
    fn ending(&self, direction: Point, range: Range, footprint: &Footprint) -> Option<BeamEnd> {
        let at = |distance: f32| self.mount.position() + direction * distance;
        let (point, gap) = match range {
            Range::Distance(distance) => (at(distance), footprint.gap(at(distance))),
            Range::TooClose => {
                // It may be anywhere within the minimum range, so assume that it touches the robot.
                let room = footprint.gap(at(self.min_range_m));
                (at(self.min_range_m - room), room.min(0.0))
            }
            Range::Clear | Range::NoReturn => {
                return Some(BeamEnd { point: at(self.max_range_m), gap_m: None });
            }
            Range::Unknown => return None,
        };
        (gap >= 0.0).then_some(BeamEnd { point, gap_m: Some(gap) })
    }

    /// Where the beams ended, or for a dense scan the shortest of each bundle.
    pub fn endings(&self, footprint: &Footprint) -> impl Iterator<Item = BeamEnd> {
        self.bundles(footprint).filter_map(|bundle| bundle.ending)
    }
}

/// The bearing of `point`, to within 2e-5 rad, in less time than [`Point::bearing`] takes.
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
