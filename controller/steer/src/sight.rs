//! Rasterises a sweep: which grid points it saw past, and which cells it hit.
//!
//! Each bundle of beams covers the wedge from its first beam to the next bundle's, out to the
//! shortest of those beams. The wedges form one visibility polygon, which is scanline-filled by the
//! even-odd rule. So the cost grows with the number of beams, and not of points.

mod plotter;

use core::f32::consts::{FRAC_1_SQRT_2, TAU};

use sidestep_types::{Point, truncated};

use self::plotter::{Plotter, Wedges};
use crate::Sweep;
use crate::bitmap::{halve, paired};
use crate::bundles::{Bundles, EachGroup, MAX_BUNDLES};
use crate::lanes::LANES;
use crate::sweep::quick_bearing;
use crate::vectorised;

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

/// Turns each row's crossings into its points inside the polygon: those with an odd number to their left.
#[inline(always)]
fn fill(rows: &mut Bitmap) {
    for row in rows {
        let mut carry = 0;
        for word in row {
            *word = [1, 2, 4, 8, 16].iter().fold(*word, |odd, shift| odd ^ odd << shift) ^ carry;
            carry = (*word >> 31).wrapping_neg();
        }
    }
}

/// Truncates `x`, saturating at 0. On x86-64, a cast to 64 unsigned bits takes twice as long.
#[inline(always)]
fn whole(x: f32) -> usize {
    x as u32 as usize
}

/// The column and row of the cell that holds `at`. Off the grid, one of them is [`POINTS`] or more.
#[inline(always)]
fn cell_at(at: Point) -> [u32; 2] {
    // Truncation is towards 0, so 1 is added first to keep what lies just off the grid outside it.
    let index = |x: f32| truncated(x + 1.0, POINTS as u32 + 1).wrapping_sub(1);
    [index(at.x), index(at.y)]
}

/// The first integer above `x`, clamped from 0 to [`POINTS`].
#[inline(always)]
fn next_line(x: f32) -> u32 {
    truncated(x + 1.0, POINTS as u32)
}

/// Draws a polygon's edges, as a bit at the first point past each place where one crosses a row.
#[derive(Clone, Copy)]
struct Pen {
    at: Point,
    /// The first row above it.
    row: u32,
}

impl Pen {
    /// `to_row` is the first row above `to`.
    #[inline(always)]
    fn line_to(&mut self, to: Point, to_row: u32, crossings: &mut Bitmap) {
        let from = self.at;
        if to_row != self.row {
            let (slope, first) = ((to.x - from.x) / (to.y - from.y), self.row.min(to_row));
            // Each row's crossing is computed independently, so a GPU can find them in parallel.
            let (start, mut rows) = (from.x + (first as f32 - from.y) * slope + 1.0, 0.0);
            for row in &mut crossings[first as usize..self.row.max(to_row) as usize] {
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
        bundles: impl EachGroup,
        (corner, spacing_m): (Point, f32),
        reach: Reach,
    ) {
        let mut plotter = Plotter::new(sweep, corner, spacing_m, reach);
        let scale = plotter.scale;
        self.origins = sweep.bodies.map(|it| plotter.sensor(it.frame()));
        (self.wraps, self.dense) = (sweep.wraps(), reach.dense_m * scale);
        self.stride_rad = sweep.spacing_rad() * sweep.bundle_size() as f32;
        self.min_range = sweep.min_range_m * scale;
        let (start, mut wedges) = (self.origins[0], Wedges::NONE);
        let mut pen = Pen { at: start, row: next_line(start.y) };
        bundles.each(
            #[inline(always)]
            |bundles| {
                vectorised!({
                    plotter.plot(bundles, &mut wedges);
                    pen = self.add(bundles, &wedges, &plotter, pen);
                });
            },
        );
        for corner in [start + self.first * plotter.last_m, start] {
            pen.line_to(corner, next_line(corner.y), &mut self.seen);
        }
        vectorised!(fill(&mut self.seen));
    }

    #[inline(always)]
    fn add(&mut self, bundles: &Bundles, wedges: &Wedges, plotter: &Plotter, mut pen: Pen) -> Pen {
        let scale = plotter.scale;
        if self.bundles == 0 {
            self.first = bundles.directions.get(0).rotated(bundles.headings.get(0) * scale);
        }
        let count = bundles.count.min(LANES);
        for (lane, proven) in self.proven[self.bundles..][..count].iter_mut().enumerate() {
            let is_certain = bundles.is_certain[lane];
            *proven = if is_certain { bundles.seen_m[lane] * scale } else { 0.0 };
            self.has_doubts |= !is_certain;
        }
        self.bundles += count;
        for lane in 0..count {
            for side in 0..2 {
                pen.line_to(
                    wedges.corners[side].get(lane),
                    wedges.rows[side][lane],
                    &mut self.seen,
                );
            }
            if wedges.strengths[lane] > 0 {
                mark(
                    &mut self.hits,
                    [wedges.cells[0][lane], wedges.cells[1][lane]],
                    wedges.strengths[lane],
                );
            }
            if wedges.is_at_edge[lane] {
                let lengths_m = [0, 1, 2].map(|it| bundles.lengths_m[it][lane]);
                plotter.hide_end(
                    bundles.body(lane),
                    bundles.ends.get(lane),
                    lengths_m,
                    &mut self.hidden_ends,
                );
            }
        }
        pen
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
        let mut at = first % self.bundles.max(1);
        let is_proven = first <= last
            && (first..last + 1).all(|_| {
                let proven = self.proven[at];
                at = if at + 1 < self.bundles { at + 1 } else { 0 };
                proven > distance
            });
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

    /// Gives the cells twice as large that it hit, and those whose centres it saw past.
    pub fn halve(&self, [struck, seen]: [&mut [u64; POINTS / 2]; 2]) {
        let [low, high] = &self.hits;
        halve(
            struck,
            #[inline(always)]
            |row| {
                let word = |at: usize| {
                    low[2 * row][at]
                        | high[2 * row][at]
                        | low[2 * row + 1][at]
                        | high[2 * row + 1][at]
                };
                paired([word(0), word(1), word(2), word(3)])
            },
        );
        halve(
            seen,
            #[inline(always)]
            |row| self.seen[2 * row + 1],
        );
    }

    /// The low and the high bit of their strengths.
    pub fn strengths(&self, row: usize) -> [u128; 2] {
        [joined(self.hits[0][row]), joined(self.hits[1][row])]
    }
}

#[inline(always)]
fn mark(hits: &mut [Bitmap; 2], [column, row]: [u32; 2], strength: u32) {
    if column.max(row) < POINTS as u32 {
        for (hits, bit) in hits.iter_mut().zip([strength & 1, strength >> 1]) {
            hits[row as usize][column as usize / 32] |= bit << (column % 32);
        }
    }
}

fn hide(hidden: &mut [u64; POINTS / 2], at: Point) {
    let [column, row] = cell_at(at);
    if column < POINTS as u32 && row < POINTS as u32 {
        hidden[row as usize / 2] |= 1 << (column / 2);
    }
}

#[cfg(test)]
pub(crate) mod tests;
