//! Training for a dense layer whose weights outgrow the cache, so that threads divide the weights
//! and not the rows of a batch.
//!
//! During training the weights are stored in blocks of hidden units. A task takes the whole batch
//! up through one block, or computes and applies that block's gradient. In the downward pass a task
//! has a band of visible units, and the batch lies along the vectors, so the weights are never
//! transposed.

use fearless_simd::Level;
use rayon::prelude::*;

use super::product::{Product, Row};
use super::transpose::{transpose, transpose_rows};
use super::units;
use crate::engine::Output;
use crate::noise::Noise;
use crate::{Parameters, Rates, Settings, Shape, Units};

/// The hidden units that a block may have. They fill whole vectors.
const WIDTHS: [usize; 3] = [48, 32, 16];
/// A task's visible units are a multiple of this, to fill whole tiles.
const TILE: usize = 8;
/// The gradient is computed for this many visible units at a time, and applied while cached.
const UNITS_PER_GRADIENT: usize = 128;

/// Each pair is the values and their velocities. The last block is padded with units that the
/// downward pass ignores.
pub(super) struct Blocks {
    sizes: Sizes,
    /// `[block][visible][width]`
    weights: [Vec<f32>; 2],
    visible_bias: [Vec<f32>; 2],
    hidden_bias: [Vec<f32>; 2],
    /// `[hidden][batch]`: the chains' states.
    states: Vec<f32>,
    /// `[visible][stride]`: the data, and then the chains' fantasies.
    visible: Vec<f32>,
    /// `[block][2 * batch][width]`: the means of the positive phase, and then minus the negative's.
    hidden: Vec<f32>,
}

#[derive(Clone, Copy)]
struct Sizes {
    shape: Shape,
    level: Level,
    width: usize,
    /// The maximum rows of a step.
    batch: usize,
    /// An odd number of cache lines, so that a column of `Blocks::visible` spreads over the cache.
    stride: usize,
}

impl Blocks {
    /// This must not depend on the number of threads, since it decides the order of sums.
    pub fn suit(shape: &Shape) -> bool {
        shape.is_dense() && shape.filters >= 128 && shape.weights() >= 1 << 14
    }

    /// For steps of up to `batch` rows. `chains` are the hidden rows of those that persist.
    pub fn new(shape: Shape, parts: [&Parameters; 2], chains: &[f32], batch: usize) -> Self {
        let Shape { channels, filters, .. } = shape;
        // Besides its units, a block costs about as much as four more.
        let time = |&width: &usize| {
            filters.div_ceil(width).div_ceil(rayon::current_num_threads()) * (width + 4)
        };
        let width = WIDTHS.into_iter().min_by_key(time).expect("there are widths");
        let (padded, stride) =
            (filters.next_multiple_of(width), (2 * batch).next_multiple_of(16) | 16);
        let in_blocks = |rows: &[f32]| {
            let mut blocks = vec![0.0; rows.len() / filters * padded];
            blocks.par_chunks_mut(rows.len() / filters * width).enumerate().for_each(
                |(index, block)| {
                    let (first, used) = (index * width, width.min(filters - index * width));
                    for (to, row) in block.chunks_mut(width).zip(rows.chunks(filters)) {
                        to[..used].copy_from_slice(&row[first..][..used]);
                    }
                },
            );
            blocks
        };
        let mut states = vec![0.0; filters * batch];
        transpose(chains, filters, &mut states, batch);
        Self {
            sizes: Sizes { shape, level: Level::new(), width, batch, stride },
            weights: parts.map(|part| in_blocks(&part.weights)),
            visible_bias: parts.map(|part| part.visible_bias.clone()),
            hidden_bias: parts.map(|part| in_blocks(&part.hidden_bias)),
            states,
            visible: vec![0.0; channels * stride],
            hidden: vec![0.0; 2 * batch * padded],
        }
    }

    /// Writes back what [`Self::new`] was given.
    pub fn finish(self, parts: [&mut Parameters; 2], chains: &mut [f32]) {
        let Sizes { shape: Shape { channels, filters, .. }, width, batch, .. } = self.sizes;
        for (index, part) in parts.into_iter().enumerate() {
            part.weights.par_chunks_mut(filters).enumerate().for_each(|(unit, row)| {
                for (to, block) in
                    row.chunks_mut(width).zip(self.weights[index].chunks(channels * width))
                {
                    to.copy_from_slice(&block[unit * width..][..to.len()]);
                }
            });
            part.visible_bias.copy_from_slice(&self.visible_bias[index]);
            part.hidden_bias.copy_from_slice(&self.hidden_bias[index][..filters]);
        }
        transpose(&self.states, batch, chains, filters);
    }

    /// Takes the step for a `batch` of `rows`.
    pub fn step(&mut self, rows: &[f32], batch: &[u32], settings: &Settings, step: u64) {
        let Sizes { shape: Shape { channels, .. }, width, stride, .. } = self.sizes;
        let (sizes, count) = (self.sizes, batch.len());
        let noise = |sweeps| Noise::for_hidden(settings.seed, step, sweeps);
        let data = Row::all(batch.iter().map(|&row| row as usize * channels), width);
        let along =
            |stride: usize| (0..channels).map(|unit| (unit * stride) as u32).collect::<Vec<_>>();
        let (along_row, along_column) = (along(1), along(stride));
        self.for_each_block(|mut block, _| {
            block.up(sizes, 0, rows, &data, &along_row);
            if !settings.persistent {
                block.sample(sizes, 0, count, noise(0));
            }
        });
        let fantasies = Row::all(count..2 * count, width);
        for sweep in 0..settings.gibbs_steps {
            let is_last = sweep + 1 == settings.gibbs_steps;
            let samples =
                settings.sample_visible.then(|| Noise::for_visible(settings.seed, step, sweep));
            self.down(count, samples, is_last.then_some((rows, &data, &settings.rates)));
            self.for_each_block(|mut block, visible| {
                block.up(sizes, count, visible, &fantasies, &along_column);
                if settings.persistent || !is_last {
                    block.sample(sizes, count, count, noise(sweep + 1));
                }
                if is_last {
                    block.ascend(sizes, visible, count, settings.rates);
                }
            });
        }
    }

    fn for_each_block(&mut self, work: impl Fn(Block, &[f32]) + Sync) {
        let Sizes { shape, width, batch, .. } = self.sizes;
        let [weights, biases] = [(&mut self.weights, shape.channels), (&mut self.hidden_bias, 1)]
            .map(|([values, velocities], rows)| {
                values.par_chunks_mut(rows * width).zip(velocities.par_chunks_mut(rows * width))
            });
        let (states, hidden) = (
            self.states.par_chunks_mut(width * batch),
            self.hidden.par_chunks_mut(2 * batch * width),
        );
        let blocks = (weights, biases, states, hidden).into_par_iter().with_max_len(1).enumerate();
        blocks.for_each(|(index, (weights, biases, states, hidden))| {
            work(Block { first: index * width, weights, biases, states, hidden }, &self.visible);
        });
    }

    /// Computes the fantasies of `count` chains. After the last sweep it is given the data, which
    /// it stores beside them, and then it updates the visible biases.
    fn down(
        &mut self,
        count: usize,
        samples: Option<Noise>,
        last: Option<(&[f32], &[Row], &Rates)>,
    ) {
        let Sizes { shape, level, width, batch, stride } = self.sizes;
        let Shape { channels, filters, units, .. } = shape;
        let band = channels.div_ceil(rayon::current_num_threads()).next_multiple_of(TILE);
        let weight = |unit: usize| (unit / width * channels * width + unit % width) as u32;
        let (terms, left): (Vec<u32>, _) = ((0..filters).map(weight).collect(), &self.weights[0]);
        let [biases, velocities] = self.visible_bias.each_mut().map(|it| it.par_chunks_mut(band));
        let bands =
            (self.visible.par_chunks_mut(band * stride), biases, velocities).into_par_iter();
        bands.enumerate().for_each(|(index, (visible, biases, velocities))| {
            let first = index * band;
            for (line, &bias) in visible.chunks_mut(stride).zip(&*biases) {
                line[count..][..batch].fill(bias);
            }
            let rows = &Row::all((first..).take(biases.len()).map(|unit| unit * width), stride);
            Product { left, rows, terms: &terms, right: &self.states, columns: batch, scale: 1.0 }
                .add_to(&mut visible[count..]);
            for (unit, line) in (first..).zip(visible.chunks_mut(stride)) {
                let fantasies = &mut line[count..2 * count];
                units::finish(level, fantasies, units, Output::Mean);
                if let Some(noise) = samples {
                    units::sample(level, fantasies, [unit, channels], units, noise);
                }
            }
            let Some((rows, data, rates)) = last else { return };
            transpose_rows(count, |row| &rows[data[row].from + first..], visible, stride);
            let gap = |line: &[f32]| units::mean_gap(&line[..count], &line[count..2 * count]);
            let mut gradients: Vec<f32> = visible.chunks(stride).map(gap).collect();
            units::ascend(level, biases, velocities, &mut gradients, rates.for_biases());
        });
    }
}

/// The hidden units from `first` on.
struct Block<'a> {
    first: usize,
    weights: (&'a mut [f32], &'a mut [f32]),
    biases: (&'a mut [f32], &'a mut [f32]),
    states: &'a mut [f32],
    hidden: &'a mut [f32],
}

impl Block<'_> {
    /// Finds the means of its hidden rows from `top` on.
    fn up(&mut self, sizes: Sizes, top: usize, left: &[f32], rows: &[Row], terms: &[u32]) {
        let Sizes { level, width: columns, .. } = sizes;
        let means = &mut self.hidden[top * columns..][..rows.len() * columns];
        units::begin(means, columns, self.biases.0, Output::Mean);
        Product { left, rows, terms, right: self.weights.0, columns, scale: 1.0 }.add_to(means);
        units::finish(level, means, Units::Binary, Output::Mean);
    }

    /// Moves the first `count` chains to samples of its hidden rows from `top` on.
    fn sample(&mut self, sizes: Sizes, top: usize, count: usize, noise: Noise) {
        let Sizes { shape, level, width, batch, .. } = sizes;
        transpose(&self.hidden[top * width..][..count * width], width, self.states, batch);
        for (unit, states) in (self.first..).zip(self.states.chunks_mut(batch)) {
            units::sample(level, &mut states[..count], [unit, shape.filters], Units::Binary, noise);
        }
    }

    fn ascend(self, sizes: Sizes, visible: &[f32], count: usize, rates: Rates) {
        let (Sizes { level, width: columns, stride, .. }, scale) = (sizes, 1.0 / count as f32);
        let right = &mut self.hidden[..2 * count * columns];
        right[count * columns..].iter_mut().for_each(|mean| *mean = -*mean);
        let mut gradients = units::column_sums(level, &[(scale, right)], columns);
        units::ascend(level, self.biases.0, self.biases.1, &mut gradients, rates.for_biases());

        let (terms, length): (Vec<u32>, _) =
            ((0..2 * count as u32).collect(), UNITS_PER_GRADIENT * columns);
        let rows = Row::all((0..UNITS_PER_GRADIENT).map(|unit| unit * stride), columns);
        gradients.resize(length, 0.0);
        let parts = self.weights.0.chunks_mut(length).zip(self.weights.1.chunks_mut(length));
        for ((weights, velocities), left) in parts.zip(visible.chunks(UNITS_PER_GRADIENT * stride))
        {
            let rows = &rows[..weights.len() / columns];
            Product { left, rows, terms: &terms, right, columns, scale }.add_to(&mut gradients);
            units::ascend(level, weights, velocities, &mut gradients, rates);
        }
    }
}
