//! Turns a robot with a narrow view to look at the ground that holds it up.
//!
//! A depth camera never sees the ground beside the robot's nose. While the robot drives it has seen
//! that from further back, but at the start, or after a sharp turn, it has not. A look ends facing
//! the way it began, since each other heading has unseen ground of its own.

use sidestep_types::{Cut, CutCause, Frame, Point, Robot, Sensor, Twist};

use crate::Sizes;

/// A robot under this share of its top speed has stalled.
pub(crate) const STALLED_SPEED: f32 = 0.1;
/// A place this near the edge of the view is not seen well enough.
const EDGE_RAD: f32 = 0.1;
/// A look turns at up to this share of the top turn rate, and for as long as it takes to turn this far.
const LOOK_RATE: f32 = 0.5;
const LOOK_RAD: f32 = 3.0;

/// What a look depends on.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct View {
    /// The main lidar's position, and the unit vector that it faces.
    mount: [f32; 4],
    /// The cosine of the angle from there beyond which a place is out of view.
    min_cos: f32,
    /// How far to each side a place can be in the way of driving straight on.
    lane_m: f32,
    rate: f32,
    timeout_ms: u32,
}

impl View {
    /// That of the main sensor of `robot`. Sonars have no use for a look.
    pub fn of(robot: &Robot) -> Self {
        let Sensor::Lidar(lidar) = robot.sensor else {
            return Self { mount: [0.0; 4], min_cos: -2.0, lane_m: 0.0, rate: 0.0, timeout_ms: 0 };
        };
        let (Frame { origin, heading }, half_rad) = (lidar.mount.frame(), 0.5 * lidar.fov_rad);
        // Each scan overlaps the last by half.
        let rate = (LOOK_RATE * robot.base.top.w).min(1e3 * half_rad / f32::from(lidar.period_ms));
        Self {
            mount: [origin.x, origin.y, heading.x, heading.y],
            min_cos: Point::toward(half_rad - EDGE_RAD).x,
            lane_m: robot.footprint.half_width_m() + Sizes::of(robot).frontier_gap_m[0],
            rate,
            timeout_ms: (1e3 * LOOK_RAD / rate) as u32,
        }
    }
}

/// The place of the ground that has stalled a robot, if its last command was `applied` after `cut`.
pub fn stalled_by(top_speed: f32, applied: Twist, cut: Option<Cut>) -> Option<Point> {
    let cut = cut.filter(|_| applied.v.abs() < STALLED_SPEED * top_speed)?;
    matches!(cut.cause, CutCause::Unseen | CutCause::OutOfView).then_some(cut.place)
}

/// A turn on the spot, until `place` is straight ahead. Places are in the odometry frame.
#[derive(Clone, Copy, Debug)]
struct Look {
    place: Point,
    rate: f32,
    since_ms: u32,
    /// What was straight ahead before, unless it is already turning back to that.
    ahead: Option<Point>,
}

/// The look that is under way, if any.
#[derive(Clone, Debug)]
pub struct LookAround {
    view: View,
    look: Option<Look>,
}

impl LookAround {
    /// A robot that has looked this many times, and is still held up, should try something else.
    pub const MAX_LOOKS: u8 = 6;

    /// For a robot that is not looking.
    pub fn new(robot: &Robot) -> Self {
        Self { view: View::of(robot), look: None }
    }

    /// Ends any look.
    pub fn rest(&mut self) {
        self.look = None;
    }

    /// Begins a look at `place`, in the frame of `body`, if that is in the way and out of view, and no look
    /// is under way. Returns whether it did.
    pub fn begin(&mut self, body: Frame, place: Point, time_ms: u32) -> bool {
        let View { mount: [x, y, cos, sin], min_cos, lane_m, rate, .. } = self.view;
        let offset = place - Point::new(x, y);
        let is_hidden = offset.dot(Point::new(cos, sin)) < min_cos * offset.norm();
        let begins = self.look.is_none() && place.x > 0.0 && place.y.abs() < lane_m && is_hidden;
        if begins {
            self.look = Some(Look {
                place: body.to_outer(place),
                rate: rate.copysign(place.y),
                since_ms: time_ms,
                ahead: Some(body.origin + body.heading),
            });
        }
        begins
    }

    /// The command for this tick, until the robot has faced the place and turned back.
    pub fn steer(&mut self, body: Frame, time_ms: u32) -> Option<Twist> {
        let Look { place, rate, since_ms, ahead } = self.look?;
        if time_ms.wrapping_sub(since_ms) > self.view.timeout_ms {
            self.look = None;
        } else if body.to_inner(place).y * rate <= 0.0 {
            self.look = ahead.map(|place| Look { place, rate: -rate, since_ms, ahead: None });
        }
        self.look.map(|look| Twist::new(0.0, look.rate))
    }
}

#[cfg(test)]
mod tests {
    use sidestep_types::Pose;

    use super::*;
    use crate::testing::*;

    fn with_a_camera() -> LookAround {
        let mut robot = robot(DISC);
        (lidar(&mut robot).fov_rad, lidar(&mut robot).mount.x) = (1.2, 0.25);
        LookAround::new(&robot)
    }

    #[test]
    fn a_look_is_only_for_ground_that_is_ahead_in_the_way_and_out_of_view() {
        let begins = |x, y| with_a_camera().begin(Frame::IDENTITY, Point::new(x, y), 0);
        assert!(begins(0.3, 0.3) && begins(0.3, -0.3));
        assert!(!begins(0.9, 0.3) && !begins(0.3, 0.4) && !begins(-0.1, 0.3));
    }

    #[test]
    fn it_turns_until_the_place_is_straight_ahead_and_then_back_unless_its_time_is_up() {
        let rates = |steps: [(f32, u32); 3]| {
            let mut look = with_a_camera();
            look.begin(Frame::IDENTITY, Point::new(0.3, -0.3), 100);
            steps.map(|(yaw, ms)| look.steer(Pose::new(0.0, 0.0, yaw).frame(), ms).map(|it| it.w))
        };
        assert_eq!(rates([(-0.7, 200), (-0.8, 300), (-0.1, 3100)]), [-1.0, 1.0, 1.0].map(Some));
        assert_eq!(rates([(-0.8, 200), (0.1, 300), (-0.1, 400)]), [Some(1.0), None, None]);
        assert_eq!(rates([(-0.1, 3101), (-0.2, 200), (-0.8, 300)]), [None; 3]);
    }
}
