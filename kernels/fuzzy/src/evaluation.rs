//! Runs a [`Program`] on one row, or on a row in each SIMD lane.
//!
//! This file has the first half: grade the inputs, fire the rules, and fold them into a *level*
//! for each bound of each output term. `reduce.rs` has the second. Each `.cuh` mirrors the file
//! beside it, operation for operation.
//!
//! Everything is `inline(always)` and free of other closures over lanes, because it must be
//! compiled inside a function that enables the SIMD instructions.

/// Evaluates `$body` in a separate function, on `$this`, a fresh borrow of `$evaluation`.
macro_rules! out_of_line {
    ($this:ident = $evaluation:expr => $body:expr) => {{
        let Evaluation { lanes, program, scratch } = $evaluation;
        #[allow(unused_mut)]
        let mut $this = Evaluation { lanes: *lanes, program, scratch };
        lanes.out_of_line(
            #[inline(always)]
            move || $body,
        )
    }};
}

#[cfg(feature = "std")]
mod gathered;
mod grades;
pub(crate) mod lanes;
pub(crate) mod linear;
mod math;
mod norms;
mod picks;
mod reduce;
mod steps;
mod sums;
mod tabulated;
mod weighted;
#[cfg(feature = "std")]
pub(crate) mod wide;

use core::ops::Range;

use self::grades::grade;
use self::lanes::Lanes;
use crate::Program;
use crate::program::Input;
use crate::program::codes::shape;

/// The evaluation of `L::LEN` rows.
pub(crate) struct Evaluation<'a, L> {
    lanes: L,
    program: &'a Program<'a>,
    scratch: &'a mut [f32],
}

impl<'a, L: Lanes> Evaluation<'a, L> {
    #[inline(always)]
    pub fn new(lanes: L, program: &'a Program<'a>, scratch: &'a mut [f32]) -> Self {
        Self { lanes, program, scratch: &mut scratch[..program.scratch_len() * L::LEN] }
    }

    #[inline(always)]
    fn get(&self, slot: usize) -> L::F {
        self.lanes.load(self.scratch, slot)
    }

    #[inline(always)]
    fn set(&mut self, slot: usize, x: L::F) {
        self.lanes.store(self.scratch, slot, x);
    }

    /// Whether no row has a grade in `slot`.
    #[inline(always)]
    fn is_idle(&self, slot: usize) -> bool {
        !self.lanes.has_grade(self.get(slot))
    }

    /// Sets every level from `columns`: `L::LEN` values for each input. Returns the rules fired.
    #[inline(always)]
    pub fn fire(&mut self, columns: &[f32]) -> L::F {
        let (lanes, program) = (self.lanes, self.program);
        self.grade_inputs(columns);
        for slot in 2 * program.kinds.len()..program.grade_slots() {
            self.set(slot, lanes.splat(0.0));
        }
        if !program.steps.is_empty() {
            return out_of_line!(this = self => this.take_steps(columns));
        }
        // A board has too few registers for this loop and those around it.
        if L::LEN == 1 { out_of_line!(this = self => this.take_rules()) } else { self.take_rules() }
    }

    /// Raises the levels by the plain rules, and returns how many fired.
    #[inline(always)]
    fn take_rules(&mut self) -> L::F {
        // These are taken out of `self`, or a board would load them again after each store.
        let (lanes, scratch) = (self.lanes, &mut *self.scratch);
        let (links, mut rules) = (self.program.links, self.program.rules);
        let (zero, one) = (lanes.splat(0.0), lanes.splat(1.0));
        let (mut fired, mut start) = (zero, 0);
        'rules: while let Some(&[middle, end]) = rules.split_off_first() {
            let (middle, end) = (middle as usize, end as usize);
            let conditions = &links[core::mem::replace(&mut start, end)..middle];
            for (place, &term) in conditions.iter().enumerate() {
                if lanes.has_grade(lanes.load(scratch, 2 * term as usize)) {
                    continue;
                }
                // The rest of a table's row has the same term in the same place, unless that is the column's.
                if place + 1 < conditions.len() {
                    while let [[middle, end], rest @ ..] = rules
                        && start + place < *middle as usize
                        && links.get(start + place) == Some(&term)
                    {
                        (start, rules) = (*end as usize, rest);
                    }
                }
                continue 'rules;
            }
            let (mut upper, mut lower) = (one, one);
            for &term in conditions {
                upper = lanes.min_grade(upper, lanes.load(scratch, 2 * term as usize));
                lower = lanes.min_grade(lower, lanes.load(scratch, 2 * term as usize + 1));
            }
            fired = fired + lanes.select(lanes.less(zero, upper), one, zero);
            for &term in &links[middle..end] {
                let slot = 2 * term as usize;
                let [high, low] = [lanes.load(scratch, slot), lanes.load(scratch, slot + 1)];
                lanes.store(scratch, slot + 1, lanes.max_grade(low, lower));
                lanes.store(scratch, slot, lanes.max_grade(high, upper));
            }
        }
        fired
    }

    /// Which rows have NaN for an input, and its value within its limits, or 0 for those rows.
    #[inline(always)]
    fn input(&self, columns: &[f32], index: usize) -> (L::Mask, L::F) {
        let (lanes, [min, max]) = (self.lanes, self.program.limits[index].map(f32::from_bits));
        let x = lanes.load(columns, index);
        let missing = !lanes.equal(x, x);
        (missing, lanes.select(missing, lanes.splat(0.0), lanes.clamp(x, min, max)))
    }

    #[inline(always)]
    fn grade_inputs(&mut self, columns: &[f32]) {
        let (lanes, program) = (self.lanes, self.program);
        let mut term = 0;
        for (input, Input { terms, spread }) in program.inputs.iter().map(Input::unpack).enumerate()
        {
            if let Some(spread) = spread {
                let (evaluation, own) = (&mut *self, term..term + terms);
                out_of_line!(this = evaluation => this.grade_interval(columns, [input, spread], own));
                term += terms;
                continue;
            }
            let (missing, x) = self.input(columns, input);
            for _ in 0..terms {
                let (kinds, shapes) = (program.kinds[term], &program.shapes[2 * term..][..2]);
                let upper = grade(lanes, kinds & 0xffff, &shapes[0], program.table, x);
                let upper = lanes.select(missing, lanes.splat(0.0), upper);
                let lower = match kinds >> 16 {
                    shape::SAME => upper,
                    _ if !lanes.has_grade(upper) => upper,
                    kind => lanes.min(grade(lanes, kind, &shapes[1], program.table, x), upper),
                };
                self.set(2 * term, upper);
                self.set(2 * term + 1, lower);
                term += 1;
            }
        }
    }

    /// Grades the `terms` of an input that has a spread. Each bound has one peak, so its maximum is
    /// at the nearest place to that, and its minimum is at an end.
    #[inline(always)]
    fn grade_interval(
        &mut self,
        columns: &[f32],
        [input, spread]: [usize; 2],
        terms: Range<usize>,
    ) {
        let (lanes, program, zero) = (self.lanes, self.program, self.lanes.splat(0.0));
        let [min, max] = program.limits[input].map(f32::from_bits);
        let (missing, x) = self.input(columns, input);
        let half = lanes.max(self.input(columns, spread).1, zero);
        let ends = [lanes.clamp(x - half, min, max), lanes.clamp(x + half, min, max)];
        for term in terms {
            let (kinds, shapes) = (program.kinds[term], &program.shapes[2 * term..][..2]);
            let peak = lanes.splat(f32::from_bits(shapes[0][7]));
            let top = lanes.min(lanes.max(peak, ends[0]), ends[1]);
            let upper = grade(lanes, kinds & 0xffff, &shapes[0], program.table, top);
            let upper = lanes.select(missing, zero, upper);
            let mut lower = upper;
            if kinds >> 16 != shape::SAME && lanes.has_grade(upper) {
                for (kind, words) in [kinds & 0xffff, kinds >> 16].into_iter().zip(shapes) {
                    for end in ends {
                        lower = lanes.min(grade(lanes, kind, words, program.table, end), lower);
                    }
                }
            }
            self.set(2 * term, upper);
            self.set(2 * term + 1, lower);
        }
    }
}
