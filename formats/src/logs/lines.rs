//! A text log, a line at a time.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Read};

use super::message::{Flow, Sink, Stop, Topic};
use super::records::is_at_end;
use crate::table::cells::LineEnds;

const LINE_BYTES: u64 = 1 << 20;
const BUFFER_BYTES: usize = 64 << 10;

pub(super) struct Lines<R> {
    source: BufReader<LineEnds<R>>,
    line: Vec<u8>,
    number: u64,
    /// The next line with its end, if that has been looked at.
    ahead: Vec<u8>,
}

impl<R: Read> Lines<R> {
    pub fn new(text: R) -> Self {
        let source = BufReader::with_capacity(BUFFER_BYTES, LineEnds::new(text));
        Self { source, line: Vec::new(), number: 0, ahead: Vec::new() }
    }

    /// The next line, without its end.
    pub fn read(&mut self) -> Flow<Option<&[u8]>> {
        self.peek()?;
        std::mem::swap(&mut self.line, &mut self.ahead);
        self.ahead.clear();
        self.number += 1;
        match self.line.len() {
            0 => Ok(None),
            _ if self.line.pop() == Some(b'\n') => Ok(Some(&self.line)),
            _ => Err(self.broken("it is longer than the limit of 1 MiB".into())),
        }
    }

    /// The line after the one that was last read, which is empty at the end of the log.
    pub fn peek(&mut self) -> Flow<&[u8]> {
        if self.ahead.is_empty() {
            let read = self.source.by_ref().take(LINE_BYTES).read_until(b'\n', &mut self.ahead);
            read.map_err(|error| Stop::from(error).at(format_args!("line {}", self.number + 1)))?;
        }
        Ok(&self.ahead)
    }

    /// The line that was last read.
    pub fn last(&self) -> &[u8] {
        &self.line
    }

    /// Passes over the line that was last read. If none follows, the log was cut there.
    pub fn reject(&mut self, topic: &Topic, cause: impl Display, sink: &mut dyn Sink) -> Flow {
        if self.ahead.is_empty() && is_at_end(&mut self.source).unwrap_or(true) {
            return Err(self.broken(Stop::Broken(cause.to_string())));
        }
        sink.skip(topic, format!("line {}: {cause}", self.number));
        Ok(())
    }

    fn broken(&self, stop: Stop) -> Stop {
        stop.at(format_args!("line {}", self.number))
    }
}
