//! Estimates how much further a base turns than it is told to, as a skid-steered one does.
//!
//! Plans are made in true turn rates, and their commands are divided by this gain. Otherwise each
//! turn overshoots, and the robot weaves. A gyro or the scans show the gain.

use std::collections::VecDeque;

use sidestep_types::Robot;

/// The estimate is over about this much of the latest commanded turning.
const MEMORY_RAD: f32 = 6.0;
/// It starts as if the base had obeyed this much exactly.
const PRIOR_RAD: f32 = 0.3;
/// A gain this near to 1 is no more than noise and lag would give.
const DEAD_BAND: f32 = 0.05;

pub(crate) struct TurnGain {
    bounds: [f32; 2],
    tick_s: f32,
    /// The commanded rates that have yet to show in a reading, oldest first.
    under_way: VecDeque<f32>,
    commanded_rad: f32,
    turned_rad: f32,
}

impl TurnGain {
    pub fn new(robot: &Robot) -> Self {
        let [min, max] = robot.motion.turn_gain;
        Self {
            bounds: [min.min(1.0), max.max(1.0)],
            tick_s: robot.tick_s(),
            under_way: vec![0.0; usize::from(robot.base.delay_ticks) + 1].into(),
            commanded_rad: PRIOR_RAD,
            turned_rad: PRIOR_RAD,
        }
    }

    /// Takes a reading's `applied` and `measured` turn rates, and returns the gain.
    pub fn update(&mut self, applied: f32, measured: f32) -> f32 {
        self.under_way.push_back(applied);
        let commanded = self.under_way.pop_front().unwrap_or(applied);
        if commanded != 0.0 {
            // Sums of magnitudes hardly depend on how late the base is.
            let step_rad = commanded.abs() * self.tick_s;
            let kept = 1.0 - step_rad / MEMORY_RAD;
            self.commanded_rad = kept * self.commanded_rad + step_rad;
            self.turned_rad = kept * self.turned_rad + measured.abs() * self.tick_s;
        }
        let gain = (self.turned_rad / self.commanded_rad).clamp(self.bounds[0], self.bounds[1]);
        if (gain - 1.0).abs() > DEAD_BAND { gain } else { 1.0 }
    }
}

#[cfg(test)]
mod tests {
    use sidestep_types::{Base, Footprint, Lidar, Sensor, Twist};

    use super::*;

    #[test]
    fn it_finds_the_gain_of_a_late_base_within_its_bounds() {
        let base = Base::new(0.4, Twist::new(1.0, 2.0), Twist::new(2.0, 8.0));
        let lidar = Sensor::Lidar(Lidar::new(360, 6.0, 0.1, 9.0));
        let mut robot = Robot::new(Footprint::Disc { radius_m: 0.2 }, base, lidar);
        robot.motion.turn_gain = [0.7, 1.4];
        let rate = |tick: i16| (0.1 * f32::from(tick.max(0))).sin();
        for (truth, expected) in [(1.0, 1.0), (1.03, 1.0), (1.3, 1.3), (0.8, 0.8), (2.0, 1.4)] {
            let mut gain = TurnGain::new(&robot);
            let found = (0..400).fold(0.0, |_, it| gain.update(rate(it), truth * rate(it - 3)));
            assert!((found - expected).abs() < 0.03, "{truth}: {found}");
        }
    }
}
