//! Turns a robot towards a detour that lies behind it, or far to one side.
//!
//! The rules' deviations are for driving on, and against a wall they would cancel that turn. So it is made on
//! the spot. A base that skids may be held for good if it turns in a pocket, so there it first backs out.
//! If the guard holds it, that is mostly for ground behind that it has not seen. It then shunts: it pulls forward a
//! little, and turns again.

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
/// A shunt goes this many turning radii, at the speed of backing out. One turn has at most so many.
pub(crate) const SHUNT_RADII: f32 = 0.5;
pub(crate) const MAX_SHUNTS: u8 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Stage {
    #[default]
    Facing,
    BackingOut,
    /// To the left if this is 1, and to the right if it is -1.
    Turning(f32),
    /// Since this time.
    Shunting(u32),
}

/// The turn that is under way, if any.
#[derive(Clone, Debug, Default)]
pub(crate) struct TurnRound {
    stage: Stage,
    /// Where the robot's nose was when it last moved, and when that was.
    moved: (Point, u32),
    shunts: u8,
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
        if self.stage == Stage::Facing {
            self.shunts = 0;
        }
        if self.stage == Stage::Facing || (nose - self.moved.0).norm() > HELD_RADII * radius_m {
            self.moved = (nose, time_ms);
        }
        let is_moving = time_ms.wrapping_sub(self.moved.1) < HELD_MS;
        let (is_behind, side) = (bearing.abs() > BEHIND_RAD, 1.0_f32.copysign(bearing));
        let shunt_ms = 1e3 * SHUNT_RADII * radius_m / (BACKING_SPEED * top.v);
        self.stage = match self.stage {
            Stage::Facing if bearing.abs() <= BEGIN_RAD => Stage::Facing,
            _ if bearing.abs() < END_RAD => Stage::Facing,
            Stage::Shunting(since_ms) if (time_ms.wrapping_sub(since_ms) as f32) < shunt_ms => {
                self.stage
            }
            Stage::Shunting(_) => {
                self.moved.1 = time_ms;
                Stage::Turning(side)
            }
            _ if !is_moving && self.shunts < MAX_SHUNTS => {
                self.shunts += 1;
                Stage::Shunting(time_ms)
            }
            Stage::Facing | Stage::BackingOut if is_behind && is_cramped => Stage::BackingOut,
            Stage::Turning(side) if is_behind => Stage::Turning(side),
            _ => Stage::Turning(side),
        };
        Some((self.stage.command(top, bearing)?, is_moving))
    }

    /// Every command that it could give for `bearing`, whatever went before.
    pub fn commands(top: Twist, bearing: f32) -> impl Iterator<Item = Twist> {
        let side = 1.0_f32.copysign(bearing);
        let stages =
            [Stage::Turning(side), Stage::Shunting(0), Stage::Turning(-side), Stage::BackingOut];
        let count =
            if bearing.abs() > BEHIND_RAD { 4 } else { 2 * usize::from(bearing.abs() >= END_RAD) };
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
            Self::Shunting(_) => Some(Twist::new(BACKING_SPEED * top.v, 0.0)),
            Self::Turning(side) => {
                Some(Twist::new(0.0, clamp(side * TURNING_GAIN * bearing.abs(), top.w)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use sidestep_types::Pose;

    use super::*;

    #[test]
    fn a_turn_that_is_held_shunts_a_few_times_and_then_admits_it() {
        let (mut turn, top) = (TurnRound::default(), Twist::new(1.0, 2.0));
        let mut steer = |tick: u32| {
            turn.steer((top, 0.3), (Pose::default().frame(), 50 * tick), 3.0, true).unwrap()
        };
        let ticks: [(Twist, bool); 200] = core::array::from_fn(|tick| steer(tick as u32));
        let stages = ticks.chunk_by(|one, next| one.0 == next.0).map(|it| it[0].0.v);
        assert!(stages.eq([-0.25, 0.25, 0.0, 0.25, 0.0, 0.25, 0.0, 0.25, 0.0]));
        assert_eq!(ticks[199], (Twist::new(0.0, 2.0), false));
        assert!(ticks.iter().all(|tick| TurnRound::commands(top, 3.0).any(|it| it == tick.0)));
    }
}
