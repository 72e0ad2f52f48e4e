//! The beams of a lidar that say nothing about the surroundings.

use core::f32::consts::{PI, TAU};

use sidestep_types::{Footprint, Lidar, Point, Range, wrap_angle};

use crate::Sweep;
use crate::sweep::quick_bearing;

/// Bearings are told apart in this many bins, from straight behind.
pub(crate) const BINS: usize = 180;
/// Noise can put a hit on the robot's own post this far outside its outline.
pub(crate) const OWN_M: f32 = 0.025;

/// A span of up to this many bins is a post, and not a part of the body.
const MAX_POST_BINS: usize = 9;
/// A post's shadow counts as covered out to this many turning radii from the lidar's mount.
pub(crate) const SHADOW_RADII: f32 = 2.0;

type Bins = [u32; BINS.div_ceil(32)];

/// Sets of bearings, in the robot's frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mask {
    /// Those that the robot's file says to ignore.
    pub(crate) ignored: Bins,
    /// Those at which the lidar has seen the robot itself.
    own: Bins,
    /// Those in and beside a thin span of either.
    pub(crate) shadows: Bins,
}

fn bin(bearing_rad: f32) -> usize {
    ((bearing_rad + PI) * (BINS as f32 / TAU)) as u32 as usize % BINS
}

fn insert(bins: &mut Bins, bin: usize) {
    bins[bin % BINS / 32] |= 1 << (bin % BINS % 32);
}

fn contains(bins: &Bins, bin: usize) -> bool {
    bins[bin / 32] >> (bin % 32) & 1 == 1
}

impl Mask {
    /// The ignored angles of `lidar`.
    pub fn of(lidar: &Lidar) -> Self {
        let mut mask = Self::default();
        for [from, to] in lidar.ignored_rad.into_iter().filter(|[from, to]| from < to) {
            let [first, last] = [from, to].map(|end| bin(wrap_angle(end)));
            let count = (last + BINS - first) % BINS;
            (first..=first + count).for_each(|bin| insert(&mut mask.ignored, bin));
        }
        if mask != Self::default() {
            mask.find_shadows();
        }
        mask
    }

    /// A post's shadow moves off a thing as soon as the robot moves, unless it points along the
    /// robot's way. So the robot may edge into it, or else it could never start.
    fn find_shadows(&mut self) {
        let Self { ignored, own, .. } = *self;
        let is_hidden = |bin: &usize| contains(&ignored, bin % BINS) || contains(&own, bin % BINS);
        self.shadows = Bins::default();
        for first in (1..BINS).filter(|bin| is_hidden(bin) && !is_hidden(&(bin - 1))) {
            let end = first + (first..).take_while(is_hidden).count();
            if end - first <= MAX_POST_BINS && (first - 1) / (BINS / 2) == end / (BINS / 2) {
                // A bundle of beams that only reaches into the span is cut short too.
                (first + BINS - 3..end + BINS + 3).for_each(|bin| insert(&mut self.shadows, bin));
            }
        }
    }

    /// Whether the beam `along` is in or beside the shadow of a thin post.
    pub(crate) fn shades(&self, along: Point) -> bool {
        contains(&self.shadows, bin(quick_bearing(along)))
    }

    /// Learns the robot's own posts from the hits of `sweep` that are inside its outline, where
    /// nothing else can be. Returns whether any was new.
    pub fn learn(&mut self, sweep: &Sweep, footprint: &Footprint) -> bool {
        let (before, turn) = (self.own, Point::toward(sweep.scan.step_rad));
        let mut along = Point::toward(sweep.mount.yaw + sweep.scan.first_rad);
        let reach_m = footprint.turning_radius() + sweep.mount.position().norm();
        for range in sweep.scan.ranges {
            if let Range::Distance(metres) = *range
                && metres <= reach_m
                && footprint.gap(sweep.mount.position() + along * metres) < 0.0
            {
                // The next scan's beams may meet the post a little to either side.
                let middle = bin(quick_bearing(along)) + BINS;
                (middle - 1..=middle + 1).for_each(|bin| insert(&mut self.own, bin));
            }
            along = along.rotated(turn);
        }
        if self.own != before {
            self.find_shadows();
        }
        self.own != before
    }

    /// Each span of bearings in which the robot sees itself, in whole degrees.
    pub fn own_spans_deg(&self) -> impl Iterator<Item = [i32; 2]> {
        let is_own = |bin: &usize| contains(&self.own, bin % BINS);
        let degrees = |bin: usize| (bin * 360 / BINS) as i32 - 180;
        let starts = (0..BINS).filter(move |bin| is_own(bin) && !is_own(&(bin + BINS - 1)));
        starts.map(move |first| [first, first + (first..).take_while(is_own).count()].map(degrees))
    }

    /// Whether to ignore the beam `along`, which ended `gap_m` from the outline if it hit anything.
    pub fn hides(&self, along: Point, gap_m: Option<f32>) -> bool {
        let bin = bin(quick_bearing(along));
        contains(&self.ignored, bin)
            || gap_m.is_some_and(|it| it < OWN_M) && contains(&self.own, bin)
    }
}

#[cfg(test)]
mod tests {
    use core::array::from_fn;

    use super::*;
    use crate::testing::*;

    fn toward(degrees: f32) -> Point {
        Point::toward(degrees.to_radians())
    }

    #[test]
    fn an_ignored_span_hides_its_beams_to_the_next_two_degrees_also_across_the_back() {
        let mut lidar = *lidar(&mut robot(DISC));
        lidar.ignored_rad[..2]
            .copy_from_slice(&[[11.0, 19.0], [171.0, 191.0]].map(|it| it.map(f32::to_radians)));
        let mask = Mask::of(&lidar);
        for degrees in (-180..180).map(|it| it as f32 + 0.5) {
            let expected = (10.0..20.0).contains(&degrees) || !(-168.0..170.0).contains(&degrees);
            assert_eq!(mask.hides(toward(degrees), None), expected, "{degrees}");
        }
    }

    #[test]
    fn a_post_inside_the_outline_is_learnt_and_hides_only_hits_near_the_outline() {
        // The lidar is 0.1 m ahead and faces left. It sees posts at 45° and at 179°, and a wall at 90°.
        let ranges: [Range; 360] = from_fn(|beam| match beam {
            135 => Range::Distance(0.2),
            269 => Range::Distance(0.39),
            180 => Range::Distance(0.29),
            _ => Range::Clear,
        });
        let mount = sidestep_types::Pose::new(0.1, 0.0, 0.5 * PI);
        let (mut mask, sweep) = (Mask::default(), Sweep { mount, ..sweep(ORIGIN, &ranges) });
        assert!(mask.learn(&sweep, &DISC) && !mask.learn(&sweep, &DISC));
        assert!(mask.own_spans_deg().eq([[42, 48], [176, 182]]));
        let hides = |degrees, gap_m| mask.hides(toward(degrees), gap_m);
        assert!(hides(47.0, Some(0.024)) && hides(-179.0, Some(0.0)));
        assert!(!hides(47.0, Some(0.026)) && !hides(47.0, None) && !hides(49.0, Some(0.0)));
    }
}
