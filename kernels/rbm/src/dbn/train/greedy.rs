//! Greedy pre-training: one layer learns the output of those below it, by contrastive divergence.

use sidestep_device::Backend;

use super::Stage;
use crate::Units;
use crate::dbn::error::Result;
use crate::dbn::settings::{Purpose, safe_share};
use crate::dbn::shuffle::Shuffle;
use crate::dbn::stack::{Stack, mean_squared_gap, rows_per_step};
use crate::dbn::{Checkpoint, Model, Rows, Tier};

/// The maximum rows that set the first biases, and that measure the progress.
const PROBE_ROWS: usize = 256;

pub(super) struct Greedy<'a> {
    rows: &'a dyn Rows,
    below: Stack,
    learner: Stack,
    /// Whether the learner has loaded all its input.
    has_all: bool,
    /// Its input for a few rows from all over the data.
    probe: Vec<f32>,
    rate_share: f32,
}

impl<'a> Greedy<'a> {
    pub fn new(
        model: &mut Model,
        rows: &'a dyn Rows,
        backend: Backend,
        max_cached: usize,
    ) -> Result<Self> {
        let (stage, settings) = (model.checkpoint.place.stage, model.checkpoint.settings);
        let mut below = Stack::new(backend, &model.layers[..stage], Vec::new())?;
        let mut lift = |values| below.up(model.input.encode(values));
        // The same on every back end, so that they start alike.
        let block = rows_per_step(&model.layers[..=stage], Backend::Cpu);
        let order = Shuffle::new(rows.count(), &mut settings.rng(Purpose::Order, stage, 0));
        let probe = lift(rows.gather(&order.at(0..PROBE_ROWS.min(block).min(rows.count())))?)?;

        let (tier, motions) = (&mut model.layers[stage], &mut model.checkpoint.motions);
        if motions.is_empty() && tier.shape.units == Units::Binary {
            match_means(tier, &probe);
        }
        let mut learner = Stack::new(backend, std::slice::from_ref(tier), std::mem::take(motions))?;
        let size = rows.count().saturating_mul(tier.shape.visible());
        let has_all = size <= max_cached;
        if has_all {
            let mut all = Vec::with_capacity(size);
            for first in (0..rows.count()).step_by(block) {
                all.extend(lift(rows.span(first..first + block)?)?);
            }
            learner.bottom().load(all)?;
        }
        let rate_share = safe_share(&tier.shape, &probe);
        Ok(Self { rows, below, learner, has_all, probe, rate_share })
    }
}

/// Sets the visible biases so that each unit is on as often as in `rows`. Otherwise the first
/// hidden units would be spent on that.
fn match_means(tier: &mut Tier, rows: &[f32]) {
    let channels = tier.shape.channels;
    let pixels = (rows.len() / channels) as f64;
    for (channel, bias) in tier.parameters.visible_bias.iter_mut().enumerate() {
        let on: f64 = rows[channel..].iter().step_by(channels).copied().map(f64::from).sum();
        // A unit that is never on here may yet be on elsewhere.
        *bias = ((on + 0.5) / (pixels - on + 0.5)).ln() as f32;
    }
}

impl Stage for Greedy<'_> {
    fn learn(&mut self, model: &Model, order: &[u32]) -> Result<f64> {
        let (Checkpoint { settings, place, .. }, layer) =
            (&model.checkpoint, self.learner.bottom());
        let mut settings = settings.of_layer(layer.shape().units, *place, self.rows.count());
        settings.rates.learning *= self.rate_share;
        if self.has_all {
            layer.train(order, &settings)?;
        } else {
            layer.load(self.below.up(model.input.encode(self.rows.gather(order)?))?)?;
            layer.train(&Vec::from_iter(0..order.len() as u32), &settings)?;
        }
        let again = layer.up(&self.probe).and_then(|hidden| layer.down(&hidden))?;
        Ok(mean_squared_gap(&self.probe, &again))
    }

    fn save(&mut self, model: &mut Model) -> Result<()> {
        let stage = model.checkpoint.place.stage;
        model.checkpoint.motions = self.learner.save(&mut model.layers[stage..])?;
        Ok(())
    }
}
