//! The controller's time, which is wall time or `/clock`, and the conversion of stamps to it.
//!
//! A robot's clock is seldom synchronised with ours. So on wall time, its stamps are offset by the
//! minimum latency of its recent odometry.

use std::time::Duration;

/// `/clock` is the robot's if its stamps are this close. Otherwise it is a bag's or a simulator's.
const MAX_CLOCK_SKEW_MS: i64 = 5000;
/// Gazebo publishes `/clock` at 10 Hz, so stamps may advance the time by up to this in between.
const MAX_FILL_MS: i64 = 200;
/// The minimum latency is taken over the last one or two windows of this length.
const WINDOW_MS: i64 = 2000;

fn millis(time: Duration) -> i64 {
    time.as_millis() as i64
}

#[derive(Default)]
pub(super) struct Clock {
    wall_ms: i64,
    pub is_ros: bool,
    pub has_publisher: bool,
    /// The last time on `/clock`, and that time as advanced since.
    published_ms: Option<i64>,
    ros_ms: i64,
    /// The wall time when that last advanced, unless a pause has been reported since.
    moved_ms: Option<i64>,
    /// The odometry's last stamp.
    stamp_ms: i64,
    /// The start of the current window, and the minimum latency in it and in the previous one.
    delays_ms: Option<(i64, [i64; 2])>,
}

impl Clock {
    pub fn handle_wall(&mut self, wall: Duration) {
        let passed_ms = millis(wall) - std::mem::replace(&mut self.wall_ms, millis(wall));
        // After a simulator exits, time must still advance, or no timeout would ever expire.
        if self.is_ros && !self.has_publisher {
            self.advance(self.ros_ms + passed_ms);
        }
    }

    /// Takes a time from `/clock`. Returns whether the controller's time has gone back.
    pub fn handle_ros(&mut self, time: Duration) -> bool {
        let time_ms = millis(time);
        let has_gone_back = time_ms + MAX_FILL_MS < self.ros_ms;
        if has_gone_back {
            self.ros_ms = time_ms;
        }
        self.published_ms = Some(time_ms);
        self.advance(time_ms);
        has_gone_back && self.is_ros
    }

    fn advance(&mut self, time_ms: i64) {
        if time_ms > self.ros_ms {
            (self.ros_ms, self.moved_ms) = (time_ms, Some(self.wall_ms));
        }
    }

    /// Takes the stamp of odometry that has just come.
    pub fn handle_stamp(&mut self, stamp: Duration) {
        self.stamp_ms = millis(stamp);
        if self.published_ms.is_some_and(|time_ms| self.stamp_ms <= time_ms + MAX_FILL_MS) {
            self.advance(self.stamp_ms);
        }
        if !stamp.is_zero() {
            let delay_ms = self.wall_ms - self.stamp_ms;
            let (began_ms, minima) = self.delays_ms.get_or_insert((self.wall_ms, [delay_ms; 2]));
            if self.wall_ms - *began_ms >= WINDOW_MS {
                (*began_ms, *minima) = (self.wall_ms, [delay_ms, minima[0]]);
            }
            minima[0] = minima[0].min(delay_ms);
        }
    }

    /// Whether `/clock` has a publisher, but no message yet.
    pub fn is_awaited(&self) -> bool {
        self.has_publisher && self.published_ms.is_none()
    }

    /// Chooses between wall time and `/clock`.
    pub fn settle(&mut self) {
        let agrees = |time_ms: i64| {
            self.stamp_ms == 0 || (time_ms - self.stamp_ms).abs() <= MAX_CLOCK_SKEW_MS
        };
        self.is_ros = self.published_ms.is_some_and(agrees);
        if self.is_ros {
            log::info!("time follows /clock");
        } else if self.has_publisher {
            log::warn!("/clock is not the time of the robot's stamps, so it is ignored");
        }
    }

    pub fn wall_s(&self) -> f64 {
        1e-3 * self.wall_ms as f64
    }

    pub fn now_ms(&self) -> i64 {
        if self.is_ros { self.ros_ms } else { self.wall_ms }
    }

    /// The offset from a stamp to the controller's time.
    fn shift_ms(&self) -> Option<i64> {
        if self.is_ros { Some(0) } else { self.delays_ms.map(|(_, [new, old])| new.min(old)) }
    }

    /// The controller's time for the stamp of a message just received. A zero stamp means now. A
    /// simulator's sensors may run a little ahead of its `/clock`, and their stamps are still true.
    pub fn taken_ms(&self, stamp: Duration) -> i64 {
        let shift_ms = self.shift_ms().filter(|_| !stamp.is_zero());
        let latest_ms = self.now_ms() + if self.is_ros { MAX_FILL_MS } else { 0 };
        let taken_ms = shift_ms.map(|shift_ms| millis(stamp) + shift_ms);
        taken_ms.filter(|&taken_ms| taken_ms <= latest_ms).unwrap_or(self.now_ms())
    }

    /// The time on the robot's clock, since its base may refuse a command that seems old.
    pub fn stamp(&self) -> Duration {
        let time_ms = self.shift_ms().map_or(0, |shift_ms| self.now_ms() - shift_ms);
        Duration::from_millis(time_ms.max(0) as u64)
    }

    /// Whether `/clock` has just been paused for `timeout_ms`, so that no tick will stop the robot.
    pub fn poll_pause(&mut self, timeout_ms: u16) -> bool {
        let is_long = |moved_ms: &mut i64| self.wall_ms - *moved_ms >= timeout_ms.into();
        let has_paused = self.is_ros && self.moved_ms.take_if(is_long).is_some();
        if has_paused {
            log::warn!("/clock stands still, so the robot is told to stop until it goes on");
        }
        has_paused
    }
}
