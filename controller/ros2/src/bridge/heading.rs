//! Dead reckoning that takes its distance from the odometry topic, and its heading from a gyro.
//!
//! A skid-steered base's wheels misjudge its turns by a third. With no gyro the
//! [scans](super::scan_heading) correct them. Once either has corrected a turn, the two frames drift apart.

use sidestep_protocol::{Point, Pose, Twist};
use sidestep_steer::{GyroBias, StepSum};

use super::extrapolator::Odom;

/// A rate stands for this long. A controller stops its robot at the same age.
const MAX_RATE_AGE_MS: i64 = 200;
/// Odometry that moves slower than this, in m/s and rad/s, is at rest.
const AT_REST: f32 = 0.002;
/// A body may slide on for this long after its wheels have stopped, and that is no bias.
const SETTLING_MS: i64 = 500;

/// The gyro's newest sample, and the integral of its rate up to then.
#[derive(Clone, Copy)]
struct Sample {
    rate: f32,
    time_ms: i64,
    angle_rad: f64,
}

impl Sample {
    fn angle_at(self, time_ms: i64) -> Option<f64> {
        let ahead_ms = time_ms - self.time_ms;
        (ahead_ms.abs() <= MAX_RATE_AGE_MS)
            .then(|| self.angle_rad + f64::from(self.rate) * 1e-3 * ahead_ms as f64)
    }
}

#[derive(Default)]
pub(super) struct Heading {
    gyro: Option<Sample>,
    bias: GyroBias,
    /// When the odometry last moved.
    moved_ms: Option<i64>,
    /// The last odometry as it came, and the gyro's angle at its time.
    last: Option<(Odom, Option<f64>)>,
    /// The pose that was made of it, once any turn has been corrected.
    fused: Option<Pose>,
    steps: StepSum,
    /// The gyro's bias by the last step, in rad/s.
    offset: f32,
}

impl Heading {
    pub fn handle_rate(&mut self, rate: f32, time_ms: i64) {
        let mut angle_rad = 0.0;
        match self.gyro {
            Some(last) if time_ms - last.time_ms <= MAX_RATE_AGE_MS => {
                let seconds = 1e-3 * (time_ms - last.time_ms) as f64;
                angle_rad = last.angle_rad + 0.5 * f64::from(last.rate + rate) * seconds;
            }
            // What it turned during a gap is unknown, so that step is the odometry's.
            _ => self.last.iter_mut().for_each(|(_, angle_rad)| *angle_rad = None),
        }
        self.gyro = Some(Sample { rate, time_ms, angle_rad });
    }

    /// The next odometry, as the gyro corrects it, or else the wheels' `gain`.
    pub fn fuse(&mut self, odom: Odom, gain: f32) -> Odom {
        let angle_rad = self.gyro.and_then(|gyro| gyro.angle_at(odom.taken_ms));
        let Some((last, last_rad)) = self.last.replace((odom, angle_rad)) else { return odom };
        let (seconds, mut twist) = (1e-3 * (odom.taken_ms - last.taken_ms) as f32, odom.twist);
        let own_rad = Point::toward(odom.pose.yaw - last.pose.yaw).bearing();
        let mut chord = last.pose.frame().to_inner(odom.pose.position());
        if chord.norm().max(own_rad.abs()) > AT_REST * seconds {
            self.moved_ms = Some(odom.taken_ms);
        }
        let mut turn_rad = gain * own_rad;
        twist.w *= gain;
        if let (Some(gyro), Some(from), Some(to)) = (self.gyro, last_rad, angle_rad) {
            turn_rad = (to - from) as f32;
            if seconds > 0.0 {
                let is_at_rest = self.moved_ms.is_none_or(|it| odom.taken_ms - it > SETTLING_MS);
                let read = turn_rad / seconds;
                let mean = self.bias.correct(read, is_at_rest);
                (turn_rad, self.offset) = (mean * seconds, read - mean);
            }
            twist = Twist::new(twist.v, gyro.rate - self.offset);
        }
        if turn_rad != own_rad {
            // The chord of an arc lies along the heading at its middle.
            chord = chord.rotated(Point::toward(0.5 * (turn_rad - own_rad)));
            self.fused.get_or_insert(last.pose);
        }
        let step = Pose::new(chord.x, chord.y, turn_rad);
        self.fused = self.fused.map(|pose| self.steps.then(pose, step));
        Odom { pose: self.fused.unwrap_or(odom.pose), twist, ..odom }
    }

    /// Turns the last `pose` by an angle that it had missed.
    pub fn turn(&mut self, pose: Pose, missed_rad: f32) -> Pose {
        *self.fused.insert(pose.then(Pose::new(0.0, 0.0, missed_rad)))
    }

    /// A point of the odometry topic's frame, in that of the poses from [`Self::fuse`].
    pub fn place(&self, point: Point) -> Point {
        match (self.last, self.fused) {
            (Some((last, _)), Some(fused)) => {
                fused.frame().to_outer(last.pose.frame().to_inner(point))
            }
            _ => point,
        }
    }
}
