//! Rasterises a sweep: which grid points it saw past, and which cells it hit.
//!
//! Each bundle of beams covers the wedge from its first beam to the next bundle's, out to the
//! shortest of those beams. The wedges form one visibility polygon, which is scanline-filled by the
//! even-odd rule. So the cost grows with the number of beams, and not of points.

use sidestep_types::{Frame, Point};

use crate::Sweep;
use crate::sweep::{BeamEnd, Bundle};

/// The points along each side of the grid.
pub(crate) const POINTS: usize = 128;

/// A sweep is used only within the disc that fits the grid, which is all that a stop can reach.
/// This is its radius in grid spacings, and its centre's distance from each edge.
pub(crate) const HORIZON: f32 = 0.5 * POINTS as f32;

/// A bit for each point, in words that a 32-bit processor can set one bit of at a time.
type Bitmap = [[u32; POINTS / 32]; POINTS];

fn joined(words: [u32; POINTS / 32]) -> u128 {
    words.into_iter().rev().fold(0, |row, word| row << 32 | u128::from(word))
}

/// Truncates `x`, saturating at 0. On x86-64, a cast to 64 unsigned bits takes twice as long.
#[inline(always)]
fn whole(x: f32) -> usize {
    x as u32 as usize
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

/// What one sweep saw.
pub(crate) struct Sight {
    crossings: Bitmap,
    hits: Bitmap,
}

impl Sight {
    /// Nothing.
    pub const BLANK: Self =
        Self { crossings: [[0; POINTS / 32]; POINTS], hits: [[0; POINTS / 32]; POINTS] };

    /// Draws the `bundles` of `sweep` on a grid whose first point is at `corner`. Beams count only
    /// while they are within two spacings of each other, since an obstacle could hide between them.
    pub fn draw(
        &mut self,
        sweep: &Sweep,
        bundles: impl Iterator<Item = Bundle>,
        corner: Point,
        spacing_m: f32,
    ) {
        let scale = 1.0 / spacing_m;
        // The transform from the robot's frame to the grid, where points have integer coordinates.
        let on_grid = |body: Frame| Frame {
            origin: (body.origin - corner) * scale,
            heading: body.heading * scale,
        };
        let start = on_grid(sweep.bodies[0].frame()).to_outer(sweep.mount.position());
        let horizon = HORIZON + (start - Point::new(HORIZON, HORIZON)).norm();
        let farthest_m = spacing_m * horizon.min(2.0 / sweep.scan.step_rad.abs());
        let mut pen = Pen { crossings: &mut self.crossings, at: start, row: next_line(start.y) };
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
            if let Some(BeamEnd { point, gap_m: Some(_) }) = bundle.ending {
                let hit = frame.to_outer(point);
                if (hit - origin).dot(hit - origin) < horizon * horizon {
                    mark(&mut self.hits, hit);
                }
            }
        });
        pen.line_to(start + first.unwrap_or_default() * seen_m);
        pen.line_to(start);
    }

    /// The points of a row inside the polygon: those with an odd number of edges to their left.
    pub fn seen(&self, row: usize) -> u128 {
        let mut carry = 0;
        joined(self.crossings[row].map(|word| {
            let odd = [1, 2, 4, 8, 16].iter().fold(word, |odd, shift| odd ^ odd << shift) ^ carry;
            carry = (odd >> 31).wrapping_neg();
            odd
        }))
    }

    /// The cells of a row that it hit. A cell has the index of its minimum corner.
    pub fn hits(&self, row: usize) -> u128 {
        joined(self.hits[row])
    }
}

#[inline(always)]
fn mark(hits: &mut Bitmap, at: Point) {
    // Casts round towards 0, so 1 is added first to keep what lies just off the grid outside it.
    let [column, row] = [at.x, at.y].map(|x| whole(x + 1.0).wrapping_sub(1));
    if column < POINTS && row < POINTS {
        hits[row][column / 32] |= 1 << (column % 32);
    }
}

#[cfg(test)]
mod tests;
