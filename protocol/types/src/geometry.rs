//! Points, poses and velocities in the plane.

use core::f32::consts::{PI, TAU};
use core::ops::{Add, Mul, Sub};

use serde::{Deserialize, Serialize};

use crate::math::{arc_tangent, sin_cos, sqrt};

/// The same direction as `angle`, within -π to π.
#[inline]
pub fn wrap_angle(angle: f32) -> f32 {
    if (-PI..=PI).contains(&angle) { angle } else { libm::remainderf(angle, TAU) }
}

/// A position or a displacement, in metres.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// Forward.
    pub x: f32,
    /// Left.
    pub y: f32,
}

impl Point {
    /// The point with these coordinates.
    pub const fn new(x: f32, y: f32) -> Self {
        Self { x, y }
    }

    /// The point one metre from the origin along `bearing`.
    #[inline]
    #[doc(hidden)]
    pub fn toward(bearing: f32) -> Self {
        let (y, x) = sin_cos(wrap_angle(bearing));
        Self { x, y }
    }

    /// The distance from the origin.
    #[inline]
    pub fn norm(self) -> f32 {
        sqrt(self.dot(self))
    }

    /// The direction from the origin, within -π to π.
    pub fn bearing(self) -> f32 {
        arc_tangent(self.y, self.x)
    }

    /// The dot product.
    #[inline]
    #[doc(hidden)]
    pub fn dot(self, other: Self) -> f32 {
        self.x * other.x + self.y * other.y
    }

    /// The cross product, which is positive when `other` lies to the left.
    #[inline]
    #[doc(hidden)]
    pub fn cross(self, other: Self) -> f32 {
        self.x * other.y - self.y * other.x
    }

    /// This point turned about the origin by the bearing of the unit vector `turn`.
    #[inline]
    #[doc(hidden)]
    pub fn rotated(self, turn: Self) -> Self {
        Self::new(self.x * turn.x - self.y * turn.y, self.x * turn.y + self.y * turn.x)
    }

    /// The minimum and maximum corner of the bounding box of `points`, unless there are none.
    #[doc(hidden)]
    pub fn bounds(points: impl IntoIterator<Item = Self>) -> Option<(Self, Self)> {
        points.into_iter().map(|point| (point, point)).reduce(|(low, high), (Self { x, y }, _)| {
            (Self::new(low.x.min(x), low.y.min(y)), Self::new(high.x.max(x), high.y.max(y)))
        })
    }

    /// Whether neither coordinate is infinite or NaN.
    pub fn is_finite(self) -> bool {
        self.x.is_finite() && self.y.is_finite()
    }
}

impl Add for Point {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

impl Sub for Point {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y)
    }
}

impl Mul<f32> for Point {
    type Output = Self;
    #[inline]
    fn mul(self, scale: f32) -> Self {
        Self::new(self.x * scale, self.y * scale)
    }
}

/// A position and a heading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    /// Metres forward.
    pub x: f32,
    /// Metres left.
    pub y: f32,
    /// Radians counter-clockwise from the x axis.
    pub yaw: f32,
}

impl Pose {
    /// The pose with these coordinates.
    pub const fn new(x: f32, y: f32, yaw: f32) -> Self {
        Self { x, y, yaw }
    }

    /// The position alone.
    pub const fn position(self) -> Point {
        Point::new(self.x, self.y)
    }

    /// This pose as a frame, for transforming many points.
    #[inline]
    #[doc(hidden)]
    pub fn frame(self) -> Frame {
        Frame { origin: self.position(), heading: Point::toward(self.yaw) }
    }

    /// Composes two poses: `inner` is given in this pose's frame.
    pub fn then(self, inner: Self) -> Self {
        let at = self.frame().to_outer(inner.position());
        Self::new(at.x, at.y, wrap_angle(self.yaw + inner.yaw))
    }

    /// The pose `to`, in the frame of `from`.
    #[doc(hidden)]
    pub fn between(from: Self, to: Self) -> Self {
        let Point { x, y } = from.frame().to_inner(to.position());
        Self::new(x, y, wrap_angle(to.yaw - from.yaw))
    }

    /// Whether no coordinate is infinite or NaN.
    pub fn is_finite(self) -> bool {
        self.position().is_finite() && self.yaw.is_finite()
    }
}

/// A pose with its sine and cosine precomputed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame {
    /// The position.
    pub origin: Point,
    /// The unit vector along the frame's x axis.
    pub heading: Point,
}

impl Frame {
    /// The identity transform.
    pub const IDENTITY: Self = Self { origin: Point::new(0.0, 0.0), heading: Point::new(1.0, 0.0) };

    /// Transforms a point from this frame to its parent.
    #[inline]
    pub fn to_outer(self, inner: Point) -> Point {
        self.origin + inner.rotated(self.heading)
    }

    /// Transforms a point from the parent to this frame.
    #[inline]
    pub fn to_inner(self, outer: Point) -> Point {
        let offset = outer - self.origin;
        Point::new(self.heading.dot(offset), self.heading.cross(offset))
    }

    /// Composes two frames: `inner` is given in this frame.
    #[inline]
    pub fn then(self, inner: Self) -> Self {
        Self { origin: self.to_outer(inner.origin), heading: inner.heading.rotated(self.heading) }
    }
}

/// The velocity of a differential-drive base.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Twist {
    /// Metres a second, forward.
    pub v: f32,
    /// Radians a second, counter-clockwise.
    pub w: f32,
}

impl Twist {
    /// At rest.
    pub const ZERO: Self = Self::new(0.0, 0.0);

    /// The velocity with this speed and turn rate.
    pub const fn new(v: f32, w: f32) -> Self {
        Self { v, w }
    }

    /// The pose after holding this velocity for `seconds`, relative to the starting pose.
    #[inline]
    #[doc(hidden)]
    pub fn arc(self, seconds: f32) -> Pose {
        let half_turn = 0.5 * self.w * seconds;
        let along = Point::toward(half_turn);
        // The chord is shorter than the arc by sin(x)/x, which is 1 in `f32` for so small an x.
        let shrink = if half_turn.abs() < 1e-4 { 1.0 } else { along.y / half_turn };
        let end = along * (self.v * seconds * shrink);
        Pose::new(end.x, end.y, 2.0 * half_turn)
    }

    /// Whether neither part is infinite or NaN.
    pub fn is_finite(self) -> bool {
        self.v.is_finite() && self.w.is_finite()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quarter_circle_ends_one_radius_ahead_and_aside() {
        let end = Twist::new(2.0, 1.0).arc(PI / 2.0);
        assert!((end.position() - Point::new(2.0, 2.0)).norm() < 1e-6);
        assert_eq!(end.yaw, PI / 2.0);
        assert_eq!(Twist::new(2.0, 0.0).arc(0.5), Pose::new(1.0, 0.0, 0.0));
    }

    #[test]
    fn a_point_moved_out_of_a_frame_and_back_is_unchanged() {
        let frame = Pose::new(1.0, 2.0, PI / 2.0).frame();
        let outer = frame.to_outer(Point::new(3.0, 0.5));
        assert!((outer - Point::new(0.5, 5.0)).norm() < 1e-6);
        assert!((frame.to_inner(outer) - Point::new(3.0, 0.5)).norm() < 1e-6);
    }

    #[test]
    fn wrapping_keeps_the_direction() {
        for step in -200..200 {
            let angle = step as f32 * 0.37;
            assert!(wrap_angle(angle).abs() <= PI);
            assert!((Point::toward(angle) - Point::toward(wrap_angle(angle))).norm() < 1e-5);
        }
    }
}
