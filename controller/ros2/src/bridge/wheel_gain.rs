//! Learns from the scans how much further a base with no gyro turns than its wheels say.
//!
//! A guard that places hits by such wheels smears each obstacle as the robot turns. Where nothing is
//! behind them, no beam can disprove those marks, and they close open gaps.

use sidestep_navigation::Localiser;
use sidestep_protocol::{Robot, Scan, Sensor};
use sidestep_steer::Sweep;

use super::extrapolator::Odom;

/// A gain this near to 1 is taken for 1, so that good odometry is left as it is.
const DEAD_BAND: f32 = 0.05;

pub(super) struct WheelGain {
    localiser: Localiser,
    bounds: [f32; 2],
    /// The last odometry, as it came.
    odom: Option<Odom>,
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

impl WheelGain {
    pub fn new(robot: &Robot) -> Self {
        Self { localiser: Localiser::new(robot, None), bounds: harmless_gains(robot), odom: None }
    }

    pub fn handle_odometry(&mut self, odom: Odom) {
        self.odom = Some(odom);
    }

    /// Takes a scan of the main `sensor`, and the times of its first and its last beam.
    pub fn handle_scan(&mut self, sensor: &Sensor, scan: Scan, taken_ms: [i64; 2]) {
        let (Sensor::Lidar(lidar), Some(odom)) = (sensor, self.odom) else { return };
        let pose_at =
            |time_ms: i64| odom.pose.then(odom.twist.arc(1e-3 * (time_ms - odom.taken_ms) as f32));
        let sweep = Sweep::of_own_scan(lidar, taken_ms.map(pose_at), scan);
        self.localiser.handle_sweep(&sweep, taken_ms[1] as u32, true);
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
        assert_eq!(WheelGain::new(&robot).gain(), 1.3);
        robot.has_gyro = true;
        assert_eq!(WheelGain::new(&robot).gain(), 1.0);
    }
}
