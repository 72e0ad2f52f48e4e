//! An estimate of how far a pose has drifted. It errs on the large side, since arrivals rest on it.

use sidestep_types::{Point, Robot};

/// The drift of scan matching over new ground, as a share of the distance.
const MATCHED: f32 = 0.004;
/// That of odometry: as a share of the distance, in radians for each metre, and as a share of a turn
/// that a gyro or a learnt gain gives.
const ROLLED: f32 = 0.02;
const VEER_RAD_PER_M: f32 = 0.002;
const TURNED: f32 = 0.02;
/// A base's gain is taken to be off by this share of its bounds' span.
const GAIN_SHARE: f32 = 1.0 / 6.0;
/// A robot that has been carried may be out by more than this.
pub(crate) const CARRIED_M: f32 = 100.0;

pub(super) struct Drift {
    /// It only grows.
    pub position_m: f32,
    /// The possible error of the turns that scans have not seen, of which opposite ones cancel.
    turned_rad: f32,
    veered_rad: f32,
    gain_error: f32,
}

impl Drift {
    pub fn new(robot: &Robot) -> Self {
        let [min_gain, max_gain] = robot.motion.turn_gain;
        let gain_error = if robot.has_gyro { 0.0 } else { GAIN_SHARE * (max_gain - min_gain) };
        Self {
            position_m: 0.0,
            turned_rad: 0.0,
            veered_rad: 0.0,
            gain_error: gain_error.max(TURNED),
        }
    }

    /// Adds a step of `length_m`, of which `novelty` was over new ground. No scan saw the `unseen`
    /// shift and turn, nor any veering if it `is_blind`.
    pub fn add(
        &mut self,
        length_m: f32,
        novelty: f32,
        unseen: (Point, f32),
        [is_blind, knows_gain]: [bool; 2],
    ) {
        self.turned_rad += unseen.1 * if knows_gain { TURNED } else { self.gain_error };
        self.veered_rad += if is_blind { VEER_RAD_PER_M * length_m } else { 0.0 };
        let heading_rad = self.turned_rad.abs() + self.veered_rad;
        self.position_m += length_m * (MATCHED * novelty + heading_rad) + ROLLED * unseen.0.norm();
    }

    /// The robot may have been carried anywhere.
    pub fn carry(&mut self) {
        self.position_m += 2.0 * CARRIED_M;
    }

    /// The heading is known again.
    pub fn fix_heading(&mut self) {
        (self.turned_rad, self.veered_rad) = (0.0, 0.0);
    }
}
