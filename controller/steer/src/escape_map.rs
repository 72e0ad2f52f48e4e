//! A coarse bitmap of where the sectors have found obstacles, which scrolls with the robot.
//!
//! It is aligned to the odometry frame. A *spot* is a place in cells from its corner, and a *cell* is an index,
//! row by row. What has not been seen counts as free, and so does what is seen to move. Marks that drift or a
//! passer-by has left behind are erased once the sectors reach past them.

use sidestep_types::{Footprint, Frame, Point, Range, SECTORS, Sector, Senses, wrap_angle};

use crate::bitmap::ones;
use crate::quick_bearing;

/// The cells along a side.
pub(crate) const SIDE: usize = 96;
pub(crate) const ROW_BYTES: usize = SIDE / 8;
/// The cells this near to an edge are not used, so that every other has all its neighbours.
pub(crate) const BORDER: usize = 2;
/// It scrolls to keep the robot this many cells from every edge, and no sooner, so that it forgets little.
pub(crate) const MARGIN: f32 = 20.0;

/// What a route pays to enter a cell whose nearest mark is 1, √2, 2, √5 or √8 cells away. A step costs 5.
/// So it goes far round to avoid a gap in which the robot could not turn.
pub(crate) const TOUCHING: u32 = 300;
pub(crate) const TIGHT: u32 = 60;
pub(crate) const CRAMPED: u32 = 16;
pub(crate) const NEAR: u32 = 8;
pub(crate) const ROOMY: u32 = 2;
/// The toll of a marked cell, or of one with marks on opposite sides.
pub(crate) const BLOCKED: u32 = 1000;

/// The bits of a neighbourhood of 5 × 5 cells that are at this squared distance from its middle.
pub(crate) const fn ring(squared: i32) -> u32 {
    let (mut bits, mut bit) = (0, 0);
    while bit < 25 {
        let (x, y) = (bit % 5 - 2, bit / 5 - 2);
        bits |= ((x * x + y * y == squared) as u32) << bit;
        bit += 1;
    }
    bits
}

/// In such a neighbourhood: the three cells to the left of the middle, and the three below it.
pub(crate) const LEFT: u32 = 1 << 6 | 1 << 11 | 1 << 16;
pub(crate) const BELOW: u32 = 7 << 6;

#[derive(Clone, Debug)]
pub(crate) struct EscapeMap {
    origin: Point,
    pub cell_m: f32,
    /// A bit for each cell. The spare byte lets any be read as half of a pair.
    marks: [u8; SIDE * ROW_BYTES + 1],
}

/// The cell at `spot`, unless that is on the border or beyond it.
#[inline]
pub(crate) fn cell_at(spot: Point) -> Option<usize> {
    let [x, y] = [spot.x, spot.y].map(|along| along as u32 as usize);
    (is_inner(x) && is_inner(y)).then(|| y * SIDE + x)
}

#[inline]
pub(crate) fn is_inner(line: usize) -> bool {
    (BORDER..SIDE - BORDER).contains(&line)
}

/// The spot in the middle of `cell`.
#[inline]
pub(crate) fn middle(cell: usize) -> Point {
    Point::new((cell % SIDE) as u32 as f32 + 0.5, (cell / SIDE) as u32 as f32 + 0.5)
}

impl EscapeMap {
    /// A map that is of no use until it is [reset](Self::reset).
    pub const BLANK: Self = Self { origin: Point::new(0.0, 0.0), cell_m: 0.0, marks: [0; _] };

    /// Empties it, and puts `centre` in the middle.
    pub fn reset(&mut self, cell_m: f32, centre: Point) {
        let half_m = 0.5 * SIDE as f32 * cell_m;
        (self.origin, self.cell_m) = (centre - Point::new(half_m, half_m), cell_m);
        self.erase();
    }

    pub fn erase(&mut self) {
        self.marks.fill(0);
    }

    #[inline]
    pub fn spot(&self, place: Point) -> Point {
        (place - self.origin) * (1.0 / self.cell_m)
    }

    #[inline]
    pub fn place(&self, spot: Point) -> Point {
        self.origin + spot * self.cell_m
    }

    /// Scrolls by whole bytes until `place` is [`MARGIN`] from the edges. Returns whether it had to.
    pub fn follow(&mut self, place: Point) -> bool {
        let spot = self.spot(place);
        let bytes = |cells: f32| ((cells + 8.0) as u32 / 8) as i32;
        let [right, up] =
            [spot.x, spot.y].map(|at| bytes(at - (SIDE as f32 - MARGIN)) - bytes(MARGIN - at));
        if [right, up] == [0, 0] {
            return false;
        }
        self.origin = self.place(Point::new(right as f32, up as f32) * 8.0);
        let is_upward = up > 0 || up == 0 && right > 0;
        for count in 0..SIDE * ROW_BYTES {
            let to = if is_upward { count } else { SIDE * ROW_BYTES - 1 - count };
            let column = (to % ROW_BYTES).wrapping_add_signed(right as isize);
            let row = (to / ROW_BYTES).wrapping_add_signed(8 * up.clamp(-99, 99) as isize);
            let is_kept = column < ROW_BYTES && row < SIDE;
            self.marks[to] = if is_kept { self.marks[row * ROW_BYTES + column] } else { 0 };
        }
        true
    }

    #[inline]
    pub fn set(&mut self, spot: Point, is_marked: bool) {
        if let Some(cell) = cell_at(spot) {
            let (byte, bit) = (&mut self.marks[cell / 8], 1 << (cell % 8));
            *byte = if is_marked { *byte | bit } else { *byte & !bit };
        }
    }

    /// Takes what the `senses` of a robot at `body` show within a gap of `reach_m`. To save time it erases
    /// only in the odd rows or the even ones, as `parity` says.
    pub fn observe(
        &mut self,
        (footprint, radius_m): (&Footprint, f32),
        body: Frame,
        senses: Senses,
        (reach_m, parity): (f32, usize),
    ) {
        let per_m = 1.0 / self.cell_m;
        let reach = (reach_m * per_m + 0.5) as u32 as usize;
        let body = Frame { origin: self.spot(body.origin), heading: body.heading };
        // How many cells each sector is free for, and the spot of its obstacle.
        let (mut depths, mut hits) = ([0.0; SECTORS], [Point::default(); SECTORS]);
        for (index, sector) in senses.sectors.iter().enumerate() {
            let gap_m = match sector.range {
                Range::Unknown => continue,
                Range::TooClose => 0.0,
                Range::Distance(gap_m) if gap_m < reach_m => gap_m,
                _ => {
                    depths[index] = reach_m * per_m;
                    continue;
                }
            };
            let (along, far_m) = (Point::toward(sector.bearing_rad), gap_m + radius_m);
            depths[index] = (far_m + (gap_m - footprint.gap(along * far_m))) * per_m;
            if !senses.details[index].is_moving() {
                hits[index] = body.to_outer(along * depths[index]);
            }
        }

        let [x, y] = [body.origin.x, body.origin.y].map(|at| (at as u32 as usize).min(SIDE));
        let bytes = x.saturating_sub(reach) / 8..((x + reach) / 8 + 1).min(ROW_BYTES);
        for row in (y.saturating_sub(reach) & !1 | parity..(y + reach + 1).min(SIDE)).step_by(2) {
            for byte in bytes.clone().map(|column| row * ROW_BYTES + column) {
                for bit in ones(self.marks[byte].into()) {
                    // A mark near the edge of a sector may belong to the next.
                    let mark = body.to_inner(middle(8 * byte + bit));
                    let first =
                        Sector::index_of(wrap_angle(quick_bearing(mark) - 0.5 * Sector::WIDTH_RAD));
                    let [one, next] = [depths[first], depths[(first + 1) % SECTORS]];
                    if mark.norm() < one && mark.norm() < next {
                        self.marks[byte] &= !(1 << bit);
                    }
                }
            }
        }
        hits.into_iter().for_each(|hit| self.set(hit, true));
    }

    /// What a route pays to enter `cell`, which is not on the border.
    #[inline]
    pub fn toll(&self, cell: usize) -> u32 {
        let first = cell - 2 * SIDE - 2;
        let (bytes, mut near) = (&self.marks[first / 8..][..4 * ROW_BYTES + 2], 0);
        for row in 0..5 {
            let pair = u16::from_le_bytes([bytes[row * ROW_BYTES], bytes[row * ROW_BYTES + 1]]);
            near |= (u32::from(pair) >> (first % 8) & 31) << (5 * row);
        }
        let has = |bits: u32| near & bits != 0;
        let spans =
            |one: u32, other: u32| has(one) && has(other) && has((one | other) & const { ring(1) });
        match near {
            0 => 0,
            _ if has(const { ring(0) }) || spans(LEFT, LEFT << 2) || spans(BELOW, BELOW << 10) => {
                BLOCKED
            }
            _ if has(const { ring(1) }) => TOUCHING,
            _ if has(const { ring(2) }) => TIGHT,
            _ if has(const { ring(4) }) => CRAMPED,
            _ if has(const { ring(5) }) => NEAR,
            _ => ROOMY,
        }
    }

    /// Likewise for a spot. Beyond the map it is 0.
    #[inline(never)]
    pub fn toll_at(&self, spot: Point) -> u32 {
        cell_at(spot).map_or(0, |cell| self.toll(cell))
    }

    /// Whether the line between two spots pays at most `max_toll` in each cell, after the first `skipped`.
    pub fn is_open(&self, [from, to]: [Point; 2], skipped: f32, max_toll: u32) -> bool {
        let (length, mut along) = ((to - from).norm(), skipped);
        let step = (to - from) * (1.0 / length);
        while along < length && along < SIDE as f32 {
            if self.toll_at(from + step * along) > max_toll {
                return false;
            }
            along += 1.0;
        }
        true
    }
}
