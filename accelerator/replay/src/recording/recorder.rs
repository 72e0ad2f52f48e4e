//! A bounded queue from the control thread to the disk, and the writer thread that drains it.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, TrySendError, sync_channel};
use std::time::Duration;

use crate::recording::bag::Bag;
use crate::recording::ros::Topics;
use crate::recording::{Page, Setup};

/// The capacity of the queue, in pages. A page is one read from the robot, so this is four seconds
/// of a serial port that delivers every millisecond, and minutes of a socket.
const QUEUE_CAPACITY: usize = 4096;
/// When finishing, the writer is abandoned after this long without progress.
const STALL_TIMEOUT: Duration = Duration::from_secs(2);

/// A page's sequence number, its time and its bytes.
type Queued = (u64, Duration, Vec<u8>);

#[derive(Default)]
struct Counts {
    offered: AtomicU64,
    /// The pages flushed to the operating system, which would survive a crash of this process.
    written: AtomicU64,
}

/// A summary of a finished recording.
#[derive(Debug)]
pub struct Tally {
    /// The number of pages in the journal.
    pub pages: u64,
    /// How many of them were not written.
    pub dropped: u64,
    /// The error that ended it early, if any.
    pub error: Option<io::Error>,
}

/// Queues the pages of one journal. Dropping it ends the recording.
pub struct Recorder {
    name: String,
    queue: SyncSender<Queued>,
    counts: Arc<Counts>,
    has_warned: bool,
}

/// The thread that writes one recording.
pub struct Writer {
    counts: Arc<Counts>,
    ended: Receiver<io::Result<()>>,
    thread: std::thread::JoinHandle<()>,
}

impl Recorder {
    /// Starts the writer thread, which writes to the file that `open` returns. Warnings use `name`.
    ///
    /// It calls `check_room` before each page. An error from that ends the recording with a footer.
    pub fn start<W: Write>(
        name: &str,
        setup: Arc<Setup>,
        open: impl FnOnce() -> io::Result<W> + Send + 'static,
        check_room: impl Fn() -> io::Result<()> + Send + 'static,
    ) -> io::Result<(Self, Writer)> {
        let ((queue, pages), (end, ended)) = (sync_channel(QUEUE_CAPACITY), sync_channel(1));
        let counts = Arc::new(Counts::default());
        let recorder = Self { name: name.into(), queue, counts: counts.clone(), has_warned: false };
        let shared = counts.clone();
        let thread = std::thread::Builder::new().name("recorder".into()).spawn(move || {
            let result = open().and_then(|file| write(file, &setup, pages, &shared, check_room));
            end.send(result).unwrap_or(());
        })?;
        Ok((recorder, Writer { counts, ended, thread }))
    }

    /// Queues a page, or drops it if the queue is full. It never blocks. `time` is since 1970.
    pub fn offer(&mut self, time: Duration, page: &[u8]) {
        let Err(refusal) = self.queue.try_send(self.numbered(time, page)) else { return };
        if !std::mem::replace(&mut self.has_warned, true) {
            match refusal {
                TrySendError::Full(_) => {
                    log::warn!("{}: the disk is too slow, so the recording has a gap", self.name)
                }
                TrySendError::Disconnected(_) => {
                    log::warn!("{} cannot be written, so the recording has ended", self.name)
                }
            }
        }
    }

    /// Queues a page, and blocks while the queue is full. That is harmless in virtual time.
    pub fn add(&mut self, time: Duration, page: &[u8]) {
        self.queue.send(self.numbered(time, page)).unwrap_or(());
    }

    fn numbered(&self, time: Duration, page: &[u8]) -> Queued {
        (self.counts.offered.fetch_add(1, Ordering::Relaxed), time, page.into())
    }
}

impl Writer {
    /// Whether [`Self::finish`] would return without blocking.
    pub fn is_finished(&self) -> bool {
        self.thread.is_finished()
    }

    /// Waits for the queue to be written, as long as the disk makes progress. Drop the [`Recorder`]
    /// first.
    pub fn finish(self) -> Tally {
        let written = || self.counts.written.load(Ordering::Relaxed);
        let error = loop {
            let before = written();
            match self.ended.recv_timeout(STALL_TIMEOUT) {
                Ok(result) => break result.err(),
                Err(RecvTimeoutError::Timeout) if written() > before => {}
                Err(RecvTimeoutError::Timeout) => {
                    break Some(io::Error::new(io::ErrorKind::TimedOut, "the disk has stalled"));
                }
                Err(RecvTimeoutError::Disconnected) => panic!("the recorder's thread panicked"),
            }
        };
        let pages = self.counts.offered.load(Ordering::Relaxed);
        Tally { pages, dropped: pages - written(), error }
    }
}

/// Flushes after each page, so that a crash loses only what is still in the queue.
fn write(
    file: impl Write,
    setup: &Setup,
    pages: Receiver<Queued>,
    counts: &Counts,
    check_room: impl Fn() -> io::Result<()>,
) -> io::Result<()> {
    let (mut bag, mut topics) = (Bag::new(file)?, Topics::default());
    let (mut next, mut last_time) = (0, Duration::ZERO);
    for (number, time, entries) in pages {
        if next == 0 {
            bag.write_setup(time, setup)?;
        }
        if let Err(error) = check_room() {
            return bag.finish().and(Err(error));
        }
        bag.write_page(&Page { time, dropped: number - next, entries: &entries })?;
        for message in topics.of_page(time, &entries) {
            bag.write(time, &message)?;
        }
        bag.flush()?;
        counts.written.fetch_add(1, Ordering::Relaxed);
        (next, last_time) = (number + 1, time);
    }
    let dropped = counts.offered.load(Ordering::Relaxed) - next;
    if next == 0 {
        bag.write_setup(last_time, setup)?;
    } else if dropped > 0 {
        bag.write_page(&Page { time: last_time, dropped, entries: &[] })?;
    }
    bag.finish()
}
