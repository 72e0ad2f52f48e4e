//! Turns the goals and routes of topics, which may be in any frame, into missions for the host.

use sidestep_protocol::{Mission, Order, Point, Pose, Waypoint};
use sidestep_ros_messages::TfTree;

use super::heading::Heading;

/// A mission in the map frame is sent again once localisation has shifted it by this much.
const SHIFT_M: f32 = 0.02;
/// A route that ends this near to its start is a loop.
const CLOSED_M: f32 = 0.01;

struct Request {
    frame: String,
    /// In that frame.
    mission: Mission,
    /// The waypoints that were last sent, in the controller's frame.
    sent: Option<Vec<Waypoint>>,
}

pub(super) struct Goals {
    within_m: f32,
    /// Whether the host has a map, whose frame a goal is in if tf does not know its own.
    has_map: bool,
    request: Option<Request>,
    requests: u32,
    place: Option<Pose>,
}

impl Goals {
    pub fn new(within_m: f32, has_map: bool) -> Self {
        Self { within_m, has_map, request: None, requests: 0, place: None }
    }

    pub fn forget(&mut self) {
        (self.request, self.place) = (None, None);
    }

    pub fn handle_initial_pose(&mut self, pose: Pose) {
        self.place = Some(pose);
    }

    /// On the way, a pose whose heading is exactly 0 has none, since that is what an unset one reads as.
    pub fn handle_goals(&mut self, frame: &str, mut poses: &[Pose]) {
        let mut is_loop = false;
        if let [first, _, .., last] = poses
            && (last.position() - first.position()).norm() < CLOSED_M
        {
            (poses, is_loop) = (&poses[..poses.len() - 1], true);
        }
        let waypoint = |(index, pose): (usize, &Pose)| {
            let has_heading = pose.yaw != 0.0 || !is_loop && index + 1 == poses.len();
            Waypoint { point: pose.position(), yaw: has_heading.then_some(pose.yaw) }
        };
        let Some(mut mission) =
            Mission::new(&Vec::from_iter(poses.iter().enumerate().map(waypoint)), self.within_m)
        else {
            let (count, max) = (poses.len(), Mission::MAX_WAYPOINTS);
            return log::warn!("a route of {count} poses is ignored: it must have from 1 to {max}");
        };
        self.requests = self.requests.wrapping_add(1);
        (mission.is_loop, mission.tag) = (is_loop, Some(self.requests));
        self.request = Some(Request { frame: frame.into(), mission, sent: None });
    }

    /// Passes any order that is due to `give`, which says whether the host has taken it.
    pub fn poll(
        &mut self,
        frames: &TfTree,
        (odometry_frame, heading): (&str, &Heading),
        give: impl Fn(Order) -> bool,
    ) {
        self.place.take_if(|&mut pose| give(Order::Locate(Some(pose))));
        let Some(request) = &mut self.request else { return };
        let frame = if request.frame.is_empty() { odometry_frame } else { &request.frame };
        let place = |point| {
            frames.transform_point(point, frame, odometry_frame).map(|it| heading.place(it))
        };
        let placed = |&Waypoint { point, yaw }: &Waypoint| {
            let (at, ahead) = (place(point)?, place(point + Point::toward(yaw.unwrap_or(0.0)))?);
            Some(Waypoint { point: at, yaw: yaw.and(Some((ahead - at).bearing())) })
        };
        let (shown, odometry, mut mission) =
            (frame.escape_debug(), odometry_frame.escape_debug(), request.mission.clone());
        match request.mission.waypoints.iter().map(placed).collect() {
            Some(waypoints) => (mission.waypoints, mission.is_by_odometry) = (waypoints, true),
            None if self.has_map && request.sent.is_none() => {}
            None => {
                log::warn!("a goal is ignored: tf does not join `{shown}` to `{odometry}`");
                return self.request = None;
            }
        }
        let has_shifted = |sent: &Vec<Waypoint>| {
            sent.iter()
                .zip(&mission.waypoints)
                .any(|(old, new)| (old.point - new.point).norm() >= SHIFT_M)
        };
        // A goal in a frame that moves with the robot would never be reached.
        let follows = frames.ancestors(odometry_frame).skip(1).any(|above| above == frame);
        if request.sent.as_ref().is_none_or(has_shifted) && give(Order::Mission(mission.clone())) {
            if request.sent.replace(mission.waypoints.to_vec()).is_none() {
                let Point { x, y } = request.mission.waypoints[0].point;
                log::info!("the goal is {x:.2}, {y:.2} in `{shown}`");
            }
            self.request.take_if(|_| !follows);
        }
    }
}
