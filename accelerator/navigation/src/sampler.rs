//! Draws each tick's variants, and refines a plan from tick to tick.
//!
//! As in model predictive path integral control (MPPI), variants are drawn round the mean of the last
//! tick's, weighted by their costs. A mean of ways to each side of an obstacle may lead into it, so that
//! is only one of the variants: the cheapest is obeyed, and others are drawn round it, and afresh.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::model::Model;
use crate::rollout::Outcome;
use crate::variant::{FIELDS, PHASES, Phase, Variant};

/// The rules at full weight.
const PLAIN: Variant = Variant {
    deviation_gain: 2.0,
    rule_relief: 0.0,
    turn_gain: 2.5,
    turn_only_rad: 1.2,
    hops: 6.0,
    phases: [Phase::NONE; _],
};
/// The rules at their minimum weight.
const BOLD: Variant =
    Variant { deviation_gain: 0.0, rule_relief: 1.0, turn_gain: 4.0, turn_only_rad: 1.8, ..PLAIN };
/// The maximum swerve.
const SWERVE_RAD: f32 = 2.8;
/// The swerves that are always tried, since one may be the only way out of a mover's path.
const EVASIONS_RAD: [f32; 4] = [-2.6, -1.4, 1.4, 2.6];
/// A perturbation is up to this share of each field's range.
const PERTURBATION: f32 = 0.3;
/// A variant that costs this many seconds more than the best has a weight of about 1/e.
const TEMPERATURE_S: f32 = 0.05;
/// The last best is kept unless another saves this many seconds.
const KEEP_S: f32 = 0.005;

pub(crate) struct Sampler {
    best: Variant,
    mean: Variant,
    rng: ChaCha8Rng,
}

/// The minimum and the maximum of each field.
struct Bounds([[f32; FIELDS]; 2]);

impl Bounds {
    fn new(model: &Model, horizon_s: f32, reverse_share: f32) -> Self {
        let low = Variant {
            deviation_gain: BOLD.deviation_gain,
            rule_relief: PLAIN.rule_relief,
            turn_gain: 1.5,
            turn_only_rad: model.turn_only_rad.min(0.6),
            hops: 2.0,
            phases: [Phase {
                until_s: 0.0,
                swerve_rad: -SWERVE_RAD,
                speed_share: -reverse_share,
                turn_share: 0.0,
            }; _],
        };
        let high = Variant {
            deviation_gain: PLAIN.deviation_gain,
            rule_relief: BOLD.rule_relief,
            turn_gain: 6.0,
            turn_only_rad: model.turn_only_rad,
            hops: 12.0,
            phases: [Phase { until_s: horizon_s, swerve_rad: SWERVE_RAD, ..Phase::NONE }; _],
        };
        Self([low.fields(), high.fields()])
    }

    /// `variant`, with each field moved by its `shares` of its range, and kept within that.
    fn moved(&self, variant: &Variant, shares: [f32; FIELDS]) -> Variant {
        let ([low, high], mut fields) = (&self.0, variant.fields());
        for at in 0..FIELDS {
            let moved = fields[at] + shares[at] * (high[at] - low[at]);
            fields[at] = if moved < low[at] { low[at] } else { moved };
            fields[at] = if moved > high[at] { high[at] } else { fields[at] };
        }
        Variant::from_fields(fields)
    }
}

/// A number from -1 to 1 for each field.
fn noise(rng: &mut ChaCha8Rng) -> [f32; FIELDS] {
    let mut bytes = [0_u8; FIELDS.next_multiple_of(4)];
    rng.fill(&mut bytes);
    std::array::from_fn(|at| (f32::from(bytes[at]) - 127.5) * (1.0 / 127.5))
}

/// A variant that opens with this one phase.
fn opening(phase: Phase) -> Variant {
    let mut phases = [Phase::NONE; PHASES];
    phases[0] = phase;
    Variant { phases, ..BOLD }
}

/// The same plan, `seconds` later.
fn after(mut variant: Variant, seconds: f32) -> Variant {
    variant.phases.iter_mut().for_each(|phase| phase.until_s -= seconds);
    if variant.phases[0].until_s <= 0.0 {
        variant.phases.rotate_left(1);
        variant.phases[PHASES - 1] = Phase::NONE;
    }
    variant
}

/// A variant that owes nothing to the last tick's. Mild swerves and full speed are the most common.
fn fresh(bounds: &Bounds, horizon_s: f32, rng: &mut ChaCha8Rng) -> Variant {
    let [low, high] = bounds.0.map(Variant::from_fields);
    let shares = Variant::from_fields(noise(rng));
    let mut variant = bounds.moved(&low, shares.fields().map(f32::abs));
    let (phases, mut until_s) = (rng.random_range(1..=PHASES), 0.0);
    for (index, (phase, it)) in variant.phases.iter_mut().zip(shares.phases).enumerate() {
        until_s += it.until_s.abs() * horizon_s / phases as f32;
        let (slowest, fastest) = (low.phases[0].speed_share, high.phases[0].speed_share);
        *phase = Phase {
            until_s,
            swerve_rad: SWERVE_RAD * it.swerve_rad * it.swerve_rad.abs(),
            speed_share: (fastest + it.speed_share * (fastest - slowest)).min(fastest),
            turn_share: (2.0 * it.turn_share + 1.7).clamp(0.0, 1.0),
        };
        if index >= phases {
            *phase = Phase::NONE;
        }
    }
    variant
}

impl Sampler {
    pub fn new() -> Self {
        Self { best: PLAIN, mean: PLAIN, rng: ChaCha8Rng::seed_from_u64(0) }
    }

    /// One tick's variants, without end: the last best and mean, a few fixed ones, and then random
    /// ones. None reverses at over `reverse_share` of top speed.
    pub fn draw(
        &mut self,
        model: &Model,
        horizon_s: f32,
        reverse_share: f32,
    ) -> impl Iterator<Item = Variant> {
        let bounds = Bounds::new(model, horizon_s, reverse_share);
        let [best, mean] = [self.best, self.mean].map(|it| after(it, model.tick_s));
        let wait = Phase { until_s: horizon_s, speed_share: 0.0, ..Phase::NONE };
        let stand = Phase { turn_share: 0.0, ..wait };
        let back = Phase { until_s: 0.5 * horizon_s, speed_share: -1.0, ..stand };
        let evade = |swerve_rad| Phase { until_s: 0.7 * horizon_s, swerve_rad, ..Phase::NONE };
        let openings = [stand, wait, back].into_iter().chain(EVASIONS_RAD.map(evade)).map(opening);
        let mut fixed = [best, BOLD, PLAIN, mean].into_iter().chain(openings);
        let rng = &mut self.rng;
        (0..6).cycle().map(move |turn| {
            if let Some(variant) = fixed.next() {
                return bounds.moved(&variant, [0.0; _]);
            }
            let centre = match turn {
                0 | 3 => &best,
                1 => &mean,
                4 => &BOLD,
                _ => return fresh(&bounds, horizon_s, rng),
            };
            let size = PERTURBATION * rng.random::<f32>();
            bounds.moved(centre, noise(rng).map(|share| size * share))
        })
    }

    /// Learns from the `outcomes` of the `variants` that it drew, at least one. Returns the index of the best.
    pub fn choose(&mut self, model: &Model, variants: &[Variant], outcomes: &[Outcome]) -> usize {
        let (mut best, mut least_m) = (0, outcomes[0].cost_m - KEEP_S * model.base.top.v);
        for (index, outcome) in outcomes.iter().enumerate() {
            if outcome.cost_m < least_m {
                (best, least_m) = (index, outcome.cost_m);
            }
        }
        let (mut sums, mut total) = ([0.0; FIELDS], 0.0);
        for (variant, outcome) in variants.iter().zip(outcomes) {
            // This is nearly the exponential, and is the same on every machine.
            let excess = (outcome.cost_m - least_m) / (TEMPERATURE_S * model.base.top.v);
            let root = 1.0 - 0.25 * excess;
            if root > 0.0 {
                let weight = (root * root) * (root * root);
                sums.iter_mut().zip(variant.fields()).for_each(|(sum, it)| *sum += weight * it);
                total += weight;
            }
        }
        self.best = variants[best];
        self.mean =
            if total > 0.0 { Variant::from_fields(sums.map(|it| it / total)) } else { self.best };
        best
    }
}
