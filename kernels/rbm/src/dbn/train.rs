//! Training from its first layer to its last epoch of fine-tuning, in bounded steps.
//!
//! Each layer in turn learns the probabilities that those below it give. With labels, a copy of
//! the stack is then fine-tuned. All that is random follows from the seed and the [`Place`].

mod fine;
mod greedy;

use std::ops::ControlFlow;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sidestep_device::{Backend, Progress, Workload};

use self::fine::{FineTuning, Labels};
use self::greedy::Greedy;
use crate::dbn::error::Result;
use crate::dbn::settings::Purpose;
use crate::dbn::shuffle::Shuffle;
use crate::dbn::stack::rows_per_step;
use crate::dbn::{DbnError, Model, Place, Rows};

/// A layer caches its whole input up to this many values. Otherwise each step's is read, and passed
/// through the layers below, again in every epoch.
const MAX_CACHED: usize = 1 << 26;

/// What training gives, also if it is ended early.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trained {
    /// The model so far.
    pub model: Model,
    /// Whether nothing is left to do.
    pub is_complete: bool,
    /// The last figure of its progress.
    pub figure: Option<f64>,
}

/// The part of training that changes one layer, or fine-tunes them all.
trait Stage {
    /// Learns from the rows with these indices, and returns the figure that it tries to lower.
    fn learn(&mut self, model: &Model, order: &[u32]) -> Result<f64>;

    /// Saves what it has learnt, and what it needs to resume, in `model`.
    fn save(&mut self, model: &mut Model) -> Result<()>;
}

/// Training that is under way. Its progress is in rows. Its figure is a layer's mean squared error
/// in reconstructing some of its input, and then the cross-entropy of fine-tuning.
pub struct Training<'a> {
    model: Model,
    rows: &'a dyn Rows,
    labels: Option<Labels>,
    digest: u64,
    backend: Backend,
    pub(crate) max_cached: usize,
    stage: Option<Box<dyn Stage + 'a>>,
    figure: Option<f64>,
}

impl<'a> Training<'a> {
    /// Resumes from the checkpoint of `model`. A stage that has begun needs the same data.
    pub fn new(
        model: Model,
        rows: &'a dyn Rows,
        labels: Option<&[i32]>,
        backend: Backend,
    ) -> Result<Self> {
        model.check()?;
        rows.check(model.input.columns())?;
        let labels = labels.map(|labels| Labels::new(labels, rows.count(), &model)).transpose()?;
        let digest = rows.digest()?;
        let (max_cached, stage, figure) = (MAX_CACHED, None, None);
        let training = Self { model, rows, labels, digest, backend, max_cached, stage, figure };
        let (model, checkpoint) = (&training.model, &training.model.checkpoint);
        let is_under_way = !checkpoint.motions.is_empty() && !model.is_trained();
        let is_other = is_under_way && checkpoint.digest != training.stage_digest();
        let are_other_classes = match (&model.classifier, &training.labels) {
            (Some(classifier), Some(labels)) => classifier.classes != labels.classes,
            (Some(_), None) => !model.is_trained(),
            (None, _) => false,
        };
        if is_other
            || are_other_classes
            || !model.is_trained() && checkpoint.place.row >= rows.count()
        {
            return Err(DbnError::OtherData);
        }
        Ok(training)
    }

    /// Roughly how long the processor would take to pre-train what is left of `model`.
    pub fn cpu_time(model: &Model, rows: usize) -> Duration {
        let (place, settings) = (model.checkpoint.place, model.checkpoint.settings);
        let sweeps = u64::from(settings.epochs).saturating_mul(settings.gibbs_steps.into());
        let times = model.layers.iter().skip(place.stage);
        let times = times.map(|tier| tier.shape.training_time(sweeps.saturating_mul(rows as u64)));
        times.fold(Duration::ZERO, Duration::saturating_add)
    }

    fn place(&self) -> Place {
        self.model.checkpoint.place
    }

    fn stages(&self) -> usize {
        self.model.layers.len() + usize::from(self.labels.is_some())
    }

    fn is_complete(&self) -> bool {
        self.model.is_stage_over() && self.place().stage + 1 >= self.stages()
    }

    fn stage_digest(&self) -> u64 {
        let labels = self.labels.as_ref().filter(|_| self.model.classifier.is_some());
        labels.map_or(self.digest, |labels| labels.digest(self.digest))
    }

    fn save_stage(&mut self) -> Result<()> {
        let Some(mut stage) = self.stage.take() else { return Ok(()) };
        stage.save(&mut self.model)?;
        let is_finite = self.model.learning().iter().all(|tier| tier.parameters.is_finite());
        if is_finite { Ok(()) } else { Err(DbnError::Diverged) }
    }

    /// The last stage is never left, so that it can be given more epochs later.
    fn next_stage(&mut self) -> Result<()> {
        self.save_stage()?;
        let checkpoint = &mut self.model.checkpoint;
        checkpoint.place = Place { stage: checkpoint.place.stage + 1, ..Place::default() };
        checkpoint.motions.clear();
        if let Some(labels) = &self.labels
            && checkpoint.place.stage == self.model.layers.len()
        {
            self.model.classifier = Some(labels.first_classifier(&self.model)?);
        }
        Ok(())
    }

    fn open_stage(&mut self) -> Result<Box<dyn Stage + 'a>> {
        self.model.checkpoint.digest = self.stage_digest();
        let Self { model, rows, backend, .. } = self;
        Ok(match self.labels.as_ref().filter(|_| model.classifier.is_some()) {
            Some(labels) => Box::new(FineTuning::new(model, *rows, labels, *backend)?),
            None => Box::new(Greedy::new(model, *rows, *backend, self.max_cached)?),
        })
    }

    /// The rows of the next step: whole batches, or the rest of the epoch.
    fn next_rows(&self) -> Vec<u32> {
        let (Place { stage, epoch, row }, settings) =
            (self.place(), self.model.checkpoint.settings);
        let tiers = self.model.layers.get(..=stage).unwrap_or(self.model.learning());
        let length = rows_per_step(tiers, self.backend) / settings.gibbs_steps as usize;
        let end = row + length.max(1).next_multiple_of(settings.batch);
        let rng = &mut settings.rng(Purpose::Order, stage, epoch);
        Shuffle::new(self.rows.count(), rng).at(row..end.min(self.rows.count()))
    }

    fn progress(&self) -> Progress {
        let Place { stage, epoch, row } = self.place();
        let epochs = |stages| (0..stages).map(|it| u64::from(self.model.epochs(it))).sum::<u64>();
        let rows = |epochs: u64| epochs.saturating_mul(self.rows.count() as u64);
        let done = rows(epochs(stage) + u64::from(epoch)).saturating_add(row as u64);
        Progress { done, total: Some(rows(epochs(self.stages()))), figure: self.figure }
    }
}

impl Workload<DbnError> for Training<'_> {
    type Output = Trained;

    fn step(&mut self) -> Result<ControlFlow<(), Progress>> {
        while self.model.is_stage_over() {
            if self.is_complete() {
                return Ok(ControlFlow::Break(()));
            }
            self.next_stage()?;
        }
        let (stage, order) =
            (self.stage.take().map_or_else(|| self.open_stage(), Ok)?, self.next_rows());
        let figure = self.stage.insert(stage).learn(&self.model, &order)?;
        if !figure.is_finite() {
            return Err(DbnError::Diverged);
        }
        self.figure = Some(figure);
        let place = &mut self.model.checkpoint.place;
        place.row += order.len();
        if place.row == self.rows.count() {
            (place.epoch, place.row) = (place.epoch + 1, 0);
        }
        Ok(ControlFlow::Continue(self.progress()))
    }

    fn finish(mut self) -> Result<Trained> {
        self.save_stage()?;
        Ok(Trained { is_complete: self.is_complete(), figure: self.figure, model: self.model })
    }
}
