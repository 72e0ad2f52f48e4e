//! Tables of numbers as people and spreadsheets save them, read a row at a time.
//!
//! The first lines settle the layout: the separator, and whether a header names the columns.
//! Titles above the header, blank rows, `# ` comments and columns that are not wanted are skipped.

pub(crate) mod cells;
mod layout;

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use csv::{ByteRecord, Reader};

use self::cells::{LineEnds, cells, is_comment, number, reader, width};
use self::layout::Layout;
use crate::error::{Result, shortened};
use crate::text::decode;
use crate::{FormatError, files};

/// The layout is worked out from this many bytes.
const OPENING_BYTES: u64 = 256 << 10;
/// No row may be longer.
const ROW_BYTES: u64 = 1 << 20;

/// The wanted columns of a table.
pub struct Table {
    path: PathBuf,
    names: Vec<String>,
    layout: Layout,
    reader: Reader<io::Take<Box<dyn Read>>>,
    record: ByteRecord,
}

impl Table {
    /// Opens a table whose header has these `names`, or that has just these columns and no header.
    pub fn open(path: &Path, names: &[&str]) -> Result<Self> {
        Self::from_reader(path, files::open_text(path)?, names)
    }

    /// Like [`Self::open`], for UTF-8 text that is already open. `path` is only for messages.
    pub fn from_reader(path: &Path, text: impl Read + 'static, names: &[&str]) -> Result<Self> {
        let mut source = LineEnds::new(text);
        let mut opening = files::read_all(path, source.by_ref().take(OPENING_BYTES), 1)?;
        let layout = Layout::find(path, &opening, names)?;
        let preamble = opening.split_inclusive(|&byte| byte == b'\n').take(layout.first_line);
        let data = opening.split_off(preamble.map(<[u8]>::len).sum());
        let source: Box<dyn Read> = Box::new(Cursor::new(data).chain(source));
        Ok(Self {
            path: path.into(),
            names: names.iter().map(|&name| name.into()).collect(),
            reader: reader(layout.separator, source.take(ROW_BYTES)),
            layout,
            record: ByteRecord::new(),
        })
    }

    /// Appends the next row's wanted values to `values`. Returns false at the end of the table.
    pub fn read_row(&mut self, values: &mut Vec<f32>) -> Result<bool> {
        let Layout { separator, ref columns, cells: most, first_line } = self.layout;
        loop {
            self.reader.get_mut().set_limit(ROW_BYTES);
            let read = self.reader.read_byte_record(&mut self.record);
            let more = read.map_err(|error| {
                FormatError::new(&self.path, format!("cannot be read: {error}"))
            })?;
            let is_cut_short = self.reader.get_ref().limit() == 0;
            // Unless it was cut short, the reader has passed the record's line end.
            let line =
                first_line + self.reader.position().line() as usize - usize::from(!is_cut_short);
            let fault = |cause: String| FormatError::new(&self.path, cause).on_line(line);
            if is_cut_short {
                return Err(fault(
                    "a row is longer than the limit of 1 MiB; is a quote left open?".into(),
                ));
            }
            if !more {
                return Ok(false);
            }
            let (cells, width) = (cells(&self.record, separator), width(&self.record, separator));
            if width == 0 || cells.clone().next().is_some_and(is_comment) {
                continue;
            } else if width > most {
                return Err(fault(format!(
                    "this row has {width} cells, but the table has {most} columns"
                )));
            }
            for (&column, name) in columns.iter().zip(&self.names) {
                let cell = match separator {
                    b' ' => cells.clone().nth(column),
                    _ => self.record.get(column),
                };
                let cell = decode(cell.unwrap_or_default().trim_ascii());
                values.push(number(&cell, separator).ok_or_else(|| {
                    let found = if cell.is_empty() {
                        "nothing".into()
                    } else {
                        format!("`{}`", shortened(&cell))
                    };
                    fault(format!("`{name}` needs a plain number, but has {found}"))
                })?);
            }
            return Ok(true);
        }
    }
}

/// `text` as a CSV cell that a spreadsheet will neither split nor take for a formula.
pub fn csv_cell(text: &str) -> String {
    let text = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        format!("'{text}")
    } else {
        text.into()
    };
    if text.contains([',', '"', '\n', '\r']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}
