//! An engine that remembers its answers.
//!
//! Every sector that is clear asks the same question in scan after scan, and so does a robot that
//! is parked. Steering rules hold no state, so a row always has the same answer.

use sidestep_fuzzy::{Answers, DeviceError, Engine, Estimate};

/// A row has one of 2 to this power places, and puts out whichever was there.
const PLACE_BITS: u32 = 10;
const PLACES: usize = 1 << PLACE_BITS;

pub(super) struct Memo {
    engine: Engine,
    inputs: usize,
    outputs: usize,
    /// For each place: a row, its estimates, and how many rules fired unless it is empty.
    rows: Vec<f32>,
    estimates: Vec<Estimate>,
    fired: Vec<Option<u32>>,
    /// The answers to the batch, with blanks for the new rows.
    batch: Answers,
    /// The rows that the engine must evaluate, and where each is in the batch.
    new_rows: Vec<f32>,
    blanks: Vec<usize>,
    fresh: Answers,
}

fn place_of(row: &[f32]) -> usize {
    // Knuth's multiplier, which leaves the best bits at the top.
    let mix = |hash: u32, value: &f32| (hash ^ value.to_bits()).wrapping_mul(0x9e37_79b1);
    (row.iter().fold(0, mix) >> (u32::BITS - PLACE_BITS)) as usize
}

impl Memo {
    pub fn new(engine: Engine, inputs: usize, outputs: usize) -> Self {
        Self {
            engine,
            inputs,
            outputs,
            rows: vec![0.0; PLACES * inputs],
            estimates: vec![Estimate::default(); PLACES * outputs],
            fired: vec![None; PLACES],
            batch: Answers::default(),
            new_rows: Vec::new(),
            blanks: Vec::new(),
            fresh: Answers::default(),
        }
    }

    /// Begins a batch.
    pub fn clear(&mut self) {
        self.batch.estimates.clear();
        self.batch.fired.clear();
        self.new_rows.clear();
        self.blanks.clear();
    }

    /// Adds a row to the batch.
    pub fn add(&mut self, row: &[f32]) {
        let place = place_of(row);
        let kept = &self.rows[place * self.inputs..][..self.inputs];
        let is_same = kept.iter().zip(row).all(|(one, other)| one.to_bits() == other.to_bits());
        let fired = self.fired[place].filter(|_| is_same);
        if fired.is_none() {
            self.blanks.push(self.batch.fired.len());
            self.new_rows.extend_from_slice(row);
        }
        let estimates = &self.estimates[place * self.outputs..][..self.outputs];
        self.batch.estimates.extend_from_slice(estimates);
        self.batch.fired.push(fired.unwrap_or(0));
    }

    /// How many rows the batch has, and how many of those are new.
    pub fn counts(&self) -> (usize, usize) {
        (self.batch.fired.len(), self.blanks.len())
    }

    /// The answers to every row of the batch.
    pub fn evaluate(&mut self) -> Result<&Answers, DeviceError> {
        let Self { inputs, outputs, .. } = *self;
        if !self.blanks.is_empty() {
            self.engine.evaluate(&self.new_rows, &mut self.fresh)?;
        }
        let answers = self.fresh.estimates.chunks(outputs).zip(&self.fresh.fired);
        let rows = self.new_rows.chunks(inputs).zip(&self.blanks);
        for ((row, &blank), (estimates, &fired)) in rows.zip(answers) {
            let place = place_of(row);
            self.rows[place * inputs..][..inputs].copy_from_slice(row);
            self.estimates[place * outputs..][..outputs].copy_from_slice(estimates);
            self.batch.estimates[blank * outputs..][..outputs].copy_from_slice(estimates);
            (self.fired[place], self.batch.fired[blank]) = (Some(fired), fired);
        }
        Ok(&self.batch)
    }
}
