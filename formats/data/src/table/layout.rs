//! Detects the separator and the header of a table with known column names.

use std::path::Path;

use sidestep_formats::FormatError;
use sidestep_formats::error::{Result, listed};
use sidestep_formats::text::{decode, same_name};

use super::cells::{
    SEPARATORS, SNIFF_LINES, cells, dialect, is_comment, number_or_gap, split_line, width,
};

/// Which cell of a row holds each wanted column.
pub(super) struct Layout {
    pub separator: u8,
    pub columns: Vec<usize>,
    /// The maximum number of cells in a row.
    pub cells: usize,
    /// The index of the first line of data.
    pub first_line: usize,
}

/// A line, split at one of the separators.
struct Split {
    index: usize,
    separator: u8,
    cells: Vec<String>,
    is_comment: bool,
}

impl Layout {
    /// A header with all of `names` decides. Failing that, the first row of as many numbers does,
    /// unless a line above it looks like a header or a row: skipping that could lose data.
    pub fn find(path: &Path, prefix: &[u8], names: &[&str]) -> Result<Self> {
        let lines = prefix.split(|&byte| byte == b'\n').enumerate().take(SNIFF_LINES);
        let splits: Vec<Split> =
            lines.flat_map(|(index, line)| Split::every_way(index, line)).collect();
        let fault =
            |split: &Split, cause: String| FormatError::new(path, cause).on_line(split.index + 1);

        if let Some(header) =
            splits.iter().find(|split| names.iter().all(|name| split.places(name).next().is_some()))
        {
            if let Some(name) = names.iter().find(|name| header.places(name).count() > 1) {
                return Err(fault(header, format!("two columns are named `{name}`")));
            }
            return Ok(header.layout(
                names.iter().flat_map(|name| header.places(name)).collect(),
                header.index + 1,
            ));
        }
        let splits = || splits.iter().filter(|split| !split.is_comment);
        let row = splits().find(|split| split.cells.len() == names.len() && split.is_all_numbers());
        let above = splits().take_while(|split| row.is_none_or(|row| split.index < row.index));
        let wanted = listed(names.iter().copied());
        match (above.into_iter().find(|split| !split.could_be_a_title(names.len())), row) {
            (Some(split), _) => {
                let found = listed(split.cells.iter().map(String::as_str));
                Err(fault(
                    split,
                    format!(
                        "expected a header with {wanted}, or {} numbers, but found {found}",
                        names.len()
                    ),
                ))
            }
            (None, Some(row)) => Ok(row.layout((0..names.len()).collect(), row.index)),
            (None, None) => Err(FormatError::new(
                path,
                format!("it has no header with {wanted}, and no rows of numbers"),
            )),
        }
    }
}

impl Split {
    /// The line split at each separator that it has, or whole if it has none.
    fn every_way(index: usize, line: &[u8]) -> Vec<Self> {
        // NumPy writes its header as a comment.
        let (text, is_comment) = (
            line.strip_prefix(b"#").unwrap_or(line),
            is_comment(line) || line.starts_with(b"sep="),
        );
        let mut separators: Vec<u8> = SEPARATORS
            .into_iter()
            .filter(|separator| text.trim_ascii().contains(separator))
            .collect();
        if separators.is_empty() {
            separators.push(b',');
        }
        let split = |separator: u8| {
            let record = split_line(&dialect(separator), text)?;
            let cells = cells(&record, separator).take(width(&record, separator));
            let cells: Vec<String> = cells.map(|cell| decode(cell).into()).collect();
            (!cells.is_empty()).then_some(Self { index, separator, cells, is_comment })
        };
        separators.into_iter().filter_map(split).collect()
    }

    fn layout(&self, columns: Vec<usize>, first_line: usize) -> Layout {
        Layout { separator: self.separator, columns, cells: self.cells.len(), first_line }
    }

    /// The cells that match `name`, ignoring case, spaces for underscores, and a unit.
    fn places(&self, name: &str) -> impl Iterator<Item = usize> {
        let is_named = move |cell: &str| {
            let cell = cell.trim().trim_matches('"');
            let bare = cell
                .split_once(['(', '['])
                .filter(|_| cell.ends_with([')', ']']))
                .map_or(cell, |(bare, _)| bare.trim());
            same_name(cell, name) || same_name(&bare.replace(' ', "_"), name)
        };
        (0..self.cells.len()).filter(move |&at| is_named(&self.cells[at]))
    }

    fn is_all_numbers(&self) -> bool {
        self.cells.iter().all(|cell| number_or_gap(cell, self.separator).is_some())
    }

    /// A title has only spaces as separators, is not all numbers, and has not one word per column.
    fn could_be_a_title(&self, columns: usize) -> bool {
        (self.separator == b' ' || self.cells.len() == 1)
            && self.cells.len() != columns
            && !self.is_all_numbers()
    }
}
