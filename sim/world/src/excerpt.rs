//! Parts of a large world: what a robot can meet from one place, and what a drawing can hold.

use sidestep_types::{Point, Pose};

use crate::shapes::distance_to_side;
use crate::{Circle, Grid, Mover, People, Polygon, World};

/// A drawing has at most this many circles and sides of polygons, and this many movers.
const MAX_DRAWN_SHAPES: usize = 20_000;
const MAX_DRAWN_MOVERS: usize = 100;
/// A shape's distance from a drive is measured at this many of the drive's places.
const MAX_MEASURED_PLACES: usize = 32;

/// The fixed obstacles of a world, or as many of them as a drawing can hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    /// The obstacles. Of a polygon that is not there whole, some sides may be there as walls.
    pub world: World,
    /// Whether any were left out, or a map's cells were merged.
    pub is_partial: bool,
}

impl World {
    /// The world without its people, and the circles and polygons that are sure to be further than
    /// `reach_m` from `centre`. Rays and gaps within that reach have the same bits in both.
    pub fn around(&self, centre: Point, reach_m: f32) -> Self {
        let is_near = |(low, high): (Point, Point)| {
            let outside = [low - centre, centre - high];
            outside.iter().all(|by| by.x <= reach_m && by.y <= reach_m)
        };
        let circles = self.circles.iter().filter(|circle| {
            let corner = Point::new(circle.radius_m, circle.radius_m);
            is_near((circle.centre - corner, circle.centre + corner))
        });
        let polygons = (self.polygons.iter())
            .filter(|polygon| Point::bounds(polygon.corners.iter().copied()).is_some_and(is_near));
        Self {
            circles: circles.copied().collect(),
            polygons: polygons.cloned().collect(),
            movers: self.movers.clone(),
            people: People::default(),
            grid: self.grid.clone(),
        }
    }

    /// What to draw of a drive through `places`: the shapes that are nearest to those, and a map of
    /// at most `max_cells` a side that covers them.
    ///
    /// # Panics
    /// If there are no `places`.
    pub fn excerpt(&self, places: &[Point], max_cells: usize) -> Excerpt {
        let grid = self.grid.as_ref().map(|grid| grid.window(places, max_cells));
        let count = self.circles.len() + self.polygons.iter().flat_map(Polygon::sides).count();
        let (circles, polygons) = match count > MAX_DRAWN_SHAPES {
            true => self.nearest_shapes(places),
            false => (self.circles.clone(), self.polygons.clone()),
        };
        let cells = |grid: &Option<Grid>| grid.as_ref().map(|grid| grid.solid.len());
        let is_partial = count > MAX_DRAWN_SHAPES || cells(&grid) != cells(&self.grid);
        Excerpt { world: Self { circles, polygons, grid, ..Self::default() }, is_partial }
    }

    /// The movers to draw at `time_s`: all, or those that are nearest to `place`.
    pub fn drawn_movers(&self, place: Point, time_s: f64) -> Vec<&Mover> {
        let mut movers: Vec<&Mover> = self.movers.iter().collect();
        if movers.len() > MAX_DRAWN_MOVERS {
            // Floats that are not negative have the order of their bits.
            movers.sort_by_cached_key(|mover| (mover.at(time_s).centre - place).norm().to_bits());
            movers.truncate(MAX_DRAWN_MOVERS);
        }
        movers
    }

    fn nearest_shapes(&self, places: &[Point]) -> (Vec<Circle>, Vec<Polygon>) {
        // The last place is among them, since a collision happens there.
        let stride = places.len().div_ceil(MAX_MEASURED_PLACES);
        let places = || places.iter().rev().step_by(stride).copied();
        let to_circle = |circle: &Circle| {
            let gaps_m = places().map(|place| (place - circle.centre).norm() - circle.radius_m);
            gaps_m.fold(f32::INFINITY, f32::min)
        };
        let to_side =
            |side| places().map(|place| distance_to_side(place, side)).fold(f32::MAX, f32::min);
        let sides = self.polygons.iter().flat_map(Polygon::sides);
        let gaps_m = self.circles.iter().map(to_circle).chain(sides.map(to_side));
        let mut ranked: Vec<(f32, u32)> = gaps_m.zip(0..).collect();
        let mut is_kept = vec![false; ranked.len()];
        let (nearest, ..) =
            ranked.select_nth_unstable_by(MAX_DRAWN_SHAPES, |a, b| a.0.total_cmp(&b.0));
        nearest.iter().for_each(|&(_, index)| is_kept[index as usize] = true);

        let mut is_kept = is_kept.into_iter();
        let mut next_is_kept = || is_kept.next() == Some(true);
        let circles = self.circles.iter().copied().filter(|_| next_is_kept()).collect();
        let mut polygons = Vec::new();
        for polygon in &self.polygons {
            let kept: Vec<_> = polygon.sides().filter(|_| next_is_kept()).collect();
            if kept.len() == polygon.corners.len() {
                polygons.push(polygon.clone());
            } else {
                polygons.extend(kept.into_iter().map(|(from, to)| Polygon {
                    corners: vec![from, to],
                    surface: polygon.surface,
                }));
            }
        }
        (circles, polygons)
    }
}

impl Grid {
    /// At most `max_cells` a side, centred on `places`. If those span more, squares of cells are
    /// merged, and each is solid if any of its cells is.
    fn window(&self, places: &[Point], max_cells: usize) -> Self {
        let (frame, size) = (self.origin.frame(), [self.width, self.height()]);
        if size[0].max(size[1]) <= max_cells {
            return self.clone();
        }
        let cells = places.iter().map(|&place| frame.to_inner(place) * (1.0 / self.cell_m));
        let (low, high) = Point::bounds(cells).expect("there are places");
        let [low, high] = [low, high]
            .map(|Point { x, y }| [(x as usize).min(size[0]), (y as usize).min(size[1])]);
        let merged = (high[0] - low[0]).max(high[1] - low[1]).div_ceil(max_cells).max(1);
        let [columns, rows] = [0, 1].map(|axis| {
            let length = (max_cells * merged).min(size[axis]);
            let first = low[axis].midpoint(high[axis]).saturating_sub(length / 2);
            let first = first.min(size[axis] - length);
            first..first + length
        });

        let width = columns.len().div_ceil(merged);
        let mut solid = vec![false; width * rows.len().div_ceil(merged)];
        for (index, row) in rows.clone().enumerate() {
            let squares = self.solid[row * self.width..][columns.clone()].chunks(merged);
            for (cell, square) in solid[index / merged * width..].iter_mut().zip(squares) {
                *cell |= square.contains(&true);
            }
        }
        let corner = Point::new(columns.start as f32, rows.start as f32) * self.cell_m;
        let origin = self.origin.then(Pose::new(corner.x, corner.y, 0.0));
        Self { origin, cell_m: self.cell_m * merged as f32, width, solid: solid.into() }
    }
}
