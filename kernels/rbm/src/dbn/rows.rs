//! Random access to the rows of a data set.

use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use sidestep_device::Progress;

use crate::dbn::DbnError;
use crate::dbn::error::Result;

/// A pass over all the rows takes about this many values at a time.
const BLOCK_VALUES: usize = 1 << 20;

/// A table whose rows can be read in any order, and need not all be in memory.
pub trait Rows {
    /// How many rows there are.
    fn count(&self) -> usize;

    /// How many values each has.
    fn columns(&self) -> usize;

    /// The rows with these indices, one after another.
    fn read(&self, indices: &[u32]) -> io::Result<Vec<f32>>;
}

impl dyn Rows + '_ {
    /// Whether there are some rows, each of `columns` values, and few enough to be indexed.
    pub(crate) fn check(&self, columns: usize) -> Result<()> {
        if self.count() == 0 || u32::try_from(self.count()).is_err() {
            return Err(DbnError::Rows);
        }
        match self.columns() {
            found if found == columns => Ok(()),
            found => Err(DbnError::Columns { expected: columns, found }),
        }
    }

    pub(crate) fn gather(&self, indices: &[u32]) -> Result<Vec<f32>> {
        self.read(indices).map_err(|error| DbnError::Unreadable(error.to_string()))
    }

    /// The rows of `range` that exist.
    pub(crate) fn span(&self, range: Range<usize>) -> Result<Vec<f32>> {
        self.gather(&Vec::from_iter(range.start as u32..range.end.min(self.count()) as u32))
    }

    /// All the rows in order, a block at a time.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = Result<Vec<f32>>> {
        let length = BLOCK_VALUES.div_ceil(self.columns());
        (0..self.count()).step_by(length).map(move |first| self.span(first..first + length))
    }

    /// The progress of a pass that has done `done` rows.
    pub(crate) fn progress(&self, done: usize) -> Progress {
        Progress { done: done as u64, total: Some(self.count() as u64), figure: None }
    }

    /// A checksum of these rows.
    pub(crate) fn digest(&self) -> Result<u64> {
        self.blocks().try_fold(0, |sum, block| Ok(digest(sum, block?.iter().map(|v| v.to_bits()))))
    }
}

/// Adds words to a checksum, as FxHash does. It is stored in files, so it must never change.
pub(crate) fn digest(so_far: u64, words: impl Iterator<Item = u32>) -> u64 {
    const ODD: u64 = 0x517c_c1b7_2722_0a95;
    words.fold(so_far, |sum, word| (sum.rotate_left(5) ^ u64::from(!word)).wrapping_mul(ODD))
}

/// Rows in memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Matrix {
    /// How many values a row has.
    pub columns: usize,
    /// The rows, one after another.
    pub values: Vec<f32>,
}

impl Matrix {
    /// The row with this index.
    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.columns..][..self.columns]
    }
}

impl Rows for Matrix {
    fn count(&self) -> usize {
        self.values.len().checked_div(self.columns).unwrap_or(0)
    }

    fn columns(&self) -> usize {
        self.columns
    }

    fn read(&self, indices: &[u32]) -> io::Result<Vec<f32>> {
        let mut values = Vec::with_capacity(indices.len() * self.columns);
        indices.iter().for_each(|&index| values.extend_from_slice(self.row(index as usize)));
        Ok(values)
    }
}
