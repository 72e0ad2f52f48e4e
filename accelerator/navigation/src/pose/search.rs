//! The correlative search for a scan over a whole map: every free cell, at every heading.
//!
//! Each cell scores from 0 to 3 by how near it is to a surface, and a pose by the sum under its
//! points. That fits a byte, so a row of neighbouring poses is one SIMD addition for each point. Only
//! the best pose of each tile is kept for a heading. `search.cu` is the twin of [`best_of_tile`].

#[cfg(feature = "cuda")]
mod cuda;

use std::f32::consts::TAU;

use fearless_simd::{Level, dispatch};
use sidestep_fuzzy::{Backend, DeviceError};
use sidestep_types::{Point, Pose, wrap_angle};

const CELL_M: f32 = 0.1;
/// Points further off than this many cells are left out. One step of heading moves those a cell each way.
const REACH: usize = 80;
const HEADINGS: usize = 256;
const MAX_SCORE: u8 = 3;
const MAX_POINTS: usize = (u8::MAX / MAX_SCORE) as usize;
/// The cells along a tile's side, and the rows that are summed at once.
const TILE: usize = 32;
const BAND: usize = 8;
/// This many of the best poses are given, none within this distance and turn of a better one.
const MAX_POSES: usize = 48;
const APART: [f32; 2] = [0.4, 0.2];

/// A pose's score, and below that the number of its cell in its tile.
type Key = u32;
const CELL_BITS: u32 = (TILE * TILE).ilog2();

/// A map's cells, with room for a point in reach of any tile.
struct Field {
    width: usize,
    scores: Vec<u8>,
    /// 255 where a robot can be, and otherwise 0.
    is_free: Vec<u8>,
    /// The first cell of each tile that has a free one.
    tiles: Vec<u32>,
}

pub(super) struct Search {
    field: Field,
    /// The centre of the first cell.
    corner: Point,
    level: Option<Level>,
    #[cfg(feature = "cuda")]
    cuda: Option<cuda::Cuda>,
}

/// The search for one scan.
pub(super) struct Query {
    points: usize,
    /// For each heading, each point's offset from the cell of the pose.
    offsets: Vec<i32>,
    /// For each heading so far, that of each tile.
    keys: Vec<Key>,
}

/// The plain version, which defines the answer.
fn best_of_tile(field: &Field, first: usize, offsets: &[i32]) -> Key {
    let key = |number: usize| {
        let cell = first + number / TILE * field.width + number % TILE;
        let scores =
            offsets.iter().map(|&offset| field.scores[cell.wrapping_add_signed(offset as isize)]);
        Key::from(scores.sum::<u8>() & field.is_free[cell]) << CELL_BITS | number as Key
    };
    (0..TILE * TILE).map(key).max().unwrap_or(0)
}

#[inline(always)]
fn best_of_tile_by_rows(field: &Field, first: usize, offsets: &[i32]) -> Key {
    let (mut best, width) = (0, field.width);
    for band in (0..TILE).step_by(BAND) {
        let (start, mut sums) = (first + band * width, [[0_u8; TILE]; BAND]);
        for &offset in offsets {
            let scores =
                &field.scores[start.wrapping_add_signed(offset as isize)..][..BAND * width];
            for (sums, scores) in sums.iter_mut().zip(scores.chunks_exact(width)) {
                let scores: &[u8; TILE] = scores.first_chunk().expect("a row is wider than a tile");
                *sums = std::array::from_fn(|column| sums[column].wrapping_add(scores[column]));
            }
        }
        for (row, sums) in sums.iter().enumerate() {
            let is_free = &field.is_free[start + row * width..][..TILE];
            let key = |column: usize| {
                Key::from(sums[column] & is_free[column]) << CELL_BITS
                    | ((band + row) * TILE + column) as Key
            };
            best = (0..TILE).map(key).fold(best, Key::max);
        }
    }
    best
}

impl Search {
    /// For a map with `edges`, whose free ground is within the box from `low` to `high`.
    pub fn new(
        edges: &[Point],
        (low, high): (Point, Point),
        is_free: impl Fn(Point) -> bool,
        backend: Backend,
    ) -> Result<Self, DeviceError> {
        let [columns, rows] =
            [high.x - low.x, high.y - low.y].map(|it| (it / CELL_M) as usize / TILE + 1);
        let (margin, width) = (REACH + 4, columns * TILE + 2 * (REACH + 4));
        let corner = low - Point::new(1.0, 1.0) * (margin as f32 * CELL_M);
        let blank = vec![0; width * (rows * TILE + 2 * margin + 1)];
        let mut field = Field { width, scores: blank.clone(), is_free: blank, tiles: Vec::new() };
        for &edge in edges {
            let at = (edge - corner) * (1.0 / CELL_M);
            for near in 0..25 {
                let [column, row] =
                    [(at.x + 0.5) as usize + near % 5 - 2, (at.y + 0.5) as usize + near / 5 - 2];
                let cells = (at - Point::new(column as f32, row as f32)).norm();
                let score = &mut field.scores[row * width + column];
                *score = (*score)
                    .max([1.0, 1.6, 2.3].iter().filter(|&&limit| cells < limit).count() as u8);
            }
        }
        for tile in 0..rows * columns {
            let first = (margin + tile / columns * TILE) * width + margin + tile % columns * TILE;
            let mut has_room = false;
            for cell in (0..TILE * TILE).map(|number| first + number / TILE * width + number % TILE)
            {
                let place =
                    corner + Point::new((cell % width) as f32, (cell / width) as f32) * CELL_M;
                if is_free(place) && field.scores[cell] < MAX_SCORE {
                    (field.is_free[cell], has_room) = (u8::MAX, true);
                }
            }
            field.tiles.extend(has_room.then_some(first as u32));
        }
        #[cfg(not(feature = "cuda"))]
        if backend == Backend::Cuda {
            return Err(DeviceError::NotBuilt);
        }
        Ok(Self {
            #[cfg(feature = "cuda")]
            cuda: (backend == Backend::Cuda).then(|| cuda::Cuda::new(&field)).transpose()?,
            level: (backend != Backend::Reference).then(Level::new),
            field,
            corner,
        })
    }

    /// Begins a search for `points`, which are in a robot's frame.
    pub fn begin(&self, points: impl Iterator<Item = Point>) -> Query {
        let cells = points.map(|point| point * (1.0 / CELL_M));
        let cells = Vec::from_iter(cells.filter(|point| point.norm() < REACH as f32));
        let (points, mut offsets) = (cells.len().min(MAX_POINTS), Vec::new());
        for heading in (0..HEADINGS).map(|heading| Point::toward(yaw(heading))) {
            offsets.extend((0..points).map(|kept| {
                let Point { x, y } = cells[kept * cells.len() / points].rotated(heading);
                y.round() as i32 * self.field.width as i32 + x.round() as i32
            }));
        }
        Query { points, offsets, keys: Vec::new() }
    }

    /// Tries about `budget` more pairs of a tile and a heading. If that ends the search, it returns the
    /// best poses.
    pub fn advance(
        &self,
        query: &mut Query,
        budget: usize,
    ) -> Result<Option<Vec<Pose>>, DeviceError> {
        let (field, tiles) = (&self.field, self.field.tiles.len());
        if query.points == 0 || tiles == 0 {
            return Ok(Some(Vec::new()));
        }
        let headings = query.offsets.chunks(query.points).skip(query.keys.len() / tiles);
        let headings = headings.take(budget.div_ceil(tiles));
        #[cfg(feature = "cuda")]
        if let Some(cuda) = &self.cuda {
            query
                .keys
                .extend(cuda.run(&Vec::from_iter(headings.flatten().copied()), query.points)?);
            return Ok(self.poses(&query.keys));
        }
        for offsets in headings {
            query.keys.extend(field.tiles.iter().map(|&first| match self.level {
                Some(level) => {
                    dispatch!(level, _ => best_of_tile_by_rows(field, first as usize, offsets))
                }
                None => best_of_tile(field, first as usize, offsets),
            }));
        }
        Ok(self.poses(&query.keys))
    }

    /// The best poses, if `keys` are all there.
    fn poses(&self, keys: &[Key]) -> Option<Vec<Pose>> {
        let Field { width, ref tiles, .. } = self.field;
        let keys = Some(keys).filter(|keys| keys.len() == HEADINGS * tiles.len())?;
        let ranked =
            keys.iter().zip(0..).map(|(&key, index): (_, u64)| u64::from(!key) << 32 | index);
        let mut ranked = Vec::from_iter(ranked);
        let kept = ranked.len().min(32 * MAX_POSES);
        let (best, ..) = ranked.select_nth_unstable(kept - 1);
        best.sort_unstable();
        let mut poses: Vec<Pose> = Vec::new();
        for index in best.iter().map(|&rank| rank as u32 as usize) {
            let number = keys[index] as usize % (TILE * TILE);
            let cell = tiles[index % tiles.len()] as usize + number / TILE * width + number % TILE;
            let Point { x, y } =
                self.corner + Point::new((cell % width) as f32, (cell / width) as f32) * CELL_M;
            let pose = Pose::new(x, y, yaw(index / tiles.len()));
            if poses.len() < MAX_POSES && !poses.iter().any(|&other| is_near(pose, other)) {
                poses.push(pose);
            }
        }
        Some(poses)
    }
}

fn yaw(heading: usize) -> f32 {
    wrap_angle(heading as f32 * (TAU / HEADINGS as f32))
}

/// Whether two poses are the same answer.
pub(super) fn is_near(one: Pose, other: Pose) -> bool {
    (one.position() - other.position()).norm() < APART[0]
        && wrap_angle(one.yaw - other.yaw).abs() < APART[1]
}
