//! What a lidar or a sonar reports of the rays that it casts.

use std::hint::select_unpredictable;

use sidestep_types::Range;

use crate::{Fan, Hit};

const RAYS_PER_CONE: usize = 31;

/// The cosine of 22.5°. Past that incidence, specular reflection sends the echo elsewhere.
pub(crate) const MIN_COS_INCIDENCE: f32 = 0.923_88;

/// A [`Range`] as one word, so that many can be worked out with no branch: a code, or a distance's bits.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Reading(u32);

impl Reading {
    pub const UNKNOWN: Self = Self(0);
    pub const CLEAR: Self = Self(1);
    pub const TOO_CLOSE: Self = Self(2);
    pub const NO_RETURN: Self = Self(4);

    /// What a sensor with these limits reports of a distance, which is infinite if there is nothing.
    /// It counts whole millimetres, from the 3 that are the least that the link carries.
    #[inline(always)]
    pub fn measure(distance_m: f32, error_m: f32, [min_m, max_m]: [f32; 2]) -> Self {
        let distance_m = distance_m + error_m;
        let millimetres = (1e3 * distance_m + 0.5).floor();
        let measured = Self((1e-3 * if millimetres > 3.0 { millimetres } else { 3.0 }).to_bits());
        let measured = if distance_m < max_m { measured } else { Self::CLEAR };
        let measured = if distance_m < min_m { Self::TOO_CLOSE } else { measured };
        if error_m.is_nan() { Self::UNKNOWN } else { measured }
    }

    #[inline(always)]
    pub fn range(self) -> Range {
        // The codes are the places of the variants, so that this is vectorised.
        match if self.0 > Self::NO_RETURN.0 { 3 } else { self.0 } {
            0 => Range::Unknown,
            1 => Range::Clear,
            2 => Range::TooClose,
            3 => Range::Distance(f32::from_bits(self.0)),
            _ => Range::NoReturn,
        }
    }
}

/// The rays that stand for a cone.
pub(crate) fn cone(width_rad: f32, reach_m: f32) -> Fan {
    Fan::new(-0.5 * width_rad, width_rad / (RAYS_PER_CONE - 1) as f32, RAYS_PER_CONE, reach_m)
}

/// The nearest surface that faces the sonar, or corner that points at it. A corner is the limit of
/// a thin post, and shows as a ray that is shorter than both of its neighbours.
pub(crate) fn first_echo(cone: &Fan) -> Hit {
    let hits = cone.hits();
    let faces = hits.iter().enumerate().map(|(ray, &hit)| {
        select_unpredictable(cone.cos_incidence(ray) >= MIN_COS_INCIDENCE, hit, Hit::NONE)
    });
    let corners = hits.array_windows().map(|&[left, middle, right]| {
        select_unpredictable(left.min(right).distance_m() > middle.distance_m(), middle, Hit::NONE)
    });
    faces.chain(corners).fold(Hit::NONE, Hit::min)
}

/// What a ToF ranger finds: the nearest surface in its cone, at any angle.
pub(crate) fn nearest(cone: &Fan) -> Hit {
    cone.hits().iter().copied().fold(Hit::NONE, Hit::min)
}

#[cfg(test)]
mod tests {
    use sidestep_types::{Point, Pose, SensorKind};

    use super::*;
    use crate::{Polygon, World};

    fn echo_m(world: &World, yaw: f32) -> f32 {
        let mut cone = cone(30_f32.to_radians(), 4.0);
        cone.vision.kind = SensorKind::Sonars;
        cone.cast(world, Pose::new(0.0, 0.0, yaw), 0.0);
        first_echo(&cone).distance_m()
    }

    #[test]
    fn a_sonar_hears_a_wall_only_while_part_of_its_cone_is_near_square() {
        let wall = Polygon::new(vec![Point::new(1.0, -9.0), Point::new(1.0, 9.0)]);
        let world = World { polygons: vec![wall], ..World::default() };
        let echo_m = |degrees: f32| echo_m(&world, degrees.to_radians());
        assert!((echo_m(10.0) - 1.0).abs() < 1e-4);
        assert!((echo_m(37.0) - 1.0 / 22_f32.to_radians().cos()).abs() < 1e-4);
        assert_eq!(echo_m(38.0), f32::INFINITY);
    }

    #[test]
    fn a_sonar_hears_a_corner_whose_faces_it_cannot() {
        let corners = [(1.0, 0.0), (2.0, 1.0), (2.0, -1.0)].map(|(x, y)| Point::new(x, y));
        let world = World { polygons: vec![Polygon::new(corners.into())], ..World::default() };
        assert!((echo_m(&world, 0.1) - 1.0).abs() < 0.01);
    }
}
