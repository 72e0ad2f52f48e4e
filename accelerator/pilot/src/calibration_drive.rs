//! The moves that show how a base follows its commands: starts, stops, spins and arcs, each undone by
//! the next, so that the robot keeps within about a metre and a half.

use sidestep_protocol::{Reading, Robot, State, Twist};

/// Each move's share of the speed and of the turn rate, and its seconds.
const MOVES: [(f32, f32, f32); 10] = [
    (1.0, 0.0, 1.5),
    (0.0, 1.0, 3.0),
    (0.6, 0.0, 2.0),
    (0.0, -1.0, 3.0),
    (1.0, 0.0, 1.5),
    (0.0, -0.6, 4.0),
    (0.5, 0.7, 3.0),
    (0.0, 0.6, 4.0),
    (0.5, -0.7, 3.0),
    (0.0, 1.0, 3.0),
];
/// It rests for this long before each.
const REST_S: f32 = 0.8;
/// The speed and the turn rate of those shares, unless the robot's own top ones are lower.
const TOP: Twist = Twist::new(0.6, 1.0);

/// The moves come round again after this long.
pub const CALIBRATION_S: f32 = 36.0;

#[derive(Default)]
pub(crate) struct CalibrationDrive {
    ticks: u32,
}

impl CalibrationDrive {
    pub fn steer(&mut self, robot: &Robot, reading: &Reading) -> Twist {
        self.ticks = self.ticks.wrapping_add((reading.state == State::Driving).into());
        let (top, mut time_s) =
            (robot.base.top, self.ticks as f32 * robot.tick_s() % CALIBRATION_S);
        for (v, w, seconds) in MOVES {
            time_s -= REST_S + seconds;
            if (-seconds..0.0).contains(&time_s) {
                return Twist::new(v * TOP.v.min(top.v), w * TOP.w.min(top.w));
            }
        }
        Twist::ZERO
    }
}
