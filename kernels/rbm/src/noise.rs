//! Counter-based random numbers: each is a hash of the seed, the step, the draw and the unit.
//!
//! A unit's number takes four 32-bit multiplications, which suits SIMD. `noise.cuh` is the twin.

use std::f32::consts::TAU;

use sidestep_device::split_mix;

use crate::Units;

/// The numbers of one draw, for all the units of a batch.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Noise([u32; 2]);

impl Noise {
    /// For the hidden units after `sweeps` steps of a chain.
    pub fn for_hidden(seed: u64, step: u64, sweeps: u32) -> Self {
        Self::new(seed, step, 2 * u64::from(sweeps))
    }

    /// For the visible units that follow those.
    pub fn for_visible(seed: u64, step: u64, sweeps: u32) -> Self {
        Self::new(seed, step, 2 * u64::from(sweeps) + 1)
    }

    /// For the first weights.
    pub fn for_weights(seed: u64) -> Self {
        Self::new(seed, 0, u64::MAX)
    }

    fn new(seed: u64, step: u64, draw: u64) -> Self {
        let key = [seed, step, draw].into_iter().fold(0, |key, part| split_mix(key ^ part, 1));
        Self([key as u32, (key >> 32) as u32])
    }

    /// From 0 up to 1, in steps of 2⁻²⁴.
    #[inline(always)]
    pub fn uniform(self, unit: usize) -> f32 {
        let bits = scramble(scramble(unit as u32 ^ self.0[0]).wrapping_add(self.0[1]));
        (bits >> 8) as i32 as f32 / (1 << 24) as f32
    }

    /// By Box and Muller's method.
    pub fn normal(self, unit: usize) -> f32 {
        let radius = (-2.0 * (1.0 - self.uniform(2 * unit)).ln()).sqrt();
        radius * (TAU * self.uniform(2 * unit + 1)).cos()
    }

    /// A state of a unit that has this `mean`.
    #[inline(always)]
    pub fn sample(self, units: Units, unit: usize, mean: f32) -> f32 {
        match units {
            Units::Binary => f32::from(self.uniform(unit) < mean),
            Units::Gaussian => mean + self.normal(unit),
        }
    }
}

/// Wellons's `lowbias32`.
#[inline(always)]
fn scramble(x: u32) -> u32 {
    let x = (x ^ (x >> 16)).wrapping_mul(0x7feb_352d);
    let x = (x ^ (x >> 15)).wrapping_mul(0x846c_a68b);
    x ^ (x >> 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    const COUNT: usize = 1 << 18;

    /// Asserts that terms with this mean and deviation are within 4.5 standard errors.
    fn assert_mean(expected: f64, deviation: f64, term: impl Fn(usize) -> f32) {
        let mean = (0..COUNT).map(|unit| f64::from(term(unit))).sum::<f64>() / COUNT as f64;
        assert!((mean - expected).abs() < 4.5 * deviation / (COUNT as f64).sqrt(), "{mean}");
    }

    #[test]
    fn samples_have_the_right_moments() {
        let noise = Noise::for_hidden(0, 0, 0);
        assert_mean(0.1, 0.3, |unit| noise.sample(Units::Binary, unit, 0.1));
        assert_mean(3.0, 1.0, |unit| noise.sample(Units::Gaussian, unit, 3.0));
        assert_mean(1.0, 2f64.sqrt(), |unit| noise.normal(unit).powi(2));
        assert_mean(3.0, 96f64.sqrt(), |unit| noise.normal(unit).powi(4));
    }

    #[test]
    fn neighbouring_units_draws_steps_and_seeds_are_uncorrelated() {
        let noise = Noise::for_hidden(0, 0, 0);
        let others = [(1, 0, 0), (0, 1, 0), (0, 0, 1)].map(|(a, b, c)| Noise::for_hidden(a, b, c));
        let others = others.into_iter().chain([Noise::for_visible(0, 0, 0)]);
        for (other, apart) in others.map(|it| (it, 0)).chain([1, 500, 4096].map(|it| (noise, it))) {
            let term = |unit| (noise.uniform(unit) - 0.5) * (other.uniform(unit + apart) - 0.5);
            assert_mean(0.0, 1.0 / 12.0, term);
        }
    }
}
