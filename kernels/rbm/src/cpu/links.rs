//! A layer's three convolutions, each as a [`Product`]: up, down, and the weights' gradient.
//!
//! A *run* is the part of a patch that lies in one row of the image, where it is contiguous.

use rayon::prelude::*;

use super::product::{Product, Row};
use super::transpose::transpose;
use crate::Shape;

/// The filters that are transposed together: a cache line of them.
const FILTERS_PER_TASK: usize = 16;

pub(crate) struct Links {
    shape: Shape,
    /// The offset of each unit of a patch, from the patch's corner.
    pub taps: Vec<u32>,
    /// The offset of each filter of each of the hidden rows that cover a run, from the first.
    covers: Vec<u32>,
}

impl Links {
    pub fn new(shape: Shape) -> Self {
        let offsets = |length: usize, stride: usize| {
            let line = |line: usize| (line * stride..).take(length).map(|offset| offset as u32);
            (0..shape.filter_height).flat_map(line).collect::<Vec<_>>()
        };
        let taps = offsets(shape.run(), shape.width * shape.channels);
        let covers = offsets(shape.filters, shape.hidden_width() * shape.filters);
        Self { shape, taps, covers }
    }

    /// The offset of each patch in `images` images.
    pub fn corners(&self, images: usize) -> Vec<u32> {
        let Shape { height, width, channels, .. } = self.shape;
        let mut corners = Vec::with_capacity(images * self.shape.positions());
        for line in (0..images).flat_map(|it| (it * height..).take(self.shape.hidden_height())) {
            let corner = |x| ((line * width + x) * channels) as u32;
            corners.extend((0..self.shape.hidden_width()).map(corner));
        }
        corners
    }

    /// The valid convolution: patches times weights.
    pub fn add_up(&self, visible: &[f32], weights: &[f32], hidden: &mut [f32]) {
        let columns = self.shape.filters;
        let rows = &rows(&self.corners(visible.len() / self.shape.visible()), columns);
        Product { left: visible, rows, terms: &self.taps, right: weights, columns, scale: 1.0 }
            .add_to(hidden);
    }

    /// Writes the weights as `[filter_height][filters][run]`, with the filters' rows reversed.
    pub fn flip(&self, weights: &[f32], flipped: &mut Vec<f32>) {
        let (run, filters) = (self.shape.run(), self.shape.filters);
        flipped.resize(weights.len(), 0.0);
        let lines = flipped.par_chunks_mut(run * filters).zip(weights.par_rchunks(run * filters));
        lines.for_each(|(flipped, weights)| {
            flipped.par_chunks_mut(FILTERS_PER_TASK * run).enumerate().for_each(
                |(task, flipped)| {
                    let weights = &weights[task * FILTERS_PER_TASK..];
                    transpose(weights, filters, flipped, run);
                },
            );
        });
    }

    /// The full convolution, with no padding: each run gets the hidden rows that cover it, times
    /// the `flipped` weights. Runs overlap, so their sums add up to the image's.
    pub fn add_down(&self, hidden: &[f32], flipped: &[f32], visible: &mut [f32]) {
        let shape @ Shape { height, width, channels, filter_height, filters, .. } = self.shape;
        let (images, columns, mut rows) = (hidden.len() / shape.hidden(), shape.run(), Vec::new());
        for y in 0..height {
            let (top, bottom) =
                ((y + 1).saturating_sub(filter_height), y.min(shape.hidden_height() - 1));
            rows.clear();
            for image in 0..images {
                rows.extend((0..shape.hidden_width()).map(|x| Row {
                    from: image * shape.hidden() + (top * shape.hidden_width() + x) * filters,
                    to: ((image * height + y) * width + x) * channels,
                }));
            }
            let terms = &self.covers[..(bottom + 1 - top) * filters];
            let right = &flipped[(filter_height - 1 - (y - top)) * filters * columns..];
            Product { left: hidden, rows: &rows, terms, right, columns, scale: 1.0 }
                .add_to(visible);
        }
    }

    /// Adds to the weights' `gradients` from tap `first` on: transposed patches times hidden units.
    pub fn add_gradient(
        &self,
        phase: &Phase,
        corners: &[u32],
        first: usize,
        gradients: &mut [f32],
    ) {
        let (&Phase { scale, visible, hidden }, columns) = (phase, self.shape.filters);
        let rows = &rows(&self.taps[first..][..gradients.len() / columns], columns);
        Product { left: visible, rows, terms: corners, right: hidden, columns, scale }
            .add_to(gradients);
    }
}

/// The offset of each patch in `rows` images, and of each unit within a patch.
pub fn patch_offsets(shape: &Shape, rows: usize) -> [Vec<usize>; 2] {
    let links = Links::new(*shape);
    [&links.corners(rows), &links.taps]
        .map(|offsets| offsets.iter().map(|&it| it as usize).collect())
}

/// Rows of both sides, whose statistics count `scale` times.
pub(crate) struct Phase<'a> {
    pub scale: f32,
    pub visible: &'a [f32],
    pub hidden: &'a [f32],
}

fn rows(starts: &[u32], columns: usize) -> Vec<Row> {
    Row::all(starts.iter().map(|&from| from as usize), columns)
}
