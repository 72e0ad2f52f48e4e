//! The definition of the right answer: plain `f64`, with no short cuts.

use crate::{Estimate, RuleBase, Variable};

impl RuleBase {
    /// Evaluates one row in `f64`. Returns each output's estimate, and how many rules fired.
    ///
    /// Inputs are clamped to their range, and NaN belongs to no term.
    ///
    /// # Panics
    /// If `row` does not hold one value for each input.
    pub fn evaluate(&self, row: &[f64]) -> (Vec<Estimate<f64>>, u32) {
        assert_eq!(row.len(), self.inputs().len(), "a row holds one value for each input");
        let mut shapes = vec![vec![[0.0_f64; 2]; self.samples()]; self.outputs().len()];
        let mut fired = 0;
        for rule in self.rules() {
            let (mut upper, mut lower) = (1.0_f64, 1.0_f64);
            for &(index, term) in &rule.conditions {
                let input = &self.inputs()[index];
                let (term, x) = (&input.terms()[term], row[index].clamp(input.min, input.max));
                upper = upper.min(term.upper.grade(x));
                lower = lower.min(term.lower.grade(x)).min(upper);
            }
            if upper == 0.0 {
                continue;
            }
            fired += 1;
            for &(index, term) in &rule.conclusions {
                let output = &self.outputs()[index];
                let grades = output.sample(&output.terms()[term], self.samples());
                for (shape, grade) in shapes[index].iter_mut().zip(grades) {
                    shape[0] = shape[0].max(grade[0].min(upper));
                    shape[1] = shape[1].max(grade[1].min(lower));
                }
            }
        }
        let estimates =
            self.outputs().iter().zip(&shapes).map(|(output, shape)| reduce(output, shape));
        (estimates.collect(), fired)
    }
}

/// The interval of centroids that fit between the `[upper, lower]` bounds of `shape`.
fn reduce(output: &Variable, shape: &[[f64; 2]]) -> Estimate<f64> {
    let step = output.step(shape.len());
    let (left, right) = match (least_centroid(shape.iter()), least_centroid(shape.iter().rev())) {
        (Some(left), Some(right)) => (output.min + step * left, output.max - step * right),
        _ => (output.default, output.default),
    };
    Estimate { value: left.midpoint(right), left, right }
}

/// The least centroid, in samples, over every point at which to switch from upper to lower bound.
fn least_centroid<'a>(shape: impl Iterator<Item = &'a [f64; 2]> + Clone) -> Option<f64> {
    let indexed = shape.enumerate().map(|(index, &[upper, lower])| (index as f64, upper, lower));
    let mut mass: f64 = indexed.clone().map(|(_, _, lower)| lower).sum();
    let mut moment: f64 = indexed.clone().map(|(index, _, lower)| index * lower).sum();
    let centroids = indexed.filter_map(|(index, upper, lower)| {
        mass += upper - lower;
        moment += index * (upper - lower);
        (mass > 0.0).then(|| moment / mass)
    });
    centroids.min_by(f64::total_cmp)
}
