//! The two driven wheels: what they do, and how their motors and encoders are fitted.

use serde::{Deserialize, Serialize};

use crate::Twist;

/// One of the two driven wheels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Side {
    /// The one on the robot's left.
    Left,
    /// The one on its right.
    Right,
}

impl Side {
    /// Left, then right.
    pub const BOTH: [Self; 2] = [Self::Left, Self::Right];
}

impl core::fmt::Display for Side {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(if *self == Self::Left { "left" } else { "right" })
    }
}

/// A distance in metres, or a speed in metres a second, for each wheel. Forward is positive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wheels {
    /// The left wheel's.
    pub left: f32,
    /// The right wheel's.
    pub right: f32,
}

impl Wheels {
    /// At rest.
    pub const ZERO: Self = Self { left: 0.0, right: 0.0 };

    /// What `value` gives for each side.
    pub fn from_fn(mut value: impl FnMut(Side) -> f32) -> Self {
        Self { left: value(Side::Left), right: value(Side::Right) }
    }

    /// One wheel's.
    pub fn on(self, side: Side) -> f32 {
        if side == Side::Left { self.left } else { self.right }
    }

    /// The wheel speeds of a base with wheels `track_m` apart that moves at `twist`.
    pub fn from_twist(twist: Twist, track_m: f32) -> Self {
        let difference = 0.5 * twist.w * track_m;
        Self { left: twist.v - difference, right: twist.v + difference }
    }

    /// The twist of a base with wheels `track_m` apart at these wheel speeds.
    pub fn to_twist(self, track_m: f32) -> Twist {
        Twist::new(0.5 * (self.left + self.right), (self.right - self.left) / track_m)
    }

    /// Whether neither is infinite or NaN.
    pub fn is_finite(self) -> bool {
        self.left.is_finite() && self.right.is_finite()
    }
}

/// What a board must know to turn wheel speeds into motor duty, and counts into metres.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Drivetrain {
    /// The encoder counts for each metre that a wheel rolls.
    pub counts_a_metre: f32,
    /// The speed in m/s at which a wheel rolls at full duty.
    pub full_speed: f32,
    /// The proportional gain: the duty, from 0 to 1, added for each m/s of speed error.
    pub kp: f32,
    /// The integral gain: the duty added for each metre of accumulated error.
    pub ki: f32,
    /// How the motors are connected.
    pub motors: Wiring,
    /// How the encoders are connected.
    pub encoders: Wiring,
}

impl Drivetrain {
    /// A drivetrain that is wired straight, with gains that suit a small geared motor.
    pub fn new(counts_a_metre: f32, full_speed: f32) -> Self {
        let (motors, encoders) = Default::default();
        let (kp, ki) = (1.0 / full_speed, 10.0 / full_speed);
        Self { counts_a_metre, full_speed, kp, ki, motors, encoders }
    }
}

/// How a pair of motors, or of encoders, differs from what a board's two connectors expect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wiring {
    /// The left wheel is on the right connector, and the right wheel on the left one.
    pub swapped: bool,
    /// For the left wheel and then the right: positive at its connector means backwards.
    pub reversed: [bool; 2],
}

impl Wiring {
    /// The values at the left and right connectors that give these at the wheels.
    pub fn to_connectors(self, wheels: Wheels) -> Wheels {
        self.swap(self.reverse(wheels))
    }

    /// The values at the wheels that give these at the connectors.
    pub fn to_wheels(self, connectors: Wheels) -> Wheels {
        self.reverse(self.swap(connectors))
    }

    fn swap(self, pair: Wheels) -> Wheels {
        if self.swapped { Wheels { left: pair.right, right: pair.left } } else { pair }
    }

    fn reverse(self, pair: Wheels) -> Wheels {
        Wheels::from_fn(|side| {
            pair.on(side) * if self.reversed[side as usize] { -1.0 } else { 1.0 }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reversal_follows_its_wheel_through_a_swap() {
        let wiring = Wiring { swapped: true, reversed: [true, false] };
        let wheels = Wheels { left: 1.0, right: 2.0 };
        assert_eq!(wiring.to_connectors(wheels), Wheels { left: 2.0, right: -1.0 });
        assert_eq!(wiring.to_wheels(wiring.to_connectors(wheels)), wheels);
    }
}
