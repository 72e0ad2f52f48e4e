//! The flat form of a rule base, which firmware, SIMD and CUDA all run.
//!
//! A program is one slice of 32-bit words: a header of counts, the structure (indices), then the
//! numbers (`f32` bits). Sections follow the order of [`Program`]'s fields, and the numbers start
//! on a multiple of four words so that a GPU can load them four at a time.
//!
//! Terms are numbered through all inputs and then all outputs. While a row is evaluated, term `t`
//! keeps its upper grade in scratch slot `2t` and its lower grade in slot `2t + 1`.

use core::ops::RangeInclusive;

use crate::Estimate;
use crate::infer::Inference;
use crate::lanes::Scalar;

pub(crate) const VERSION: u32 = 1;
pub(crate) const MAX_SAMPLES: u32 = 1 << 16;
const HEADER_WORDS: usize = 12;

/// The scratch slots that one remembered layer takes: its line and its level.
pub(crate) const SLOTS_A_LAYER: usize = 5;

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
    pub(crate) output_terms: usize,
    /// The most layers that one bound of a linear run has.
    pub(crate) depth: usize,

    /// See [`Run`].
    pub(crate) runs: &'a [[u32; 4]],
    /// Samples, first run, number of runs, and whether they are tabulated instead of linear.
    pub(crate) outputs: &'a [[u32; 4]],
    /// How many conditions and conclusions each rule takes from `links`.
    pub(crate) rules: &'a [[u32; 2]],
    /// How many terms each input has.
    pub(crate) inputs: &'a [u32],
    /// For each input term: bit 0 is set if its upper bound is Gaussian, and bit 1 if its lower is.
    pub(crate) kinds: &'a [u32],
    /// The terms that rules name.
    pub(crate) links: &'a [u32],
    /// The slot whose level clips each layer.
    pub(crate) layers: &'a [u32],

    /// For each layer: its grade at its low end, its rise for each sample, the reciprocal of
    /// that, and 1 if the low end is on the right.
    pub(crate) lines: &'a [[u32; 4]],
    /// For each output: its minimum, its maximum, the step between samples, and its default.
    pub(crate) scales: &'a [[u32; 4]],
    /// Each input term's upper and lower bound: four corners, two slopes, a height, and padding.
    pub(crate) shapes: &'a [[u32; 8]],
    /// Each input's minimum and maximum.
    pub(crate) ranges: &'a [[u32; 2]],
    /// The grades of tabulated runs: a row for each sample, and a column for each layer.
    pub(crate) table: &'a [u32],
}

/// Neighbouring samples of an output over which the same terms are above zero.
///
/// Each such bound of a term is a *layer*. In a linear run every layer is a straight line, and the
/// upper layers and the lower layers are each listed from the highest down.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub samples: usize,
    pub first_layer: usize,
    pub uppers: usize,
    pub lowers: usize,
    pub table_offset: usize,
}

impl Run {
    #[inline(always)]
    pub(crate) fn unpack(words: &[u32; 4]) -> Self {
        Self {
            samples: words[0] as usize,
            first_layer: words[1] as usize,
            uppers: (words[2] & 0xffff) as usize,
            lowers: (words[2] >> 16) as usize,
            table_offset: words[3] as usize,
        }
    }

    #[cfg(feature = "std")]
    pub(crate) fn pack(self) -> [u32; 4] {
        let layers = self.uppers | self.lowers << 16;
        [self.samples, self.first_layer, layers, self.table_offset].map(|word| word as u32)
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
            table,
            depth,
            _,
        ] = *header;
        if version != VERSION {
            return Err(ProgramError::Version(version));
        }
        let mut rest = Sections(body);
        let numbers;
        let program = Self {
            words,
            output_terms: output_terms as usize,
            depth: depth as usize,
            runs: rest.take(runs)?,
            outputs: rest.take(outputs)?,
            rules: rest.take(rules)?,
            inputs: rest.flat(inputs)?,
            kinds: rest.flat(terms)?,
            links: rest.flat(links)?,
            layers: rest.flat(layers)?,
            lines: {
                rest.flat(((words.len() - rest.0.len()).wrapping_neg() % 4) as u32)?;
                numbers = rest.0;
                rest.take(layers)?
            },
            scales: rest.take(outputs)?,
            shapes: rest.take(terms.saturating_mul(2))?,
            ranges: rest.take(inputs)?,
            table: rest.flat(table)?,
        };
        if rest.0.is_empty() { Ok((program, numbers)) } else { Err(ProgramError::Length) }
    }

    fn is_consistent(&self) -> bool {
        let total = |counts: &[u32]| counts.iter().map(|&count| u64::from(count)).sum::<u64>();
        // These bounds keep every sum of counts within a 32-bit `usize`.
        self.output_terms < 1 << 24
            && self.depth < 1 << 16
            && !self.inputs.is_empty()
            && !self.outputs.is_empty()
            && total(self.inputs) == self.kinds.len() as u64
            && total(self.rules.as_flattened()) == self.links.len() as u64
            && self.links.iter().all(|&term| (term as usize) < self.grade_slots() / 2)
            && self.layers.iter().all(|&slot| (slot as usize) < self.grade_slots())
            && self.outputs.iter().all(|output| self.output_is_consistent(output))
    }

    fn output_is_consistent(&self, &[samples, first, count, tabulated]: &[u32; 4]) -> bool {
        let fits = |start: usize, length: u64, room: usize| start as u64 + length <= room as u64;
        let valid = |run: Run| {
            let layers = (run.uppers + run.lowers) as u64;
            fits(run.first_layer, layers, self.layers.len())
                && if tabulated == 0 {
                    run.uppers.max(run.lowers) <= self.depth
                } else {
                    fits(run.table_offset, layers * run.samples as u64, self.table.len())
                }
        };
        let runs = self.runs.get(first as usize..).and_then(|runs| runs.get(..count as usize));
        runs.is_some_and(|runs| {
            let runs = runs.iter().map(Run::unpack);
            samples <= MAX_SAMPLES
                && runs.clone().map(|run| run.samples as u64).sum::<u64>() == u64::from(samples)
                && runs.clone().all(valid)
        })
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
        self.grade_slots() + 2 * self.depth * SLOTS_A_LAYER
    }

    #[inline(always)]
    pub(crate) fn grade_slots(&self) -> usize {
        2 * (self.kinds.len() + self.output_terms)
    }

    /// Evaluates one row into `estimates`, and returns how many rules fired. What `scratch` held
    /// before does not matter.
    ///
    /// # Panics
    /// If a slice is shorter than the program needs.
    pub fn evaluate(&self, row: &[f32], scratch: &mut [f32], estimates: &mut [Estimate]) -> u32 {
        let mut inference = Inference::new(Scalar, self, scratch);
        let fired = inference.fire(row);
        for (output, estimate) in estimates[..self.output_count()].iter_mut().enumerate() {
            *estimate = inference.reduce(output);
        }
        fired as u32
    }
}
