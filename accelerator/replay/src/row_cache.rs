//! A direct-mapped cache of 2^10 rows, in front of an inference engine.
//!
//! A clear sector gives the same row in scan after scan, and so does every sector of a parked
//! robot. Steering rules hold no state, so a row always has the same answer.

use sidestep_fuzzy::{Answers, DeviceError, Engine, Estimate};

const LINE_BITS: u32 = 10;
const LINES: usize = 1 << LINE_BITS;

pub(super) struct RowCache {
    engine: Engine,
    inputs: usize,
    outputs: usize,
    /// For each cache line: a row, its estimates, and how many rules fired unless it is empty.
    rows: Vec<f32>,
    estimates: Vec<Estimate>,
    fired: Vec<Option<u32>>,
    /// The answers to the batch, with placeholders for the misses.
    batch: Answers,
    /// The rows that missed the cache, and the index of each in the batch.
    missed_rows: Vec<f32>,
    misses: Vec<usize>,
    fresh: Answers,
}

fn line_of(row: &[f32]) -> usize {
    // Fibonacci hashing, which leaves the best bits at the top.
    let mix = |hash: u32, value: &f32| (hash ^ value.to_bits()).wrapping_mul(0x9e37_79b1);
    (row.iter().fold(0, mix) >> (u32::BITS - LINE_BITS)) as usize
}

impl RowCache {
    pub fn new(engine: Engine, inputs: usize, outputs: usize) -> Self {
        Self {
            engine,
            inputs,
            outputs,
            rows: vec![0.0; LINES * inputs],
            estimates: vec![Estimate::default(); LINES * outputs],
            fired: vec![None; LINES],
            batch: Answers::default(),
            missed_rows: Vec::new(),
            misses: Vec::new(),
            fresh: Answers::default(),
        }
    }

    /// Begins a batch. The cache is kept.
    pub fn clear(&mut self) {
        self.batch.estimates.clear();
        self.batch.fired.clear();
        self.missed_rows.clear();
        self.misses.clear();
    }

    pub fn add(&mut self, row: &[f32]) {
        let line = line_of(row);
        let kept = &self.rows[line * self.inputs..][..self.inputs];
        let is_same = kept.iter().zip(row).all(|(one, other)| one.to_bits() == other.to_bits());
        let fired = self.fired[line].filter(|_| is_same);
        if fired.is_none() {
            self.misses.push(self.batch.fired.len());
            self.missed_rows.extend_from_slice(row);
        }
        let estimates = &self.estimates[line * self.outputs..][..self.outputs];
        self.batch.estimates.extend_from_slice(estimates);
        self.batch.fired.push(fired.unwrap_or(0));
    }

    /// How many rows the batch has, and how many of those missed the cache.
    pub fn counts(&self) -> (usize, usize) {
        (self.batch.fired.len(), self.misses.len())
    }

    /// The answers to every row of the batch.
    pub fn evaluate(&mut self) -> Result<&Answers, DeviceError> {
        let Self { inputs, outputs, .. } = *self;
        if !self.misses.is_empty() {
            self.engine.evaluate(&self.missed_rows, &mut self.fresh)?;
        }
        let answers = self.fresh.estimates.chunks(outputs).zip(&self.fresh.fired);
        let rows = self.missed_rows.chunks(inputs).zip(&self.misses);
        for ((row, &miss), (estimates, &fired)) in rows.zip(answers) {
            let line = line_of(row);
            self.rows[line * inputs..][..inputs].copy_from_slice(row);
            self.estimates[line * outputs..][..outputs].copy_from_slice(estimates);
            self.batch.estimates[miss * outputs..][..outputs].copy_from_slice(estimates);
            (self.fired[line], self.batch.fired[miss]) = (Some(fired), fired);
        }
        Ok(&self.batch)
    }
}
