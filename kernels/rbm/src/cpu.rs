//! The cpu back end. A step has two parallel phases: each thread first runs the whole Gibbs chain
//! for a band of the batch's rows, and then computes and applies the gradient for a band of the
//! weights. Large dense layers are trained in [`Blocks`] instead.

mod blocks;
mod fourier;
mod lanes;
mod links;
mod model;
mod product;
mod transpose;
mod units;

use std::mem::take;

use rayon::prelude::*;

use self::blocks::Blocks;
use self::fourier::Fourier;
use self::links::Phase;
pub use self::links::patch_offsets;
use self::model::Model;
use crate::engine::{Engine, Output, Result};
use crate::noise::Noise;
use crate::{Parameters, Rates, Settings, Shape, State, Units};

/// The runs in a band. About this many amortise packing the weights. More would crowd the cache.
const RUNS_PER_BAND: usize = 192;
/// A band of the weights has a multiple of this many taps, which fill whole tiles.
const TAPS: usize = 8;

pub(crate) struct Cpu {
    model: Model,
    velocity: Parameters,
    /// The weights' gradient. It is zero between steps.
    gradient: Vec<f32>,
    chains: Vec<f32>,
    steps: u64,
    rows: Vec<f32>,
    /// The visible and hidden rows of the positive phase, and those of the negative.
    scratch: [Vec<f32>; 4],
}

impl Cpu {
    pub fn new(shape: Shape, state: State) -> Self {
        Self::with_down_method(shape, state, Fourier::is_quicker(&shape))
    }

    fn with_down_method(shape: Shape, state: State, by_fft: bool) -> Self {
        let State { parameters, velocity, chains, steps } = state;
        let (model, gradient) = (Model::new(shape, parameters, by_fft), vec![0.0; shape.weights()]);
        Self { model, velocity, gradient, chains, steps, rows: Vec::new(), scratch: <_>::default() }
    }

    /// The rows of a band, out of `rows` in all.
    fn band(&self, rows: usize) -> usize {
        let most = RUNS_PER_BAND.div_ceil(self.model.shape.hidden_width());
        rows.div_ceil(rows.div_ceil(most).next_multiple_of(rayon::current_num_threads()))
    }

    /// Rows of `to` values from `rows` of `from` values.
    fn in_bands(
        &self,
        rows: &[f32],
        [from, to]: [usize; 2],
        pass: impl Fn(&[f32], &mut [f32]) + Sync,
    ) -> Vec<f32> {
        let (mut results, band) = (vec![0.0; rows.len() / from * to], self.band(rows.len() / from));
        let bands = rows.par_chunks(band * from).zip(results.par_chunks_mut(band * to));
        bands.for_each(|(rows, results)| pass(rows, results));
        results
    }

    fn step(&mut self, batch: &[u32], settings: &Settings) {
        let (shape, band, mut scratch) =
            (self.model.shape, self.band(batch.len()), take(&mut self.scratch));
        for (rows, columns) in scratch.iter_mut().zip([shape.visible(), shape.hidden()].repeat(2)) {
            rows.resize(batch.len() * columns, 0.0);
        }
        let [data, positive, fantasy, negative] = &mut scratch;
        let (visible, hidden) = (band * shape.visible(), band * shape.hidden());
        let mut chains = self.chains.chunks_mut(hidden).filter(|_| settings.persistent);
        let phases = data.chunks_mut(visible).zip(positive.chunks_mut(hidden));
        let phases = phases.zip(fantasy.chunks_mut(visible).zip(negative.chunks_mut(hidden)));
        let bands = phases.enumerate().map(|(index, ((data, positive), (fantasy, negative)))| {
            Band { first: index * band, data, positive, fantasy, negative, chains: chains.next() }
        });
        let model = self.model.ready();
        bands.collect::<Vec<_>>().into_par_iter().for_each(|band| {
            for (row, &index) in band.data.chunks_mut(shape.visible()).zip(&batch[band.first..]) {
                row.copy_from_slice(&self.rows[index as usize * row.len()..][..row.len()]);
            }
            band.run(model, settings, self.steps);
        });

        let scale = 1.0 / (batch.len() * shape.positions()) as f32;
        let phases = [
            Phase { scale, visible: data, hidden: positive },
            Phase { scale: -scale, visible: fantasy, hidden: negative },
        ];
        self.ascend(&phases, &settings.rates, true);
        (self.scratch, self.steps) = (scratch, self.steps.wrapping_add(1));
    }

    fn ascend(&mut self, phases: &[Phase], rates: &Rates, moves_visible_bias: bool) {
        let (shape, level) = (self.model.shape, self.model.level);
        let ((parameters, links), velocity) = (self.model.edit(), &mut self.velocity);
        let corners = links.corners(phases[0].visible.len() / shape.visible());
        let taps = shape.patch().div_ceil(rayon::current_num_threads()).next_multiple_of(TAPS);
        let [weights, velocities, gradients] =
            [&mut parameters.weights, &mut velocity.weights, &mut self.gradient]
                .map(|values| values.par_chunks_mut(taps * shape.filters));
        let ascend_weights = || {
            let bands = (weights, velocities, gradients).into_par_iter().enumerate();
            bands.for_each(|(band, (weights, velocities, gradients))| {
                phases
                    .iter()
                    .for_each(|it| links.add_gradient(it, &corners, band * taps, gradients));
                units::ascend(level, weights, velocities, gradients, *rates);
            });
        };
        let ascend_biases = |biases: &mut [f32], velocities, sides: Vec<(f32, &[f32])>| {
            let mut gradients = units::column_sums(level, &sides, biases.len());
            units::ascend(level, biases, velocities, &mut gradients, rates.for_biases());
        };
        rayon::join(ascend_weights, || {
            let hidden = phases.iter().map(|it| (it.scale, it.hidden)).collect();
            ascend_biases(&mut parameters.hidden_bias, &mut velocity.hidden_bias, hidden);
            if moves_visible_bias {
                let visible = phases.iter().map(|it| (it.scale, it.visible)).collect();
                ascend_biases(&mut parameters.visible_bias, &mut velocity.visible_bias, visible);
            }
        });
    }

    fn train_in_blocks(&mut self, order: &[u32], settings: &Settings) {
        let (shape, most) = (self.model.shape, settings.batch.min(order.len()));
        let chains = &mut self.chains[..if settings.persistent { most * shape.filters } else { 0 }];
        let mut blocks =
            Blocks::new(shape, [self.model.parameters(), &self.velocity], chains, most);
        for batch in order.chunks(most) {
            blocks.step(&self.rows, batch, settings, self.steps);
            self.steps = self.steps.wrapping_add(1);
        }
        blocks.finish([self.model.edit().0, &mut self.velocity], chains);
    }
}

/// Some rows of a batch, from `first` on.
struct Band<'a> {
    first: usize,
    data: &'a mut [f32],
    positive: &'a mut [f32],
    fantasy: &'a mut [f32],
    negative: &'a mut [f32],
    /// Their persistent chains, and perhaps more.
    chains: Option<&'a mut [f32]>,
}

impl Band<'_> {
    /// Runs the Gibbs chain from the data, to fill in the rest.
    fn run(self, model: &Model, settings: &Settings, step: u64) {
        let (Self { first, data, positive, fantasy, negative, chains }, seed) =
            (self, settings.seed);
        let (shape, chains) = (&model.shape, chains.map(|chains| &mut chains[..positive.len()]));
        let sample_hidden = |values: &mut [f32], sweeps| {
            let noise = Noise::for_hidden(seed, step, sweeps);
            units::sample(model.level, values, [first * shape.hidden(), 1], Units::Binary, noise);
        };
        model.up(data, positive, Output::Mean);
        negative.copy_from_slice(chains.as_deref().unwrap_or(positive));
        for sweep in 0..settings.gibbs_steps {
            if sweep > 0 || chains.is_none() {
                sample_hidden(negative, sweep);
            }
            model.down(negative, fantasy, Output::Mean);
            if settings.sample_visible {
                let noise = Noise::for_visible(seed, step, sweep);
                let which = [first * shape.visible(), 1];
                units::sample(model.level, fantasy, which, shape.units, noise);
            }
            model.up(fantasy, negative, Output::Mean);
        }
        if let Some(chains) = chains {
            chains.copy_from_slice(negative);
            sample_hidden(chains, settings.gibbs_steps);
        }
    }
}

impl Engine for Cpu {
    fn load(&mut self, rows: Vec<f32>) -> Result<()> {
        self.rows = rows;
        Ok(())
    }

    fn train(&mut self, order: &[u32], settings: &Settings) -> Result<()> {
        if settings.persistent {
            self.chains.resize(settings.batch * self.model.shape.hidden(), 0.0);
        }
        // Within the thread pool, a step's tasks start without waking it.
        rayon::scope(|_| {
            if Blocks::suit(&self.model.shape) {
                self.train_in_blocks(order, settings);
            } else {
                order.chunks(settings.batch).for_each(|batch| self.step(batch, settings));
            }
        });
        Ok(())
    }

    fn up(&mut self, visible: &[f32], output: Output) -> Result<Vec<f32>> {
        let sides = [self.model.shape.visible(), self.model.shape.hidden()];
        Ok(self.in_bands(visible, sides, |from, to| self.model.up(from, to, output)))
    }

    fn down(&mut self, hidden: &[f32], output: Output) -> Result<Vec<f32>> {
        let sides = [self.model.shape.hidden(), self.model.shape.visible()];
        self.model.ready();
        Ok(self.in_bands(hidden, sides, |from, to| self.model.down(from, to, output)))
    }

    fn descend(&mut self, visible: &[f32], deltas: &[f32], rates: &Rates) -> Result<()> {
        self.ascend(&[Phase { scale: -1.0, visible, hidden: deltas }], rates, false);
        Ok(())
    }

    fn state(&mut self) -> Result<State> {
        Ok(State {
            parameters: self.model.parameters().clone(),
            velocity: self.velocity.clone(),
            chains: self.chains.clone(),
            steps: self.steps,
        })
    }
}

/// The cpu back end's hidden-to-visible pass with its method forced, for benchmarks.
pub struct FullConvolution(Cpu);

impl FullConvolution {
    /// Convolves by FFT, or else directly.
    pub fn new(shape: Shape, state: State, by_fft: bool) -> Self {
        Self(Cpu::with_down_method(shape, state, by_fft))
    }

    /// Whether the back end would choose the FFT for this shape.
    pub fn prefers_fft(&self) -> bool {
        Fourier::is_quicker(&self.0.model.shape)
    }

    /// The visible units' weighted sums, for whole rows of `hidden` units.
    pub fn run(&mut self, hidden: &[f32]) -> Result<Vec<f32>> {
        self.0.down(hidden, Output::Sum)
    }
}
