//! Rasterises a sweep: which grid points it saw past, and which cells it hit.
//!
//! Each bundle of beams covers the wedge from its first beam to the next bundle's, out to the
//! shortest of those beams. The wedges form one visibility polygon, which is scanline-filled by the
//! even-odd rule. So the cost grows with the number of beams, and not of points.

use core::f32::consts::{FRAC_1_SQRT_2, TAU};

use sidestep_types::{Frame, Point};

use crate::Sweep;
use crate::sweep::{BeamEnd, Bundle, MAX_BUNDLES, quick_bearing};

/// The points along each side of the grid.
pub(crate) const POINTS: usize = 128;

/// A sweep is used only within the disc that fits the grid, which is all that a stop can reach.
/// This is its radius in grid spacings, and its centre's distance from each edge.
pub(crate) const HORIZON: f32 = 0.5 * POINTS as f32;

/// Neighbouring beams whose ranges differ by less than this have met one surface.
pub(crate) const SOLID_M: f32 = 0.06;
/// A hit is at an edge if both neighbouring beams are this much longer, which is more than noise.
pub(crate) const EDGE_M: f32 = 0.12;
/// The maximum share of its range by which a panel that is seen edge-on is taken to reach nearer.
pub(crate) const EDGE_ON: f32 = 1.0 / 3.0;
/// Within the minimum range, a thing cannot be followed as it slips away from its mark. So there the
/// beams this far to each side must all return, for the mark to be disproved.
pub(crate) const BLIND_SPREAD_RAD: f32 = 0.6;
/// A shadow is this many dots, this many spacings apart, which no robot can pass between.
pub(crate) const SHADOW_DOTS: usize = 8;
pub(crate) const SHADOW_STEP: f32 = 6.0;

/// A bit for each point, in words that a 32-bit processor can set one bit of at a time.
type Bitmap = [[u32; POINTS / 32]; POINTS];

fn joined(words: [u32; POINTS / 32]) -> u128 {
    words.into_iter().rev().fold(0, |row, word| row << 32 | u128::from(word))
}

/// Turns a row's crossings into its points inside the polygon: those with an odd number to their left.
fn fill(row: &mut [u32; POINTS / 32]) {
    let mut carry = 0;
    for word in row {
        *word = [1, 2, 4, 8, 16].iter().fold(*word, |odd, shift| odd ^ odd << shift) ^ carry;
        carry = (*word >> 31).wrapping_neg();
    }
}

/// Truncates `x`, saturating at 0. On x86-64, a cast to 64 unsigned bits takes twice as long.
#[inline(always)]
fn whole(x: f32) -> usize {
    x as u32 as usize
}

/// The column and row of the cell that holds `at`, if it is on the grid.
#[inline(always)]
fn cell_at(at: Point) -> Option<[usize; 2]> {
    // Casts round towards 0, so 1 is added first to keep what lies just off the grid outside it.
    let [column, row] = [at.x, at.y].map(|x| whole(x + 1.0).wrapping_sub(1));
    (column < POINTS && row < POINTS).then_some([column, row])
}

/// The first integer above `x`, clamped from 0 to [`POINTS`].
#[inline]
fn next_line(x: f32) -> usize {
    whole(x + 1.0).min(POINTS)
}

/// Draws a polygon's edges, as a bit at the first point past each place where one crosses a row.
struct Pen<'a> {
    crossings: &'a mut Bitmap,
    at: Point,
    /// The first row above it.
    row: usize,
}

impl Pen<'_> {
    #[inline(always)]
    fn line_to(&mut self, to: Point) {
        let (from, to_row) = (self.at, next_line(to.y));
        if to_row != self.row {
            let (slope, first) = ((to.x - from.x) / (to.y - from.y), self.row.min(to_row));
            // Each row's crossing is computed independently, so a GPU can find them in parallel.
            let (start, mut rows) = (from.x + (first as f32 - from.y) * slope + 1.0, 0.0);
            for row in &mut self.crossings[first..self.row.max(to_row)] {
                let column = whole(start + rows * slope);
                if let Some(word) = row.get_mut(column / 32) {
                    *word ^= 1 << (column % 32);
                }
                rows += 1.0;
            }
        }
        (self.at, self.row) = (to, to_row);
    }
}

/// How far from its sensor a sweep counts.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    /// Nothing further off is covered, or cleared.
    pub cover_m: f32,
    /// Within this, beams are so close that nothing of note fits between them.
    pub dense_m: f32,
    /// Whether the beams are one echo's, so that none bears another out.
    pub is_cone: bool,
}

/// What a sweep says of a cell that it has seen past, and not hit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Evidence {
    /// Every beam across it came back from further off, and they were dense.
    Empty,
    /// Likewise, but something thin could be between them.
    Sparse,
    /// Not every beam came back, so something dark could be there.
    Dark,
    /// Likewise, within the minimum range, where nothing would come back.
    Blind,
}

/// What one sweep saw. Its lengths are in grid spacings.
pub(crate) struct Sight {
    /// The points that it saw past. Until the polygon is whole, these are its crossings.
    seen: Bitmap,
    /// The low and the high bit of the [strength](crate::marks) of each cell's hits.
    hits: [Bitmap; 2],
    /// Where the end of a panel may hide, in cells twice as large.
    pub hidden_ends: [u64; POINTS / 2],
    /// How far all the beams of each bundle are known to have gone.
    proven: [f32; MAX_BUNDLES],
    bundles: usize,
    wraps: bool,
    has_doubts: bool,
    /// The sensor at the first bundle and at the last.
    origins: [Point; 2],
    /// The direction of the first bundle, and the angle to each next one.
    first: Point,
    stride_rad: f32,
    dense: f32,
    min_range: f32,
}

impl Sight {
    /// Nothing.
    pub const BLANK: Self = Self {
        seen: [[0; _]; _],
        hits: [[[0; _]; _]; 2],
        hidden_ends: [0; _],
        proven: [0.0; _],
        bundles: 0,
        wraps: false,
        has_doubts: false,
        origins: [Point::new(0.0, 0.0); 2],
        first: Point::new(0.0, 0.0),
        stride_rad: 0.0,
        dense: 0.0,
        min_range: 0.0,
    };

    /// Draws the `bundles` of `sweep` on a grid whose first point is at `corner`.
    pub fn draw(
        &mut self,
        sweep: &Sweep,
        bundles: impl Iterator<Item = Bundle>,
        (corner, spacing_m): (Point, f32),
        reach: Reach,
    ) {
        let scale = 1.0 / spacing_m;
        // The transform from the robot's frame to the grid, where points have integer coordinates.
        let on_grid = |body: Frame| Frame {
            origin: (body.origin - corner) * scale,
            heading: body.heading * scale,
        };
        self.origins = sweep.bodies.map(|it| on_grid(it.frame()).to_outer(sweep.mount.position()));
        (self.wraps, self.dense) = (sweep.wraps(), reach.dense_m * scale);
        self.stride_rad = sweep.spacing_rad() * sweep.bundle_size() as f32;
        self.min_range = sweep.min_range_m * scale;
        let start = self.origins[0];
        let horizon = HORIZON + (start - Point::new(HORIZON, HORIZON)).norm();
        let farthest_m = (spacing_m * horizon).min(reach.cover_m);
        let mut pen = Pen { crossings: &mut self.seen, at: start, row: next_line(start.y) };
        let (mut first, mut seen_m) = (None, 0.0);
        bundles.for_each(|bundle| {
            let frame = on_grid(bundle.body);
            let (origin, along) =
                (frame.to_outer(sweep.mount.position()), bundle.direction.rotated(frame.heading));
            first.get_or_insert(along);
            // Each first beam ends one wedge, and begins the next.
            pen.line_to(origin + along * seen_m);
            seen_m = if bundle.seen_m < farthest_m { bundle.seen_m } else { farthest_m };
            pen.line_to(origin + along * seen_m);
            self.has_doubts |= !bundle.is_certain;
            self.proven[self.bundles] = if bundle.is_certain { bundle.seen_m * scale } else { 0.0 };
            self.bundles += 1;
            if let Some(BeamEnd { point, gap_m: Some(_) }) = bundle.ending {
                let (hit, (length_m, steps_m)) =
                    (frame.to_outer(point), sweep.steps_m(bundle.shortest));
                let is_far = reach.is_cone || 2.0 * length_m > farthest_m;
                if (hit - origin).dot(hit - origin) < horizon * horizon {
                    let is_solid =
                        !reach.is_cone && steps_m.iter().any(|step_m| step_m.abs() < SOLID_M);
                    mark(&mut self.hits, hit, [is_solid || !is_far, is_solid || is_far]);
                }
                // A lone hit nearby is a leg or a ghost, since a panel would have met more beams.
                if let Some(share) = hidden_share(length_m, steps_m)
                    && (share < EDGE_ON || is_far)
                {
                    hide(&mut self.hidden_ends, hit + (origin - hit) * share.min(EDGE_ON));
                }
            }
        });
        self.first = first.unwrap_or_default();
        pen.line_to(start + self.first * seen_m);
        pen.line_to(start);
        self.seen.iter_mut().for_each(fill);
    }

    /// The centre and radius of the disc where something too near to measure may be, if any beam
    /// had no return.
    pub fn blind_disc(&self) -> Option<(Point, f32)> {
        self.has_doubts.then_some((self.origins[1], self.min_range))
    }

    /// The bundle, with its fraction, that points along `offset`.
    fn bundle_along(&self, offset: Point) -> f32 {
        let bearing_rad =
            quick_bearing(Point::new(self.first.dot(offset), self.first.cross(offset)));
        let bundle = bearing_rad / self.stride_rad;
        if bundle < 0.0 { bundle + TAU / self.stride_rad.abs() } else { bundle }
    }

    /// What it says of a cell whose four corners it has seen.
    pub fn evidence(&self, column: usize, row: usize) -> Evidence {
        let (centre, [start, end]) =
            (Point::new(column as f32 + 0.5, row as f32 + 0.5), self.origins);
        let mut offset = centre - start;
        if start != end {
            let share = self.bundle_along(offset) / self.bundles as f32;
            offset = offset - (end - start) * share.min(1.0);
        }
        let (distance, middle) = (offset.norm(), self.bundle_along(offset) + self.bundles as f32);
        let is_blind = distance <= self.min_range + FRAC_1_SQRT_2;
        let spread_rad = if is_blind { BLIND_SPREAD_RAD } else { FRAC_1_SQRT_2 / distance };
        let spread = spread_rad / self.stride_rad.abs();
        // Bundles are counted from one whole scan before the first, so that none is negative.
        let (mut first, mut last) = (whole(middle - spread), whole(middle + spread));
        if !self.wraps {
            (first, last) = (first.max(self.bundles), last.min(2 * self.bundles - 1));
        }
        let is_proven =
            first <= last && (first..=last).all(|it| self.proven[it % self.bundles] > distance);
        match is_proven {
            true if distance <= self.dense => Evidence::Empty,
            true => Evidence::Sparse,
            false if is_blind => Evidence::Blind,
            false => Evidence::Dark,
        }
    }

    /// Adds the shadow of a fine cell to `hidden`, whose cells are twice as large.
    pub fn cast_shadow(&self, column: usize, row: usize, hidden: &mut [u64; POINTS / 2]) {
        let mut at = Point::new(column as f32 + 0.5, row as f32 + 0.5);
        let offset = at - self.origins[1];
        let step = offset * (SHADOW_STEP / offset.norm());
        for _ in 0..SHADOW_DOTS {
            at = at + step;
            hide(hidden, at);
        }
    }

    /// The points of a row that it saw past.
    pub fn seen(&self, row: usize) -> u128 {
        joined(self.seen[row])
    }

    /// The cells of a row that it hit. A cell has the index of its minimum corner.
    pub fn hits(&self, row: usize) -> u128 {
        joined(self.hits[0][row]) | joined(self.hits[1][row])
    }

    /// The low and the high bit of their strengths.
    pub fn strengths(&self, row: usize) -> [u128; 2] {
        [joined(self.hits[0][row]), joined(self.hits[1][row])]
    }
}

/// The share of a hit's range by which its surface may reach nearer unseen, if it is at an
/// edge. Along a straight wall, the inverse of the range changes evenly from beam to
/// beam, so this is where the wall would have met the next one.
#[inline(always)]
fn hidden_share(length_m: f32, [before_m, after_m]: [f32; 2]) -> Option<f32> {
    (before_m > EDGE_M && after_m > EDGE_M).then(|| {
        let step_m = before_m.min(after_m);
        step_m / (length_m + 2.0 * step_m)
    })
}

#[inline(always)]
fn mark(hits: &mut [Bitmap; 2], at: Point, strength: [bool; 2]) {
    if let Some([column, row]) = cell_at(at) {
        for (hits, bit) in hits.iter_mut().zip(strength) {
            hits[row][column / 32] |= u32::from(bit) << (column % 32);
        }
    }
}

fn hide(hidden: &mut [u64; POINTS / 2], at: Point) {
    if let Some([column, row]) = cell_at(at) {
        hidden[row / 2] |= 1 << (column / 2);
    }
}

#[cfg(test)]
pub(crate) mod tests;
