//! Tells a column of IDs from a column of coordinates.

use crate::table::cells::has_thousands;

/// Two rows would too often count up by chance.
const MIN_COUNTED_ROWS: u64 = 3;

/// Statistics of the first column so far.
#[derive(Default)]
pub(super) struct IdDetector {
    rows: u64,
    words: u64,
    ones: u64,
    /// Rows whose first cell was one more than the last.
    steps: u64,
    last: Option<u64>,
}

impl IdDetector {
    /// Adds a row's first cell, whose `value` is NaN if it is not a number.
    pub fn note(&mut self, cell: &[u8], value: f32) {
        let text = str::from_utf8(cell).unwrap_or_default();
        // An `f32` cannot count past 2²⁴.
        let count: Option<u64> = text.trim_matches('"').parse().ok();
        self.rows += 1;
        // A column of NaNs holds invalid coordinates, not IDs.
        self.words +=
            u64::from(value.is_nan() && text.parse::<f32>().is_err() && !has_thousands(text));
        self.ones += u64::from(count == Some(1));
        self.steps +=
            u64::from(count.is_some() && count == self.last.and_then(|n| n.checked_add(1)));
        self.last = count;
    }

    /// A vocabulary may include a few numbers, but a few words among numbers mean a damaged file.
    pub fn has_ids(&self, separator: u8) -> bool {
        self.words > self.rows / 2
            || self.rows >= MIN_COUNTED_ROWS
                && (self.steps == self.rows - 1 || separator == b' ' && self.ones == self.rows)
    }
}
