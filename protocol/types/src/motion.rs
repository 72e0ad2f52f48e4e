//! How far a real base may depart from its commands.

use serde::{Deserialize, Serialize};

use crate::Footprint;
use crate::invalid::{InvalidRobot, within};

/// A body whose axle is within this share of its length from the middle may be skid-steered.
const CENTRED_AXLE: f32 = 0.1;

/// The motions that a command may cause. The guard covers all of them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MotionBounds {
    /// The minimum and maximum distance ahead of the origin of the point that it turns about. The
    /// origin slides sideways at that distance times the turn rate.
    pub pivot_m: [f32; 2],
    /// The minimum and maximum of its true turn rate over the commanded one.
    pub turn_gain: [f32; 2],
    /// The maximum time constant with which it follows a command, after its delay.
    pub lag_s: f32,
}

impl MotionBounds {
    /// A base that does exactly as it is told.
    pub const IDEAL: Self = Self { pivot_m: [0.0; 2], turn_gain: [1.0; 2], lag_s: 0.0 };

    /// Safe bounds for a base of this shape, of which nothing else is known.
    ///
    /// A box with its axle in the middle may have four wheels or tracks, and then pivots on either
    /// axle. Any other is taken to have two driven wheels and casters, which hardly slide.
    pub fn usual(footprint: Footprint) -> Self {
        let [front, _, rear, _] = footprint.box_corners().unwrap_or_default();
        let length_m = front.x - rear.x;
        let (pivot_m, turn_gain) = match (front.x + rear.x).abs() < 2.0 * CENTRED_AXLE * length_m {
            true => (0.3 * length_m, [0.7, 1.4]),
            false => (0.1 * footprint.turning_radius(), [0.85, 1.15]),
        };
        Self { pivot_m: [-pivot_m, pivot_m], turn_gain, lag_s: 0.05 }
    }

    /// The furthest that the pivot may be from the origin.
    #[doc(hidden)]
    pub fn max_pivot_m(&self) -> f32 {
        self.pivot_m[0].abs().max(self.pivot_m[1].abs())
    }

    pub(crate) fn validate(&self, turning_radius_m: f32) -> Result<(), InvalidRobot> {
        let ([rear_m, front_m], [min_gain, max_gain]) = (self.pivot_m, self.turn_gain);
        within("base.pivot_m", rear_m, -turning_radius_m, turning_radius_m)?;
        within("base.pivot_m", front_m, rear_m, turning_radius_m)?;
        within("base.turn_gain", min_gain, 0.2, 3.0)?;
        within("base.turn_gain", max_gain, min_gain, 3.0)?;
        within("base.lag_ms", 1e3 * self.lag_s, 0.0, 1000.0)
    }
}
