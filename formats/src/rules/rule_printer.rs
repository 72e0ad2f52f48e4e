//! Prints a rule as a sentence that `rule_parser` reads back.

use sidestep_fuzzy::{Conclusion, Condition, Hedge, Rule, RuleBase, SNorm, TNorm, Variable};

use super::Checked;
use super::keywords::{HEDGES, S_NORMS, T_NORMS, Tool};
use super::numbers::written;
use super::rule_parser::{INVERSELY, is_keyword};

/// Each rule as a sentence of our own format.
pub fn rules_in_words(rules: &RuleBase) -> Vec<String> {
    let labels = |variable: &Variable| Labels {
        name: quoted(variable.name()),
        terms: variable.terms().iter().map(|term| quoted(&term.name)).collect(),
    };
    let [inputs, outputs]: [Vec<Labels>; 2] =
        [rules.inputs(), rules.outputs()].map(|side| side.iter().map(labels).collect());
    let (norms, threshold) = (Norms::first_in(rules.rules()), min_threshold(rules));
    let printer =
        RulePrinter { tool: Tool::Sidestep, inputs: &inputs, outputs: &outputs, norms, threshold };
    let words = |rule| printer.rule(rule).expect("our own format holds every rule");
    rules.rules().iter().map(words).collect()
}

/// `comment` as lines that each begin with `mark`.
pub(super) fn commented(mark: &str, comment: &str) -> String {
    comment
        .lines()
        .map(|line| format!("{mark} {}\n", line.replace(char::is_control, " ")))
        .collect()
}

/// The minimum threshold of all rules, which a file states only once.
pub(super) fn min_threshold(rules: &RuleBase) -> f64 {
    rules.rules().iter().map(|rule| rule.threshold).fold(1.0, f64::min)
}

/// Whether a name can be written without quotes.
pub(super) fn is_one_word(name: &str) -> bool {
    let breaks = |letter: char| letter.is_whitespace() || "#,;|()".contains(letter);
    !(name.contains(breaks) || name.starts_with('\'') || name.ends_with('.') || name == "-")
}

fn quoted(name: &str) -> String {
    match is_one_word(name) && !is_keyword(name) {
        true => name.into(),
        false => format!("'{}'", name.replace('\'', "''")),
    }
}

/// A variable's name and its terms' names, as a rule prints them.
pub(super) struct Labels {
    pub name: String,
    pub terms: Vec<String>,
}

/// The t-norm of `and` and the s-norm of `or`, if the rules use them.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Norms {
    pub and: Option<TNorm>,
    pub or: Option<SNorm>,
}

impl Norms {
    /// The first t-norm and the first s-norm that join two or more conditions.
    pub fn first_in(rules: &[Rule]) -> Self {
        rules.iter().fold(Self::default(), |norms, rule| norms.with(&rule.condition))
    }

    fn with(mut self, condition: &Condition) -> Self {
        match *condition {
            _ if condition.parts().len() < 2 => {}
            Condition::All(norm, _) => self.and = self.and.or(Some(norm)),
            Condition::Any(norm, _) => self.or = self.or.or(Some(norm)),
            _ => {}
        }
        condition.parts().iter().fold(self, Self::with)
    }
}

/// A condition without its hedges, and those from the outermost in.
pub(super) fn unhedged(mut condition: &Condition) -> (&Condition, Vec<Hedge>) {
    let mut hedges = Vec::new();
    while let [only] = condition.parts() {
        if let Condition::Hedged(hedge, _) = condition {
            hedges.push(*hedge);
        }
        condition = only;
    }
    (condition, hedges)
}

pub(super) struct RulePrinter<'a> {
    pub tool: Tool,
    pub inputs: &'a [Labels],
    pub outputs: &'a [Labels],
    pub norms: Norms,
    /// The default threshold, which is not printed.
    pub threshold: f64,
}

impl RulePrinter<'_> {
    /// Returns the sentence, or else a phrase naming the feature that the tool lacks.
    pub fn rule(&self, rule: &Rule) -> Checked<String> {
        let conclusions = rule.conclusions.iter().map(|conclusion| self.conclusion(conclusion));
        let conclusions = conclusions.collect::<Checked<Vec<_>>>()?.join(" and ");
        let mut text = format!("if {} then {conclusions}", self.condition(&rule.condition, true)?);
        if rule.weight != 1.0 {
            text += &format!(" with {}", written(rule.weight));
        }
        if rule.threshold != self.threshold {
            text += &format!(" from {}", written(rule.threshold));
        }
        Ok(text)
    }

    fn ours_only(&self, text: String, what: &str) -> Checked<String> {
        if self.tool == Tool::Sidestep { Ok(text) } else { Err(what.into()) }
    }

    fn condition(&self, condition: &Condition, is_whole: bool) -> Checked<String> {
        let (bare, hedges) = unhedged(condition);
        let hedges: String = hedges.iter().flat_map(|&at| [HEDGES.our_name(at), " "]).collect();
        let clause = |of: &Labels, term: &str| Ok(format!("{} is {hedges}{term}", of.name));
        let is_ours = self.tool == Tool::Sidestep;
        let connective = match *bare {
            Condition::Input(at, term) => {
                return clause(&self.inputs[at], &self.inputs[at].terms[term]);
            }
            Condition::Output(at, term) => {
                return clause(&self.outputs[at], &self.outputs[at].terms[term]);
            }
            Condition::All(..) if bare.parts().is_empty() => {
                return if is_ours {
                    Ok(hedges + "always")
                } else {
                    clause(&self.inputs[0], "any")
                };
            }
            Condition::Any(..) if bare.parts().is_empty() => {
                return if is_ours {
                    Ok(hedges + "never")
                } else {
                    clause(&self.inputs[0], "not any")
                };
            }
            Condition::All(norm, _) if Some(norm) == self.norms.and => " and ".into(),
            Condition::Any(norm, _) if Some(norm) == self.norms.or => " or ".into(),
            Condition::All(norm, _) => self.ours_only(
                format!(" and:{} ", T_NORMS.our_name(norm)),
                "two kinds of `and` in one rule",
            )?,
            Condition::Any(norm, _) => self.ours_only(
                format!(" or:{} ", S_NORMS.our_name(norm)),
                "two kinds of `or` in one rule",
            )?,
            _ => return Err("this kind of condition".into()),
        };
        let parts = bare.parts().iter().map(|part| self.condition(part, false));
        let parts = parts.collect::<Checked<Vec<_>>>()?.join(&connective);
        match hedges.as_str() {
            "" if is_whole => Ok(parts),
            "" => Ok(format!("({parts})")),
            _ => {
                self.ours_only(format!("{hedges}({parts})"), "`not` or a hedge before parentheses")
            }
        }
    }

    fn conclusion(&self, conclusion: &Conclusion) -> Checked<String> {
        let word = |&hedge: &Hedge| match (hedge, self.tool) {
            (Hedge::Not, Tool::Sidestep) => [INVERSELY, " "],
            _ => [HEDGES.our_name(hedge), " "],
        };
        let mut hedges: String = conclusion.hedges.iter().rev().flat_map(word).collect();
        if conclusion.is_complement {
            hedges += &self.ours_only("not ".into(), "a conclusion on the complement of a term")?;
        }
        let Labels { name, terms } = &self.outputs[conclusion.output];
        Ok(format!("{name} is {hedges}{}", terms[conclusion.term]))
    }
}
