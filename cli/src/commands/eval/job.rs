//! A whole table as one job, since an output may hold its answer from one row to the next.

use std::ops::ControlFlow;
use std::slice::Chunks;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sidestep_device::{Backend, DeviceError, Progress, Workload};
use sidestep_fuzzy::{Answers, Engine, Estimate, RuleBase};

use super::{gaps, rows_a_batch};
use crate::flags::Common;
use crate::jobs::{Job, Watch, rules_as_toml};
use crate::rule_base::engine;

/// `docs/reference/jobs.md` publishes this layout, and that of [`Evaluated`].
#[derive(Serialize, Deserialize)]
pub struct Evaluation {
    #[serde(with = "rules_as_toml")]
    pub rules: RuleBase,
    pub rows: Vec<f32>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Evaluated {
    /// The value and the ends of its interval, for each output of each row.
    estimates: Vec<[f32; 3]>,
    fired: Vec<u32>,
}

impl Job for Evaluation {
    const KIND: &str = "eval/1";
    type Output = Evaluated;

    fn run(self, common: &Common, watch: Watch) -> Result<(Evaluated, Backend)> {
        let Self { rules, rows } = &self;
        let inputs = rules.inputs().len();
        ensure!(rows.len() % inputs == 0, "{} numbers are not rows of {inputs}", rows.len());
        let total = (rows.len() / inputs) as u64;
        let engine = engine(rules, total, common)?;
        let (backend, batches) = (engine.backend(), rows.chunks(rows_a_batch(rules) * inputs));
        let (answers, evaluated) = Default::default();
        let work = Batches { engine, rules, batches, total, answers, evaluated };
        Ok((work.run(|progress| watch(progress, ""))?, backend))
    }
}

impl Evaluated {
    /// The answers for `rules`, a batch at a time.
    pub fn batches(&self, rules: &RuleBase) -> impl Iterator<Item = Answers> {
        let estimate = |&[value, left, right]: &[f32; 3]| {
            let mut estimate = Estimate::default();
            (estimate.value, estimate.left, estimate.right) = (value, left, right);
            estimate
        };
        let rows = rows_a_batch(rules);
        let batches = self.estimates.chunks(rows * rules.outputs().len());
        batches.zip(self.fired.chunks(rows)).map(move |(estimates, fired)| {
            let mut answers = Answers::default();
            answers.estimates.extend(estimates.iter().map(estimate));
            answers.fired.extend(fired);
            answers
        })
    }
}

struct Batches<'a> {
    engine: Engine,
    rules: &'a RuleBase,
    batches: Chunks<'a, f32>,
    /// How many rows there are.
    total: u64,
    answers: Answers,
    evaluated: Evaluated,
}

impl Workload for Batches<'_> {
    type Output = Evaluated;

    fn step(&mut self) -> Result<ControlFlow<(), Progress>, DeviceError> {
        let Some(batch) = self.batches.next() else { return Ok(ControlFlow::Break(())) };
        gaps::evaluate(&mut self.engine, self.rules, batch, &mut self.answers)?;
        let Evaluated { estimates, fired } = &mut self.evaluated;
        estimates.extend(self.answers.estimates.iter().map(|it| [it.value, it.left, it.right]));
        fired.extend(&self.answers.fired);
        let done = fired.len() as u64;
        Ok(ControlFlow::Continue(Progress { done, total: Some(self.total), figure: None }))
    }

    fn finish(self) -> Result<Evaluated, DeviceError> {
        Ok(self.evaluated)
    }
}
