//! Obstacles, and how far a footprint is from them.

use serde::{Deserialize, Serialize};
use sidestep_types::{Footprint, Frame, Point, Pose};

use crate::surface::Tag;
use crate::{Grid, People, Surface};

/// A round obstacle.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Circle {
    /// Its centre.
    pub centre: Point,
    /// Its radius.
    pub radius_m: f32,
    /// What it is like.
    pub surface: Surface,
}

/// A solid polygon. With two corners, it is a thin wall.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Polygon {
    /// Its corners, in either direction.
    pub corners: Vec<Point>,
    /// What it is like.
    pub surface: Surface,
}

/// A round obstacle that goes round a loop at a steady speed, heeding nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mover {
    /// Its radius.
    pub radius_m: f32,
    /// Its speed in m/s.
    pub speed: f32,
    /// The corners of the loop, from where it starts. With two, it goes back and forth.
    pub path: Vec<Point>,
}

/// Everything that a robot can hit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct World {
    /// Round obstacles.
    pub circles: Vec<Circle>,
    /// Polygons and walls.
    pub polygons: Vec<Polygon>,
    /// Moving obstacles.
    pub movers: Vec<Mover>,
    /// People. Rays and gaps find them only through a [`Crowd`](crate::Crowd).
    pub people: People,
    /// A map.
    pub grid: Option<Grid>,
}

/// Rounds to three decimals, which are fine enough for a place, and short to type or to draw.
pub(crate) fn thousandths(value: f32) -> f32 {
    (value * 1e3).round() / 1e3
}

/// The sides of the closed loop through `corners`.
pub(crate) fn sides(corners: &[Point]) -> impl Iterator<Item = (Point, Point)> + Clone {
    (0..corners.len()).map(|index| (corners[index], *corners.get(index + 1).unwrap_or(&corners[0])))
}

impl Circle {
    /// A plain one.
    pub fn new(centre: Point, radius_m: f32) -> Self {
        Self { centre, radius_m, surface: Surface::Plain }
    }

    #[inline(always)]
    pub(crate) fn is_within(&self, place: Point, reach_m: f32) -> bool {
        let offset = self.centre - place;
        offset.dot(offset) <= (reach_m + self.radius_m).powi(2)
    }

    pub(crate) fn tag(&self) -> Tag {
        Tag::new(self.surface, self.centre)
    }
}

impl Polygon {
    /// A plain one.
    pub fn new(corners: Vec<Point>) -> Self {
        Self { corners, surface: Surface::Plain }
    }

    pub(crate) fn tag(&self) -> Tag {
        Tag::new(self.surface, self.corners[0])
    }

    /// Its sides. A wall has only one.
    pub(crate) fn sides(&self) -> impl Iterator<Item = (Point, Point)> {
        sides(&self.corners).take(if self.corners.len() == 2 { 1 } else { usize::MAX })
    }
}

impl Mover {
    pub(crate) fn tag(&self) -> Tag {
        Tag::new(Surface::Plain, self.path[0])
    }

    /// Where it is at `time_s`.
    pub fn at(&self, time_s: f64) -> Circle {
        let lap_m: f32 = sides(&self.path).map(|(from, to)| (to - from).norm()).sum();
        let mut left_m = (time_s * f64::from(self.speed)).rem_euclid(lap_m.into()) as f32;
        let centre = sides(&self.path).find_map(|(from, to)| {
            let length_m = (to - from).norm();
            left_m -= length_m;
            (left_m < 0.0).then(|| to + (to - from) * (left_m / length_m))
        });
        Circle::new(centre.unwrap_or(self.path[0]), self.radius_m)
    }
}

impl World {
    /// Every round obstacle, moving or not, as it is at `time_s`.
    pub fn circles_at(&self, time_s: f64) -> impl Iterator<Item = Circle> {
        self.circles.iter().copied().chain(self.movers.iter().map(move |mover| mover.at(time_s)))
    }

    /// The speed of the quickest mover, or 0.
    pub fn movers_speed(&self) -> f32 {
        self.movers.iter().map(|mover| mover.speed).fold(0.0, f32::max)
    }

    /// The gap between a footprint at `pose` and the nearest obstacle, from 0 at contact to
    /// `at_most_m`. A small limit makes the search of a map quick. A body may overhang a drop.
    pub fn clearance(&self, footprint: Footprint, pose: Pose, time_s: f64, at_most_m: f32) -> f32 {
        self.gap_m((footprint, pose), time_s, at_most_m, |surface| surface != Surface::Drop)
    }

    /// Whether any of its shapes has a surface that passes `test`.
    pub fn has_surface(&self, test: impl Fn(Surface) -> bool) -> bool {
        self.circles
            .iter()
            .map(|it| it.surface)
            .chain(self.polygons.iter().map(|it| it.surface))
            .any(test)
    }

    /// Whether there is no floor at `place`.
    pub fn is_over_drop(&self, place: Point) -> bool {
        let is_in_circle =
            |it: &Circle| it.surface == Surface::Drop && (it.centre - place).norm() <= it.radius_m;
        let is_in_polygon = |it: &Polygon| {
            it.surface == Surface::Drop
                && surrounds_origin(sides(&it.corners).map(|(a, b)| (a - place, b - place)))
        };
        self.circles.iter().any(is_in_circle) || self.polygons.iter().any(is_in_polygon)
    }

    /// The clearance from the shapes whose surface `counts`, and from the map.
    pub(crate) fn gap_m(
        &self,
        (footprint, pose): (Footprint, Pose),
        time_s: f64,
        at_most_m: f32,
        counts: impl Fn(Surface) -> bool,
    ) -> f32 {
        let body = pose.frame();
        // What lies wholly beyond this from the robot's origin is not measured. It allows for rounding.
        let within_m = 1.01 * (footprint.turning_radius() + at_most_m) + 0.01;
        let circles = self
            .circles_at(time_s)
            .filter(|circle| circle.is_within(body.origin, within_m) && counts(circle.surface));
        let circles =
            circles.map(|circle| footprint.gap(body.to_inner(circle.centre)) - circle.radius_m);
        let polygons = self.polygons.iter().filter(|polygon| {
            let sides = polygon.corners.iter().fold(0, |sides, &corner| {
                let Point { x, y } = corner - body.origin;
                let reached = [x <= within_m, y <= within_m, -x <= within_m, -y <= within_m];
                sides | u32::from_le_bytes(reached.map(u8::from))
            });
            sides.count_ones() == 4 && counts(polygon.surface)
        });
        let polygons = polygons.map(|polygon| polygon_gap(footprint, body, &polygon.corners));
        let nearest = circles.chain(polygons).fold(at_most_m, f32::min);
        self.grid.as_ref().map_or(nearest, |grid| grid.clearance(footprint, body, nearest)).max(0.0)
    }

    /// The least and greatest corner of a box round everything, unless there is nothing.
    pub fn bounds(&self) -> Option<(Point, Point)> {
        let around = |centre: Point, radius_m: f32| {
            [-radius_m, radius_m].map(|by| centre + Point::new(by, by))
        };
        let circles = self.circles.iter().flat_map(|circle| around(circle.centre, circle.radius_m));
        let movers = self
            .movers
            .iter()
            .flat_map(|mover| mover.path.iter().flat_map(|&at| around(at, mover.radius_m)));
        let corners = self.polygons.iter().flat_map(|polygon| polygon.corners.iter().copied());
        let view = self.people.recording.iter().flat_map(|it| [it.view.0, it.view.1]);
        let map = self.grid.iter().flat_map(Grid::corners);
        Point::bounds(circles.chain(movers).chain(corners).chain(view).chain(map))
    }
}

/// The way from a side's first end to its nearest point to `point`.
#[inline(always)]
pub(crate) fn along_side(point: Point, (from, to): (Point, Point)) -> Point {
    let along = to - from;
    along * ((point - from).dot(along) / along.dot(along).max(f32::MIN_POSITIVE)).clamp(0.0, 1.0)
}

#[inline(always)]
pub(crate) fn distance_to_side(point: Point, side: (Point, Point)) -> f32 {
    (point - side.0 - along_side(point, side)).norm()
}

fn crosses((a, b): (Point, Point), (c, d): (Point, Point)) -> bool {
    let apart = |from: Point, to: Point, p: Point, q: Point| {
        (to - from).cross(p - from) * (to - from).cross(q - from) < 0.0
    };
    apart(a, b, c, d) && apart(c, d, a, b)
}

/// The even-odd rule: the origin is inside if its x axis crosses an odd number of sides.
fn surrounds_origin(sides: impl Iterator<Item = (Point, Point)>) -> bool {
    let leaves =
        |&(a, b): &(Point, Point)| (a.y > 0.0) != (b.y > 0.0) && a.cross(b) * (b.y - a.y) > 0.0;
    sides.filter(leaves).count() % 2 == 1
}

/// The gap from a footprint to a solid polygon. It is not positive when they overlap.
pub(crate) fn polygon_gap(footprint: Footprint, body: Frame, corners: &[Point]) -> f32 {
    let edges = sides(corners).map(|(from, to)| (body.to_inner(from), body.to_inner(to)));
    if surrounds_origin(edges.clone()) {
        return 0.0;
    }
    let own = footprint.corners();
    let gap = |edge: (Point, Point)| match &own {
        None => distance_to_side(Point::default(), edge) - footprint.turning_radius(),
        Some(own) if sides(own).any(|side| crosses(side, edge)) => 0.0,
        Some(own) => own
            .iter()
            .map(|&corner| distance_to_side(corner, edge))
            .fold(footprint.gap(edge.0), f32::min),
    };
    edges.map(gap).fold(f32::INFINITY, f32::min)
}
