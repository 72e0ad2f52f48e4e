//! What a rollout costs, in metres of open ground. A cost for each second is a multiple of top speed.

use fearless_simd::prelude::*;

use super::Rollout;
use crate::lanes::{Floats, Points, TINY, Twists};

/// The weight of the final cost to go. The rest goes to its mean, which rewards early progress.
pub(crate) const END_SHARE: f32 = 0.5;
/// The share of the time needed to turn onto the route, at the end, that counts as lost.
pub(crate) const TURN_SHARE: f32 = 0.5;
/// What each second at the foot of a disc's edge costs. It grows with the square of the depth into the
/// edge, down to this many times its width.
pub(crate) const RISK_COST: f32 = 4.0;
pub(crate) const MAX_DEPTH: f32 = 2.0;
/// Beyond this depth, the square of the excess adds this many times as much.
pub(crate) const TOUCH_DEPTH: f32 = 0.7;
pub(crate) const TOUCH_COST: f32 = 2.0;
/// To move towards the disc adds this many times as much, from this speed in m/s up. From there, too, a
/// robot counts as moving.
pub(crate) const RUN_IN: f32 = 4.0;
pub(crate) const RUN_IN_SPEED: f32 = 0.15;
/// A turn counts as motion only within this of the disc, so that the robot can turn to look.
pub(crate) const TURN_M: f32 = 0.35;
/// While it is wary, each second costs this times the square of its speed over a walking pace, in m/s.
pub(crate) const HASTE_COST: f32 = 1.0;
pub(crate) const WALKING_PACE: f32 = 1.0;
/// What each second costs with a mover coming up out of view, if it is close. Beyond this it costs nothing.
pub(crate) const BLIND_COST: f32 = 1.0;
pub(crate) const BLIND_M: f32 = 5.0;
/// It is wholly out of view once the cosine of its bearing is this far past the view's.
pub(crate) const BLIND_COSINE: f32 = 0.3;
/// What each second in reverse costs.
pub(crate) const REVERSE_COST: f32 = 0.3;
/// What a change of the turn rate by its top rate costs, in seconds.
pub(crate) const JERK_S: f32 = 0.005;
/// A rollout should end clear of the line that a mover covers in this time, in either direction, or
/// loses up to this many seconds.
pub(crate) const LANE_S: f32 = 2.5;
pub(crate) const LANE_COST_S: f32 = 0.4;

/// From 0 where `gap_m` is `wide_m` or more, to 1 where there is none.
#[inline(always)]
fn closeness<S: Simd>(gap_m: Floats<S>, wide_m: f32) -> Floats<S> {
    let share = (gap_m * (-1.0 / wide_m) + 1.0).max(0.0).min(1.0);
    share * share
}

impl<S: Simd> Rollout<'_, S> {
    /// The cost of the step that has just been taken, before which the command was `last`.
    #[inline(always)]
    pub(super) fn step_cost_m(&self, last: Twists<S>, seconds: f32) -> Floats<S> {
        let (model, zero) = (&self.scene.model, Floats::splat(self.simd, 0.0));
        let near_marks = closeness(self.gap_m, model.close_m) * model.close_cost;
        let in_reverse = self.twist.v.simd_lt(0.0).select(zero + REVERSE_COST, zero);
        let jerk_s = (self.twist.w - last.w).abs() * (JERK_S / model.base.top.w);
        let excess = (self.twist.v - WALKING_PACE).max(0.0);
        let haste = excess * excess * (self.scene.people_share * HASTE_COST);
        let movers = self.risk() * RISK_COST + self.blindness() * BLIND_COST;
        let each_second = near_marks + in_reverse + haste + movers;
        (each_second * seconds + jerk_s) * model.base.top.v
    }

    /// The weighted sum, over the movers' futures, of how near it is to each.
    #[inline(always)]
    fn risk(&self) -> Floats<S> {
        let mut risk = Floats::splat(self.simd, 0.0);
        let (speed, radius_m) = (self.twist.v.abs(), self.scene.model.radius_m);
        for disc in self.scene.forecast.group(self.step)[1] {
            let (at, away) = self.outside(self.body, disc.centre());
            let foot_m = disc.radius_m + self.scene.model.rounding_m;
            let gap_m = away.norm() - foot_m;
            let offset = self.body.origin - Points::splat(self.simd, disc.centre());
            let ahead = offset.dot(Points::splat(self.simd, disc.velocity())).max(0.0).min(1.0);
            let berth_m = speed * (ahead * disc.ahead_s + disc.berth_s);
            let depth = ((berth_m - gap_m + disc.edge_m) * disc.per_edge_m).max(0.0);
            if !depth.simd_gt(0.0).any_true() {
                continue;
            }
            let (depth, turn) = (depth.min(MAX_DEPTH), self.twist.w * closeness(gap_m, TURN_M));
            let moving = ((speed + turn.abs() * radius_m) * (1.0 / RUN_IN_SPEED)).min(1.0);
            // All points of a rigid body on one line have the same velocity along that line.
            let closing = self.twist.v * away.x + turn * at.cross(away);
            let run_in = (closing * (1.0 / (RUN_IN_SPEED * foot_m))).max(0.0).min(1.0);
            let touch = (depth - TOUCH_DEPTH).max(0.0);
            let squares = depth * depth + touch * touch * TOUCH_COST;
            risk += squares * (run_in * RUN_IN + moving * disc.moving + disc.still) * disc.weight;
        }
        risk
    }

    /// The weighted sum, over the movers that come towards it, of how far each is out of view.
    #[inline(always)]
    fn blindness(&self) -> Floats<S> {
        let (view_cosine, mut sum) = (self.scene.model.view_cosine, Floats::splat(self.simd, 0.0));
        let likeliest =
            if view_cosine > -1.0 { self.scene.forecast.group(self.step)[0] } else { &[] };
        for disc in likeliest {
            let offset = self.body.origin - Points::splat(self.simd, disc.centre());
            let away_m = offset.norm() + TINY;
            let along = offset * (Floats::splat(self.simd, 1.0) / away_m);
            let unseen = (along.dot(self.body.heading) + view_cosine) * (1.0 / BLIND_COSINE);
            let coming =
                along.dot(Points::splat(self.simd, disc.velocity())) * (1.0 / WALKING_PACE);
            let share = unseen.max(0.0).min(1.0) * coming.max(0.0).min(1.0);
            sum += share * closeness(away_m, BLIND_M) * (disc.weight * disc.still);
        }
        sum
    }

    /// The total cost, after the last step of `horizon_s`.
    #[inline(always)]
    pub fn cost_m(&self, horizon_s: f32) -> Floats<S> {
        let (model, forecast) = (&self.scene.model, &self.scene.forecast);
        let mut lost_s = self.aim_rad().abs() * (TURN_SHARE / model.base.top.w);
        for disc in forecast.group(forecast.groups.len() as u32 - 1)[0] {
            let offset = self.body.origin - Points::splat(self.simd, disc.centre());
            let velocity = Points::splat(self.simd, disc.velocity());
            let nearest_s = offset.dot(velocity) / velocity.dot(velocity).max(1e-6);
            let miss = offset - velocity * nearest_s.max(-LANE_S).min(LANE_S);
            let gap_m = miss.norm() - (disc.radius_m + model.radius_m);
            lost_s += closeness(gap_m, model.radius_m) * (LANE_COST_S * disc.weight * disc.still);
        }
        let end_m = (self.guidance.cost_m + lost_s * model.base.top.v) * END_SHARE;
        let end_m = self.has_arrived.select(Floats::splat(self.simd, 0.0), end_m);
        end_m + self.to_go_ms * ((1.0 - END_SHARE) / horizon_s) + self.extra_m
    }
}
