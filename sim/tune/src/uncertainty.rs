//! The footprint of uncertainty between a term's two bounds: how it is changed, or dropped.

use std::ops::RangeInclusive;

use sidestep_fuzzy::{Membership, RuleBase, Shape, Term, Variable};

use crate::consequent::{halfway, is_consequent};
use crate::shapes::{Warp, breakpoints, is_cornered};

/// What one unit of a gene adds to a lower bound's height.
const LIFT: f64 = 0.15;
/// A lower bound keeps this share of its term's height.
const MIN_LOWER: f64 = 0.1;

/// The same rules with no uncertainty: each set is just its upper bound, and each interval of
/// consequents its middle.
pub fn type_1(rules: &RuleBase) -> RuleBase {
    let sharp = |term: &Term| {
        let bound = if is_consequent(term) { halfway(term) } else { term.upper.clone() };
        Term::type_1(&term.name, bound)
    };
    let sharpen = |variable: &Variable| {
        variable.with_terms(variable.range(), variable.terms().iter().map(sharp).collect())
    };
    let [inputs, outputs] = [rules.inputs(), rules.outputs()]
        .map(|all| all.iter().map(sharpen).collect::<Result<_, _>>());
    let sharp = inputs.and_then(|inputs| RuleBase::new(inputs, outputs?, rules.rules().into()));
    sharp.expect("they were valid with their lower bounds")
}

/// Where to compare two sets: evenly across `range`, and wherever either turns.
pub(crate) fn probes<'a>(
    range: RangeInclusive<f64>,
    sets: [&'a Membership; 2],
) -> impl Iterator<Item = f64> + 'a {
    let (min, max) = range.into_inner();
    let evenly = (0..=128).map(move |step| min + (max - min) * f64::from(step) / 128.0);
    evenly.chain(sets.into_iter().flat_map(breakpoints))
}

/// The probes at which `lower` is above `upper`.
fn excesses<'a>(
    range: RangeInclusive<f64>,
    [upper, lower]: [&'a Membership; 2],
) -> impl Iterator<Item = f64> + 'a {
    probes(range, [upper, lower]).filter(|&x| lower.grade(x) > upper.grade(x) + 1e-9)
}

/// The widest lower bound that a rule file can put under `upper`.
fn widest_under(upper: &Membership) -> Option<Membership> {
    match (upper.shape(), upper.parameters()) {
        (Shape::GaussianFlanks, &[left, right, sigma]) => {
            Membership::new(Shape::GaussianFlanks, &[left.max(right), left.min(right), sigma]).ok()
        }
        _ => Some(upper.clone()),
    }
}

/// The set `term` of a variable over `range`, after `warp`. Its lower bound is also scaled by
/// `spread`, and raised by a gene. If that lay under the upper bound, it still does.
pub(crate) fn reshape(
    term: &Term,
    range: RangeInclusive<f64>,
    warp: &Warp,
    [spread, lift]: [f64; 2],
) -> Option<Term> {
    let (top, old) = (term.upper.height(), term.lower.height());
    let upper = warp.apply(&term.upper, None)?.with_height(top).ok()?;
    let lifted = (1e6 * (old + (100.0 * LIFT * lift).round() / 100.0)).round() / 1e6;
    let height = lifted.max(old.min(MIN_LOWER * top)).min(top.max(old));

    let was_under =
        !excesses(range.clone(), [&term.upper, &term.lower]).any(|x| range.contains(&x));
    let within = (was_under && is_cornered(&upper)).then(|| warp.corners(&term.upper));
    let lower = Warp { spread, ..*warp }.apply(&term.lower, within);
    let is_under = |lower: &Membership| excesses(range, [&upper, lower]).next().is_none();
    let lower = lower.and_then(|lower| lower.with_height(height).ok());
    let lower = lower.filter(|lower| !was_under || is_under(lower));
    let lower = lower.or_else(|| widest_under(&upper)?.with_height(height.min(top)).ok())?;
    Some(Term::new(&term.name, upper, lower))
}
