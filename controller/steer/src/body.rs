//! How a base follows commands: speed and turn rate each change at their own limited rate.

use sidestep_types::{Base, Twist};

/// The share of the stated deceleration that commands use, and so how weak the brakes may be. A
/// base that lagged its commands would leave the checked path.
pub const ASKED_BRAKING: f32 = 0.7;

/// `x`, within `limit` either way. The panic in `f32::clamp` would cost a board 20 KiB of flash.
pub fn clamp(x: f32, limit: f32) -> f32 {
    if x.abs() > limit { limit.copysign(x) } else { x }
}

/// `wanted`, within the base's top speed and turn rate.
pub(crate) fn limited(base: &Base, wanted: Twist) -> Twist {
    Twist::new(clamp(wanted.v, base.top.v), clamp(wanted.w, base.top.w))
}

/// The velocity after `seconds` of following `command`, and the mean velocity over that time.
pub fn follow(base: &Base, from: Twist, command: Twist, seconds: f32) -> (Twist, Twist) {
    let slew = |from: f32, to: f32, rate: f32| {
        let max_change = rate * seconds;
        let end = if (to - from).abs() <= max_change {
            to
        } else {
            from + max_change.copysign(to - from)
        };
        (end, end - (end - from) * (end - from).abs() / (2.0 * max_change))
    };
    let command = limited(base, command);
    let v = slew(from.v, command.v, base.acceleration.v);
    let w = slew(from.w, command.w, base.acceleration.w);
    (Twist::new(v.0, w.0), Twist::new(v.1, w.1))
}

/// `base`, with only `share` of its acceleration wherever going from `from` to `to` is braking.
pub fn with_brakes(mut base: Base, share: f32, from: Twist, to: Twist) -> Base {
    let scale = |from: f32, to: f32| if from * (to - from) < 0.0 { share } else { 1.0 };
    base.acceleration.v *= scale(from.v, to.v);
    base.acceleration.w *= scale(from.w, to.w);
    base
}

/// The command that comes `seconds` after `last`, on the way to `wanted`.
pub fn next_command(base: &Base, last: Twist, wanted: Twist, seconds: f32) -> Twist {
    follow(&with_brakes(*base, ASKED_BRAKING, last, wanted), last, wanted, seconds).0
}

/// The minimum time in which the base can stop from `twist` without leaving its arc.
pub fn stopping_time(base: &Base, twist: Twist) -> f32 {
    (twist.v.abs() / base.acceleration.v).max(twist.w.abs() / base.acceleration.w)
}

/// The command that comes `seconds` after `twist`, in a stop that stays on its arc.
pub fn braked(base: &Base, twist: Twist, seconds: f32) -> Twist {
    let needed = stopping_time(base, twist) / ASKED_BRAKING;
    if needed <= seconds { Twist::ZERO } else { between(twist, Twist::ZERO, seconds / needed) }
}

/// The velocity that is `share` of the way from `from` to `to`.
pub fn between(from: Twist, to: Twist, share: f32) -> Twist {
    Twist::new(from.v + (to.v - from.v) * share, from.w + (to.w - from.w) * share)
}

#[cfg(test)]
mod tests {
    use super::*;

    const BASE: Base = Base::new(0.4, Twist::new(2.0, 2.0), Twist::new(2.0, 8.0));

    #[test]
    fn each_part_changes_at_its_own_rate_and_stops_at_its_limit() {
        let (end, mean) = follow(&BASE, Twist::ZERO, Twist::new(9.0, -9.0), 0.5);
        assert_eq!(end, Twist::new(1.0, -2.0));
        // The turn rate gets there halfway through, and holds.
        assert_eq!(mean, Twist::new(0.5, -1.5));
    }

    #[test]
    fn braking_keeps_the_curvature_and_ends_at_rest() {
        assert_eq!(braked(&BASE, Twist::new(1.4, 1.0), 0.5), Twist::new(0.7, 0.5));
        assert_eq!(braked(&BASE, Twist::new(1.4, 1.0), 1.0), Twist::ZERO);
    }

    #[test]
    fn commands_speed_up_at_the_stated_rate_and_slow_down_at_seven_tenths_of_it() {
        let next = next_command(&BASE, Twist::new(1.0, -2.0), Twist::new(2.0, 2.0), 0.125);
        assert_eq!(next, Twist::new(1.25, -1.3));
    }
}
