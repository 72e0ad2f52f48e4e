//! The paper's three ways to do a layer's sums.
#![allow(unsafe_code)]

use fearless_simd::{Level, dispatch};
use matrixmultiply::sgemm;
use sidestep_rbm::{Shape, patch_offsets};

/// How the sums over a layer's links are done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sums {
    /// One term at a time.
    Loops,
    /// A vector of filters at a time, as SGEMV and SGER would.
    Vectors,
    /// By a library's matrix product, on a copy of the patches (im2col).
    Library,
}

/// Where each run of each patch begins.
fn runs<'a>(
    shape: &Shape,
    corners: &'a [usize],
    taps: &'a [usize],
) -> impl Iterator<Item = usize> + use<'a> {
    let run = shape.run();
    corners.iter().flat_map(move |corner| taps.iter().step_by(run).map(move |tap| corner + tap))
}

fn patches(shape: &Shape, visible: &[f32], corners: &[usize], taps: &[usize]) -> Vec<f32> {
    let mut patches = Vec::with_capacity(corners.len() * taps.len());
    runs(shape, corners, taps)
        .for_each(|at| patches.extend_from_slice(&visible[at..][..shape.run()]));
    patches
}

impl Sums {
    pub(super) fn up(self, shape: &Shape, visible: &[f32], weights: &[f32]) -> Vec<f32> {
        let ([corners, taps], filters) =
            (patch_offsets(shape, visible.len() / shape.visible()), shape.filters);
        let mut hidden = vec![0.0; corners.len() * filters];
        let places = corners.iter().zip(hidden.chunks_mut(filters));
        match self {
            Self::Loops => places.for_each(|(corner, hidden)| {
                for (filter, unit) in hidden.iter_mut().enumerate() {
                    let terms = taps.iter().zip(weights[filter..].iter().step_by(filters));
                    *unit = terms.map(|(tap, weight)| visible[corner + tap] * weight).sum();
                }
            }),
            Self::Vectors => dispatch!(Level::new(), _ => {
                for (corner, hidden) in places {
                    for (tap, weights) in taps.iter().zip(weights.chunks_exact(filters)) {
                        add_scaled(hidden, visible[corner + tap], weights);
                    }
                }
            }),
            Self::Library => {
                let patches = patches(shape, visible, &corners, &taps);
                let patches = Matrix::new(&patches, taps.len());
                add_product(1.0, patches, Matrix::new(weights, filters), &mut hidden);
            }
        }
        hidden
    }

    pub(super) fn down(self, shape: &Shape, hidden: &[f32], weights: &[f32]) -> Vec<f32> {
        let (rows, filters) = (hidden.len() / shape.hidden(), shape.filters);
        let ([corners, taps], mut visible) =
            (patch_offsets(shape, rows), vec![0.0; rows * shape.visible()]);
        if self == Self::Library {
            let mut patches = vec![0.0; corners.len() * taps.len()];
            let weights = Matrix::new(weights, filters).transposed();
            add_product(1.0, Matrix::new(hidden, filters), weights, &mut patches);
            for (at, run) in runs(shape, &corners, &taps).zip(patches.chunks(shape.run())) {
                add_scaled(&mut visible[at..], 1.0, run);
            }
            return visible;
        }
        dispatch!(Level::new(), _ => {
            for (corner, hidden) in corners.iter().zip(hidden.chunks_exact(filters)) {
                for (tap, weights) in taps.iter().zip(weights.chunks_exact(filters)) {
                    visible[corner + tap] += if self == Self::Loops {
                        dot::<1>(hidden, weights)
                    } else {
                        dot::<8>(hidden, weights)
                    };
                }
            }
        });
        visible
    }

    pub(super) fn add_gradient(
        self,
        shape: &Shape,
        sign: f32,
        visible: &[f32],
        hidden: &[f32],
        gradients: &mut [f32],
    ) {
        let ([corners, taps], filters) =
            (patch_offsets(shape, visible.len() / shape.visible()), shape.filters);
        match self {
            Self::Loops => {
                for (tap, gradients) in taps.iter().zip(gradients.chunks_mut(filters)) {
                    for (filter, gradient) in gradients.iter_mut().enumerate() {
                        let terms = corners.iter().zip(hidden[filter..].iter().step_by(filters));
                        *gradient += sign
                            * terms.map(|(corner, unit)| visible[corner + tap] * unit).sum::<f32>();
                    }
                }
            }
            Self::Vectors => dispatch!(Level::new(), _ => {
                for (corner, hidden) in corners.iter().zip(hidden.chunks_exact(filters)) {
                    for (tap, gradients) in taps.iter().zip(gradients.chunks_exact_mut(filters)) {
                        add_scaled(gradients, sign * visible[corner + tap], hidden);
                    }
                }
            }),
            Self::Library => {
                let patches = patches(shape, visible, &corners, &taps);
                let patches = Matrix::new(&patches, taps.len()).transposed();
                add_product(sign, patches, Matrix::new(hidden, filters), gradients);
            }
        }
    }
}

#[inline(always)]
fn add_scaled(sums: &mut [f32], scale: f32, values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
}

#[inline(always)]
fn dot<const LANES: usize>(left: &[f32], right: &[f32]) -> f32 {
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        sums = std::array::from_fn(|lane| sums[lane] + left[lane] * right[lane]);
    }
    left_rest.iter().zip(right_rest).map(|(left, right)| left * right).chain(sums).sum()
}

/// Its sizes and strides are for rows and then columns, and reach no further than its values.
struct Matrix<'a> {
    values: &'a [f32],
    sizes: [usize; 2],
    strides: [isize; 2],
}

impl<'a> Matrix<'a> {
    fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, sizes: [values.len() / columns, columns], strides: [columns as isize, 1] }
    }

    fn transposed(mut self) -> Self {
        self.sizes.reverse();
        self.strides.reverse();
        self
    }
}

fn add_product(scale: f32, left: Matrix, right: Matrix, sums: &mut [f32]) {
    let ([m, k], n) = (left.sizes, right.sizes[1]);
    assert!(right.sizes[0] == k && sums.len() == m * n);
    let ([a, b], [c, d]) = (left.strides, right.strides);
    let (left, right, sums) = (left.values.as_ptr(), right.values.as_ptr(), sums.as_mut_ptr());
    // SAFETY: each matrix lies within its slice, and their sizes agree.
    unsafe { sgemm(m, k, n, scale, left, a, b, right, c, d, 1.0, sums, n as isize, 1) };
}
