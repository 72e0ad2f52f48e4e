//! The full convolution by FFT, which is faster where there are few channels.
//!
//! Two filters share each complex transform: the real part of (g + ih) ∗ (v − iw) is g ∗ v + h ∗ w.

use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use rustfft::num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::lanes;
use super::transpose::transpose;
use crate::Shape;

const ZERO: Complex32 = Complex32::ZERO;

pub(super) struct Fourier {
    shape: Shape,
    level: Level,
    /// Along a row and along a column of the padded image.
    along: [Arc<dyn Fft<f32>>; 2],
    /// The weights' spectra, for each pair of filters and then each channel.
    spectra: Vec<Complex32>,
}

/// One thread's buffers.
struct Buffers {
    image: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

/// The smallest length from `length` on that is a power of two, or three times one.
fn padded(length: usize) -> usize {
    length.next_power_of_two().min(3 * length.div_ceil(3).next_power_of_two())
}

impl Fourier {
    /// Whether it should beat the direct sum. The costs are fitted to `sidestep bench rbm`.
    pub fn is_quicker(shape: &Shape) -> bool {
        let (pairs, channels) = (shape.filters.div_ceil(2) as f64, shape.channels as f64);
        let points = (padded(shape.height) * padded(shape.width)) as f64;
        let by_fft = points * (8.0 * points.log2() * (pairs + channels) + 16.0 * pairs * channels);
        let vectors = shape.filter_height * shape.run().div_ceil(lanes::widest()) * shape.filters;
        // Each run is added to the image separately, and stalls on the one that it overlaps.
        let runs = shape.height * shape.hidden_width();
        let direct = 8.0 * shape.positions() as f64 * vectors as f64 + 1500.0 * runs as f64;
        let spectra_fit = points * pairs * channels <= Shape::MAX_VALUES as f64;
        spectra_fit && by_fft < direct
    }

    pub fn new(shape: Shape, level: Level) -> Self {
        let mut planner = FftPlanner::new();
        let along = [shape.width, shape.height].map(|side| planner.plan_fft_forward(padded(side)));
        Self { shape, level, along, spectra: Vec::new() }
    }

    fn points(&self) -> usize {
        self.along[0].len() * self.along[1].len()
    }

    fn buffers(&self) -> Buffers {
        let [first, second] = self.along.each_ref().map(|fft| fft.get_inplace_scratch_len());
        Buffers { image: vec![ZERO; self.points()], scratch: vec![ZERO; first.max(second)] }
    }

    /// The `spectrum`, column by column, of an image that is zero beyond `height` and `width`.
    fn transform(
        &self,
        [height, width]: [usize; 2],
        pixel: impl Fn(usize) -> Complex32,
        spectrum: &mut [Complex32],
        Buffers { image, scratch }: &mut Buffers,
    ) {
        let [across, down] = &self.along;
        let image = &mut image[..height * across.len()];
        for (y, row) in image.chunks_exact_mut(across.len()).enumerate() {
            (y * width..).zip(&mut row[..width]).for_each(|(at, value)| *value = pixel(at));
            row[width..].fill(ZERO);
        }
        across.process_with_scratch(image, scratch);
        spectrum.fill(ZERO);
        transpose(image, across.len(), spectrum, down.len());
        down.process_with_scratch(spectrum, scratch);
    }

    pub fn set_weights(&mut self, weights: &[f32]) {
        let Shape { channels, filter_height, filter_width, filters, .. } = self.shape;
        let (points, mut spectra) = (self.points(), std::mem::take(&mut self.spectra));
        spectra.resize(filters.div_ceil(2) * channels * points, ZERO);
        let spectrum = |buffers: &mut Buffers, (index, spectrum): (usize, &mut [Complex32])| {
            let (pair, channel) = (index / channels, index % channels);
            let pixel = |at: usize| {
                let weights = &weights[(at * channels + channel) * filters..][..filters];
                // rustfft leaves the scale of an inverse to its caller.
                two_of(weights, pair).conj() / points as f32
            };
            self.transform([filter_height, filter_width], pixel, spectrum, buffers);
        };
        spectra.par_chunks_mut(points).enumerate().for_each_init(|| self.buffers(), spectrum);
        self.spectra = spectra;
    }

    pub fn add_down(&self, hidden: &[f32], visible: &mut [f32]) {
        let (shape @ Shape { channels, filters, .. }, points) = (self.shape, self.points());
        let (mut buffers, mut spectrum) = (self.buffers(), vec![ZERO; points]);
        let mut sums = vec![ZERO; channels * points];
        for (hidden, visible) in
            hidden.chunks(shape.hidden()).zip(visible.chunks_mut(shape.visible()))
        {
            sums.fill(ZERO);
            for (pair, weights) in self.spectra.chunks(channels * points).enumerate() {
                let pixel = |at: usize| two_of(&hidden[at * filters..][..filters], pair);
                let size = [shape.hidden_height(), shape.hidden_width()];
                self.transform(size, pixel, &mut spectrum, &mut buffers);
                for (sums, weights) in sums.chunks_mut(points).zip(weights.chunks(points)) {
                    dispatch!(self.level, _ => {
                        for ((sum, weight), value) in sums.iter_mut().zip(weights).zip(&spectrum) {
                            *sum += (weight * value).conj();
                        }
                    });
                }
            }
            for (channel, sums) in sums.chunks_mut(points).enumerate() {
                self.add_inverse(sums, &mut visible[channel..], &mut buffers);
            }
        }
    }

    /// The forward transform of a `conjugate` spectrum has the real part of the inverse.
    fn add_inverse(&self, conjugate: &mut [Complex32], channel: &mut [f32], buffers: &mut Buffers) {
        let ([across, down], Shape { height, width, channels, .. }) = (&self.along, self.shape);
        down.process_with_scratch(conjugate, &mut buffers.scratch);
        transpose(conjugate, down.len(), &mut buffers.image, across.len());
        let image = &mut buffers.image[..height * across.len()];
        across.process_with_scratch(image, &mut buffers.scratch);
        for (line, row) in channel.chunks_mut(width * channels).zip(image.chunks(across.len())) {
            line.iter_mut().step_by(channels).zip(row).for_each(|(unit, sum)| *unit += sum.re);
        }
    }
}

/// The values of a `pair` of filters. The last may lack its second.
fn two_of(values: &[f32], pair: usize) -> Complex32 {
    Complex32::new(values[2 * pair], values.get(2 * pair + 1).copied().unwrap_or(0.0))
}
