//! Corrects the heading of a base with no gyro, by its scans.
//!
//! A guard that places hits by skidding wheels smears each obstacle as the robot turns. Where nothing
//! is behind them, no beam can disprove those marks, and they close open gaps. So the wheels' turns are
//! multiplied by a learnt gain, and each match adds the turn that they still missed.
//!
//! The guard does not rely on either. It is told how far the result departs from what it has allowed
//! for, and takes that to be wrong. If the robot's file says that odometry has a gyro's heading, that
//! is every departure from it.

use sidestep_navigation::Localiser;
use sidestep_protocol::{Point, Robot, Scan, Sensor};
use sidestep_steer::Sweep;

use super::extrapolator::Odom;

/// Good odometry is left as it is: a gain this near to 1 is taken for 1, and a smaller turn than this
/// waits for the next match, which keeps this share of it.
const DEAD_BAND: f32 = 0.05;
const MIN_CORRECTION_RAD: f32 = 0.01;
const KEPT: f32 = 0.8;
/// A correction is at most the wheels' own turn since the last match, and this.
const SLACK_RAD: f32 = 0.02;

/// A turn that odometry has missed.
pub(super) struct Correction {
    pub turn_rad: f32,
    /// How much of the whole turn since the last match the guard has not allowed for.
    pub doubt_rad: f32,
}

/// The heading at a match, by the wheels and by the scans, and the gain from then on.
#[derive(Clone, Copy)]
struct Match {
    wheels_rad: f32,
    scans_rad: f32,
    gain: f32,
}

pub(super) struct ScanHeading {
    localiser: Localiser,
    /// The gains that may be used, and those that the guard allows for.
    bounds: [f32; 2],
    allowed: [f32; 2],
    /// The last odometry, as it came.
    odom: Option<Odom>,
    last: Option<Match>,
    owed_rad: f32,
}

/// The gains that leave no turn within the bounds of `robot` further out than its wheels alone may
/// have it. So a wrong estimate costs the guard nothing that it has not allowed for.
fn harmless_gains(robot: &Robot) -> [f32; 2] {
    let [min, max] = robot.motion.turn_gain;
    let error = (max - 1.0).max(1.0 - min);
    let most = if error < 1.0 { max.min(min / (1.0 - error)) } else { max };
    let least = min.max(max / (1.0 + error));
    // Its odometry may have the gyro's heading already.
    if robot.has_gyro { [least.min(1.0), most.max(1.0)] } else { [least, most] }
}

impl ScanHeading {
    pub fn new(robot: &Robot) -> Self {
        let (localiser, bounds) = (Localiser::new(robot, None), harmless_gains(robot));
        let allowed = if robot.has_gyro { [1.0; 2] } else { bounds };
        Self { localiser, bounds, allowed, odom: None, last: None, owed_rad: 0.0 }
    }

    pub fn handle_odometry(&mut self, odom: Odom) {
        self.odom = Some(odom);
    }

    /// Takes a scan of the main `sensor`, and the times of its first and its last beam.
    pub fn handle_scan(
        &mut self,
        sensor: &Sensor,
        scan: Scan,
        taken_ms: [i64; 2],
    ) -> Option<Correction> {
        let (Sensor::Lidar(lidar), Some(odom)) = (sensor, self.odom) else { return None };
        let pose_at =
            |time_ms: i64| odom.pose.then(odom.twist.arc(1e-3 * (time_ms - odom.taken_ms) as f32));
        let sweep = Sweep::of_own_scan(lidar, taken_ms.map(pose_at), scan);
        self.localiser.handle_sweep(&sweep, taken_ms[1] as u32, true).then_some(())?;
        let (wheels, gain) = (sweep.bodies[1], self.gain());
        self.correct(Match {
            wheels_rad: wheels.yaw,
            scans_rad: self.localiser.pose(wheels).yaw,
            gain,
        })
    }

    fn correct(&mut self, now: Match) -> Option<Correction> {
        let then = self.last.replace(now)?;
        let [rolled_rad, seen_rad] =
            [now.wheels_rad - then.wheels_rad, now.scans_rad - then.scans_rad]
                .map(|turn_rad| Point::toward(turn_rad).bearing());
        let (used_rad, max_rad) = (then.gain * rolled_rad, rolled_rad.abs() + SLACK_RAD);
        self.owed_rad = (KEPT * self.owed_rad + seen_rad - used_rad).clamp(-max_rad, max_rad);
        // The guard of a base that cannot turn wrongly has no way to allow for a wrong correction.
        let is_due = self.owed_rad.abs() >= MIN_CORRECTION_RAD && self.bounds != [1.0; 2];
        let turn_rad = if is_due { std::mem::take(&mut self.owed_rad) } else { 0.0 };
        let [one, other] = self.allowed.map(|gain| gain * rolled_rad - used_rad);
        let doubt_rad = (turn_rad - turn_rad.clamp(one.min(other), one.max(other))).abs();
        Some(Correction { turn_rad, doubt_rad })
    }

    /// The true turn over the wheels'.
    pub fn gain(&self) -> f32 {
        let learnt = Some(self.localiser.turn_gain()).filter(|it| (it - 1.0).abs() > DEAD_BAND);
        learnt.unwrap_or(1.0).max(self.bounds[0]).min(self.bounds[1])
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn no_gain_that_may_be_used_is_further_from_any_true_one_than_the_wheels_may_be() {
        let mut robot = sidestep_formats::read_robot(Path::new("rover")).unwrap();
        for (bounds, error) in [([1.0, 1.5], 0.5), ([0.8, 1.2], 0.2), ([0.5, 0.9], 0.5)] {
            robot.motion.turn_gain = bounds;
            for used in harmless_gains(&robot) {
                assert!(bounds.iter().all(|it| (it / used - 1.0).abs() < error + 1e-6), "{used}");
            }
        }
        robot.motion.turn_gain = [1.3, 1.4];
        assert_eq!(ScanHeading::new(&robot).gain(), 1.3);
        robot.has_gyro = true;
        assert_eq!(ScanHeading::new(&robot).gain(), 1.0);
    }

    #[test]
    fn a_correction_is_what_the_gain_missed_and_is_doubted_beyond_what_the_guard_allows_for() {
        let mut robot = sidestep_formats::read_robot(Path::new("jackal")).unwrap();
        let corrected = |robot: &Robot, wheels_rad, scans_rad| {
            let mut heading = ScanHeading::new(robot);
            heading.correct(Match { wheels_rad: 0.0, scans_rad: 0.0, gain: 1.2 });
            let it = heading.correct(Match { wheels_rad, scans_rad, gain: 1.2 })?;
            Some([it.turn_rad, it.doubt_rad].map(|rad| (1e3 * rad).round()))
        };
        assert_eq!(corrected(&robot, 0.1, 0.14), Some([20.0, 40.0]));
        robot.has_gyro = false;
        assert_eq!(corrected(&robot, 0.1, 0.125), Some([0.0; 2]));
        assert_eq!(corrected(&robot, 0.1, 0.14), Some([20.0, 0.0]));
        assert_eq!(corrected(&robot, -0.1, -0.04), Some([80.0, 60.0]));
        assert_eq!(corrected(&robot, 0.0, 1.0), Some([20.0, 20.0]));
        robot.motion.turn_gain = [1.0; 2];
        assert_eq!(corrected(&robot, 0.1, 0.2).unwrap()[0], 0.0);
    }
}
