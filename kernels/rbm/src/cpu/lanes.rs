//! The widest vectors that a product can use.
//!
//! `fearless_simd` uses AVX-512 only from Ice Lake on. Skylake and Cascade Lake have all of it that
//! a product needs, and take half the time with it.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

pub(super) trait Lanes: Copy {
    type Vector: Copy;
    const COUNT: usize;

    fn splat(self, value: f32) -> Self::Vector;
    /// `values` are just one vector.
    fn load(self, values: &[f32]) -> Self::Vector;
    /// Adds as much of `vector`, times `scale`, as `sums` has room for.
    fn add_to(self, sums: &mut [f32], vector: Self::Vector, scale: f32);
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
}

/// A computation over any lanes. It must inline all that it calls, to get their instructions.
pub(super) trait Work {
    fn run<L: Lanes>(self, lanes: L);
}

/// How many values the widest vectors hold.
pub(super) fn widest() -> usize {
    struct Count<'a>(&'a mut usize);
    impl Work for Count<'_> {
        fn run<L: Lanes>(self, _: L) {
            *self.0 = L::COUNT;
        }
    }
    let mut count = 0;
    run(None, Count(&mut count));
    count
}

/// Runs `work` on the widest vectors that the processor has, or with a `limit` on that level's.
pub(super) fn run(limit: Option<Level>, work: impl Work) {
    #[cfg(target_arch = "x86_64")]
    if let Some(lanes) = avx512::Avx512::detect().filter(|_| limit.is_none()) {
        return lanes.run(work);
    }
    dispatch!(limit.unwrap_or_else(Level::new), simd => work.run(Native(simd)));
}

#[derive(Clone, Copy)]
struct Native<S>(S);

impl<S: Simd> Lanes for Native<S> {
    type Vector = S::f32s;
    const COUNT: usize = S::f32s::LEN;

    #[inline(always)]
    fn splat(self, value: f32) -> S::f32s {
        S::f32s::splat(self.0, value)
    }

    #[inline(always)]
    fn load(self, values: &[f32]) -> S::f32s {
        S::f32s::from_slice(self.0, values)
    }

    #[inline(always)]
    fn add_to(self, sums: &mut [f32], vector: S::f32s, scale: f32) {
        let terms = vector * scale;
        match sums.get_mut(..Self::COUNT) {
            Some(sums) => (self.load(sums) + terms).store_slice(sums),
            None => sums.iter_mut().zip(terms.as_slice()).for_each(|(sum, term)| *sum += term),
        }
    }

    #[inline(always)]
    fn mul_add(self, a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s {
        a.mul_add(b, c)
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx512 {
    use std::arch::x86_64::{
        __m512, _mm512_fmadd_ps, _mm512_loadu_ps, _mm512_mask_storeu_ps, _mm512_maskz_loadu_ps,
        _mm512_set1_ps,
    };

    use super::{Lanes, Work};

    /// Proof that the processor has AVX-512F.
    #[derive(Clone, Copy)]
    pub struct Avx512(());

    impl Avx512 {
        pub fn detect() -> Option<Self> {
            is_x86_feature_detected!("avx512f").then_some(Self(()))
        }

        pub fn run(self, work: impl Work) {
            #[target_feature(enable = "avx512f")]
            fn with_the_feature(lanes: Avx512, work: impl Work) {
                work.run(lanes);
            }
            // SAFETY: `self` is the proof.
            unsafe { with_the_feature(self, work) }
        }
    }

    impl Lanes for Avx512 {
        type Vector = __m512;
        const COUNT: usize = 16;

        #[inline(always)]
        fn splat(self, value: f32) -> __m512 {
            // SAFETY: `self` is the proof.
            unsafe { _mm512_set1_ps(value) }
        }

        #[inline(always)]
        fn load(self, values: &[f32]) -> __m512 {
            // SAFETY: likewise, and the slice has a whole vector.
            unsafe { _mm512_loadu_ps(values[..Self::COUNT].as_ptr()) }
        }

        #[inline(always)]
        fn add_to(self, sums: &mut [f32], vector: __m512, scale: f32) {
            let (mask, sums) =
                (((1_u32 << sums.len().min(Self::COUNT)) - 1) as u16, sums.as_mut_ptr());
            // SAFETY: `self` is the proof, and the mask keeps to the slice.
            unsafe {
                let old = _mm512_maskz_loadu_ps(mask, sums);
                _mm512_mask_storeu_ps(sums, mask, self.mul_add(vector, self.splat(scale), old));
            }
        }

        #[inline(always)]
        fn mul_add(self, a: __m512, b: __m512, c: __m512) -> __m512 {
            // SAFETY: `self` is the proof.
            unsafe { _mm512_fmadd_ps(a, b, c) }
        }
    }
}
