//! The sums of each cluster's points, as integers. `ledger.cuh` is its twin.
//!
//! A value is scaled by a power of two, and split into a whole part and a fraction. Each has as many
//! bits as leave room to add up all the points: 42 for a million. So a value is exact unless it is
//! over 2⁶⁰ times smaller than its column's largest, and taking it out again is always exact.

use crate::Points;

/// How values become integers.
pub(crate) struct Units {
    /// What the values of each column are multiplied by.
    pub scales: Vec<f32>,
    /// What the fraction is then multiplied by.
    pub fraction: f32,
}

/// The greatest power of two that keeps `largest` under 2 to the power `bits`, within `f32`.
pub(crate) fn scale_for(largest: f32, bits: i32) -> f32 {
    let exponent = (largest.to_bits() >> 23) as i32 - 126;
    f32::from_bits(((bits - exponent).min(126) + 127).cast_unsigned() << 23)
}

impl Units {
    pub fn new(points: &Points) -> Self {
        let bits = 62 - points.len().next_power_of_two().ilog2().cast_signed();
        let largest =
            points.survey.iter().map(|column| column.least.abs().max(column.greatest.abs()));
        let scales = largest.map(|largest| scale_for(largest, bits)).collect();
        Self { scales, fraction: (1_u64 << bits) as f32 }
    }
}

/// The sums of some clusters, or changes to those.
pub(crate) struct Ledger {
    /// The whole part and the fraction, for each column of each cluster.
    sums: Vec<[i64; 2]>,
    sizes: Vec<i64>,
}

impl Ledger {
    pub fn new(clusters: usize, columns: usize) -> Self {
        Self { sums: vec![[0; 2]; clusters * columns], sizes: vec![0; clusters] }
    }

    /// Adds a point to a cluster, or with a `sign` of -1 takes it out.
    #[inline]
    pub fn enter(&mut self, units: &Units, point: &[f32], cluster: usize, sign: i8) {
        self.sizes[cluster] += i64::from(sign);
        let sums = &mut self.sums[cluster * point.len()..][..point.len()];
        for ((sum, value), scale) in sums.iter_mut().zip(point).zip(&units.scales) {
            let scaled = f32::from(sign) * value * scale;
            let whole = scaled as i64;
            sum[0] += whole;
            if whole as f32 != scaled {
                sum[1] += ((scaled - whole as f32) * units.fraction) as i64;
            }
        }
    }

    /// Takes over all that `other` holds.
    pub fn absorb(&mut self, other: &mut Self) {
        let ours = self.sums.as_flattened_mut().iter_mut().chain(&mut self.sizes);
        let theirs = other.sums.as_flattened_mut().iter_mut().chain(&mut other.sizes);
        ours.zip(theirs).for_each(|(ours, theirs)| *ours += std::mem::take(theirs));
    }

    /// The mean of a cluster, unless it is empty.
    pub fn mean(&self, units: &Units, cluster: usize) -> Option<impl Iterator<Item = f64>> {
        let (size, columns) = (self.sizes[cluster] as f64, units.scales.len());
        let mean = move |(&[whole, fraction], &scale): (&[i64; 2], &f32)| {
            (whole as f64 + fraction as f64 / f64::from(units.fraction)) / f64::from(scale) / size
        };
        (size > 0.0).then(|| self.sums[cluster * columns..].iter().zip(&units.scales).map(mean))
    }
}
