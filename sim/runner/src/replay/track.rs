//! When and where the log's robot was, from times and poses that may be sparse or out of order.

use sidestep_protocol::{Pose, Twist};
use sidestep_robot::wrap_angle;

/// A time that is further back than this is a clock that was set, and not a message that was late.
const LATEST_S: f64 = 2.0;
/// A pause counts as no longer than this, which outlasts every time-out of a controller.
const LONGEST_PAUSE_S: f64 = 10.0;
/// The furthest that a pose is guessed ahead of the odometry.
const MOST_AHEAD_MS: u64 = 500;
/// A velocity is worked out from poses this far apart, since their times jitter.
const BASELINE_MS: u64 = 1000;

/// A clock that follows the log's, but never goes back.
#[derive(Default)]
pub(super) struct Clock {
    /// The log's latest time.
    latest_s: Option<f64>,
    now_s: f64,
}

impl Clock {
    pub fn advance(&mut self, time_s: f64) -> u64 {
        let passed_s = time_s - *self.latest_s.get_or_insert(time_s);
        if !(-LATEST_S..0.0).contains(&passed_s) {
            self.latest_s = Some(time_s);
            self.now_s += passed_s.clamp(0.0, LONGEST_PAUSE_S);
        }
        self.now_ms()
    }

    pub fn now_ms(&self) -> u64 {
        (1e3 * self.now_s).round() as u64
    }
}

/// The robot's path. Until the log has odometry, the robot is taken to obey its commands.
#[derive(Default)]
pub(super) struct Track {
    pose: Pose,
    twist: Twist,
    time_ms: u64,
    /// Two earlier poses, about half a baseline apart, the older first.
    marks: Option<[(u64, Pose); 2]>,
}

impl Track {
    pub fn handle_odometry(&mut self, now_ms: u64, pose: Pose, twist: Option<Twist>) {
        let marks = self.marks.get_or_insert([(now_ms, pose); 2]);
        if now_ms - marks[1].0 >= BASELINE_MS / 2 {
            *marks = [marks[1], (now_ms, pose)];
        }
        let (then_ms, then) = marks[0];
        let worked_out = || {
            let seconds = 1e-3 * (now_ms - then_ms).max(BASELINE_MS / 10) as f32;
            let chord = then.frame().to_inner(pose.position());
            let turn_rad = wrap_angle(pose.yaw - then.yaw);
            Twist::new(chord.norm().copysign(chord.x) / seconds, turn_rad / seconds)
        };
        (self.pose, self.twist, self.time_ms) = (pose, twist.unwrap_or_else(worked_out), now_ms);
    }

    pub fn handle_command(&mut self, now_ms: u64, command: Twist) {
        if !self.has_odometry() {
            (self.pose, self.twist, self.time_ms) = (self.at(now_ms).0, command, now_ms);
        }
    }

    pub fn has_odometry(&self) -> bool {
        self.marks.is_some()
    }

    pub fn at(&self, now_ms: u64) -> (Pose, Twist) {
        let most_ms = if self.has_odometry() { MOST_AHEAD_MS } else { u64::MAX };
        let ahead_s = 1e-3 * now_ms.saturating_sub(self.time_ms).min(most_ms) as f32;
        (self.pose.then(self.twist.arc(ahead_s)), self.twist)
    }
}
