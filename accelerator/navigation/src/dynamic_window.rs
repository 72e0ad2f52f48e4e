//! A baseline: the dynamic window approach, guided by the cost-to-go field.
//!
//! It tries steady velocities from all over the window that the base can soon reach, and takes the
//! cheapest. It shares the map, the movers, the model of the guard and the cost with the rollouts, so
//! only the choice of plans differs.

use fearless_simd::prelude::*;
use sidestep_types::Twist;

use crate::lanes::{Floats, LANES, Twists, widest};
use crate::rollout::{Rollout, Steps};
use crate::scene::Scene;

/// The speeds and the turn rates that are tried.
const SPEEDS: usize = 7;
const TURN_RATES: usize = 15;
/// The window holds what the base can reach in this time.
const WINDOW_S: f32 = 0.25;
/// An arc is followed for this share of the rollouts' horizon, in this many steps.
const ARC_SHARE: f32 = 0.4;
const STEPS: u32 = 8;
/// The robot should end an arc facing the place this many of the field's hops ahead.
const HOPS: f32 = 6.0;

/// `count` values, evenly spread over what `now` can reach at `rate` between `low` and `high`.
fn spread(now: f32, rate: f32, [low, high]: [f32; 2], count: usize) -> impl Iterator<Item = f32> {
    let (low, high) = (low.max(now - rate * WINDOW_S), high.min(now + rate * WINDOW_S));
    (0..count).map(move |index| low + (high - low) * index as f32 / (count - 1) as f32)
}

/// The steps of an arc, where rollouts would have this horizon.
pub(crate) fn steps(tick_s: f32, horizon_s: f32) -> Steps {
    Steps::new(tick_s, ARC_SHARE * horizon_s, STEPS)
}

/// The first command of the best arc.
pub(crate) fn choose(scene: &Scene, steps: Steps) -> Twist {
    let (base, now) = (scene.model.base, scene.start.twist);
    let mut best = (f32::INFINITY, Twist::ZERO);
    for v in spread(now.v, base.acceleration.v, [0.0, scene.model.cruise_speed], SPEEDS) {
        // The lane that is left goes straight.
        let mut turn_rates = [0.0; LANES];
        let window = spread(now.w, base.acceleration.w, [-base.top.w, base.top.w], TURN_RATES);
        turn_rates.iter_mut().zip(window).for_each(|(lane, w)| *lane = w);
        let arcs = widest!(simd => follow(scene, steps, v, Floats::load_array(simd, turn_rates)));
        best = arcs.into_iter().fold(best, |best, arc| if arc.0 < best.0 { arc } else { best });
    }
    best.1
}

/// The cost and the first command of the arc with speed `v` and each turn rate.
#[inline(always)]
fn follow<S: Simd>(scene: &Scene, steps: Steps, v: f32, w: Floats<S>) -> [(f32, Twist); LANES] {
    let (mut arcs, mut first) = (Rollout::new(scene, Floats::splat(w.simd, HOPS)), None);
    for seconds in steps.seconds() {
        let v = arcs.speed_limit().min(arcs.speed_among_movers()).min(v);
        let command = arcs.guarded(Twists { v, w }, seconds);
        arcs.advance(command, seconds);
        first.get_or_insert(command);
    }
    let (costs_m, first) = (arcs.cost_m(steps.horizon_s()), first.expect("there is a step"));
    std::array::from_fn(|lane| (costs_m[lane], first.get(lane)))
}
