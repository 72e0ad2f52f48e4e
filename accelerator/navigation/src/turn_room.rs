//! Predicts whether the guard will let a robot make a turn on the spot.
//!
//! A base that skids needs more than its turning circle. While something is in the lidar's blind
//! sector, the guard lets it spread by the slip of the turn, and that can hold the tail for good.

use std::f32::consts::PI;

use sidestep_steer::Sizes;
use sidestep_types::{Footprint, Frame, Point, Robot, Sensor, Twist};

use crate::model::Model;

/// A turn is checked in steps of at most this.
const STEP_RAD: f32 = 0.25;

pub(crate) struct TurnRoom {
    footprint: Footprint,
    margin_m: f32,
    sizes: Sizes,
    /// The direction of the middle of the blind sector, and the cosine of half of its angle.
    blind: (Point, f32),
}

/// Where `twist` takes a base that turns about `pivot_m`, in unit time.
pub(crate) fn skidded(twist: Twist, pivot_m: f32) -> Frame {
    let Frame { origin, heading } = twist.arc(1.0).frame();
    Frame { origin: origin + Point::new(1.0 - heading.x, -heading.y) * pivot_m, heading }
}

impl TurnRoom {
    pub fn new(robot: &Robot) -> Self {
        let blind = match robot.sensor {
            Sensor::Lidar(it) => {
                (Point::toward(it.mount.yaw + PI), -Point::toward(0.5 * it.fov_rad).x)
            }
            _ => (Point::toward(PI), 1.0),
        };
        let Model { footprint, margin_m, .. } = Model::new(robot);
        Self { footprint, margin_m, sizes: Sizes::of(robot), blind }
    }

    /// The room that a turn has to spare among `marks`, which are in the robot's frame. It is negative
    /// if the turn lacks some.
    pub fn spare_m(&self, marks: impl Iterator<Item = Point>, turn_rad: f32, pivot_m: f32) -> f32 {
        let (Sizes { slip_m, frontier_gap_m, .. }, (middle, min_cos)) = (self.sizes, self.blind);
        let steps = (turn_rad.abs() / STEP_RAD).ceil().max(1.0);
        let step = skidded(Twist::new(0.0, turn_rad / steps), pivot_m);
        marks.fold(f32::INFINITY, |mut spare_m, mut mark| {
            let mut smear_m = 0.0_f32;
            for _ in 0..steps as usize {
                mark = step.to_inner(mark);
                smear_m = match slip_m > 0.0 && middle.dot(mark) > min_cos * mark.norm() {
                    true => smear_m.max(frontier_gap_m[0]) + slip_m * turn_rad.abs() / steps,
                    false => 0.0,
                };
                spare_m = spare_m.min(self.footprint.gap(mark) - self.margin_m.max(smear_m));
            }
            spare_m
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::jackal;

    #[test]
    fn a_post_holds_up_only_the_turn_that_hides_it_and_only_on_a_base_that_skids() {
        let mut robot = jackal();
        let spare_m = |robot: &Robot, turn_rad| {
            TurnRoom::new(robot).spare_m([Point::new(0.0, -0.45)].into_iter(), turn_rad, 0.0)
        };
        assert!(spare_m(&robot, 2.5) < 0.0 && spare_m(&robot, -2.5) > 0.0);
        robot.motion.pivot_m = [0.0; 2];
        assert!(spare_m(&robot, 2.5) > 0.0);
    }
}
