//! Piecewise-linear outputs, at a cost that does not grow with their samples.
//!
//! `pieces.rs` writes each bound as a sum of clipped lines, some of them negative, and a clipped
//! line has sums in closed form. Karnik-Mendel steps find the switch point within the last run.

use core::ops::Range;

use super::Evaluation;
use super::lanes::Lanes;
use super::sums::{LastRun, Sums};
use crate::program::codes::piece::{AFTER, BEFORE, FALLS, LOW, PER_RISE, RISE, SAMPLES, SIGN};
use crate::program::{Output, PIECE_WORDS, Run};

/// Karnik-Mendel steps exclude a sample within this share of the range before the centroid. It
/// exceeds the centroid's rounding error, so a heavy sample cannot pin the centroid to itself.
pub(crate) const TIE: f32 = 4e-6;

/// The sums of `min(low + rise * i, level)`, for each `i` below `samples`. If the line and the
/// level are all negated, so are the sums.
#[inline(always)]
fn clipped<L: Lanes>(
    lanes: L,
    [low, rise, per_rise]: [L::F; 3],
    samples: L::F,
    level: L::F,
) -> Sums<L::F> {
    let under = lanes.count((level - low) * per_rise, samples);
    let (middle, flat) = (under * 0.5 - 0.5, level * (samples - under));
    Sums {
        mass: (low + rise * middle) * under + flat,
        moment: (low + rise * (under * (2.0 / 3.0) - 1.0 / 3.0)) * (middle * under)
            + flat * (middle + samples * 0.5),
    }
}

impl<'a, L: Lanes> Evaluation<'a, L> {
    /// The slot of each piece's level, and its numbers.
    #[inline(always)]
    fn pieces(&self, run: Run) -> (&'a [u32], &'a [[u32; PIECE_WORDS]]) {
        let numbers = &self.program.table[run.numbers..].as_chunks().0[..run.layers];
        (self.program.slots_of(run), numbers)
    }

    /// Stores each run's [gain](Self::gain), and returns the sums of the whole lower bound.
    #[inline(always)]
    pub(super) fn sum_pieces(&mut self, output: &Output) -> Sums<L::F> {
        let (lanes, program) = (self.lanes, self.program);
        for (slot, &[a, b, is_min]) in (program.grade_slots()..).zip(output.blends) {
            let (a, b) = (self.get(a as usize), self.get(b as usize));
            self.set(slot, if is_min == 0 { lanes.max(a, b) } else { lanes.min(a, b) });
        }
        let (mut lower, mut start) = (self.zero_sums(), 0.0);
        for (index, run) in output.runs.iter().enumerate() {
            let run = Run::unpack(run);
            let (slots, numbers) = self.pieces(run);
            // The lower bound's pieces come first, and count against the gain.
            let loss = self.add_pieces(self.zero_sums(), &slots[..run.lowers], numbers);
            let gain = self.add_pieces(loss, &slots[run.lowers..], &numbers[run.lowers..]);
            self.set_gain(index, gain);
            lower = lower + loss.shifted(lanes.splat(start));
            start += run.samples as f32;
        }
        lower.scaled(lanes.splat(-1.0))
    }

    #[inline(always)]
    fn add_pieces(
        &self,
        mut total: Sums<L::F>,
        slots: &[u32],
        numbers: &[[u32; PIECE_WORDS]],
    ) -> Sums<L::F> {
        let lanes = self.lanes;
        for (&slot, numbers) in slots.iter().zip(numbers) {
            let level = self.get(slot as usize);
            if L::LEN == 1 && !lanes.any(lanes.less(lanes.splat(0.0), level)) {
                continue;
            }
            let number = |index: usize| f32::from_bits(numbers[index]);
            let line = [
                lanes.splat(number(LOW)),
                lanes.splat(number(RISE)),
                lanes.splat(number(PER_RISE)),
            ];
            let samples = lanes.splat(number(SAMPLES));
            let mut sums = clipped(lanes, line, samples, level * number(SIGN));
            if numbers[FALLS] != 0 {
                sums = sums.mirrored(samples - 1.0);
            }
            total = total + sums.shifted(lanes.splat(number(BEFORE)));
        }
        total
    }

    /// The minimum centroid with a switch point in each row's last run, counted from its start.
    #[inline(always)]
    pub(super) fn walk_pieces(
        &mut self,
        output: &Output,
        backward: bool,
        last: LastRun<L>,
    ) -> L::F {
        let pieces = self.gather(output, backward, last.steps, last.step);
        let mass = self.lanes.select(last.found, last.after.mass, self.lanes.splat(1.0));
        let first_guess = last.after.moment / mass - last.start;
        self.refine(last.before, first_guess, last.samples, pieces, output.samples * TIE)
    }

    /// Copies to scratch the pieces of each row's last run, which is one of `steps`, so that rows
    /// whose walks end in different runs can be refined together. A piece's level takes the place
    /// of its sign, and a row's spare places hold zeros. Returns the number of places.
    #[inline(always)]
    fn gather(
        &mut self,
        output: &Output,
        backward: bool,
        steps: Range<usize>,
        last_step: L::F,
    ) -> usize {
        let (lanes, program) = (self.lanes, self.program);
        if L::LEN == 1 {
            return steps
                .last()
                .map_or(0, |step| self.gather_run(output.nth_run(step, backward).1, backward));
        }
        let depth =
            steps.clone().map(|step| output.nth_run(step, backward).1.layers).max().unwrap_or(0);
        let mut places = 0;
        for layer in 0..depth {
            let mut piece = [lanes.splat(0.0); AFTER];
            for step in steps.clone() {
                let (_, run) = output.nth_run(step, backward);
                if layer >= run.layers {
                    continue;
                }
                let numbers = &program.table[run.numbers + layer * PIECE_WORDS..][..PIECE_WORDS];
                let number = |index: usize| f32::from_bits(numbers[index]);
                let here = lanes.equal(last_step, lanes.splat(step as f32));
                for index in [LOW, RISE, PER_RISE, SAMPLES, FALLS] {
                    piece[index] = lanes.select(here, lanes.splat(number(index)), piece[index]);
                }
                let (before, level) = (
                    number(if backward { AFTER } else { BEFORE }),
                    self.get(program.layers[run.first_layer + layer] as usize),
                );
                piece[BEFORE] = lanes.select(here, lanes.splat(before), piece[BEFORE]);
                piece[SIGN] = lanes.select(here, level * number(SIGN), piece[SIGN]);
            }
            piece[FALLS] = if backward { lanes.splat(1.0) - piece[FALLS] } else { piece[FALLS] };
            let place = self.slots(program.piece_slots() + places * PIECE_WORDS, PIECE_WORDS);
            for (index, value) in piece.into_iter().enumerate() {
                lanes.store(place, index, value);
            }
            places += usize::from(lanes.any(!lanes.equal(piece[SIGN], lanes.splat(0.0))));
        }
        places
    }

    /// [`Self::gather`] for a single row, which has only one last run.
    #[inline(always)]
    fn gather_run(&mut self, run: Run, backward: bool) -> usize {
        let (lanes, (slots, numbers), mut places) = (self.lanes, self.pieces(run), 0);
        for (&slot, numbers) in slots.iter().zip(numbers) {
            let level = self.get(slot as usize);
            if !lanes.any(lanes.less(lanes.splat(0.0), level)) {
                continue;
            }
            let mut piece = numbers.map(f32::from_bits);
            if backward {
                (piece[FALLS], piece[BEFORE]) = (1.0 - piece[FALLS], piece[AFTER]);
            }
            let place = self.slots(self.program.piece_slots() + places * PIECE_WORDS, PIECE_WORDS);
            place.copy_from_slice(&piece);
            lanes.store(place, SIGN, level * piece[SIGN]);
            places += 1;
        }
        places
    }

    /// The minimum centroid with a switch point in the gathered run, counted from its start.
    #[inline(always)]
    fn refine(
        &mut self,
        before: Sums<L::F>,
        mut centroid: L::F,
        samples: L::F,
        pieces: usize,
        tie: f32,
    ) -> L::F {
        let lanes = self.lanes;
        let zero = lanes.splat(0.0);
        let pieces = self.slots(self.program.piece_slots(), pieces * PIECE_WORDS);
        let (mut sums, mut taken) = (before, samples);
        loop {
            let better =
                lanes.less(zero, sums.mass) & lanes.less(sums.moment, sums.mass * centroid);
            centroid = lanes.select(better, sums.moment / sums.mass, centroid);
            let helping = lanes.count(centroid - tie, taken);
            let moved = lanes.less(helping, taken);
            if !lanes.any(moved) {
                return centroid;
            }
            (sums, taken) = (before, helping);
            for piece in pieces.chunks_exact(PIECE_WORDS * L::LEN) {
                sums = sums + part_of_piece(lanes, piece, taken);
            }
            sums.mass = lanes.select(moved, sums.mass, zero);
        }
    }
}

/// What a gathered piece gains over the first `taken` samples of its run.
#[inline(always)]
fn part_of_piece<L: Lanes>(lanes: L, piece: &[f32], taken: L::F) -> Sums<L::F> {
    let zero = lanes.splat(0.0);
    let (low, rise, per_rise) =
        (lanes.load(piece, LOW), lanes.load(piece, RISE), lanes.load(piece, PER_RISE));
    let (samples, falls) = (lanes.load(piece, SAMPLES), lanes.less(zero, lanes.load(piece, FALLS)));
    let (before, level) = (lanes.load(piece, BEFORE), lanes.load(piece, SIGN));
    let taken = lanes.min(lanes.max(taken - before, zero), samples);
    let low = lanes.select(falls, low + rise * (samples - taken), low);
    let mut sums = clipped(lanes, [low, rise, per_rise], taken, level);
    sums.moment = lanes.select(falls, sums.mirrored(taken - 1.0).moment, sums.moment);
    sums.shifted(before)
}
