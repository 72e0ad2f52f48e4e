//! Decimates a sweep to bundles: a few adjacent beams, represented by the shortest.

use sidestep_types::{Footprint, Frame, Point, Range, Scan};

use crate::lanes::{LANES, Points};
use crate::vectorised;
use crate::{Mask, Sweep};

/// A scan is decimated to at most this many bundles, which bounds its cost on a microcontroller.
pub(crate) const MAX_BUNDLES: usize = 128;

/// The length of an unknown beam. The bits of non-negative floats sort as their values do, and
/// those of infinity, NaN and negative numbers are this or more.
const UNKNOWN: u32 = f32::INFINITY.to_bits();

/// Consecutive bundles, one in each lane.
#[derive(Clone)]
pub(crate) struct Bundles {
    /// How many lanes are in use.
    pub count: usize,
    /// Where the robot was.
    pub origins: Points,
    pub headings: Points,
    /// The unit vector along the first beam, in the robot's frame.
    pub directions: Points,
    /// The free distance in the wedge from there to the next bundle's first beam. One unknown beam
    /// is ignored, but two in a row make it 0.
    pub seen_m: [f32; LANES],
    /// Whether every beam of the wedge is a distance or is clear.
    pub is_certain: [bool; LANES],
    /// The lengths of the shortest beam, and of those before and after it.
    pub lengths_m: [[f32; LANES]; 3],
    /// Where the shortest beam ended, in the robot's frame.
    pub ends: Points,
    /// The gap from the footprint to there. It is infinite if the beam hit nothing, and NaN if all
    /// are unknown or it hit the robot itself.
    pub gaps_m: [f32; LANES],
}

/// Where a beam ended.
#[derive(Clone, Copy)]
pub struct BeamEnd {
    /// The place, in the robot's frame.
    pub point: Point,
    /// The gap from the footprint to what it hit, if it hit anything.
    pub gap_m: Option<f32>,
}

impl Bundles {
    pub const NONE: Self = Self {
        count: 0,
        origins: Points::ZERO,
        headings: Points::ZERO,
        directions: Points::ZERO,
        seen_m: [0.0; _],
        is_certain: [false; _],
        lengths_m: [[0.0; _]; _],
        ends: Points::ZERO,
        gaps_m: [0.0; _],
    };

    #[inline(always)]
    pub fn body(&self, lane: usize) -> Frame {
        Frame { origin: self.origins.get(lane), heading: self.headings.get(lane) }
    }

    #[inline(always)]
    pub fn ending(&self, lane: usize) -> Option<BeamEnd> {
        let (point, gap_m) = (self.ends.get(lane), self.gaps_m[lane]);
        (gap_m >= 0.0).then_some(BeamEnd { point, gap_m: gap_m.is_finite().then_some(gap_m) })
    }
}

/// Groups of bundles, which are lent in turn since they are too large to copy.
pub(crate) trait EachGroup {
    fn each(self, take: impl FnMut(&Bundles));
}

/// Walks along a sweep.
pub(crate) struct Bundler<'a, 'b, 'c> {
    sweep: &'a Sweep<'b>,
    footprint: &'c Footprint,
    size: usize,
    /// The first beam of the next bundle, its direction, and where the robot then was.
    beam: usize,
    direction: Point,
    body: Frame,
    /// The turn from beam to beam, and from bundle to bundle, and the robot's motion meanwhile.
    turn: Point,
    stride: Point,
    step: Option<Frame>,
    /// The length of each kind of beam but a distance. No return sorts just after clear.
    lengths: [u32; 5],
    /// The length that counts as coming after the last beam's.
    after_last: u32,
    is_masked: bool,
}

impl Bundler<'_, '_, '_> {
    /// A beam's free length, as float bits. Integers compare in a third of the instructions.
    #[inline(always)]
    fn length(&self, range: Range) -> u32 {
        // A board is quicker with a branch. A host would mispredict that, and needs none for the rest.
        if let (1, Range::Distance(metres)) = (LANES, range) {
            return metres.to_bits();
        }
        let kind = match range {
            Range::Unknown => 0,
            Range::Clear => 1,
            Range::TooClose => 2,
            Range::Distance(_) => 3,
            Range::NoReturn => 4,
        };
        let other = self.lengths[kind];
        if let Range::Distance(metres) = range { metres.to_bits() } else { other }
    }

    /// Fills in what was seen and the least length, for bundles of `size` of `beams`. Returns which beam
    /// of each is the shortest.
    #[inline(always)]
    fn compare(&self, beams: &[Range], size: usize, bundles: &mut Bundles) -> [u32; LANES] {
        // The first beam of each bundle, and of the one after.
        let mut firsts = [0; LANES + 1];
        self.gather(beams, (0, size), &mut firsts[..LANES]);
        let next = self.sweep.scan.ranges.get(self.beam + beams.len());
        let mut previous: [u32; LANES] = *firsts.first_chunk().expect("it is longer");
        firsts[bundles.count.min(LANES)] = next.map_or(self.after_last, |&it| self.length(it));
        let (mut least, mut longest) = (previous, previous);
        let [mut shortest, mut widest_gap, mut lengths] = [[0; LANES]; 3];
        for beam in 1..size {
            self.gather(beams, (beam, size), &mut lengths);
            for lane in 0..LANES {
                let length = lengths[lane];
                shortest[lane] = if length < least[lane] { beam as u32 } else { shortest[lane] };
                (least[lane], longest[lane]) = (least[lane].min(length), longest[lane].max(length));
                widest_gap[lane] = widest_gap[lane].max(length.min(previous[lane]));
            }
            previous = lengths;
        }
        for lane in 0..LANES {
            let (next, least) = (firsts[lane + 1], least[lane].min(UNKNOWN));
            let has_gap = widest_gap[lane].max(next.min(previous[lane])) >= UNKNOWN;
            bundles.seen_m[lane] = if has_gap { 0.0 } else { f32::from_bits(least.min(next)) };
            bundles.is_certain[lane] = longest[lane].max(next) <= self.sweep.max_range_m.to_bits();
            bundles.lengths_m[0][lane] = f32::from_bits(least);
        }
        shortest
    }

    /// The lengths of this one of `beams`, and of each that is `size` further on.
    #[inline(always)]
    fn gather(&self, beams: &[Range], (first, size): (usize, usize), lengths: &mut [u32]) {
        for (lane, length) in lengths.iter_mut().enumerate() {
            let Some(&range) = beams.get(first + lane * size) else { break };
            *length = self.length(range);
        }
    }

    /// Fills in where the robot was and where the first beam pointed, and moves on past them.
    #[inline(always)]
    fn advance(&mut self, bundles: &mut Bundles) {
        let Self { mut body, mut direction, stride, step, .. } = *self;
        for lane in 0..bundles.count.min(LANES) {
            bundles.origins.set(lane, body.origin);
            bundles.headings.set(lane, body.heading);
            bundles.directions.set(lane, direction);
            direction = direction.rotated(stride);
            if let Some(step) = step {
                body = body.then(step);
            }
        }
        (self.body, self.direction) = (body, direction);
    }

    /// Ends a beam that was too close. What it met may be anywhere within the minimum range, so it
    /// is taken to touch the robot.
    fn end_too_close(&self, bundles: &mut Bundles, lane: usize, along: Point) {
        let at = |distance_m: f32| self.sweep.mount.position() + along * distance_m;
        let room_m = self.footprint.gap(at(self.sweep.min_range_m));
        bundles.ends.set(lane, at(self.sweep.min_range_m - room_m));
        bundles.gaps_m[lane] = if room_m < 0.0 { f32::NAN } else { 0.0 };
    }

    fn apply_mask(&self, bundles: &mut Bundles, lane: usize, along: Point) {
        let (mask, ending) = (&self.sweep.mask, bundles.ending(lane));
        if mask.hides(along, ending.and_then(|it| it.gap_m)) {
            (bundles.seen_m[lane], bundles.gaps_m[lane]) = (0.0, f32::NAN);
        }
        if mask.shades(bundles.directions.get(lane)) {
            let edged_m = self.sweep.edged_m(self.footprint);
            let free_m =
                bundles.ending(lane).map_or(edged_m, |_| edged_m.min(bundles.lengths_m[0][lane]));
            if free_m > bundles.seen_m[lane] {
                (bundles.seen_m[lane], bundles.is_certain[lane]) = (free_m, false);
            }
        }
    }

    /// The unit vector along the `shortest` beam of each bundle of `size`, in the robot's frame.
    #[inline(always)]
    fn aim(&self, bundles: &Bundles, size: usize, shortest: &[u32; LANES]) -> Points {
        let mut along = bundles.directions;
        for beam in 0..if LANES == 1 { shortest[0] } else { size as u32 - 1 } {
            for (lane, &shortest) in shortest.iter().enumerate() {
                let (old, new) = (along.get(lane), along.get(lane).rotated(self.turn));
                let pick = |new: f32, old: f32| if beam < shortest { new } else { old };
                along.set(lane, Point::new(pick(new.x, old.x), pick(new.y, old.y)));
            }
        }
        along
    }

    /// Fills in the lengths on each side of the `shortest` beams. Returns which of those are not distances.
    #[inline(always)]
    fn flank(&self, bundles: &mut Bundles, size: usize, shortest: &[u32; LANES]) -> [bool; LANES] {
        let mut has_no_distance = [false; LANES];
        for lane in 0..bundles.count.min(LANES) {
            let (ranges, beam) =
                (self.sweep.scan.ranges, self.beam + lane * size + shortest[lane] as usize);
            has_no_distance[lane] = !matches!(ranges[beam], Range::Distance(_));
            for (side, beside) in [(1, beam.wrapping_sub(1)), (2, beam + 1)] {
                bundles.lengths_m[side][lane] =
                    ranges.get(beside).map_or(f32::NAN, |&it| f32::from_bits(self.length(it)));
            }
        }
        has_no_distance
    }

    /// Fills in where the shortest beams ended, and their gaps. Returns whether any was too close.
    #[inline(always)]
    fn end(&self, bundles: &mut Bundles, along: &Points, has_no_distance: &[bool; LANES]) -> bool {
        // A clear beam's length is the maximum range, and one with no return is just longer.
        let (mount, max_range_m) = (self.sweep.mount.position(), self.sweep.max_range_m);
        let mut has_too_close = false;
        for (lane, &has_no_distance) in has_no_distance.iter().enumerate() {
            let length_m = bundles.lengths_m[0][lane];
            bundles.ends.set(
                lane,
                mount + along.get(lane) * if has_no_distance { max_range_m } else { length_m },
            );
            has_too_close |= has_no_distance & (length_m == 0.0);
        }
        for (lane, gap_m) in bundles.ends.gaps_m(self.footprint).into_iter().enumerate() {
            let gap_m = if has_no_distance[lane] { f32::INFINITY } else { gap_m };
            let is_known = (gap_m >= 0.0) & (bundles.lengths_m[0][lane] < f32::INFINITY);
            bundles.gaps_m[lane] = if is_known { gap_m.abs() } else { f32::NAN };
        }
        has_too_close
    }

    #[inline(always)]
    fn fill(&mut self, bundles: &mut Bundles) {
        // A short bundle at the end is a group by itself.
        let left = &self.sweep.scan.ranges[self.beam..];
        let size = self.size.min(left.len());
        bundles.count = if left.len() >= LANES * size { LANES } else { left.len() / size };
        let beams = &left[..bundles.count * size];
        self.advance(bundles);
        let shortest = self.compare(beams, size, bundles);
        let along = self.aim(bundles, size, &shortest);
        let has_no_distance = self.flank(bundles, size, &shortest);
        self.beam += beams.len();
        let has_too_close = self.end(bundles, &along, &has_no_distance);
        if !has_too_close && !self.is_masked {
            return;
        }
        for (lane, &has_no_distance) in has_no_distance.iter().enumerate().take(bundles.count) {
            if has_no_distance && bundles.lengths_m[0][lane] == 0.0 {
                self.end_too_close(bundles, lane, along.get(lane));
            }
            if self.is_masked {
                self.apply_mask(bundles, lane, along.get(lane));
            }
        }
    }

    /// Replaces `bundles` with the next group, unless there is none.
    #[inline(always)]
    fn next(&mut self, bundles: &mut Bundles) -> bool {
        let has_more = self.beam < self.sweep.scan.ranges.len();
        if has_more {
            vectorised!(self.fill(bundles));
        }
        has_more
    }
}

impl EachGroup for Bundler<'_, '_, '_> {
    #[inline(always)]
    fn each(mut self, mut take: impl FnMut(&Bundles)) {
        let mut bundles = Bundles::NONE;
        while self.next(&mut bundles) {
            take(&bundles);
        }
    }
}

/// Each group goes to the function too.
impl<G: EachGroup, F: FnMut(&Bundles)> EachGroup for (G, F) {
    #[inline(always)]
    fn each(self, mut take: impl FnMut(&Bundles)) {
        let (groups, mut note) = self;
        groups.each(
            #[inline(always)]
            |bundles| {
                note(bundles);
                take(bundles);
            },
        );
    }
}

impl<'b> Sweep<'b> {
    /// How many beams make a bundle.
    #[inline]
    pub(crate) fn bundle_size(&self) -> usize {
        self.scan.ranges.len().div_ceil(MAX_BUNDLES).max(1)
    }

    #[inline]
    pub(crate) fn bundles<'c>(&self, footprint: &'c Footprint) -> Bundler<'_, 'b, 'c> {
        let Scan { first_rad, step_rad, ranges } = self.scan;
        let (body, turn_rad, size) = (self.bodies[0].frame(), self.turn_rad(), self.bundle_size());
        let share = size as f32 / (ranges.len().max(2) - 1) as f32;
        // An arc's initial tangent differs from its chord by half of its turn.
        let chord = body.to_inner(self.bodies[1].position());
        let step = Frame {
            origin: chord.rotated(Point::toward(-0.5 * turn_rad)) * share,
            heading: Point::toward(turn_rad * share),
        };
        let clear = self.max_range_m.to_bits();
        let mut bundler = Bundler {
            sweep: self,
            footprint,
            size,
            beam: 0,
            direction: Point::toward(self.mount.yaw + first_rad),
            body,
            turn: Point::toward(step_rad),
            stride: Point::toward(step_rad * size as f32),
            step: (step != Frame::IDENTITY).then_some(step),
            lengths: [UNKNOWN, clear, 0, 0, clear + 1],
            after_last: 0,
            is_masked: self.mask != Mask::default(),
        };
        if let Some(&first) = ranges.first().filter(|_| self.wraps()) {
            bundler.after_last = bundler.length(first);
        }
        bundler
    }

    /// Where the beams ended, or for a dense scan the shortest of each bundle.
    pub fn endings(&self, footprint: &Footprint) -> impl Iterator<Item = BeamEnd> {
        let (mut bundler, mut bundles, mut lane) = (self.bundles(footprint), Bundles::NONE, 0);
        let endings = core::iter::from_fn(move || {
            if lane == bundles.count {
                bundler.next(&mut bundles).then(|| lane = 0)?;
            }
            lane += 1;
            Some(bundles.ending(lane - 1))
        });
        endings.flatten()
    }
}

#[cfg(test)]
pub(crate) mod tests;
