//! Extrapolates the robot's odometry from its last message to each tick.

use sidestep_controller::Controller;
use sidestep_protocol::{Point, Pose, Robot, Twist};

/// Odometry has jumped if it moves this much further than twice the top speed allows.
const JUMP_M: f32 = 0.25;
const JUMP_RAD: f32 = 0.35;

/// One odometry message.
#[derive(Clone, Copy)]
pub(super) struct Odom {
    pub pose: Pose,
    pub twist: Twist,
    pub taken_ms: i64,
}

pub(super) struct Extrapolator {
    top: Twist,
    timeout_ms: i64,
    odom: Odom,
    /// The latest time for which the controller has been given a pose.
    placed_ms: i64,
}

impl Extrapolator {
    pub fn new(robot: &Robot, odom: Odom) -> Self {
        let timeout_ms = robot.wheel_timeout_ms.into();
        Self { top: robot.base.top, timeout_ms, odom, placed_ms: odom.taken_ms }
    }

    /// Takes the next sample. Returns false, and ignores it, if the robot cannot have got there.
    pub fn follow(&mut self, odom: Odom, controller: &mut Controller) -> bool {
        let seconds = 1e-3 * (odom.taken_ms - self.odom.taken_ms).abs() as f32;
        // Another node may drive faster than our limit. The new velocity would include any jump.
        let (top, before) = (self.top, self.odom.twist);
        let [v, w] = [top.v.max(before.v.abs()), top.w.max(before.w.abs())];
        let moved_m = (odom.pose.position() - self.odom.pose.position()).norm();
        let turned_rad = Point::toward(odom.pose.yaw - self.odom.pose.yaw).bearing().abs();
        if moved_m > JUMP_M + 2.0 * v * seconds || turned_rad > JUMP_RAD + 2.0 * w * seconds {
            return false;
        }
        self.odom = odom;
        self.place(controller, odom.taken_ms);
        true
    }

    /// The pose at `time_ms`, extrapolated from the last sample.
    fn pose_at(&self, time_ms: i64) -> Pose {
        let Odom { pose, twist, taken_ms } = self.odom;
        pose.then(twist.arc(1e-3 * (time_ms - taken_ms) as f32))
    }

    /// Gives the controller the pose at `time_ms`. A sample that is too old to extrapolate is given
    /// with its own time, so that the controller sees that it is stale.
    pub fn place(&mut self, controller: &mut Controller, time_ms: i64) {
        let Odom { twist, taken_ms, .. } = self.odom;
        self.placed_ms = self.placed_ms.max(time_ms);
        let is_fresh = self.placed_ms - taken_ms <= self.timeout_ms;
        let time_ms = if is_fresh { self.placed_ms } else { taken_ms };
        controller.handle_odometry(self.pose_at(time_ms), twist, time_ms as u32);
    }
}
