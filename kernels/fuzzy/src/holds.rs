//! The only state carried from row to row: outputs that hold their last answer.

use std::borrow::Cow;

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

    /// Replaces missing answers in whole rows with the held ones.
    pub fn apply(&mut self, estimates: &mut [Estimate]) {
        if self.0.is_empty() {
            return;
        }
        for row in estimates.chunks_mut(self.0.len()) {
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
