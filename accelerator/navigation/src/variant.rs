//! Variants of the fuzzy policy, and how one steers. `variant.cuh` is the twin.
//!
//! The policy turns to cancel the sum of the rules' deviations and the pull of its goal, and slows
//! as that grows. A variant's goal is a point along the field's route. It has its own weights for
//! the rules, and opens with a few phases, in each of which it may swerve, slow, wait or reverse.

use fearless_simd::prelude::*;

use crate::lanes::{Floats, LANES, Twists, within};
use crate::rollout::Rollout;
use crate::rule_table::Advice;

pub(crate) const PHASES: usize = 3;

/// A part of a variant's opening, with a number of type `T` for each field.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub(crate) struct Phase<T = f32> {
    /// When it ends. It begins once those before it have ended.
    pub until_s: T,
    /// What it adds to the heading error.
    pub swerve_rad: T,
    /// The shares of top speed and turn rate that it keeps to. It reverses at a negative one.
    pub speed_share: T,
    pub turn_share: T,
}

/// The layout matches the kernel's `Variant`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub(crate) struct Variant<T = f32> {
    /// The gain on the rules' deviation.
    pub deviation_gain: T,
    /// How far the rules' speed and pull are raised towards 1.
    pub rule_relief: T,
    /// The turn rate for each radian of heading error, and the error at which it only turns.
    pub turn_gain: T,
    pub turn_only_rad: T,
    /// How many of the field's hops ahead it aims.
    pub hops: T,
    pub phases: [Phase<T>; PHASES],
}

/// The numbers in a variant.
pub(crate) const FIELDS: usize = 5 + 4 * PHASES;

impl Phase {
    /// The policy as it is, for no time.
    pub const NONE: Self =
        Self { until_s: 0.0, swerve_rad: 0.0, speed_share: 1.0, turn_share: 1.0 };
}

impl<T: Copy> Variant<T> {
    #[inline(always)]
    pub fn from_fields(fields: [T; FIELDS]) -> Self {
        let [deviation_gain, rule_relief, turn_gain, turn_only_rad, hops, rest @ ..] = fields;
        let phase = |at: usize| {
            let [until_s, swerve_rad, speed_share, turn_share] = rest.as_chunks().0[at];
            Phase { until_s, swerve_rad, speed_share, turn_share }
        };
        let phases = std::array::from_fn(phase);
        Self { deviation_gain, rule_relief, turn_gain, turn_only_rad, hops, phases }
    }

    #[inline(always)]
    pub fn fields(&self) -> [T; FIELDS] {
        let Self { deviation_gain, rule_relief, turn_gain, turn_only_rad, hops, phases } = *self;
        let mut fields = [hops; FIELDS];
        fields[..4].copy_from_slice(&[deviation_gain, rule_relief, turn_gain, turn_only_rad]);
        for (fields, it) in fields[5..].as_chunks_mut().0.iter_mut().zip(phases) {
            *fields = [it.until_s, it.swerve_rad, it.speed_share, it.turn_share];
        }
        fields
    }
}

impl<S: Simd> Variant<Floats<S>> {
    /// One of `variants` in each lane. The last one fills any that are left.
    #[inline(always)]
    pub fn in_lanes(simd: S, variants: &[Variant]) -> Self {
        let mut fields = [Floats::splat(simd, 0.0); FIELDS];
        for lane in 0..LANES {
            let own = variants[lane.min(variants.len() - 1)].fields();
            fields.iter_mut().zip(own).for_each(|(field, own)| field[lane] = own);
        }
        Self::from_fields(fields)
    }

    /// The velocity that each wants on a step of `rollout`, for which the rules gave `advice`.
    #[inline(always)]
    pub fn steer(&self, rollout: &Rollout<S>, advice: &Advice<S>) -> Twists<S> {
        let (top, zero) = (rollout.scene.model.base.top, Floats::splat(self.hops.simd, 0.0));
        let (mut swerve_rad, mut speed_share, mut turn_share) = (zero, zero + 1.0, zero + 1.0);
        for phase in self.phases.iter().rev() {
            let lasts = phase.until_s.simd_gt(rollout.time_s);
            swerve_rad = lasts.select(phase.swerve_rad, swerve_rad);
            speed_share = lasts.select(phase.speed_share, speed_share);
            turn_share = lasts.select(phase.turn_share, turn_share);
        }
        let pull = advice.pull + (-advice.pull + 1.0) * self.rule_relief;
        let speed = advice.speed + (-advice.speed + 1.0) * self.rule_relief;
        let error = self.deviation_gain * advice.turn_rad + pull * rollout.aim_rad() + swerve_rad;
        let off = error / self.turn_only_rad;
        let cruise = (speed * top.v).min(rollout.speed_limit()) * (-(off * off) + 1.0).max(0.0);
        Twists {
            v: cruise.min(rollout.speed_among_movers()).min(speed_share * top.v),
            w: within(self.turn_gain * error, turn_share * top.w),
        }
    }
}
