//! The first half of inference: grade the inputs, fire the rules, and fold them into a *level*
//! for each bound of each output term. `centroid.rs` has the second half, and `infer.cuh` mirrors
//! both.
//!
//! Everything is `inline(always)` and free of closures over lanes, because it must be compiled
//! inside the function that enables the SIMD instructions.

use crate::lanes::Lanes;
use crate::{LEAST_GRADE, Program};

/// The evaluation of `L::LEN` rows.
pub(crate) struct Evaluation<'a, L> {
    pub lanes: L,
    pub program: &'a Program<'a>,
    scratch: &'a mut [f32],
}

impl<'a, L: Lanes> Evaluation<'a, L> {
    #[inline(always)]
    pub fn new(lanes: L, program: &'a Program<'a>, scratch: &'a mut [f32]) -> Self {
        Self { lanes, program, scratch: &mut scratch[..program.scratch_len() * L::LEN] }
    }

    #[inline(always)]
    pub fn get(&self, slot: usize) -> L::F {
        self.lanes.load(self.scratch, slot)
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, x: L::F) {
        self.lanes.store(self.scratch, slot, x);
    }

    /// The values of `count` slots from `first`.
    #[inline(always)]
    pub fn slots(&mut self, first: usize, count: usize) -> &mut [f32] {
        &mut self.scratch[first * L::LEN..][..count * L::LEN]
    }

    /// Sets every level from `columns`, which holds `L::LEN` values for each input in turn.
    /// Returns how many rules fired.
    #[inline(always)]
    pub fn fire(&mut self, columns: &[f32]) -> L::F {
        let (lanes, program) = (self.lanes, self.program);
        let (zero, one) = (lanes.splat(0.0), lanes.splat(1.0));
        self.grade_inputs(columns);
        for slot in 2 * program.kinds.len()..program.grade_slots() {
            self.set(slot, zero);
        }

        let mut fired = zero;
        let mut links = program.links;
        for &[conditions, conclusions] in program.rules {
            let (conditions, rest) = links.split_at(conditions as usize);
            let (conclusions, rest) = rest.split_at(conclusions as usize);
            links = rest;
            let is_idle = |&term: &u32| !lanes.any(lanes.less(zero, self.get(2 * term as usize)));
            if L::LEN == 1 && conditions.iter().any(is_idle) {
                continue;
            }
            let (mut upper, mut lower) = (one, one);
            for &term in conditions {
                upper = lanes.min(upper, self.get(2 * term as usize));
                lower = lanes.min(lower, self.get(2 * term as usize + 1));
            }
            fired = fired + lanes.select(lanes.less(zero, upper), one, zero);
            for &term in conclusions {
                let slot = 2 * term as usize;
                self.set(slot, lanes.max(self.get(slot), upper));
                self.set(slot + 1, lanes.max(self.get(slot + 1), lower));
            }
        }
        fired
    }

    #[inline(always)]
    fn grade_inputs(&mut self, columns: &[f32]) {
        let (lanes, program) = (self.lanes, self.program);
        let mut term = 0;
        for (input, (&terms, &[min, max])) in program.inputs.iter().zip(program.ranges).enumerate()
        {
            let (min, max) = (lanes.splat(f32::from_bits(min)), lanes.splat(f32::from_bits(max)));
            let x = lanes.load(columns, input);
            let missing = !lanes.equal(x, x);
            let x = lanes.min(lanes.max(lanes.select(missing, min, x), min), max);
            for _ in 0..terms {
                let kinds = program.kinds[term];
                let upper = grade(lanes, kinds & 1 != 0, &program.shapes[2 * term], x);
                let upper = lanes.select(missing, lanes.splat(0.0), upper);
                let lower = grade(lanes, kinds & 2 != 0, &program.shapes[2 * term + 1], x);
                self.set(2 * term, upper);
                self.set(2 * term + 1, lanes.min(lower, upper));
                term += 1;
            }
        }
    }
}

#[inline(always)]
fn grade<L: Lanes>(lanes: L, gaussian: bool, shape: &[u32; 8], x: L::F) -> L::F {
    let number = |index: usize| f32::from_bits(shape[index]);
    let (a, b, c, d) = (number(0), number(1), number(2), number(3));
    let (rise, fall, height) = (number(4), number(5), number(6));
    let (zero, one) = (lanes.splat(0.0), lanes.splat(1.0));
    let (b, c) = (lanes.splat(b), lanes.splat(c));
    let unit = if gaussian {
        let z = lanes.max(lanes.max(b - x, x - c), zero) * rise;
        halve_smoothly(lanes, z * z)
    } else {
        let rising = lanes.select(lanes.less(x, b), (x - a) * rise, one);
        lanes.min(rising, lanes.select(lanes.less(c, x), (lanes.splat(d) - x) * fall, one))
    };
    let grade = unit * height;
    lanes.select(lanes.less(grade, lanes.splat(LEAST_GRADE as f32)), zero, grade)
}

/// Two to the power of `-x`, to within 2e-7. Past 120 it stays far below the least grade.
#[inline(always)]
fn halve_smoothly<L: Lanes>(lanes: L, x: L::F) -> L::F {
    let x = lanes.min(x, lanes.splat(120.0));
    let whole = lanes.ceil(lanes.max(x - 0.5, lanes.splat(0.0)));
    let t = (whole - x) * core::f32::consts::LN_2;
    // Taylor's series of e^t, for |t| of at most ln(2) / 2.
    let mut sum = lanes.splat(1.0 / 720.0);
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        sum = sum * t + coefficient;
    }
    sum * lanes.halve_times(whole)
}
