//! Transforms goals from a topic, which may be in any frame, into the odometry frame.

use sidestep_controller::Controller;
use sidestep_protocol::{Goal, Point, State};
use sidestep_ros_messages::TfTree;

/// A goal in the map frame is sent again once localisation has shifted it by this much.
const SHIFT_M: f32 = 0.02;

struct Request {
    frame: String,
    point: Point,
    /// The point last given to the controller, in the odometry frame.
    given: Option<Point>,
}

pub(super) struct Goals {
    within_m: f32,
    request: Option<Request>,
}

impl Goals {
    pub fn new(within_m: f32) -> Self {
        Self { within_m, request: None }
    }

    pub fn handle_goal(&mut self, frame: &str, point: Point) {
        self.request = Some(Request { frame: frame.into(), point, given: None });
    }

    /// Gives the controller a new goal, or keeps one on the map up to date until it is reached or
    /// an order replaces it.
    pub fn steer(&mut self, controller: &mut Controller, frames: &TfTree, odometry_frame: &str) {
        let Some(mut request) = self.request.take() else { return };
        let frame = if request.frame.is_empty() { odometry_frame } else { &request.frame };
        let (shown, odometry) = (frame.escape_debug(), odometry_frame.escape_debug());
        let Some(point) = frames.transform_point(request.point, frame, odometry_frame) else {
            return log::warn!("a goal is ignored: tf does not join `{shown}` to `{odometry}`");
        };
        let reading = controller.reading();
        match request.given {
            None => log::info!(
                "the goal is {:.2}, {:.2} in `{shown}`",
                request.point.x,
                request.point.y
            ),
            given if given != reading.goal.point() || reading.state == State::Arrived => return,
            Some(_) => {}
        }
        if request.given.is_none_or(|given| (given - point).norm() >= SHIFT_M) {
            controller.set_goal(Goal::Reach { point, within_m: self.within_m });
            request.given = Some(point);
        }
        // A goal in a frame that moves with the robot would never be reached.
        if frames.ancestors(odometry_frame).skip(1).any(|above| above == frame) {
            self.request = Some(request);
        }
    }
}
