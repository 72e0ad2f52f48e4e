//! Evaluates a tick's rows as one batch, on any back end, and fuses the answers.

extern crate std;

use std::vec::Vec;

use sidestep_fuzzy::{Answers, Backend, DeviceError, Engine, RuleBase};

use crate::{Controls, Fusion, Query};

/// The host's counterpart of [`Fusion::of`]. After the first few ticks it does not allocate.
pub struct QueryEngine {
    engine: Engine,
    rows: Vec<f32>,
    answers: Answers,
}

impl QueryEngine {
    /// Prepares `rules` on `backend`.
    pub fn new(rules: &RuleBase, backend: Backend) -> Result<Self, DeviceError> {
        let engine = Engine::new(rules, backend)?;
        Ok(Self { engine, rows: Vec::new(), answers: Answers::default() })
    }

    /// The rules' answers to `query`, fused.
    pub fn answer(&mut self, controls: &Controls, query: &Query) -> Result<Fusion, DeviceError> {
        self.rows.clear();
        query.each_row(|row| self.rows.extend_from_slice(row));
        self.engine.evaluate(&self.rows, &mut self.answers)?;
        Ok(Fusion::of_batch(controls, &self.answers.estimates, &self.answers.fired))
    }

    /// The rows of the last query, and the answer to each.
    pub fn last_batch(&self) -> (&[f32], &Answers) {
        (&self.rows, &self.answers)
    }
}
