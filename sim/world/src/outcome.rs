//! What the simulator and the batch share: the goal tolerance, the physics step, and the outcomes.

use std::fmt;

use serde::{Deserialize, Serialize};
use sidestep_protocol::MissionState;

/// A controller aims for this share of the goal's radius, so that it arrives despite some drift.
pub const GOAL_TOLERANCE_SHARE: f32 = 0.4;

/// A body moves, and is checked for contact, at least this often.
const PHYSICS_MS: u16 = 10;

/// Into how many steps a body's movement over `span_ms` is cut, and the seconds of each.
pub fn physics_steps(span_ms: u16) -> (u16, f32) {
    let steps = span_ms.div_ceil(PHYSICS_MS);
    (steps, (1e-3 * (f64::from(span_ms) / f64::from(steps))) as f32)
}

/// How a drive ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    /// The robot came within the goal's radius, untouched.
    Reached,
    /// It touched an obstacle.
    Collided,
    /// Its time ran out.
    Timeout,
    /// It came to rest short of the goal, and will not go on by itself.
    Stopped,
    /// Its host gave up on the goal.
    Unreachable,
    /// Its host was too unsure of its pose to claim the goal.
    Lost,
}

impl Outcome {
    /// How a mission in this state has failed, if it has.
    pub fn of_failed(state: MissionState) -> Option<Self> {
        match state {
            MissionState::Unreachable => Some(Self::Unreachable),
            MissionState::Lost => Some(Self::Lost),
            _ => None,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Reached => "reached",
            Self::Collided => "collided",
            Self::Timeout => "timeout",
            Self::Stopped => "stopped",
            Self::Unreachable => "unreachable",
            Self::Lost => "lost",
        })
    }
}
