//! Transcendental functions from plain arithmetic, so that every back end rounds them alike.

use core::f32::consts::{FRAC_PI_2, LN_2, LOG2_E, SQRT_2};

use super::lanes::Lanes;
use crate::MIN_GRADE;

/// A grade, flushed to 0 if it is below [`MIN_GRADE`].
#[inline(always)]
pub fn flushed<L: Lanes>(lanes: L, grade: L::F) -> L::F {
    lanes.select(lanes.less(grade, lanes.splat(MIN_GRADE as f32)), lanes.splat(0.0), grade)
}

/// The polynomial with these coefficients, from the highest power down.
#[inline(always)]
fn polynomial<L: Lanes, const N: usize>(lanes: L, coefficients: [f32; N], x: L::F) -> L::F {
    let mut sum = lanes.splat(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum * x + coefficient;
    }
    sum
}

/// Two to the power of `-x`, to within 2e-7. Past 120 it stays far below the minimum grade.
#[inline(always)]
pub fn exp2_neg<L: Lanes>(lanes: L, x: L::F) -> L::F {
    let x = lanes.min(x, lanes.splat(120.0));
    let whole = lanes.ceil(lanes.max(x - 0.5, lanes.splat(0.0)));
    // Taylor's series of e^t, for |t| of at most ln(2) / 2.
    let series = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    polynomial(lanes, series, (whole - x) * LN_2) * lanes.exp2_neg_int(whole)
}

/// `1 / (1 + 2^-x)`, and 1 less that. Each keeps its precision where it is small.
#[inline(always)]
pub fn logistic<L: Lanes>(lanes: L, x: L::F) -> [L::F; 2] {
    lanes.out_of_line(
        #[inline(always)]
        move || {
            let small = exp2_neg(lanes, lanes.abs(x));
            let (high, is_low) =
                (lanes.splat(1.0) / (small + 1.0), lanes.less(x, lanes.splat(0.0)));
            [lanes.select(is_low, small * high, high), lanes.select(is_low, high, small * high)]
        },
    )
}

/// The logarithm to base 2. That of 0 is huge but finite, so that zero times it is zero.
#[inline(always)]
pub fn log2<L: Lanes>(lanes: L, x: L::F) -> L::F {
    lanes.out_of_line(
        #[inline(always)]
        move || {
            let normal = lanes.clamp(x, 1e-37, 1e37);
            let whole = lanes.exponent(normal * SQRT_2);
            let rest = normal * lanes.exp2_neg_int(whole);
            // The series of 2 atanh(s), for |s| of at most 0.172.
            let s = (rest - 1.0) / (rest + 1.0);
            let series = polynomial(lanes, [2.0 / 9.0, 2.0 / 7.0, 0.4, 2.0 / 3.0, 2.0], s * s);
            let log = whole + series * s * LOG2_E;
            lanes.select(lanes.less(lanes.splat(0.0), x), log, lanes.splat(-1e18))
        },
    )
}

/// The sine of `x` right angles, for `x` from 0 to 1.
#[inline(always)]
pub fn quarter_sine<L: Lanes>(lanes: L, x: L::F) -> L::F {
    let angle = x * FRAC_PI_2;
    let series =
        [-1.0 / 39_916_800.0, 1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
    lanes.min(polynomial(lanes, series, angle * angle) * angle, lanes.splat(1.0))
}
