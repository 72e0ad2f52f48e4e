//! Where a batch's answers go.

use crate::{Answers, Estimate, Rows};

/// The room for the answers to some rows.
pub(crate) enum Sink<'a> {
    /// Each output's estimate, and how many rules fired.
    Whole(&'a mut [Estimate], &'a mut [u32]),
    /// Only each output's value.
    Values(&'a mut [f32]),
    /// Only the ends of each output's interval.
    Intervals(&'a mut [[f32; 2]]),
}

/// Memory for rows that must be rounded, and for the parts of answers that are not wanted.
#[derive(Default)]
pub(crate) struct Spare {
    rows: Vec<f32>,
    answers: Answers,
}

/// The shape of a batch's rows and answers, and what a NaN among its inputs does.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub inputs: usize,
    pub outputs: usize,
    pub propagates_nan: bool,
}

impl Layout {
    /// Whether the answers to `row` are to be NaN.
    pub fn is_blank(self, row: &[f32]) -> bool {
        // With no early exit, this is vectorised.
        self.propagates_nan && row.iter().fold(false, |any, value| any | value.is_nan())
    }

    /// Makes NaN of those answers to `rows` that are to be.
    pub fn blank(self, rows: &[f32], estimates: &mut [Estimate], fired: &mut [u32]) {
        if !self.is_blank(rows) {
            return;
        }
        let answers = estimates.chunks_mut(self.outputs).zip(fired);
        for (row, (estimates, fired)) in rows.chunks(self.inputs).zip(answers) {
            if self.is_blank(row) {
                estimates.fill(Estimate { value: f32::NAN, left: f32::NAN, right: f32::NAN });
                *fired = 0;
            }
        }
    }
}

impl<'a> Sink<'a> {
    /// Splits it and its `rows` into parts of at most `count` rows.
    pub fn split(self, rows: Rows<'a>, layout: Layout, count: usize) -> Vec<(Rows<'a>, Self)> {
        let (numbers, answers) = (count * layout.inputs, count * layout.outputs);
        let part = |first: usize| rows.slice(first..rows.len().min(first + numbers));
        let rows = (0..rows.len()).step_by(numbers).map(part);
        match self {
            Self::Whole(estimates, fired) => {
                let parts = estimates.chunks_mut(answers).zip(fired.chunks_mut(count));
                rows.zip(parts.map(|(estimates, fired)| Self::Whole(estimates, fired))).collect()
            }
            Self::Values(values) => {
                rows.zip(values.chunks_mut(answers).map(Self::Values)).collect()
            }
            Self::Intervals(ends) => {
                rows.zip(ends.chunks_mut(answers).map(Self::Intervals)).collect()
            }
        }
    }

    /// Fills it with what `evaluate` makes of `rows`.
    pub fn fill<R>(
        self,
        (rows, layout): (Rows, Layout),
        spare: &mut Spare,
        evaluate: impl FnOnce(&[f32], &mut [Estimate], &mut [u32]) -> R,
    ) -> R {
        let (rows, answers) = (rows.single(&mut spare.rows), &mut spare.answers);
        let (estimates, fired, part) = match self {
            Self::Whole(estimates, fired) => (estimates, fired, None),
            part => {
                answers.resize(rows.len() / layout.inputs, layout.outputs);
                (&mut answers.estimates[..], &mut answers.fired[..], Some(part))
            }
        };
        let result = evaluate(rows, estimates, fired);
        layout.blank(rows, estimates, fired);
        if let Some(part) = part {
            part.take(estimates, fired);
        }
        result
    }

    /// Copies what it wants of whole answers.
    pub fn take(self, estimates: &[Estimate], fired: &[u32]) {
        match self {
            Self::Whole(own, counts) => {
                own.copy_from_slice(estimates);
                counts.copy_from_slice(fired);
            }
            Self::Values(values) => {
                values.iter_mut().zip(estimates).for_each(|(value, it)| *value = it.value)
            }
            Self::Intervals(ends) => {
                ends.iter_mut().zip(estimates).for_each(|(ends, it)| *ends = [it.left, it.right])
            }
        }
    }
}
