//! Rows from NumPy, and long work on them that lets other threads run and obeys Ctrl-C.

use std::ops::Range;
use std::time::{Duration, Instant};

use numpy::prelude::*;
use numpy::{PyArrayDyn, PyReadonlyArrayDyn};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::errors::invalid;
use crate::pool;

/// Up to this many rows stay on the caller's thread, with the GIL held.
pub const FEW_ROWS: usize = 256;
/// The first slice of work has this many rows, and slices grow until one takes about this long.
const FIRST_ROWS: usize = 1 << 12;
const SLICE_TIME: Duration = Duration::from_millis(100);
const MAX_GROWTH: f32 = 256.0;
/// The most `f64`s that are narrowed at once, and that one thread takes.
const MAX_NARROWED: usize = 1 << 23;
const NARROWED_A_TASK: usize = 1 << 15;

/// A contiguous array.
pub enum Array<'py> {
    Single(PyReadonlyArrayDyn<'py, f32>),
    Double(PyReadonlyArrayDyn<'py, f64>),
}

/// Its numbers, with no tie to Python.
#[derive(Clone, Copy)]
pub enum Numbers<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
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
    pub fn rows(&self, inputs: usize) -> PyResult<(Numbers<'_>, Vec<usize>)> {
        let (numbers, shape) = match self {
            Self::Single(array) => (Numbers::Single(array.as_slice()?), array.shape()),
            Self::Double(array) => (Numbers::Double(array.as_slice()?), array.shape()),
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

impl Numbers<'_> {
    /// The most rows of `inputs` that [`Self::single`] should be asked for.
    pub fn max_rows(self, inputs: usize) -> usize {
        if let Self::Double(_) = self { MAX_NARROWED.div_ceil(inputs) } else { usize::MAX }
    }

    /// Those in `range` as `f32`s, which are put in `spare` if they must be made.
    pub fn single<'a>(&'a self, range: Range<usize>, spare: &'a mut Vec<f32>) -> &'a [f32] {
        match self {
            Self::Single(numbers) => return &numbers[range],
            Self::Double(numbers) if range.len() <= NARROWED_A_TASK => {
                spare.clear();
                spare.extend(numbers[range].iter().map(|&number| number as f32));
            }
            Self::Double(numbers) => {
                let numbers = numbers[range].par_iter().with_min_len(NARROWED_A_TASK);
                numbers.map(|&number| number as f32).collect_into_vec(spare);
            }
        }
        spare
    }

    pub fn double(self, range: Range<usize>) -> Vec<f64> {
        match self {
            Self::Single(numbers) => numbers[range].iter().map(|&number| number.into()).collect(),
            Self::Double(numbers) => numbers[range].to_vec(),
        }
    }
}

/// Calls `work` with the pool for slices of `count` rows, of at most `max` each, with the GIL released.
pub fn in_slices(
    py: Python,
    (count, max): (usize, usize),
    mut work: impl FnMut(&rayon::ThreadPool, Range<usize>) -> PyResult<()> + Send,
) -> PyResult<()> {
    let (pool, mut done, mut size) = (pool::get(py)?, 0, FIRST_ROWS);
    while done < count {
        let (rows, start) = (done..count.min(done + size.min(max)), Instant::now());
        py.detach(|| work(&pool, rows.clone()))?;
        py.check_signals()?;
        let growth = SLICE_TIME.div_duration_f32(start.elapsed()).min(MAX_GROWTH);
        (done, size) = (rows.end, FEW_ROWS.max((rows.len() as f32 * growth) as usize));
    }
    Ok(())
}
