//! The order of an epoch's rows.
//!
//! It is a pseudorandom permutation and not a list, so it takes no memory and has random access.
//! Any row may come at any position, which a shuffle buffer would not give for data that is sorted
//! by label.

use std::ops::Range;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

/// A Feistel network over the smallest even number of bits that can count the rows.
pub(crate) struct Shuffle {
    rows: u64,
    half_bits: u32,
    keys: [u64; 6],
}

impl Shuffle {
    pub fn new(rows: usize, rng: &mut ChaCha8Rng) -> Self {
        let half_bits = rows.next_power_of_two().ilog2().div_ceil(2).max(1);
        Self { rows: rows as u64, half_bits, keys: std::array::from_fn(|_| rng.random()) }
    }

    /// The rows that come at these places.
    pub fn at(&self, places: Range<usize>) -> Vec<u32> {
        // Cycle walking: scrambling again until the number is a row keeps it one to one.
        let row = |place| {
            let walk = std::iter::successors(Some(place as u64), |&at| Some(self.scramble(at)));
            walk.skip(1).find(|&at| at < self.rows).expect("a cycle returns to its start") as u32
        };
        places.map(row).collect()
    }

    fn scramble(&self, number: u64) -> u64 {
        const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
        let halves = (number >> self.half_bits, number % (1 << self.half_bits));
        let (high, low) = self.keys.iter().fold(halves, |(high, low), key| {
            let mixed = (low ^ key).wrapping_mul(GOLDEN);
            (low, high ^ (mixed ^ mixed >> 32).wrapping_mul(GOLDEN) >> (64 - self.half_bits))
        });
        high << self.half_bits | low
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn every_row_comes_once() {
        let rng = &mut ChaCha8Rng::seed_from_u64(0);
        for rows in (1..70).chain([1023, 1024, 1025]) {
            let mut order = Shuffle::new(rows, rng).at(0..rows);
            order.sort_unstable();
            assert_eq!(order, Vec::from_iter(0..rows as u32));
        }
    }

    #[test]
    fn batches_of_sorted_rows_are_as_mixed_as_chance_makes_them() {
        let order = Shuffle::new(5000, &mut ChaCha8Rng::seed_from_u64(0)).at(0..5000);
        let misfit = |batch: &[u32]| -> f64 {
            let count = |label| batch.iter().filter(|&row| row / 500 == label).count() as f64;
            (0..10).map(|label| (count(label) - 10.0).powi(2) / 10.0).sum()
        };
        // Chi-squared with 441 degrees of freedom, whose standard deviation is 30.
        let total: f64 = order.chunks(100).map(misfit).sum();
        assert!((340.0..540.0).contains(&total), "{total}");
    }
}
