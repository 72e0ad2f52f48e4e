//! Builds a rule base while it is read. Each part keeps its *place*, a slice of the file, so that
//! an error found only in final validation is still reported on its line.

use std::collections::HashSet;

use sidestep_fuzzy::{Inference, Rule, RuleBase, RulesError, Sampling, Shape, Term, Variable};

use super::keywords::Tool;
use super::names::{Index, Names, made_distinct};
use super::shapes::{extent, is_value, span};
use super::{Checked, RulesFile};
use crate::FormatError;
use crate::error::{Result, shortened};
use crate::text::Text;

const MAX_WARNINGS: usize = 20;
/// The maximum length of a name. Each written rule repeats its names, so long ones bloat a file.
const MAX_NAME: usize = 255;

pub(super) struct VariableBuilder<'a> {
    pub place: &'a str,
    pub name: String,
    /// With none, it is the span of the terms.
    pub range: Option<[f64; 2]>,
    pub terms: Vec<(&'a str, Term)>,
    /// Whether an input, or an output's answer, is clamped to the range.
    pub is_clamped: bool,
    /// The index of the input that is its half width, and where that is named.
    pub spread: Option<(&'a str, usize)>,
    pub inference: Inference,
    pub samples_place: &'a str,
}

impl<'a> VariableBuilder<'a> {
    /// A variable with no terms, and the settings that `tool` assumes.
    pub fn new(place: &'a str, name: &str, tool: Tool) -> Self {
        let mut inference = Inference::default();
        (inference.samples, inference.sampling, inference.default) = match tool {
            Tool::Sidestep | Tool::Matlab => (101, Sampling::Ends, None),
            Tool::Fuzzylite => (100, Sampling::Midpoints, Some(f64::NAN)),
            Tool::JFuzzyLogic => (1000, Sampling::Starts, Some(f64::NAN)),
        };
        let (name, terms) = (name.into(), Vec::new());
        Self {
            place,
            name,
            range: None,
            terms,
            is_clamped: false,
            spread: None,
            inference,
            samples_place: place,
        }
    }

    pub fn set_range(&mut self, ends: &[f64]) -> Checked<()> {
        self.range = match *ends {
            [f64::NEG_INFINITY, f64::INFINITY] => None,
            // ANFIS writes this for an output whose terms are linear, where it does no harm.
            [min, max] if min == max => Some([min, max]),
            [min, max] => {
                Variable::new("", min..=max, Vec::new()).map_err(|error| error.to_string())?;
                Some([min, max])
            }
            _ => return Err("a range is two numbers, the least and the greatest".into()),
        };
        Ok(())
    }

    /// Whether its terms are Sugeno's.
    pub fn has_values(&self) -> bool {
        !self.terms.is_empty() && self.terms.iter().all(|(_, term)| is_value(&term.upper))
    }
}

pub(super) struct RulesBuilder<'a> {
    pub text: &'a Text,
    pub inputs: Vec<VariableBuilder<'a>>,
    pub outputs: Vec<VariableBuilder<'a>>,
    pub rules: Vec<(&'a str, Rule)>,
    warnings: Vec<FormatError>,
}

impl<'a> RulesBuilder<'a> {
    pub fn new(text: &'a Text) -> Self {
        Self { text, inputs: vec![], outputs: vec![], rules: vec![], warnings: vec![] }
    }

    /// Each cause is reported once, at its first place.
    pub fn warn(&mut self, place: &str, cause: &str) {
        let is_new = self.warnings.iter().all(|warning| warning.cause != cause);
        if is_new && self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(self.text.error_on(place, cause));
        }
    }

    pub fn names(&self) -> Names {
        let sides = [&self.inputs, &self.outputs];
        let terms = |of: &VariableBuilder| Index::new(of.terms.iter().map(|(_, term)| &*term.name));
        Names {
            variables: sides.map(|side| Index::new(side.iter().map(|variable| &*variable.name))),
            terms: sides.map(|side| side.iter().map(terms).collect()),
        }
    }

    /// Without this check, [`Self::finish`] adds a number to each repeated name.
    pub fn refuse_repeated_names(&self) -> Result<()> {
        let check = |names: &mut dyn Iterator<Item = (&str, &String)>| {
            let mut seen = HashSet::new();
            names.filter(|(_, name)| !seen.insert(name.to_lowercase())).try_for_each(
                |(at, name)| {
                    Err(self.text.error_on(at, RulesError::DuplicateName(shortened(name))))
                },
            )
        };
        let variables = || self.inputs.iter().chain(&self.outputs);
        check(&mut variables().map(|variable| (variable.place, &variable.name)))?;
        variables()
            .try_for_each(|of| check(&mut of.terms.iter().map(|(at, term)| (*at, &term.name))))
    }

    pub fn finish(mut self) -> Result<RulesFile> {
        let input_count = self.inputs.len();
        let mut builders = std::mem::take(&mut self.inputs);
        builders.append(&mut self.outputs);
        let unnamed = |at: usize| match at.checked_sub(input_count) {
            None => format!("input{}", at + 1),
            Some(output) => format!("output{}", output + 1),
        };
        self.normalise_names(
            builders.iter_mut().map(|of| (of.place, &mut of.name)).collect(),
            unnamed,
        )?;

        let mut inputs = Vec::new();
        for (index, builder) in builders.iter_mut().enumerate() {
            let terms = builder.terms.iter_mut().map(|(place, term)| (*place, &mut term.name));
            self.normalise_names(terms.collect(), |at| format!("mf{}", at + 1))?;
            let variable = self.variable(builder, index < input_count);
            let cause = |error| format!("`{}`: {error}", shortened(&builder.name));
            inputs.push(variable.map_err(cause).map_err(self.text.fault_on(builder.place))?);
        }
        let outputs = inputs.split_off(input_count);
        let (places, rules): (Vec<&str>, _) = self.rules.into_iter().unzip();
        match RuleBase::new(inputs, outputs, rules) {
            Ok(rules) => Ok(RulesFile { rules, warnings: self.warnings }),
            Err(error) => Err(match place_of(&error, &builders, input_count, &places) {
                Some(place) => self.text.error_on(place, error),
                None => self.text.error(error),
            }),
        }
    }

    /// Makes names printable, non-empty and distinct, which other tools do not require.
    fn normalise_names(
        &mut self,
        names: Vec<(&str, &mut String)>,
        unnamed: impl Fn(usize) -> String,
    ) -> Result<()> {
        let printable = |(at, (place, name)): (usize, &(&str, &mut String))| match name
            .replace(|letter: char| letter.is_control() || letter == '\u{a0}', " ")
            .trim()
        {
            "" => Ok(unnamed(at)),
            name if name.chars().count() <= MAX_NAME => Ok(name.into()),
            _ => Err(self.text.error_on(place, "a name may have at most 255 letters")),
        };
        let wanted: Vec<String> = names.iter().enumerate().map(printable).collect::<Result<_>>()?;
        let settled = made_distinct(wanted.clone());
        for (((place, name), wanted), settled) in names.into_iter().zip(wanted).zip(settled) {
            if wanted != settled {
                let (wanted, settled) = (shortened(&wanted), shortened(&settled));
                self.warn(place, &format!("a second `{wanted}` is called `{settled}` instead"));
            }
            *name = settled;
        }
        Ok(())
    }

    fn variable(
        &mut self,
        builder: &VariableBuilder,
        is_input: bool,
    ) -> std::result::Result<Variable, RulesError> {
        let terms: Vec<Term> = builder.terms.iter().map(|(_, term)| term.clone()).collect();
        let mut inference = builder.inference;
        let spanned = || span(terms.iter().flat_map(|term| extent(&term.upper)));
        let is_weighted = !is_input && inference.defuzzifier.is_weighted();
        let [min, max] = match builder.range.unwrap_or_else(spanned) {
            [min, max] if min < max => [min, max],
            [min, max] if builder.range.is_some() && (builder.is_clamped || !is_weighted) => {
                [min, max]
            }
            [min, max] => {
                if !is_input && !is_weighted {
                    let cause =
                        "this output has no range, and its terms span none, so one is made up";
                    self.warn(builder.place, cause);
                }
                let middle = if min == max { min } else { 0.0 };
                [-1.0, 1.0].map(|side| middle + side * middle.abs().max(1.0))
            }
        };
        if is_weighted && terms.iter().any(|term| term.upper.shape() == Shape::Sigmoid) {
            let cause = "a weighted sigmoid's value is kept within the output's range, where \
                         fuzzylite lets it run off to infinity";
            self.warn(builder.place, cause);
        }
        let variable = Variable::new(&builder.name, min..=max, terms)?;
        let is_clamped = builder.is_clamped && builder.range.is_some();
        inference.clamps = is_clamped;
        if is_input {
            Ok(variable.with_clamping(is_clamped).with_spread(builder.spread.map(|it| it.1)))
        } else {
            variable.with_inference(inference)
        }
    }
}

/// The place in the file of the part that `error` refers to.
fn place_of<'a>(
    error: &RulesError,
    variables: &[VariableBuilder<'a>],
    input_count: usize,
    rules: &[&'a str],
) -> Option<&'a str> {
    match error {
        RulesError::Rule { index, .. } => Some(rules[*index]),
        RulesError::Term { variable, term, .. } => {
            let owner = variables.iter().find(|builder| builder.name == *variable)?;
            owner.terms.iter().find(|(_, known)| known.name == *term).map(|&(place, _)| place)
        }
        RulesError::Spread(name) => Some(variables.iter().find(|it| it.name == *name)?.spread?.0),
        RulesError::Samples { found, .. } => {
            let mut outputs = variables[input_count..].iter();
            Some(outputs.find(|output| output.inference.samples == *found)?.samples_place)
        }
        _ => None,
    }
}
