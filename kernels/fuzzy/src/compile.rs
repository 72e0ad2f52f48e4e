//! Turns a [`RuleBase`] into the words of a [`Program`].

use crate::membership::Shape;
use crate::program::{Run, VERSION};
use crate::runs::{Cut, Sampled};
use crate::{Membership, Program, RuleBase, Variable};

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
        let mut sections = Sections::default();
        let mut term_count = 0;
        for (index, variable) in self.inputs().iter().chain(self.outputs()).enumerate() {
            first_terms.push(term_count);
            if index < self.inputs().len() {
                sections.add_input(variable);
            } else {
                sections.add_output(variable, self.samples(), term_count);
            }
            term_count += variable.terms().len();
        }
        let (inputs, outputs) = first_terms.split_at(self.inputs().len());
        for rule in self.rules() {
            for (pairs, first_terms) in [(&rule.conditions, inputs), (&rule.conclusions, outputs)] {
                sections.rules.push(pairs.len() as u32);
                sections
                    .links
                    .extend(pairs.iter().map(|&(at, term)| (first_terms[at] + term) as u32));
            }
        }
        Compiled(sections.join(term_count))
    }
}

/// The sections of a program, which [`Program`]'s fields explain.
#[derive(Default)]
struct Sections {
    depth: usize,
    runs: Vec<[u32; 4]>,
    outputs: Vec<[u32; 4]>,
    rules: Vec<u32>,
    inputs: Vec<u32>,
    kinds: Vec<u32>,
    links: Vec<u32>,
    layers: Vec<u32>,
    lines: Vec<f64>,
    scales: Vec<f64>,
    shapes: Vec<f64>,
    ranges: Vec<f64>,
    table: Vec<f64>,
}

impl Sections {
    fn add_input(&mut self, input: &Variable) {
        self.inputs.push(input.terms().len() as u32);
        self.ranges.extend([input.min, input.max]);
        for term in input.terms() {
            let (upper, lower) = (self.add_shape(term.upper), self.add_shape(term.lower));
            self.kinds.push(upper | lower << 1);
        }
    }

    /// Returns 1 for a Gaussian, and 0 for a trapezoid.
    fn add_shape(&mut self, Membership { shape, height }: Membership) -> u32 {
        match shape {
            Shape::Trapezoid([a, b, c, d]) => {
                // An edge that is vertical in `f32` gets slope 0, which gives grade 0 outside it.
                let slope = |from: f64, to: f64| {
                    if (from as f32) < to as f32 { (to - from).recip().min(STEEPEST) } else { 0.0 }
                };
                self.shapes.extend([a, b, c, d, slope(a, b), slope(c, d), height, 0.0]);
                0
            }
            Shape::Gaussian { left, right, sigma } => {
                // The grade is then 2 to the power of -(distance × scale)².
                let scale = (0.5 * std::f64::consts::LOG2_E).sqrt() / sigma;
                self.shapes.extend([0.0, left, right, 0.0, scale, 0.0, height, 0.0]);
                1
            }
        }
    }

    fn add_output(&mut self, output: &Variable, samples: usize, first_term: usize) {
        let sampled = Sampled::new(output, samples);
        let (cuts, tabulated) = sampled.cut();
        self.outputs
            .push([samples, self.runs.len(), cuts.len(), tabulated.into()].map(|n| n as u32));
        self.scales.extend([output.min, output.max, output.step(samples), output.default]);
        for Cut { samples, terms } in cuts {
            let run = Run {
                samples: samples.len(),
                first_layer: self.layers.len(),
                uppers: terms[0].len(),
                lowers: terms[1].len(),
                table_offset: self.table.len(),
            };
            self.runs.push(run.pack());
            let layers =
                || (0..2).flat_map(|bound| terms[bound].iter().map(move |&term| (term, bound)));
            let grade = |(term, bound): (usize, usize), at: usize| sampled.grades[term][at][bound];
            for layer in layers() {
                self.layers.push((2 * (first_term + layer.0) + layer.1) as u32);
                let (left, right) = (grade(layer, samples.start), grade(layer, samples.end - 1));
                let rise = (right - left).abs() / (run.samples - 1).max(1) as f64;
                self.lines.extend([
                    left.min(right),
                    rise,
                    rise.recip().min(STEEPEST),
                    (right < left).into(),
                ]);
            }
            if tabulated {
                self.table
                    .extend(samples.flat_map(|at| layers().map(move |layer| grade(layer, at))));
            } else {
                self.depth = self.depth.max(run.uppers).max(run.lowers);
            }
        }
    }

    fn join(self, term_count: usize) -> Vec<u32> {
        let header = [
            VERSION as usize,
            self.inputs.len(),
            self.kinds.len(),
            self.rules.len() / 2,
            self.links.len(),
            self.outputs.len(),
            term_count - self.kinds.len(),
            self.runs.len(),
            self.layers.len(),
            self.table.len(),
            self.depth,
            0,
        ];
        let mut words: Vec<u32> = header.map(|count| count as u32).into();
        words.extend([self.runs, self.outputs].into_iter().flatten().flatten());
        words.extend(
            [self.rules, self.inputs, self.kinds, self.links, self.layers].into_iter().flatten(),
        );
        words.resize(words.len().next_multiple_of(4), 0);
        let numbers = [self.lines, self.scales, self.shapes, self.ranges, self.table];
        words.extend(numbers.into_iter().flatten().map(|number| (number as f32).to_bits()));
        words
    }
}
