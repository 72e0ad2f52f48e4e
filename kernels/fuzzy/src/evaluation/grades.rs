//! The grade of an input under each kind of shape.

use super::lanes::Lanes;
use super::math::{exp2_neg, flushed, log2, logistic, quarter_sine};
use super::norms::extremely;
use crate::program::codes::shape;

/// The grade of `x`. [`shape`] says what the `words` of each `kind` are.
#[inline(always)]
pub fn grade<L: Lanes>(lanes: L, kind: u32, words: &[u32; 8], table: &[u32], x: L::F) -> L::F {
    let unit = if kind == shape::TRAPEZOID {
        let [a, d] = [words[0], words[3]].map(f32::from_bits);
        // Most terms do not reach a row.
        if L::LEN == 1 && lanes.any(lanes.less(x, lanes.splat(a)) | lanes.less(lanes.splat(d), x)) {
            return lanes.splat(0.0);
        }
        let [rising, falling] = sides(lanes, words, x);
        lanes.min(rising, falling)
    } else {
        lanes.out_of_line(
            #[inline(always)]
            move || curve(lanes, kind, words, table, x),
        )
    };
    flushed(lanes, unit * f32::from_bits(words[6]))
}

/// The two sides of a trapezoid, extended below zero.
#[inline(always)]
fn sides<L: Lanes>(lanes: L, words: &[u32; 8], x: L::F) -> [L::F; 2] {
    let ([a, b, c, d, rise, fall, ..], one) = (words.map(f32::from_bits), lanes.splat(1.0));
    [
        lanes.select(lanes.less(x, lanes.splat(b)), (x - a) * rise, one),
        lanes.select(lanes.less(lanes.splat(c), x), (lanes.splat(d) - x) * fall, one),
    ]
}

#[inline(always)]
fn curve<L: Lanes>(lanes: L, kind: u32, words: &[u32; 8], table: &[u32], x: L::F) -> L::F {
    let [_, b, c, _, rise, fall, ..] = words.map(f32::from_bits);
    let (zero, one) = (lanes.splat(0.0), lanes.splat(1.0));
    let (first, second) = ((x - b) * rise, (x - c) * fall);
    let exponent = match kind {
        shape::FLANKS => {
            let z = lanes.max(lanes.max(zero - first, second), zero);
            z * z
        }
        shape::FLANK_PRODUCT => {
            let (left, right) = (lanes.min(first, zero), lanes.max(second, zero));
            left * left + right * right
        }
        shape::SPIKE => lanes.abs(first),
        shape::SPLINE => {
            let [rising, falling] = sides(lanes, words, x);
            return extremely(lanes, lanes.max(rising, zero))
                * extremely(lanes, lanes.max(falling, zero));
        }
        shape::BELL => return logistic(lanes, log2(lanes, lanes.abs(first)) * fall)[1],
        shape::SIGMOID => return logistic(lanes, first)[0],
        shape::SIGMOID_PRODUCT => return logistic(lanes, first)[0] * logistic(lanes, second)[0],
        shape::SIGMOID_DIFFERENCE => {
            let (first, second) = (logistic(lanes, first), logistic(lanes, second));
            return lanes.abs(first[0] * second[1] - second[0] * first[1]);
        }
        shape::CONCAVE => return one / (one - lanes.min(first, zero)),
        shape::COSINE => {
            let sine = quarter_sine(lanes, lanes.max(one - lanes.abs(first), zero));
            return sine * sine;
        }
        shape::POINTS => {
            let points = &table[words[0] as usize..].as_chunks().0[..words[1] as usize];
            return between(lanes, c, points, x);
        }
        _ => return zero,
    };
    exp2_neg(lanes, exponent)
}

#[inline(always)]
fn between<L: Lanes>(lanes: L, before: f32, points: &[[u32; 4]], x: L::F) -> L::F {
    let mut grade = lanes.splat(before);
    for point in points {
        let [at, there, after, slope] = point.map(f32::from_bits);
        grade = lanes.select(lanes.less(lanes.splat(at), x), (x - at) * slope + after, grade);
        grade = lanes.select(lanes.equal(lanes.splat(at), x), lanes.splat(there), grade);
    }
    grade
}
