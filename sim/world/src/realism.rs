//! What `--conditions real` adds to a drive: a base that slips, a gyro with a bias, and beams that
//! are lost, mixed or false. `realism.cuh` is its twin.
//!
//! Random numbers are counter-based hashes, so that threads can draw them in any order.

use sidestep_types::{MotionBounds, SensorKind};

use crate::ranging::Reading;
use crate::surface::{BRIGHT, Vision};
use crate::{Hit, Slip};

/// Of 65,536 beams, this many are ghosts: one in 2,000. They are at most this far off.
pub(crate) const GHOSTS: u32 = 33;
pub(crate) const MAX_GHOST_M: f32 = 5.0;
/// Of 65,536 beams that just miss an edge, this many end somewhere between it and what is behind,
/// if the step from one to the other is within these lengths.
pub(crate) const MIXED: u32 = 16_384;
pub(crate) const MIN_MIXED_M: f32 = 0.1;
pub(crate) const MAX_MIXED_M: f32 = 1.0;
/// The limits of a gyro's bias, and of the noise on each sample, in rad/s either way.
pub(crate) const GYRO_BIAS: f32 = 0.02;
pub(crate) const GYRO_NOISE: f32 = 0.002;

/// A pseudo-random number for each `key` and `index`.
#[inline(always)]
pub fn hash(key: u32, index: u32) -> u32 {
    // The multipliers are the golden ratio's and MurmurHash3's.
    let mixed = key.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9));
    let mixed = (mixed ^ mixed >> 16).wrapping_mul(0x85eb_ca6b);
    let mixed = (mixed ^ mixed >> 13).wrapping_mul(0xc2b2_ae35);
    mixed ^ mixed >> 16
}

/// From 0 up to 1.
#[inline(always)]
fn share(bits: u32) -> f32 {
    (bits >> 8) as f32 * (1.0 / 16_777_216.0)
}

/// The hidden faults of one drive.
#[derive(Clone, Copy, Debug, Default)]
pub struct Realism {
    /// Its seed. Even a drive that is not real needs one, for what its world marks as dark.
    pub seed: u32,
    /// Whether it has the faults.
    pub is_real: bool,
}

impl Realism {
    /// The key of one stream of numbers.
    #[inline(always)]
    fn key(self, stream: u32) -> u32 {
        hash(self.seed ^ 0x5eed_0000, stream)
    }

    /// How the base moves: anywhere within `bounds`, or else as near to the ideal as they allow.
    pub fn slip(self, bounds: MotionBounds) -> Slip {
        let draw = |index: u32, [min, max]: [f32; 2], ideal: f32| match self.is_real {
            true => min + (max - min) * share(hash(self.key(0), index)),
            false => ideal.max(min).min(max),
        };
        Slip {
            pivot_m: draw(0, bounds.pivot_m, 0.0),
            turn_gain: draw(1, bounds.turn_gain, 1.0),
            lag_s: draw(2, [0.0, bounds.lag_s], 0.0),
        }
    }

    /// What the gyro adds to the true rate, in its sample of this `number`.
    pub fn gyro_error(self, number: u32) -> f32 {
        let draw = |key: u32, index: u32| 2.0 * share(hash(self.key(key), index)) - 1.0;
        if self.is_real { GYRO_BIAS * draw(0, 3) + GYRO_NOISE * draw(1, number) } else { 0.0 }
    }

    /// How this kind of sensor sees the world.
    pub fn vision(self, kind: SensorKind) -> Vision {
        Vision { kind, dark_seed: self.is_real.then(|| self.key(2)) }
    }

    /// What a sensor with the limits `range_m` reports of a `hit`, if its noise is `error_m` and the
    /// beam before ended at `previous_m`. `shot` and `beam` tell its draws from all others.
    #[inline(always)]
    pub(crate) fn reading(
        self,
        (shot, beam): (u64, u32),
        (hit, previous_m): (Hit, f32),
        error_m: f32,
        [min_m, max_m]: [f32; 2],
    ) -> Reading {
        let (distance_m, draw) = (hit.distance_m(), hash(hash(self.key(3), shot as u32), beam));
        let (kind, step_m, share) = (draw >> 16, distance_m - previous_m, share(hash(draw, 0)));
        let is_ghost = self.is_real & (kind < GHOSTS);
        let is_lost = !is_ghost & ((draw & 0xffff) * BRIGHT >= hit.tenths() << 16);
        let is_at_step = (MIN_MIXED_M..MAX_MIXED_M).contains(&step_m);
        let is_mixed = self.is_real & (kind < GHOSTS + MIXED) & is_at_step;
        let ghost_m = min_m + share * (distance_m.min(max_m.min(MAX_GHOST_M)) - min_m);
        let distance_m = if is_mixed { previous_m + share * step_m } else { distance_m };
        let distance_m = if is_ghost { ghost_m } else { distance_m };
        let measured = Reading::measure(distance_m, error_m, [min_m, max_m]);
        let is_out_of_range = (measured == Reading::CLEAR) | (measured == Reading::TOO_CLOSE);
        let is_silent = is_lost & !error_m.is_nan() | self.is_real & is_out_of_range;
        if is_silent { Reading::NO_RETURN } else { measured }
    }
}
