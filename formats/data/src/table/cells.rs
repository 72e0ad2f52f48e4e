//! Splits rows into cells, and reads numbers from them.

use std::io::{self, Read};
use std::str::FromStr;

use csv::{ByteRecord, ReaderBuilder};
use sidestep_formats::error::shortened;
use sidestep_formats::text::decode;

/// In order of preference.
pub(crate) const SEPARATORS: [u8; 5] = *b";\t,| ";
/// The header or the first row must be among this many lines.
pub(crate) const SNIFF_LINES: usize = 50;

/// Normalises line endings to LF, and adds one after the last line if it has none.
pub(crate) struct LineEnds<R> {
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
            if length > 0 && self.previous != b'\r' && !buffer[..length].contains(&b'\r') {
                self.previous = buffer[length - 1];
                return Ok(length);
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

pub(crate) fn dialect(separator: u8) -> ReaderBuilder {
    let mut dialect = ReaderBuilder::new();
    dialect.delimiter(separator).has_headers(false).flexible(true);
    dialect
}

/// Splits one line into cells.
pub(crate) fn split_line(dialect: &ReaderBuilder, line: &[u8]) -> Option<ByteRecord> {
    dialect.from_reader(line).byte_records().next()?.ok()
}

/// A record's cells, trimmed. With spaces as separators, empty cells are dropped.
pub(crate) fn cells(record: &ByteRecord, separator: u8) -> impl Iterator<Item = &[u8]> + Clone {
    record.iter().map(<[u8]>::trim_ascii).filter(move |cell| separator != b' ' || !cell.is_empty())
}

/// A record's number of cells, without trailing blanks.
pub(crate) fn width(record: &ByteRecord, separator: u8) -> usize {
    let is_filled = |cell: &[u8]| {
        cell.first().is_some_and(u8::is_ascii_graphic) || !decode(cell).trim().is_empty()
    };
    let filled = cells(record, separator).zip(1..).filter(|(cell, _)| is_filled(cell));
    filled.last().map_or(0, |(_, count)| count)
}

/// A `#` with no space after it may be a spreadsheet's error, such as `#DIV/0!`.
pub(crate) fn is_comment(text: &[u8]) -> bool {
    matches!(text, [b'#'] | [b'#', b' ' | b'\t', ..])
}

pub(crate) fn number(cell: &str, separator: u8) -> Option<f32> {
    parse(cell, separator).filter(|number: &f32| !number.is_nan())
}

/// A number, or NaN for a cell that NumPy, pandas, R or a person would write for a missing one.
pub(crate) fn number_or_gap(cell: &str, separator: u8) -> Option<f32> {
    parse(cell, separator).or_else(|| matches!(cell, "" | "NA" | "N/A" | "n/a").then_some(f32::NAN))
}

/// A number of any precision, which may be NaN.
pub(crate) fn parse<T: FromStr>(cell: &str, separator: u8) -> Option<T> {
    cell.parse().ok().or_else(|| {
        let cell = cell.trim().trim_matches('"');
        // `1,250` has a decimal comma where semicolons separate. Elsewhere it may mean thousands.
        let may_group = |(whole, rest): (&str, &str)| {
            rest.len() == 3 && !whole.trim_start_matches(['-', '−']).starts_with('0')
        };
        let is_ambiguous = separator != b';' && cell.split_once(',').is_some_and(may_group);
        cell.replace(',', ".").replace('−', "-").parse().ok().filter(|_| !is_ambiguous)
    })
}

/// Whether a cell is a number with thousands separators, as in `1,250` or `5.400.000,25`. Such a
/// cell must be refused, not skipped as text or split in two.
pub(crate) fn has_thousands(cell: &str) -> bool {
    let is_mark = |letter: char| ",.'".contains(letter) || letter.is_whitespace();
    let groups: Vec<&str> = cell.trim().trim_start_matches(['-', '−']).split(is_mark).collect();
    let is_digits = |group: &&str| group.bytes().all(|byte| byte.is_ascii_digit());
    matches!(groups[..], [first, second, ..] if (1..=3).contains(&first.len()) && second.len() == 3)
        && groups.iter().all(is_digits)
}

/// A cell's text for a message.
pub(crate) fn quoted(cell: &str) -> String {
    if cell.is_empty() { "nothing".into() } else { format!("`{}`", shortened(cell)) }
}
