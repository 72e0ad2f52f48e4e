//! Fine-tuning: back-propagation through the whole stack, from a softmax over the labels.

use std::collections::BTreeSet;
use std::sync::Arc;

use sidestep_device::Backend;

use super::Stage;
use crate::Parameters;
use crate::dbn::error::Result;
use crate::dbn::rows::digest;
use crate::dbn::stack::Stack;
use crate::dbn::{Classifier, DbnError, Model, Rows, Tier};

pub(super) struct Labels {
    /// The distinct labels, in order.
    pub classes: Vec<i32>,
    /// Each row's index among those.
    indices: Arc<[u32]>,
}

impl Labels {
    pub fn new(labels: &[i32], rows: usize, model: &Model) -> Result<Self> {
        if labels.len() != rows {
            return Err(DbnError::Labels { rows, labels: labels.len() });
        }
        let classes = Vec::from_iter(BTreeSet::from_iter(labels.iter().copied()));
        if !(2..=Classifier::MAX_CLASSES).contains(&classes.len()) {
            return Err(DbnError::Classes(classes.len()));
        }
        // A softmax that is too large is better refused before the pre-training than after it.
        Model::shapes(&model.input, &model.designs(), Some(classes.len()))?;
        let index = |label: &i32| classes.partition_point(|class| class < label) as u32;
        Ok(Self { indices: labels.iter().map(index).collect(), classes })
    }

    pub fn digest(&self, so_far: u64) -> u64 {
        digest(so_far, self.indices.iter().copied())
    }

    /// The model's layers, under a softmax that finds every class as likely as the others.
    pub fn first_classifier(&self, model: &Model) -> Result<Classifier> {
        let shapes = Model::shapes(&model.input, &model.designs(), Some(self.classes.len()))?;
        let shape = shapes[model.layers.len()];
        let head = Tier { shape, pool: 1, parameters: Parameters::zeros(&shape) };
        let layers = model.layers.iter().cloned().chain([head]).collect();
        Ok(Classifier { classes: self.classes.clone(), layers })
    }
}

pub(super) struct FineTuning<'a> {
    rows: &'a dyn Rows,
    classes: Arc<[u32]>,
    stack: Stack,
}

impl<'a> FineTuning<'a> {
    pub fn new(
        model: &mut Model,
        rows: &'a dyn Rows,
        labels: &Labels,
        backend: Backend,
    ) -> Result<Self> {
        let motions = std::mem::take(&mut model.checkpoint.motions);
        let stack = Stack::new(backend, model.learning(), motions)?;
        Ok(Self { rows, classes: labels.indices.clone(), stack })
    }
}

impl Stage for FineTuning<'_> {
    fn learn(&mut self, model: &Model, order: &[u32]) -> Result<f64> {
        let (settings, epoch) = (model.checkpoint.settings, model.checkpoint.place.epoch);
        let (rates, mut loss) = (settings.fine_rates(epoch, self.rows.count()), 0.0);
        for batch in order.chunks(settings.batch) {
            let visible = model.input.encode(self.rows.gather(batch)?);
            let classes: Vec<u32> = batch.iter().map(|&row| self.classes[row as usize]).collect();
            loss += self.stack.descend(visible, &classes, &rates)?;
        }
        Ok(loss / order.len() as f64)
    }

    fn save(&mut self, model: &mut Model) -> Result<()> {
        let classifier = model.classifier.as_mut().expect("fine-tuning began by making it");
        model.checkpoint.motions = self.stack.save(&mut classifier.layers)?;
        Ok(())
    }
}
