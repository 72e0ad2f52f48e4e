//! How well a model explains some rows.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use sidestep_device::{Backend, Progress, Workload};

use crate::dbn::error::Result;
use crate::dbn::likelihood::Partition;
use crate::dbn::stack::{Stack, mean_squared_gap, rows_per_step};
use crate::dbn::{DbnError, Model, Rows, Visible};

/// Figures for each row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    /// Its free energy under the first layer. The higher it is, the less like the training data.
    pub free_energies: Vec<f64>,
    /// The mean squared error of its visible units, after a pass up the stack and down again.
    pub reconstruction_errors: Vec<f64>,
    /// What is added to a free energy to give the row's negative log-likelihood, in the data's own
    /// units. Only one small, dense layer over binary or Gaussian values has it.
    pub log_partition: Option<f64>,
}

/// Scoring that is under way. Its progress is in rows.
pub struct Scoring<'a> {
    model: &'a Model,
    rows: &'a dyn Rows,
    stack: Stack,
    block: usize,
    partition: Option<Partition>,
    scores: Scores,
}

impl<'a> Scoring<'a> {
    /// Prepares `model` on `backend`.
    pub fn new(model: &'a Model, rows: &'a dyn Rows, backend: Backend) -> Result<Self> {
        model.check()?;
        rows.check(model.input.columns())?;
        let partition = match model.layers.as_slice() {
            [only] if model.input.visible != Visible::Grey => Partition::new(only),
            _ => None,
        };
        let stack = Stack::new(backend, &model.layers, Vec::new())?;
        let block = rows_per_step(&model.layers, backend);
        Ok(Self { model, rows, stack, block, partition, scores: Scores::default() })
    }

    /// What standardising the data has taken from the logarithm of its density.
    fn log_scale(&self) -> f64 {
        let input = &self.model.input;
        let scales = input.scales.iter().cycle().take(input.columns());
        let log_scale = scales.map(|&scale| f64::from(scale).ln()).sum();
        if input.visible == Visible::Gaussian { log_scale } else { 0.0 }
    }
}

impl Workload<DbnError> for Scoring<'_> {
    type Output = Scores;

    fn step(&mut self) -> Result<ControlFlow<(), Progress>> {
        let Self { model, rows, stack, scores, .. } = self;
        let done = scores.free_energies.len();
        if done < rows.count() {
            let visible = model.input.encode(rows.span(done..done + self.block)?);
            scores.free_energies.extend(stack.bottom().free_energy(&visible)?);
            let again = stack.up(visible.clone()).and_then(|top| stack.down(top))?;
            let pairs = visible.chunks(rows.columns()).zip(again.chunks(rows.columns()));
            scores.reconstruction_errors.extend(pairs.map(|(a, b)| mean_squared_gap(a, b)));
        } else if let Some(partition) =
            self.partition.as_mut().filter(|it| it.logarithm().is_none())
        {
            partition.step();
        } else {
            return Ok(ControlFlow::Break(()));
        }
        Ok(ControlFlow::Continue(rows.progress(scores.free_energies.len())))
    }

    fn finish(self) -> Result<Scores> {
        let log_partition = self.partition.as_ref().and_then(Partition::logarithm);
        Ok(Scores { log_partition: log_partition.map(|it| it + self.log_scale()), ..self.scores })
    }
}
