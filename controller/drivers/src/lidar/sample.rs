//! One measurement, in units that every decoder shares. A `cdeg` is a hundredth of a degree.

/// A whole turn.
pub const TURN_CDEG: i32 = 36_000;

/// The maximum angle by which a sample may lie behind an earlier one.
///
/// An RPLIDAR corrects each angle for parallax, by an amount that depends on the distance, and
/// cannot do so when nothing returns. Logs of real A1s show steps of up to 8° either way.
pub const MAX_DISORDER_CDEG: i32 = 1500;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// Clockwise, and less than a turn.
    pub angle_cdeg: i32,
    /// It is 0 if nothing returned.
    pub distance_mm: u16,
}

impl Sample {
    pub const fn new(angle_cdeg: i32, distance_mm: u16) -> Self {
        Self { angle_cdeg: angle_cdeg.rem_euclid(TURN_CDEG), distance_mm }
    }
}

/// How far the head turns to get from one angle to another.
pub fn clockwise_cdeg(from_cdeg: i32, to_cdeg: i32) -> i32 {
    (to_cdeg - from_cdeg).rem_euclid(TURN_CDEG)
}
