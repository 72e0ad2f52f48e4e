//! Splits rows into cells, and reads numbers from them.

use std::borrow::Cow;
use std::io::{self, Read};

use csv::{ByteRecord, Reader, ReaderBuilder, Trim};

use crate::text::decode;

/// Ends every line in LF, also the last, so that lines are counted alike whatever a file has.
pub(super) struct LineEnds<R> {
    inner: R,
    previous: u8,
}

impl<R> LineEnds<R> {
    pub fn new(inner: R) -> Self {
        Self { inner, previous: b'\n' }
    }
}

impl<R: Read> Read for LineEnds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (mut length, mut kept) = (self.inner.read(buffer)?, 0);
            if length == 0 && !buffer.is_empty() && !b"\r\n".contains(&self.previous) {
                (buffer[0], length) = (b'\n', 1);
            }
            for index in 0..length {
                let byte = buffer[index];
                if (std::mem::replace(&mut self.previous, byte), byte) != (b'\r', b'\n') {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
            }
            if kept > 0 || length == 0 {
                return Ok(kept);
            }
        }
    }
}

pub(super) fn reader<R: Read>(separator: u8, source: R) -> Reader<R> {
    ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(source)
}

/// A record's cells, without the empty ones at its end or, between spaces, anywhere.
pub(super) fn cells(record: &ByteRecord, separator: u8) -> Vec<Cow<'_, str>> {
    let mut cells: Vec<_> =
        record.iter().filter(|cell| separator != b' ' || !cell.is_empty()).map(decode).collect();
    while cells.pop_if(|cell| cell.trim().is_empty()).is_some() {}
    cells
}

/// A `#` with no space after it may be a spreadsheet's error, such as `#DIV/0!`.
pub(super) fn is_comment(text: &[u8]) -> bool {
    matches!(text, [b'#'] | [b'#', b' ' | b'\t', ..])
}

pub(super) fn number(cell: &str, separator: u8) -> Option<f32> {
    let cell = cell.trim().trim_matches('"');
    let parsed = cell.parse().ok().or_else(|| {
        // `1,250` has a decimal comma where semicolons separate. Elsewhere it may mean thousands.
        let may_group = |(whole, rest): (&str, &str)| {
            rest.len() == 3 && !whole.trim_start_matches(['-', '−']).starts_with('0')
        };
        let is_ambiguous = separator != b';' && cell.split_once(',').is_some_and(may_group);
        cell.replace(',', ".").replace('−', "-").parse().ok().filter(|_| !is_ambiguous)
    });
    parsed.filter(|number: &f32| !number.is_nan())
}
