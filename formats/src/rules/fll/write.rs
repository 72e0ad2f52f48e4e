//! Writes `.fll`.

use std::path::Path;

use sidestep_fuzzy::{Reducer, Rule, RuleBase, Sampling, TNorm, Variable};

use super::ORIGINAL_NAME;
use crate::error::shortened;
use crate::files;
use crate::rules::keywords::{Keywords, S_NORMS, T_NORMS, Tool, reducer_name};
use crate::rules::names::made_distinct;
use crate::rules::numbers::{joined, written};
use crate::rules::rule_parser::is_keyword;
use crate::rules::rule_printer::{Labels, Norms, RulePrinter, commented};
use crate::rules::sampling::{defuzzifier_for, lost_aggregation, range_for};
use crate::rules::shapes::{FUZZYLITE, Notation, is_value};
use crate::rules::{Checked, fuzzylite};

/// fuzzylite reads a condition as a formula, in which these are functions.
const FUNCTIONS: &str = "abs acos acosh asin asinh atan atan2 atanh ceil cos cosh eq exp fabs \
                         floor fmod ge gt le log log10 log1p lt max min neq pow round sin sinh \
                         sqrt tan tanh";

/// Returns the text, or else a phrase naming the feature that the format cannot approximate.
pub fn write(
    rules: &RuleBase,
    path: &Path,
    comment: &str,
    losses: &mut Vec<String>,
) -> Checked<String> {
    if !rules.is_type_1() {
        return Err("type-2 terms".into());
    }
    let variables: Vec<&Variable> = rules.inputs().iter().chain(rules.outputs()).collect();
    let labels = |(name, variable): (String, &&Variable)| Labels {
        name,
        terms: identifiers(variable.terms().iter().map(|term| term.name.as_str())),
    };
    let names = identifiers(variables.iter().map(|variable| variable.name()));
    let names: Vec<Labels> = names.into_iter().zip(&variables).map(labels).collect();
    let (inputs, outputs) = names.split_at(rules.inputs().len());

    let mut text = commented("#", comment);
    text += &format!("Engine: {}\n", identifier(&files::name_parts(path).0));
    for (input, labels) in rules.inputs().iter().zip(inputs) {
        text += &heading("InputVariable", input, labels, input.range().into_inner().into());
        text += &format!("  lock-range: {}\n{}", input.is_clamped(), terms(input, labels)?);
    }
    for (output, labels) in rules.outputs().iter().zip(outputs) {
        text += &heading("OutputVariable", output, labels, range_for(output, Sampling::Midpoints));
        text += &(settings(output, losses)? + &terms(output, labels)?);
    }
    if rules.rules().iter().any(|rule| rule.threshold < fuzzylite::TOLERANCE)
        && fuzzylite::can_fire_weakly(
            rules.inputs().iter().flat_map(Variable::terms),
            rules.rules().iter(),
        )
    {
        losses.push("the firing of rules below a strength of 1e-6".into());
    }
    for Block { operators, rules } in blocks(rules) {
        text += &operators.heading()?;
        let Operators { norms, threshold, .. } = operators;
        let printer = RulePrinter { tool: Tool::Fuzzylite, inputs, outputs, norms, threshold };
        for rule in rules {
            text += &format!("  rule: {}\n", printer.rule(&rule)?);
        }
    }
    Ok(text)
}

/// `name`, as fuzzylite can read it.
fn identifier(name: &str) -> String {
    let word = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let is_taken = is_keyword(&word) || FUNCTIONS.split(' ').any(|function| function == word);
    if is_taken { word + "_" } else { word }
}

fn identifiers<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    made_distinct(names.map(identifier).collect())
}

fn original_name(name: &str, identifier: &str) -> String {
    if name == identifier { String::new() } else { format!("  {ORIGINAL_NAME} {name}") }
}

fn heading(
    kind: &str,
    variable: &Variable,
    Labels { name, .. }: &Labels,
    range: [f64; 2],
) -> String {
    let own: [f64; 2] = variable.range().into_inner().into();
    let remark = match range == own {
        true => String::new(),
        false => {
            format!("  # {}, moved so that the samples keep their places", joined(&own, " to "))
        }
    };
    let (original_name, range) = (original_name(variable.name(), name), joined(&range, " "));
    format!("{kind}: {name}{original_name}\n  enabled: true\n  range: {range}{remark}\n")
}

fn settings(output: &Variable, losses: &mut Vec<String>) -> Checked<String> {
    let (inference, name) = (output.inference(), shortened(output.name()));
    let (aggregation, detail) = if inference.defuzzifier.is_weighted() {
        losses.extend(lost_aggregation(output));
        let has_values = output.terms().iter().all(|term| is_value(&term.upper));
        (
            "none",
            if has_values && !output.terms().is_empty() { "TakagiSugeno" } else { "Automatic" }
                .into(),
        )
    } else {
        (S_NORMS.name(Tool::Fuzzylite, inference.aggregation)?, inference.samples.to_string())
    };
    if matches!(inference.reducer, Reducer::Bmm { lower, upper } if lower + upper != 1.0) {
        losses.push(format!("the reducer `{}` of `{name}`", reducer_name(inference.reducer)));
    }
    Ok(format!(
        "  lock-range: {}\n  aggregation: {aggregation}\n  defuzzifier: {} {detail}\n  \
         default: {}\n  lock-previous: {}\n",
        inference.clamps,
        defuzzifier_for(output, Tool::Fuzzylite, losses)?,
        written(output.default_value()),
        inference.holds,
    ))
}

fn terms(variable: &Variable, labels: &Labels) -> Checked<String> {
    let mut text = String::new();
    for (term, name) in variable.terms().iter().zip(&labels.terms) {
        let (shape, mut numbers) = Notation::write(FUZZYLITE, &term.upper)?;
        numbers.extend(Some(term.upper.height()).filter(|&at| at != 1.0 && !is_value(&term.upper)));
        let (numbers, original_name) = (joined(&numbers, " "), original_name(&term.name, name));
        text += &format!("  term: {name} {shape} {numbers}{original_name}\n");
    }
    Ok(text)
}

/// What the rules of a block share.
#[derive(Clone, Copy)]
struct Operators {
    norms: Norms,
    implication: Option<TNorm>,
    threshold: f64,
}

struct Block {
    operators: Operators,
    rules: Vec<Rule>,
}

impl Operators {
    /// The operators that suit both blocks, if they are compatible.
    fn merged(self, other: Self) -> Option<Self> {
        fn either<T: PartialEq>(a: Option<T>, b: Option<T>) -> Option<Option<T>> {
            (a.is_none() || b.is_none() || a == b).then_some(a.or(b))
        }
        let (and, or) =
            (either(self.norms.and, other.norms.and)?, either(self.norms.or, other.norms.or)?);
        let implication = either(self.implication, other.implication)?;
        (self.threshold == other.threshold).then_some(Self {
            norms: Norms { and, or },
            implication,
            ..self
        })
    }

    fn heading(self) -> Checked<String> {
        fn name<T: Copy + PartialEq>(of: &Keywords<T>, norm: Option<T>) -> Checked<&'static str> {
            norm.map_or(Ok("none"), |norm| of.name(Tool::Fuzzylite, norm))
        }
        let activation = match self.threshold {
            ..=fuzzylite::TOLERANCE => "General".into(),
            least => format!("Threshold >= {}", written(least)),
        };
        Ok(format!(
            "RuleBlock:\n  enabled: true\n  conjunction: {}\n  disjunction: {}\n  \
             implication: {}\n  activation: {activation}\n",
            name(&T_NORMS, self.norms.and)?,
            name(&S_NORMS, self.norms.or)?,
            name(&T_NORMS, self.implication)?,
        ))
    }
}

/// The rules in their order, in as few blocks as can be.
fn blocks(rules: &RuleBase) -> Vec<Block> {
    let implications = |rule: &Rule| -> Vec<TNorm> {
        let all = rule.conclusions.iter().map(|then| rules.outputs()[then.output].inference());
        all.filter(|at| !at.defuzzifier.is_weighted()).map(|at| at.implication).collect()
    };
    // A hedge would carry over to the next conclusion, and a block has only one implication.
    let split = |rule: &Rule| {
        let carries = rule.conclusions.iter().rev().skip(1).any(|then| !then.hedges.is_empty());
        let is_mixed = implications(rule).windows(2).any(|pair| pair[0] != pair[1]);
        let size = if carries || is_mixed { 1 } else { rule.conclusions.len() };
        let part = |conclusions: &[_]| {
            let mut part = Rule::when(rule.condition.clone(), conclusions.into());
            (part.weight, part.threshold) = (rule.weight, rule.threshold);
            part
        };
        rule.conclusions.chunks(size).map(part).collect::<Vec<_>>()
    };
    let mut blocks: Vec<Block> = Vec::new();
    for rule in rules.rules().iter().flat_map(split) {
        let operators = Operators {
            norms: Norms::first_in(std::slice::from_ref(&rule)),
            implication: implications(&rule).pop(),
            threshold: rule.threshold,
        };
        if let Some(block) = blocks.last_mut()
            && let Some(merged) = block.operators.merged(operators)
        {
            block.operators = merged;
            block.rules.push(rule);
        } else {
            blocks.push(Block { operators, rules: vec![rule] });
        }
    }
    blocks
}
