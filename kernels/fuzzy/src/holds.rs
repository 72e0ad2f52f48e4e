//! The only state carried from row to row: outputs that hold their last answer.

use std::borrow::Cow;

use crate::sink::Layout;
use crate::{Estimate, RuleBase, Variable};

/// The last answer of each output that holds. It is empty if none does.
pub(crate) struct Holds(Vec<Option<Estimate>>);

impl Holds {
    /// Also returns the rules to run, in which such an output's default is NaN to mark no answer.
    pub fn new(rules: &RuleBase) -> (Self, Cow<'_, RuleBase>) {
        if !rules.outputs().iter().any(|output| output.inference.holds) {
            return (Self(Vec::new()), Cow::Borrowed(rules));
        }
        let first = |output: &Variable| {
            let value = output.default_value() as f32;
            output.inference.holds.then_some(Estimate { value, left: value, right: value })
        };
        let marked = rules.clone().with_inference(|inference| {
            inference.default = if inference.holds { Some(f64::NAN) } else { inference.default };
        });
        (
            Self(rules.outputs().iter().map(first).collect()),
            Cow::Owned(marked.expect("NaN is a valid default")),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Replaces missing answers to `rows` with the held ones. A row that is to be NaN changes nothing.
    pub fn apply(&mut self, layout: Layout, rows: &[f32], estimates: &mut [Estimate]) {
        if self.is_empty() {
            return;
        }
        let answers = estimates.chunks_mut(layout.outputs).zip(rows.chunks(layout.inputs));
        for (row, _) in answers.filter(|(_, inputs)| !layout.is_blank(inputs)) {
            for (estimate, last) in row.iter_mut().zip(&mut self.0) {
                match last {
                    Some(last) if estimate.value.is_nan() => *estimate = *last,
                    Some(last) => *last = *estimate,
                    None => {}
                }
            }
        }
    }
}
