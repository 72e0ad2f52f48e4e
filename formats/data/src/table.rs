//! Tables of numbers as people and spreadsheets save them, read a row at a time.
//!
//! The first lines determine the separator, and whether a header names the columns. Titles above
//! the header, blank rows, `# ` comments and unwanted columns are skipped.

pub(crate) mod cells;
mod layout;
pub(crate) mod rows;

use std::io::Read;
use std::path::Path;

use sidestep_formats::error::Result;
use sidestep_formats::files;
use sidestep_formats::text::decode;

use self::cells::{cells, dialect, is_comment, number_or_gap, quoted, width};
use self::layout::Layout;
use self::rows::{Peeked, Rows};

/// The wanted columns of a table.
pub struct Table {
    names: Vec<String>,
    layout: Layout,
    rows: Rows,
    empty_rows: usize,
}

impl Table {
    /// Opens a table whose header has these `names`, or that has just these columns and no header.
    pub fn open(path: &Path, names: &[&str]) -> Result<Self> {
        Self::from_reader(path, files::open_text(path)?, names)
    }

    /// Like [`Self::open`], for UTF-8 text that is already open. `path` is only for messages.
    pub fn from_reader(path: &Path, text: impl Read + 'static, names: &[&str]) -> Result<Self> {
        let prefix = Peeked::read(path, text)?;
        let layout = Layout::find(path, &prefix.bytes, names)?;
        Ok(Self {
            names: names.iter().map(|&name| name.into()).collect(),
            rows: prefix.into_rows(&dialect(layout.separator), layout.first_line),
            layout,
            empty_rows: 0,
        })
    }

    /// How many rows of only separators have been skipped between others. A spreadsheet writes a
    /// blank row that way, but so does pandas for a row of NaNs.
    pub fn empty_rows(&self) -> usize {
        self.empty_rows
    }

    /// Appends the next row's wanted values to `values`, with NaN for any that is missing. Returns
    /// false at the end of the table.
    pub fn read_row(&mut self, values: &mut Vec<f32>) -> Result<bool> {
        let Layout { separator, ref columns, cells: max, .. } = self.layout;
        let mut empty_rows = 0;
        while self.rows.advance()? {
            let record = &self.rows.record;
            let (cells, width) = (cells(record, separator), width(record, separator));
            if width == 0 || cells.clone().next().is_some_and(is_comment) {
                empty_rows += usize::from(width == 0 && separator != b' ' && record.len() > 1);
                continue;
            } else if width > max {
                let cause = format!("this row has {width} cells, but the table has {max} columns");
                return Err(self.rows.fault(cause));
            }
            for (&column, name) in columns.iter().zip(&self.names) {
                let cell = match separator {
                    b' ' => cells.clone().nth(column),
                    _ => record.get(column),
                };
                let cell = cell.map(|cell| decode(cell.trim_ascii()));
                let value = cell.as_ref().and_then(|cell| number_or_gap(cell, separator));
                values.push(value.ok_or_else(|| {
                    let found = quoted(&cell.unwrap_or_default());
                    self.rows.fault(format!("`{name}` needs a plain number, but has {found}"))
                })?);
            }
            self.empty_rows += empty_rows;
            return Ok(true);
        }
        Ok(false)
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
