//! The rules of `.fis`: `conditions, conclusions (weight) : connective`, with a term's number for
//! each variable. Zero leaves a variable out, and a minus sign is *not*.

use sidestep_fuzzy::{Conclusion, Condition, Hedge, Rule, SNorm, TNorm};

use super::sections::vector;
use crate::error::{Result, shortened};
use crate::rules::Checked;
use crate::rules::builder::{RulesBuilder, VariableBuilder};
use crate::rules::keywords::Tool;
use crate::rules::numbers::number;
use crate::rules::rule_parser::{always, never, whole};

/// fuzzylite writes hedges as hundredths after a term's number.
const HEDGES: [(u8, &[Hedge]); 6] = [
    (0, &[]),
    (1, &[Hedge::Seldom]),
    (5, &[Hedge::Somewhat]),
    (20, &[Hedge::Very]),
    (30, &[Hedge::Extremely]),
    (40, &[Hedge::Very, Hedge::Very]),
];
const ANY: u8 = 99;

/// The operators and the dialect in which a rule's numbers are read.
pub(super) struct Logic {
    pub tool: Tool,
    pub and: TNorm,
    pub or: SNorm,
}

/// A rule's clause for one variable.
struct Clause {
    variable: usize,
    /// With none, it is fuzzylite's `any`.
    term: Option<usize>,
    hedges: &'static [Hedge],
    is_negated: bool,
}

impl Logic {
    pub fn add_rule<'a>(&self, builder: &mut RulesBuilder<'a>, line: &'a str) -> Result<()> {
        let (mut rule, has_hedges) =
            self.rule(builder, line).map_err(builder.text.fault_on(line))?;
        if has_hedges && self.tool != Tool::Fuzzylite {
            builder.warn(
                line,
                "MATLAB has no fractions in rules, so they are read as fuzzylite's hedges",
            );
        }
        if rule.condition.parts().is_empty() && self.tool == Tool::Fuzzylite {
            let cause = "this rule has lost its condition, since .fis cannot hold one on an \
                         output, so it never fires: use the .fll";
            builder.warn(line, cause);
            rule.condition = never();
        }
        match rule.conclusions.is_empty() {
            true => builder.warn(line, "a rule that concludes nothing is left out"),
            false => builder.rules.push((line, rule)),
        }
        Ok(())
    }

    /// Also says whether the rule has hedges.
    fn rule(&self, builder: &RulesBuilder, line: &str) -> Checked<(Rule, bool)> {
        let line = line.split(['%', '#']).next().unwrap_or_default();
        let parts = line.split_once('(').and_then(|(indices, rest)| {
            let (weight, rest) = rest.split_once(')')?;
            Some((indices, weight, rest.trim_start().strip_prefix(':')?))
        });
        let (indices, weight, connective) = parts.ok_or_else(|| {
            format!("expected a rule such as `1 2, 3 (1) : 1`, but found `{}`", shortened(line))
        })?;
        let (indices, inputs, outputs) = (vector(indices)?, &builder.inputs, &builder.outputs);
        if indices.len() != inputs.len() + outputs.len() {
            let (found, expected) = (indices.len(), inputs.len() + outputs.len());
            return Err(format!("this rule has {found} numbers for {expected} variables"));
        }
        let (when, then) = indices.split_at(inputs.len());
        let mut parts: Vec<_> = clauses(when, inputs)?.iter().map(Clause::condition).collect();
        let condition = match number(connective)? {
            1.0 | 2.0 if parts.len() == 1 => whole(parts.remove(0)),
            1.0 if parts.is_empty() => always(),
            2.0 if parts.is_empty() => never(),
            1.0 => Condition::All(self.and, parts),
            2.0 => Condition::Any(self.or, parts),
            other => return Err(format!("a rule ends in 1 for AND or 2 for OR, not {other}")),
        };
        let conclusions = clauses(then, outputs)?.into_iter().map(|at| at.conclusion(self.tool));
        let mut rule = Rule::when(condition, conclusions.collect::<Checked<_>>()?);
        rule.weight = number(weight)?;
        Ok((rule, indices.iter().any(|index| index.fract() != 0.0)))
    }
}

fn clauses(indices: &[f64], variables: &[VariableBuilder]) -> Checked<Vec<Clause>> {
    let mention = |(variable, &index): (usize, &f64)| {
        let VariableBuilder { name, terms, .. } = &variables[variable];
        let hundredths = (100.0 * index.abs().fract()).round() as u8;
        let hedges = HEDGES.into_iter().find(|&(code, _)| code == hundredths);
        let term = (index.abs() as usize).checked_sub(1).filter(|&term| term < terms.len());
        let (term, hedges) = match (term, hedges) {
            _ if hundredths == ANY => (None, &[][..]),
            (Some(term), Some((_, hedges))) => (Some(term), hedges),
            (Some(_), None) => return Err(format!("the hedge in {index} is not supported")),
            (None, _) => {
                let (name, count) = (shortened(name), terms.len());
                return Err(format!("`{name}` has {count} terms, so none is number {index}"));
            }
        };
        Ok(Clause { variable, term, hedges, is_negated: index < 0.0 })
    };
    indices.iter().enumerate().filter(|&(_, &index)| index != 0.0).map(mention).collect()
}

impl Clause {
    fn all_hedges(&self) -> impl Iterator<Item = Hedge> {
        self.hedges.iter().copied().chain(self.is_negated.then_some(Hedge::Not))
    }

    fn condition(&self) -> Condition {
        let bare = self.term.map_or_else(always, |term| Condition::Input(self.variable, term));
        self.all_hedges().fold(bare, Condition::hedged)
    }

    fn conclusion(self, tool: Tool) -> Checked<Conclusion> {
        let term = self.term.ok_or("`any` in a conclusion is not supported")?;
        let mut conclusion = Conclusion::new(self.variable, term);
        (conclusion.hedges, conclusion.is_complement) = match tool {
            Tool::Fuzzylite => (self.all_hedges().collect(), false),
            _ => (self.hedges.into(), self.is_negated),
        };
        Ok(conclusion)
    }
}
