//! The turn on the spot that gives a robot its final heading.

use sidestep_types::{Robot, Twist, sqrt, wrap_angle};

/// A heading that is this near is reached.
const TOLERANCE_RAD: f32 = 0.015;
/// The turn uses this share of the base's top rate and of its braking.
const SHARE: f32 = 0.4;
/// Near its end, it takes this many reaction times to turn what is left, so that it does not overshoot.
const REACTIONS: f32 = 3.0;

/// The command that turns `robot` by `error_rad`, or `None` if that is near enough to nothing.
pub fn turn_to_face(robot: &Robot, error_rad: f32) -> Option<Twist> {
    let (error_rad, base) = (wrap_angle(error_rad), &robot.base);
    let reaction_s = f32::from(base.delay_ticks + 1) * robot.tick_s() + robot.motion.lag_s;
    let rate = (error_rad.abs() / (REACTIONS * reaction_s))
        .min(sqrt(SHARE * base.acceleration.w * error_rad.abs()))
        .min(SHARE * base.top.w);
    (error_rad.abs() > TOLERANCE_RAD).then(|| Twist::new(0.0, rate.copysign(error_rad)))
}
