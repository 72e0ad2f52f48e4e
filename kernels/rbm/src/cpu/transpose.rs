//! Cache-blocked matrix transposition.

/// The rows that are read together. Their cache lines stay while each of their columns is copied.
const ROWS: usize = 8;

/// Writes each column of `from` to the start of a row of `to`. The last row of `from` may stop
/// after the columns that are copied.
pub(super) fn transpose<T: Copy>(from: &[T], from_stride: usize, to: &mut [T], to_stride: usize) {
    let rows = from.len().div_ceil(from_stride);
    transpose_rows(rows, |row| &from[row * from_stride..], to, to_stride);
}

/// The same, for `rows` rows that `row` locates.
pub(super) fn transpose_rows<'a, T: Copy + 'a>(
    rows: usize,
    row: impl Fn(usize) -> &'a [T],
    to: &mut [T],
    to_stride: usize,
) {
    let columns = to.len() / to_stride;
    let row = |index: usize| &row(index)[..columns];
    for first in (0..rows - rows % ROWS).step_by(ROWS) {
        let block: [&[T]; ROWS] = std::array::from_fn(|index| row(first + index));
        for (column, to) in (0..columns).zip(to.chunks_exact_mut(to_stride)) {
            to[first..][..ROWS].iter_mut().zip(block).for_each(|(to, row)| *to = row[column]);
        }
    }
    for index in rows - rows % ROWS..rows {
        to.chunks_exact_mut(to_stride).zip(row(index)).for_each(|(to, &value)| to[index] = value);
    }
}
