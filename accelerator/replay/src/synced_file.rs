//! A file that reaches its disk while it is being written, so that a power cut loses only its end.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

const SYNC_PERIOD: Duration = Duration::from_secs(1);

/// A thread of its own does the syncing, so a write never waits for it.
pub(crate) struct SyncedFile {
    file: Arc<File>,
    _is_open: Sender<()>,
}

impl SyncedFile {
    pub fn new(file: File) -> io::Result<Self> {
        let file = Arc::new(file);
        let handle = file.clone();
        // A pipe cannot be synced, so only a write that fails ends a recording.
        let _is_open = repeat(SYNC_PERIOD, move || handle.sync_data().unwrap_or(()))?;
        Ok(Self { file, _is_open })
    }
}

impl Write for SyncedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Calls `sync` after each `period`, and a last time when the returned sender is dropped.
fn repeat(period: Duration, sync: impl Fn() + Send + 'static) -> io::Result<Sender<()>> {
    let (is_open, closed) = channel();
    std::thread::Builder::new().name("sync".into()).spawn(move || {
        while closed.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
            sync();
        }
        sync();
    })?;
    Ok(is_open)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_synced_while_it_is_open_and_once_more_when_it_is_closed() {
        let start = |period| {
            let (synced, syncs) = channel();
            (repeat(period, move || synced.send(()).unwrap_or(())).unwrap(), syncs)
        };
        let (_is_open, syncs) = start(Duration::from_millis(1));
        assert_eq!(syncs.iter().take(3).count(), 3);
        let (is_open, syncs) = start(Duration::from_secs(3600));
        drop(is_open);
        assert_eq!(syncs.iter().count(), 1);
    }
}
