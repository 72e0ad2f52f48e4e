//! The occupancy map: a sparse square grid round the robot, which stores only occupied cells.
//!
//! Each holds a *mark*: the mean of its hits, which is finer than the cell. A mark gains weight
//! when it is hit, and is removed once scans have seen past it. That clears moved objects, spurious
//! ranges, and walls duplicated by drift. Space with no mark is passable, whether empty or unknown.

use std::ops::Range;

use sidestep_types::Point;

use crate::scan_view::ScanView;
use crate::{KnownMap, seconds_since};

/// The cells along a tile's side, and the tiles along the map's.
pub(crate) const TILE_CELLS: usize = 32;
pub(crate) const TILES: usize = 64;
/// The maximum marks in a tile. Half of its cells are far more than even noisy walls fill.
const MAX_MARKS: usize = TILE_CELLS * TILE_CELLS / 2;
/// The map is recentred when the robot comes within this many tiles of its edge.
const RIM_TILES: usize = 6;
/// A hit adds 1 to a mark's weight, up to this, and a scan that sees past it takes [`MISS`] away.
const MAX_WEIGHT: u8 = 6;
const MISS: u8 = 2;
/// A mark whose hits span this long is static: not part of a moving object.
const STATIC_S: f32 = 0.8;
/// Beams with no return count only against a mark that is not static, and has had no hit for this long.
const DARK_S: f32 = 1.0;
/// A static one goes once this many scans had no return from it, as where somebody stood in the open.
const MAX_SILENCES: u8 = 60;
/// No scan can disprove what only another sensor finds, so its mark lasts this long instead. One
/// whose hits span less than [`GHOST_S`] may be a ghost of another scan, and lasts only as long.
const UNSCANNED_S: f32 = 120.0;
const GHOST_S: f32 = 0.25;

#[derive(Clone, Copy)]
struct Mark {
    place: Point,
    /// When it was first hit, and last.
    first_hit_ms: u32,
    hit_ms: u32,
    /// Its cell's number within its tile.
    cell: u16,
    weight: u8,
    /// The scans since its last hit whose beams through it had no return.
    silences: u8,
    /// Whether scans see past what is there, as they do through glass.
    is_unscanned: bool,
}

impl Mark {
    fn is_static(&self) -> bool {
        self.is_unscanned || seconds_since(self.first_hit_ms, self.hit_ms).abs() >= STATIC_S
    }
}

pub(crate) struct Map {
    pub cell_m: f32,
    /// The minimum corner, in the world's frame.
    pub corner: Point,
    /// Row by row. The marks of each are in the order of their cells.
    tiles: Vec<Vec<Mark>>,
    /// The tiles that have gained or lost a mark since [`Self::take_changes`].
    changed: Vec<bool>,
}

impl Map {
    /// An empty map, centred on `middle`.
    pub fn new(cell_m: f32, middle: Point) -> Self {
        let half_m = 0.5 * cell_m * (TILES * TILE_CELLS) as f32;
        Self {
            cell_m,
            corner: middle - Point::new(half_m, half_m),
            tiles: vec![Vec::new(); TILES * TILES],
            changed: vec![false; TILES * TILES],
        }
    }

    /// If `position` is near the edge, a new map centred on it with the marks that fit.
    pub fn moved_to(&self, position: Point) -> Option<Self> {
        let inner = (RIM_TILES * TILE_CELLS) as f32..((TILES - RIM_TILES) * TILE_CELLS) as f32;
        let at = self.in_cells(position);
        if inner.contains(&at.x) && inner.contains(&at.y) {
            return None;
        }
        let mut map = Self::new(self.cell_m, position);
        for mark in self.tiles.iter().flatten() {
            map.hit(mark.place, mark.first_hit_ms, mark.is_unscanned);
            map.hit(mark.place, mark.hit_ms, mark.is_unscanned);
        }
        Some(map)
    }

    fn in_cells(&self, place: Point) -> Point {
        (place - self.corner) * (1.0 / self.cell_m)
    }

    /// The tile and the cell in it that hold `place`, if it is on the map.
    fn locate(&self, place: Point) -> Option<(usize, u16)> {
        let (at, span) = (self.in_cells(place), 0.0..(TILES * TILE_CELLS) as f32);
        (span.contains(&at.x) && span.contains(&at.y)).then(|| {
            let (column, row) = (at.x as usize, at.y as usize);
            let cell = row % TILE_CELLS * TILE_CELLS + column % TILE_CELLS;
            (row / TILE_CELLS * TILES + column / TILE_CELLS, cell as u16)
        })
    }

    /// The tiles that a square of `reach_m` each way from `middle` touches.
    fn tiles_near(&self, middle: Point, reach_m: f32) -> impl Iterator<Item = usize> + use<> {
        let (at, reach) = (self.in_cells(middle), reach_m / self.cell_m);
        let tile = |cells: f32| (cells as usize / TILE_CELLS).min(TILES - 1);
        let span = |at: f32| -> Range<usize> { tile(at - reach)..tile(at + reach) + 1 };
        let columns = span(at.x);
        span(at.y).flat_map(move |row| columns.clone().map(move |column| row * TILES + column))
    }

    /// Every mark within `reach_m` of `middle` along both axes, and some beyond.
    pub fn marks_near(&self, middle: Point, reach_m: f32) -> impl Iterator<Item = Point> {
        self.tiles_near(middle, reach_m).flat_map(|tile| &self.tiles[tile]).map(|mark| mark.place)
    }

    fn mark_at(&self, place: Point) -> Option<&Mark> {
        let (tile, cell) = self.locate(place)?;
        let marks = &self.tiles[tile];
        marks.binary_search_by_key(&cell, |mark| mark.cell).ok().map(|at| &marks[at])
    }

    /// Whether there is a static mark within about half a cell of `place`.
    pub fn is_static(&self, place: Point) -> bool {
        let near = [[0.0, 0.0], [-0.5, -0.5], [0.5, -0.5], [-0.5, 0.5], [0.5, 0.5]];
        let mut near = near.into_iter().map(|[x, y]| place + Point::new(x, y) * self.cell_m);
        near.any(|place| self.mark_at(place).is_some_and(Mark::is_static))
    }

    /// Marks `place`. If it `is_unscanned`, no scan will remove it.
    pub fn hit(&mut self, place: Point, now_ms: u32, is_unscanned: bool) {
        let Some((tile, cell)) = self.locate(place) else { return };
        let marks = &mut self.tiles[tile];
        match marks.binary_search_by_key(&cell, |mark| mark.cell) {
            Ok(at) => {
                let mark = &mut marks[at];
                mark.weight = MAX_WEIGHT.min(mark.weight + u8::from(mark.hit_ms != now_ms));
                mark.place = mark.place + (place - mark.place) * (1.0 / f32::from(mark.weight + 1));
                (mark.hit_ms, mark.is_unscanned, mark.silences) = (now_ms, is_unscanned, 0);
            }
            Err(at) if marks.len() < MAX_MARKS => {
                marks.insert(
                    at,
                    Mark {
                        place,
                        first_hit_ms: now_ms,
                        hit_ms: now_ms,
                        cell,
                        weight: 1,
                        silences: 0,
                        is_unscanned,
                    },
                );
                self.changed[tile] = true;
            }
            Err(_) => {}
        }
    }

    /// Marks the surfaces of `known` as static. Scans remove those too, where they see past them.
    pub fn add_known(&mut self, known: &KnownMap) {
        for &edge in &known.edges {
            [0, (1e3 * STATIC_S) as u32 + 1]
                .into_iter()
                .for_each(|time_ms| self.hit(edge, time_ms, false));
        }
    }

    /// Marks `hits`, and lowers the weight of the marks that `view` saw past, out to `reach_m`.
    pub fn absorb(&mut self, view: &ScanView, hits: impl Iterator<Item = Point>, reach_m: f32) {
        hits.for_each(|place| self.hit(place, view.time_ms, false));
        let tolerance_m = 0.5 * self.cell_m;
        self.retain_near(view.sensor.origin, reach_m, |mark| {
            if mark.is_unscanned {
                let is_real = seconds_since(mark.first_hit_ms, mark.hit_ms) >= GHOST_S;
                let life_s = if is_real { UNSCANNED_S } else { GHOST_S };
                return seconds_since(mark.hit_ms, view.time_ms) < life_s;
            }
            if mark.hit_ms != view.time_ms && view.sees_past(mark.place, tolerance_m, 0.0) {
                let is_lapsed = mark.silences == MAX_SILENCES
                    || !mark.is_static() && seconds_since(mark.hit_ms, view.time_ms) > DARK_S;
                if is_lapsed || !view.doubts(mark.place) {
                    mark.weight = mark.weight.saturating_sub(MISS);
                } else {
                    mark.silences += 1;
                }
            }
            mark.weight > 0
        });
    }

    /// Removes the marks within `radius_m` of `middle` that are not static.
    pub fn forget_recent(&mut self, middle: Point, radius_m: f32) {
        self.retain_near(middle, radius_m, |mark| {
            mark.is_static() || (mark.place - middle).norm() > radius_m
        });
    }

    /// Removes the marks that are not static, and have not been hit for `age_s`.
    pub fn forget_transient(&mut self, now_ms: u32, age_s: f32) {
        self.retain_near(self.corner, f32::INFINITY, |mark| {
            mark.is_static() || seconds_since(mark.hit_ms, now_ms) < age_s
        });
    }

    /// Removes the marks further than `radius_m` from `middle`.
    pub fn forget_beyond(&mut self, middle: Point, radius_m: f32) {
        self.retain_near(middle, f32::INFINITY, |mark| (mark.place - middle).norm() <= radius_m);
    }

    fn retain_near(
        &mut self,
        middle: Point,
        reach_m: f32,
        mut keep: impl FnMut(&mut Mark) -> bool,
    ) {
        for tile in self.tiles_near(middle, reach_m) {
            let before = self.tiles[tile].len();
            self.tiles[tile].retain_mut(&mut keep);
            self.changed[tile] |= self.tiles[tile].len() != before;
        }
    }

    /// Flags the tile at `place` as changed.
    pub fn touch(&mut self, place: Point) {
        if let Some((tile, _)) = self.locate(place) {
            self.changed[tile] = true;
        }
    }

    /// The column and row of each tile that has changed since the last call.
    pub fn take_changes(&mut self) -> Vec<[usize; 2]> {
        let changed = self.changed.iter_mut().map(std::mem::take).enumerate();
        changed.filter(|&(_, is)| is).map(|(tile, _)| [tile % TILES, tile / TILES]).collect()
    }
}
