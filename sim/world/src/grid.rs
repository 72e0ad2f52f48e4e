//! An occupancy grid. Everything outside it is solid.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};
use sidestep_types::{Footprint, Frame, Point, Pose};

use crate::shapes::polygon_gap;

/// Square cells that are each solid or free.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    /// The outer corner of the first cell. Rows run along this pose's x axis.
    pub origin: Pose,
    /// The side of a cell.
    pub cell_m: f32,
    /// The cells in a row.
    pub width: usize,
    /// Whether each cell is solid, from the bottom row up. Copies of a grid share them.
    #[serde(serialize_with = "<[bool]>::serialize", deserialize_with = "shared")]
    pub solid: Arc<[bool]>,
}

pub(crate) fn shared<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Arc<[T]>, D::Error> {
    Vec::deserialize(deserializer).map(Arc::from)
}

impl Grid {
    /// The number of rows.
    pub fn height(&self) -> usize {
        self.solid.len() / self.width
    }

    fn is_solid(&self, column: i64, row: i64) -> bool {
        let inside = (0..self.width as i64).contains(&column) && row >= 0;
        !inside
            || self
                .solid
                .get(row as usize * self.width + column as usize)
                .is_none_or(|&solid| solid)
    }

    pub(crate) fn corners(&self) -> [Point; 4] {
        let (x, y) = (self.width as f32 * self.cell_m, self.height() as f32 * self.cell_m);
        [(0.0, 0.0), (x, 0.0), (x, y), (0.0, y)]
            .map(|(x, y)| self.origin.frame().to_outer(Point::new(x, y)))
    }

    /// The column and row of a point in the grid's own frame. Far points stop just outside.
    fn cell_of(&self, point: Point) -> [i64; 2] {
        let index =
            |x: f32, count: usize| ((x / self.cell_m).floor() as i64).clamp(-1, count as i64);
        [index(point.x, self.width), index(point.y, self.height())]
    }

    /// `frame`, as seen from the grid's origin.
    pub(crate) fn localise(&self, frame: Frame) -> Frame {
        let grid = self.origin.frame();
        let turn = Frame { origin: Point::default(), ..grid };
        Frame { origin: grid.to_inner(frame.origin), heading: turn.to_inner(frame.heading) }
    }

    pub(crate) fn clearance(&self, footprint: Footprint, body: Frame, at_most_m: f32) -> f32 {
        let body = self.localise(body);
        let [column, row] = self.cell_of(body.origin);
        if self.is_solid(column, row) {
            return 0.0;
        }
        let reach = Point::new(1.0, 1.0) * (footprint.turning_radius() + at_most_m);
        let (low, high) = (self.cell_of(body.origin - reach), self.cell_of(body.origin + reach));
        let mut nearest = at_most_m;
        for row in low[1]..=high[1] {
            for column in (low[0]..=high[0]).filter(|&column| self.is_solid(column, row)) {
                let at =
                    |x: f32, y: f32| Point::new(column as f32 + x, row as f32 + y) * self.cell_m;
                if footprint.gap(body.to_inner(at(0.5, 0.5))) - self.cell_m < nearest {
                    let square = [at(0.0, 0.0), at(1.0, 0.0), at(1.0, 1.0), at(0.0, 1.0)];
                    nearest = nearest.min(polygon_gap(footprint, body, &square));
                }
            }
        }
        nearest
    }

    /// Casts a ray in the grid's own frame to the first solid cell, as Amanatides and Woo do.
    pub(crate) fn cast(
        &self,
        from: Point,
        direction: Point,
        reach_m: f32,
    ) -> Option<(f32, [i64; 2])> {
        let [column, row] = self.cell_of(from);
        let mut x = Crossings::new(self.cell_m, column, from.x, direction.x);
        let mut y = Crossings::new(self.cell_m, row, from.y, direction.y);
        let mut distance_m = 0.0;
        while !self.is_solid(x.line, y.line) {
            // A mapped surface is rough at the scale of its cells, so it echoes at any angle.
            distance_m = if y.exits_m[0] < x.exits_m[0] { y.step() } else { x.step() };
            if distance_m >= reach_m {
                return None;
            }
        }
        Some((distance_m.max(0.0), [x.line, y.line]))
    }
}

/// A ray's way through the columns of a grid, or through its rows.
struct Crossings {
    cell_m: f32,
    from_m: f32,
    direction: f32,
    /// The one that it is in.
    line: i64,
    /// How far along the ray it leaves that, and the next. A step so need not wait for a division.
    exits_m: [f32; 2],
}

impl Crossings {
    #[inline]
    fn new(cell_m: f32, line: i64, from_m: f32, direction: f32) -> Self {
        let mut crossings = Self { cell_m, from_m, direction, line, exits_m: [f32::INFINITY; 2] };
        if direction != 0.0 {
            crossings.exits_m = [crossings.exit_m(line), crossings.exit_m(line + crossings.sign())];
        }
        crossings
    }

    #[inline]
    fn sign(&self) -> i64 {
        if self.direction > 0.0 { 1 } else { -1 }
    }

    #[inline]
    fn exit_m(&self, line: i64) -> f32 {
        let wall_m = line.wrapping_add(i64::from(self.direction > 0.0)) as f32 * self.cell_m;
        (wall_m - self.from_m) / self.direction
    }

    /// Enters the next line, and returns how far along the ray that is.
    #[inline]
    fn step(&mut self) -> f32 {
        let [exit_m, next_m] = self.exits_m;
        self.line = self.line.wrapping_add(self.sign());
        self.exits_m = [next_m, self.exit_m(self.line.wrapping_add(self.sign()))];
        exit_m
    }
}
