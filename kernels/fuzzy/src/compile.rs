//! Turns a [`RuleBase`] into the words of a [`Program`].

mod inputs;
mod outputs;
mod pieces;
mod rules;
mod values;

use std::sync::{Arc, OnceLock};

use self::rules::Wiring;
use crate::program::VERSION;
use crate::{Program, RuleBase};

/// Replaces the reciprocal of a zero slope. It is finite, so zero times it is zero.
const MAX_SLOPE: f64 = 1e30;

/// A program that owns its words. Clones share them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compiled(Arc<[u32]>);

impl Compiled {
    /// The program, ready to run or to send.
    pub fn program(&self) -> Program<'_> {
        Program::reopen(&self.0).expect("the compiler writes whole programs")
    }
}

/// A rule base's program, once it has been asked for. It takes no part in comparisons.
#[derive(Clone, Default)]
pub(crate) struct Cache(OnceLock<Compiled>);

impl std::fmt::Debug for Cache {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

impl PartialEq for Cache {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl RuleBase {
    /// Compiles to the flat form. It is stateless, so it never [holds](crate::Inference::holds).
    ///
    /// The work is done once. Later calls, and every [`Engine`](crate::Engine), share the result.
    pub fn compile(&self) -> Compiled {
        self.compiled.0.get_or_init(|| self.compile_sections()).clone()
    }

    fn compile_sections(&self) -> Compiled {
        let mut sections = Sections::default();
        self.inputs().iter().for_each(|input| sections.add_input(input));
        let sets = Wiring::add_rules(self, &mut sections);
        let outputs = self.outputs().iter().zip(&sets);
        let values = outputs.map(|(output, sets)| sections.add_values(output, sets));
        // Blends come after every other slot, so no output is added until all of those are known.
        let (values, is_type_1): (Vec<_>, _) = (values.collect(), self.is_type_1());
        for ((output, sets), values) in self.outputs().iter().zip(&sets).zip(&values) {
            sections.add_output(output, sets, values.as_deref(), is_type_1);
        }
        Compiled(sections.join().into())
    }
}

/// A term of an output, or its complement, and the slot of the level that shapes or weighs it.
#[derive(Clone, Copy)]
struct Set {
    term: usize,
    is_complement: bool,
    slot: u32,
}

fn bits(number: f64) -> u32 {
    (number as f32).to_bits()
}

/// The sections of a program, which [`Program`]'s fields explain.
#[derive(Default)]
struct Sections {
    /// How many slots the pairs so far take.
    slots: u32,
    runs: Vec<[u32; 4]>,
    outputs: Vec<u32>,
    steps: Vec<[u32; 2]>,
    rules: Vec<u32>,
    inputs: Vec<u32>,
    kinds: Vec<u32>,
    links: Vec<u32>,
    layers: Vec<u32>,
    blends: Vec<[u32; 3]>,
    scales: Vec<u32>,
    shapes: Vec<u32>,
    ranges: Vec<u32>,
    limits: Vec<u32>,
    table: Vec<u32>,
}

impl Sections {
    /// The first slot of `count` new pairs.
    fn new_pairs(&mut self, count: usize) -> u32 {
        self.slots += 2 * count as u32;
        self.slots - 2 * count as u32
    }

    fn step(&mut self, code: u32, detail: u32, operand: u32) {
        self.steps.push([code | detail << 8, operand]);
    }

    /// A GPU loads a run's numbers four words at a time.
    fn align_table(&mut self) {
        self.table.resize(self.table.len().next_multiple_of(4), 0);
    }

    fn join(self) -> Vec<u32> {
        let header = [
            VERSION as usize,
            self.inputs.len(),
            self.kinds.len(),
            self.rules.len() / 2,
            self.links.len(),
            self.outputs.len() / 8,
            self.slots as usize / 2 - self.kinds.len(),
            self.steps.len(),
            self.runs.len(),
            self.layers.len(),
            self.blends.len(),
            self.table.len(),
        ];
        let header: Vec<u32> = header.map(|count| count as u32).into();
        let (runs, steps, blends) = (self.runs.concat(), self.steps.concat(), self.blends.concat());
        let Self { outputs, rules, inputs, kinds, links, layers, .. } = self;
        let mut words =
            [header, runs, outputs, steps, rules, inputs, kinds, links, layers, blends].concat();
        words.resize(words.len().next_multiple_of(4), 0);
        for numbers in [self.scales, self.shapes, self.ranges, self.limits, self.table] {
            words.extend(numbers);
        }
        words
    }
}
