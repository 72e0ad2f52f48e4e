//! Compiles an input: each of its shapes as one of a program's few kinds.

use std::f64::consts::LOG2_E;

use super::{MAX_SLOPE, Sections, bits};
use crate::error::MAX_MAGNITUDE;
use crate::program::Input;
use crate::program::codes::shape;
use crate::{Membership, Shape, Variable};

/// A corner that no input reaches.
const FAR: f64 = 2.0 * MAX_MAGNITUDE;

/// An edge that is vertical in `f32` gets slope 0, which gives grade 0 outside it.
fn slope(from: f64, to: f64) -> f64 {
    if (from as f32) < to as f32 { (to - from).recip().min(MAX_SLOPE) } else { 0.0 }
}

impl Sections {
    pub(super) fn add_input(&mut self, input: &Variable) {
        self.new_pairs(input.terms().len());
        self.inputs.push(Input { terms: input.terms().len(), spread: input.spread() }.pack());
        self.ranges.extend([input.min, input.max].map(bits));
        self.limits.extend(input.limits().map(bits));
        for term in input.terms() {
            let peak = input.spread().and_then(|_| term.upper.peak());
            let upper = self.add_shape(&term.upper, peak);
            let lower = if term.lower == term.upper {
                self.shapes.extend([0; 8]);
                shape::SAME
            } else {
                self.add_shape(&term.lower, None)
            };
            self.kinds.push(upper | lower << 16);
        }
    }

    /// Returns its kind.
    fn add_shape(&mut self, bound: &Membership, peak: Option<f64>) -> u32 {
        let sided =
            |kind, [a, b, c, d]: [f64; 4]| (kind, [a, b, c, d, slope(a, b), slope(c, d)].map(bits));
        let centred =
            |kind, [b, rise, c, fall]: [f64; 4]| (kind, [0.0, b, c, 0.0, rise, fall].map(bits));
        let per = |sigma: f64| (0.5 * LOG2_E).sqrt() / sigma;
        let (kind, words) = match (bound.shape(), bound.parameters()) {
            (Shape::Trapezoid, &[a, b, c, d]) | (Shape::Triangle, &[a, b @ c, d]) => {
                sided(shape::TRAPEZOID, [a, b, c, d])
            }
            (Shape::Ramp, &[a, b]) if a <= b => sided(shape::TRAPEZOID, [a, b, FAR, FAR]),
            (Shape::Ramp, &[d, c]) => sided(shape::TRAPEZOID, [-FAR, -FAR, c, d]),
            (Shape::S, &[a, b]) => sided(shape::SPLINE, [a, b, FAR, FAR]),
            (Shape::Z, &[c, d]) => sided(shape::SPLINE, [-FAR, -FAR, c, d]),
            (Shape::Pi, &[a, b, c, d]) => sided(shape::SPLINE, [a, b, c, d]),
            (Shape::GaussianFlanks, &[b, c, sigma]) | (Shape::Gaussian, &[b @ c, sigma]) => {
                centred(shape::FLANKS, [b, per(sigma), c, per(sigma)])
            }
            (Shape::GaussianProduct, &[b, left, c, right]) => {
                centred(shape::FLANK_PRODUCT, [b, per(left), c, per(right)])
            }
            (Shape::Bell, &[b, width, slope]) => {
                centred(shape::BELL, [b, width.recip(), 0.0, 2.0 * slope])
            }
            (Shape::Sigmoid, &[b, rise]) => centred(shape::SIGMOID, [b, LOG2_E * rise, 0.0, 0.0]),
            (Shape::SigmoidDifference, &[b, rise, c, fall]) => {
                centred(shape::SIGMOID_DIFFERENCE, [b, LOG2_E * rise, c, LOG2_E * fall])
            }
            (Shape::SigmoidProduct, &[b, rise, c, fall]) => {
                centred(shape::SIGMOID_PRODUCT, [b, LOG2_E * rise, c, LOG2_E * fall])
            }
            (Shape::Concave, &[inflection, b]) => {
                centred(shape::CONCAVE, [b, (b - inflection).recip(), 0.0, 0.0])
            }
            (Shape::Cosine, &[b, width]) => centred(shape::COSINE, [b, 2.0 / width, 0.0, 0.0]),
            (Shape::Spike, &[b, width]) => {
                centred(shape::SPIKE, [b, 10.0 * LOG2_E / width, 0.0, 0.0])
            }
            (Shape::Points, points) => (shape::POINTS, self.add_points(points.as_chunks().0)),
            (shape, _) => unreachable!("an input's {shape:?} was checked to be a set"),
        };
        self.shapes
            .extend(words.into_iter().chain([bound.height(), peak.unwrap_or(0.0)].map(bits)));
        kind
    }

    fn add_points(&mut self, points: &[[f64; 2]]) -> [u32; 6] {
        let places: Vec<_> = points.chunk_by(|a, b| a[0] as f32 == b[0] as f32).collect();
        let words = [self.table.len() as u32, places.len() as u32, bits(points[0][1]), 0, 0, 0];
        for (index, place) in places.iter().enumerate() {
            let [at, after] = place[place.len() - 1];
            let there = place.iter().map(|&[_, grade]| grade).fold(0.0, f64::max);
            let next = places.get(index + 1).map(|next| next[0]);
            let rise = next.map_or(0.0, |[to, grade]| (grade - after) * slope(at, to));
            self.table.extend([at, there, after, rise].map(bits));
        }
        words
    }
}
