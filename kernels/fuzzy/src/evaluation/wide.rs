//! [`Lanes`] over several SIMD vectors at once.
//!
//! Inference spends much of its time decoding the program, and stalled on long dependency chains.
//! Several vectors amortise the first cost, and hide each other's latency.

use core::ops::{Add, BitAnd, BitOr, Div, Mul, Not, Sub};

use fearless_simd::prelude::*;

use super::Evaluation;
use super::lanes::Lanes;
use super::sums::LastRun;
use crate::places::Sides;
use crate::program::Output;

/// `N` vectors, or their masks.
#[derive(Clone, Copy)]
pub(crate) struct Group<V, const N: usize>(pub(super) [V; N]);

/// The group of what `$value` is for each index `$i`. It is a macro because a closure might be
/// compiled outside the function that enables the instruction set.
macro_rules! each {
    ($i:ident => $value:expr) => {{
        let $i = 0;
        let mut vectors = [$value; N];
        let mut $i = 1;
        while $i < N {
            vectors[$i] = $value;
            $i += 1;
        }
        Group(vectors)
    }};
}

pub(super) use each;

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<V: Copy + $name<Output = V>, const N: usize> $name for Group<V, N> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                each!(i => self.0[i].$method(other.0[i]))
            }
        }

        impl<V: Copy + $name<f32, Output = V>, const N: usize> $name<f32> for Group<V, N> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                each!(i => self.0[i].$method(other))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div, BitAnd bitand, BitOr bitor);

impl<V: Copy + Not<Output = V>, const N: usize> Not for Group<V, N> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        each!(i => !self.0[i])
    }
}

/// `N` vectors of the instruction set `S`.
#[derive(Clone, Copy)]
pub(crate) struct Wide<'a, S, const N: usize> {
    pub simd: S,
    /// Those of each output of the program.
    pub places: &'a [Sides],
}

impl<S: Simd, const N: usize> Lanes for Wide<'_, S, N> {
    type F = Group<S::f32s, N>;
    type Mask = Group<S::mask32s, N>;
    const LEN: usize = N * S::f32s::LEN;

    #[inline(always)]
    fn splat(self, x: f32) -> Self::F {
        Group([S::f32s::splat(self.simd, x); N])
    }
    #[inline(always)]
    fn load(self, values: &[f32], slot: usize) -> Self::F {
        let values = &values[slot * Self::LEN..(slot + 1) * Self::LEN];
        each!(i => S::f32s::from_slice(self.simd, &values[i * S::f32s::LEN..][..S::f32s::LEN]))
    }
    #[inline(always)]
    fn store(self, values: &mut [f32], slot: usize, x: Self::F) {
        let values = &mut values[slot * Self::LEN..(slot + 1) * Self::LEN];
        for (vector, values) in x.0.iter().zip(values.chunks_exact_mut(S::f32s::LEN)) {
            vector.store_slice(values);
        }
    }
    #[inline(always)]
    fn min(self, a: Self::F, b: Self::F) -> Self::F {
        each!(i => a.0[i].min(b.0[i]))
    }
    #[inline(always)]
    fn max(self, a: Self::F, b: Self::F) -> Self::F {
        each!(i => a.0[i].max(b.0[i]))
    }
    #[inline(always)]
    fn ceil(self, x: Self::F) -> Self::F {
        each!(i => x.0[i].ceil())
    }
    #[inline(always)]
    fn exp2_neg_int(self, n: Self::F) -> Self::F {
        let exponent = self.splat(127.0) - n;
        each!(i => S::f32s::from_bits(exponent.0[i].to_int::<S::u32s>() << 23))
    }
    #[inline(always)]
    fn exponent(self, x: Self::F) -> Self::F {
        each!(i => (x.0[i].bitcast::<S::u32s>() >> 23).to_float::<S::f32s>() - 127.0)
    }
    #[inline(always)]
    fn sqrt(self, x: Self::F) -> Self::F {
        each!(i => x.0[i].sqrt())
    }
    #[inline(never)]
    fn out_of_line<R>(self, work: impl FnOnce() -> R) -> R {
        self.simd.vectorize(work)
    }
    #[inline(always)]
    fn walk_pieces(
        evaluation: &mut Evaluation<Self>,
        output: &Output,
        backward: bool,
        last: LastRun<Self>,
    ) -> Self::F {
        super::gathered::walk_places(evaluation, output, backward, last)
    }
    #[inline(always)]
    fn has_grade(self, grades: Self::F) -> bool {
        let mut bits = grades.0[0].bitcast::<S::u32s>();
        for vector in grades.0 {
            bits |= vector.bitcast::<S::u32s>();
        }
        !bits.simd_eq(0).all_true()
    }
    #[inline(always)]
    fn add_half(self, whole: Self::F, to: Self::F) -> Self::F {
        each!(i => whole.0[i].mul_add(0.5, to.0[i]))
    }
    #[inline(always)]
    fn less(self, a: Self::F, b: Self::F) -> Self::Mask {
        each!(i => a.0[i].simd_lt(b.0[i]))
    }
    #[inline(always)]
    fn equal(self, a: Self::F, b: Self::F) -> Self::Mask {
        each!(i => a.0[i].simd_eq(b.0[i]))
    }
    #[inline(always)]
    fn select(self, mask: Self::Mask, yes: Self::F, no: Self::F) -> Self::F {
        each!(i => mask.0[i].select(yes.0[i], no.0[i]))
    }
    #[inline(always)]
    fn any(self, mask: Self::Mask) -> bool {
        let mut either = mask.0[0];
        for vector in mask.0 {
            either |= vector;
        }
        either.any_true()
    }
}
