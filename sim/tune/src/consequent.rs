//! Sugeno consequents: constants and planes, each of which may be an end of an interval.
//!
//! A plane is shifted and tilted about the middle of the inputs' ranges, so that the two changes
//! are independent.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_fuzzy::{Membership, RuleBase, Shape, Term, Variable};

use crate::digits::rounded;
use crate::shapes::Warp;

/// The share of its output's span by which one unit of a gene tilts a plane across an input.
const TILT: f64 = 0.1;
/// The spread of an output is that of its answers to this many rows.
const ROWS: usize = 64;

pub(crate) fn is_consequent(term: &Term) -> bool {
    matches!(term.upper.shape(), Shape::Constant | Shape::Linear)
}

pub(crate) fn is_plane(term: &Term) -> bool {
    [&term.upper, &term.lower].iter().any(|end| end.shape() == Shape::Linear)
}

/// The coefficients of `end`, of which a constant has none, and its constant term.
fn split(end: &Membership) -> (&[f64], f64) {
    let (&constant, factors) = end.parameters().split_last().expect("it has a constant");
    (factors, constant)
}

/// The consequent that lies halfway between the ends of `term`.
pub(crate) fn halfway(term: &Term) -> Membership {
    let [(upper, high), (lower, low)] = [&term.upper, &term.lower].map(split);
    let factor = |factors: &[f64], input: usize| factors.get(input).copied().unwrap_or(0.0);
    let factors = (0..upper.len().max(lower.len()))
        .map(|input| factor(upper, input).midpoint(factor(lower, input)));
    let numbers: Vec<f64> = factors.chain([high.midpoint(low)]).collect();
    let shape = if is_plane(term) { Shape::Linear } else { Shape::Constant };
    Membership::new(shape, &numbers).expect("it lies between two valid ones")
}

/// The spread of an `output` of `rules`: twice its interquartile range over random inputs.
pub(crate) fn spread(rules: &RuleBase, output: usize) -> f64 {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let answer = |_| {
        let row = rules.inputs().iter().map(|input| rng.random_range(input.range()));
        let (estimates, fired) = rules.evaluate(&row.collect::<Vec<_>>());
        (fired > 0).then(|| estimates[output].value)
    };
    let mut answers: Vec<f64> = (0..ROWS).filter_map(answer).filter(|x| x.is_finite()).collect();
    answers.sort_by(f64::total_cmp);
    // The outer quarters may come from corners that the rules were never meant for.
    let inner = &answers[answers.len() / 4..answers.len() - answers.len() / 4];
    inner.first().zip(inner.last()).map_or(0.0, |(lowest, highest)| 2.0 * (highest - lowest))
}

/// The middle and the width of each input's range.
#[derive(Clone)]
pub(crate) struct Domain(Vec<[f64; 2]>);

impl Domain {
    pub fn of(inputs: &[Variable]) -> Self {
        let ranges = inputs.iter().map(|input| input.range().into_inner());
        Self(ranges.map(|(min, max)| [min.midpoint(max), max - min]).collect())
    }

    pub fn inputs(&self) -> usize {
        self.0.len()
    }

    /// What the coefficients add to a plane's constant, at the middle of the domain.
    fn lift(&self, factors: &[f64]) -> f64 {
        factors.iter().zip(&self.0).map(|(factor, [middle, _])| factor * middle).sum()
    }

    /// The least value of `term`, twice its value in the middle, and its greatest.
    pub fn corners(&self, term: &Term) -> [f64; 4] {
        let [(a, a_reach), (b, b_reach)] = [&term.upper, &term.lower].map(|end| {
            let (factors, constant) = split(end);
            let rises = factors.iter().zip(&self.0).map(|(factor, [_, width])| factor * width);
            (constant + self.lift(factors), 0.5 * rises.map(f64::abs).sum::<f64>())
        });
        let middle = a.midpoint(b);
        [(a - a_reach).min(b - b_reach), middle, middle, (a + a_reach).max(b + b_reach)]
    }

    /// `term`, with its values in the middle warped, and a tilt for each input if it is a plane.
    /// Tilts are measured by `span`.
    pub fn reshape(&self, term: &Term, warp: &Warp, tilts: &[f64], span: f64) -> Option<Term> {
        let end = |end: &Membership| {
            let (factors, constant) = split(end);
            let value = warp.place(constant + self.lift(factors));
            let tilted = factors.iter().zip(tilts).zip(&self.0).map(|((factor, tilt), input)| {
                rounded(factor + TILT * tilt * span / input[1], warp.span / input[1])
            });
            let mut numbers: Vec<f64> = tilted.collect();
            numbers.push(rounded(value - self.lift(&numbers), warp.span));
            Membership::new(end.shape(), &numbers).ok()
        };
        Some(Term::new(&term.name, end(&term.upper)?, end(&term.lower)?))
    }
}
