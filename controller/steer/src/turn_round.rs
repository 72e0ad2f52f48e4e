//! Turns a robot towards a detour that lies behind it, or far to one side.
//!
//! The rules' deviations are for driving on, and against a wall they would cancel that turn. So it is made on
//! the spot. A base that skids may be held for good if it turns in a pocket, so there it first backs out.

use sidestep_types::{Frame, Point, Twist};

use crate::body::clamp;

/// A turn begins at the first of these bearings, and ends at the second.
pub(crate) const BEGIN_RAD: f32 = 1.2;
pub(crate) const END_RAD: f32 = 0.5;
/// Beyond this bearing a robot may back out, and a turn keeps to the side that it began on.
pub(crate) const BEHIND_RAD: f32 = 2.0;
/// The turn rate for each radian that is left.
pub(crate) const TURNING_GAIN: f32 = crate::policy::TURN_GAIN;
/// Backing out goes at this share of the top speed, and turns at no more than this share of the top rate.
pub(crate) const BACKING_SPEED: f32 = 0.25;
pub(crate) const BACKING_RATE: f32 = 0.1;
/// The robot is held if its nose moves less than this many turning radii in this time.
pub(crate) const HELD_RADII: f32 = 0.1;
pub(crate) const HELD_MS: u32 = 500;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Stage {
    #[default]
    Facing,
    BackingOut,
    /// To the left if this is 1, and to the right if it is -1.
    Turning(f32),
}

/// The turn that is under way, if any.
#[derive(Clone, Debug, Default)]
pub(crate) struct TurnRound {
    stage: Stage,
    /// Where the robot's nose was when it last moved, and when that was.
    moved: (Point, u32),
}

impl TurnRound {
    /// The command for this tick, and whether the robot is moving, until it nearly faces `bearing`.
    pub fn steer(
        &mut self,
        (top, radius_m): (Twist, f32),
        (body, time_ms): (Frame, u32),
        bearing: f32,
        is_cramped: bool,
    ) -> Option<(Twist, bool)> {
        let nose = body.origin + body.heading * radius_m;
        if self.stage == Stage::Facing || (nose - self.moved.0).norm() > HELD_RADII * radius_m {
            self.moved = (nose, time_ms);
        }
        let is_moving = time_ms.wrapping_sub(self.moved.1) < HELD_MS;
        let (is_behind, side) = (bearing.abs() > BEHIND_RAD, 1.0_f32.copysign(bearing));
        self.stage = match self.stage {
            Stage::Facing if bearing.abs() <= BEGIN_RAD => Stage::Facing,
            _ if bearing.abs() < END_RAD => Stage::Facing,
            Stage::Facing | Stage::BackingOut if is_behind && is_cramped && is_moving => {
                Stage::BackingOut
            }
            Stage::Turning(side) if is_behind => Stage::Turning(side),
            _ => Stage::Turning(side),
        };
        Some((self.stage.command(top, bearing)?, is_moving))
    }

    /// Every command that it could give for `bearing`, whatever went before.
    pub fn commands(top: Twist, bearing: f32) -> impl Iterator<Item = Twist> {
        let side = 1.0_f32.copysign(bearing);
        let stages = [Stage::Turning(side), Stage::Turning(-side), Stage::BackingOut];
        let count =
            if bearing.abs() > BEHIND_RAD { 3 } else { usize::from(bearing.abs() >= END_RAD) };
        stages.into_iter().take(count).filter_map(move |stage| stage.command(top, bearing))
    }
}

impl Stage {
    fn command(self, top: Twist, bearing: f32) -> Option<Twist> {
        match self {
            Self::Facing => None,
            Self::BackingOut => {
                let error = bearing - core::f32::consts::PI.copysign(bearing);
                Some(Twist::new(-BACKING_SPEED * top.v, clamp(error, BACKING_RATE * top.w)))
            }
            Self::Turning(side) => {
                Some(Twist::new(0.0, clamp(side * TURNING_GAIN * bearing.abs(), top.w)))
            }
        }
    }
}
