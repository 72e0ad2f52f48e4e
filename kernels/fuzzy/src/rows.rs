//! A batch's inputs.

use std::ops::Range;

/// Every input of the first row, then of the second, and so on.
#[derive(Clone, Copy, Debug)]
pub enum Rows<'a> {
    /// In the engine's own precision.
    Single(&'a [f32]),
    /// Each thread rounds these to `f32` as it comes to them, so no whole copy is made.
    Double(&'a [f64]),
}

impl<'a> Rows<'a> {
    /// The numbers in `range`.
    ///
    /// # Panics
    /// If there are not that many.
    #[must_use]
    pub fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::Single(numbers) => Self::Single(&numbers[range]),
            Self::Double(numbers) => Self::Double(&numbers[range]),
        }
    }

    /// How many numbers it has.
    pub(crate) fn len(self) -> usize {
        match self {
            Self::Single(numbers) => numbers.len(),
            Self::Double(numbers) => numbers.len(),
        }
    }

    /// Its numbers as `f32`s, which are put in `spare` if they must be made.
    pub(crate) fn single(self, spare: &'a mut Vec<f32>) -> &'a [f32] {
        match self {
            Self::Single(numbers) => numbers,
            Self::Double(numbers) => {
                spare.clear();
                spare.extend(numbers.iter().map(|&number| number as f32));
                spare
            }
        }
    }
}
