//! When and where the log's robot was, from times and poses that may be sparse or out of order.

use sidestep_protocol::{Pose, Twist};

/// A time that is further back than this is a clock that was set, and not a message that was late.
const MAX_LATENESS_S: f64 = 2.0;
/// A pause counts as no longer than this, which outlasts every time-out of a controller.
const MAX_PAUSE_S: f64 = 10.0;
/// The longest that a pose is extrapolated from odometry.
const MAX_AHEAD_MS: u64 = 500;

/// A monotonic clock that follows the log's.
#[derive(Default)]
pub(super) struct Clock {
    /// The log's latest time.
    latest_s: Option<f64>,
    now_s: f64,
}

impl Clock {
    pub fn advance(&mut self, time_s: f64) {
        let passed_s = time_s - *self.latest_s.get_or_insert(time_s);
        if !(-MAX_LATENESS_S..0.0).contains(&passed_s) {
            self.latest_s = Some(time_s);
            self.now_s += passed_s.clamp(0.0, MAX_PAUSE_S);
        }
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
    pub has_odometry: bool,
}

impl Track {
    pub fn handle_odometry(&mut self, now_ms: u64, pose: Pose, twist: Twist) {
        *self = Self { pose, twist, time_ms: now_ms, has_odometry: true };
    }

    pub fn handle_command(&mut self, now_ms: u64, command: Twist) {
        if !self.has_odometry {
            (self.pose, self.twist, self.time_ms) = (self.at(now_ms).0, command, now_ms);
        }
    }

    pub fn at(&self, now_ms: u64) -> (Pose, Twist) {
        let max_ms = if self.has_odometry { MAX_AHEAD_MS } else { u64::MAX };
        let ahead_s = 1e-3 * now_ms.saturating_sub(self.time_ms).min(max_ms) as f32;
        (self.pose.then(self.twist.arc(ahead_s)), self.twist)
    }
}
