//! Sways a robot whose sonars all face ahead, so that they also hear the walls beside it.
//!
//! A wall echoes only a sonar that is nearly square to it. So one that the robot nears at a shallow
//! angle is silent, unless some cone points almost sideways now and then.

use sidestep_types::{Robot, Sensor};

/// How far to each side a cone must reach: a right angle, less the incidence that still echoes.
const NEEDED_RAD: f32 = 1.25;
/// A swing from one side to the other lasts at least this many of the sonars' periods, and turns at
/// no more than this share of the top rate.
const SWING_PERIODS: f32 = 4.0;
const MAX_RATE: f32 = 0.5;

/// A square wave of turn rate.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Weave {
    rate: f32,
    swing_ms: u32,
}

impl Weave {
    /// That of `robot`. It is flat for one that has a lidar, or sonars at both sides.
    pub fn of(robot: &Robot) -> Self {
        let (Sensor::Sonars(sonars), None) = (&robot.sensor, robot.lidars().next()) else {
            return Self { rate: 0.0, swing_ms: 1 };
        };
        let widest_rad = |side: f32| {
            let bearings = sonars.mounts.iter().map(|it| side * it.frame().heading.bearing());
            bearings.fold(0.0, f32::max) + 0.5 * sonars.cone_rad
        };
        let swing_rad = 2.0 * (NEEDED_RAD - widest_rad(1.0).min(widest_rad(-1.0))).max(0.0);
        let swing_s = (SWING_PERIODS * 1e-3 * f32::from(sonars.period_ms))
            .max(swing_rad / (MAX_RATE * robot.base.top.w));
        Self { rate: swing_rad / swing_s, swing_ms: (1e3 * swing_s) as u32 }
    }

    /// Whether the robot has no need to sway.
    pub fn is_flat(self) -> bool {
        self.rate == 0.0
    }

    /// What to add to the turn rate at `time_ms`.
    pub fn rate(self, time_ms: u32) -> f32 {
        if (time_ms / self.swing_ms).is_multiple_of(2) { self.rate } else { -self.rate }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn the_cones_swing_just_far_enough_and_only_where_they_need_to() {
        let weave = |yaws: &[f32]| {
            let mut robot = robot(DISC);
            robot.sensor = Sensor::Sonars(sonars(yaws));
            Weave::of(&robot)
        };
        // The right cone reaches 0.75 rad, and the robot turns at 1 rad/s at most.
        let narrow = weave(&[-0.5, 0.0, 1.5]);
        assert_eq!([0, 990, 1010, 2010].map(|ms| narrow.rate(ms).round()), [1.0, 1.0, -1.0, 1.0]);
        assert_eq!([weave(&[-1.1, 1.1]).rate(0), Weave::of(&robot(DISC)).rate(0)], [0.0; 2]);
    }
}
