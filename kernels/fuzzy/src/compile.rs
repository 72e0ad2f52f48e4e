//! Turns a [`RuleBase`] into the words of a [`Program`].

use std::collections::HashMap;
use std::ops::Range;

use crate::pieces::{Cuts, Layer, Piece, Sampled};
use crate::program::{PIECE_WORDS, Run, VERSION};
use crate::{Membership, Program, RuleBase, Shape, Variable};

/// Stands in for the reciprocal of a slope of zero. It is finite, so zero times it is zero.
const STEEPEST: f64 = 1e30;

/// A program that owns its words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compiled(Vec<u32>);

impl Compiled {
    /// The program, ready to run or to send.
    pub fn program(&self) -> Program<'_> {
        Program::split(&self.0).expect("the compiler writes whole programs").0
    }
}

impl RuleBase {
    /// Compiles to the flat form.
    pub fn compile(&self) -> Compiled {
        let mut first_terms = Vec::new();
        let all_terms: usize =
            self.inputs().iter().chain(self.outputs()).map(|variable| variable.terms().len()).sum();
        let mut sections = Sections { grade_slots: 2 * all_terms, ..Sections::default() };
        let mut term_count = 0;
        for (index, variable) in self.inputs().iter().chain(self.outputs()).enumerate() {
            first_terms.push(term_count);
            if index < self.inputs().len() {
                sections.add_input(variable);
            } else {
                sections.add_output(variable, variable.inference.samples, term_count);
            }
            term_count += variable.terms().len();
        }
        let (inputs, outputs) = first_terms.split_at(self.inputs().len());
        for rule in self.rules() {
            let plain = rule.as_plain().expect("only plain rules compile");
            for (pairs, first_terms) in plain.into_iter().zip([inputs, outputs]) {
                sections.rules.push(pairs.len() as u32);
                sections
                    .links
                    .extend(pairs.iter().map(|&(at, term)| (first_terms[at] + term) as u32));
            }
        }
        Compiled(sections.join())
    }
}

/// The sections of a program, which [`Program`]'s fields explain.
#[derive(Default)]
struct Sections {
    grade_slots: usize,
    runs: Vec<[u32; 4]>,
    outputs: Vec<[u32; 6]>,
    rules: Vec<u32>,
    inputs: Vec<u32>,
    kinds: Vec<u32>,
    links: Vec<u32>,
    layers: Vec<u32>,
    blends: Vec<[u32; 3]>,
    scales: Vec<f64>,
    shapes: Vec<f64>,
    table: Vec<f64>,
    ranges: Vec<f64>,
}

impl Sections {
    fn add_input(&mut self, input: &Variable) {
        self.inputs.push(input.terms().len() as u32);
        self.ranges.extend([input.min, input.max]);
        for term in input.terms() {
            let (upper, lower) = (self.add_shape(&term.upper), self.add_shape(&term.lower));
            self.kinds.push(upper | lower << 1);
        }
    }

    /// Returns 1 for a Gaussian, and 0 for a trapezoid.
    fn add_shape(&mut self, bound: &Membership) -> u32 {
        let height = bound.height();
        match (bound.shape(), bound.parameters()) {
            (Shape::Trapezoid, &[a, b, c, d]) | (Shape::Triangle, &[a, b @ c, d]) => {
                // An edge that is vertical in `f32` gets slope 0, which gives grade 0 outside it.
                let slope = |from: f64, to: f64| {
                    if (from as f32) < to as f32 { (to - from).recip().min(STEEPEST) } else { 0.0 }
                };
                self.shapes.extend([a, b, c, d, slope(a, b), slope(c, d), height, 0.0]);
                0
            }
            (Shape::GaussianFlanks, &[left, right, sigma])
            | (Shape::Gaussian, &[left @ right, sigma]) => {
                // The grade is then 2 to the power of -(distance × scale)².
                let scale = (0.5 * std::f64::consts::LOG2_E).sqrt() / sigma;
                self.shapes.extend([0.0, left, right, 0.0, scale, 0.0, height, 0.0]);
                1
            }
            _ => unimplemented!("only trapezoids and Gaussians compile"),
        }
    }

    fn add_output(&mut self, output: &Variable, samples: usize, first_term: usize) {
        let (sampled, first_run) = (Sampled::new(output, samples), self.runs.len());
        let mut levels = Levels {
            first_term,
            first_slot: self.grade_slots,
            blends: Vec::new(),
            known: HashMap::new(),
        };
        let mut depth = 0;
        match sampled.cut() {
            Cuts::Linear(cuts) => {
                for cut in cuts {
                    self.add_run(
                        cut.samples.len(),
                        cut.parts.iter().map(|piece| (piece.layer, levels.of(piece))),
                    );
                    self.table.extend(
                        cut.parts.iter().flat_map(|piece| numbers(&sampled, piece, &cut.samples)),
                    );
                    depth = depth.max(cut.parts.len());
                }
            }
            Cuts::Tabulated(cuts) => {
                for cut in cuts {
                    self.add_run(
                        cut.samples.len(),
                        cut.parts.iter().map(|&layer| (layer, levels.slot(layer))),
                    );
                    for sample in cut.samples {
                        self.table
                            .extend(cut.parts.iter().map(|&layer| sampled.grade(layer, sample)));
                    }
                }
                // A GPU loads the next output's pieces four words at a time.
                self.table.resize(self.table.len().next_multiple_of(4), 0.0);
            }
        }
        let counts = [
            samples,
            depth,
            first_run,
            self.runs.len() - first_run,
            self.blends.len(),
            levels.blends.len(),
        ];
        self.outputs.push(counts.map(|count| count as u32));
        self.scales.extend(output.grid().into_iter().chain([output.default_value()]));
        self.blends.extend(levels.blends);
    }

    /// Adds a run whose numbers come next in the table.
    fn add_run(&mut self, samples: usize, layers: impl Iterator<Item = (Layer, u32)>) {
        let mut run = Run {
            samples,
            lowers: 0,
            first_layer: self.layers.len(),
            layers: 0,
            numbers: self.table.len(),
        };
        for (layer, slot) in layers {
            self.layers.push(slot);
            (run.layers, run.lowers) = (run.layers + 1, run.lowers + layer.bound);
        }
        self.runs.push(run.pack());
    }

    fn join(self) -> Vec<u32> {
        let header = [
            VERSION as usize,
            self.inputs.len(),
            self.kinds.len(),
            self.rules.len() / 2,
            self.links.len(),
            self.outputs.len(),
            self.grade_slots / 2 - self.kinds.len(),
            self.runs.len(),
            self.layers.len(),
            self.blends.len(),
            self.table.len(),
        ];
        let mut words: Vec<u32> = header.map(|count| count as u32).into();
        words.resize(words.len().next_multiple_of(4), 0);
        let (runs, outputs, blends) =
            (self.runs.concat(), self.outputs.concat(), self.blends.concat());
        words.extend(
            [runs, outputs, self.rules, self.inputs, self.kinds, self.links, self.layers, blends]
                .concat(),
        );
        words.resize(words.len().next_multiple_of(4), 0);
        let numbers = [self.scales, self.shapes, self.table, self.ranges];
        words.extend(numbers.into_iter().flatten().map(|number| (number as f32).to_bits()));
        words
    }
}

/// The numbers of a piece of the run over `run`.
fn numbers(sampled: &Sampled, piece: &Piece, run: &Range<usize>) -> [f64; PIECE_WORDS] {
    let Piece { layer, samples, hidden_by } = piece;
    let (left, right) =
        (sampled.grade(*layer, samples.start), sampled.grade(*layer, samples.end - 1));
    let rise = (right - left).abs() / (samples.len() - 1).max(1) as f64;
    let sign = if hidden_by.is_empty() == (layer.bound == 0) { 1.0 } else { -1.0 };
    let [count, before, after] =
        [samples.len(), samples.start - run.start, run.end - samples.end].map(|n| n as f64);
    let [low, rise, per_rise] =
        [left.min(right), rise, rise.recip().min(STEEPEST)].map(|number| sign * number);
    [low, rise, per_rise, count, sign, (right < left).into(), before, after]
}

/// The slots of one output's levels, and the blends of them that its negative pieces need.
struct Levels {
    first_term: usize,
    first_slot: usize,
    blends: Vec<[u32; 3]>,
    known: HashMap<[u32; 3], u32>,
}

impl Levels {
    fn slot(&self, layer: Layer) -> u32 {
        (2 * (self.first_term + layer.term) + layer.bound) as u32
    }

    /// The slot of the level that clips `piece`.
    fn of(&mut self, piece: &Piece) -> u32 {
        let own = self.slot(piece.layer);
        let higher: Vec<u32> =
            piece.hidden_by.iter().map(|&term| self.slot(Layer { term, ..piece.layer })).collect();
        let cover = higher.into_iter().reduce(|a, b| self.blend(a, b, false));
        cover.map_or(own, |cover| self.blend(own, cover, true))
    }

    fn blend(&mut self, a: u32, b: u32, is_min: bool) -> u32 {
        *self.known.entry([a.min(b), a.max(b), is_min.into()]).or_insert_with_key(|&blend| {
            self.blends.push(blend);
            (self.first_slot + self.blends.len() - 1) as u32
        })
    }
}
