//! Detects left-right symmetry in a rule base, so that tuning can preserve it.
//!
//! Rules are symmetric if a mirrored sector gets the opposite turn, and the same from every other
//! output. The test is conservative: a false negative only leaves the search more genes.

use std::collections::HashMap;

use sidestep_fuzzy::{
    Conclusion, Condition, Defuzzifier, Membership, Rule, RuleBase, Sampling, Term, Variable,
};
use sidestep_steer::{Bindings, Effect, Quantity, Scale};

use crate::consequent::{is_consequent, is_plane};
use crate::shapes::reflected;
use crate::term_genes::TermGenes;
use crate::uncertainty::probes;

/// Grades, and shares of a range, that differ by less than this are the same.
const SAME: f64 = 1e-9;

/// The inputs and the output that change sides, and the mirror image of each rule, by their indices.
pub(crate) struct Mirror {
    pub inputs: Vec<usize>,
    pub turn: usize,
    pub rules: Vec<usize>,
}

/// The upper and the lower bound of the mirror image of a set or a constant.
pub(crate) fn image_of(term: &Term) -> Option<[Membership; 2]> {
    let [upper, lower] = [reflected(&term.upper)?, reflected(&term.lower)?];
    Some(if is_consequent(term) { [lower, upper] } else { [upper, lower] })
}

/// Whether the variable is symmetric about a quantity of zero, each term the image of its opposite.
fn is_symmetric(term_genes: &TermGenes, scale: Scale) -> bool {
    let (terms, range) = (term_genes.variable.terms(), term_genes.variable.range());
    let is_same_set = |one: &Membership, other: &Membership| {
        probes(range.clone(), [one, other]).all(|x| (one.grade(x) - other.grade(x)).abs() < SAME)
    };
    let reflects = |term: &Term, other: &Term| match image_of(other) {
        Some([upper, lower]) if is_consequent(term) || is_consequent(other) => {
            term.upper == upper && term.lower == lower
        }
        Some([upper, lower]) => {
            is_same_set(&term.upper, &upper) && is_same_set(&term.lower, &lower)
        }
        None => false,
    };
    let mut peaks = term_genes.peaks.iter().zip(term_genes.peaks.iter().rev());
    scale.offset == 0.0
        && *range.start() == -range.end()
        && peaks.all(|(one, other)| (one + other).abs() < SAME * range.end())
        && (0..terms.len()).all(|index| reflects(&terms[index], &terms[term_genes.opposite(index)]))
}

/// Whether mirrored terms give mirrored answers. Those that choose among samples favour a side.
fn is_unbiased(output: &Variable) -> bool {
    use Defuzzifier::{CentreOfSets, Centroid, MeanOfMaxima};
    let (inference, default) = (output.inference(), output.default_value());
    let is_fair = matches!(inference.defuzzifier, Centroid | CentreOfSets | MeanOfMaxima);
    (inference.defuzzifier.is_weighted() || is_fair && inference.sampling != Sampling::Starts)
        && (default == 0.0 || default.is_nan())
}

/// `condition` in canonical form, with each input's term replaced. There is none if it reads an
/// output, since the order of the rules then matters.
fn canonical(condition: &Condition, term_of: &impl Fn(usize, usize) -> usize) -> Option<Condition> {
    let mut parts: Vec<Condition> =
        condition.parts().iter().map(|part| canonical(part, term_of)).collect::<Option<_>>()?;
    parts.sort_by_cached_key(|part| format!("{part:?}"));
    match *condition {
        Condition::Input(input, term) => Some(Condition::Input(input, term_of(input, term))),
        Condition::Hedged(hedge, _) => Some(parts.pop()?.hedged(hedge)),
        Condition::All(norm, _) => Some(Condition::All(norm, parts)),
        Condition::Any(norm, _) => Some(Condition::Any(norm, parts)),
        _ => None,
    }
}

/// The index and the term genes of each variable whose terms are to change sides.
type Flip<'a> = &'a [(usize, &'a TermGenes)];

/// The canonical form of `rule`, if it concludes at most once on each output.
fn canonical_rule(
    rule: &Rule,
    [input, output]: [Flip; 2],
) -> Option<(Condition, Vec<Conclusion>, [u64; 2])> {
    let flipped = |flip: Flip, variable: usize, term: usize| {
        flip.iter().find(|it| it.0 == variable).map_or(term, |(_, genes)| genes.opposite(term))
    };
    let condition = canonical(&rule.condition, &|variable, term| flipped(input, variable, term))?;
    let mut conclusions = rule.conclusions.clone();
    conclusions.iter_mut().for_each(|then| then.term = flipped(output, then.output, then.term));
    conclusions.sort_by_key(|then| then.output);
    let is_distinct = conclusions.is_sorted_by(|a, b| a.output < b.output);
    is_distinct.then_some((condition, conclusions, [rule.weight, rule.threshold].map(f64::to_bits)))
}

impl Mirror {
    /// That of `rules`, whose inputs and outputs have these term genes, if every part has an image.
    pub fn of(
        rules: &RuleBase,
        bindings: &Bindings,
        [inputs, outputs]: [&[Option<TermGenes>]; 2],
    ) -> Option<Self> {
        bindings.input(Quantity::Direction)?;
        let turn = bindings.output(Effect::Deviation).or(bindings.output(Effect::TurnRate))?;
        let is_sided =
            |&at: &usize| matches!(bindings.inputs()[at].0, Quantity::Direction | Quantity::Miss);
        let sided = (0..inputs.len()).filter(is_sided).map(|at| Some((at, inputs[at].as_ref()?)));
        let (sided, turns) = (sided.collect::<Option<Vec<_>>>()?, outputs[turn].as_ref()?);
        let may_have_a_side = |&(quantity, _): &(Quantity, Scale)| {
            matches!(
                quantity,
                Quantity::Nearest(_) | Quantity::NearestBearing(_) | Quantity::GoalBearing
            )
        };
        let is_alike = !bindings.inputs().iter().any(may_have_a_side)
            && !rules.outputs().iter().flat_map(Variable::terms).any(is_plane)
            && sided.iter().all(|&(at, genes)| is_symmetric(genes, bindings.inputs()[at].1))
            && is_symmetric(turns, bindings.outputs()[turn].1)
            && is_unbiased(&turns.variable);
        is_alike.then_some(())?;

        let turned = [(turn, turns)];
        let forms = |flips| rules.rules().iter().map(move |rule| canonical_rule(rule, flips));
        let known = forms([&[]; 2]).zip(0..).map(|(form, index)| Some((form?, index)));
        let known: HashMap<_, usize> = known.collect::<Option<_>>()?;
        let images = forms([&sided, &turned]);
        let rules: Vec<usize> =
            images.map(|image| known.get(&image?).copied()).collect::<Option<_>>()?;
        let is_mutual = rules.iter().enumerate().all(|(index, &image)| rules[image] == index);
        is_mutual.then_some(Self { inputs: sided.iter().map(|it| it.0).collect(), turn, rules })
    }
}
