//! The labels that a fine-tuned model gives to some rows.

use std::ops::ControlFlow;

use sidestep_device::{Backend, Progress, Workload};

use crate::dbn::error::Result;
use crate::dbn::stack::{Stack, rows_per_step};
use crate::dbn::{DbnError, Input, Model, Rows};

/// Classification in progress, which is counted in rows. It gives each row's likeliest label.
pub struct Classifying<'a> {
    input: &'a Input,
    classes: &'a [i32],
    rows: &'a dyn Rows,
    stack: Stack,
    block: usize,
    labels: Vec<i32>,
}

impl<'a> Classifying<'a> {
    /// Prepares `model` on `backend`.
    pub fn new(model: &'a Model, rows: &'a dyn Rows, backend: Backend) -> Result<Self> {
        model.check()?;
        let classifier = model.classifier.as_ref().ok_or(DbnError::NoClassifier)?;
        rows.check(model.input.columns())?;
        Ok(Self {
            input: &model.input,
            classes: &classifier.classes,
            rows,
            stack: Stack::new(backend, &classifier.layers, Vec::new())?,
            block: rows_per_step(&classifier.layers, backend),
            labels: Vec::new(),
        })
    }
}

impl Workload<DbnError> for Classifying<'_> {
    type Output = Vec<i32>;

    fn step(&mut self) -> Result<ControlFlow<(), Progress>> {
        let done = self.labels.len();
        if done == self.rows.count() {
            return Ok(ControlFlow::Break(()));
        }
        let visible = self.input.encode(self.rows.span(done..done + self.block)?);
        for probabilities in self.stack.classify(visible)?.chunks(self.classes.len()) {
            let likeliest =
                probabilities.iter().zip(self.classes).max_by(|a, b| a.0.total_cmp(b.0));
            self.labels.extend(likeliest.map(|(_, label)| label));
        }
        Ok(ControlFlow::Continue(self.rows.progress(self.labels.len())))
    }

    fn finish(self) -> Result<Vec<i32>> {
        Ok(self.labels)
    }
}
