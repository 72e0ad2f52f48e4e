//! Where a batch's answers go.

use crate::{Answers, Estimate};

/// The room for the answers to some rows.
pub(crate) enum Sink<'a> {
    /// Each output's estimate, and how many rules fired.
    Whole(&'a mut [Estimate], &'a mut [u32]),
    /// Only each output's value.
    Values(&'a mut [f32]),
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
    pub fn split(self, rows: &'a [f32], layout: Layout, count: usize) -> Vec<(&'a [f32], Self)> {
        let (rows, answers) = (rows.chunks(count * layout.inputs), count * layout.outputs);
        match self {
            Self::Whole(estimates, fired) => {
                let parts = estimates.chunks_mut(answers).zip(fired.chunks_mut(count));
                rows.zip(parts.map(|(estimates, fired)| Self::Whole(estimates, fired))).collect()
            }
            Self::Values(values) => {
                rows.zip(values.chunks_mut(answers).map(Self::Values)).collect()
            }
        }
    }

    /// Fills it with what `evaluate` makes of `rows`. If only values are wanted, the rest goes to `spare`.
    pub fn fill<R>(
        self,
        (rows, layout): (&[f32], Layout),
        spare: &mut Answers,
        evaluate: impl FnOnce(&mut [Estimate], &mut [u32]) -> R,
    ) -> R {
        let (estimates, fired, values) = match self {
            Self::Whole(estimates, fired) => (estimates, fired, &mut [][..]),
            Self::Values(values) => {
                spare.resize(values.len() / layout.outputs, layout.outputs);
                (&mut spare.estimates[..], &mut spare.fired[..], values)
            }
        };
        let result = evaluate(estimates, fired);
        layout.blank(rows, estimates, fired);
        values.iter_mut().zip(estimates).for_each(|(value, estimate)| *value = estimate.value);
        result
    }
}
