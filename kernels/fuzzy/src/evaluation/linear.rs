//! Piecewise-linear outputs, at a cost that does not grow with their samples.
//!
//! `pieces.rs` writes each bound as a sum of clipped lines, some of them negative, and a clipped
//! line has sums in closed form. Karnik-Mendel steps find the switch point within the last run.

use super::Evaluation;
use super::lanes::{Lanes, Scalar};
use super::sums::{LastRun, Sums};
use crate::program::codes::piece::{AFTER, BEFORE, FALLS, LOW, PER_RISE, RISE, SAMPLES, SIGN};
use crate::program::codes::{form, method};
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
    let (slope, flat) = sloped(lanes, [low, rise], samples, under);
    slope + Sums::at(flat.middle, level * flat.samples)
}

/// The samples at which a line is above its level.
pub(crate) struct Flat<F> {
    pub samples: F,
    pub middle: F,
}

/// The sums of a line over the first samples, which are `under` its level, and the samples that are left.
#[inline(always)]
pub(crate) fn sloped<L: Lanes>(
    lanes: L,
    [low, rise]: [L::F; 2],
    samples: L::F,
    under: L::F,
) -> (Sums<L::F>, Flat<L::F>) {
    let middle = lanes.add_half(under, lanes.splat(-0.5));
    let slope = Sums {
        mass: (low + rise * middle) * under,
        moment: (low + rise * (under * (2.0 / 3.0) - 1.0 / 3.0)) * (middle * under),
    };
    (slope, Flat { samples: samples - under, middle: lanes.add_half(samples, middle) })
}

impl<L: Lanes> Evaluation<'_, L> {
    /// Stores each run's [gain](Self::gain), and returns the sums of the whole lower bound.
    #[inline(always)]
    pub(super) fn sum_pieces(&mut self, output: &Output) -> Sums<L::F> {
        let (lanes, program) = (self.lanes, self.program);
        self.set_blends(output);
        let (mut lower, mut start) = (self.zero_sums(), 0.0);
        for (index, run) in output.runs.iter().enumerate() {
            let run = Run::unpack(run);
            let (slots, numbers) = program.pieces_of(run);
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
    fn set_blends(&mut self, output: &Output) {
        let lanes = self.lanes;
        for (slot, &[a, b, is_min]) in (self.program.grade_slots()..).zip(output.blends) {
            let (a, b) = (self.get(a as usize), self.get(b as usize));
            self.set(slot, if is_min == 0 { lanes.max(a, b) } else { lanes.min(a, b) });
        }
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
            if self.is_idle(slot as usize) {
                continue;
            }
            let level = self.get(slot as usize);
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
            if L::LEN == 1 || numbers[BEFORE] != 0 {
                sums = sums.shifted(lanes.splat(number(BEFORE)));
            }
            total = total + sums;
        }
        total
    }
}

impl Evaluation<'_, Scalar> {
    /// Whether the output with this index is sure to be at least `value`, because no piece below that has
    /// a level. It looks a sample further, which covers rounding.
    #[inline(never)]
    pub fn is_above(&mut self, index: usize, value: f32) -> bool {
        let output = Output::unpack(self.program, index);
        let [first, _, step, _, max, _, _, default] = output.scale.map(f32::from_bits);
        let is_centroid = output.form == form::LINEAR && output.method <= method::NIE_TAN;
        if !(is_centroid && value <= max && value <= default) {
            return false;
        }
        self.set_blends(&output);
        let mut samples_below = (value - first) / step + 1.0;
        for run in output.runs.iter().map(Run::unpack) {
            if samples_below <= 0.0 {
                break;
            }
            let (slots, numbers) = self.program.pieces_of(run);
            for (&slot, numbers) in slots.iter().zip(numbers) {
                if !self.is_idle(slot as usize) && f32::from_bits(numbers[BEFORE]) < samples_below {
                    return false;
                }
            }
            samples_below -= run.samples as f32;
        }
        true
    }
}

/// A piece's numbers, as a walk from one side sees them.
#[inline(always)]
pub(crate) fn oriented(words: &[u32; PIECE_WORDS], backward: bool) -> [f32; PIECE_WORDS] {
    let mut piece = words.map(f32::from_bits);
    if backward {
        (piece[FALLS], piece[BEFORE]) = (1.0 - piece[FALLS], piece[AFTER]);
    }
    piece
}

/// [`Lanes::walk_pieces`] for one row. It gathers those pieces of the last run that have a level.
#[inline(always)]
pub(super) fn walk_run(
    Evaluation { program, scratch, .. }: &mut Evaluation<Scalar>,
    output: &Output,
    backward: bool,
    last: LastRun<Scalar>,
) -> f32 {
    let (first, mut count) = (program.piece_slots(), 0);
    if let Some(step) = last.steps.clone().last() {
        let (slots, numbers) = program.pieces_of(output.nth_run(step, backward).1);
        for (&slot, words) in slots.iter().zip(numbers) {
            let level = scratch[slot as usize];
            if level > 0.0 {
                let mut piece = oriented(words, backward);
                piece[SIGN] *= level;
                scratch[first + count * PIECE_WORDS..][..PIECE_WORDS].copy_from_slice(&piece);
                count += 1;
            }
        }
    }
    let pieces = &scratch[first..][..count * PIECE_WORDS];
    refine(
        Scalar,
        output,
        &last,
        #[inline(always)]
        |mut sums, taken| {
            for piece in pieces.chunks_exact(PIECE_WORDS) {
                sums = sums + part_of_piece(Scalar, piece, Traits::ANY, taken);
            }
            sums
        },
    )
}

/// The minimum centroid with a switch point in the last run, counted from its start. `raise` adds to
/// some sums what the run gains over a number of its first samples.
#[inline(always)]
pub(super) fn refine<L: Lanes>(
    lanes: L,
    output: &Output,
    last: &LastRun<L>,
    raise: impl Fn(Sums<L::F>, L::F) -> Sums<L::F>,
) -> L::F {
    let (zero, tie) = (lanes.splat(0.0), output.samples * TIE);
    let mass = lanes.select(last.found, last.after.mass, lanes.splat(1.0));
    let mut centroid = last.after.moment / mass - last.start;
    let (mut sums, mut taken) = (last.before, last.samples);
    loop {
        let better = lanes.less(zero, sums.mass) & lanes.less(sums.moment, sums.mass * centroid);
        centroid = lanes.select(better, sums.moment / sums.mass, centroid);
        let helping = lanes.count(centroid - tie, taken);
        let moved = lanes.less(helping, taken);
        if !lanes.any(moved) {
            return centroid;
        }
        (sums, taken) = (raise(last.before, helping), helping);
        sums.mass = lanes.select(moved, sums.mass, zero);
    }
}

/// What may be true of a gathered piece. The arithmetic for the rest would change nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    pub rises: bool,
    pub falls: bool,
    /// It starts after its run does.
    pub is_late: bool,
    /// It ends before its run does.
    pub is_short: bool,
}

impl Traits {
    const ANY: Self = Self { rises: true, falls: true, is_late: true, is_short: true };
}

/// What a gathered piece gains over the first `taken` samples of its run. Its level has taken the
/// place of its sign.
#[inline(always)]
pub(super) fn part_of_piece<L: Lanes>(
    lanes: L,
    piece: &[f32],
    traits: Traits,
    mut taken: L::F,
) -> Sums<L::F> {
    let zero = lanes.splat(0.0);
    if traits.is_late {
        taken = lanes.max(taken - lanes.load(piece, BEFORE), zero);
    }
    if traits.is_short {
        taken = lanes.min(taken, lanes.load(piece, SAMPLES));
    }
    let (mut low, rise) = (lanes.load(piece, LOW), lanes.load(piece, RISE));
    if traits.falls {
        let later = low + rise * (lanes.load(piece, SAMPLES) - taken);
        low = where_falling(lanes, piece, traits, [later, low]);
    }
    let line = [low, rise, lanes.load(piece, PER_RISE)];
    let mut sums = clipped(lanes, line, taken, lanes.load(piece, SIGN));
    if traits.falls {
        let mirrored = sums.mirrored(taken - 1.0).moment;
        sums.moment = where_falling(lanes, piece, traits, [mirrored, sums.moment]);
    }
    if traits.is_late { sums.shifted(lanes.load(piece, BEFORE)) } else { sums }
}

/// `yes` for the rows whose gathered piece falls, and `no` for the others.
#[inline(always)]
fn where_falling<L: Lanes>(lanes: L, piece: &[f32], traits: Traits, [yes, no]: [L::F; 2]) -> L::F {
    if !traits.rises {
        return yes;
    }
    lanes.select(lanes.less(lanes.splat(0.0), lanes.load(piece, FALLS)), yes, no)
}
