//! Infers the type of each column of a text from its first rows.

use sidestep_formats::text::decode;

use super::{dialect, split};
use crate::points::origin;
use crate::table::cells::{has_thousands, is_comment, parse};

/// How a column is read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Column {
    /// As offsets from this origin.
    Numbers(f64),
    /// Skipped, since it holds names, dates or notes.
    Text,
}

#[derive(Clone, Default)]
struct Sample {
    numbers: Vec<f64>,
    words: usize,
}

/// The columns of the rows in `prefix`. The first column is never text, since it may be IDs.
pub(super) fn infer(prefix: &[u8], separator: u8, may_shift: bool) -> Vec<Column> {
    let (mut samples, mut first_width) = (Vec::new(), None);
    for record in dialect(separator).from_reader(prefix).byte_records().flatten() {
        let cells = split(&record, separator);
        if cells.first().is_none_or(|first| is_comment(first)) {
            continue;
        }
        first_width.get_or_insert(cells.len());
        samples.resize(samples.len().max(cells.len()), Sample::default());
        for (sample, cell) in samples.iter_mut().zip(cells.into_iter().map(decode)) {
            match parse(&cell, separator) {
                Some(number) => sample.numbers.push(number),
                None => sample.words += usize::from(!cell.is_empty() && !has_thousands(&cell)),
            }
        }
    }
    let column = |(at, Sample { numbers, words })| match at {
        1.. if words > numbers.len() => Column::Text,
        _ => Column::Numbers(if may_shift { origin::choose(numbers) } else { 0.0 }),
    };
    let mut columns: Vec<Column> = samples.into_iter().enumerate().map(column).collect();
    // A later row may have more text than the first. With more numbers, it is damaged.
    let width = first_width.unwrap_or(0);
    let notes = columns[width..].iter().take_while(|&&it| it == Column::Text && separator != b' ');
    columns.truncate(width + notes.count());
    columns
}
