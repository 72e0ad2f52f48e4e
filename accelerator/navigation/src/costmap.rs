//! The costmap: traversal costs from a distance field over the whole map, at half its resolution.

use sidestep_types::Point;

use crate::map::{Map, TILE_CELLS, TILES};
use crate::model::Model;

/// The squares along a tile's side, and along the costmap's. A square is two by two cells.
const TILE_SQUARES: usize = TILE_CELLS / 2;
pub(crate) const SQUARES: usize = TILES * TILE_SQUARES;
/// The weight of open ground.
pub(crate) const OPEN: u32 = 8;
/// Ground is open this many turning radii from any mark.
const OPEN_RADII: f32 = 2.2;
/// The cost multiplier where the robot can turn with this many turning radii to spare, and where it
/// can only just pass. That is high, since noise or a skid can wedge it there.
const SPARE_RADII: f32 = 0.2;
const SNUG: f32 = 2.0;
pub(crate) const TIGHT: u32 = 40;
/// The clearance needed to pass, as a share of the way from half its width to its turning radius.
const PASSING_SHARE: f32 = 0.3;

pub(crate) struct Costmap {
    pub square_m: f32,
    pub corner: Point,
    open_m: f32,
    /// Each square's proximity to obstacles, row by row, from 0 on open ground to 255 on a mark.
    proximity: Vec<u8>,
    weights: [u16; 256],
    /// The lethal proximity: at or above it, the robot does not fit.
    pub blocked: u8,
    /// The bounding box, in columns and rows, of the squares that have been near marks.
    pub extent: Option<[[usize; 2]; 2]>,
}

impl Costmap {
    /// Open ground under all of `map`.
    pub fn new(model: &Model, map: &Map) -> Self {
        let square_m = 2.0 * map.cell_m;
        // A route runs through the squares' centres, which may be offset from a gap's centre.
        let margin_m = model.margin_m - 0.2 * square_m;
        let snug_m = (1.0 + SPARE_RADII) * model.radius_m + model.margin_m;
        let tight_m =
            model.half_width_m + PASSING_SHARE * (model.radius_m - model.half_width_m) + margin_m;
        let open_m = (OPEN_RADII * model.radius_m + model.base.margin_m).max(snug_m + square_m);
        let weight = |proximity: usize| {
            let room_m = open_m * (1.0 - proximity as f32 / 255.0);
            let near = ((open_m - room_m) / (open_m - snug_m)).min(1.0);
            let squeezed = ((snug_m - room_m) / (snug_m - tight_m)).clamp(0.0, 1.0);
            let times =
                1.0 + (SNUG - 1.0) * near * near + (TIGHT as f32 - SNUG) * squeezed * squeezed;
            (OPEN as f32 * times).round() as u16
        };
        Self {
            square_m,
            corner: map.corner,
            open_m,
            proximity: vec![0; SQUARES * SQUARES],
            weights: std::array::from_fn(weight),
            blocked: (255.0 * (1.0 - tight_m / open_m)) as u8,
            extent: None,
        }
    }

    #[inline]
    pub fn proximity(&self, square: usize) -> u8 {
        self.proximity[square]
    }

    #[inline]
    pub fn weight(&self, proximity: u8) -> u32 {
        self.weights[usize::from(proximity)].into()
    }

    /// The column and row of the square that is nearest to `place`.
    pub fn square_at(&self, place: Point) -> [usize; 2] {
        let at = (place - self.corner) * (1.0 / self.square_m);
        [at.x, at.y].map(|squares| (squares as usize).min(SQUARES - 1))
    }

    /// Updates the tiles that have changed in `map`. Each of `blockages` counts as a mark.
    pub fn refresh(&mut self, map: &mut Map, blockages: &[Point]) {
        let near = |at: usize| at.saturating_sub(1)..(at + 2).min(TILES);
        let mut stale: Vec<[usize; 2]> = (map.take_changes().into_iter())
            .flat_map(|[column, row]| {
                near(row).flat_map(move |y| near(column).map(move |x| [x, y]))
            })
            .collect();
        stale.sort_unstable();
        stale.dedup();
        for tile in stale {
            let first = tile.map(|tiles| tiles * TILE_SQUARES);
            let last = first.map(|first| first + TILE_SQUARES - 1);
            let [low, high] = self.extent.unwrap_or([first, last]);
            self.extent = Some([
                [0, 1].map(|axis| low[axis].min(first[axis])),
                [0, 1].map(|axis| high[axis].max(last[axis])),
            ]);
            self.redraw(first, map, blockages);
        }
    }

    /// Recomputes the tile whose first square is at this column and row.
    fn redraw(&mut self, [column, row]: [usize; 2], map: &Map, blockages: &[Point]) {
        let half = 0.5 * TILE_SQUARES as f32;
        let middle =
            self.corner + Point::new(column as f32 + half, row as f32 + half) * self.square_m;
        let offsets_m: [f32; TILE_SQUARES] =
            std::array::from_fn(|at| (at as f32 + 0.5 - half) * self.square_m);
        let (reach_m, open_m2) = (half * self.square_m + self.open_m, self.open_m * self.open_m);
        let mut nearest_m2 = [[open_m2; TILE_SQUARES]; TILE_SQUARES];
        for mark in map.marks_near(middle, reach_m).chain(blockages.iter().copied()) {
            let Point { x, y } = mark - middle;
            if x.abs() > reach_m || y.abs() > reach_m {
                continue;
            }
            let across_m2 = offsets_m.map(|offset_m| (offset_m - x) * (offset_m - x));
            for (line, offset_m) in nearest_m2.iter_mut().zip(offsets_m) {
                let up_m2 = (offset_m - y) * (offset_m - y);
                if up_m2 < open_m2 {
                    for (least, across_m2) in line.iter_mut().zip(across_m2) {
                        *least =
                            if across_m2 + up_m2 < *least { across_m2 + up_m2 } else { *least };
                    }
                }
            }
        }
        for (up, line) in nearest_m2.iter().enumerate() {
            let squares = &mut self.proximity[(row + up) * SQUARES + column..];
            for (proximity, room_m2) in squares.iter_mut().zip(line) {
                *proximity = (255.0 * (1.0 - room_m2.sqrt() / self.open_m)) as u8;
            }
        }
    }
}
