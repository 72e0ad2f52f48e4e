//! The robot's current and past poses, by dead reckoning from the wheels and a gyro, or as its
//! base reports.

use nalgebra::{Isometry2, Translation2, UnitComplex};
use sidestep_steer::{GyroBias, StepSum};
use sidestep_types::{Point, Pose, Twist, Wheels, wrap_angle};

/// The minimum spacing of past poses. There are enough of them to span the slowest lidar's turn.
const HISTORY_STEP_MS: u32 = 40;
const HISTORY_POSES: usize = 32;
/// The limit on extrapolating a pose past the last encoder reading.
const MAX_AHEAD_MS: u32 = 100;
/// A gyro's rate stands for at most this long.
const MAX_GYRO_AGE_MS: u32 = 200;

/// The absolute difference of two times. Inputs arrive in any order, so either may be later.
pub(crate) fn apart_ms(one_ms: u32, other_ms: u32) -> u32 {
    one_ms.wrapping_sub(other_ms).cast_signed().unsigned_abs()
}

pub(crate) struct Odometry {
    track_m: f32,
    isometry: Isometry2<f32>,
    steps: StepSum,
    pose: Pose,
    speeds: Wheels,
    /// The turn rate by the gyro, at the last step.
    turn_rate: Option<f32>,
    /// The gyro's newest rate, and when it came.
    gyro: Option<(f32, u32)>,
    bias: GyroBias,
    is_by_wheels: bool,
    has_had_gyro: bool,
    /// When the encoders were last read, unless that is too long ago.
    heard_ms: Option<u32>,
    /// Earlier poses and their times, the newest first.
    history: heapless::Deque<(u32, Pose), HISTORY_POSES>,
}

// nalgebra's own sine and arc tangent depend on its features, so angles go through `Point`.
fn isometry(pose: Pose) -> Isometry2<f32> {
    let heading = Point::toward(pose.yaw);
    let rotation = UnitComplex::from_cos_sin_unchecked(heading.x, heading.y);
    Isometry2::from_parts(Translation2::new(pose.x, pose.y), rotation)
}

impl Odometry {
    pub fn new(track_m: f32, start: Pose) -> Self {
        Self {
            track_m,
            isometry: isometry(start),
            steps: StepSum::default(),
            pose: start,
            speeds: Wheels::ZERO,
            turn_rate: None,
            gyro: None,
            bias: GyroBias::default(),
            is_by_wheels: false,
            has_had_gyro: false,
            heard_ms: None,
            history: heapless::Deque::new(),
        }
    }

    /// Takes the gyro's mean rate since its last one, unless that is not finite.
    pub fn handle_gyro(&mut self, rate: f32, now_ms: u32) {
        if rate.is_finite() {
            (self.gyro, self.has_had_gyro) = (Some((rate, now_ms)), true);
        }
    }

    /// The gyro's rate without its bias, if it is recent enough to stand for the time up to now.
    fn gyro_rate(&mut self, is_at_rest: bool, now_ms: u32) -> Option<f32> {
        self.gyro.take_if(|&mut (_, then_ms)| apart_ms(then_ms, now_ms) > MAX_GYRO_AGE_MS);
        Some(self.bias.correct(self.gyro?.0, is_at_rest))
    }

    /// Whether the last step was without a gyro. A base with its own odometry need never give one.
    pub fn lacks_gyro(&self) -> bool {
        (self.is_by_wheels || self.has_had_gyro) && self.turn_rate.is_none()
    }

    /// The turn rate by the gyro, if there is one.
    pub fn turn_rate(&self) -> Option<f32> {
        self.turn_rate
    }

    /// Moves along the arc that the wheels rolled, but turns as the gyro says. Numbers that are not
    /// finite are ignored.
    pub fn advance(&mut self, travelled_m: Wheels, speeds: Wheels, now_ms: u32) {
        let mut travel = travelled_m.to_twist(self.track_m);
        if !(travel.is_finite() && speeds.to_twist(self.track_m).is_finite()) {
            return;
        }
        (self.turn_rate, self.is_by_wheels) = (self.gyro_rate(travel == Twist::ZERO, now_ms), true);
        if let (Some(rate), Some(then_ms)) = (self.turn_rate, self.heard_ms) {
            travel.w = rate * (1e-3 * apart_ms(then_ms, now_ms) as f32);
        }
        let step = self.isometry.rotation * isometry(travel.arc(1.0));
        let shift = Point::new(step.translation.x, step.translation.y);
        let at = self.steps.add(self.pose.position(), shift);
        self.isometry = Isometry2::from_parts(Translation2::new(at.x, at.y), step.rotation);
        self.isometry.rotation.renormalize_fast();
        let turn = self.isometry.rotation;
        let yaw = Point::new(turn.cos_angle(), turn.sin_angle()).bearing();
        self.arrive(Pose::new(at.x, at.y, yaw), speeds, now_ms);
    }

    /// Moves to `pose`, unless a number is not finite.
    pub fn place(&mut self, pose: Pose, twist: Twist, now_ms: u32) {
        if pose.is_finite() && twist.is_finite() {
            self.isometry = isometry(pose);
            (self.turn_rate, self.is_by_wheels) =
                (self.gyro_rate(twist == Twist::ZERO, now_ms), false);
            self.arrive(pose, Wheels::from_twist(twist, self.track_m), now_ms);
        }
    }

    fn arrive(&mut self, pose: Pose, speeds: Wheels, now_ms: u32) {
        (self.pose, self.speeds, self.heard_ms) = (pose, speeds, Some(now_ms));
        let newest = self.history.front();
        if newest.is_none_or(|&(then_ms, _)| now_ms.wrapping_sub(then_ms) >= HISTORY_STEP_MS) {
            self.history.truncate(HISTORY_POSES - 1);
            self.history.push_front((now_ms, self.pose)).unwrap_or(());
        }
    }

    /// Whether the encoders have been read within `timeout_ms`.
    pub fn is_fresh(&mut self, timeout_ms: u16, now_ms: u32) -> bool {
        self.heard_ms.take_if(|heard_ms| apart_ms(*heard_ms, now_ms) > timeout_ms.into());
        self.heard_ms.is_some()
    }

    pub fn pose(&self) -> Pose {
        self.pose
    }

    /// The pose at `time_ms`, interpolated or extrapolated.
    pub fn pose_at(&self, time_ms: u32) -> Pose {
        let Some(heard_ms) = self.heard_ms else { return self.pose };
        let ahead_ms = time_ms.wrapping_sub(heard_ms);
        if ahead_ms.cast_signed() >= 0 {
            return self.pose.then(self.twist().arc(1e-3 * ahead_ms.min(MAX_AHEAD_MS) as f32));
        }
        let mut later = (heard_ms, self.pose);
        for &(then_ms, then) in &self.history {
            if time_ms.wrapping_sub(then_ms).cast_signed() >= 0 {
                let share =
                    time_ms.wrapping_sub(then_ms) as f32 / later.0.wrapping_sub(then_ms) as f32;
                let at = then.position() + (later.1.position() - then.position()) * share;
                let yaw = then.yaw + wrap_angle(later.1.yaw - then.yaw) * share;
                return Pose::new(at.x, at.y, yaw);
            }
            later = (then_ms, then);
        }
        later.1
    }

    pub fn speeds(&self) -> Wheels {
        self.speeds
    }

    pub fn twist(&self) -> Twist {
        let twist = self.speeds.to_twist(self.track_m);
        Twist::new(twist.v, self.turn_rate.filter(|_| self.is_by_wheels).unwrap_or(twist.w))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pose_is_found_between_readings_before_them_and_a_little_after() {
        let mut odometry = Odometry::new(0.4, Pose::default());
        let (step, speeds) = (Wheels::from_fn(|_| 0.01), Wheels::from_fn(|_| 1.0));
        // The clock wraps at the 195th step.
        let time = |ms: u32| ms.wrapping_sub(1950);
        (1..=200).for_each(|count| odometry.advance(step, speeds, time(10 * count)));
        for (ms, x) in
            [(2000, 2.0), (1995, 1.995), (1013, 1.013), (0, 0.73), (2030, 2.03), (9000, 2.1)]
        {
            assert!((odometry.pose_at(time(ms)).x - x).abs() < 1e-4, "{ms}");
        }
    }

    #[test]
    fn wheels_roll_on_from_a_given_pose_and_one_that_is_no_number_is_ignored() {
        let mut odometry = Odometry::new(0.4, Pose::default());
        odometry.place(Pose::new(3.0, 4.0, core::f32::consts::FRAC_PI_2), Twist::new(1.0, 0.0), 0);
        odometry.place(Pose::new(f32::NAN, 0.0, 0.0), Twist::ZERO, 50);
        assert_eq!(odometry.twist(), Twist::new(1.0, 0.0));
        odometry.advance(Wheels::from_fn(|_| 0.5), Wheels::ZERO, 100);
        assert!((odometry.pose().position() - Point::new(3.0, 4.5)).norm() < 1e-5);
    }

    #[test]
    fn a_hundred_laps_of_a_circle_end_where_they_began() {
        let start = Pose::new(1.0, 2.0, 0.5);
        let mut odometry = Odometry::new(0.4, start);
        let step = Wheels::from_twist(Twist::new(0.05, core::f32::consts::TAU / 128.0), 0.4);
        for _ in 0..64 {
            odometry.advance(step, step, 0);
        }
        let diameter = 128.0 * 0.05 / core::f32::consts::PI;
        assert!(((odometry.pose().position() - start.position()).norm() - diameter).abs() < 1e-4);
        for _ in 64..12_800 {
            odometry.advance(step, step, 0);
        }
        assert!((odometry.pose().position() - start.position()).norm() < 2e-3);
        assert!((odometry.pose().yaw - start.yaw).abs() < 2e-3);
    }
}
