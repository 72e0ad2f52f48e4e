//! Measures one system of the paper's grid, on the processor and perhaps on a GPU.

use std::time::Duration;

use anyhow::Result;
use sidestep_baselines::{Pipeline, System};
use sidestep_fuzzy::{Answers, Engine};

use crate::bench::fuzzy::measure::{self, CALL_ROWS};
use crate::bench::fuzzy::workload::Workload;
use crate::bench::times::Times;

/// A GPU that has not overtaken by this many rows never will.
const MAX_RACED_ROWS: usize = 1 << 20;

/// The microseconds that one evaluation takes on one back end.
#[derive(Clone, Copy)]
pub struct Timing {
    /// By the paper's pipeline, which has only single calls.
    pub paper: f64,
    pub call: f64,
    /// In a batch whose data is resident.
    pub batch: f64,
}

pub struct Cell {
    pub system: System,
    pub cpu: Timing,
    pub cuda: Option<Timing>,
    /// The smallest power of two of rows for which our GPU call, with its copies, beats our CPU call.
    pub cuda_wins_from_rows: Option<usize>,
}

impl Timing {
    pub fn of(
        system: System,
        engine: &mut Engine,
        workload: &mut Workload,
        each: Duration,
    ) -> Result<Self> {
        let mut pipeline = Pipeline::new(system, engine.backend())?;
        let rows = workload.rows(CALL_ROWS).as_chunks::<2>().0.to_vec();
        workload.check_by(CALL_ROWS, |row| Ok(vec![pipeline.evaluate(rows[row])?]))?;
        let paper = Times::of(each, |call| pipeline.evaluate(rows[call % CALL_ROWS]).map(drop))?;
        Ok(Self {
            paper: paper.median_us(),
            call: measure::calls(engine, workload, each)?.median_us(),
            batch: 1e6 / measure::batches(engine, workload, each)?.per_s,
        })
    }
}

/// The value of [`Cell::cuda_wins_from_rows`].
pub fn race(cpu: &mut Engine, cuda: &mut Engine, workload: &mut Workload) -> Result<Option<usize>> {
    let mut answers = Answers::default();
    for count in (0..=MAX_RACED_ROWS.ilog2()).map(|power| 1 << power) {
        let rows = workload.rows(count);
        let mut time = |engine: &mut Engine| {
            Times::of(Duration::from_millis(2), |_| engine.evaluate(rows, &mut answers))
        };
        if time(cuda)?.median_us() < time(cpu)?.median_us() {
            return Ok(Some(count));
        }
    }
    Ok(None)
}
