//! Times batches and single calls, each after checking its answers.

use std::time::{Duration, Instant};

use anyhow::Result;
use sidestep_fuzzy::{Answers, Backend, Engine};

use super::workload::Workload;
use crate::bench::times::Times;

/// Single calls take turns among this many rows.
pub const CALL_ROWS: usize = 256;
/// A batch is doubled until it takes this share of the time for a figure.
const BATCHES_PER_FIGURE: u32 = 20;
/// With fewer rows, lanes or multiprocessors stand idle.
const MIN_CPU_ROWS: usize = 1 << 9;
const MIN_GPU_ROWS: usize = 1 << 18;

pub struct Batches {
    pub rows: usize,
    pub per_s: f64,
    pub per_s_with_copies: f64,
    /// The largest, as a share of an output's range.
    pub error: f64,
}

pub fn batches(engine: &mut Engine, workload: &mut Workload, each: Duration) -> Result<Batches> {
    let (is_gpu, mut answers, mut count) =
        (engine.backend() == Backend::Cuda, Answers::default(), 1);
    while 2 * count <= workload.max_rows() {
        let (rows, start) = (workload.rows(count), Instant::now());
        engine.evaluate(rows, &mut answers)?;
        let is_too_few = count < if is_gpu { MIN_GPU_ROWS } else { MIN_CPU_ROWS };
        if start.elapsed() >= if is_too_few { each } else { each / BATCHES_PER_FIGURE } {
            break;
        }
        count *= 2;
    }
    let rows = workload.rows(count).to_vec();
    let rate = |times: Times| 1e6 * count as f64 / times.median_us();
    let mut staged = engine.stage(&rows)?;
    staged.run()?;
    let error = workload.check(staged.answers()?)?;
    let per_s = rate(Times::of(each, |_| staged.run())?);
    let per_s_with_copies = if is_gpu {
        rate(Times::of(each, |_| engine.evaluate(&rows, &mut answers))?)
    } else {
        per_s
    };
    Ok(Batches { rows: count, per_s, per_s_with_copies, error })
}

/// The times of calls with one row.
pub(in crate::bench) fn calls(
    engine: &mut Engine,
    workload: &mut Workload,
    each: Duration,
) -> Result<Times> {
    let (values, mut answers) = (workload.rows(CALL_ROWS).to_vec(), Answers::default());
    let rows: Vec<&[f32]> = values.chunks(values.len() / CALL_ROWS).collect();
    workload.check_by(CALL_ROWS, |row| {
        engine.evaluate(rows[row], &mut answers)?;
        Ok(answers.estimates.iter().map(|estimate| [estimate.left, estimate.right]).collect())
    })?;
    Times::of(each, |call| engine.evaluate(rows[call % CALL_ROWS], &mut answers))
}
