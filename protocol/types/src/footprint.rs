//! The ground that a robot covers.

use serde::{Deserialize, Serialize};

use crate::{Frame, Point};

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
}

impl Footprint {
    /// The distance from the outline to `point`, which is negative inside it.
    #[inline]
    #[doc(hidden)]
    pub fn gap(self, point: Point) -> f32 {
        match self {
            Self::Disc { radius_m } => point.norm() - radius_m,
            Self::Rectangle { front_m, rear_m, width_m } => {
                let along = (point.x - 0.5 * (front_m - rear_m)).abs() - 0.5 * (front_m + rear_m);
                let across = point.y.abs() - 0.5 * width_m;
                if along > 0.0 && across > 0.0 {
                    Point::new(along, across).norm()
                } else if along > across {
                    along
                } else {
                    across
                }
            }
        }
    }

    /// The minimum and maximum corner of the bounding box of a robot at `body`.
    #[inline]
    #[doc(hidden)]
    pub fn bounds(self, body: Frame) -> (Point, Point) {
        let (middle, half) = match self {
            Self::Disc { radius_m } => (body.origin, Point::new(radius_m, radius_m)),
            Self::Rectangle { front_m, rear_m, width_m } => {
                let (cos, sin) = (body.heading.x.abs(), body.heading.y.abs());
                let (along, across) = (0.5 * (front_m + rear_m), 0.5 * width_m);
                let middle = body.origin + body.heading * (0.5 * (front_m - rear_m));
                (middle, Point::new(along * cos + across * sin, along * sin + across * cos))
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
        }
    }

    /// The corners, counter-clockwise from the front left. A disc has none.
    #[doc(hidden)]
    pub fn corners(self) -> Option<[Point; 4]> {
        let Self::Rectangle { front_m, rear_m, width_m } = self else { return None };
        let side = 0.5 * width_m;
        let corners = [(front_m, side), (-rear_m, side), (-rear_m, -side), (front_m, -side)];
        Some(corners.map(|(x, y)| Point::new(x, y)))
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
}
