//! Parses some whole rows of a table, on one thread.

use csv::ByteRecord;
use sidestep_formats::text::decode;

use super::cells::{cells, dialect, is_comment, number_or_gap, quoted, width};
use super::layout::Layout;
use super::rows::{ROW_BYTES, TOO_LONG};

/// What some rows hold.
#[derive(Default)]
pub(super) struct Piece {
    /// The wanted values of each row, up to any that is bad.
    pub values: Vec<f32>,
    /// The lines up to the end of the piece, or of that row.
    pub lines: usize,
    pub fault: Option<String>,
    /// The rows of only separators, and how many of those are after the last other row.
    pub empty_rows: usize,
    pub trailing_empty_rows: usize,
}

impl Piece {
    pub fn parse(text: &[u8], layout: &Layout, names: &[String]) -> Self {
        let (mut piece, mut record) = (Self::default(), ByteRecord::new());
        let mut reader = dialect(layout.separator).from_reader(text);
        // Bytes in memory cannot fail to be read, and rows may have any length.
        while piece.fault.is_none() && reader.read_byte_record(&mut record).unwrap_or(false) {
            let whole = piece.values.len();
            if !piece.add_plain(&record, layout) {
                piece.values.truncate(whole);
                piece.fault = piece
                    .add(&record, layout, names)
                    .inspect_err(|_| piece.values.truncate(whole))
                    .err();
            }
        }
        piece.lines = reader.position().line() as usize - 1;
        piece
    }

    /// The usual row, at twice the speed: it is full, and each wanted cell is a bare number.
    fn add_plain(&mut self, record: &ByteRecord, layout: &Layout) -> bool {
        let number = |column: usize| fast_float2::parse::<f32, _>(record.get(column)?).ok();
        let is_plain = record.len() == layout.cells
            && record.as_slice().len() < ROW_BYTES as usize
            && record[0].first().is_some_and(|byte| byte.is_ascii_graphic() && *byte != b'#')
            && (layout.separator != b' '
                || record.iter().all(|cell| !cell.trim_ascii().is_empty()))
            && layout
                .columns
                .iter()
                .all(|&column| number(column).map(|it| self.values.push(it)).is_some());
        self.trailing_empty_rows *= usize::from(!is_plain);
        is_plain
    }

    fn add(
        &mut self,
        record: &ByteRecord,
        layout: &Layout,
        names: &[String],
    ) -> Result<(), String> {
        let Layout { separator, ref columns, cells: max, .. } = *layout;
        let (cells, width) = (cells(record, separator), width(record, separator));
        if record.as_slice().len() + record.len() > ROW_BYTES as usize {
            return Err(TOO_LONG.into());
        } else if width == 0 || cells.clone().next().is_some_and(is_comment) {
            let count = usize::from(width == 0 && separator != b' ' && record.len() > 1);
            self.empty_rows += count;
            self.trailing_empty_rows += count;
            return Ok(());
        } else if width > max {
            return Err(format!("this row has {width} cells, but the table has {max} columns"));
        }
        for (&column, name) in columns.iter().zip(names) {
            let cell = match separator {
                b' ' => cells.clone().nth(column),
                _ => record.get(column),
            };
            let cell = cell.map(|cell| decode(cell.trim_ascii()));
            let value = cell.as_ref().and_then(|cell| number_or_gap(cell, separator));
            self.values.push(value.ok_or_else(|| {
                format!(
                    "`{name}` needs a plain number, but has {}",
                    quoted(&cell.unwrap_or_default())
                )
            })?);
        }
        self.trailing_empty_rows = 0;
        Ok(())
    }
}
