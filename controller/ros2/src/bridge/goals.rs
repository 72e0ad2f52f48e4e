//! Transforms goals from a topic, which may be in any frame, into the odometry frame.

use sidestep_controller::Controller;
use sidestep_protocol::{Goal, Point, State};
use sidestep_ros_messages::TfTree;

use super::heading::Heading;

/// A goal in the map frame is sent again once localisation has shifted it by this much.
const SHIFT_M: f32 = 0.02;

struct Request {
    frame: String,
    point: Point,
    /// The point last given to the controller, in its own frame.
    given: Option<Point>,
}

pub(super) struct Goals {
    within_m: f32,
    goal: Option<Request>,
}

impl Goals {
    pub fn new(within_m: f32) -> Self {
        Self { within_m, goal: None }
    }

    pub fn handle_goal(&mut self, frame: &str, point: Point) {
        self.goal = Some(Request { frame: frame.into(), point, given: None });
    }

    /// Gives the controller a new goal, or keeps one on the map up to date until it is reached or
    /// an order replaces it.
    pub fn steer(
        &mut self,
        controller: &mut Controller,
        frames: &TfTree,
        (odometry_frame, heading): (&str, &Heading),
    ) {
        let Some(mut goal) = self.goal.take() else { return };
        let frame = if goal.frame.is_empty() { odometry_frame } else { &goal.frame };
        let (shown, odometry) = (frame.escape_debug(), odometry_frame.escape_debug());
        let Some(point) = frames.transform_point(goal.point, frame, odometry_frame) else {
            return log::warn!("a goal is ignored: tf does not join `{shown}` to `{odometry}`");
        };
        let (point, reading) = (heading.place(point), controller.reading());
        match goal.given {
            None => log::info!("the goal is {:.2}, {:.2} in `{shown}`", goal.point.x, goal.point.y),
            given if given != reading.goal.point() || reading.state == State::Arrived => return,
            Some(_) => {}
        }
        if goal.given.is_none_or(|given| (given - point).norm() >= SHIFT_M) {
            controller.set_goal(Goal::Reach { point, within_m: self.within_m });
            goal.given = Some(point);
        }
        // A goal in a frame that moves with the robot would never be reached.
        if frames.ancestors(odometry_frame).skip(1).any(|above| above == frame) {
            self.goal = Some(goal);
        }
    }
}
