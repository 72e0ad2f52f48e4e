//! The benchmarks. Each checks its answers before it times them, and gives a
//! [`Report`](sidestep_data::report::Report).

mod batch;
mod faults;
pub mod fleet;
pub mod fuzzy;
mod guard;
mod locate;
mod lookahead;
pub mod nav;
#[cfg(feature = "papers")]
pub mod papers;
mod random_robots;
#[cfg(feature = "workloads")]
mod sensors;
mod times;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use sidestep_fuzzy::Backend;

#[cfg(feature = "workloads")]
pub use self::sensors::sensors;
pub use self::{
    batch::batch, faults::faults, guard::guard, locate::locate, lookahead::lookahead,
    random_robots::random_robots,
};

/// What every benchmark takes.
pub struct Options {
    /// The seed of every random choice.
    pub seed: u64,
    /// The back end, unless the size of the work picks it.
    pub backend: Option<Backend>,
    /// Is called with the steps that are done, and their total.
    pub progress: Box<dyn Fn(usize, usize) + Sync>,
}

impl Options {
    /// The back end for work that would take `on_cpu` on the processor.
    fn backend(&self, on_cpu: Duration) -> Backend {
        self.backend.unwrap_or_else(|| Backend::for_work(on_cpu))
    }

    /// Runs `count` episodes, and returns their results in order. Each thread has one `worker`.
    fn run_all<W, T: Send>(
        &self,
        count: usize,
        worker: impl Fn() -> Result<W> + Sync,
        episode: impl Fn(&mut W, usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let shares = rayon::broadcast(|_| -> Result<Vec<(usize, T)>> {
            let mut worker = worker()?;
            let run = |index| {
                // After an error, the other threads stop too.
                let result =
                    episode(&mut worker, index).inspect_err(|_| next.store(count, Relaxed))?;
                (self.progress)(done.fetch_add(1, Relaxed) + 1, count);
                Ok((index, result))
            };
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            indices.take_while(|&index| index < count).map(run).collect()
        });
        let mut results: Vec<(usize, T)> =
            shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        results.sort_by_key(|&(index, _)| index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}
