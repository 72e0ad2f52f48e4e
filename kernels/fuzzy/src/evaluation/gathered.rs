//! Refines the rows of several vectors together, whichever runs their walks end in.
//!
//! Each lane gathers its own run's piece from each [place](crate::places), by shuffling a vector that
//! holds a number of every run.

use core::ops::Range;

use fearless_simd::prelude::*;

use super::Evaluation;
use super::lanes::Lanes;
use super::linear::{part_of_piece, refine};
use super::sums::LastRun;
use super::wide::{Group, Wide, each};
use crate::places::{Place, STEPS_PER_BLOCK};
use crate::program::codes::piece::{BEFORE, FALLS, LOW, PER_RISE, RISE, SAMPLES, SIGN};
use crate::program::{Output, PIECE_WORDS};

/// [`Lanes::walk_pieces`] for vectors.
#[inline(always)]
pub(super) fn walk_places<'a, S: Simd, const N: usize>(
    Evaluation { lanes, program, scratch }: &mut Evaluation<Wide<'a, S, N>>,
    output: &Output,
    backward: bool,
    last: LastRun<Wide<'a, S, N>>,
) -> Group<S::f32s, N> {
    let (lanes, length) = (*lanes, PIECE_WORDS * Wide::<S, N>::LEN);
    let places = &lanes.places[output.index][usize::from(backward)];
    let (levels, pieces) = scratch.split_at_mut(program.piece_slots() * Wide::<S, N>::LEN);
    let steps = Steps::new(lanes, last.step, last.steps.clone());
    // A place with no level is left out of the sums. One word has a bit for each of the first places.
    let mut idle = 0_u64;
    for (index, place) in places.iter().enumerate() {
        let level = steps.level(place, levels);
        if index < 64 && !lanes.has_grade(level) {
            idle |= 1 << index;
            continue;
        }
        steps.gather(place, level, &mut pieces[index * length..][..length]);
    }
    refine(
        lanes,
        output,
        &last,
        #[inline(always)]
        |mut sums, taken| {
            let mut idle = idle;
            for (place, piece) in places.iter().zip(pieces.chunks_exact(length)) {
                if idle & 1 == 0 {
                    sums = sums + part_of_piece(lanes, piece, place.traits, taken);
                }
                idle >>= 1;
            }
            sums
        },
    )
}

/// The step at which each row's walk ends.
struct Steps<'a, S: Simd, const N: usize> {
    lanes: Wide<'a, S, N>,
    steps: Group<S::u32s, N>,
    /// It holds them all.
    range: Range<usize>,
    /// The bytes of a vector that hold the number at each step, modulo the vector's length.
    bytes: Group<S::u32s, N>,
}

impl<'a, S: Simd, const N: usize> Steps<'a, S, N> {
    #[inline(always)]
    fn new(lanes: Wide<'a, S, N>, steps: Group<S::f32s, N>, range: Range<usize>) -> Self {
        let (steps, last) = (each!(i => steps.0[i].to_int::<S::u32s>()), S::f32s::LEN as u32 - 1);
        let bytes =
            each!(i => (steps.0[i] & last) * 0x0404_0404 + u32::from_ne_bytes([0, 1, 2, 3]));
        Self { lanes, steps, range, bytes }
    }

    /// The level of each row's piece in `place`.
    #[inline(always)]
    fn level(&self, place: &Place, levels: &[f32]) -> Group<S::f32s, N> {
        let (lanes, slots) = (self.lanes, &place.slots[self.range.clone()]);
        let Some((&first, others)) = slots.split_first() else { return lanes.splat(0.0) };
        let mut level = lanes.load(levels, first as usize);
        for (step, &slot) in (self.range.start as u32 + 1..).zip(others) {
            let here = each!(i => self.steps.0[i].simd_eq(step));
            level = lanes.select(here, lanes.load(levels, slot as usize), level);
        }
        level
    }

    /// Stores what [`part_of_piece`] reads of each row's piece in `place`.
    #[inline(always)]
    fn gather(&self, place: &Place, level: Group<S::f32s, N>, piece: &mut [f32]) {
        let (lanes, traits, width) = (self.lanes, place.traits, S::f32s::LEN);
        let (mut first, mut is_merged) = (self.range.start / width * width, false);
        loop {
            let block = &place.numbers[first / STEPS_PER_BLOCK];
            macro_rules! gather {
                ($($index:ident),*) => {$({
                    let numbers = &block[$index][first % STEPS_PER_BLOCK..][..width];
                    let mut values = self.shuffle(numbers);
                    if $index == SIGN {
                        values = values * level;
                    }
                    if is_merged {
                        let here = each!(i => self.steps.0[i].simd_ge(first as u32));
                        values = lanes.select(here, values, lanes.load(piece, $index));
                    }
                    lanes.store(piece, $index, values);
                })*};
            }
            gather!(LOW, RISE, PER_RISE, SIGN);
            if traits.falls || traits.is_short {
                gather!(SAMPLES);
            }
            if traits.is_late {
                gather!(BEFORE);
            }
            if traits.rises && traits.falls {
                gather!(FALLS);
            }
            (first, is_merged) = (first + width, true);
            if first >= self.range.end {
                return;
            }
        }
    }

    #[inline(always)]
    fn shuffle(&self, numbers: &[f32]) -> Group<S::f32s, N> {
        let numbers = S::f32s::from_slice(self.lanes.simd, numbers);
        each!(i => numbers.swizzle_dyn(self.bytes.0[i].bitcast::<<S::f32s as Bytes>::Bytes>()))
    }
}
