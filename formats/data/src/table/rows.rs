//! Reads a table one row at a time, and tracks line numbers.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use csv::{ByteRecord, Reader, ReaderBuilder};
use sidestep_formats::error::Result;
use sidestep_formats::{FormatError, files};

use super::cells::LineEnds;

/// The layout is detected from this many bytes, and the rest of their last line.
pub(super) const SNIFF_BYTES: u64 = 256 << 10;
/// The maximum length of a row.
pub(super) const ROW_BYTES: u64 = 1 << 20;
pub(super) const TOO_LONG: &str = "a row is longer than the limit of 1 MiB; is a quote left open?";

/// A text with its first bytes buffered, so that its layout can be detected before rows are read.
pub(crate) struct Peeked {
    pub bytes: Vec<u8>,
    path: PathBuf,
    rest: Box<dyn Read>,
}

impl Peeked {
    pub fn read(path: &Path, text: impl Read + 'static) -> Result<Self> {
        let mut rest = LineEnds::new(text);
        let mut bytes = files::read_all(path, rest.by_ref().take(SNIFF_BYTES), 1)?;
        let mut rest = BufReader::new(rest);
        if bytes.last() != Some(&b'\n') {
            let ended = rest.by_ref().take(ROW_BYTES).read_until(b'\n', &mut bytes);
            ended.map_err(|error| files::unreadable(path, &error))?;
        }
        Ok(Self { bytes, path: path.into(), rest: Box::new(rest) })
    }

    /// Its bytes from the line with this index on.
    pub fn starting_at(&self, line: usize) -> &[u8] {
        let preamble = self.bytes.split_inclusive(|&byte| byte == b'\n').take(line);
        &self.bytes[preamble.map(<[u8]>::len).sum()..]
    }

    /// The rows from the line with the index `first_line` on.
    pub fn into_rows(self, dialect: &ReaderBuilder, first_line: usize) -> Rows {
        let data = self.starting_at(first_line).to_vec();
        let source: Box<dyn Read> = Box::new(Cursor::new(data).chain(self.rest));
        let reader = dialect.from_reader(source.take(ROW_BYTES));
        Rows { record: ByteRecord::new(), path: self.path, first_line, reader }
    }
}

pub(crate) struct Rows {
    /// The current row.
    pub record: ByteRecord,
    path: PathBuf,
    first_line: usize,
    reader: Reader<io::Take<Box<dyn Read>>>,
}

impl Rows {
    /// Reads the next row. Returns false at the end of the table.
    pub fn advance(&mut self) -> Result<bool> {
        self.reader.get_mut().set_limit(ROW_BYTES);
        let more = self
            .reader
            .read_byte_record(&mut self.record)
            .map_err(|error| FormatError::new(&self.path, format!("cannot be read: {error}")))?;
        if self.is_cut_short() {
            return Err(self.fault(TOO_LONG));
        }
        Ok(more)
    }

    /// An error in the current row.
    pub fn fault(&self, cause: impl Display) -> FormatError {
        // Unless the row was too long, the reader is already past its line ending.
        let passed = self.reader.position().line() as usize - usize::from(!self.is_cut_short());
        FormatError::new(&self.path, cause).on_line(self.first_line + passed)
    }

    fn is_cut_short(&self) -> bool {
        self.reader.get_ref().limit() == 0
    }
}
