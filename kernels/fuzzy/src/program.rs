//! The flat form of a rule base, which firmware, SIMD and CUDA all run.
//!
//! A program is one slice of 32-bit words: a header of counts, the structure (indices), then the
//! numbers (`f32` bits). Sections follow the order of [`Program`]'s fields, and each half starts
//! on a multiple of four words so that a GPU can load them four at a time.
//!
//! Terms are numbered through all inputs and then all outputs. While a row is evaluated, term `t`
//! keeps its upper grade in scratch slot `2t` and its lower grade in slot `2t + 1`, and steps may
//! have further pairs. After those come one output's blends, the gains of its runs, and the pieces
//! of one run.

mod check;
pub(crate) mod codes;

use core::ops::RangeInclusive;

use crate::Estimate;
use crate::evaluation::Evaluation;
use crate::evaluation::lanes::Scalar;

pub(crate) const VERSION: u32 = 1;
pub(crate) const MAX_SAMPLES: u32 = 1 << 16;
/// The last input that can be another's spread.
#[cfg(feature = "std")]
pub(crate) const MAX_SPREAD_INDEX: usize = u16::MAX as usize - 1;
pub(crate) const HEADER_WORDS: usize = 12;

/// How many numbers a piece has.
pub(crate) const PIECE_WORDS: usize = 8;
/// The samples in each run of a tabulated output but the last. A warp has a thread for each.
pub(crate) const RUN_SAMPLES: usize = 32;

/// Why some words are not a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ProgramError {
    /// Another release compiled them.
    #[error("the compiled rules have format {0}, but this build runs format {VERSION}")]
    Version(u32),
    /// There are more or fewer words than the header promises.
    #[error("the compiled rules are not as long as their header says")]
    Length,
    /// An index or a count is out of range, or a number is not finite.
    #[error("the compiled rules are inconsistent")]
    Inconsistent,
}

/// A compiled rule base. It borrows its words, and the caller supplies its scratch.
#[derive(Clone, Copy, Debug)]
pub struct Program<'a> {
    words: &'a [u32],
    /// The pairs of slots after those of the inputs' terms.
    levels: usize,
    /// The maximum blends, runs, and pieces in a run, over all outputs.
    max: [usize; 3],

    /// See [`Run`].
    pub(crate) runs: &'a [[u32; 4]],
    /// See [`Output`]: samples; the maximum pieces in a run; the first and the number of its runs,
    /// and of its blends; its form and method; and its implication and aggregation.
    pub(crate) outputs: &'a [[u32; 8]],
    /// See [`codes::step`]. A program with any has no `rules`.
    pub(crate) steps: &'a [[u32; 2]],
    /// Plain rules: where in `links` each one's conditions end, and where its conclusions do.
    pub(crate) rules: &'a [[u32; 2]],
    /// See [`Input`].
    pub(crate) inputs: &'a [u32],
    /// The [`codes::shape`] of each input term's upper bound, and in the high half, of its lower.
    pub(crate) kinds: &'a [u32],
    /// The terms that rules name.
    pub(crate) links: &'a [u32],
    /// The slot of each layer of each run.
    pub(crate) layers: &'a [u32],
    /// Levels made from others: two slots, and 1 for their minimum or 0 for their maximum.
    pub(crate) blends: &'a [[u32; 3]],

    /// For each output: its first and last sample, the step between samples, its minimum and
    /// maximum answer, its method's two parameters, and its default.
    pub(crate) scales: &'a [[u32; 8]],
    /// The numbers of each input term's upper and lower bound.
    pub(crate) shapes: &'a [[u32; 8]],
    /// Each input's minimum and maximum.
    pub(crate) ranges: &'a [[u32; 2]],
    /// What each input is clamped to.
    pub(crate) limits: &'a [[u32; 2]],
    /// The numbers of runs, of steps, and of shapes that have points.
    pub(crate) table: &'a [u32],
}

/// One input's word: its terms in the low half, and in the high half 0, or 1 more than its spread.
#[derive(Clone, Copy)]
pub(crate) struct Input {
    pub terms: usize,
    /// The index of the input that is its half width.
    pub spread: Option<usize>,
}

impl Input {
    #[inline(always)]
    pub(crate) fn unpack(word: &u32) -> Self {
        Self { terms: (word & 0xffff) as usize, spread: ((word >> 16) as usize).checked_sub(1) }
    }

    #[cfg(feature = "std")]
    pub(crate) fn pack(self) -> u32 {
        (self.terms | self.spread.map_or(0, |index| index + 1) << 16) as u32
    }
}

/// One output's part of a program.
pub(crate) struct Output<'a> {
    #[cfg(feature = "std")]
    pub index: usize,
    pub samples: f32,
    pub form: u32,
    pub method: u32,
    pub implication: u32,
    pub aggregation: u32,
    pub runs: &'a [[u32; 4]],
    pub blends: &'a [[u32; 3]],
    pub scale: &'a [u32; 8],
}

impl<'a> Output<'a> {
    #[inline(always)]
    pub(crate) fn unpack(program: &Program<'a>, index: usize) -> Self {
        let [samples, _, first_run, runs, first_blend, blends, kind, norms] =
            program.outputs[index];
        Self {
            #[cfg(feature = "std")]
            index,
            samples: samples as f32,
            form: kind & 0xffff,
            method: kind >> 16,
            implication: norms & 0xffff,
            aggregation: norms >> 16,
            runs: &program.runs[first_run as usize..][..runs as usize],
            blends: &program.blends[first_blend as usize..][..blends as usize],
            scale: &program.scales[index],
        }
    }

    /// See [`codes::method`].
    #[inline(always)]
    pub(crate) fn parameters(&self) -> [f32; 2] {
        [self.scale[5], self.scale[6]].map(f32::from_bits)
    }

    /// The run that a walk from either side reaches at `step`, and its index.
    #[inline(always)]
    pub(crate) fn nth_run(&self, step: usize, backward: bool) -> (usize, Run) {
        let index = if backward { self.runs.len() - 1 - step } else { step };
        (index, Run::unpack(&self.runs[index]))
    }
}

/// Neighbouring samples of an output, and the *layers* that are summed over them: first those of
/// the lower bound, and then those of the upper.
///
/// In a linear output a layer is a piece, with [`PIECE_WORDS`] numbers. In a tabulated one it is a
/// set: first come each one's minimum and maximum grade, padded to a multiple of four words, and
/// then [`RUN_SAMPLES`] grades for each. A weighted output has one run, whose layers come in twos.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub samples: usize,
    pub lowers: usize,
    pub first_layer: usize,
    pub layers: usize,
    /// Where its numbers start in the table.
    pub numbers: usize,
}

impl Run {
    #[inline(always)]
    pub(crate) fn unpack(words: &[u32; 4]) -> Self {
        Self {
            samples: (words[0] & 0xffff) as usize + 1,
            lowers: (words[0] >> 16) as usize,
            first_layer: words[1] as usize,
            layers: words[2] as usize,
            numbers: words[3] as usize,
        }
    }

    #[cfg(feature = "std")]
    pub(crate) fn pack(self) -> [u32; 4] {
        [(self.samples - 1) | self.lowers << 16, self.first_layer, self.layers, self.numbers]
            .map(|word| word as u32)
    }
}

/// Splits consecutive sections off a slice of words.
struct Sections<'a>(&'a [u32]);

impl<'a> Sections<'a> {
    fn take<const N: usize>(&mut self, count: u32) -> Result<&'a [[u32; N]], ProgramError> {
        let words = (count as usize).checked_mul(N).and_then(|words| self.0.split_off(..words));
        Ok(words.ok_or(ProgramError::Length)?.as_chunks().0)
    }

    fn flat(&mut self, count: u32) -> Result<&'a [u32], ProgramError> {
        Ok(self.take::<1>(count)?.as_flattened())
    }
}

impl<'a> Program<'a> {
    /// Checks `words`, which may have come over a wire. Evaluating a checked program always ends,
    /// and touches nothing outside its words and scratch.
    ///
    /// # Errors
    /// If the words are of another version, or are not a whole and consistent program.
    pub fn new(words: &'a [u32]) -> Result<Self, ProgramError> {
        Some(Self::reopen(words)?).filter(Self::is_consistent).ok_or(ProgramError::Inconsistent)
    }

    /// Like [`Self::new`] for words that it has accepted before, at a fraction of the cost. With
    /// any others, evaluation may panic.
    ///
    /// # Errors
    /// If the words are of another version or length.
    #[doc(hidden)]
    pub fn reopen(words: &'a [u32]) -> Result<Self, ProgramError> {
        let (header, body) =
            words.split_first_chunk::<HEADER_WORDS>().ok_or(ProgramError::Length)?;
        let [
            version,
            inputs,
            terms,
            rules,
            links,
            outputs,
            levels,
            steps,
            runs,
            layers,
            blends,
            table,
        ] = *header;
        if version != VERSION {
            return Err(ProgramError::Version(version));
        }
        let mut rest = Sections(body);
        let align = |rest: &mut Sections| {
            rest.flat(((words.len() - rest.0.len()).wrapping_neg() % 4) as u32).map(drop)
        };
        let mut program = Self {
            words,
            levels: levels as usize,
            max: [0; 3],
            runs: align(&mut rest).and_then(|()| rest.take(runs))?,
            outputs: rest.take(outputs)?,
            steps: rest.take(steps)?,
            rules: rest.take(rules)?,
            inputs: rest.flat(inputs)?,
            kinds: rest.flat(terms)?,
            links: rest.flat(links)?,
            layers: rest.flat(layers)?,
            blends: rest.take(blends)?,
            scales: align(&mut rest).and_then(|()| rest.take(outputs))?,
            shapes: rest.take(terms.saturating_mul(2))?,
            ranges: rest.take(inputs)?,
            limits: rest.take(inputs)?,
            table: rest.flat(table)?,
        };
        for &[_, depth, _, runs, _, blends, ..] in program.outputs {
            for (max, count) in program.max.iter_mut().zip([blends, runs, depth]) {
                *max = (count as usize).max(*max);
            }
        }
        if rest.0.is_empty() { Ok(program) } else { Err(ProgramError::Length) }
    }

    /// Whether it has only plain rules and straight-sided outputs, which are far quicker on a board and on a GPU.
    #[cfg(feature = "std")]
    #[doc(hidden)]
    pub fn is_plain(&self) -> bool {
        self.steps.is_empty()
            && self
                .kinds
                .iter()
                .all(|kinds| (kinds & 0xffff).max(kinds >> 16) <= codes::shape::SAME)
            && self.outputs().all(|output| output.form == codes::form::LINEAR)
    }

    /// The words that it was made from.
    pub fn words(&self) -> &'a [u32] {
        self.words
    }

    /// How many values a row holds.
    pub fn input_count(&self) -> usize {
        self.inputs.len()
    }

    /// How many estimates an answer holds.
    pub fn output_count(&self) -> usize {
        self.outputs.len()
    }

    /// The range of input `index`, if there is such an input.
    pub fn input_range(&self, index: usize) -> Option<RangeInclusive<f32>> {
        self.ranges.get(index).map(|&[min, max]| f32::from_bits(min)..=f32::from_bits(max))
    }

    /// How many values of scratch [`Self::evaluate`] needs.
    pub fn scratch_len(&self) -> usize {
        self.piece_slots() + self.max[2] * PIECE_WORDS
    }

    #[cfg(feature = "std")]
    pub(crate) fn outputs(&self) -> impl Iterator<Item = Output<'a>> {
        (0..self.outputs.len()).map(|index| Output::unpack(self, index))
    }

    #[inline(always)]
    pub(crate) fn slots_of(&self, run: Run) -> &'a [u32] {
        &self.layers[run.first_layer..][..run.layers]
    }

    /// The slot of each piece's level, and its numbers, in a run of a linear output.
    #[inline(always)]
    pub(crate) fn pieces_of(&self, run: Run) -> (&'a [u32], &'a [[u32; PIECE_WORDS]]) {
        (self.slots_of(run), &self.table[run.numbers..].as_chunks().0[..run.layers])
    }

    /// The number of grades, which is also where the blends start.
    #[inline(always)]
    pub(crate) fn grade_slots(&self) -> usize {
        2 * (self.kinds.len() + self.levels)
    }

    /// Where the gains of the runs start.
    #[inline(always)]
    pub(crate) fn gain_slots(&self) -> usize {
        self.grade_slots() + self.max[0]
    }

    /// Where the pieces of one run start.
    #[inline(always)]
    pub(crate) fn piece_slots(&self) -> usize {
        self.gain_slots() + 2 * self.max[1]
    }

    /// Evaluates one row into `estimates`, and returns how many rules fired. What `scratch` held
    /// before does not matter.
    ///
    /// # Panics
    /// If a slice is shorter than the program needs.
    pub fn evaluate(&self, row: &[f32], scratch: &mut [f32], estimates: &mut [Estimate]) -> u32 {
        self.evaluate_below(row, &[], scratch, estimates)
    }

    /// Likewise for a caller that keeps only the minimum of some outputs. One that is plainly no less than
    /// its entry in `ceilings` is not reduced, and gets that in place of its estimate.
    // Inlined into firmware that is optimised for size, it would run a third slower.
    #[doc(hidden)]
    #[inline(never)]
    pub fn evaluate_below(
        &self,
        row: &[f32],
        ceilings: &[Option<f32>],
        scratch: &mut [f32],
        estimates: &mut [Estimate],
    ) -> u32 {
        let mut evaluation = Evaluation::new(Scalar, self, scratch);
        let fired = evaluation.fire(row);
        for (output, estimate) in estimates[..self.output_count()].iter_mut().enumerate() {
            *estimate = match ceilings.get(output) {
                Some(&Some(value)) if evaluation.is_above(output, value) => {
                    Estimate { value, left: value, right: value }
                }
                _ => evaluation.reduce(output),
            };
        }
        fired as u32
    }
}
