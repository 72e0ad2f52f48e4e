//! What a rollout senses on a step: the obstacles that the rules are asked about, and the movers that
//! the guard would brake for.

use fearless_simd::prelude::*;
use sidestep_steer::BRAKING_SHARE;
use sidestep_types::Point;

use super::Rollout;
use crate::lanes::{Floats, Mask, Points, TINY};
use crate::rule_table::{Advice, RuleTable};

/// The rules are asked about the marks that are nearest to three probes. Those are this many turning
/// radii ahead, and to each side, and this many straight ahead.
pub(crate) const SIDE_PROBE_AHEAD: f32 = 1.5;
pub(crate) const SIDE_PROBE_ASIDE: f32 = 1.2;
pub(crate) const FRONT_PROBE: f32 = 3.5;
/// They are also asked about the nearest mover, as it will be this share of the way to its closest
/// approach, if that is within this long.
pub(crate) const LEAD: f32 = 0.6;
pub(crate) const MAX_LEAD_S: f32 = 2.5;
/// A mover would fill about this many sectors, whose turns a policy adds up.
pub(crate) const MOVER_SECTORS: f32 = 3.0;
/// The guard takes a mover to stand still, and to have this share of its radius.
pub(crate) const LEGS: f32 = 0.8;
/// It begins to brake after this long.
pub(crate) const REACTION_S: f32 = 0.15;
/// Further than any robot needs to stop.
pub(crate) const FAR_M: f32 = 1e6;

impl<S: Simd> Rollout<'_, S> {
    /// The rules' answers for the marks ahead and for the nearest mover.
    #[inline(always)]
    pub fn advice(&self, rules: &RuleTable) -> Advice<S> {
        let (scene, model, mut advice) = (self.scene, &self.scene.model, Advice::none(self.simd));
        let [movers, _] = scene.forecast.group(self.step);
        if !movers.is_empty() {
            let mut nearest = self.body.heading;
            let mut least_m = Floats::splat(self.simd, f32::INFINITY);
            for disc in movers {
                let at = self.body.to_inner(Points::splat(self.simd, disc.centre()));
                let velocity =
                    Points::splat(self.simd, disc.velocity()).unrotated(self.body.heading);
                let closing = Points { x: self.twist.v - velocity.x, y: -velocity.y };
                let closest_s = at.dot(closing) / (closing.dot(closing) + TINY);
                let led = at - closing * (closest_s.min(MAX_LEAD_S) * LEAD);
                let gap_m = led.norm() - disc.radius_m;
                let is_nearer = gap_m.simd_lt(least_m) & closest_s.simd_gt(0.0);
                (nearest, least_m) = (led.or(is_nearer, nearest), is_nearer.select(gap_m, least_m));
            }
            let gap_m = least_m - model.half_width_m;
            rules.ask(&mut advice, [nearest.bearing(), gap_m], gap_m.simd_lt(rules.reach_m));
            advice.turn_rad *= MOVER_SECTORS;
        }
        for probe in [
            Point::new(SIDE_PROBE_AHEAD, SIDE_PROBE_ASIDE),
            Point::new(SIDE_PROBE_AHEAD, -SIDE_PROBE_ASIDE),
            Point::new(FRONT_PROBE, 0.0),
        ] {
            let probes = self.body.to_outer(probe * model.radius_m);
            let marks = scene.nearest(probes);
            let is_found: Mask<S> =
                (marks - probes).dot(marks - probes).simd_lt(scene.reach_m() * scene.reach_m());
            if is_found.any_true() {
                let at = self.body.to_inner(marks);
                rules.ask(&mut advice, [at.bearing(), at.gap_m(&model.footprint)], is_found);
            }
        }
        advice
    }

    /// The maximum speed from which it could stop short of the movers on its arc.
    #[inline(always)]
    pub fn speed_among_movers(&self) -> Floats<S> {
        let (model, mut free_m) = (&self.scene.model, Floats::splat(self.simd, FAR_M));
        let bend = self.twist.w * 0.5 / self.twist.v.max(0.25 * model.base.top.v);
        for disc in self.scene.forecast.group(self.step)[0] {
            let (at, radius_m) =
                (self.body.to_inner(Points::splat(self.simd, disc.centre())), LEGS * disc.radius_m);
            let aside_m = (at.y - bend * at.dot(at)).abs();
            let is_in_way = at.x.simd_gt(0.0) & aside_m.simd_lt(model.half_width_m + radius_m);
            free_m = is_in_way.select(free_m.min(at.x - radius_m), free_m);
        }
        let free_m = (free_m - (model.core[1].x + model.rounding_m + model.margin_m)).max(0.0);
        let braking = BRAKING_SHARE * model.base.acceleration.v;
        let lost = braking * REACTION_S;
        (free_m * (2.0 * braking) + lost * lost).sqrt() - lost
    }
}
