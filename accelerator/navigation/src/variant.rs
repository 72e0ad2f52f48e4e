//! Variants of the fuzzy policy, and how each tick's are sampled.
//!
//! The policy turns to cancel the sum of the rules' deviations and the pull of its goal, and slows
//! as that grows. A variant's goal is a point along the field's route. It has its own weights for
//! the rules, and may open with a swerve or a wait. None reverses, since few robots see behind
//! them.

use std::ops::RangeInclusive;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use sidestep_steer::Fusion;
use sidestep_types::Twist;

use crate::model::Model;
use crate::rollout::Rollout;
use crate::scene::Scene;

/// The layout matches the kernel's `Variant`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub(crate) struct Variant {
    /// The gain on the rules' deviation.
    deviation_gain: f32,
    /// How far the rules' speed and pull are raised towards 1.
    rule_relief: f32,
    /// The turn rate for each radian of heading error, and the error at which it only turns.
    turn_gain: f32,
    turn_only_rad: f32,
    /// How many of the field's hops ahead it aims.
    hops: f32,
    /// For this long, it adds this to its heading error, and keeps to this share of top speed.
    opening_s: f32,
    swerve_rad: f32,
    speed_share: f32,
}

/// What each field is drawn from. The opening is drawn as a share of the horizon.
const DEVIATION_GAIN: RangeInclusive<f32> = 0.05..=1.0;
const RULE_RELIEF: RangeInclusive<f32> = 0.0..=0.95;
const TURN_GAIN: RangeInclusive<f32> = 1.5..=6.0;
const TURN_ONLY_RAD: RangeInclusive<f32> = 0.6..=3.0;
const HOPS: RangeInclusive<f32> = 2.0..=12.0;
const OPENING: RangeInclusive<f32> = 0.0..=1.0;
const SWERVE_RAD: RangeInclusive<f32> = -2.8..=2.8;
const SPEED_SHARE: RangeInclusive<f32> = 0.0..=1.0;
/// The swerves that are always tried, since one may be the only way out of a mover's path.
const EVASIONS_RAD: [f32; 4] = [-2.6, -1.4, 1.4, 2.6];
/// A perturbation of the last best variant is up to this share of each range.
const PERTURBATION: f32 = 0.3;

impl Variant {
    /// The rules at full weight.
    pub const PLAIN: Self = Self {
        deviation_gain: 1.0,
        rule_relief: 0.0,
        turn_gain: 2.5,
        turn_only_rad: 1.2,
        hops: 6.0,
        opening_s: 0.0,
        swerve_rad: 0.0,
        speed_share: 1.0,
    };
    /// The rules at their minimum weight.
    const BOLD: Self = Self {
        deviation_gain: *DEVIATION_GAIN.start(),
        rule_relief: *RULE_RELIEF.end(),
        turn_gain: 4.0,
        turn_only_rad: 1.8,
        ..Self::PLAIN
    };

    #[inline]
    pub fn hops(&self) -> u32 {
        self.hops as u32
    }

    /// The velocity that it wants on a step of `rollout`, for which the rules answered `fusion`.
    #[inline]
    pub fn steer(&self, scene: &Scene, rollout: &Rollout, fusion: &Fusion) -> Twist {
        let top = scene.model.base.top;
        let is_opening = rollout.time_s < self.opening_s;
        let (swerve_rad, speed_share) =
            if is_opening { (self.swerve_rad, self.speed_share) } else { (0.0, 1.0) };
        let raised = |share: f32| share + (1.0 - share) * self.rule_relief;
        let error = self.deviation_gain * fusion.turn
            + raised(fusion.pull) * rollout.aim_rad()
            + swerve_rad;
        let cruise = (top.v * raised(fusion.speed)).min(rollout.speed_limit(scene));
        let off = error / self.turn_only_rad;
        Twist::new(
            (cruise * (1.0 - off * off).max(0.0)).min(top.v * speed_share),
            self.turn_gain * error,
        )
    }

    /// The same plan, `seconds` later.
    pub fn after(self, seconds: f32) -> Self {
        Self { opening_s: (self.opening_s - seconds).max(0.0), ..self }
    }

    /// A copy with each field perturbed by up to `share` of its range.
    fn perturbed(self, share: f32, horizon_s: f32, rng: &mut ChaCha8Rng) -> Self {
        let mut perturb = |value: f32, range: RangeInclusive<f32>| {
            let (low, high) = range.into_inner();
            (value + share * (high - low) * (2.0 * rng.random::<f32>() - 1.0)).clamp(low, high)
        };
        Self {
            deviation_gain: perturb(self.deviation_gain, DEVIATION_GAIN),
            rule_relief: perturb(self.rule_relief, RULE_RELIEF),
            turn_gain: perturb(self.turn_gain, TURN_GAIN),
            turn_only_rad: perturb(self.turn_only_rad, TURN_ONLY_RAD),
            hops: perturb(self.hops, HOPS),
            opening_s: horizon_s * perturb(self.opening_s / horizon_s, OPENING),
            swerve_rad: perturb(self.swerve_rad, SWERVE_RAD),
            speed_share: perturb(self.speed_share, SPEED_SHARE),
        }
    }

    fn random(horizon_s: f32, rng: &mut ChaCha8Rng) -> Self {
        Self {
            deviation_gain: rng.random_range(DEVIATION_GAIN),
            rule_relief: rng.random_range(RULE_RELIEF),
            turn_gain: rng.random_range(TURN_GAIN),
            turn_only_rad: rng.random_range(TURN_ONLY_RAD),
            hops: rng.random_range(HOPS),
            opening_s: horizon_s * rng.random_range(OPENING),
            swerve_rad: rng.random_range(SWERVE_RAD),
            speed_share: if rng.random() {
                *SPEED_SHARE.end()
            } else {
                rng.random_range(SPEED_SHARE)
            },
        }
    }

    /// One tick's variants, without end: the last `best`, a few fixed ones, and then in rotation a
    /// perturbed best, a perturbed [`Self::BOLD`], and a uniformly random one.
    pub fn draw(best: Self, model: &Model, rng: &mut ChaCha8Rng) -> impl Iterator<Item = Self> {
        let Model { horizon_s, turn_only_rad: max_rad, .. } = *model;
        let wait = Self { opening_s: horizon_s, speed_share: 0.0, ..Self::BOLD };
        let drawn = (0..3).cycle().map(move |turn| match turn {
            0 => best.perturbed(PERTURBATION * rng.random::<f32>(), horizon_s, rng),
            1 => Self::BOLD.perturbed(PERTURBATION, horizon_s, rng),
            _ => Self::random(horizon_s, rng),
        });
        let evasions = EVASIONS_RAD.map(|swerve_rad| Self {
            opening_s: 0.7 * horizon_s,
            swerve_rad,
            ..Self::BOLD
        });
        let all = [best, Self::BOLD, Self::PLAIN, wait].into_iter().chain(evasions).chain(drawn);
        all.map(move |one| Self { turn_only_rad: one.turn_only_rad.min(max_rad), ..one })
    }
}
