//! The encoding of a rule base as a vector of real genes.
//!
//! A term has a gene for each way in which it is free to [`Change`]. A conclusion has one, for how
//! many terms up or down it moves. Mirror images share their genes. A rule for something near that does not
//! turn towards it never comes to.

use std::collections::HashSet;

use sidestep_formats::{NearSide, near_sides};
use sidestep_fuzzy::{Conclusion, Condition, Rule, RuleBase, Variable};
use sidestep_steer::{Bindings, Effect, Quantity};

use crate::consequent::{Domain, spread};
use crate::mirror::Mirror;
use crate::term_genes::{Change, Role, TermGenes};

/// How many terms one unit of a gene moves a conclusion by.
const TERMS_PER_UNIT: f64 = 0.6;

/// A gene's index, and its sign. With a sign of 0, it has no effect.
#[derive(Clone, Copy, Default)]
struct GeneRef(usize, f64);

impl GeneRef {
    /// Allocates a gene after the `len` so far, if one `is_wanted`.
    fn fresh_if(is_wanted: bool, len: &mut usize) -> Self {
        *len += usize::from(is_wanted);
        if is_wanted { Self(*len - 1, 1.0) } else { Self::default() }
    }

    fn read(self, genes: &[f64]) -> f64 {
        genes.get(self.0).map_or(0.0, |gene| self.1 * gene)
    }

    fn mirrored(self) -> Self {
        Self(self.0, -self.1)
    }
}

/// A variable that is tuned, and the genes of each of its terms.
struct Part {
    term_genes: TermGenes,
    is_mirrored: bool,
    refs: Vec<Change<GeneRef>>,
}

impl Part {
    /// Its terms that are `kept` get no genes.
    fn new(
        term_genes: TermGenes,
        is_mirrored: bool,
        kept: impl Fn(usize) -> bool,
        len: &mut usize,
    ) -> Self {
        let mut refs: Vec<Change<GeneRef>> = Vec::new();
        for term in 0..term_genes.order.len() {
            let image = is_mirrored.then(|| term_genes.opposite(term));
            let mut freedoms = term_genes.freedoms(term);
            freedoms.shift &= image != Some(term);
            refs.push(match image.and_then(|image| refs.get(image)) {
                Some(theirs) => Change { shift: theirs.shift.mirrored(), ..theirs.clone() },
                None => freedoms.map(|is_free| GeneRef::fresh_if(is_free && !kept(term), len)),
            });
        }
        Self { term_genes, is_mirrored, refs }
    }

    fn decode(&self, genes: &[f64]) -> Option<Variable> {
        let changes = self.refs.iter().map(|refs| refs.map(|gene| gene.read(genes)));
        self.term_genes.apply(&changes.collect::<Vec<_>>(), self.is_mirrored)
    }

    /// The term that lies `by` terms above `term`, or the last that way.
    fn moved(&self, term: usize, by: f64) -> usize {
        let order = &self.term_genes.order;
        order[self
            .term_genes
            .rank(term)
            .saturating_add_signed(by.round() as isize)
            .min(order.len() - 1)]
    }
}

/// Turns genes into rule bases. All zeros give the one that it began with, rounded.
pub struct Genome {
    pub(crate) start: RuleBase,
    pub(crate) bindings: Bindings,
    /// Variables with no terms are left alone, as are outputs that do not steer.
    inputs: Vec<Option<Part>>,
    outputs: Vec<Option<Part>>,
    /// For each rule, the gene of each conclusion.
    conclusions: Vec<Vec<GeneRef>>,
    near_sides: Vec<NearSide>,
    len: usize,
}

/// Whether each rule has a value of its own for the output with this `index`. Its conclusion then
/// needs no gene, since that value can go anywhere.
fn has_own_values(rules: &RuleBase, index: usize) -> bool {
    let output = &rules.outputs()[index];
    let mut is_taken = vec![false; output.terms().len()];
    let conclusions = rules.rules().iter().flat_map(|rule| &rule.conclusions);
    output.inference().defuzzifier.is_weighted()
        && conclusions
            .filter(|then| then.output == index)
            .all(|then| !std::mem::replace(&mut is_taken[then.term], true))
}

/// The genes of each rule's conclusions. Those on an output that is not `movable` have none, nor have those
/// of a rule that is `kept`.
fn conclusion_genes(
    rules: &[Rule],
    [movable, kept]: [&[bool]; 2],
    mirror: Option<&Mirror>,
    len: &mut usize,
) -> Vec<Vec<GeneRef>> {
    let mut refs: Vec<Vec<GeneRef>> = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        let image = mirror.map(|mirror| mirror.rules[index]);
        let gene = |&Conclusion { output, .. }: &Conclusion| {
            let turns = mirror.is_some_and(|mirror| output == mirror.turn);
            let Some(image) = image.filter(|&image| image < index) else {
                let is_free = movable[output] && !kept[index] && !(turns && image == Some(index));
                return GeneRef::fresh_if(is_free, len);
            };
            let place = rules[image].conclusions.iter().position(|other| other.output == output);
            let gene = refs[image][place.expect("an image concludes on the same outputs")];
            if turns { gene.mirrored() } else { gene }
        };
        let own = rule.conclusions.iter().map(gene).collect();
        refs.push(own);
    }
    refs
}

/// Terms, by their variable's index and their own.
type Terms = HashSet<(usize, usize)>;

/// Adds each input and term that `condition` names to `named`.
fn add_named(condition: &Condition, named: &mut Terms) {
    if let Condition::Input(input, term) = *condition {
        named.insert((input, term));
    }
    condition.parts().iter().for_each(|part| add_named(part, named));
}

/// The terms of inputs that `rules` name, and those of outputs on which they conclude.
fn terms_of<'a>(rules: impl IntoIterator<Item = &'a Rule>) -> [Terms; 2] {
    let [mut named, mut concluded] = [Terms::new(), Terms::new()];
    for rule in rules {
        add_named(&rule.condition, &mut named);
        concluded.extend(rule.conclusions.iter().map(|then| (then.output, then.term)));
    }
    [named, concluded]
}

impl Genome {
    /// The genome of `start`, which `bindings` fit. If that is type-1, so is all that it gives.
    pub fn new(start: &RuleBase, bindings: &Bindings) -> Self {
        Self::keeping(start, bindings, |_| false, terms_of([]))
    }

    /// Likewise, but the rules that do not name the input `only` are kept, and so are their terms.
    pub fn of_part(start: &RuleBase, bindings: &Bindings, only: usize) -> Self {
        let is_kept = |rule: &Rule| terms_of([rule])[0].iter().all(|&(input, _)| input != only);
        let kept_terms = terms_of(start.rules().iter().filter(|rule| is_kept(rule)));
        Self::keeping(start, bindings, is_kept, kept_terms)
    }

    /// One for worlds in which nothing moves. Rules that fire only for a mover are kept, with the terms that no
    /// other rule has and those of the mover's time. No drive would tell of them, so they would drift.
    pub fn for_still_worlds(start: &RuleBase, bindings: &Bindings) -> Self {
        let Some(time) = bindings.input(Quantity::MoverTime) else {
            return Self::new(start, bindings);
        };
        let (variable, (_, scale)) = (&start.inputs()[time], bindings.inputs()[time]);
        let (min, max) = variable.range().into_inner();
        let never = if scale.factor > 0.0 { max } else { min };
        let needs_a_mover = |part: &Condition| {
            matches!(*part, Condition::Input(input, term)
                if input == time && variable.terms()[term].upper.grade(never) == 0.0)
        };
        let is_kept = |rule: &Rule| match &rule.condition {
            Condition::All(_, parts) => parts.iter().any(needs_a_mover),
            whole => needs_a_mover(whole),
        };
        let [kept, tuned] = [true, false]
            .map(|wanted| terms_of(start.rules().iter().filter(|rule| is_kept(rule) == wanted)));
        let mut kept_terms = [0, 1].map(|side| &kept[side] - &tuned[side]);
        kept_terms[0].extend((0..variable.terms().len()).map(|term| (time, term)));
        Self::keeping(start, bindings, is_kept, kept_terms)
    }

    fn keeping(
        start: &RuleBase,
        bindings: &Bindings,
        is_kept: impl Fn(&Rule) -> bool,
        kept_terms: [Terms; 2],
    ) -> Self {
        let kept = Vec::from_iter(start.rules().iter().map(is_kept));
        let (domain, is_type_1) = (Domain::of(start.inputs()), start.is_type_1());
        let term_genes = |variable: &Variable, role: Role| {
            (!variable.terms().is_empty())
                .then(|| TermGenes::new(variable, role, &domain, is_type_1))
        };
        let inputs: Vec<_> =
            start.inputs().iter().map(|input| term_genes(input, Role::Input)).collect();
        let outputs = start.outputs().iter().enumerate().map(|(index, output)| {
            let steers = bindings.outputs()[index].0 != Effect::Nothing;
            let term_genes = term_genes(output, Role::Output).filter(|_| steers)?;
            Some(term_genes.measured_by(|| spread(start, index)))
        });
        let outputs: Vec<_> = outputs.collect();
        let (mirror, mut len) = (Mirror::of(start, bindings, [&inputs, &outputs]), 0);

        let mut parts =
            |all_term_genes: Vec<Option<TermGenes>>, mirrored: &[usize], kept: &Terms| -> Vec<_> {
                let part = |(index, term_genes): (usize, Option<TermGenes>)| {
                    let is_kept = |term| kept.contains(&(index, term));
                    Some(Part::new(term_genes?, mirrored.contains(&index), is_kept, &mut len))
                };
                all_term_genes.into_iter().enumerate().map(part).collect()
            };
        let inputs = parts(inputs, mirror.as_ref().map_or(&[], |it| &it.inputs), &kept_terms[0]);
        let outputs = parts(outputs, mirror.as_ref().map(|it| it.turn).as_slice(), &kept_terms[1]);
        let is_movable = |index: usize| outputs[index].is_some() && !has_own_values(start, index);
        let movable: Vec<bool> = (0..outputs.len()).map(is_movable).collect();
        let conclusions =
            conclusion_genes(start.rules(), [&movable, &kept], mirror.as_ref(), &mut len);
        let mut near_sides = near_sides(start, bindings);
        near_sides
            .retain(|it| !it.is_towards[start.rules()[it.place[0]].conclusions[it.place[1]].term]);
        Self {
            start: start.clone(),
            bindings: bindings.clone(),
            inputs,
            outputs,
            conclusions,
            near_sides,
            len,
        }
    }

    /// How many genes there are.
    pub fn genes(&self) -> usize {
        self.len
    }

    /// Decodes `genes` into a rule base, unless that would be invalid.
    pub fn decode(&self, genes: &[f64]) -> Option<RuleBase> {
        let variables = |parts: &[Option<Part>], old: &[Variable]| -> Option<Vec<Variable>> {
            let variable = |(part, old): (&Option<Part>, &Variable)| match part {
                Some(part) => part.decode(genes),
                None => Some(old.clone()),
            };
            parts.iter().zip(old).map(variable).collect()
        };
        let inputs = variables(&self.inputs, self.start.inputs())?;
        let outputs = variables(&self.outputs, self.start.outputs())?;
        let rule = |(rule, refs): (&Rule, &Vec<GeneRef>)| {
            let mut rule = rule.clone();
            for (conclusion, gene) in rule.conclusions.iter_mut().zip(refs) {
                if let Some(part) = &self.outputs[conclusion.output] {
                    conclusion.term =
                        part.moved(conclusion.term, TERMS_PER_UNIT * gene.read(genes));
                }
            }
            rule
        };
        let mut rules: Vec<Rule> =
            self.start.rules().iter().zip(&self.conclusions).map(rule).collect();
        for NearSide { place: [index, at], is_towards } in &self.near_sides {
            let (then, first) =
                (&mut rules[*index].conclusions[*at], &self.start.rules()[*index].conclusions[*at]);
            while let (true, Some(part)) = (is_towards[then.term], &self.outputs[then.output]) {
                let [from, to] = [then.term, first.term].map(|term| part.term_genes.rank(term));
                then.term = part.moved(then.term, if from < to { 1.0 } else { -1.0 });
            }
        }
        RuleBase::new(inputs, outputs, rules).ok()
    }
}
