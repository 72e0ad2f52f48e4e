//! Whether a robot in contact ran into an obstacle, or was run into.

use sidestep_types::{Footprint, Point, Pose, Twist};

use crate::World;

/// A robot whose point of contact closes on a mover no faster than this, in m/s, is not moving
/// towards it.
const MIN_CLOSING_SPEED: f32 = 1e-3;

impl World {
    /// The obstacles that stay where they are.
    pub fn without_movers(&self) -> Self {
        Self { movers: Vec::new(), ..self.clone() }
    }

    /// Whether a robot that has just come into contact, at `pose` and `twist`, is moving towards
    /// something that it touches. Only its own motion can have brought it to a fixed obstacle.
    pub fn is_run_into(&self, footprint: Footprint, pose: Pose, twist: Twist, time_s: f64) -> bool {
        let closes_on_a_mover = self.movers.iter().map(|mover| mover.at(time_s)).any(|disc| {
            let centre = pose.frame().to_inner(disc.centre);
            // The centre lies on the normal through the point of contact, and all points of a rigid
            // body on one line have the same velocity along that line.
            let velocity = Point::new(twist.v - twist.w * centre.y, twist.w * centre.x);
            footprint.gap(centre) <= disc.radius_m
                && velocity.dot(normal(footprint, centre)) > MIN_CLOSING_SPEED
        });
        closes_on_a_mover || self.without_movers().clearance(footprint, pose, time_s, 1e-3) == 0.0
    }
}

/// The outward normal of the outline, where it is nearest to `point`.
fn normal(footprint: Footprint, point: Point) -> Point {
    let nearest_inside = match footprint.corners() {
        Some([front_left, _, rear_right, _]) => Point::new(
            point.x.clamp(rear_right.x, front_left.x),
            point.y.clamp(rear_right.y, front_left.y),
        ),
        None => Point::default(),
    };
    // A small, fast mover's centre can get inside in one step. It is then taken to lie outwards.
    let outward = if nearest_inside == point { point } else { point - nearest_inside };
    Point::toward(outward.bearing())
}
