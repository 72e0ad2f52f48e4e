//! The rows that a benchmark evaluates, and the reference's answers to some of them.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_data::Table;
use sidestep_fuzzy::{Answers, Defuzzifier, Estimate, RuleBase, Variable};

/// The maximum rows in a batch, and values in it or in its answers.
const MAX_ROWS: usize = 1 << 22;
const MAX_VALUES: usize = 1 << 26;
/// Up to this many rows of a batch are checked, while the reference needs no more grades than this.
const CHECKED_ROWS: usize = 256;
const CHECKED_GRADES: usize = 1 << 25;
/// The share of an output's range by which an answer may be off.
const TOLERANCE: f64 = 1e-4;
/// A bisector or a maximum is discontinuous, and `f32` can put a row on the other side of the jump.
/// So one row in this many may be off.
const ROWS_PER_OUTLIER: usize = 100;

pub struct Workload<'a> {
    rules: &'a RuleBase,
    values: Vec<f32>,
    /// Where more rows come from. With none, the first ones repeat.
    random: Option<ChaCha8Rng>,
    /// By row.
    exact: HashMap<usize, Vec<Estimate<f64>>>,
}

impl<'a> Workload<'a> {
    pub fn random(rules: &'a RuleBase, seed: u64) -> Self {
        let random = Some(ChaCha8Rng::seed_from_u64(seed));
        Self { rules, values: Vec::new(), random, exact: HashMap::new() }
    }

    pub fn read(rules: &'a RuleBase, path: &Path) -> Result<Self> {
        let names: Vec<&str> = rules.inputs().iter().map(Variable::name).collect();
        let (mut table, mut workload) = (Table::open(path, &names)?, Self::random(rules, 0));
        while workload.values.len() < workload.max_rows() * names.len()
            && table.read_rows(&mut workload.values)?
        {}
        workload.values.truncate(workload.max_rows() * names.len());
        ensure!(!workload.values.is_empty(), "{}: it has no rows", path.display());
        Ok(Self { random: None, ..workload })
    }

    pub fn max_rows(&self) -> usize {
        let width = self.rules.inputs().len().max(3 * self.rules.outputs().len());
        (MAX_VALUES / width).clamp(1, MAX_ROWS)
    }

    /// The values of the first `count` rows.
    pub fn rows(&mut self, count: usize) -> &[f32] {
        let inputs = self.rules.inputs();
        while self.values.len() < count * inputs.len() {
            match &mut self.random {
                Some(random) => self
                    .values
                    .extend(inputs.iter().map(|input| random.random_range(input.range()) as f32)),
                None => self.values.extend_from_within(..),
            }
        }
        &self.values[..count * inputs.len()]
    }

    /// Which of the first `count` rows to check: some from all over.
    fn checked_rows(&self, count: usize) -> impl Iterator<Item = usize> + use<> {
        let grades = self.rules.rules().len().max(1) * self.rules.samples();
        (0..count).step_by(count.div_ceil((CHECKED_GRADES / grades).clamp(2, CHECKED_ROWS)))
    }

    /// Checks the `answers` to the first rows. Returns the largest error, as a share of its range.
    pub fn check(&mut self, answers: &Answers) -> Result<f64> {
        let (count, width) = (answers.fired.len(), self.rules.outputs().len());
        let answer = |row: usize| {
            let estimates = answers.estimates[row * width..][..width].iter();
            Ok(estimates.map(|estimate| [estimate.left, estimate.right]).collect())
        };
        self.check_by(count, answer)
    }

    /// Likewise for whatever gives each output's interval, by row.
    pub fn check_by(
        &mut self,
        count: usize,
        mut answer: impl FnMut(usize) -> Result<Vec<[f32; 2]>>,
    ) -> Result<f64> {
        let (rules, width) = (self.rules, self.rules.inputs().len());
        let (mut worst, mut spare) = (0.0_f64, self.checked_rows(count).count() / ROWS_PER_OUTLIER);
        for row in self.checked_rows(count) {
            let values: Vec<f64> =
                self.rows(count)[row * width..][..width].iter().map(|&x| x.into()).collect();
            let exact = self.exact.entry(row).or_insert_with(|| rules.evaluate(&values).0);
            for ((exact, ends), output) in exact.iter().zip(answer(row)?).zip(rules.outputs()) {
                let (error, inference) = (error(output, exact, ends), output.inference());
                // What it holds depends on the rows before.
                let is_held = inference.holds
                    && (exact.value.is_nan() || exact.value == output.default_value());
                match error {
                    ..=TOLERANCE => worst = worst.max(error),
                    _ if is_held => {}
                    _ if spare > 0 && can_jump(inference.defuzzifier) => spare -= 1,
                    _ => bail!(
                        "for the row {values:?}, `{}` is {ends:?} but should be {:?}",
                        output.name(),
                        [exact.left, exact.right]
                    ),
                }
            }
        }
        Ok(worst)
    }
}

/// As a share of the output's range, or of an answer that lies far beyond it.
fn error(output: &Variable, exact: &Estimate<f64>, ends: [f32; 2]) -> f64 {
    if exact.value.is_nan() && ends.iter().all(|end| end.is_nan()) {
        return 0.0;
    }
    let span = (output.range().end() - output.range().start()).max(exact.value.abs());
    let [left, right] = [(exact.left, ends[0]), (exact.right, ends[1])]
        .map(|(exact, got)| (exact - f64::from(got)).abs());
    if (left + right).is_nan() { f64::INFINITY } else { left.max(right) / span }
}

fn can_jump(defuzzifier: Defuzzifier) -> bool {
    !defuzzifier.is_weighted()
        && !matches!(defuzzifier, Defuzzifier::Centroid | Defuzzifier::CentreOfSets)
}
