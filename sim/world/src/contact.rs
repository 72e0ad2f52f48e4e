//! What a robot in contact has touched, and whether it ran into that or was run into.

use sidestep_types::{Footprint, Point, Pose, Twist};

use crate::shapes::polygon_gap;
use crate::surface::BRIGHT;
use crate::{Circle, Crowd, People, Vision, World};

/// A robot whose point of contact closes on a mover no faster than this, in m/s, is not moving
/// towards it.
const MIN_CLOSING_SPEED: f32 = 1e-3;

impl Crowd {
    /// The gap between a footprint at `pose` and the nearest body, from 0 at contact to `at_most_m`.
    pub fn clearance(&self, footprint: Footprint, pose: Pose, now_s: f64, at_most_m: f32) -> f32 {
        let within_m = 1.01 * (footprint.turning_radius() + at_most_m) + 0.01;
        let near = self.bodies(now_s).filter(|body| body.is_within(pose.position(), within_m));
        let gap_m =
            |body: Circle| footprint.gap(pose.frame().to_inner(body.centre)) - body.radius_m;
        near.map(gap_m).fold(at_most_m, f32::min).max(0.0)
    }
}

impl World {
    /// Whether it has no movers and no people.
    pub fn is_still(&self) -> bool {
        self.movers.is_empty() && self.people.is_empty()
    }

    /// The obstacles that stay where they are.
    pub fn without_movers(&self) -> Self {
        Self { movers: Vec::new(), people: People::default(), ..self.clone() }
    }

    /// Of the fixed shape nearest to a robot at `pose`: its diameter or its shortest side, and whether
    /// it is dark to `vision`.
    pub fn nearest_shape(&self, footprint: Footprint, pose: Pose, vision: Vision) -> (f32, bool) {
        let body = pose.frame();
        let circles = self.circles.iter().map(|it| {
            (footprint.gap(body.to_inner(it.centre)) - it.radius_m, 2.0 * it.radius_m, it.tag())
        });
        let polygons = self.polygons.iter().map(|it| {
            let shortest_m =
                it.sides().map(|(from, to)| (to - from).norm()).fold(f32::MAX, f32::min);
            (polygon_gap(footprint, body, &it.corners), shortest_m, it.tag())
        });
        let nearest = circles.chain(polygons).min_by(|one, other| one.0.total_cmp(&other.0));
        nearest
            .map_or((0.0, false), |(_, width_m, tag)| (width_m, vision.tenths(tag) != Some(BRIGHT)))
    }

    /// Whether a robot that has just come into contact, at `pose` and `twist`, is moving towards
    /// something that it touches. Only its own motion can have brought it to a fixed obstacle.
    pub fn is_run_into(
        &self,
        crowd: &Crowd,
        footprint: Footprint,
        (pose, twist): (Pose, Twist),
        time_s: f64,
    ) -> bool {
        let movers = self.movers.iter().map(|mover| mover.at(time_s));
        let closes_on_a_mover = movers.chain(crowd.bodies(time_s)).any(|disc| {
            let centre = pose.frame().to_inner(disc.centre);
            // The centre lies on the normal through the point of contact, and all points of a rigid
            // body on one line have the same velocity along that line.
            let velocity = Point::new(twist.v - twist.w * centre.y, twist.w * centre.x);
            footprint.gap(centre) <= disc.radius_m
                && velocity.dot(footprint.normal(centre)) > MIN_CLOSING_SPEED
        });
        closes_on_a_mover || self.without_movers().clearance(footprint, pose, time_s, 1e-3) == 0.0
    }
}
