//! A model of the guard, so that the real one seldom cuts what a rollout plans.

use fearless_simd::prelude::*;
use sidestep_steer::BRAKING_SHARE;
use sidestep_steer::body::ASKED_BRAKING;
use sidestep_types::Point;

use super::Rollout;
use crate::lanes::{Floats, Frames, Mask, Points, TINY, Twists, within};
use crate::scene::HIDDEN_RADIUS_M;

/// No part of the robot moves more than this many cells between the checked poses of a stop: on the
/// first step, whose command is sent, and on later ones.
pub(crate) const FIRST_STOP_CELLS: f32 = 1.5;
pub(crate) const LATER_STOP_CELLS: f32 = 5.0;
pub(crate) const MAX_POSES: f32 = 48.0;
/// Speeding up and the pull of a turn together take at most this many times the base's acceleration.
pub(crate) const GRIP: f32 = 1.1;
/// The tolerance for rounding when gaps are compared.
pub(crate) const ROUNDING_M: f32 = 1e-4;
/// It must also be able to stop short of an occlusion. That applies only early in a rollout, since
/// it will see more later, and only above a speed in m/s that lets it approach and look.
pub(crate) const OCCLUSION_S: f32 = 0.6;
pub(crate) const CREEP_SPEED: f32 = 0.4;
/// What steps out of one is noticed after this long, and is allowed this speed in m/s. More would keep the
/// robot from getting away from what it does see.
pub(crate) const NOTICE_S: f32 = 0.25;
pub(crate) const HIDDEN_SPEED: f32 = 0.3;

/// The part of a command that comes after `last` on the way to `wanted`, if it changes by up to
/// `change` while it grows.
#[inline(always)]
fn slewed<S: Simd>(last: Floats<S>, wanted: Floats<S>, top: f32, change: f32) -> Floats<S> {
    let (more, change) = (wanted.max(-top).min(top) - last, Floats::splat(last.simd, change));
    last + within(more, (last * more).simd_lt(0.0).select(change * ASKED_BRAKING, change))
}

impl<S: Simd> Rollout<'_, S> {
    /// The minimum time in which the base can stop from `twist` without leaving its arc.
    #[inline(always)]
    fn stopping_s(&self, twist: Twists<S>) -> Floats<S> {
        let acceleration = self.scene.model.base.acceleration;
        (twist.v.abs() * (1.0 / acceleration.v)).max(twist.w.abs() * (1.0 / acceleration.w))
    }

    /// Which of the `asked` lanes can obey `command` for `seconds` and then stop along the same arc,
    /// clear of the marks and of whatever an occlusion hides.
    #[inline(always)]
    fn can_stop(&self, command: Twists<S>, seconds: f32, asked: Mask<S>) -> Mask<S> {
        let (scene, model) = (self.scene, &self.scene.model);
        // Constant deceleration covers the same distance as half the time at full speed.
        let half_s = self.stopping_s(command) * (0.5 / BRAKING_SHARE);
        let arc_s = half_s + (seconds + scene.sensor_age_s);
        let sweep_m = (command.v.abs() + command.w.abs() * model.radius_m) * arc_s;
        let cells = if self.step == 0 { FIRST_STOP_CELLS } else { LATER_STOP_CELLS };
        let poses = (sweep_m * (1.0 / (cells * model.cell_m))).min(MAX_POSES).floor() + 1.0;
        let share = Floats::splat(self.simd, 1.0) / poses;
        let (step, step_m) = (command.arc(arc_s * share), sweep_m * share);
        // From something that is too near already, it may move away but no closer.
        let min_m = (self.gap_m - ROUNDING_M).min(model.margin_m);
        let (mut body, mut slack_m, mut is_safe) = (self.body, self.gap_m - min_m, asked);
        let mut pose = 1.0;
        loop {
            let goes_on = is_safe & poses.simd_ge(pose);
            if !goes_on.any_true() {
                return is_safe;
            }
            (body, slack_m) = (body.then(step), slack_m - step_m);
            let is_unsure = goes_on & slack_m.simd_lt(0.0);
            if is_unsure.any_true() {
                let gaps_m = scene.gaps_m(body, step_m + model.margin_m);
                slack_m = is_unsure.select(gaps_m - min_m, slack_m);
                is_safe &= !(is_unsure & slack_m.simd_lt(0.0));
            }
            if self.time_s < OCCLUSION_S {
                let is_near = self.nears_an_occlusion(body, (arc_s + half_s) * share * pose);
                is_safe &= !(goes_on & command.v.simd_gt(CREEP_SPEED) & is_near);
            }
            pose += 1.0;
        }
    }

    #[inline(always)]
    fn nears_an_occlusion(&self, body: Frames<S>, after_s: Floats<S>) -> Mask<S> {
        let (scene, mut is_near) = (self.scene, Mask::splat(self.simd, false));
        let hidden_s = after_s + (NOTICE_S + scene.start.ahead_s);
        let reach_m = hidden_s * HIDDEN_SPEED + (HIDDEN_RADIUS_M + scene.model.rounding_m);
        for &occlusion in &scene.occlusions {
            let (centre, away) = self.outside(body, occlusion);
            is_near |= centre.x.simd_gt(0.0) & away.dot(away).simd_lt(reach_m * reach_m);
        }
        is_near
    }

    /// Where `place` is for a robot at `body`, and the way to it from the nearest point of the robot's core.
    #[inline(always)]
    pub(super) fn outside(&self, body: Frames<S>, place: Point) -> (Points<S>, Points<S>) {
        let ([low, high], at) =
            (self.scene.model.core, body.to_inner(Points::splat(self.simd, place)));
        (at, at - Points { x: at.x.max(low.x).min(high.x), y: at.y.max(low.y).min(high.y) })
    }

    /// The command on the way to `wanted` that the guard would pass. Like the guard, it keeps the
    /// turn if it must brake, and failing that the speed.
    #[inline(always)]
    pub fn guarded(&self, wanted: Twists<S>, seconds: f32) -> Twists<S> {
        let (base, last) = (&self.scene.model.base, self.twist);
        // What the turn takes of the tyres' grip is not there for speeding up.
        let pull = last.v.abs() * wanted.w.abs().max(last.w.abs());
        let spare = (-pull + GRIP * base.acceleration.v) * seconds;
        let speed = within(wanted.v, (last.v.abs() + spare).max(0.0));
        let wanted = Twists {
            v: slewed(last.v, speed, base.top.v, base.acceleration.v * seconds),
            w: slewed(last.w, wanted.w, base.top.w, base.acceleration.w * seconds),
        };
        let lost =
            Floats::splat(self.simd, ASKED_BRAKING * seconds) / (self.stopping_s(last) + TINY);
        let kept = (-lost + 1.0).max(0.0);
        let braking = Twists { v: last.v * kept, w: last.w * kept };
        let is_faster = wanted.v.abs().simd_gt(last.v.abs());
        let (mut command, mut is_open) = (braking, !self.has_arrived);
        for (next, is_new) in [
            (wanted, is_open),
            (Twists { v: last.v, ..wanted }, is_faster),
            (Twists { v: braking.v, ..wanted }, is_open),
            (Twists { w: braking.w, ..wanted }, is_open),
        ] {
            if (is_open & is_new).any_true() {
                let is_safe = self.can_stop(next, seconds, is_open & is_new);
                (command, is_open) = (next.or(is_safe, command), is_open & !is_safe);
            }
        }
        command
    }
}
