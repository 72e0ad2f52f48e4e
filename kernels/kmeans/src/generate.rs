//! Benchmark data, of the kind that Rodinia's generator makes.

use std::collections::TryReserveError;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

/// The values in each random stream, so that the result does not depend on the threads.
const VALUES_PER_STREAM: usize = 1 << 20;

/// `count` values, uniform from 0 to 1. This is hard data: with no clusters, labels keep changing.
pub fn uniform(count: usize, seed: u64) -> Result<Vec<f32>, TryReserveError> {
    let mut values = Vec::new();
    values.try_reserve_exact(count)?;
    values.par_extend(rayon::iter::repeat_n(0.0, count));
    values.par_chunks_mut(VALUES_PER_STREAM).enumerate().for_each(|(stream, values)| {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(stream as u64);
        values.fill_with(|| rng.random());
    });
    Ok(values)
}
