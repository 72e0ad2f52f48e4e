//! Puts bundles on a sight's grid, a group at a time.

use sidestep_types::{Frame, Point};

use super::{EDGE_M, EDGE_ON, HORIZON, POINTS, Reach, SOLID_M, cell_at, hide, next_line};
use crate::Sweep;
use crate::bundles::Bundles;
use crate::lanes::{LANES, Points};

/// A group of bundles, on the grid.
pub struct Wedges {
    /// Each first beam ends one wedge and begins the next, so it has two corners of the polygon.
    pub corners: [Points; 2],
    /// The first row above each.
    pub rows: [[u32; LANES]; 2],
    /// The column and row of each hit, and its [strength](crate::marks), which is 0 if there is none.
    pub cells: [[u32; LANES]; 2],
    pub strengths: [u32; LANES],
    /// Whether each is a hit at an edge.
    pub is_at_edge: [bool; LANES],
}

impl Wedges {
    pub const NONE: Self = Self {
        corners: [Points::ZERO; _],
        rows: [[0; _]; _],
        cells: [[0; _]; _],
        strengths: [0; _],
        is_at_edge: [false; _],
    };
}

/// The transform to the grid, where points have integer coordinates, and the limits of one sweep.
#[derive(Clone, Copy)]
pub struct Plotter {
    corner: Point,
    pub scale: f32,
    mount: Point,
    is_cone: bool,
    /// Hits count within this many spacings of the sensor, and wedges within this distance.
    horizon: f32,
    farthest_m: f32,
    /// The length of the last wedge.
    pub last_m: f32,
}

impl Plotter {
    pub fn new(
        sweep: &Sweep,
        corner: Point,
        spacing_m: f32,
        Reach { cover_m, is_cone, .. }: Reach,
    ) -> Self {
        let (scale, mount) = (1.0 / spacing_m, sweep.mount.position());
        let blank =
            Self { corner, scale, mount, is_cone, horizon: 0.0, farthest_m: 0.0, last_m: 0.0 };
        let start = blank.sensor(sweep.bodies[0].frame());
        let horizon = HORIZON + (start - Point::new(HORIZON, HORIZON)).norm();
        Self { horizon, farthest_m: (spacing_m * horizon).min(cover_m), ..blank }
    }

    /// The transform to the grid from the frame of a robot at `body`.
    #[inline(always)]
    fn frame(&self, body: Frame) -> Frame {
        Frame {
            origin: (body.origin - self.corner) * self.scale,
            heading: body.heading * self.scale,
        }
    }

    pub fn sensor(&self, body: Frame) -> Point {
        self.frame(body).to_outer(self.mount)
    }

    #[inline(always)]
    fn is_far(&self, length_m: f32) -> bool {
        self.is_cone | (2.0 * length_m > self.farthest_m)
    }

    /// Hides the place where a panel may end unseen, in front of a hit at an edge. Along a straight wall,
    /// the inverse of the range changes evenly from beam to beam, so that is where it would have met the
    /// next one.
    #[inline(never)]
    pub fn hide_end(
        self,
        body: Frame,
        end: Point,
        [length_m, before_m, after_m]: [f32; 3],
        hidden: &mut [u64; POINTS / 2],
    ) {
        let step_m = (before_m - length_m).min(after_m - length_m);
        let share = step_m / (length_m + 2.0 * step_m);
        // A lone hit nearby is a leg or a ghost, since a panel would have met more beams.
        if share < EDGE_ON || self.is_far(length_m) {
            let hit = self.frame(body).to_outer(end);
            hide(hidden, hit + (self.sensor(body) - hit) * share.min(EDGE_ON));
        }
    }

    #[inline(always)]
    pub fn plot(&mut self, bundles: &Bundles, wedges: &mut Wedges) {
        let Self { mount, is_cone, horizon, farthest_m, .. } = *self;
        let mut seen_m = [self.last_m; LANES + 1];
        for (seen_m, &free_m) in seen_m[1..].iter_mut().zip(&bundles.seen_m) {
            *seen_m = if free_m < farthest_m { free_m } else { farthest_m };
        }
        for lane in 0..LANES {
            let frame = self.frame(bundles.body(lane));
            let (origin, along) =
                (frame.to_outer(mount), bundles.directions.get(lane).rotated(frame.heading));
            for side in 0..2 {
                let corner = origin + along * seen_m[lane + side];
                wedges.corners[side].set(lane, corner);
                wedges.rows[side][lane] = next_line(corner.y);
            }
            let (hit, is_hit) =
                (frame.to_outer(bundles.ends.get(lane)), bundles.gaps_m[lane] < f32::INFINITY);
            let length_m = bundles.lengths_m[0][lane];
            let (before_m, after_m) =
                (bundles.lengths_m[1][lane] - length_m, bundles.lengths_m[2][lane] - length_m);
            let is_far = self.is_far(length_m);
            let is_solid = !is_cone & ((before_m.abs() < SOLID_M) | (after_m.abs() < SOLID_M));
            let is_marked = is_hit & ((hit - origin).dot(hit - origin) < horizon * horizon);
            let strength = if is_solid { 3 } else { 1 + u32::from(is_far) };
            wedges.strengths[lane] = if is_marked { strength } else { 0 };
            [wedges.cells[0][lane], wedges.cells[1][lane]] = cell_at(hit);
            wedges.is_at_edge[lane] = is_hit & (before_m > EDGE_M) & (after_m > EDGE_M);
        }
        self.last_m = seen_m[bundles.count.min(LANES)];
    }
}
