//! Passes buffers from one thread to the next, and brings them back to be filled again.
//!
//! Fresh memory costs a page fault for every 4 KiB, which would make reading the slowest stage.

use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};

pub(super) struct Producer<T> {
    full: SyncSender<T>,
    spent: Receiver<T>,
}

pub(super) struct Consumer<T> {
    full: Receiver<T>,
    spent: Sender<T>,
}

/// No buffer waits between the two, so there are at most two.
pub(super) fn conveyor<T>() -> (Producer<T>, Consumer<T>) {
    let ((sender, receiver), (recycler, spent)) = (sync_channel(0), channel());
    (Producer { full: sender, spent }, Consumer { full: receiver, spent: recycler })
}

impl<T: Default> Producer<T> {
    /// A buffer to fill. It may hold what it held before.
    pub fn buffer(&self) -> T {
        self.spent.try_recv().unwrap_or_default()
    }

    /// Returns false if the consumer has gone.
    pub fn send(&self, buffer: T) -> bool {
        self.full.send(buffer).is_ok()
    }
}

impl<T> Consumer<T> {
    /// Gives the next buffer to `take`, unless the producer has gone.
    pub fn next<R>(&self, take: impl FnOnce(&T) -> R) -> Option<R> {
        let buffer = self.full.recv().ok()?;
        let result = take(&buffer);
        self.spent.send(buffer).unwrap_or(());
        Some(result)
    }
}
