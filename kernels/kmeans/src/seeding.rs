//! Greedy k-means++ (Arthur and Vassilvitskii, 2007), a centre at a time.

use std::ops::Range;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use sidestep_device::DeviceError;

use crate::Points;
use crate::engine::{BLOCK, Weights};
use crate::points::squared_distance;

/// Samples an index in proportion to `weights`, or uniformly if all are zero.
fn draw(weights: &[f64], rng: &mut ChaCha8Rng) -> usize {
    let mut left = rng.random::<f64>() * weights.iter().sum::<f64>();
    let is_reached = |weight: &f64| {
        left -= weight;
        left < 0.0
    };
    weights.iter().position(is_reached).unwrap_or_else(|| rng.random_range(0..weights.len()))
}

/// The point that becomes the next centre after those `chosen`, of `clusters` in all.
pub(crate) fn next_centre(
    chosen: &[usize],
    points: &Points,
    clusters: usize,
    weights: &mut dyn Weights,
    rng: &mut ChaCha8Rng,
) -> Result<usize, DeviceError> {
    let Some(&last) = chosen.last() else { return Ok(rng.random_range(0..points.len())) };
    let blocks = weights.add_centre(&points.widened(&[last]), chosen.len() == 1)?;
    let mut candidates = Vec::new();
    // The paper's count.
    for _ in 0..2 + (clusters as f64).ln() as usize {
        let first = BLOCK * draw(&blocks, rng);
        candidates.push(first + draw(&weights.of(first..points.len().min(first + BLOCK))?, rng));
    }
    // Two equivalent candidates tie but for rounding, which differs between back ends.
    let totals = weights.totals_with(&points.widened(&candidates))?;
    let least = totals.iter().copied().fold(f64::INFINITY, f64::min);
    let best = totals.iter().position(|&total| total <= least * (1.0 + 1e-9));
    Ok(candidates[best.expect("one is the least")])
}

/// The weights, on the processor.
pub(crate) struct HostWeights<'a> {
    points: &'a Points<'a>,
    weights: Vec<f64>,
}

impl<'a> HostWeights<'a> {
    pub fn new(points: &'a Points<'a>) -> Self {
        Self { points, weights: Vec::new() }
    }

    fn blocks(
        points: &'a Points,
    ) -> impl IndexedParallelIterator<Item = std::slice::Chunks<'a, f32>> {
        let columns = points.columns();
        points.values().par_chunks(BLOCK * columns).map(move |block| block.chunks(columns))
    }
}

fn lesser(one: f64, other: f64) -> f64 {
    if one < other { one } else { other }
}

impl Weights for HostWeights<'_> {
    fn add_centre(&mut self, centre: &[f64], only: bool) -> Result<Vec<f64>, DeviceError> {
        if only {
            self.weights = vec![f64::INFINITY; self.points.len()];
        }
        let blocks = Self::blocks(self.points).zip(self.weights.par_chunks_mut(BLOCK));
        let totals = blocks.map(|(rows, weights)| {
            let lower = |(row, weight): (_, &mut f64)| {
                *weight = lesser(*weight, squared_distance(row, centre));
                *weight
            };
            rows.zip(weights).map(lower).sum()
        });
        Ok(totals.collect())
    }

    fn totals_with(&mut self, candidates: &[f64]) -> Result<Vec<f64>, DeviceError> {
        let candidates = candidates.chunks(self.points.columns());
        let blocks = Self::blocks(self.points).zip(self.weights.par_chunks(BLOCK));
        let totals = blocks.map(|(rows, weights)| {
            let total = |candidate: &[f64]| -> f64 {
                let lowered = |(row, &weight)| lesser(weight, squared_distance(row, candidate));
                rows.clone().zip(weights).map(lowered).sum()
            };
            candidates.clone().map(total).collect()
        });
        let blocks: Vec<Vec<f64>> = totals.collect();
        Ok((0..candidates.len()).map(|at| blocks.iter().map(|block| block[at]).sum()).collect())
    }

    fn of(&mut self, points: Range<usize>) -> Result<Vec<f64>, DeviceError> {
        Ok(self.weights[points].into())
    }
}
