//! Compiles the rules: as links if all are plain, and otherwise as steps.

use std::collections::HashMap;

use super::{Sections, Set, bits};
use crate::program::codes::step;
use crate::{Conclusion, Condition, MIN_GRADE, Rule, RuleBase, SNorm, Variable};

/// The slots of everything that rules refer to.
pub(super) struct Wiring<'a> {
    rules: &'a RuleBase,
    sections: &'a mut Sections,
    /// The slot of the first term of each input, and of each output.
    firsts: [Vec<u32>; 2],
    /// The slots of the complements of (output, term).
    complements: HashMap<(usize, usize), u32>,
    /// Temporary slots for a condition's partial result, at each depth.
    temporaries: Vec<u32>,
    /// For each output: whether rules that share a term are folded into its level, and its sets.
    sets: Vec<(bool, Vec<Set>)>,
}

impl<'a> Wiring<'a> {
    /// Adds the rules to `sections`, which hold the inputs. Returns what each output aggregates.
    pub fn add_rules(rules: &'a RuleBase, sections: &'a mut Sections) -> Vec<Vec<Set>> {
        let mut wiring = Self::new(rules, sections);
        let by_maximum = |output: &Variable| {
            output.inference.aggregation == SNorm::Maximum && !output.inference.has_values()
        };
        let plain: Option<Vec<_>> = rules.rules().iter().map(Rule::as_plain).collect();
        match plain.filter(|_| rules.outputs().iter().all(by_maximum)) {
            Some(plain) => plain.into_iter().for_each(|sides| wiring.add_links(sides)),
            None => rules.rules().iter().for_each(|rule| wiring.add_steps(rule)),
        }
        wiring.sets.into_iter().map(|(_, sets)| sets).collect()
    }

    fn new(rules: &'a RuleBase, sections: &'a mut Sections) -> Self {
        let ends = |slot: &mut u32, input: &Variable| {
            Some(std::mem::replace(slot, *slot + 2 * input.terms().len() as u32))
        };
        let inputs = rules.inputs().iter().scan(0, ends).collect();
        let outputs: Vec<u32> =
            rules.outputs().iter().map(|output| sections.new_pairs(output.terms().len())).collect();
        let sets = |(output, &first): (&Variable, &u32)| {
            // A Tsukamoto value depends on the strength, so a sum must keep each rule's own.
            let is_tsukamoto = output.inference.defuzzifier.is_weighted()
                && output.terms().iter().any(|term| !term.upper.is_sugeno());
            let folds = output.inference.folds()
                && !(is_tsukamoto && output.inference.aggregation == SNorm::Sum);
            let set =
                |term: usize| Set { term, is_complement: false, slot: first + 2 * term as u32 };
            (folds, (0..output.terms().len()).filter(|_| folds).map(set).collect())
        };
        let sets = rules.outputs().iter().zip(&outputs).map(sets).collect();
        Self {
            rules,
            sections,
            firsts: [inputs, outputs],
            complements: HashMap::new(),
            temporaries: Vec::new(),
            sets,
        }
    }

    fn add_links(&mut self, sides: [Vec<(usize, usize)>; 2]) {
        let Sections { links, rules, .. } = self.sections;
        for (pairs, firsts) in sides.into_iter().zip(&self.firsts) {
            links.extend(pairs.into_iter().map(|(at, term)| firsts[at] / 2 + term as u32));
            rules.push(links.len() as u32);
        }
    }

    fn add_steps(&mut self, rule: &Rule) {
        self.add_condition(&rule.condition, 0);
        if rule.weight != 1.0 {
            self.sections.step(step::WEIGH, 0, bits(rule.weight));
        }
        self.sections.step(step::FIRE, 0, bits(rule.threshold.max(MIN_GRADE)));
        for conclusion in &rule.conclusions {
            if conclusion.hedges.is_empty() {
                self.conclude(conclusion);
                continue;
            }
            let strength = self.temporary(0);
            self.sections.step(step::STORE, 0, strength);
            for &hedge in &conclusion.hedges {
                self.sections.step(step::HEDGE, hedge as u32, 0);
            }
            self.conclude(conclusion);
            self.sections.step(step::LOAD, 0, strength);
        }
    }

    fn conclude(&mut self, &Conclusion { output, term, is_complement, .. }: &Conclusion) {
        let (norm, (folds, sets)) =
            (self.rules.outputs()[output].inference.aggregation as u32, &mut self.sets[output]);
        let mut new_set = || {
            sets.push(Set { term, is_complement, slot: self.sections.new_pairs(1) });
            sets[sets.len() - 1].slot
        };
        let own = match folds {
            false => Some(new_set()),
            true => is_complement
                .then(|| *self.complements.entry((output, term)).or_insert_with(new_set)),
        };
        // A term's own level is kept even if no set needs it, because a later rule may ask for it.
        let shared = (!is_complement).then(|| self.firsts[1][output] + 2 * term as u32);
        for slot in own.into_iter().chain(shared) {
            self.sections.step(step::FOLD, norm, slot);
        }
    }

    /// The slot of a condition that has no parts.
    fn slot_of(&self, condition: &Condition) -> Option<u32> {
        match *condition {
            Condition::Input(input, term) => Some(self.firsts[0][input] + 2 * term as u32),
            Condition::Output(output, term) => Some(self.firsts[1][output] + 2 * term as u32),
            _ => None,
        }
    }

    fn temporary(&mut self, depth: usize) -> u32 {
        while self.temporaries.len() <= depth {
            self.temporaries.push(self.sections.new_pairs(1));
        }
        self.temporaries[depth]
    }

    /// Adds steps that evaluate `condition`, without touching the temporaries below `depth`.
    fn add_condition(&mut self, condition: &Condition, depth: usize) {
        let (norm, if_empty) = match *condition {
            Condition::All(norm, _) => (norm as u32, 1.0),
            Condition::Any(norm, _) => (norm as u32, 0.0),
            Condition::Hedged(hedge, ref part) => {
                self.add_condition(part, depth);
                return self.sections.step(step::HEDGE, hedge as u32, 0);
            }
            Condition::Input(..) | Condition::Output(..) => {
                let slot = self.slot_of(condition).expect("it has no parts");
                return self.sections.step(step::LOAD, 0, slot);
            }
        };
        let Some((first, rest)) = condition.parts().split_first() else {
            return self.sections.step(step::SET, 0, bits(if_empty));
        };
        self.add_condition(first, depth);
        for part in rest {
            let slot = self.slot_of(part).unwrap_or_else(|| {
                let temporary = self.temporary(depth);
                self.sections.step(step::STORE, 0, temporary);
                self.add_condition(part, depth + 1);
                temporary
            });
            self.sections.step(step::JOIN, norm, slot);
        }
    }
}
