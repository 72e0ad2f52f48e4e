//! Points as text: a line for each, perhaps with an ID first.

mod columns;
mod ids;
mod layout;

use std::io::Read;
use std::path::{Path, PathBuf};

use csv::{ByteRecord, ReaderBuilder};
use sidestep_formats::FormatError;
use sidestep_formats::error::Result;
use sidestep_formats::text::decode;

use self::columns::Column;
use self::ids::IdDetector;
use self::layout::Layout;
use super::{Body, Points};
use crate::table::cells::{self, is_comment, number, parse, quoted};
use crate::table::rows::{Peeked, Rows};

/// What the first cell of each line is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FirstColumn {
    Ids,
    Values,
    Unknown,
}

/// A reader of the rows of a text file of points.
pub(super) struct Text {
    path: PathBuf,
    rows: Rows,
    separator: u8,
    first: FirstColumn,
    /// The columns of a row, including any ID.
    columns: Vec<Column>,
    rows_read: usize,
}

fn sniff(path: &Path, text: impl Read + 'static) -> Result<(Peeked, Layout)> {
    let prefix = Peeked::read(path, text)?;
    let layout = Layout::find(&prefix.bytes);
    Ok((prefix, layout.ok_or_else(|| FormatError::new(path, "it has no rows of numbers"))?))
}

pub(super) fn open(
    path: &Path,
    text: impl Read + 'static,
    first: FirstColumn,
    may_shift: bool,
) -> Result<Text> {
    let (prefix, Layout { separator, first_line }) = sniff(path, text)?;
    let columns = columns::infer(prefix.starting_at(first_line), separator, may_shift);
    let skipped = columns.iter().zip(1..).filter(|&(&column, _)| column == Column::Text);
    match skipped.map(|(_, number)| number).collect::<Vec<usize>>()[..] {
        [] => {}
        [only] => log::warn!("{}: column {only} holds text, and is skipped", path.display()),
        ref all => {
            let (path, count, first) = (path.display(), all.len(), all[0]);
            log::warn!(
                "{path}: {count} columns hold text, from column {first} on, and are skipped"
            );
        }
    }
    let rows = prefix.into_rows(&dialect(separator), first_line);
    Ok(Text { path: path.into(), rows, separator, first, columns, rows_read: 0 })
}

impl Text {
    /// The origin of each column that is read, with any ID's.
    fn origins(&self) -> impl Iterator<Item = f64> {
        self.columns.iter().filter_map(|column| match *column {
            Column::Numbers(origin) => Some(origin),
            Column::Text => None,
        })
    }
}

impl Body for Text {
    fn origin(&self) -> Vec<f64> {
        self.origins().skip(usize::from(self.first == FirstColumn::Ids)).collect()
    }

    fn read(&mut self, enough: usize) -> Result<Points> {
        let mut points = Points { columns: self.origins().count(), values: Vec::new() };
        let Self { rows, separator, columns, rows_read, .. } = self;
        let (mut ids, mut first_word) = (IdDetector::default(), None);
        while points.values.len() < enough && rows.advance()? {
            let row = *rows_read + 1;
            let Some(leader) = append_row(rows, row, *separator, columns, &mut points.values)?
            else {
                continue;
            };
            *rows_read = row;
            let value = points.values[points.values.len() - points.columns];
            ids.note(leader, value);
            if !value.is_finite() && first_word.is_none() {
                first_word = Some(not_a_number(rows, row, 1, leader));
            }
        }
        if self.first == FirstColumn::Unknown {
            let has_ids = points.columns > 1 && ids.has_ids(*separator);
            self.first = if has_ids { FirstColumn::Ids } else { FirstColumn::Values };
            // IDs are usual with spaces. With other separators they may be meant as coordinates.
            if has_ids && *separator != b' ' {
                let path = self.path.display();
                log::warn!("{path}: the first column is taken for IDs, and left out");
            }
        }
        if self.first == FirstColumn::Ids {
            Ok(without_first_column(points))
        } else {
            first_word.map_or(Ok(points), Err)
        }
    }
}

/// Returns the rows below any title and header, their separator, and the last text line above them.
#[cfg(feature = "workloads")]
pub(crate) fn rows_of_numbers(
    path: &Path,
    text: impl Read + 'static,
) -> Result<(Rows, u8, String)> {
    let (prefix, Layout { separator, first_line }) = sniff(path, text)?;
    let above = prefix.bytes.split(|&byte| byte == b'\n').take(first_line);
    let header = above.filter(|line| line.iter().any(u8::is_ascii_alphabetic)).last();
    let header = decode(header.unwrap_or_default()).to_string();
    Ok((prefix.into_rows(&dialect(separator), first_line), separator, header))
}

/// With spaces as separators, quoting is off, since word embeddings list `"` as a word.
fn dialect(separator: u8) -> ReaderBuilder {
    let mut dialect = cells::dialect(separator);
    dialect.quoting(separator != b' ');
    dialect
}

/// A record's cells, without the blank ones at its end. Where spaces separate, so do tabs.
pub(crate) fn split(record: &ByteRecord, separator: u8) -> Vec<&[u8]> {
    let mut cells = Vec::with_capacity(record.len());
    if separator != b' ' {
        cells.extend(cells::cells(record, separator).take(cells::width(record, separator)));
    } else if record.as_slice().contains(&b'\t') {
        let parts = record.iter().flat_map(|cell| cell.split(|&byte| byte == b'\t'));
        cells.extend(parts.filter(|cell| !cell.is_empty()));
    } else {
        cells.extend(record.iter().filter(|cell| !cell.is_empty()));
    }
    cells
}

fn finite(cell: &[u8], separator: u8) -> Option<f32> {
    short_decimal(cell).or_else(|| number(&decode(cell), separator).filter(|n| n.is_finite()))
}

fn offset(cell: &[u8], separator: u8, origin: f64) -> Option<f32> {
    let number: f64 = parse(&decode(cell), separator)?;
    Some((number - origin) as f32).filter(|offset| offset.is_finite())
}

/// A fast path for a few digits and a point. The digits and their power of ten are both exact in
/// `f32`, so one division rounds correctly.
fn short_decimal(cell: &[u8]) -> Option<f32> {
    if cell.len() > 7 || !cell.last()?.is_ascii_digit() {
        return None;
    }
    let (mut digits, mut scale) = (0_u32, None);
    for &byte in cell {
        match byte {
            b'0'..=b'9' => {
                digits = digits * 10 + u32::from(byte - b'0');
                scale = scale.map(|scale: u32| scale * 10);
            }
            b'.' if scale.is_none() => scale = Some(1),
            _ => return None,
        }
    }
    Some(digits as f32 / scale.unwrap_or(1) as f32)
}

/// Appends the current row, unless it is blank or a comment, and returns its first cell. If that is
/// not a number, it is stored as NaN until the whole column shows whether it holds IDs.
fn append_row<'a>(
    rows: &'a Rows,
    row: usize,
    separator: u8,
    columns: &[Column],
    values: &mut Vec<f32>,
) -> Result<Option<&'a [u8]>> {
    let cells = split(&rows.record, separator);
    let Some((&leader, rest)) = cells.split_first() else { return Ok(None) };
    // Word embeddings also list `#` as a word.
    let is_whole_row = || {
        (leader, cells.len()) == (b"#", columns.len())
            && !rest.is_empty()
            && rest.iter().all(|cell| finite(cell, separator).is_some())
    };
    if is_comment(leader) && !is_whole_row() {
        return Ok(None);
    }
    // Text at the end of a row may be blank.
    let (found, width) = (cells.len(), columns.len());
    if columns.get(found..).is_none_or(|blank| blank.iter().any(|&it| it != Column::Text)) {
        return Err(rows.fault(format!("row {row} has {found} cells, but the table has {width}")));
    }
    values.try_reserve(width).map_err(|_| rows.fault("it does not fit in memory"))?;
    for ((cell, column), number) in cells.iter().zip(columns).zip(1..) {
        let value = match *column {
            Column::Text => continue,
            Column::Numbers(0.0) => finite(cell, separator),
            Column::Numbers(origin) => offset(cell, separator, origin),
        };
        let value = value.or((number == 1).then_some(f32::NAN));
        values.push(value.ok_or_else(|| not_a_number(rows, row, number, cell))?);
    }
    Ok(Some(leader))
}

fn not_a_number(rows: &Rows, row: usize, column: usize, cell: &[u8]) -> FormatError {
    let found = quoted(&decode(cell));
    rows.fault(format!("row {row}, column {column} needs a plain, finite number, but has {found}"))
}

fn without_first_column(mut points: Points) -> Points {
    let (rows, width) = (points.rows(), points.columns);
    points.columns = width.saturating_sub(1);
    for row in 0..rows {
        points.values.copy_within(row * width + 1..(row + 1) * width, row * points.columns);
    }
    points.values.truncate(rows * points.columns);
    points
}
