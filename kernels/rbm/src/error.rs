//! Why a layer refuses something.

use sidestep_device::DeviceError;

use crate::Shape;

/// Why a layer cannot be made or used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RbmError {
    /// A size is zero, or a filter does not fit the image.
    #[error("a layer needs at least one unit on each side, and filters no larger than its image")]
    Shape,
    /// A count exceeds its maximum.
    #[error("there are too many {0}: the most is {most}", most = Shape::MAX_VALUES)]
    TooMany(&'static str),
    /// A part of a state does not suit the shape, or deltas do not suit their rows.
    #[error("expected {expected} {what}, but got {got}")]
    Length {
        /// What was counted.
        what: &'static str,
        /// How many there should be.
        expected: usize,
        /// How many there are.
        got: usize,
    },
    /// Some values are not whole rows.
    #[error("expected whole rows of {columns} values, but got {values} values")]
    Rows {
        /// How many values there are.
        values: usize,
        /// How many make a row.
        columns: usize,
    },
    /// A value is NaN or infinite.
    #[error("the {0} hold a value that is not a finite number")]
    NotFinite(&'static str),
    /// An index is past the loaded rows.
    #[error("row {row} was asked for, but only {rows} are loaded")]
    NoSuchRow {
        /// The index, from 0.
        row: u32,
        /// How many there are.
        rows: usize,
    },
    /// A setting is out of range.
    #[error("{name} must be {range}")]
    Setting {
        /// Which one.
        name: &'static str,
        /// What it may be.
        range: &'static str,
    },
    /// The GPU cannot do it.
    #[error(transparent)]
    Device(#[from] DeviceError),
}

/// How many rows of `columns` there are in `values`.
pub(crate) fn count_rows(values: &[f32], columns: usize) -> Result<usize, RbmError> {
    let is_whole = values.len().is_multiple_of(columns);
    is_whole.then(|| values.len() / columns).ok_or(RbmError::Rows { values: values.len(), columns })
}

pub(crate) fn check_length(
    what: &'static str,
    values: &[f32],
    expected: usize,
) -> Result<(), RbmError> {
    let got = values.len();
    if got == expected { Ok(()) } else { Err(RbmError::Length { what, expected, got }) }
}

pub(crate) fn all_finite(values: &[f32]) -> bool {
    // With no early exit, the loop is vectorised.
    values.iter().fold(true, |all, value| all & value.is_finite())
}
