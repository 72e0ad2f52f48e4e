//! The training itself, which opens no file, and so can run on a daemon.

use std::ops::ControlFlow;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sidestep_data::Dataset;
use sidestep_data::report::brief;
use sidestep_device::{Backend, Progress, Workload};
use sidestep_rbm::dbn::{Matrix, Model, Rows, Trained, Training, sensors};

use crate::flags::Common;
use crate::jobs::{Job, Watch};

#[derive(Serialize, Deserialize)]
pub enum Data {
    Rows { rows: Dataset, labels: Option<Vec<i32>> },
    Scans(Matrix),
}

impl Data {
    pub fn rows(&self) -> &dyn Rows {
        match self {
            Self::Rows { rows, .. } => rows,
            Self::Scans(scans) => scans,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct TrainJob {
    pub model: Model,
    pub data: Data,
    pub seconds: Option<f32>,
}

impl Job for TrainJob {
    const KIND: &str = "rbm-train/2";
    type Output = Trained;

    fn run(self, common: &Common, watch: Watch) -> Result<(Trained, Backend)> {
        let Self { model, data, seconds } = self;
        model.check()?;
        let backend = common.backend(Training::cpu_time(&model, data.rows().count()));
        let (layers, epochs) = (model.layers.len() as u64, u64::from(model.epochs(0)));
        let (rows, began, mut is_first) = (data.rows().count() as u64, Instant::now(), true);
        let watch = |progress: Progress| {
            let epoch = progress.done.saturating_sub(1) / rows;
            let figure = progress.figure.map(brief).unwrap_or_default();
            let note = match epoch.checked_sub(layers * epochs) {
                Some(epoch) => format!("fine-tuning, epoch {}: loss {figure}", epoch + 1),
                None => format!(
                    "layer {}, epoch {}: error {figure}",
                    epoch / epochs + 1,
                    epoch % epochs + 1
                ),
            };
            watch(progress, &note)?;
            // Ctrl-C is caught from the first report on.
            if std::mem::take(&mut is_first) {
                log::info!("training on {backend}; Ctrl-C keeps the model so far");
            }
            let is_late = seconds.is_some_and(|seconds| began.elapsed().as_secs_f32() >= seconds);
            if is_late { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let trained = match &data {
            Data::Rows { rows, labels } => {
                Training::new(model, rows, labels.as_deref(), backend)?.run(watch)
            }
            Data::Scans(scans) => sensors::learn(model, scans, backend, watch),
        };
        Ok((trained?, backend))
    }
}
