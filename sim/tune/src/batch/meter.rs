//! Counts the work of batches while they run, and lets another thread end them.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{PoisonError, RwLock};
use std::time::Instant;

/// Any number of runs may share one.
#[derive(Debug, Default)]
pub struct Meter {
    ticks: AtomicU64,
    deadline: RwLock<Option<Instant>>,
}

impl Meter {
    /// The control ticks of all drives so far. A GPU's count includes a few after each drive's end.
    pub fn ticks(&self) -> u64 {
        self.ticks.load(Relaxed)
    }

    /// Ends its runs within a few ticks of `time`, unless they were to end sooner.
    pub fn end_at(&self, time: Instant) {
        let mut deadline = self.deadline.write().unwrap_or_else(PoisonError::into_inner);
        *deadline = Some(deadline.map_or(time, |it| it.min(time)));
    }

    /// Whether that time has come.
    pub fn has_ended(&self) -> bool {
        self.deadline
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .is_some_and(|it| it <= Instant::now())
    }

    pub(crate) fn count(&self, ticks: usize) {
        self.ticks.fetch_add(ticks as u64, Relaxed);
    }
}
