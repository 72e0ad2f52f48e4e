//! The flat form of a rule base, which firmware, SIMD and CUDA all run.
//!
//! A program is one slice of 32-bit words: a header of counts, the structure (indices), then the
//! numbers (`f32` bits). Sections follow the order of [`Program`]'s fields, and each half starts
//! on a multiple of four words so that a GPU can load them four at a time.
//!
//! Terms are numbered through all inputs and then all outputs. While a row is evaluated, term `t`
//! keeps its upper grade in scratch slot `2t` and its lower grade in slot `2t + 1`. After those
//! slots come one output's blends, the gains of its runs, and the pieces of one run.

use core::ops::RangeInclusive;

use crate::Estimate;
use crate::infer::Evaluation;
use crate::lanes::Scalar;

pub(crate) const VERSION: u32 = 1;
pub(crate) const MAX_SAMPLES: u32 = 1 << 16;
const HEADER_WORDS: usize = 11;

/// How many numbers a piece has.
pub(crate) const PIECE_WORDS: usize = 8;

/// Where each of a piece's numbers is. The first three are multiplied by its sign.
pub(crate) mod piece {
    /// Its grade at its low end.
    pub const LOW: usize = 0;
    /// Its rise from one sample to the next.
    pub const RISE: usize = 1;
    /// The reciprocal of that.
    pub const PER_RISE: usize = 2;
    pub const SAMPLES: usize = 3;
    /// 1 if it adds to what raising its run from the lower bound to the upper gains, or else -1.
    pub const SIGN: usize = 4;
    /// 1 if its low end is on the right, or else 0.
    pub const FALLS: usize = 5;
    /// The samples of its run to its left.
    pub const BEFORE: usize = 6;
    /// The samples of its run to its right.
    pub const AFTER: usize = 7;
}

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

/// A compiled rule base. It borrows its words, and is handed its scratch.
#[derive(Clone, Copy, Debug)]
pub struct Program<'a> {
    words: &'a [u32],
    output_terms: usize,
    /// The most blends, runs, and pieces in a run, that any linear output has.
    most: [usize; 3],

    /// See [`Run`].
    pub(crate) runs: &'a [[u32; 4]],
    /// See [`Output`]: samples, depth, and the first and the number of its runs and of its blends.
    pub(crate) outputs: &'a [[u32; 6]],
    /// How many conditions and conclusions each rule takes from `links`.
    pub(crate) rules: &'a [[u32; 2]],
    /// How many terms each input has.
    pub(crate) inputs: &'a [u32],
    /// For each input term: bit 0 is set if its upper bound is Gaussian, and bit 1 if its lower is.
    pub(crate) kinds: &'a [u32],
    /// The terms that rules name.
    pub(crate) links: &'a [u32],
    /// The slot whose level clips each layer of each run.
    pub(crate) layers: &'a [u32],
    /// Levels made from others: two slots, and 1 for the lower of them or 0 for the higher.
    pub(crate) blends: &'a [[u32; 3]],

    /// For each output: its minimum, its maximum, the step between samples, and its default.
    pub(crate) scales: &'a [[u32; 4]],
    /// Each input term's upper and lower bound: four corners, two slopes, a height, and padding.
    pub(crate) shapes: &'a [[u32; 8]],
    /// The numbers of each run.
    pub(crate) table: &'a [u32],
    /// Each input's minimum and maximum.
    pub(crate) ranges: &'a [[u32; 2]],
}

/// One output's share of a program.
pub(crate) struct Output<'a> {
    pub samples: f32,
    /// The most pieces in a run of a linear output, or 0 for a tabulated one.
    pub depth: usize,
    pub runs: &'a [[u32; 4]],
    pub blends: &'a [[u32; 3]],
}

impl<'a> Output<'a> {
    #[inline(always)]
    pub(crate) fn unpack(program: &Program<'a>, index: usize) -> Self {
        let [samples, depth, first_run, runs, first_blend, blends] =
            program.outputs[index].map(|word| word as usize);
        Self {
            samples: samples as f32,
            depth,
            runs: &program.runs[first_run..][..runs],
            blends: &program.blends[first_blend..][..blends],
        }
    }

    /// The run that a walk from either side comes to at `step`, and its index.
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
/// term, and the numbers are grades: a row for each sample, with a column for each layer.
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

/// Hands out consecutive sections of some words.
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
        let (program, numbers) = Self::split(words)?;
        let finite = numbers.iter().all(|&bits| f32::from_bits(bits).is_finite());
        if finite && program.is_consistent() {
            Ok(program)
        } else {
            Err(ProgramError::Inconsistent)
        }
    }

    /// Like [`Self::new`] for words that it has accepted before, at a fraction of the cost. With any
    /// others, evaluation may panic.
    ///
    /// # Errors
    /// If the words are of another version or length.
    pub fn reopen(words: &'a [u32]) -> Result<Self, ProgramError> {
        Self::split(words).map(|(program, _)| program)
    }

    /// Finds the sections without checking what is in them. Also returns all of the numbers.
    pub(crate) fn split(words: &'a [u32]) -> Result<(Self, &'a [u32]), ProgramError> {
        let (header, body) =
            words.split_first_chunk::<HEADER_WORDS>().ok_or(ProgramError::Length)?;
        let [
            version,
            inputs,
            terms,
            rules,
            links,
            outputs,
            output_terms,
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
        let numbers;
        let mut program = Self {
            words,
            output_terms: output_terms as usize,
            most: [0; 3],
            runs: align(&mut rest).and_then(|()| rest.take(runs))?,
            outputs: rest.take(outputs)?,
            rules: rest.take(rules)?,
            inputs: rest.flat(inputs)?,
            kinds: rest.flat(terms)?,
            links: rest.flat(links)?,
            layers: rest.flat(layers)?,
            blends: rest.take(blends)?,
            scales: {
                align(&mut rest)?;
                numbers = rest.0;
                rest.take(outputs)?
            },
            shapes: rest.take(terms.saturating_mul(2))?,
            table: rest.flat(table)?,
            ranges: rest.take(inputs)?,
        };
        for &[_, depth, _, runs, _, blends] in program.outputs.iter().filter(|output| output[1] > 0)
        {
            for (most, count) in program.most.iter_mut().zip([blends, runs, depth]) {
                *most = (count as usize).max(*most);
            }
        }
        if rest.0.is_empty() { Ok((program, numbers)) } else { Err(ProgramError::Length) }
    }

    fn is_consistent(&self) -> bool {
        let total = |counts: &[u32]| counts.iter().map(|&count| u64::from(count)).sum::<u64>();
        // These bounds keep every sum of counts within a 32-bit `usize`.
        self.most.iter().chain([&self.output_terms]).all(|&count| count < 1 << 24)
            && !self.inputs.is_empty()
            && !self.outputs.is_empty()
            && total(self.inputs) == self.kinds.len() as u64
            && total(self.rules.as_flattened()) == self.links.len() as u64
            && self.links.iter().all(|&term| (term as usize) < self.grade_slots() / 2)
            && (0..self.outputs.len()).all(|index| self.output_is_consistent(index))
    }

    fn output_is_consistent(&self, index: usize) -> bool {
        let fits = |start: u64, length: u64, room: usize| start + length <= room as u64;
        let [samples, _, first_run, runs, first_blend, blends] = self.outputs[index].map(u64::from);
        if !fits(first_run, runs, self.runs.len()) || !fits(first_blend, blends, self.blends.len())
        {
            return false;
        }
        let Output { depth, runs, blends, .. } = Output::unpack(self, index);
        // A slot is read only after it has been written.
        let written = self.grade_slots() + if depth > 0 { blends.len() } else { 0 };
        let blend_is_valid =
            |(slot, blend): (usize, &[u32; 3])| (blend[0].max(blend[1]) as usize) < slot;
        let run_is_valid = |run: Run| {
            let numbers_a_layer = if depth > 0 { PIECE_WORDS } else { run.samples };
            run.lowers <= run.layers
                && (depth == 0 || run.layers <= depth)
                && fits(
                    run.numbers as u64,
                    run.layers as u64 * numbers_a_layer as u64,
                    self.table.len(),
                )
                && fits(run.first_layer as u64, run.layers as u64, self.layers.len())
                && self.layers[run.first_layer..][..run.layers]
                    .iter()
                    .all(|&slot| (slot as usize) < written)
        };
        samples <= MAX_SAMPLES.into()
            && runs.iter().map(|run| Run::unpack(run).samples as u64).sum::<u64>() == samples
            && runs.iter().map(Run::unpack).all(run_is_valid)
            && (self.grade_slots()..).zip(blends).all(blend_is_valid)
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

    /// The range that input `index` is clamped to, if there is such an input.
    pub fn input_range(&self, index: usize) -> Option<RangeInclusive<f32>> {
        self.ranges.get(index).map(|&[min, max]| f32::from_bits(min)..=f32::from_bits(max))
    }

    /// How many values of scratch [`Self::evaluate`] needs.
    pub fn scratch_len(&self) -> usize {
        self.piece_slots() + self.most[2] * PIECE_WORDS
    }

    /// The number of grades, which is also where the blends start.
    #[inline(always)]
    pub(crate) fn grade_slots(&self) -> usize {
        2 * (self.kinds.len() + self.output_terms)
    }

    /// Where the gains of the runs start.
    #[inline(always)]
    pub(crate) fn gain_slots(&self) -> usize {
        self.grade_slots() + self.most[0]
    }

    /// Where the pieces of one run start.
    #[inline(always)]
    pub(crate) fn piece_slots(&self) -> usize {
        self.gain_slots() + 2 * self.most[1]
    }

    /// Evaluates one row into `estimates`, and returns how many rules fired. What `scratch` held
    /// before does not matter.
    ///
    /// # Panics
    /// If a slice is shorter than the program needs.
    // Inlined into firmware that is optimised for size, it would run a third slower.
    #[inline(never)]
    pub fn evaluate(&self, row: &[f32], scratch: &mut [f32], estimates: &mut [Estimate]) -> u32 {
        let mut evaluation = Evaluation::new(Scalar, self, scratch);
        let fired = evaluation.fire(row);
        for (output, estimate) in estimates[..self.output_count()].iter_mut().enumerate() {
            *estimate = evaluation.reduce(output);
        }
        fired as u32
    }
}
