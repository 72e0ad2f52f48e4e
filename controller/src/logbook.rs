//! The queue of log records, which use only the bandwidth left after each tick's reading.

use core::fmt::{self, Write};

use sidestep_protocol::log::{Level, Record};
use sidestep_protocol::{Encoded, encode};

/// The capacity. While the queue is full, new records are dropped and counted.
const CAPACITY: usize = 4;

#[derive(Default)]
pub(crate) struct LogQueue {
    waiting: heapless::Deque<Record, CAPACITY>,
    dropped: u32,
}

/// Writes as much as fits.
struct Truncating<'a>(&'a mut heapless::String<96>);

impl Write for Truncating<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|letter| self.0.push(letter)).map_err(|_| fmt::Error)
    }
}

impl LogQueue {
    pub fn write(&mut self, level: Level, time_ms: u32, words: fmt::Arguments) {
        if self.waiting.is_full() {
            self.dropped = self.dropped.saturating_add(1);
            return;
        }
        let mut record = Record { level, time_ms, dropped: 0, text: heapless::String::new() };
        Truncating(&mut record.text).write_fmt(words).unwrap_or(());
        self.waiting.push_back(record).unwrap_or(());
    }

    /// The oldest record's frame, if it fits in `room` bytes.
    pub fn poll_transmit(&mut self, room: usize) -> Option<Encoded> {
        let record = self.waiting.front_mut()?;
        record.dropped = self.dropped;
        let frame = Some(encode(record)).filter(|frame| frame.len() <= room)?;
        self.waiting.pop_front();
        self.dropped = 0;
        Some(frame)
    }
}
