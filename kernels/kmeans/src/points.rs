//! The table that is clustered, and the distance that defines the right answer.

use rayon::prelude::*;

use crate::FitError;

/// About how many values make a task. It is fixed, so that no sum depends on the threads.
const VALUES_PER_TASK: usize = 1 << 18;

/// The statistics of one column.
#[derive(Clone, Copy)]
pub(crate) struct Column {
    pub least: f32,
    pub greatest: f32,
    #[cfg_attr(
        not(feature = "cuda"),
        expect(dead_code, reason = "only the GPU centres its points")
    )]
    pub mean: f32,
}

/// Validated rows of numbers to cluster.
pub struct Points<'a> {
    values: &'a [f32],
    pub(crate) statistics: Vec<Column>,
}

/// The minimum, the maximum and the sum of each column.
struct Totals(Vec<f32>, Vec<f32>, Vec<f64>);

impl Totals {
    fn of(rows: &[f32], columns: usize) -> Self {
        let mut totals = Self(rows[..columns].into(), rows[..columns].into(), vec![0.0; columns]);
        rows.chunks_exact(columns).for_each(|row| totals.add(row, row, row));
        totals
    }

    fn add<T: Copy + Into<f64>>(&mut self, min: &[f32], max: &[f32], sums: &[T]) {
        self.0.iter_mut().zip(min).for_each(|(all, &x)| *all = if x < *all { x } else { *all });
        self.1.iter_mut().zip(max).for_each(|(all, &x)| *all = if x > *all { x } else { *all });
        self.2.iter_mut().zip(sums).for_each(|(all, &x)| *all += x.into());
    }
}

impl<'a> Points<'a> {
    pub(crate) const MAX_ROWS: usize = (1 << 31) - 1;
    pub(crate) const MAX_COLUMNS: usize = 1 << 20;
    pub(crate) const MAX_MAGNITUDE: f32 = 1e30;

    /// Checks `values`, which are one row after another.
    pub fn new(values: &'a [f32], columns: usize) -> Result<Self, FitError> {
        let rows = values.len().checked_div(columns).unwrap_or(0);
        let fits = (1..=Self::MAX_ROWS).contains(&rows) && columns <= Self::MAX_COLUMNS;
        if !fits || rows * columns != values.len() {
            return Err(FitError::Shape { values: values.len(), columns });
        }
        let tasks = values.par_chunks(rows_per_task(columns) * columns);
        let mut parts: Vec<Totals> = tasks.map(|rows| Totals::of(rows, columns)).collect();
        let mut all = parts.pop().expect("there is a row");
        parts.iter().for_each(|part| all.add(&part.0, &part.1, &part.2));

        let is_valid = |value: &f32| value.abs() <= Self::MAX_MAGNITUDE;
        if !(all.0.iter().chain(&all.1).all(is_valid) && all.2.iter().all(|sum| sum.is_finite())) {
            let at = values.iter().position(|value| !is_valid(value)).expect("one is to blame");
            let (row, column) = (at / columns + 1, at % columns + 1);
            return Err(FitError::Value { row, column, value: values[at] });
        }
        let column = |at: usize| Column {
            least: all.0[at],
            greatest: all.1[at],
            mean: (all.2[at] / rows as f64) as f32,
        };
        Ok(Self { values, statistics: (0..columns).map(column).collect() })
    }

    pub(crate) fn len(&self) -> usize {
        self.values.len() / self.columns()
    }

    #[inline]
    pub(crate) fn columns(&self) -> usize {
        self.statistics.len()
    }

    #[inline]
    pub(crate) fn row(&self, index: usize) -> &'a [f32] {
        &self.values[index * self.columns()..][..self.columns()]
    }

    pub(crate) fn values(&self) -> &'a [f32] {
        self.values
    }

    /// These rows, as centres.
    pub(crate) fn widened(&self, rows: &[usize]) -> Vec<f64> {
        rows.iter().flat_map(|&row| self.row(row)).map(|&value| value.into()).collect()
    }

    /// The sum of the squared distances from each point to the centre of its label.
    pub(crate) fn inertia(&self, centres: &[f64], labels: &[u32]) -> f64 {
        let (columns, rows) = (self.columns(), rows_per_task(self.columns()));
        let part = |(rows, labels): (&[f32], &[u32])| -> f64 {
            let centre = |label: u32| &centres[label as usize * columns..][..columns];
            let labelled = rows.chunks(columns).zip(labels);
            labelled.map(|(row, &label)| squared_distance(row, centre(label))).sum()
        };
        let tasks = self.values.par_chunks(rows * columns).zip(labels.par_chunks(rows));
        tasks.map(part).collect::<Vec<f64>>().iter().sum()
    }
}

fn rows_per_task(columns: usize) -> usize {
    (VALUES_PER_TASK / columns).max(64)
}

/// Four independent accumulators hide the latency of addition.
#[inline]
pub(crate) fn squared_distance(point: &[f32], centre: &[f64]) -> f64 {
    let square = |x: f32, c: f64| (f64::from(x) - c) * (f64::from(x) - c);
    let ((fours, rest), (centre_fours, centre_rest)) =
        (point.as_chunks::<4>(), centre.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (x, c) in fours.iter().zip(centre_fours) {
        sums = std::array::from_fn(|at| sums[at] + square(x[at], c[at]));
    }
    let all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    rest.iter().zip(centre_rest).fold(all, |all, (&x, &c)| all + square(x, c))
}

/// The first of the centres that are nearest to `point`.
pub(crate) fn nearest(point: &[f32], centres: &[f64]) -> u32 {
    let distances = centres.chunks(point.len()).map(|centre| squared_distance(point, centre));
    let nearer = |best: (f64, u32), next: (f64, u32)| if next.0 < best.0 { next } else { best };
    distances.zip(0..).fold((f64::INFINITY, 0), nearer).1
}
