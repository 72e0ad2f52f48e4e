//! Detects a base that turns or slides more than its robot's bounds allow.
//!
//! Each radian of commanded turning in one direction is a *trial*. Its true turn is the gyro's, or
//! else odometry's with what the [scans](ScanDrift) show that it missed. Likewise for its slide.

use sidestep_steer::Sweep;
use sidestep_types::{Base, MotionBounds, Pose, Robot, wrap_angle};

use crate::scan_drift::ScanDrift;

const TRIAL_RAD: f32 = 1.0;
/// A commanded turn rate below this, in rad/s, ends a trial with no verdict.
const MIN_RATE: f32 = 0.1;
/// The allowance for error in measuring the gain, and the pivot in turning radii.
const GAIN_TOLERANCE: f32 = 0.15;
const PIVOT_TOLERANCE: f32 = 0.2;
/// The robot is trusted again after this many trials within its bounds, or after this long.
const GOOD_TRIALS: u8 = 3;
const DISTRUST_S: f32 = 60.0;
/// Until it fails a second trial in that time, it is slowed for only this long. Tyres slip for a
/// moment under hard acceleration.
const FIRST_SLOW_S: f32 = 1.0;

#[derive(Clone, Copy, Default)]
struct Trial {
    first_rate: f32,
    commanded_rad: f32,
    turned_rad: f32,
    slid_m: f32,
}

#[derive(Default)]
pub(crate) struct MotionWatch {
    /// The commanded turn rates, newest first.
    rates: [f32; Base::MAX_DELAY_TICKS + 1],
    pose: Pose,
    trial: Option<Trial>,
    scans: ScanDrift,
    has_gyro: bool,
    /// Since the last failed trial: the good ones that are still needed, and the seconds left.
    distrust: Option<(u8, f32)>,
    /// Whether it has failed more than one since it was trusted.
    has_failed_again: bool,
}

impl MotionWatch {
    pub fn is_out_of_bounds(&self) -> bool {
        self.distrust
            .is_some_and(|(_, left_s)| self.has_failed_again || left_s > DISTRUST_S - FIRST_SLOW_S)
    }

    /// Takes a new sweep of the main lidar.
    pub fn handle_sweep(&mut self, sweep: &Sweep) {
        let Some(trial) = &mut self.trial else { return self.scans.clear() };
        if let Some([slid_m, turned_rad]) = self.scans.measure(sweep) {
            trial.slid_m += slid_m;
            trial.turned_rad += if self.has_gyro { 0.0 } else { turned_rad };
        }
    }

    /// Takes the last tick's commanded turn rate, the pose now, and the rate of a gyro if there is
    /// one. Returns the gain and the pivot of a trial that has just failed.
    pub fn tick(
        &mut self,
        robot: &Robot,
        rate: f32,
        pose: Pose,
        gyro: Option<f32>,
    ) -> Option<[f32; 2]> {
        self.rates.rotate_right(1);
        self.rates[0] = rate;
        let (rate, tick_s) = (self.rates[usize::from(robot.base.delay_ticks)], robot.tick_s());
        let last = core::mem::replace(&mut self.pose, pose);
        self.distrust.take_if(|(_, left_s)| {
            *left_s -= tick_s;
            *left_s <= 0.0
        });
        self.trial.take_if(|trial| rate * trial.first_rate.signum() < MIN_RATE);
        let Some(trial) = &mut self.trial else {
            self.trial =
                (rate.abs() >= MIN_RATE).then_some(Trial { first_rate: rate, ..Trial::default() });
            return None;
        };
        let turned_rad = wrap_angle(pose.yaw - last.yaw);
        let midway = Pose { yaw: last.yaw + 0.5 * turned_rad, ..last };
        trial.slid_m += midway.frame().to_inner(pose.position()).y;
        trial.turned_rad += gyro.map_or(turned_rad, |rate| rate * tick_s);
        trial.commanded_rad += rate * tick_s;
        self.has_gyro = gyro.is_some();

        let trial = self.trial.take_if(|trial| trial.commanded_rad.abs() >= TRIAL_RAD)?;
        let failure = trial.judge(robot, rate);
        if failure.is_some() {
            self.has_failed_again = self.distrust.is_some();
        }
        self.distrust = match (failure, self.distrust) {
            (Some(_), _) => Some((GOOD_TRIALS, DISTRUST_S)),
            (None, Some((needed @ 2.., left_s))) => Some((needed - 1, left_s)),
            (None, _) => None,
        };
        failure
    }
}

impl Trial {
    /// Its gain and its pivot, if either is out of bounds.
    fn judge(&self, robot: &Robot, last_rate: f32) -> Option<[f32; 2]> {
        let MotionBounds { pivot_m, turn_gain, lag_s, .. } = robot.motion;
        let (gain, pivot) = (self.turned_rad / self.commanded_rad, -self.slid_m / self.turned_rad);
        // A lagging base has not yet made all of a change in rate, and its data is a tick old.
        let late_rad = (lag_s + 2.0 * robot.tick_s()) * (last_rate - self.first_rate).abs();
        let gain_tolerance = GAIN_TOLERANCE + turn_gain[1] * late_rad / TRIAL_RAD;
        // With no gyro and no walls, a base seems to be ideal.
        let is_within = |found: f32, [min, max]: [f32; 2], ideal: f32, tolerance: f32| {
            (min.min(ideal) - tolerance..=max.max(ideal) + tolerance).contains(&found)
        };
        let pivot_tolerance_m = PIVOT_TOLERANCE * robot.footprint.turning_radius();
        let is_sound = is_within(gain, turn_gain, 1.0, gain_tolerance)
            && is_within(pivot, pivot_m, 0.0, pivot_tolerance_m);
        (!is_sound).then_some([gain, pivot])
    }
}

#[cfg(test)]
mod tests;
