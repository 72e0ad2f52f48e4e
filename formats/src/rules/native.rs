//! Our own format, in TOML, which holds any rule base.

mod grid;
mod terms;
mod variable;
mod write;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use sidestep_fuzzy::{Inference, SNorm, TNorm};
use toml::Spanned;

use self::variable::VariableSpec;
pub use self::write::rules_to_toml;
use super::RulesFile;
use super::builder::RulesBuilder;
use super::keywords::{Keywords, S_NORMS, T_NORMS, Tool};
use super::names::Side;
use super::rule_parser::Grammar;
use crate::error::Result;
use crate::text::Text;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<IgnoredAny>,
    samples: Option<Spanned<usize>>,
    inputs: IndexMap<Spanned<String>, VariableSpec>,
    outputs: IndexMap<Spanned<String>, VariableSpec>,
    rules: Rules,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rules {
    and: Option<Spanned<String>>,
    or: Option<Spanned<String>>,
    threshold: Option<Spanned<f64>>,
    words: Option<Spanned<String>>,
    #[serde(default)]
    table: Vec<grid::Table>,
}

pub(super) fn parse(text: &Text) -> Result<RulesFile> {
    let file: File = text.toml()?;
    let mut builder = RulesBuilder::new(text);
    for (name, spec) in &file.inputs {
        builder.inputs.push(spec.build(text, name, Side::Input)?);
    }
    for (name, spec) in &file.outputs {
        let mut output = spec.build(text, name, Side::Output)?;
        let samples = spec.samples.as_ref().or(file.samples.as_ref());
        output.inference.samples = samples.map_or(Inference::default().samples, |at| *at.get_ref());
        output.samples_place = samples.map_or(output.place, |samples| text.place_of(samples));
        builder.outputs.push(output);
    }
    builder.refuse_repeated_names()?;

    let and = setting(text, &file.rules.and, &T_NORMS)?.unwrap_or(TNorm::Minimum);
    let or = setting(text, &file.rules.or, &S_NORMS)?.unwrap_or(SNorm::Maximum);
    let names = &builder.names();
    for (input, spec) in builder.inputs.iter_mut().zip(file.inputs.values()) {
        let Some(name) = &spec.spread else { continue };
        let index = names.variable(Side::Input, name.get_ref());
        input.spread =
            Some((text.place_of(name), index.map_err(|cause| text.error_in(name, cause))?));
    }
    for table in &file.rules.table {
        builder.rules.extend(table.rules(text, names, and)?);
    }
    let grammar = Grammar { names, tool: Tool::Sidestep, and: Some(and), or: Some(or) };
    for Line { text: sentence, place } in file.rules.words.iter().flat_map(|at| lines(text, at)) {
        let sentence = grammar.parse(sentence).map_err(text.fault_on(place))?;
        builder.rules.push((place, sentence.rule));
    }
    if let Some(threshold) = &file.rules.threshold {
        let least = *threshold.get_ref();
        if !(0.0..=1.0).contains(&least) {
            return Err(text.error_in(threshold, "a threshold must be from 0 to 1"));
        }
        for (_, rule) in builder.rules.iter_mut().filter(|(_, rule)| rule.threshold == 0.0) {
            rule.threshold = least;
        }
    }
    builder.finish()
}

/// The meaning of a word, if the file gives one.
fn setting<T: Copy + PartialEq>(
    text: &Text,
    word: &Option<Spanned<String>>,
    table: &Keywords<T>,
) -> Result<Option<T>> {
    let read = |word: &Spanned<String>| {
        table.read(Tool::Sidestep, word.get_ref()).map_err(|cause| text.error_in(word, cause))
    };
    word.as_ref().map(read).transpose()
}

/// A line of a multi-line string, and where it is in the file.
struct Line<'a, 'file> {
    text: &'a str,
    place: &'file str,
}

/// The lines of `block` that are more than a comment.
fn lines<'a, 'file>(
    file: &'file Text,
    block: &'a Spanned<String>,
) -> impl Iterator<Item = Line<'a, 'file>> {
    let mut rest = file.place_of(block);
    let mut literal = true;
    block.get_ref().lines().filter_map(move |line| {
        // After an escape sequence the value differs from the file, so errors point at that place.
        let found = literal.then(|| rest.find(line)).flatten();
        literal = found.is_some();
        let place = &rest[found.unwrap_or(0)..];
        rest = found.map_or(rest, |_| &place[line.len()..]);
        let text = line.trim();
        (!text.is_empty() && !text.starts_with('#')).then_some(Line { text, place })
    })
}
