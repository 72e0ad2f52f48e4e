//! Detects the separator of a text of points, and the line where its points begin.

use sidestep_formats::text::decode;

use super::{dialect, split};
use crate::table::cells::{SEPARATORS, SNIFF_LINES, has_thousands, is_comment, parse, split_line};

pub(super) struct Layout {
    pub separator: u8,
    /// The index of the first line of data.
    pub first_line: usize,
}

/// A line, split at one of the separators.
struct Line {
    index: usize,
    cells: usize,
    numbers: usize,
    /// Whether every cell is a number, except perhaps for a leading ID.
    is_row: bool,
    /// The cells are 0, 1, 2 and so on, perhaps after a blank, as pandas names columns.
    counts_columns: bool,
    has_fractions: bool,
}

impl Layout {
    /// The separator that yields the most numbers wins. Lines above the points are a title or a
    /// header only if they are mostly words: skipping a damaged row would lose data.
    pub fn find(prefix: &[u8]) -> Option<Self> {
        let ways = SEPARATORS.map(|separator| (separator, Line::all(prefix, separator)));
        let numbers = |lines: &[Line]| {
            let in_rows = lines.iter().filter(|line| line.is_row).map(|line| line.numbers);
            (in_rows.sum::<usize>(), lines.iter().map(|line| line.numbers).sum::<usize>())
        };
        // `max_by_key` takes the last of equals, so reverse to prefer the first separator.
        let (separator, lines) = ways.into_iter().rev().max_by_key(|(_, lines)| numbers(lines))?;
        let max = lines.iter().map(|line| line.numbers).max()?;
        let has_fractions = lines.iter().any(|line| line.has_fractions);
        let mut data = lines.iter().filter(|line| {
            line.numbers == line.cells || line.numbers > 0 && 2 * line.numbers >= max
        });
        let mut first = data.next()?;
        if first.counts_columns && (has_fractions || first.numbers < first.cells) {
            first = data.next()?;
        }
        Some(Self { separator, first_line: first.index })
    }
}

impl Line {
    /// The first lines, without blank lines and comments.
    fn all(prefix: &[u8], separator: u8) -> Vec<Self> {
        let lines = prefix.split(|&byte| byte == b'\n').enumerate();
        let lines = lines.filter(|(_, line)| !line.is_empty() && !is_comment(line.trim_ascii()));
        let lines = lines.take(SNIFF_LINES);
        lines.filter_map(|(index, line)| Self::new(index, line, separator)).collect()
    }

    fn new(index: usize, line: &[u8], separator: u8) -> Option<Self> {
        let record = split_line(&dialect(separator), line)?;
        let cells: Vec<_> = split(&record, separator).into_iter().map(decode).collect();
        // NaN and `1,250` count, so that their rows are refused rather than skipped or split.
        let value = |cell: &str| parse(cell, separator).or(has_thousands(cell).then_some(0.0));
        let values: Vec<Option<f32>> = cells.iter().map(|cell| value(cell)).collect();
        let names = &cells[usize::from(cells.first()?.is_empty())..];
        Some(Self {
            index,
            cells: cells.len(),
            numbers: values.iter().flatten().count(),
            is_row: values[1..].iter().all(Option::is_some),
            counts_columns: separator == b','
                && cells.len() > 2
                && names.iter().zip(0..).all(|(name, column)| *name == column.to_string()),
            has_fractions: values.iter().flatten().any(|value| value.fract() != 0.0),
        })
    }
}
