//! Tables of numbers as people and spreadsheets save them, read in blocks on all threads.
//!
//! The first lines determine the separator, and whether a header names the columns. Titles above
//! the header, blank rows, `# ` comments and unwanted columns are skipped.

mod blocks;
pub(crate) mod cells;
mod layout;
mod piece;
pub(crate) mod rows;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rayon::prelude::*;
use sidestep_formats::error::Result;
use sidestep_formats::{FormatError, files};

use self::blocks::{Blocks, pieces, whole_lines};
use self::layout::Layout;
use self::piece::Piece;
use self::rows::{ROW_BYTES, SNIFF_BYTES, TOO_LONG};

/// The bytes that are parsed at once, and that one thread takes at a time.
const BLOCK_BYTES: usize = 2 << 20;
const PIECE_BYTES: usize = 32 << 10;
/// If no more has come for this long, the lines so far may decide the layout.
const LAYOUT_PATIENCE: Duration = Duration::from_millis(20);

/// The wanted columns of a table.
pub struct Table {
    path: PathBuf,
    names: Vec<String>,
    layout: Layout,
    blocks: Blocks,
    /// Whether `blocks` is known to hold no whole row.
    is_drained: bool,
    /// The lines that have been read.
    lines: usize,
    /// The rows of only separators, and how many of those no other row has followed.
    empty_rows: usize,
    trailing_empty_rows: usize,
}

impl Table {
    /// Opens a table whose header has these `names`, or that has just these columns and no header.
    pub fn open(path: &Path, names: &[&str]) -> Result<Self> {
        Self::from_reader(path, files::open_text(path)?, names)
    }

    /// Like [`Self::open`], for UTF-8 text that is already open. `path` is only for messages.
    pub fn from_reader(
        path: &Path,
        text: impl Read + Send + 'static,
        names: &[&str],
    ) -> Result<Self> {
        let mut blocks = Blocks::new(text);
        let layout = loop {
            blocks.fill(SNIFF_BYTES as usize, LAYOUT_PATIENCE);
            let (length, lines) = (blocks.bytes.len() as u64, whole_lines(&blocks.bytes));
            let is_enough = length >= SNIFF_BYTES + ROW_BYTES || lines as u64 >= SNIFF_BYTES;
            match (Layout::find(path, &blocks.bytes[..lines], names), &blocks.end) {
                (Err(_), Some(Err(error))) => return Err(files::unreadable(path, error)),
                (Err(_), None) if !is_enough => {}
                (layout, _) => break layout?,
            }
        };
        let above = blocks.bytes.split_inclusive(|&byte| byte == b'\n').take(layout.first_line);
        blocks.bytes.drain(..above.map(<[u8]>::len).sum::<usize>());
        let (path, names) = (path.into(), names.iter().map(|&name| name.into()).collect());
        Ok(Self {
            path,
            names,
            lines: layout.first_line,
            layout,
            blocks,
            is_drained: false,
            empty_rows: 0,
            trailing_empty_rows: 0,
        })
    }

    /// How many rows of only separators have been skipped between others. A spreadsheet writes a
    /// blank row that way, but so does pandas for a row of NaNs.
    pub fn empty_rows(&self) -> usize {
        self.empty_rows - self.trailing_empty_rows
    }

    /// Appends the wanted values of the next rows to `values`, with NaN for any that is missing. Those
    /// are the rows that have come, up to a few megabytes, and it waits only if none has. Returns false
    /// at the end of the table. After an error, `values` has the rows before the bad one.
    pub fn read_rows(&mut self, values: &mut Vec<f32>) -> Result<bool> {
        let Self { layout, names, blocks, .. } = self;
        if std::mem::replace(&mut self.is_drained, true) {
            blocks.fill(BLOCK_BYTES, Duration::ZERO);
        }
        let mut texts = pieces(&blocks.bytes, layout.separator, PIECE_BYTES);
        let rest = &blocks.bytes[texts.iter().map(|it| it.len()).sum()..];
        let (mut length, is_too_long) =
            (blocks.bytes.len() - rest.len(), rest.len() as u64 > ROW_BYTES);
        if matches!(blocks.end, Some(Ok(()))) && !is_too_long {
            // A quote that is left open ends with the text.
            texts.push(rest);
            length += rest.len();
        }
        let parsed: Vec<Piece> =
            texts.par_iter().map(|text| Piece::parse(text, layout, names)).collect();
        blocks.bytes.drain(..length);
        for piece in parsed {
            values.extend(&piece.values);
            self.lines += piece.lines;
            self.empty_rows += piece.empty_rows;
            self.trailing_empty_rows *= usize::from(piece.values.is_empty());
            self.trailing_empty_rows += piece.trailing_empty_rows;
            if let Some(cause) = piece.fault {
                return Err(FormatError::new(&self.path, cause).on_line(self.lines));
            }
        }
        match &self.blocks.end {
            _ if is_too_long => Err(FormatError::new(&self.path, TOO_LONG).on_line(self.lines + 1)),
            Some(Err(error)) => Err(files::unreadable(&self.path, error)),
            end => Ok(end.is_none()),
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
