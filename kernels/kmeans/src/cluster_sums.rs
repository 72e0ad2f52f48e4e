//! Each cluster's sums in fixed point. `cluster_sums.cuh` is its twin.
//!
//! A value is scaled by a power of two, and split into an integer part and a fraction. Each has as
//! many bits as leave headroom to add up all the points: 42 for a million. So a value is exact
//! unless it is over 2⁶⁰ times smaller than its column's largest, and subtracting it again is
//! always exact.

use fearless_simd::{Level, dispatch};

use crate::Points;
use crate::engine::UNLABELLED;

/// Adding this rounds a number of up to `MAX_BITS` bits, and leaves it in the sum's low bits.
/// Unlike a cast, that vectorises without AVX-512.
const ROUNDER: f64 = (3_u64 << 51) as f64;
const MAX_BITS: i32 = 50;

/// The scales that convert values to fixed point.
pub(crate) struct FixedPoint {
    /// What the values of each column are multiplied by.
    pub scales: Vec<f32>,
    /// What the fraction is then multiplied by.
    pub fraction: f32,
}

/// The largest power of two that keeps `largest` under 2 to the power `bits`, within `f32`.
pub(crate) fn scale_for(largest: f32, bits: i32) -> f32 {
    let exponent = (largest.to_bits() >> 23) as i32 - 126;
    f32::from_bits(((bits - exponent).min(126) + 127).cast_unsigned() << 23)
}

impl FixedPoint {
    pub fn new(points: &Points) -> Self {
        let bits = (62 - points.len().next_power_of_two().ilog2().cast_signed()).min(MAX_BITS);
        let largest =
            points.statistics.iter().map(|column| column.least.abs().max(column.greatest.abs()));
        let scales = largest.map(|largest| scale_for(largest, bits)).collect();
        Self { scales, fraction: (1_u64 << bits) as f32 }
    }
}

/// The sums of some clusters, or changes to those.
pub(crate) struct ClusterSums {
    level: Level,
    /// For each cluster, the whole parts of its columns and then their fractions.
    sums: Vec<i64>,
    sizes: Vec<i64>,
    /// One point, in the same form.
    entry: Vec<i64>,
}

/// The integer nearest to `x`, and the remainder.
#[inline(always)]
fn split(x: f64) -> (i64, f64) {
    let shifted = x + ROUNDER;
    (shifted.to_bits().wrapping_sub(ROUNDER.to_bits()).cast_signed(), x - (shifted - ROUNDER))
}

impl ClusterSums {
    pub fn new(clusters: usize, columns: usize) -> Self {
        let (sums, sizes) = (vec![0; 2 * clusters * columns], vec![0; clusters]);
        Self { level: Level::new(), sums, sizes, entry: vec![0; 2 * columns] }
    }

    /// Moves a point `to` a cluster, `from` the one that it was in unless it was unlabelled.
    pub fn transfer(&mut self, units: &FixedPoint, point: &[f32], from: u32, to: u32) {
        dispatch!(self.level, _ => {
            self.convert(units, point);
            self.accumulate(to as usize, i64::wrapping_add);
            if from != UNLABELLED {
                self.accumulate(from as usize, i64::wrapping_sub);
            }
        });
    }

    #[inline(always)]
    fn convert(&mut self, units: &FixedPoint, point: &[f32]) {
        let (wholes, fractions) = self.entry.split_at_mut(point.len());
        let (parts, unit) = (wholes.iter_mut().zip(fractions), f64::from(units.fraction));
        for ((whole, fraction), (value, scale)) in parts.zip(point.iter().zip(&units.scales)) {
            let rest;
            (*whole, rest) = split((value * scale).into());
            *fraction = split(rest * unit).0;
        }
    }

    #[inline(always)]
    fn accumulate(&mut self, cluster: usize, join: impl Fn(i64, i64) -> i64) {
        self.sizes[cluster] = join(self.sizes[cluster], 1);
        for (sum, &part) in self.sums[cluster * self.entry.len()..].iter_mut().zip(&self.entry) {
            *sum = join(*sum, part);
        }
    }

    fn all(&mut self) -> impl Iterator<Item = &mut i64> {
        self.sums.iter_mut().chain(&mut self.sizes)
    }

    /// Adds the sums of `other`, and zeroes them.
    pub fn absorb(&mut self, other: &mut Self) {
        self.all().zip(other.all()).for_each(|(ours, theirs)| *ours += std::mem::take(theirs));
    }

    /// The mean of a cluster, unless it is empty.
    pub fn mean(&self, units: &FixedPoint, cluster: usize) -> Option<impl Iterator<Item = f64>> {
        let (size, columns) = (self.sizes[cluster] as f64, units.scales.len());
        let mean = move |(at, &scale): (usize, &f32)| {
            let fraction = self.sums[at + columns] as f64 / f64::from(units.fraction);
            (self.sums[at] as f64 + fraction) / f64::from(scale) / size
        };
        (size > 0.0).then(|| (2 * cluster * columns..).zip(&units.scales).map(mean))
    }
}
