//! Rows from NumPy, and long work on them that lets other threads run and obeys Ctrl-C.

use std::ops::Range;
use std::time::{Duration, Instant};

use numpy::prelude::*;
use numpy::{PyArrayDyn, PyReadonlyArrayDyn};
use pyo3::prelude::*;
use sidestep_fuzzy::Rows;

use crate::errors::invalid;
use crate::pool;

/// Up to this many rows stay on the caller's thread, with the GIL held.
pub const FEW_ROWS: usize = 256;
/// The first slice of work has this many rows, and slices grow until one takes about this long.
const FIRST_ROWS: usize = 1 << 12;
const SLICE_TIME: Duration = Duration::from_millis(100);
const MAX_GROWTH: f32 = 256.0;

/// A contiguous array.
pub enum Array<'py> {
    Single(PyReadonlyArrayDyn<'py, f32>),
    Double(PyReadonlyArrayDyn<'py, f64>),
}

impl<'py> Array<'py> {
    /// `x`, if it is an array that needs no conversion.
    pub fn of(x: &Bound<'py, PyAny>) -> Option<Self> {
        fn usable<'py, T: numpy::Element>(
            x: &Bound<'py, PyAny>,
        ) -> Option<PyReadonlyArrayDyn<'py, T>> {
            // A subclass may have a mask.
            let array = x.cast_exact::<PyArrayDyn<T>>().ok()?;
            array.try_readonly().ok().filter(|it| it.is_c_contiguous() && it.as_slice().is_ok())
        }
        usable(x).map(Self::Double).or_else(|| usable(x).map(Self::Single))
    }

    /// Its numbers, and the axes that count its rows of `inputs`.
    pub fn rows(&self, inputs: usize) -> PyResult<(Rows<'_>, Vec<usize>)> {
        let (numbers, shape) = match self {
            Self::Single(array) => (Rows::Single(array.as_slice()?), array.shape()),
            Self::Double(array) => (Rows::Double(array.as_slice()?), array.shape()),
        };
        Ok((numbers, row_axes(shape, inputs)?.to_vec()))
    }
}

/// The axes of `shape` that count rows. The last holds a row, but rules with one input need none for that.
pub fn row_axes(shape: &[usize], inputs: usize) -> PyResult<&[usize]> {
    match shape {
        [] | [_] if inputs == 1 => Ok(shape),
        [axes @ .., last] if *last == inputs => Ok(axes),
        _ => Err(invalid(format!(
            "the last axis needs {inputs} values, one for each input, but the shape is {shape:?}"
        ))),
    }
}

/// The numbers of `rows`, as `f64`s.
pub fn widened(rows: Rows) -> Vec<f64> {
    match rows {
        Rows::Single(numbers) => numbers.iter().map(|&number| number.into()).collect(),
        Rows::Double(numbers) => numbers.to_vec(),
    }
}

/// Calls `work` with the pool for slices of `count` rows, with the GIL released.
pub fn in_slices(
    py: Python,
    count: usize,
    mut work: impl FnMut(&rayon::ThreadPool, Range<usize>) -> PyResult<()> + Send,
) -> PyResult<()> {
    let (pool, mut done, mut size) = (pool::get(py)?, 0, FIRST_ROWS);
    while done < count {
        let (rows, start) = (done..count.min(done + size), Instant::now());
        py.detach(|| work(&pool, rows.clone()))?;
        py.check_signals()?;
        let growth = SLICE_TIME.div_duration_f32(start.elapsed()).min(MAX_GROWTH);
        (done, size) = (rows.end, FEW_ROWS.max((rows.len() as f32 * growth) as usize));
    }
    Ok(())
}
