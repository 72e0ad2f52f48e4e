//! Which rules speak of something near, and on which side that is.

use sidestep_fuzzy::{Condition, RuleBase, Shape, Variable};
use sidestep_steer::{Bindings, Effect, Quantity, Scale};

/// A term's place is the centroid of this many samples across its variable's range.
const SAMPLES: u32 = 200;
/// A term whose place is within this share of that range from 0 is on neither side.
const MIDDLE: f64 = 1e-3;

/// A rule for something near on one side, which has a say in the turn.
pub struct NearSide {
    /// The index of the rule, and of its conclusion on the turn.
    pub place: [usize; 2],
    /// For each term of that output, whether it turns towards that side.
    pub is_towards: Vec<bool>,
}

/// Where each term of `variable` lies. That of a linear consequent is NaN.
fn places(variable: &Variable) -> impl Iterator<Item = f64> {
    let (min, max) = variable.range().into_inner();
    variable.terms().iter().map(move |term| match (term.upper.shape(), term.lower.shape()) {
        (Shape::Constant, Shape::Constant) => {
            term.upper.parameters()[0].midpoint(term.lower.parameters()[0])
        }
        _ => {
            let samples =
                (0..=SAMPLES).map(|at| min + (max - min) * f64::from(at) / f64::from(SAMPLES));
            let (moment, mass) = samples.fold((0.0, 0.0), |(moment, mass), x| {
                (moment + x * term.upper.grade(x), mass + term.upper.grade(x))
            });
            moment / mass
        }
    })
}

/// What each term of one input stands for, as a quantity.
struct Input {
    quantity: Quantity,
    values: Vec<f64>,
    width: f64,
}

impl Input {
    fn new(
        (variable, &(quantity, Scale { factor, offset })): (&Variable, &(Quantity, Scale)),
    ) -> Self {
        let values =
            places(variable).map(|it| (it - f64::from(offset)) / f64::from(factor)).collect();
        let width = (variable.range().end() - variable.range().start()) / f64::from(factor.abs());
        Self { quantity, values, width }
    }

    /// Whether this term is among the half that are nearest to 0.
    fn is_small(&self, term: usize) -> bool {
        let own = self.values[term].abs() + MIDDLE * self.width;
        2 * self.values.iter().filter(|other| other.abs() <= own).count() <= self.values.len()
    }

    /// 1 if this term is to the left, and -1 if it is to the right.
    fn side(&self, term: usize) -> Option<f64> {
        (self.values[term].abs() > MIDDLE * self.width).then(|| self.values[term].signum())
    }
}

/// The side of what `condition` speaks of, if that is near. A mover's is the side on which it would pass.
fn side(condition: &Condition, inputs: &[Input]) -> Option<f64> {
    let Condition::All(_, parts) = condition else { return None };
    let asked = |quantity: Quantity| {
        parts.iter().find_map(|part| match *part {
            Condition::Input(input, term) if inputs[input].quantity == quantity => {
                Some((&inputs[input], term))
            }
            _ => None,
        })
    };
    let is_small = |quantity| asked(quantity).is_some_and(|(input, term)| input.is_small(term));
    let (input, term) = match asked(Quantity::Miss) {
        Some(miss) => is_small(Quantity::Miss).then_some(miss)?,
        None => asked(Quantity::Direction)?,
    };
    input.side(term).filter(|_| is_small(Quantity::Range) || is_small(Quantity::MoverTime))
}

/// Those of `rules`, which `bindings` fit. Something is near if its range, or its time as a mover, is in the
/// lesser half of that input's terms, as is its miss if the rule asks about that.
pub fn near_sides(rules: &RuleBase, bindings: &Bindings) -> Vec<NearSide> {
    let Some(turn) = bindings.output(Effect::Deviation).or(bindings.output(Effect::TurnRate))
    else {
        return Vec::new();
    };
    let (output, Scale { factor, offset }) = (&rules.outputs()[turn], bindings.outputs()[turn].1);
    let turns = Vec::from_iter(places(output).map(|it| f64::from(offset) + f64::from(factor) * it));
    let least = MIDDLE * (output.range().end() - output.range().start()) * f64::from(factor.abs());
    let inputs = Vec::from_iter(rules.inputs().iter().zip(bindings.inputs()).map(Input::new));
    let all = rules.rules().iter().enumerate().filter_map(|(index, rule)| {
        let at = rule.conclusions.iter().position(|it| it.output == turn && !it.is_complement)?;
        let side = side(&rule.condition, &inputs)?;
        Some(NearSide {
            place: [index, at],
            is_towards: turns.iter().map(|it| it * side > least).collect(),
        })
    });
    all.collect()
}
