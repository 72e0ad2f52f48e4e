//! A whole rule base, and the checks that its parts fit together.

use crate::compile::Cache;
use crate::error::{RulesError, distinct};
use crate::program::{MAX_SAMPLES, MAX_SPREAD_INDEX};
use crate::{Condition, Inference, Membership, Rule, Shape, Term, Variable};

/// The maximum of sampled sets times samples. It bounds the time and memory that compiling takes.
const MAX_GRADES: usize = 1 << 24;
/// How deeply a condition may nest.
const MAX_DEPTH: usize = 64;
/// The maximum sets that one sampled output may aggregate.
const MAX_SETS: usize = u16::MAX as usize;

/// A whole, valid fuzzy system.
#[derive(Clone, Debug, PartialEq)]
pub struct RuleBase {
    inputs: Vec<Variable>,
    outputs: Vec<Variable>,
    rules: Vec<Rule>,
    pub(crate) compiled: Cache,
}

impl RuleBase {
    /// A system whose rules fire in this order.
    ///
    /// # Errors
    /// - If a list is empty, or two variables share a name.
    /// - If a term does not suit its variable: see [`crate::Defuzzifier::WeightedAverage`].
    /// - If a [spread](Variable::with_spread) is not another input, or its terms do not suit one.
    /// - If a rule names what is absent, concludes nothing, or nests more than 64 deep.
    /// - If samples are not from 2 to 65,536, or output terms times samples are over 2²⁴. Where
    ///   rules that share a term cannot be folded, as under a probabilistic sum, each conclusion
    ///   counts as a term.
    pub fn new(
        inputs: Vec<Variable>,
        outputs: Vec<Variable>,
        rules: Vec<Rule>,
    ) -> Result<Self, RulesError> {
        let counts = [("inputs", inputs.len()), ("outputs", outputs.len()), ("rules", rules.len())];
        if let Some((missing, _)) = counts.into_iter().find(|&(_, count)| count == 0) {
            return Err(RulesError::Missing(missing));
        }
        distinct(inputs.iter().chain(&outputs).map(Variable::name))?;
        let whole = Self { inputs, outputs, rules, compiled: Cache::default() };
        whole.check_terms()?;
        whole.check_spreads()?;
        for (index, rule) in whole.rules.iter().enumerate() {
            whole.check_rule(rule).map_err(|fault| RulesError::Rule { index, fault })?;
        }
        whole.check_samples().map(|()| whole)
    }

    /// The same system, with `change` made to the settings of each output.
    ///
    /// # Errors
    /// If that would not be valid, as for [`Self::new`].
    pub fn with_inference(
        self,
        mut change: impl FnMut(&mut Inference),
    ) -> Result<Self, RulesError> {
        let changed = |output: Variable| {
            let mut inference = output.inference;
            change(&mut inference);
            output.with_inference(inference)
        };
        let outputs = self.outputs.into_iter().map(changed).collect::<Result<_, _>>()?;
        Self::new(self.inputs, outputs, self.rules)
    }

    /// The same system, with this many samples for each output.
    ///
    /// # Errors
    /// If `samples` is outside the limits of [`Self::new`].
    pub fn with_samples(self, samples: usize) -> Result<Self, RulesError> {
        self.with_inference(|inference| inference.samples = samples)
    }

    /// Its inputs, in the order of a row.
    pub fn inputs(&self) -> &[Variable] {
        &self.inputs
    }

    /// Its outputs, in the order of an answer.
    pub fn outputs(&self) -> &[Variable] {
        &self.outputs
    }

    /// Its rules.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The maximum number of samples of any output.
    #[doc(hidden)]
    pub fn samples(&self) -> usize {
        self.outputs.iter().map(|output| output.inference.samples).max().unwrap_or(0)
    }

    /// Whether no term has any uncertainty.
    pub fn is_type_1(&self) -> bool {
        let mut terms = self.inputs.iter().chain(&self.outputs).flat_map(Variable::terms);
        terms.all(|term| term.upper == term.lower)
    }

    fn check_terms(&self) -> Result<(), RulesError> {
        let sets = self.inputs.iter().map(|input| (input, false));
        let outputs =
            self.outputs.iter().map(|output| (output, output.inference.defuzzifier.is_weighted()));
        for (variable, is_weighted) in sets.chain(outputs) {
            for term in variable.terms() {
                self.check_term(term, is_weighted).map_err(|fault| RulesError::Term {
                    variable: variable.name().into(),
                    term: term.name.clone(),
                    fault,
                })?;
            }
        }
        Ok(())
    }

    fn check_term(
        &self,
        Term { upper, lower, .. }: &Term,
        is_weighted: bool,
    ) -> Result<(), &'static str> {
        let is_misfit = |bound: &&Membership| {
            bound.shape() == Shape::Linear && bound.parameters().len() != self.inputs.len() + 1
        };
        match (is_weighted, upper.is_sugeno(), lower.is_sugeno()) {
            (false, false, false) => Ok(()),
            (false, ..) => Err("is constant or linear, which needs a weighted average or sum"),
            (true, true, true) if [upper, lower].iter().any(is_misfit) => {
                Err("needs a factor for each input, and a constant")
            }
            (true, true, true) => Ok(()),
            _ if upper != lower => Err("is a type-2 set, which has no value to weigh"),
            _ if upper.height() < 1e-3
                || upper.shape().inverse(upper.parameters(), 0.5).is_none() =>
            {
                Err("does not only rise or only fall, so it has no value to weigh")
            }
            _ => Ok(()),
        }
    }

    fn check_spreads(&self) -> Result<(), RulesError> {
        let inputs = 0..self.inputs.len().min(MAX_SPREAD_INDEX + 1);
        for (index, variable) in self.inputs.iter().chain(&self.outputs).enumerate() {
            let Some(spread) = variable.spread() else { continue };
            if index >= self.inputs.len() || spread == index || !inputs.contains(&spread) {
                return Err(RulesError::Spread(variable.name().into()));
            }
            let lacks_a_peak = |term: &&Term| term.upper.peak().and(term.lower.peak()).is_none();
            if let Some(term) = variable.terms().iter().find(lacks_a_peak) {
                return Err(RulesError::Term {
                    variable: variable.name().into(),
                    term: term.name.clone(),
                    fault: "needs a shape with one peak at a known place, since its input has a spread",
                });
            }
        }
        Ok(())
    }

    fn check_rule(&self, rule: &Rule) -> Result<(), &'static str> {
        self.check_condition(&rule.condition, MAX_DEPTH)?;
        for conclusion in &rule.conclusions {
            let output = named(&self.outputs, conclusion.output, conclusion.term)?;
            if conclusion.is_complement && output.inference.defuzzifier.is_weighted() {
                return Err("concludes on the complement of a value, which has none");
            }
        }
        if rule.conclusions.is_empty() {
            Err("concludes nothing")
        } else if ![rule.weight, rule.threshold].iter().all(|share| (0.0..=1.0).contains(share)) {
            Err("needs a weight, and a threshold, from 0 to 1")
        } else {
            Ok(())
        }
    }

    fn check_condition(&self, condition: &Condition, room: usize) -> Result<(), &'static str> {
        let room = room.checked_sub(1).ok_or("nests more than 64 deep")?;
        match *condition {
            Condition::Input(input, term) => named(&self.inputs, input, term).map(drop),
            Condition::Output(output, term) => named(&self.outputs, output, term).map(drop),
            _ => condition.parts().iter().try_for_each(|part| self.check_condition(part, room)),
        }
    }

    fn check_samples(&self) -> Result<(), RulesError> {
        // For each output, how many conclusions there are, and how many of them on complements.
        let mut counts = vec![[0, 0]; self.outputs.len()];
        for conclusion in self.rules.iter().flat_map(|rule| &rule.conclusions) {
            counts[conclusion.output][0] += 1;
            counts[conclusion.output][1] += usize::from(conclusion.is_complement);
        }
        let mut all_sets = 0;
        for (output, [conclusions, complements]) in self.outputs.iter().zip(counts) {
            let terms = output.terms().len();
            let sets = match output.inference.folds() {
                _ if output.inference.defuzzifier.is_weighted() => 0,
                true => terms + complements.min(terms),
                false => conclusions,
            };
            if sets > MAX_SETS {
                return Err(RulesError::TooManyTerms(sets));
            }
            all_sets += sets;
        }
        let max = (MAX_GRADES / all_sets.max(1)).min(MAX_SAMPLES as usize);
        let mut samples = self.outputs.iter().map(|output| output.inference.samples);
        samples
            .find(|samples| !(2..=max).contains(samples))
            .map_or(Ok(()), |found| Err(RulesError::Samples { found, max }))
    }
}

/// The variable with this index, if it has such a term.
fn named(variables: &[Variable], index: usize, term: usize) -> Result<&Variable, &'static str> {
    let variable = variables.get(index).filter(|variable| term < variable.terms().len());
    variable.ok_or("names a variable or a term that does not exist")
}
