//! The surfaces that scans are matched to: one point in each cell of a grid that wraps at its edges.
//!
//! A cell holds its point's own coordinates, so one from a whole grid's side away is simply too far
//! to match, and is overwritten. That bounds the memory with no scrolling.
//!
//! A point is *settled* once it has been hit in the same place for a while. One that is not may be
//! on something that moves, so it counts for less, and is soon forgotten.

use sidestep_types::Point;

use super::cloud::Surfel;

pub(super) const CELL_M: f32 = 0.15;
/// A point settles after hits that span this long, where it may move and where it seems still. The
/// former starts again at a hit this far off it. Until then it lasts this long after the first.
const SETTLING_MS: [u32; 2] = [1000, 500];
const STILL_M: f32 = 0.05;
const UNSETTLED_LIFE_MS: u32 = 2000;
/// A point is the mean of its first so many hits, so that it does not follow the pose's error.
const MAX_HITS: u8 = 24;
/// A point is forgotten after this much travel with no hit. A longer loop would come back too far
/// out to match it, and so see every wall twice.
const LIFE_M: f32 = 40.0;
/// After this much, it gives way to the other side of its post.
const PASSED_M: f32 = 0.3;

/// When something happens: by the clock, and by how far the robot has come.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct When {
    pub time_ms: u32,
    pub travel_m: f32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    pub point: Point,
    /// The normal of its last hit, to a byte.
    facing: [i8; 2],
    hits: u8,
    pub is_settled: bool,
    pub born: When,
    hit_m: f32,
}

impl Cell {
    fn is_alive(&self, now: When) -> bool {
        match self.is_settled {
            true => now.travel_m - self.hit_m < LIFE_M,
            false => {
                self.hits > 0 && now.time_ms.wrapping_sub(self.born.time_ms) < UNSETTLED_LIFE_MS
            }
        }
    }

    fn faces(&self, normal: Point) -> bool {
        normal.dot(Point::new(self.facing[0].into(), self.facing[1].into())) > 0.0
    }
}

pub(super) struct Surfaces {
    /// As many as each has cells, which is a power of two. A row is empty until it is first hit.
    rows: Vec<Vec<Cell>>,
    pub now: When,
}

impl Surfaces {
    /// An empty grid with room for a square whose side is `side_m`.
    pub fn new(side_m: f32) -> Self {
        let side = ((side_m / CELL_M) as usize + 4).next_power_of_two();
        Self { rows: vec![Vec::new(); side], now: When::default() }
    }

    pub fn clear(&mut self) {
        self.rows.iter_mut().for_each(Vec::clear);
    }

    /// The column and row for a surface, before wrapping. It is taken from a little in front, so that
    /// the two faces of a thin wall have cells of their own.
    #[inline]
    fn index(point: Point, normal: Point) -> [usize; 2] {
        let at = point * (1.0 / CELL_M) + normal * 0.5;
        [at.x, at.y].map(|cells| (cells as i32).wrapping_sub(i32::from(cells < 0.0)) as usize)
    }

    /// Adds a hit. One that `is_settled` needs no others.
    pub fn hit(&mut self, Surfel { point, normal, seems_still, .. }: Surfel, is_settled: bool) {
        let (side, now, [column, row]) = (self.rows.len(), self.now, Self::index(point, normal));
        let row = &mut self.rows[row & (side - 1)];
        row.resize(side, Cell::default());
        let cell = &mut row[column & (side - 1)];
        let offset = point - cell.point;
        let facing = [normal.x, normal.y].map(|it| (100.0 * it) as i8);
        let is_passed = !cell.faces(normal) && now.travel_m - cell.hit_m > PASSED_M;
        if !cell.is_alive(now) || is_passed || offset.dot(offset) > 9.0 * CELL_M * CELL_M {
            *cell = Cell { point, facing, hits: 1, is_settled, born: now, hit_m: now.travel_m };
        } else if cell.faces(normal) {
            if !cell.is_settled && !seems_still && offset.dot(normal).abs() > STILL_M {
                cell.born = now;
            }
            if cell.hits < MAX_HITS {
                cell.hits += 1;
                cell.point = cell.point + offset * (1.0 / f32::from(cell.hits));
            }
            cell.is_settled |= now.time_ms.wrapping_sub(cell.born.time_ms)
                >= SETTLING_MS[usize::from(seems_still)];
            (cell.facing, cell.hit_m) = (facing, now.travel_m);
        }
    }

    /// The nearest point within a cell or two that faces the same way as `normal`.
    #[inline]
    pub fn nearest(&self, point: Point, normal: Point) -> Option<&Cell> {
        let (mask, [column, row]) = (self.rows.len() - 1, Self::index(point, normal));
        let (mut nearest, mut least_m2) = (None, 9.0 * CELL_M * CELL_M);
        for up in [0, 1, mask] {
            let cells = &self.rows[row.wrapping_add(up) & mask];
            for right in [0, 1, mask] {
                let Some(cell) = cells.get(column.wrapping_add(right) & mask) else { break };
                let square_m2 = (cell.point - point).dot(cell.point - point);
                if square_m2 < least_m2 && cell.faces(normal) && cell.is_alive(self.now) {
                    (nearest, least_m2) = (Some(cell), square_m2);
                }
            }
        }
        nearest
    }
}
