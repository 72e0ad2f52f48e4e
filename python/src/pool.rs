//! The threads that batches run on.
//!
//! They are not rayon's global ones, since a process that is forked, as by `multiprocessing`, has none
//! of its parent's threads and needs new ones.

use std::num::NonZero;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A pool, and the process that made it.
type Owned = (u32, Arc<ThreadPool>);

/// The threads that are wanted, or 0 for rayon's default, and their pool. It is locked only with the GIL
/// held, so never across a fork.
static POOL: Mutex<(usize, Option<Owned>)> = Mutex::new((0, None));

/// Sets how many threads a batch uses. `None` is one for each core, or `RAYON_NUM_THREADS`.
#[pyfunction]
pub fn set_threads(count: Option<NonZero<u16>>) {
    POOL.lock().unwrap_or_else(PoisonError::into_inner).0 = count.map_or(0, |it| it.get().into());
    forget(|_| true);
}

fn forget(is_stale: impl Fn(u32) -> bool) {
    let stale = POOL.lock().unwrap_or_else(PoisonError::into_inner).1.take_if(|it| is_stale(it.0));
    // A parent's pool may have locks that no thread here will release.
    std::mem::forget(stale.filter(|it| it.0 != std::process::id()));
}

pub fn get(_: Python) -> PyResult<Arc<ThreadPool>> {
    forget(|process| process != std::process::id());
    let (threads, pool) = &mut *POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, pool)) = pool {
        return Ok(pool.clone());
    }
    let new = ThreadPoolBuilder::new().num_threads(*threads).build();
    let new = Arc::new(new.map_err(|error| PyRuntimeError::new_err(error.to_string()))?);
    Ok(pool.insert((std::process::id(), new)).1.clone())
}
