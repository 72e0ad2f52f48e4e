//! The arithmetic that inference is written in, so that one body serves a scalar and a vector.
//!
//! Every operation is correctly rounded, and a product is fused with a sum only where it is exact.
//! So each lane of any width, and each CUDA thread, gets the same bits.

use core::ops::{Add, BitAnd, BitOr, Div, Mul, Not, Sub};

use super::Evaluation;
use super::sums::LastRun;
use crate::program::Output;

/// Arithmetic on `LEN` rows at once.
pub(crate) trait Lanes: Copy {
    /// One `f32` for each row.
    type F: Copy
        + Add<Output = Self::F>
        + Sub<Output = Self::F>
        + Mul<Output = Self::F>
        + Div<Output = Self::F>
        + Add<f32, Output = Self::F>
        + Sub<f32, Output = Self::F>
        + Mul<f32, Output = Self::F>;
    /// One truth value for each row.
    type Mask: Copy
        + BitAnd<Output = Self::Mask>
        + BitOr<Output = Self::Mask>
        + Not<Output = Self::Mask>;
    const LEN: usize;

    fn splat(self, x: f32) -> Self::F;
    /// Reads the `slot`th group of `LEN` values.
    fn load(self, values: &[f32], slot: usize) -> Self::F;
    fn store(self, values: &mut [f32], slot: usize, x: Self::F);
    fn min(self, a: Self::F, b: Self::F) -> Self::F;
    fn max(self, a: Self::F, b: Self::F) -> Self::F;
    /// Rounds up a value from 0 to 2²⁴.
    fn ceil(self, x: Self::F) -> Self::F;
    /// Two to the power of `-n`, for an integer `n` from -126 to 126.
    fn exp2_neg_int(self, n: Self::F) -> Self::F;
    /// The base-2 exponent of a normal, positive `x`.
    fn exponent(self, x: Self::F) -> Self::F;
    fn sqrt(self, x: Self::F) -> Self::F;
    fn less(self, a: Self::F, b: Self::F) -> Self::Mask;
    fn equal(self, a: Self::F, b: Self::F) -> Self::Mask;
    fn select(self, mask: Self::Mask, yes: Self::F, no: Self::F) -> Self::F;
    fn any(self, mask: Self::Mask) -> bool;

    /// Runs `work`, which is marked `inline(always)`, in a separate function. That keeps cold code
    /// out of the hot path, and leaves only one copy in a microcontroller's flash.
    fn out_of_line<R>(self, work: impl FnOnce() -> R) -> R;

    /// The minimum centroid of a linear output with a switch point in each row's last run, counted
    /// from its start.
    fn walk_pieces(
        evaluation: &mut Evaluation<Self>,
        output: &Output,
        backward: bool,
        last: LastRun<Self>,
    ) -> Self::F;

    /// [`Self::min`] and [`Self::max`] for grades, which are never negative or NaN.
    #[inline(always)]
    fn min_grade(self, a: Self::F, b: Self::F) -> Self::F {
        self.min(a, b)
    }
    #[inline(always)]
    fn max_grade(self, a: Self::F, b: Self::F) -> Self::F {
        self.max(a, b)
    }
    /// Whether any row has a grade above 0. It may hold for -0 too.
    #[inline(always)]
    fn has_grade(self, grades: Self::F) -> bool {
        self.any(self.less(self.splat(0.0), grades))
    }

    /// Half of a whole number, plus `to`.
    #[inline(always)]
    fn add_half(self, whole: Self::F, to: Self::F) -> Self::F {
        whole * 0.5 + to
    }

    /// The mask that holds for every row.
    #[inline(always)]
    fn all(self) -> Self::Mask {
        self.less(self.splat(0.0), self.splat(1.0))
    }

    #[inline(always)]
    fn abs(self, x: Self::F) -> Self::F {
        self.max(x, self.splat(0.0) - x)
    }

    #[inline(always)]
    fn clamp(self, x: Self::F, min: f32, max: f32) -> Self::F {
        self.min(self.max(x, self.splat(min)), self.splat(max))
    }

    /// `x` clamped from 0 to `max`, and rounded up.
    #[inline(always)]
    fn count(self, x: Self::F, max: Self::F) -> Self::F {
        self.ceil(self.min(self.max(x, self.splat(0.0)), max))
    }
}

/// One row at a time, on any processor.
#[derive(Clone, Copy)]
pub(crate) struct Scalar;

// `f32::min`, `max` and `ceil` are library calls on a Cortex-M4, so they are spelt out here.
impl Lanes for Scalar {
    type F = f32;
    type Mask = bool;
    const LEN: usize = 1;

    fn splat(self, x: f32) -> f32 {
        x
    }
    fn load(self, values: &[f32], slot: usize) -> f32 {
        values[slot]
    }
    fn store(self, values: &mut [f32], slot: usize, x: f32) {
        values[slot] = x;
    }
    fn min(self, a: f32, b: f32) -> f32 {
        if a < b { a } else { b }
    }
    fn max(self, a: f32, b: f32) -> f32 {
        if a > b { a } else { b }
    }
    fn ceil(self, x: f32) -> f32 {
        let whole = x as i32 as f32;
        if whole < x { whole + 1.0 } else { whole }
    }
    // The cast takes what is below 0, and NaN, to 0.
    fn count(self, x: f32, max: f32) -> f32 {
        let x = self.min(max, x);
        let whole = x as u32 as f32;
        if whole < x { whole + 1.0 } else { whole }
    }
    fn exp2_neg_int(self, n: f32) -> f32 {
        f32::from_bits(((127.0 - n) as u32) << 23)
    }
    fn exponent(self, x: f32) -> f32 {
        (x.to_bits() >> 23) as f32 - 127.0
    }
    fn sqrt(self, x: f32) -> f32 {
        libm::sqrtf(x)
    }
    #[inline(never)]
    fn out_of_line<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
    #[inline(always)]
    fn walk_pieces(
        evaluation: &mut Evaluation<Self>,
        output: &Output,
        backward: bool,
        last: LastRun<Self>,
    ) -> f32 {
        super::linear::walk_run(evaluation, output, backward, last)
    }
    fn less(self, a: f32, b: f32) -> bool {
        a < b
    }
    fn equal(self, a: f32, b: f32) -> bool {
        a == b
    }
    fn select(self, mask: bool, yes: f32, no: f32) -> f32 {
        if mask { yes } else { no }
    }
    fn any(self, mask: bool) -> bool {
        mask
    }
    // A board compares integers in half of the instructions.
    fn has_grade(self, grade: f32) -> bool {
        grade.to_bits() as i32 > 0
    }
    fn min_grade(self, a: f32, b: f32) -> f32 {
        f32::from_bits(a.to_bits().min(b.to_bits()))
    }
    fn max_grade(self, a: f32, b: f32) -> f32 {
        f32::from_bits(a.to_bits().max(b.to_bits()))
    }
}
