//! The job that programs may submit: a whole table, with every column of its answers.

use std::ops::ControlFlow;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sidestep_device::Progress;
use sidestep_formats::rules_as_toml;
use sidestep_fuzzy::{Answers, Backend, RuleBase};

use super::{engine, rows_a_batch};

/// Rules, and rows for them. `docs/reference/jobs.md` publishes this layout, and that of [`Evaluated`].
#[derive(Serialize, Deserialize)]
pub struct Evaluation {
    #[serde(with = "rules_as_toml")]
    rules: RuleBase,
    rows: Vec<f32>,
}

/// The answers to an [`Evaluation`].
#[derive(Default, Serialize, Deserialize)]
pub struct Evaluated {
    /// The value and the ends of its interval, for each output of each row.
    estimates: Vec<[f32; 3]>,
    fired: Vec<u32>,
}

impl Evaluation {
    /// Evaluates batch after batch, until `watch` breaks.
    pub fn evaluate(
        &self,
        backend: Option<Backend>,
        mut watch: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<(Evaluated, Backend)> {
        let Self { rules, rows } = self;
        let inputs = rules.inputs().len();
        ensure!(rows.len() % inputs == 0, "{} numbers are not rows of {inputs}", rows.len());
        let total = (rows.len() / inputs) as u64;
        let mut engine = engine(rules, total, backend)?.propagating_nan();
        let (mut answers, mut all) = (Answers::default(), Evaluated::default());
        for batch in rows.chunks(rows_a_batch(rules) * inputs) {
            engine.evaluate(batch, &mut answers)?;
            all.estimates.extend(answers.estimates.iter().map(|it| [it.value, it.left, it.right]));
            all.fired.extend(&answers.fired);
            let done = all.fired.len() as u64;
            if watch(Progress { done, total: Some(total), figure: None }).is_break() {
                break;
            }
        }
        Ok((all, engine.backend()))
    }
}
