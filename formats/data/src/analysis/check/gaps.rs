//! Looks for the inputs for which the rules give an output no answer.
//!
//! Half of the rows are drawn evenly, and measure a gap's size. The rest favour the ends of terms
//! and ranges, where the gaps lie that are too narrow for chance to find.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_formats::probes;
use sidestep_fuzzy::{Backend, DeviceError, RuleBase, Variable};

use crate::analysis::evaluate_showing_gaps;

/// The rows in each half. A rule base of many variables or terms gets fewer.
const ROWS: std::ops::RangeInclusive<usize> = 100..=20_000;
/// Those rows times its variables and terms, which bounds memory and time.
const MAX_WORK: usize = 1 << 22;

pub struct Survey {
    pub backend: Backend,
    pub rows: usize,
    pub gaps: Vec<Gap>,
}

/// Where one output has no answer.
pub struct Gap {
    pub output: usize,
    /// Of the rows that were drawn evenly.
    pub share: f64,
    /// The largest first.
    pub holes: Vec<Hole>,
}

/// A part of a gap, named as the rule that would fill it.
pub struct Hole {
    /// The term that each input is most in, if any.
    pub terms: Vec<Option<usize>>,
    /// An example.
    pub row: Vec<f64>,
}

impl Survey {
    pub fn new(rules: &RuleBase, seed: u64, backend: Option<Backend>) -> Result<Self, DeviceError> {
        let (inputs, outputs) = (rules.inputs(), rules.outputs().len());
        let size = outputs * inputs.iter().map(|input| 1 + input.terms().len()).sum::<usize>();
        let half = (MAX_WORK / size).clamp(*ROWS.start(), *ROWS.end());
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let evenly = |_| inputs.iter().map(|input| rng.random_range(input.range())).collect();
        let rows: Vec<Vec<f64>> = (0..half).map(evenly).chain(probes(rules, half)).collect();
        let (answers, backend) = evaluate_showing_gaps(rules, &rows, backend)?;

        let gap = |output: usize| {
            let is_unanswered =
                |&row: &usize| answers.estimates[row * outputs + output].value.is_nan();
            let unanswered: Vec<usize> = (0..rows.len()).filter(is_unanswered).collect();
            let share = unanswered.partition_point(|&row| row < half) as f64 / half as f64;
            let holes = holes(inputs, unanswered.iter().map(|&row| &rows[row][..]));
            (!holes.is_empty()).then_some(Gap { output, share, holes })
        };
        Ok(Self { backend, rows: rows.len(), gaps: (0..outputs).filter_map(gap).collect() })
    }
}

fn holes<'a>(inputs: &[Variable], rows: impl Iterator<Item = &'a [f64]>) -> Vec<Hole> {
    let mut groups = BTreeMap::new();
    for row in rows {
        let terms: Vec<_> = inputs.iter().zip(row).map(|(input, &x)| best_term(input, x)).collect();
        let (count, _) = groups.entry(terms).or_insert((0, row));
        *count += 1;
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|&(_, (count, _))| Reverse(count));
    groups.into_iter().map(|(terms, (_, row))| Hole { terms, row: row.into() }).collect()
}

fn best_term(input: &Variable, x: f64) -> Option<usize> {
    let grades = input.terms().iter().map(|term| term.upper.grade(x)).enumerate();
    let best = grades.filter(|&(_, grade)| grade > 0.0).max_by(|(_, a), (_, b)| a.total_cmp(b));
    best.map(|(term, _)| term)
}
