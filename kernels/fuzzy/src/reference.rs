//! The reference back end defines the right answer, in plain `f64`. This half fires the rules.

mod defuzzify;

use std::ops::RangeInclusive;

pub(crate) use self::defuzzify::centroid_of_term;
use self::defuzzify::{Slice, defuzzify};
use crate::error::MAX_MAGNITUDE;
use crate::{
    Conclusion, Condition, Defuzzifier, Estimate, Hedge, MIN_GRADE, Membership, RuleBase, SNorm,
    Shape, Term, Variable,
};

/// An upper and a lower grade.
type Grades = [f64; 2];

/// One of the values that a Sugeno, Tsukamoto or centre-of-sets output is made from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Consequent {
    /// The number of its term.
    pub term: usize,
    /// Its value, which for a type-2 term is an interval.
    pub value: RangeInclusive<f64>,
    /// From its lower weight to its upper.
    pub weight: RangeInclusive<f64>,
}

/// The result of firing the rules for one row.
struct Firing<'a> {
    rules: &'a RuleBase,
    row: Vec<f64>,
    strengths: Vec<Grades>,
    /// For each output, the conclusions of the rules that fired, and how strong each is.
    conclusions: Vec<Vec<(&'a Conclusion, Grades)>>,
}

impl RuleBase {
    /// Evaluates one row in `f64`. Returns each output's estimate, and how many rules fired.
    ///
    /// NaN belongs to no term, and adds nothing to a linear consequent.
    ///
    /// # Panics
    /// If `row` does not hold one value for each input.
    pub fn evaluate(&self, row: &[f64]) -> (Vec<Estimate<f64>>, u32) {
        let firing = Firing::new(self, row);
        let estimate = |(index, output)| defuzzify(output, &firing.shape(index));
        let fired = firing.strengths.iter().filter(|[upper, _]| *upper > 0.0).count();
        (self.outputs().iter().enumerate().map(estimate).collect(), fired as u32)
    }

    /// How strongly each rule fires for one row, from its lower strength to its upper.
    ///
    /// # Panics
    /// If `row` does not hold one value for each input.
    pub fn strengths(&self, row: &[f64]) -> Vec<RangeInclusive<f64>> {
        Firing::new(self, row).strengths.into_iter().map(|[upper, lower]| lower..=upper).collect()
    }

    /// The grade of each term of each input for one row, from its lower grade to its upper.
    ///
    /// # Panics
    /// If `row` does not hold one value for each input.
    pub fn grades(&self, row: &[f64]) -> Vec<Vec<RangeInclusive<f64>>> {
        let firing = Firing::new(self, row);
        let of_input = |(index, input): (usize, &Variable)| {
            let grades = input.terms().iter().map(|term| term.grades(firing.interval(index)));
            grades.map(|[upper, lower]| lower..=upper).collect()
        };
        self.inputs().iter().enumerate().map(of_input).collect()
    }

    /// The values that each output weighs for one row. An output that is a sampled shape has none.
    ///
    /// # Panics
    /// If `row` does not hold one value for each input.
    pub fn consequents(&self, row: &[f64]) -> Vec<Vec<Consequent>> {
        let firing = Firing::new(self, row);
        let of_output = |(index, output): (usize, &Variable)| {
            if output.inference.has_values() { firing.weighed(index) } else { Vec::new() }
        };
        self.outputs().iter().enumerate().map(of_output).collect()
    }
}

fn hedged([upper, lower]: Grades, hedge: Hedge) -> Grades {
    let ends = if hedge == Hedge::Not { [lower, upper] } else { [upper, lower] };
    ends.map(|grade| hedge.apply(grade))
}

fn flushed(grades: Grades) -> Grades {
    grades.map(|grade| if grade < MIN_GRADE { 0.0 } else { grade })
}

fn joined(norm: SNorm, all: impl Iterator<Item = Grades>) -> Grades {
    all.reduce(|a, b| [0, 1].map(|bound| norm.apply(a[bound], b[bound]))).unwrap_or_default()
}

impl<'a> Firing<'a> {
    fn new(rules: &'a RuleBase, row: &[f64]) -> Self {
        assert_eq!(row.len(), rules.inputs().len(), "a row holds one value for each input");
        let clamp = |(x, input): (&f64, &Variable)| {
            let [min, max] = input.limits();
            x.clamp(min, max)
        };
        let mut firing = Self {
            rules,
            row: row.iter().zip(rules.inputs()).map(clamp).collect(),
            strengths: Vec::new(),
            conclusions: vec![Vec::new(); rules.outputs().len()],
        };
        for rule in rules.rules() {
            let strength = flushed(firing.grade(&rule.condition).map(|grade| grade * rule.weight));
            let fires = strength[0] > 0.0 && strength[0] >= rule.threshold;
            firing.strengths.push(if fires { strength } else { [0.0; 2] });
            for conclusion in rule.conclusions.iter().filter(|_| fires) {
                let strength = flushed(conclusion.hedges.iter().copied().fold(strength, hedged));
                firing.conclusions[conclusion.output].push((conclusion, strength));
            }
        }
        firing
    }

    /// The ends of the input with this index, which are equal unless it has a spread.
    fn interval(&self, index: usize) -> [f64; 2] {
        let input = &self.rules.inputs()[index];
        let (half, [min, max]) =
            (input.spread().map_or(0.0, |spread| self.row[spread].max(0.0)), input.limits());
        [-half, half].map(|offset| (self.row[index] + offset).clamp(min, max))
    }

    fn grade(&self, condition: &Condition) -> Grades {
        let parts = condition.parts().iter().map(|part| self.grade(part));
        match *condition {
            Condition::Input(input, term) => {
                self.rules.inputs()[input].terms()[term].grades(self.interval(input))
            }
            Condition::Output(output, term) => self.level(output, (term, false)),
            Condition::Hedged(hedge, ref part) => hedged(self.grade(part), hedge),
            Condition::All(norm, _) => parts
                .reduce(|a, b| [0, 1].map(|bound| norm.apply(a[bound], b[bound])))
                .unwrap_or([1.0; 2]),
            Condition::Any(norm, _) => joined(norm, parts),
        }
    }

    /// How strongly the rules so far conclude on a term, or on its complement.
    fn level(&self, output: usize, set: (usize, bool)) -> Grades {
        let all = self.conclusions[output].iter();
        let same = all.filter(|(then, _)| (then.term, then.is_complement) == set);
        joined(
            self.rules.outputs()[output].inference.aggregation,
            [[0.0; 2]].into_iter().chain(same.map(|&(_, grades)| grades)),
        )
    }

    /// One output's aggregated set.
    fn shape(&self, index: usize) -> Vec<Slice> {
        let (output, conclusions) = (&self.rules.outputs()[index], &self.conclusions[index]);
        let (inference, [first, _, step]) = (output.inference, output.grid());
        if inference.has_values() {
            let slice = |Consequent { value, weight, .. }| {
                Slice::new([*value.start(), *value.end()], [*weight.end(), *weight.start()])
            };
            return self.weighed(index).into_iter().map(slice).collect();
        }
        let mut shape = vec![[0.0; 2]; inference.samples];
        for (conclusion, strength) in conclusions {
            for (joint, set) in
                shape.iter_mut().zip(output.sample(conclusion.term, conclusion.is_complement))
            {
                let implied =
                    [0, 1].map(|bound| inference.implication.apply(strength[bound], set[bound]));
                *joint = joined(inference.aggregation, [*joint, flushed(implied)].into_iter());
            }
        }
        let slice = |(sample, grades): (usize, Grades)| {
            Slice::new([first + step * sample as f64; 2], grades)
        };
        shape.into_iter().enumerate().map(slice).collect()
    }

    /// The value and the weight of each term, or of each conclusion if they count by themselves.
    fn weighed(&self, index: usize) -> Vec<Consequent> {
        let output = &self.rules.outputs()[index];
        let all = self.conclusions[index].iter();
        let mut sets: Vec<_> =
            all.map(|&(then, grades)| ((then.term, then.is_complement), grades)).collect();
        if output.inference.aggregation != SNorm::Sum {
            sets.sort_by_key(|&(set, _)| set);
            sets.dedup_by_key(|&mut (set, _)| set);
            sets.iter_mut().for_each(|(set, grades)| *grades = self.level(index, *set));
        }
        let consequent = |((term, is_complement), grades): (_, Grades)| {
            let Term { upper, lower, .. } = &output.terms()[term];
            let [one, other] = match output.inference.defuzzifier {
                Defuzzifier::CentreOfSets => centroid_of_term(output, term, is_complement)?,
                _ => [upper, lower]
                    .map(|bound| self.value(output, bound, grades[0].midpoint(grades[1]))),
            };
            let value = one.min(other)..=one.max(other);
            Some(Consequent { term, value, weight: grades[1]..=grades[0] })
        };
        sets.into_iter().filter(|(_, [upper, _])| *upper > 0.0).filter_map(consequent).collect()
    }

    /// The value of a Sugeno or a Tsukamoto consequent.
    fn value(&self, output: &Variable, bound: &Membership, strength: f64) -> f64 {
        let (shape, parameters) = (bound.shape(), bound.parameters());
        if let Some(value) = shape.inverse(parameters, strength / bound.height()) {
            let [min, max] = output.inverse_limits(shape);
            return value.clamp(min, max);
        }
        let (constant, factors) = parameters.split_last().expect("every shape has a parameter");
        let products = factors.iter().zip(&self.row).filter(|(_, x)| !x.is_nan());
        constant + products.map(|(factor, x)| factor * x).sum::<f64>()
    }
}

impl Variable {
    /// The limits of a Tsukamoto term's value. A sigmoid's would be unbounded.
    pub(crate) fn inverse_limits(&self, shape: Shape) -> [f64; 2] {
        if shape == Shape::Sigmoid { [self.min, self.max] } else { [-MAX_MAGNITUDE, MAX_MAGNITUDE] }
    }
}
