//! Reproduces fuzzylite's implicit behaviour, for files in any of its three formats.

use std::collections::HashSet;

use sidestep_fuzzy::{Condition, Membership, Rule, SNorm, Shape, Term};

use super::Checked;
use super::builder::RulesBuilder;
use super::keywords::boolean;
use super::rule_parser::MAX_DEPTH;
use crate::error::Result;

/// fuzzylite treats numbers closer than this as equal.
pub(super) const TOLERANCE: f64 = 1e-6;

pub(super) fn check_enabled(word: &str) -> Checked<()> {
    if boolean(word)? { Ok(()) } else { Err("a disabled variable is not supported".into()) }
}

pub(super) fn apply_quirks(builder: &mut RulesBuilder) -> Result<()> {
    add_missing_constants(builder);
    carry_hedges_over(builder)?;
    ignore_weak_rules(builder);
    weigh_each_rule_by_itself(builder)
}

/// fuzzylite fires no rule whose strength is within its tolerance of zero.
fn ignore_weak_rules(builder: &mut RulesBuilder) {
    let terms = builder.inputs.iter().flat_map(|input| &input.terms).map(|(_, term)| term);
    if can_fire_weakly(terms, builder.rules.iter().map(|(_, rule)| rule)) {
        for (_, rule) in &mut builder.rules {
            rule.threshold = rule.threshold.max(TOLERANCE);
        }
    }
}

/// The minimum of piecewise-linear terms is below the tolerance only within a millionth of a term's
/// foot. Such rules get no threshold, which keeps them on the engine's fastest path.
pub(super) fn can_fire_weakly<'a>(
    mut input_terms: impl Iterator<Item = &'a Term>,
    mut rules: impl Iterator<Item = &'a Rule>,
) -> bool {
    use Shape::{Points, Ramp, Trapezoid, Triangle};
    input_terms.any(|term| !matches!(term.upper.shape(), Triangle | Trapezoid | Ramp | Points))
        || rules.any(|rule| rule.as_plain().is_none())
}

/// A linear term may leave out its constant.
fn add_missing_constants(builder: &mut RulesBuilder) {
    let inputs = builder.inputs.len();
    for (_, term) in builder.outputs.iter_mut().flat_map(|output| &mut output.terms) {
        let factors = term.upper.parameters();
        if term.upper.shape() == Shape::Linear
            && factors.len() == inputs
            && let Ok(whole) = Membership::new(Shape::Linear, &[factors, &[0.0]].concat())
        {
            *term = Term::type_1(&term.name, whole);
        }
    }
}

/// A hedge changes the rule's strength for its own conclusion and for each one after it.
fn carry_hedges_over(builder: &mut RulesBuilder) -> Result<()> {
    for (place, rule) in &mut builder.rules {
        let mut so_far = Vec::new();
        for conclusion in &mut rule.conclusions {
            so_far.append(&mut conclusion.hedges);
            if so_far.len() > MAX_DEPTH {
                let cause = format!("a rule may conclude with at most {MAX_DEPTH} hedges");
                return Err(builder.text.error_on(place, cause));
            }
            conclusion.hedges.clone_from(&so_far);
        }
    }
    Ok(())
}

/// A weighted defuzzifier ignores the aggregation, which then counts only in a condition.
fn weigh_each_rule_by_itself(builder: &mut RulesBuilder) -> Result<()> {
    let is_ignored = |output: usize| {
        let inference = builder.outputs[output].inference;
        inference.defuzzifier.is_weighted() && inference.aggregation != SNorm::Sum
    };
    let (mut concluded, mut repeated) = (HashSet::new(), HashSet::new());
    for (place, rule) in &builder.rules {
        if reads_any(&rule.condition, &repeated) {
            let cause = "a condition on a weighted output that has an aggregation is not supported";
            return Err(builder.text.error_on(place, cause));
        }
        let terms = rule.conclusions.iter().map(|then| (then.output, then.term));
        repeated.extend(terms.filter(|&term| is_ignored(term.0) && !concluded.insert(term)));
    }
    for output in builder.outputs.iter_mut().filter(|at| at.inference.defuzzifier.is_weighted()) {
        output.inference.aggregation = SNorm::Sum;
    }
    Ok(())
}

fn reads_any(condition: &Condition, terms: &HashSet<(usize, usize)>) -> bool {
    match *condition {
        Condition::Output(output, term) => terms.contains(&(output, term)),
        _ => condition.parts().iter().any(|part| reads_any(part, terms)),
    }
}
