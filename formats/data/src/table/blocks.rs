//! Reads text ahead on a thread of its own, and hands over as much as has come.
//!
//! So a file is parsed in large blocks, and a pipe that is fed a line at a time is answered at once.

use std::io::{self, ErrorKind, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use super::cells::LineEnds;

/// The most bytes in one read, and the most reads that wait.
const READ_BYTES: usize = 256 << 10;
const READS_AHEAD: usize = 16;

pub(super) struct Blocks {
    reads: Receiver<io::Result<Vec<u8>>>,
    /// What has come, with LF for every line's end. The caller drains it.
    pub bytes: Vec<u8>,
    /// How the text ended, once it has.
    pub end: Option<io::Result<()>>,
}

impl Blocks {
    pub fn new(text: impl Read + Send + 'static) -> Self {
        let (sender, reads) = sync_channel(READS_AHEAD);
        std::thread::spawn(move || {
            let (mut text, mut buffer) = (LineEnds::new(text), vec![0; READ_BYTES]);
            loop {
                let read = match text.read(&mut buffer) {
                    Ok(0) => break,
                    Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                    read => read.map(|length| buffer[..length].to_vec()),
                };
                let has_failed = read.is_err();
                if sender.send(read).is_err() || has_failed {
                    break;
                }
            }
        });
        Self { reads, bytes: Vec::new(), end: None }
    }

    /// Takes what comes until there are `enough` bytes, or nothing has for `patience`. It first waits for
    /// something, however long that takes.
    pub fn fill(&mut self, enough: usize, patience: Duration) {
        let mut timeout = Duration::MAX;
        while self.end.is_none() && (timeout == Duration::MAX || self.bytes.len() < enough) {
            match self.reads.recv_timeout(std::mem::replace(&mut timeout, patience)) {
                Ok(Ok(bytes)) => self.bytes.extend(bytes),
                Ok(Err(error)) => self.end = Some(Err(error)),
                Err(RecvTimeoutError::Disconnected) => self.end = Some(Ok(())),
                Err(RecvTimeoutError::Timeout) => break,
            }
        }
    }
}

/// The length of the whole lines that `text` begins with.
pub(super) fn whole_lines(text: &[u8]) -> usize {
    text.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1)
}

/// Cuts the whole rows that `text` begins with into pieces of about `length`. A line's end within quotes
/// does not end a row.
pub(super) fn pieces(mut text: &[u8], separator: u8, length: usize) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    loop {
        let line = text.iter().skip(length).position(|&byte| byte == b'\n');
        let mut end = line.map_or_else(|| whole_lines(text), |at| length + at + 1);
        if text[..end].contains(&b'"') {
            end = quoted_rows(text, separator, length);
        }
        if end == 0 {
            return pieces;
        }
        pieces.extend(text.split_off(..end));
    }
}

/// The length of the first whole rows that are longer than `enough`, or else of all.
fn quoted_rows(text: &[u8], separator: u8, enough: usize) -> usize {
    // A quote opens only at the start of a cell, or just after one that closed.
    let (mut end, mut is_quoted, mut may_open) = (0, false, true);
    for (at, &byte) in text.iter().enumerate() {
        if byte == b'"' && (is_quoted || may_open) {
            (is_quoted, may_open) = (!is_quoted, true);
        } else if !is_quoted {
            may_open = byte == separator || byte == b'\n';
            end = if byte == b'\n' { at + 1 } else { end };
            if end > enough {
                break;
            }
        }
    }
    end
}
