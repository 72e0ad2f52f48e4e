//! The timing tables of Pietroń et al.

use std::time::Duration;

use anyhow::{Result, ensure};
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde_json::{Map, json};
use sidestep_data::report::{Report, significant, table};
use sidestep_device::Backend;
use sidestep_golomb::paper::{ROWS, Row, Runner};

use crate::bench::Options;
use crate::bench::times::Times;

/// A time is the median of this many runs.
const RUNS: usize = 5;
/// The paper's processor has this many cores.
const PAPER_CORES: usize = 4;

/// A back end with a number of threads.
struct Column {
    name: String,
    runner: Runner,
    pool: ThreadPool,
}

impl Column {
    fn new(backend: Backend, threads: usize) -> Result<Self> {
        Ok(Self {
            name: if backend == Backend::Cpu {
                format!("cpu_{threads}")
            } else {
                backend.to_string()
            },
            runner: Runner::new(backend)?,
            pool: ThreadPoolBuilder::new().num_threads(threads).build()?,
        })
    }

    /// The milliseconds that `row` takes, once it has given the `expected` members.
    fn time(&self, row: Row, seed: u64, expected: &[Vec<u32>]) -> Result<f64> {
        self.pool.install(|| {
            let members = self.runner.run(row, seed)?;
            ensure!(members == expected, "{} differs from cpu in {row:?}", self.name);
            let run = |_| self.runner.run(row, seed).map(drop);
            Ok(significant(1e-3 * Times::within(Duration::ZERO, RUNS..=RUNS, 0, run)?.median_us()))
        })
    }
}

/// The processor with one thread, with the paper's four and with all, and then the GPU.
fn columns(backend: Backend) -> Result<Vec<Column>> {
    if backend == Backend::Reference {
        return Ok(vec![Column::new(backend, 1)?]);
    }
    let all = rayon::current_num_threads();
    let mut threads = vec![1, PAPER_CORES.min(all), all];
    threads.dedup();
    let on_cpu = threads.into_iter().map(|threads| Column::new(Backend::Cpu, threads));
    on_cpu.chain((backend == Backend::Cuda).then(|| Column::new(backend, 1))).collect()
}

/// Times the memetic search at the paper's sizes.
pub fn golomb(options: &Options) -> Result<Report> {
    let backend = options.backend(Duration::MAX);
    let (columns, on_cpu) = (columns(backend)?, Runner::new(Backend::Cpu)?);
    let mut rows = Vec::new();
    for row in ROWS {
        let expected = on_cpu.run(row, options.seed)?;
        let mut cells = Map::new();
        cells.insert("order".into(), row.order.into());
        cells.insert("population".into(), row.population.into());
        for column in &columns {
            let time = column.time(row, options.seed, &expected)?;
            cells.insert(format!("{}_ms", column.name), time.into());
        }
        cells.insert("paper_cpu_1_ms".into(), row.one_core_ms.into());
        cells.insert("paper_cpu_4_ms".into(), row.four_cores_ms.into());
        cells.insert("paper_gpu_ms".into(), row.gpu_ms.into());
        rows.push(cells);
    }
    Ok(Report::new(json!({ "backend": backend.to_string(), "rows": rows }), table(&rows)))
}
