//! What a lidar or a sonar reports of the rays that it casts.

use sidestep_types::Range;

use crate::{Fan, Hit};

const RAYS_PER_CONE: usize = 31;

/// The cosine of 22.5°. Past that incidence, specular reflection sends the echo elsewhere.
pub(crate) const MIN_COS_INCIDENCE: f32 = 0.923_88;

/// What a sensor with these limits reports of a distance, which is infinite if there is nothing. It
/// counts whole millimetres, from the 3 that are the least that the link carries.
pub(crate) fn measure(distance_m: f32, min_m: f32, max_m: f32) -> Range {
    if distance_m < min_m {
        Range::TooClose
    } else if distance_m < max_m {
        Range::Distance(1e-3 * ((1e3 * distance_m + 0.5) as u32).max(3) as f32)
    } else {
        Range::Clear
    }
}

/// The rays that stand for a cone.
pub(crate) fn cone(width_rad: f32, reach_m: f32) -> Fan {
    Fan::new(-0.5 * width_rad, width_rad / (RAYS_PER_CONE - 1) as f32, RAYS_PER_CONE, reach_m)
}

/// The nearest surface that faces the sonar, or corner that points at it. A corner is the limit of
/// a thin post, and shows as a ray that is shorter than both of its neighbours.
pub(crate) fn first_echo(hits: &[Option<Hit>]) -> Option<Hit> {
    let faces = hits.iter().flatten().filter(|hit| hit.cos_incidence >= MIN_COS_INCIDENCE);
    let corners = hits.array_windows().filter_map(|&[left, middle, right]| {
        middle.filter(|middle| {
            [left, right].iter().flatten().all(|side| side.distance_m > middle.distance_m)
        })
    });
    faces.copied().chain(corners).min_by_key(Hit::order)
}

/// What a ToF ranger finds: the nearest surface in its cone, at any angle.
pub(crate) fn nearest(hits: &[Option<Hit>]) -> Option<Hit> {
    hits.iter().flatten().copied().min_by_key(Hit::order)
}

#[cfg(test)]
mod tests {
    use sidestep_types::{Point, Pose};

    use super::*;
    use crate::{Polygon, World};

    #[test]
    fn a_sonar_hears_a_wall_only_while_part_of_its_cone_is_near_square() {
        let wall = Polygon::new(vec![Point::new(1.0, -9.0), Point::new(1.0, 9.0)]);
        let world = World { polygons: vec![wall], ..World::default() };
        let mut cone = cone(30_f32.to_radians(), 4.0);
        let mut echo = |degrees: f32| {
            first_echo(cone.cast(&world, Pose::new(0.0, 0.0, degrees.to_radians()), 0.0))
                .map(|hit| hit.distance_m)
        };
        assert!((echo(10.0).unwrap() - 1.0).abs() < 1e-4);
        assert!((echo(37.0).unwrap() - 1.0 / 22_f32.to_radians().cos()).abs() < 1e-4);
        assert_eq!(echo(38.0), None);
    }

    #[test]
    fn a_sonar_hears_a_corner_whose_faces_it_cannot() {
        let corners = [(1.0, 0.0), (2.0, 1.0), (2.0, -1.0)].map(|(x, y)| Point::new(x, y));
        let world = World { polygons: vec![Polygon::new(corners.into())], ..World::default() };
        let mut cone = cone(30_f32.to_radians(), 4.0);
        assert!(
            (first_echo(cone.cast(&world, Pose::new(0.0, 0.0, 0.1), 0.0)).unwrap().distance_m
                - 1.0)
                .abs()
                < 0.01
        );
    }
}
