//! Test inputs that cover a rule base's behaviour.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_fuzzy::{Condition, RuleBase, Variable};

use super::shapes::extent;

/// `count` rows within the inputs' ranges, which are the same on every call.
///
/// A third are uniform. A third have some inputs at the end of a range or of a term, where rules
/// stop firing. A third are aimed at a rule, since with many inputs a random row would fire none.
pub fn probes(rules: &RuleBase, count: usize) -> Vec<Vec<f64>> {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let row = |index: usize| {
        let mut row: Vec<f64> =
            rules.inputs().iter().map(|at| rng.random_range(at.range())).collect();
        if index % 3 == 1 {
            for (x, input) in row.iter_mut().zip(rules.inputs()) {
                *x = edge(input, rng).unwrap_or(*x);
            }
        } else if index % 3 == 2 {
            let rule = &rules.rules()[rng.random_range(0..rules.rules().len())];
            aim(&mut row, &rule.condition, rules.inputs(), rng);
        }
        row
    };
    (0..count).map(row).collect()
}

/// The part of an input's range that a term covers.
fn stretch(input: &Variable, term: usize) -> [f64; 2] {
    let (min, max) = input.range().into_inner();
    extent(&input.terms()[term].upper).map(|end| end.clamp(min, max))
}

fn edge(input: &Variable, rng: &mut ChaCha8Rng) -> Option<f64> {
    let ends = match rng.random_range(0..3) {
        0 => input.range().into_inner().into(),
        1 if !input.terms().is_empty() => stretch(input, rng.random_range(0..input.terms().len())),
        _ => return None,
    };
    Some(ends[rng.random_range(0..2)])
}

fn aim(row: &mut [f64], condition: &Condition, inputs: &[Variable], rng: &mut ChaCha8Rng) {
    if let Condition::Input(input, term) = *condition {
        let [from, to] = stretch(&inputs[input], term);
        row[input] = rng.random_range(from..=to);
    }
    condition.parts().iter().for_each(|part| aim(row, part, inputs, rng));
}
