//! An estimate of how far a pose has drifted. It errs on the large side, since arrivals rest on it.

use sidestep_types::Point;

/// The drift of scan matching over new ground, as a share of the distance.
const MATCHED: f32 = 0.004;
/// That of odometry: as a share of the distance, and in radians for each metre.
const ROLLED: f32 = 0.02;
const VEER_RAD_PER_M: f32 = 0.002;
/// A robot that has been carried may be out by more than this.
pub(crate) const CARRIED_M: f32 = 100.0;

#[derive(Default)]
pub(super) struct Drift {
    /// It only grows.
    pub position_m: f32,
    /// The possible error of the turns that scans have not seen, of which opposite ones cancel.
    turned_rad: f32,
    veered_rad: f32,
}

impl Drift {
    /// Adds a step of `length_m`, of which `novelty` was over new ground. No scan saw the `unseen`
    /// shift and turn, nor any veering if it `is_blind`. Odometry may have the share `turn_error` of a turn wrong.
    pub fn add(
        &mut self,
        length_m: f32,
        novelty: f32,
        unseen: (Point, f32),
        is_blind: bool,
        turn_error: f32,
    ) {
        self.turned_rad += unseen.1 * turn_error;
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
