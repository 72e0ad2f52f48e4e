//! The guard's local grid: two rolling bitmaps centred on the robot, aligned to the odometry frame.
//!
//! One marks the cells that a sensor has *covered*. The other, twice as fine, marks where beams
//! *hit*. A hit stays until beams pass through its cell, so it persists in a blind zone. Whatever
//! scrolls off an edge is forgotten, and is uncovered when it comes back.
//!
//! Odometry drifts, so coverage also expires: it is kept for the current *stage* of the robot's
//! movement and the previous one.

use core::ops::{Shl, Shr};

use sidestep_types::{Footprint, Frame, Point, Pose, sqrt};

use crate::Sweep;
use crate::sight::{POINTS, Sight};
use crate::sweep::Bundle;

pub(crate) const CELLS: usize = POINTS / 2;

/// The distance in cells from the robot that is always inside the bitmaps' border.
pub(crate) const USABLE_CELLS: f32 = 29.0;

/// A box aligned with `frame`, given by its minimum and maximum corners in that frame.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub frame: Frame,
    pub low: Point,
    pub high: Point,
}

#[derive(Clone, Debug)]
pub(crate) struct LocalGrid {
    cell_m: f32,
    /// The column and row, counted from the odometry origin, of the first cell.
    corner: [i32; 2],
    /// What was covered in this stage, and in the last.
    covered: [u64; CELLS],
    covered_before: [u64; CELLS],
    hits: [u128; 2 * CELLS],
}

/// The indices of the set bits, from the lowest.
fn ones(mut bits: u32) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let index = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        index
    })
}

/// A row, in the words that a 32-bit processor works on.
fn words(row: u128) -> [u32; 4] {
    [0, 32, 64, 96].map(|shift| (row >> shift) as u32)
}

/// The indices of a row's set bits.
fn columns(row: u128) -> impl Iterator<Item = usize> {
    (0..)
        .step_by(32)
        .zip(words(row))
        .flat_map(|(first, word)| ones(word).map(move |bit| first + bit))
}

/// Every second bit, from bit 1, packed together.
fn odd_bits(bits: u128) -> u64 {
    let masks = [(1, 0x3333_3333), (2, 0x0f0f_0f0f), (4, 0x00ff_00ff), (8, 0xffff)];
    let pack = |word: u32| {
        masks
            .iter()
            .fold(word >> 1 & 0x5555_5555, |word, (shift, mask)| (word | word >> shift) & mask)
    };
    words(bits).into_iter().rev().fold(0, |packed, word| packed << 16 | u64::from(pack(word)))
}

fn scroll<T>(rows: &mut [T], [right, up]: [i32; 2])
where
    T: Copy + Default + Shl<u32, Output = T> + Shr<u32, Output = T>,
{
    let (size, gone) = (rows.len(), up.unsigned_abs() as usize);
    if gone >= size || right.unsigned_abs() as usize >= size {
        return rows.fill(T::default());
    }
    if up >= 0 {
        rows.copy_within(gone.., 0);
        rows[size - gone..].fill(T::default());
    } else {
        rows.copy_within(..size - gone, gone);
        rows[..gone].fill(T::default());
    }
    for row in rows {
        *row = if right >= 0 { *row >> right.unsigned_abs() } else { *row << right.unsigned_abs() };
    }
}

impl LocalGrid {
    /// An empty grid, centred on the odometry origin.
    pub fn new(cell_m: f32) -> Self {
        Self {
            cell_m,
            corner: [-(CELLS as i32) / 2; 2],
            covered: [0; CELLS],
            covered_before: [0; CELLS],
            hits: [0; 2 * CELLS],
        }
    }

    /// The maximum distance from a hit to its cell's centre: half the cell's diagonal.
    pub fn hit_slack_m(&self) -> f32 {
        0.25 * core::f32::consts::SQRT_2 * self.cell_m
    }

    /// How far uncovered space may extend past the frontier cells' centres: a cell's diagonal.
    pub fn frontier_slack_m(&self) -> f32 {
        core::f32::consts::SQRT_2 * self.cell_m
    }

    /// Scrolls so that `position` is in the middle.
    pub fn centre_on(&mut self, position: Point) {
        let cell = |x: f32| (libm::roundf(x / self.cell_m) as i32).saturating_sub(CELLS as i32 / 2);
        let corner = [cell(position.x), cell(position.y)];
        let shift = [0, 1].map(|axis| corner[axis].saturating_sub(self.corner[axis]));
        if shift != [0, 0] {
            scroll(&mut self.covered, shift);
            scroll(&mut self.covered_before, shift);
            scroll(&mut self.hits, shift.map(|cells| cells.saturating_mul(2)));
            self.corner = corner;
        }
    }

    fn origin(&self) -> Point {
        Point::new(self.corner[0] as f32, self.corner[1] as f32) * self.cell_m
    }

    /// The centre of a cell in the bitmap whose cells are `size_m` wide.
    fn centre(&self, column: usize, row: usize, size_m: f32) -> Point {
        self.origin() + Point::new(column as f32 + 0.5, row as f32 + 0.5) * size_m
    }

    /// The cells of `row` whose centres are within `radius_m` of `middle`.
    fn disc(&self, row: usize, middle: Point, radius_m: f32) -> u64 {
        let Point { x, y } = middle - self.centre(0, row, self.cell_m);
        if y.abs() > radius_m {
            return 0;
        }
        let half_m = sqrt(radius_m * radius_m - y * y);
        let from = |x: f32| u64::MAX.unbounded_shl((x / self.cell_m + 1.0) as u32);
        from(x - half_m) & !from(x + half_m)
    }

    /// Marks the ground within `margin_m` of an outline at `body` as covered.
    pub fn cover_under(&mut self, outline: Footprint, body: Pose, margin_m: f32) {
        let (frame, radius_m) = (body.frame(), outline.turning_radius() + margin_m);
        let middle = (frame.origin - self.origin()).y;
        let row_at = |y_m: f32| ((y_m / self.cell_m) as usize).min(CELLS - 1);
        for row in row_at(middle - radius_m)..=row_at(middle + radius_m) {
            for column in
                columns((self.disc(row, frame.origin, radius_m) & !self.covered[row]).into())
            {
                let gap_m = outline.gap(frame.to_inner(self.centre(column, row, self.cell_m)));
                self.covered[row] |= u64::from(gap_m <= margin_m) << column;
            }
        }
    }

    /// Starts a stage. Coverage from before the last one expires, except within `keep_m` of `near`.
    pub fn begin_stage(&mut self, near: Point, keep_m: f32) {
        for row in 0..CELLS {
            let older = core::mem::replace(&mut self.covered_before[row], self.covered[row]);
            self.covered[row] = (older | self.covered[row]) & self.disc(row, near, keep_m);
        }
    }

    /// Marks what the sweep covered, clears the hits that it saw past, and adds its own.
    pub fn absorb(&mut self, sweep: &Sweep, bundles: impl Iterator<Item = Bundle>) {
        // The sight's points are the corners of the fine cells, and so the coarse cells' centres.
        let mut sight = Sight::BLANK;
        sight.draw(sweep, bundles, self.origin(), 0.5 * self.cell_m);
        let mut below = sight.seen(0);
        for row in 0..CELLS {
            let middle = sight.seen(2 * row + 1);
            let above = if row + 1 < CELLS { sight.seen(2 * row + 2) } else { 0 };
            let mut struck = 0;
            for (fine_row, sides) in [(2 * row, below & middle), (2 * row + 1, middle & above)] {
                self.hits[fine_row] =
                    self.hits[fine_row] & !(sides & sides >> 1) | sight.hits(fine_row);
                struck |= sight.hits(fine_row);
            }
            self.covered[row] |= odd_bits(middle | struck | struck << 1);
            below = above;
        }
    }

    /// Whether `test` holds for the centre of each set cell in `region`, given in the region's
    /// frame. The bitmap has `size` rows.
    #[inline]
    fn all_within(
        &self,
        Region { frame, low, high }: Region,
        size: usize,
        bits: impl Fn(usize) -> u128,
        test: impl Fn(Point) -> bool,
    ) -> bool {
        let size_m = self.cell_m * (CELLS as f32 / size as f32);
        let first = frame.to_inner(self.centre(0, 0, size_m));
        let Point { x: cos, y: sin } = frame.heading;
        let (right, up) = (Point::new(cos, -sin) * size_m, Point::new(sin, cos) * size_m);
        // From the first cell to the region's middle, in cells, and half of the region's size.
        let middle = ((low + high) * 0.5 - first).rotated(frame.heading) * (1.0 / size_m);
        let half = (high - low) * (0.5 / size_m);
        // Each pair of sides cuts a row in a span: its half length, and the slope of its middle.
        let band = |half: f32, along: f32, across: f32| {
            if along.abs() > 1e-3 { (half / along.abs(), -across / along) } else { (f32::MAX, 0.0) }
        };
        let bands = [band(half.x, cos, sin), band(half.y, -sin, cos)];
        let lines = |middle: f32, half: f32| {
            ((middle - half + 1.0) as usize, ((middle + half + 1.0) as usize).min(size))
        };

        let (bottom, top) = lines(middle.y, half.x * sin.abs() + half.y * cos.abs());
        for row in bottom..top {
            let [one, other] =
                bands.map(|(half, lean)| lines(middle.x + lean * (row as f32 - middle.y), half));
            let (mut column, end, words) =
                (one.0.max(other.0), one.1.min(other.1), words(bits(row)));
            while column < end {
                match words[column / 32 % 4] >> (column % 32) {
                    0 => column |= 31,
                    word => {
                        column += word.trailing_zeros() as usize;
                        if column < end && !test(first + right * column as f32 + up * row as f32) {
                            return false;
                        }
                    }
                }
                column += 1;
            }
        }
        true
    }

    /// Every hit, in the odometry frame.
    pub fn hits(&self) -> impl Iterator<Item = Point> {
        let rows = self.hits.iter().enumerate().filter(|&(_, &bits)| bits != 0);
        rows.flat_map(move |(row, &bits)| {
            columns(bits).map(move |column| self.centre(column, row, 0.5 * self.cell_m))
        })
    }

    /// Whether `test` holds for every hit in `region`.
    pub fn all_hits(&self, region: Region, test: impl Fn(Point) -> bool) -> bool {
        self.all_within(region, 2 * CELLS, |row| self.hits[row], test)
    }

    /// Whether `test` holds for every uncovered cell in `region` next to a covered one. The
    /// bitmap's border counts as uncovered, so this frontier is closed.
    pub fn all_of_frontier(&self, region: Region, test: impl Fn(Point) -> bool) -> bool {
        let covered = |row: usize| {
            if (1..CELLS - 1).contains(&row) {
                (self.covered[row] | self.covered_before[row]) & (u64::MAX >> 2 << 1)
            } else {
                0
            }
        };
        let frontier = |row: usize| {
            let here = covered(row);
            (!here & (here << 1 | here >> 1 | covered(row.wrapping_sub(1)) | covered(row + 1)))
                .into()
        };
        self.all_within(region, CELLS, frontier, test)
    }
}

#[cfg(test)]
mod tests;
