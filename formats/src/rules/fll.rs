//! Reads fuzzylite's `.fll`: a `key: value` on each line, under the heading of a variable or a
//! block.

mod write;

use sidestep_fuzzy::{SNorm, Term};

pub(super) use self::write::write;
use super::block::{Block, add_rules};
use super::builder::{RulesBuilder, VariableBuilder};
use super::keywords::{DEFUZZIFIERS, Keywords, S_NORMS, T_NORMS, Tool, boolean};
use super::numbers::{number, numbers};
use super::shapes::{FUZZYLITE, Notation, of_term};
use super::{Checked, RulesFile, fuzzylite};
use crate::error::{Result, shortened};
use crate::text::Text;

/// After a variable or a term, this comment gives its original name, if fuzzylite cannot read that.
const ORIGINAL_NAME: &str = "# name:";

struct Line<'a> {
    key: &'a str,
    value: &'a str,
    original_name: Option<&'a str>,
}

pub(super) fn parse(text: &Text) -> Result<RulesFile> {
    let lines = text
        .text
        .lines()
        .filter_map(|line| Line::new(line).map_err(text.fault_on(line)).transpose());
    let lines: Vec<Line> = lines.collect::<Result<_>>()?;
    let (mut builder, mut blocks) = (RulesBuilder::new(text), Vec::new());
    let (mut input_names, mut output_names) = (Vec::new(), Vec::new());
    for section in lines.chunk_by(|_, next| !next.is_heading()) {
        let (heading, body) = (&section[0], &section[1..]);
        let original_names = || {
            let named = section.iter().filter(|line| line.is_heading() || line.is("term"));
            named.map(|line| line.original_name)
        };
        if heading.is("InputVariable") {
            builder.inputs.push(variable(text, heading, body)?);
            input_names.extend(original_names());
        } else if heading.is("OutputVariable") {
            builder.outputs.push(variable(text, heading, body)?);
            output_names.extend(original_names());
        } else if heading.is("RuleBlock") {
            let mut block = Block::default();
            for line in body {
                set_in_block(&mut block, line).map_err(text.fault_on(line.key))?;
            }
            blocks.push(block);
        } else if let Some(line) =
            section.iter().find(|at| !at.is("Engine") && !at.is("description"))
        {
            return Err(text.error_on(line.key, line.unknown("an engine")));
        }
    }
    add_rules(&mut builder, &blocks, Tool::Fuzzylite)?;
    fuzzylite::apply_quirks(&mut builder)?;

    let names = builder.inputs.iter_mut().chain(&mut builder.outputs).flat_map(|variable| {
        let terms = variable.terms.iter_mut().map(|(_, term)| &mut term.name);
        [&mut variable.name].into_iter().chain(terms)
    });
    for (name, original_name) in names.zip(input_names.into_iter().chain(output_names)) {
        *name = original_name.unwrap_or(name).into();
    }
    builder.finish()
}

impl<'a> Line<'a> {
    fn new(line: &'a str) -> Checked<Option<Self>> {
        let (content, comment) = line.split_at(line.find('#').unwrap_or(line.len()));
        match content.split_once(':') {
            Some((key, value)) => {
                let original_name = comment.strip_prefix(ORIGINAL_NAME);
                Ok(Some(Self { key: key.trim(), value: value.trim(), original_name }))
            }
            None if content.trim().is_empty() => Ok(None),
            None => {
                Err(format!("expected `key: value`, but found `{}`", shortened(content.trim())))
            }
        }
    }

    fn is(&self, key: &str) -> bool {
        self.key.eq_ignore_ascii_case(key)
    }

    fn is_heading(&self) -> bool {
        ["Engine", "InputVariable", "OutputVariable", "RuleBlock"].iter().any(|key| self.is(key))
    }

    fn unknown(&self, owner: &str) -> String {
        format!("{owner} has no `{}`", shortened(self.key))
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

fn optional<T: Copy + PartialEq>(table: &Keywords<T>, word: &str) -> Checked<Option<T>> {
    let is_none = word.is_empty() || word.eq_ignore_ascii_case("none");
    (!is_none).then(|| table.read(Tool::Fuzzylite, word)).transpose()
}

fn variable<'a>(text: &Text, heading: &Line<'a>, body: &[Line<'a>]) -> Result<VariableBuilder<'a>> {
    let is_output = heading.is("OutputVariable");
    let mut variable = VariableBuilder::new(heading.key, heading.value, Tool::Fuzzylite);
    let (mut aggregation, mut kind) = (None, None);
    for line in body {
        let (value, inference) = (line.value, &mut variable.inference);
        let set = match (line.key.to_lowercase().as_str(), is_output) {
            ("description", _) => Ok(()),
            ("enabled", _) => fuzzylite::check_enabled(value),
            ("range", _) => numbers(value).and_then(|ends| variable.set_range(&ends)),
            ("lock-range", _) => boolean(value).map(|locks| variable.is_clamped = locks),
            ("term", _) => term(value).map(|term| variable.terms.push((line.key, term))),
            ("default", true) => number(value).map(|default| inference.default = Some(default)),
            ("lock-previous" | "lock-valid", true) => boolean(value).map(|at| inference.holds = at),
            ("aggregation" | "accumulation", true) => {
                optional(&S_NORMS, value).map(|norm| aggregation = norm)
            }
            ("defuzzifier", true) => {
                set_defuzzifier(&mut variable, value).map(|at| kind = Some(at))
            }
            _ => Err(line.unknown(if is_output { "an output" } else { "an input" })),
        };
        set.map_err(text.fault_on(line.key))?;
    }
    let is_weighted = variable.inference.defuzzifier.is_weighted();
    let fault = match kind {
        None if is_output => "has no defuzzifier",
        Some(_) if aggregation.is_none() && !is_weighted => "has no aggregation",
        Some("TakagiSugeno") if !variable.has_values() => {
            "is weighed as TakagiSugeno, which is supported only for Constant and Linear terms"
        }
        _ => {
            variable.inference.aggregation = aggregation.unwrap_or(SNorm::Sum);
            return Ok(variable);
        }
    };
    Err(text.error_on(heading.key, format!("`{}` {fault}", shortened(heading.value))))
}

fn term(text: &str) -> Checked<Term> {
    let (name, rest) = first_word(text);
    let (shape, rest) = first_word(rest);
    let membership =
        Notation::named(&[FUZZYLITE], shape).and_then(|at| at.read(&numbers(rest)?, true));
    Ok(Term::type_1(name, membership.map_err(of_term(name))?))
}

/// Returns what follows its name: a resolution, or how a weighted one treats its terms.
fn set_defuzzifier<'a>(output: &mut VariableBuilder<'a>, text: &'a str) -> Checked<&'a str> {
    let ((name, detail), inference) = (first_word(text), &mut output.inference);
    inference.defuzzifier = DEFUZZIFIERS.read(Tool::Fuzzylite, name)?;
    if !inference.defuzzifier.is_weighted() && !detail.is_empty() {
        (inference.samples, output.samples_place) = (number(detail)? as usize, text);
    } else if !["", "Automatic", "TakagiSugeno", "Tsukamoto"].contains(&detail) {
        return Err(format!("weighing as `{}` is not supported", shortened(detail)));
    }
    Ok(detail)
}

fn set_in_block<'a>(block: &mut Block<'a>, line: &Line<'a>) -> Checked<()> {
    let value = line.value;
    match line.key.to_lowercase().as_str() {
        "description" => {}
        "enabled" => block.is_disabled = !boolean(value)?,
        "conjunction" => block.and = optional(&T_NORMS, value)?,
        "disjunction" => block.or = optional(&S_NORMS, value)?,
        "implication" => block.implication = optional(&T_NORMS, value)?,
        // Before version 6, this was the name of the implication.
        "activation" => match T_NORMS.find(Tool::Fuzzylite, value) {
            Some(norm) => block.implication = Some(norm),
            None => block.threshold = threshold(value)?,
        },
        "rule" => block.sentences.push(value),
        _ => return Err(line.unknown("a rule block")),
    }
    Ok(())
}

/// The minimum strength at which an activation method fires a rule.
fn threshold(activation: &str) -> Checked<f64> {
    match activation.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
        [] | ["general" | "none"] | ["threshold"] => Ok(0.0),
        ["threshold", ">=", least] => number(least),
        ["threshold", ">", most] => Ok(number(most)? + fuzzylite::TOLERANCE),
        _ => Err(format!(
            "the activation `{}` is not supported; there are `General`, and `Threshold` with > or \
             >=",
            shortened(activation)
        )),
    }
}
