//! The guard's local grid: rolling bitmaps centred on the robot, aligned to the odometry frame.
//!
//! One shows the cells that a sensor has *covered*. Each sensor has its own [`Marks`], twice as fine,
//! so that none erases what only another can see. Whatever scrolls off an edge is forgotten, and is
//! uncovered when it comes back.
//!
//! Odometry drifts, so coverage also expires: it is kept for the current *stage* of the robot's
//! movement and the previous one. And a base slips as it turns, so a mark that a lidar has lost
//! sight of *smears*: the cells that it may now be in count as uncovered, until they are seen again.
//! So does the place where a panel that is seen edge-on may end, and the shadow of something dark,
//! which beams with no return would otherwise seem to have passed through. Ground that was never
//! covered may hold anything, so it smears too.

use core::array::from_fn;

use sidestep_types::{Footprint, Frame, Point, Pose, Robot, sqrt};

use crate::bitmap::{columns, dilate, ones, scroll, stretch, words};
use crate::marks::Marks;
use crate::sight::{Evidence, POINTS, Sight};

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

/// How every smear grows.
#[derive(Clone, Copy, Default)]
pub(crate) struct Growth {
    /// It is stretched both ways by each of these, in columns and rows.
    pub steps: [[i32; 2]; 2],
    /// It spreads this many cells in every direction too.
    pub spread: u32,
    /// It reaches no further than this from its seed.
    pub max_cells: u32,
    /// With this, ground that was never covered smears too, but this much less far.
    pub spared_cells: Option<u32>,
}

/// How one sweep is absorbed.
pub(crate) struct Absorbing {
    /// Whether weak evidence counts.
    pub is_beat: bool,
    /// Whether a confirmed mark with no return casts a shadow.
    pub has_shadows: bool,
    /// With this, its sensor's confirmed marks smear where it has hit nothing.
    pub slip: Option<Growth>,
    /// Whether nothing is taken to be within the minimum range.
    pub is_at_start: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct LocalGrid {
    cell_m: f32,
    /// The column and row, counted from the odometry origin, of the first cell.
    corner: [i32; 2],
    /// What was covered in this stage, and in the last.
    covered: [u64; CELLS],
    covered_before: [u64; CELLS],
    /// What has ever been covered, and the room that the robot had at its start.
    known: [u64; CELLS],
    smear: [u64; CELLS],
    /// The cells that smears have grown from. A smear outlives its mark, since the thing may be anywhere in it.
    seeds: [u64; CELLS],
    /// Those of the first so many sensors are in use.
    marks: [Marks; Robot::MAX_SENSORS],
    sensors: usize,
}

impl LocalGrid {
    /// A grid that is of no use until it is [reset](Self::reset).
    pub const BLANK: Self = Self {
        cell_m: 0.0,
        corner: [0; 2],
        covered: [0; _],
        covered_before: [0; _],
        known: [0; _],
        smear: [0; _],
        seeds: [0; _],
        marks: [Marks::NONE; _],
        sensors: 0,
    };

    /// Empties it in place, since it is too large for a board's stack, and centres it on `position`.
    pub fn reset(&mut self, cell_m: f32, sensors: usize, position: Point) {
        (self.cell_m, self.sensors) = (cell_m, sensors);
        self.scroll([CELLS as i32; 2]);
        self.centre_on(position);
    }

    /// Scrolls so that `position` is in the middle.
    pub fn centre_on(&mut self, position: Point) {
        let cell = |x: f32| (libm::roundf(x / self.cell_m) as i32).saturating_sub(CELLS as i32 / 2);
        let corner = [cell(position.x), cell(position.y)];
        let shift = [0, 1].map(|axis| corner[axis].saturating_sub(self.corner[axis]));
        if shift != [0, 0] {
            self.scroll(shift);
            self.corner = corner;
        }
    }

    fn scroll(&mut self, shift: [i32; 2]) {
        let Self { covered, covered_before, known, smear, seeds, .. } = self;
        for rows in [covered, covered_before, known, smear, seeds] {
            scroll(rows, shift);
        }
        let fine_shift = shift.map(|cells| cells.saturating_mul(2));
        self.marks[..self.sensors].iter_mut().for_each(|marks| marks.scroll(fine_shift));
    }

    /// Where a sight's first point is, and its spacing. Its points are the corners of the marks'
    /// cells, and so every second one is the centre of a covered cell.
    pub fn sight_points(&self) -> (Point, f32) {
        (self.origin(), 0.5 * self.cell_m)
    }

    fn origin(&self) -> Point {
        Point::new(self.corner[0] as f32, self.corner[1] as f32) * self.cell_m
    }

    /// The centre of a cell in the bitmap whose cells are `size_m` wide.
    #[inline]
    fn centre(&self, column: usize, row: usize, size_m: f32) -> Point {
        self.origin() + Point::new(column as i32 as f32 + 0.5, row as i32 as f32 + 0.5) * size_m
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
    pub fn cover_under(&mut self, outline: &Footprint, body: Pose, margin_m: f32) {
        let (frame, radius_m) = (body.frame(), outline.turning_radius() + margin_m);
        let middle = (frame.origin - self.origin()).y;
        let row_at = |y_m: f32| ((y_m / self.cell_m) as usize).min(CELLS - 1);
        for row in row_at(middle - radius_m)..=row_at(middle + radius_m) {
            let bare = !self.covered[row] | self.smear[row];
            for column in columns((self.disc(row, frame.origin, radius_m) & bare).into()) {
                let gap_m = outline.gap(frame.to_inner(self.centre(column, row, self.cell_m)));
                self.cover(row, u64::from(gap_m <= margin_m) << column);
            }
        }
    }

    fn cover(&mut self, row: usize, cells: u64) {
        self.covered[row] |= cells;
        self.known[row] |= cells;
        self.smear[row] &= !cells;
    }

    /// Keeps the ground within `radius_m` of `middle` from smearing, without covering it.
    pub fn trust(&mut self, middle: Point, radius_m: f32) {
        for row in 0..CELLS {
            self.known[row] |= self.disc(row, middle, radius_m);
        }
    }

    /// Starts a stage. Coverage from before the last one expires, except within `keep_m` of `near`.
    pub fn begin_stage(&mut self, near: Point, keep_m: f32) {
        for row in 0..CELLS {
            let older = core::mem::replace(&mut self.covered_before[row], self.covered[row]);
            self.covered[row] = (older | self.covered[row]) & self.disc(row, near, keep_m);
        }
    }

    /// Adds what `sensor` saw. `missed` is as in [`Marks::absorb`].
    pub fn absorb(
        &mut self,
        sensor: usize,
        sight: &Sight,
        Absorbing { is_beat, has_shadows, slip, is_at_start }: Absorbing,
        mut missed: impl FnMut(Point),
    ) {
        let ((origin, size_m), mut hidden) = (self.sight_points(), sight.hidden_ends);
        self.marks[sensor].absorb(sight, is_beat, |column, row, evidence| {
            if has_shadows && evidence == Evidence::Dark {
                sight.cast_shadow(column, row, &mut hidden);
            }
            missed(origin + Point::new(column as f32 + 0.5, row as f32 + 0.5) * size_m)
        });
        let disc = sight.blind_disc().filter(|_| !is_at_start);
        let blind: [u64; CELLS] = from_fn(|row| {
            disc.map_or(0, |(at, radius)| self.disc(row, origin + at * size_m, radius * size_m))
        });
        let (mut struck, mut view) = ([0; CELLS], [0; CELLS]);
        sight.halve([&mut struck, &mut view]);
        (0..CELLS).for_each(|row| view[row] = (view[row] | struck[row]) & !blind[row]);
        if let Some(slip) = slip {
            let marked = self.marks[sensor].confirmed();
            let mut near_mark = marked;
            dilate(&mut near_mark, 1);
            // Noise puts marks just beside the hits. But at the edge of the blind disc, a thing
            // that was in view may have slipped inside.
            dilate(&mut struck, 1);
            for row in 0..CELLS {
                let lost = marked[row] & !struck[row] | near_mark[row] & blind[row];
                (self.smear[row], self.seeds[row]) =
                    (self.smear[row] | lost, self.seeds[row] | lost);
            }
            if slip.steps[0] != [0; 2] || slip.spread > 0 || is_beat {
                self.grow_smear(slip, is_beat);
            }
        }
        for (row, (cells, hidden)) in view.iter().zip(&hidden).enumerate() {
            self.cover(row, *cells);
            self.smear[row] |= hidden;
        }
    }

    fn grow_smear(
        &mut self,
        Growth { steps, spread, max_cells, spared_cells }: Growth,
        is_beat: bool,
    ) {
        if let Some(spared_cells) = spared_cells {
            let mut near_known = self.known;
            dilate(&mut near_known, spared_cells);
            for (row, near_known) in near_known.into_iter().enumerate() {
                self.smear[row] |= !self.known[row];
                self.seeds[row] |= !near_known;
            }
        }
        let keep_near = |cells: &mut [u64; CELLS], mut others: [u64; CELLS]| {
            dilate(&mut others, max_cells);
            cells.iter_mut().zip(others).for_each(|(cells, near)| *cells &= near);
        };
        steps.into_iter().for_each(|step| stretch(&mut self.smear, step));
        dilate(&mut self.smear, spread.min(max_cells));
        keep_near(&mut self.smear, self.seeds);
        if is_beat {
            keep_near(&mut self.seeds, self.smear);
        }
    }

    /// The centre of the first set cell in `region` that passes `test`. Points are in the region's
    /// frame. The bitmap has `size` rows.
    #[inline(always)]
    fn find_within(
        &self,
        Region { frame, low, high }: Region,
        size: usize,
        bits: impl Fn(usize) -> u128,
        test: impl Fn(Point) -> bool,
    ) -> Option<Point> {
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
        // Most rows have cells only far to the side. A column to spare allows for rounding.
        let (left, right_end) = lines(middle.x, half.x * cos.abs() + half.y * sin.abs() + 1.0);
        let from = |column: usize| u128::MAX.unbounded_shl(column as u32);
        let between = from(left) & !from(right_end);
        for row in bottom..top {
            let cells = bits(row) & between;
            if cells == 0 {
                continue;
            }
            let [one, other] =
                bands.map(|(half, lean)| lines(middle.x + lean * (row as f32 - middle.y), half));
            let (mut column, end, words) = (one.0.max(other.0), one.1.min(other.1), words(cells));
            while column < end {
                match words[column / 32 % 4] >> (column % 32) {
                    0 => column |= 31,
                    word => {
                        column += word.trailing_zeros() as usize;
                        let centre = first + right * column as f32 + up * row as f32;
                        if column < end && test(centre) {
                            return Some(centre);
                        }
                    }
                }
                column += 1;
            }
        }
        None
    }

    /// Calls `take` with every mark of `sensor`, in the odometry frame.
    #[inline(always)]
    pub fn each_mark(&self, sensor: usize, mut take: impl FnMut(Point)) {
        for (row, cells) in
            (0..POINTS).map(|row| (row, self.marks[sensor].row(row))).filter(|it| it.1 != 0)
        {
            for (first, word) in (0..).step_by(32).zip(words(cells)) {
                for bit in ones(word) {
                    take(self.centre(first + bit, row, 0.5 * self.cell_m));
                }
            }
        }
    }

    /// Removes each mark of `sensor` whose place in the odometry frame passes `test`.
    pub fn forget(&mut self, sensor: usize, test: impl Fn(Point) -> bool) {
        for row in 0..POINTS {
            for column in columns(self.marks[sensor].row(row)) {
                if test(self.centre(column, row, 0.5 * self.cell_m)) {
                    self.marks[sensor].remove(column, row);
                }
            }
        }
    }

    /// The first mark in `region` that passes `test`, and the sensor that made it.
    pub fn find_mark(
        &self,
        region: Region,
        test: impl Fn(Point) -> bool,
    ) -> Option<(usize, Point)> {
        self.marks[..self.sensors].iter().enumerate().find_map(|(sensor, marks)| {
            Some((sensor, self.find_within(region, POINTS, |row| marks.row(row), &test)?))
        })
    }

    /// Whether `place`, in the odometry frame, was once covered and a smear has reached it.
    pub fn is_smeared(&self, place: Point) -> bool {
        let Point { x, y } = (place - self.origin()) * (1.0 / self.cell_m);
        let row = y as usize;
        row < CELLS && (self.smear[row] & self.known[row]).unbounded_shr(x as u32) & 1 == 1
    }

    /// The first cell in `region` that passes `test`, of the uncovered ones next to a covered one.
    /// The bitmap's border counts as uncovered, so this frontier is closed.
    pub fn find_on_frontier(&self, region: Region, test: impl Fn(Point) -> bool) -> Option<Point> {
        let covered = |row: usize| {
            if (1..CELLS - 1).contains(&row) {
                (self.covered[row] | self.covered_before[row])
                    & !self.smear[row]
                    & (u64::MAX >> 2 << 1)
            } else {
                0
            }
        };
        let frontier = |row: usize| {
            let here = covered(row);
            (!here & (here << 1 | here >> 1 | covered(row.wrapping_sub(1)) | covered(row + 1)))
                .into()
        };
        self.find_within(region, CELLS, frontier, test)
    }
}

#[cfg(test)]
mod tests;
