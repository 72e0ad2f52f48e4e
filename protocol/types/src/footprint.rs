//! The ground that a robot covers.

use serde::{Deserialize, Serialize};

use crate::invalid::{InvalidRobot, within};
use crate::{Frame, Point, sqrt};

/// A robot's outline, in its own frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Footprint {
    /// A disc centred between the wheels.
    Disc {
        /// Its radius.
        radius_m: f32,
    },
    /// A rectangle, which may reach further to one end than to the other.
    Rectangle {
        /// From the axle to the front edge.
        front_m: f32,
        /// From the axle to the rear edge.
        rear_m: f32,
        /// From side to side.
        width_m: f32,
    },
    /// A convex polygon.
    Polygon(Outline),
}

/// The corners of a convex polygon, counter-clockwise.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    count: u8,
    corners: [Point; Outline::MAX_CORNERS],
}

impl Outline {
    /// The maximum number of corners.
    pub const MAX_CORNERS: usize = 12;

    /// The convex hull of `points`, unless that has fewer than 3 corners or more than 12.
    pub fn around(points: &[Point]) -> Option<Self> {
        // Gift wrapping, from the rearmost point.
        let first = *points.iter().min_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)))?;
        let (mut outline, mut at) = (Self { count: 0, corners: [Point::default(); _] }, first);
        while outline.count == 0 || at != first {
            *outline.corners.get_mut(usize::from(outline.count))? = at;
            outline.count += 1;
            at = points.iter().fold(at, |best, &next| {
                let (old, new) = (best - at, next - at);
                let is_further = old.cross(new) == 0.0 && new.dot(new) > old.dot(old);
                if old.cross(new) < 0.0 || is_further { next } else { best }
            });
        }
        (outline.count >= 3).then_some(outline)
    }

    /// Its corners.
    pub fn corners(&self) -> &[Point] {
        &self.corners[..usize::from(self.count).min(Self::MAX_CORNERS)]
    }

    /// The signed distance to `point`, and the outward normal where the outline is nearest.
    #[inline(never)]
    fn separation(&self, point: Point) -> (f32, Point) {
        let corners = self.corners();
        let (mut from, mut is_inside) = (corners.last().copied().unwrap_or_default(), true);
        let (mut least, mut nearest) = (f32::INFINITY, [Point::default(); 2]);
        for &to in corners {
            let (side, offset) = (to - from, point - from);
            let away = offset - side * (offset.dot(side) / side.dot(side)).clamp(0.0, 1.0);
            if away.dot(away) < least {
                (least, nearest) = (away.dot(away), [away, side]);
            }
            (from, is_inside) = (to, is_inside && side.cross(offset) >= 0.0);
        }
        let ([away, side], distance) = (nearest, sqrt(least));
        match is_inside || distance == 0.0 {
            true => (-distance, Point::new(side.y, -side.x) * (1.0 / side.norm())),
            false => (distance, away * (1.0 / distance)),
        }
    }
}

impl Footprint {
    /// The distance from the outline to `point`, which is negative inside it.
    #[inline(always)]
    #[doc(hidden)]
    pub fn gap(&self, point: Point) -> f32 {
        self.gaps(&[[point.x], [point.y]])[0]
    }

    /// Likewise for several points, in loops that can be vectorised.
    #[inline(always)]
    #[doc(hidden)]
    pub fn gaps<const N: usize>(&self, [xs, ys]: &[[f32; N]; 2]) -> [f32; N] {
        let mut gaps = [0.0; N];
        match *self {
            Self::Disc { radius_m } => {
                for at in 0..N {
                    gaps[at] = Point::new(xs[at], ys[at]).norm() - radius_m;
                }
            }
            Self::Rectangle { front_m, rear_m, width_m } => {
                for at in 0..N {
                    let along =
                        (xs[at] - 0.5 * (front_m - rear_m)).abs() - 0.5 * (front_m + rear_m);
                    let across = ys[at].abs() - 0.5 * width_m;
                    gaps[at] = if along > 0.0 && across > 0.0 {
                        Point::new(along, across).norm()
                    } else if along > across {
                        along
                    } else {
                        across
                    };
                }
            }
            Self::Polygon(ref outline) => {
                for at in 0..N {
                    gaps[at] = outline.separation(Point::new(xs[at], ys[at])).0;
                }
            }
        }
        gaps
    }

    /// The direction in which the [`gap`](Self::gap) to `point` grows fastest, as a unit vector.
    #[inline]
    #[doc(hidden)]
    pub fn normal(&self, point: Point) -> Point {
        let away = match *self {
            Self::Disc { .. } => point,
            Self::Rectangle { front_m, rear_m, width_m } => {
                let x = point.x - 0.5 * (front_m - rear_m);
                let (along, across) =
                    (x.abs() - 0.5 * (front_m + rear_m), point.y.abs() - 0.5 * width_m);
                let (along, across) = match along > 0.0 && across > 0.0 {
                    true => (along, across),
                    false if along > across => (1.0, 0.0),
                    false => (0.0, 1.0),
                };
                Point::new(along.copysign(x), across.copysign(point.y))
            }
            Self::Polygon(ref outline) => return outline.separation(point).1,
        };
        away * (1.0 / (away.norm() + f32::MIN_POSITIVE))
    }

    /// The distance from the origin to the outline along the unit vector `along`.
    #[doc(hidden)]
    pub fn edge_m(&self, along: Point) -> f32 {
        // Newton's method from outside, which cannot overshoot a convex shape.
        (0..4).fold(self.turning_radius() + 1e-3, |metres, _| {
            metres - self.gap(along * metres) / self.normal(along * metres).dot(along).max(1e-3)
        })
    }

    /// The minimum and maximum corner of the bounding box of a robot at `body`.
    #[inline]
    #[doc(hidden)]
    pub fn bounds(&self, body: Frame) -> (Point, Point) {
        let (middle, half) = match *self {
            Self::Disc { radius_m } => (body.origin, Point::new(radius_m, radius_m)),
            Self::Rectangle { front_m, rear_m, width_m } => {
                let (cos, sin) = (body.heading.x.abs(), body.heading.y.abs());
                let (along, across) = (0.5 * (front_m + rear_m), 0.5 * width_m);
                let middle = body.origin + body.heading * (0.5 * (front_m - rear_m));
                (middle, Point::new(along * cos + across * sin, along * sin + across * cos))
            }
            Self::Polygon(ref outline) => {
                let corners = outline.corners().iter().map(|&corner| body.to_outer(corner));
                return Point::bounds(corners).unwrap_or_default();
            }
        };
        (middle - half, middle + half)
    }

    /// The radius of the circle that the robot sweeps when it turns on the spot.
    pub fn turning_radius(self) -> f32 {
        match self {
            Self::Disc { radius_m } => radius_m,
            Self::Rectangle { front_m, rear_m, width_m } => {
                Point::new(front_m.max(rear_m), 0.5 * width_m).norm()
            }
            Self::Polygon(outline) => {
                outline.corners().iter().fold(0.0, |far, it| it.norm().max(far))
            }
        }
    }

    /// The corners of its bounding box, counter-clockwise from the front left. A disc has none.
    #[doc(hidden)]
    pub fn box_corners(&self) -> Option<[Point; 4]> {
        let (low, high) = match *self {
            Self::Disc { .. } => return None,
            Self::Rectangle { front_m, rear_m, width_m } => {
                (Point::new(-rear_m, -0.5 * width_m), Point::new(front_m, 0.5 * width_m))
            }
            Self::Polygon(_) => self.bounds(Frame::IDENTITY),
        };
        Some([high, Point::new(low.x, high.y), low, Point::new(high.x, low.y)])
    }

    /// Its corners, counter-clockwise. A disc has none.
    #[doc(hidden)]
    pub fn corners(&self) -> Option<heapless::Vec<Point, { Outline::MAX_CORNERS }>> {
        match self {
            Self::Polygon(outline) => Some(outline.corners().iter().copied().collect()),
            _ => self.box_corners().map(heapless::Vec::from_array),
        }
    }

    /// The distance from its centre line to its further side.
    #[doc(hidden)]
    pub fn half_width_m(&self) -> f32 {
        self.box_corners().map_or(self.turning_radius(), |[high, _, low, _]| high.y.max(-low.y))
    }

    pub(crate) fn validate(&self) -> Result<(), InvalidRobot> {
        match *self {
            Self::Disc { radius_m } => within("footprint.radius_m", radius_m, 0.02, 2.0),
            Self::Rectangle { front_m, rear_m, width_m } => {
                within("footprint.length_m", front_m + rear_m, 0.04, 4.0)?;
                within("footprint.width_m", width_m, 0.04, 4.0)?;
                let half = 0.5 * (front_m + rear_m);
                within("footprint.axle_m", 0.5 * (rear_m - front_m), -half, half)
            }
            Self::Polygon(outline) => {
                // One that came by wire may not be a hull.
                let hull = Outline::around(outline.corners()).filter(|hull| *hull == outline);
                let count = hull.map_or(0, |hull| hull.count);
                within(
                    "footprint.polygon's corners",
                    count.into(),
                    3.0,
                    Outline::MAX_CORNERS as f32,
                )?;
                let (low, high) = self.bounds(Frame::IDENTITY);
                within("footprint.polygon's length", high.x - low.x, 0.04, 4.0)?;
                within("footprint.polygon's width", high.y - low.y, 0.04, 4.0)?;
                within(
                    "footprint.polygon's gap to the origin",
                    self.gap(Point::default()),
                    -2.0,
                    0.0,
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gap_is_measured_from_the_nearest_edge_or_corner() {
        let body = Footprint::Rectangle { front_m: 1.0, rear_m: 3.0, width_m: 2.0 };
        for (x, y, gap) in [(2.0, 0.5, 1.0), (-5.0, 0.0, 2.0), (0.0, -4.0, 3.0), (4.0, 5.0, 5.0)] {
            assert_eq!(body.gap(Point::new(x, y)), gap);
        }
        assert_eq!(body.gap(Point::new(0.75, 0.0)), -0.25);
        assert_eq!(Footprint::Disc { radius_m: 1.0 }.gap(Point::new(3.0, 4.0)), 4.0);
    }

    #[test]
    fn a_polygon_is_the_hull_of_its_points_and_measures_as_the_same_rectangle_does() {
        let rectangle = Footprint::Rectangle { front_m: 1.0, rear_m: 3.0, width_m: 2.0 };
        let points = [(1, 1), (0, 0), (-3, -1), (-3, 1), (-1, 1), (1, -1), (1, 1)];
        let outline =
            Outline::around(&points.map(|(x, y)| Point::new(x as f32, y as f32))).unwrap();
        assert_eq!(outline.corners().len(), 4);
        let polygon = Footprint::Polygon(outline);
        assert_eq!(polygon.validate(), Ok(()));
        for step in 0..500 {
            let along = Point::toward(step as f32);
            let point = along * (0.011 * step as f32 + 0.1);
            assert!((polygon.gap(point) - rectangle.gap(point)).abs() < 1e-5);
            assert!((polygon.normal(point) - rectangle.normal(point)).norm() < 1e-3, "{point:?}");
            assert!(polygon.gap(along * polygon.edge_m(along)).abs() < 1e-4);
        }
    }

    #[test]
    fn points_on_a_line_or_with_too_many_corners_have_no_outline() {
        assert_eq!(Outline::around(&[0.0, 1.0, 2.0].map(|x| Point::new(x, x))), None);
        let circle: [Point; 13] = core::array::from_fn(|at| Point::toward(0.48 * at as f32));
        assert_eq!(Outline::around(&circle), None);
        assert!(Outline::around(&circle[1..]).is_some());
    }
}
