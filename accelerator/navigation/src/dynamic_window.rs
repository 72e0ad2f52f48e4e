//! A baseline: the dynamic window approach, guided by the cost-to-go field.
//!
//! It tries steady velocities from all over the window that the base can soon reach, drops those
//! from which it could not stop, and takes the cheapest. It shares the map, the movers, the model
//! of the guard and the cost with the rollouts, so only the choice of plans differs.

use sidestep_steer::body;
use sidestep_types::Twist;

use crate::rollout::Rollout;
use crate::scene::Scene;

/// The speeds and the turn rates that are tried.
const SPEEDS: usize = 7;
const TURN_RATES: usize = 15;
/// The window holds what the base can reach in this time.
const WINDOW_S: f32 = 0.25;
/// An arc is followed for this share of the rollouts' horizon, in this many steps.
const ARC_SHARE: f32 = 0.4;
const STEPS: usize = 8;
/// The robot should end an arc facing the place this many of the field's hops ahead.
const HOPS: u32 = 6;

/// `count` values, evenly spread over what `now` can reach at `rate` between `low` and `high`.
fn spread(now: f32, rate: f32, [low, high]: [f32; 2], count: usize) -> impl Iterator<Item = f32> {
    let (low, high) = (low.max(now - rate * WINDOW_S), high.min(now + rate * WINDOW_S));
    (0..count).map(move |index| low + (high - low) * index as f32 / (count - 1) as f32)
}

/// The first command of the best arc.
pub(crate) fn choose(scene: &Scene) -> Twist {
    let (base, tick_s, start) = (scene.model.base, scene.model.tick_s, Rollout::new(scene, HOPS));
    let fastest = start.speed_limit(scene);
    let step_s = tick_s.max(ARC_SHARE * scene.model.horizon_s / STEPS as f32);
    let follow = |wanted: Twist| {
        let command = body::next_command(&base, start.twist, wanted, tick_s);
        start.can_stop(scene, command, tick_s).then(|| {
            let mut arc = start;
            arc.advance(scene, command, tick_s, HOPS);
            for _ in 1..STEPS {
                if !arc.has_arrived {
                    arc.advance(scene, arc.guarded(scene, wanted, step_s), step_s, HOPS);
                }
            }
            (arc.cost_m(scene, tick_s + step_s * (STEPS - 1) as f32), command)
        })
    };
    let window = spread(start.twist.v, base.acceleration.v, [0.0, fastest], SPEEDS).flat_map(|v| {
        let turn_rates =
            spread(start.twist.w, base.acceleration.w, [-base.top.w, base.top.w], TURN_RATES);
        turn_rates.chain([0.0]).map(move |w| Twist::new(v, w))
    });
    let best = window.filter_map(follow).min_by(|one, other| one.0.total_cmp(&other.0));
    best.map_or(body::braked(&base, start.twist, tick_s), |(_, command)| command)
}
