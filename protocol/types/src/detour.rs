//! Where a pilot heads while the straight way to its goal is blocked.

use core::f32::consts::PI;

use serde::{Deserialize, Serialize};

use crate::Point;

/// The way round an obstacle, at one tick. Bearings are from the robot's heading, in [`Self::STEP_RAD`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Detour {
    /// Head that way.
    Head(i8),
    /// Likewise, but there is too little room to turn round.
    Cramped(i8),
    /// Stand still: the route has turned out to be blocked, and the next is being sought.
    Wait,
}

impl Detour {
    /// The resolution of a bearing.
    pub const STEP_RAD: f32 = PI / 127.0;

    /// The bearing to head for, in radians.
    #[inline]
    pub fn bearing_rad(self) -> Option<f32> {
        match self {
            Self::Head(steps) | Self::Cramped(steps) => Some(f32::from(steps) * Self::STEP_RAD),
            Self::Wait => None,
        }
    }

    /// A place that is as far from the robot as its `goal`, but in this direction.
    #[doc(hidden)]
    #[inline]
    pub fn divert(self, goal: Point) -> Point {
        self.bearing_rad().map_or(goal, |bearing_rad| Point::toward(bearing_rad) * goal.norm())
    }
}
