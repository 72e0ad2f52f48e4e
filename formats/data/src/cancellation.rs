//! A request that long work be abandoned.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Result, ensure};

/// A flag that its clones share. Work that finds it set ends with an error, and gives no result.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Sets it.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Fails once it is set.
    pub fn check(&self) -> Result<()> {
        ensure!(!self.0.load(Relaxed), "the work was cancelled");
        Ok(())
    }
}
