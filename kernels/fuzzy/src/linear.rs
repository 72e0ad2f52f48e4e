//! The walk over an output that is made of straight lines, at a cost that does not grow with its
//! samples.
//!
//! `pieces.rs` writes each bound as a sum of clipped lines, some of them negative, and a clipped
//! line has sums in closed form. The walk takes a whole run at a time. Karnik-Mendel steps then
//! find the switch point within the last run.

use crate::centroid::Sums;
use crate::infer::Inference;
use crate::lanes::Lanes;
use crate::program::{Output, PIECE_WORDS, Run};

/// Karnik-Mendel steps leave out a sample that is this share of the range short of the centroid.
/// It exceeds the centroid's rounding, so a heavy sample cannot hold the centroid on itself.
const TIE: f32 = 4e-6;

/// The sums of `min(low + rise * i, level)`, for each `i` below `samples`.
#[inline(always)]
fn clipped<L: Lanes>(
    lanes: L,
    [low, rise, per_rise]: [L::F; 3],
    samples: L::F,
    level: L::F,
) -> Sums<L::F> {
    let under = lanes.count((level - low) * per_rise, samples);
    let positions = under * (under - 1.0) * 0.5;
    let all_positions = samples * (samples - 1.0) * 0.5;
    let climb = rise * positions;
    Sums {
        mass: low * under + climb + level * (samples - under),
        moment: low * positions
            + climb * (under * (2.0 / 3.0) - 1.0 / 3.0)
            + level * (all_positions - positions),
    }
}

impl<'a, L: Lanes> Inference<'a, L> {
    /// The slot of each piece's level, and its numbers.
    #[inline(always)]
    fn pieces(&self, run: Run) -> (&'a [u32], &'a [[u32; PIECE_WORDS]]) {
        let numbers = &self.program.table[run.numbers..].as_chunks().0[..run.layers];
        (&self.program.layers[run.first_layer..][..run.layers], numbers)
    }

    /// Notes what raising each run from the lower bound to the upper gains. Returns the sums of
    /// the whole lower bound.
    #[inline(always)]
    pub fn sum_runs(&mut self, output: &Output) -> Sums<L::F> {
        let (lanes, program) = (self.lanes, self.program);
        for (slot, &[a, b, is_min]) in (program.grade_slots()..).zip(output.blends) {
            let (a, b) = (self.get(a as usize), self.get(b as usize));
            self.set(slot, if is_min == 0 { lanes.max(a, b) } else { lanes.min(a, b) });
        }
        let (mut lower, mut start) = (self.nothing(), 0.0);
        for (index, run) in output.runs.iter().enumerate() {
            let run = Run::unpack(run);
            let (slots, numbers) = self.pieces(run);
            // The lower bound's pieces come first, and count against the gain.
            let loss = self.add_pieces(self.nothing(), &slots[..run.lowers], numbers);
            let gain = self.add_pieces(loss, &slots[run.lowers..], &numbers[run.lowers..]);
            self.set(program.gain_slots() + 2 * index, gain.mass);
            self.set(program.gain_slots() + 2 * index + 1, gain.moment);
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
            let [low, rise, per_rise, samples, sign, falls, before, _] =
                numbers.map(f32::from_bits);
            let line = [lanes.splat(low), lanes.splat(rise), lanes.splat(per_rise)];
            let mut sums = clipped(lanes, line, lanes.splat(samples), level);
            if falls != 0.0 {
                sums = sums.mirrored(lanes.splat(samples - 1.0));
            }
            total = total + sums.shifted(lanes.splat(before)).scaled(lanes.splat(sign));
        }
        total
    }

    /// Returns which rows have any shape at all, and their least centroid.
    #[inline(always)]
    pub fn walk_runs(
        &mut self,
        output: &Output,
        backward: bool,
        mut total: Sums<L::F>,
    ) -> (L::Mask, L::F) {
        let (lanes, gains) = (self.lanes, self.program.gain_slots());
        let zero = lanes.splat(0.0);
        let mut walking = !lanes.less(zero, zero);
        // Of the run in which each row's walk ends: the sums before it and after it, and its place.
        let (mut before, mut after) = (self.nothing(), self.nothing());
        let (mut last_start, mut last_samples) = (zero, zero);
        let (mut start, mut remembered) = (0.0, 0);
        for step in 0..output.runs.len() {
            let (index, run) = output.nth_run(step, backward);
            let samples = run.samples as f32;
            let gain =
                Sums { mass: self.get(gains + 2 * index), moment: self.get(gains + 2 * index + 1) };
            let gain = if backward { gain.mirrored(lanes.splat(samples - 1.0)) } else { gain };
            let raised = total + gain.shifted(lanes.splat(start));
            let ends = walking & lanes.less(raised.moment, raised.mass * (start + samples));
            if lanes.any(ends) {
                before = self.choose(ends, total, before);
                after = self.choose(ends, raised, after);
                last_start = lanes.select(ends, lanes.splat(start), last_start);
                last_samples = lanes.select(ends, lanes.splat(samples), last_samples);
                remembered = self.remember(ends, run, backward, remembered);
                walking = walking & !ends;
                if !lanes.any(walking) {
                    break;
                }
            }
            total = raised;
            start += samples;
        }
        let first_guess =
            after.moment / lanes.select(walking, lanes.splat(1.0), after.mass) - last_start;
        let before = before.shifted(zero - last_start);
        (
            !walking,
            last_start
                + self.refine(before, first_guess, last_samples, remembered, output.samples * TIE),
        )
    }

    #[inline(always)]
    fn choose(&self, mask: L::Mask, yes: Sums<L::F>, no: Sums<L::F>) -> Sums<L::F> {
        Sums {
            mass: self.lanes.select(mask, yes.mass, no.mass),
            moment: self.lanes.select(mask, yes.moment, no.moment),
        }
    }

    /// Copies `run`'s pieces to scratch for the rows in `mask`, so that rows whose walks end in
    /// different runs can be refined together. Takes and returns the number of places in use.
    /// A row's spare places hold pieces of sign 0.
    #[inline(always)]
    fn remember(&mut self, mask: L::Mask, run: Run, backward: bool, in_use: usize) -> usize {
        let (lanes, first) = (self.lanes, self.program.piece_slots());
        let (slots, numbers) = self.pieces(run);
        let (zero, mut place) = (lanes.splat(0.0), 0);
        for (&slot, numbers) in slots.iter().zip(numbers) {
            let level = self.get(slot as usize);
            if !lanes.any(mask & lanes.less(zero, level)) {
                continue;
            }
            let [low, rise, per_rise, samples, sign, falls, before, after] =
                numbers.map(f32::from_bits);
            let (falls, before) = if backward { (1.0 - falls, after) } else { (falls, before) };
            let piece = self.slots(first + place * PIECE_WORDS, PIECE_WORDS);
            for (index, value) in
                [low, rise, per_rise, samples, sign, falls, before, 0.0].into_iter().enumerate()
            {
                let value = if index == PIECE_WORDS - 1 { level } else { lanes.splat(value) };
                let others = if place < in_use { lanes.load(piece, index) } else { zero };
                lanes.store(piece, index, lanes.select(mask, value, others));
            }
            place += 1;
        }
        place.max(in_use)
    }

    /// The least centroid with a switch point in the remembered run, counted from its start.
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

/// What a remembered piece gains over the first `taken` samples of its run.
#[inline(always)]
fn part_of_piece<L: Lanes>(lanes: L, piece: &[f32], taken: L::F) -> Sums<L::F> {
    let zero = lanes.splat(0.0);
    let (low, rise, per_rise) = (lanes.load(piece, 0), lanes.load(piece, 1), lanes.load(piece, 2));
    let (samples, sign, falls) =
        (lanes.load(piece, 3), lanes.load(piece, 4), lanes.less(zero, lanes.load(piece, 5)));
    let (before, level) = (lanes.load(piece, 6), lanes.load(piece, 7));
    let taken = lanes.min(lanes.max(taken - before, zero), samples);
    let low = lanes.select(falls, low + rise * (samples - taken), low);
    let mut sums = clipped(lanes, [low, rise, per_rise], taken, level);
    sums.moment = lanes.select(falls, sums.mirrored(taken - 1.0).moment, sums.moment);
    sums.shifted(before).scaled(sign)
}
