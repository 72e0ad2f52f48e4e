//! Reads a text log one line at a time.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Read};

use super::Sink;
use crate::logs::flow::{Flow, Stop};
use crate::table::cells::LineEnds;

const MAX_LINE_BYTES: u64 = 1 << 20;
const BUFFER_BYTES: usize = 64 << 10;

pub(super) struct Lines<R> {
    source: BufReader<LineEnds<R>>,
    line: Vec<u8>,
    number: u64,
}

impl<R: Read> Lines<R> {
    pub fn new(text: R) -> Self {
        let source = BufReader::with_capacity(BUFFER_BYTES, LineEnds::new(text));
        Self { source, line: Vec::new(), number: 0 }
    }

    /// The next line, without its line ending.
    pub fn read(&mut self) -> Flow<Option<&[u8]>> {
        self.line.clear();
        Ok(self.extend()?.then_some(&self.line))
    }

    /// Appends the next line to the current one. Returns false at the end of the log.
    pub fn extend(&mut self) -> Flow<bool> {
        self.number += 1;
        let room = MAX_LINE_BYTES - self.line.len() as u64;
        let read = self.source.by_ref().take(room).read_until(b'\n', &mut self.line);
        match read.map_err(|error| self.broken(error.into()))? {
            0 if room > 0 => Ok(false),
            _ if self.line.pop() == Some(b'\n') => Ok(true),
            _ => Err(self.broken("it is longer than the limit of 1 MiB".into())),
        }
    }

    /// The number of the line that was last read, from 1.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The line that was last read.
    pub fn last(&self) -> &[u8] {
        &self.line
    }

    /// Skips the current line as unreadable. If it is the last, the log counts as truncated.
    pub fn reject(&mut self, cause: impl Display, sink: &mut dyn Sink) -> Flow {
        if self.source.fill_buf().map_or(true, <[u8]>::is_empty) {
            return Err(self.broken(Stop::Damaged(cause.to_string())));
        }
        sink.skip(format!("line {}: {cause}", self.number));
        Ok(())
    }

    fn broken(&self, stop: Stop) -> Stop {
        stop.at(format_args!("line {}", self.number))
    }
}
