//! Rule bases in TOML. `docs/rules.md` describes the format.

mod grid;
mod names;
mod terms;
mod words;
mod write;

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use sidestep_fuzzy::{RuleBase, RulesError};
use toml::Spanned;

use self::names::Names;
use self::terms::VariableSpec;
pub use self::write::rules_to_toml;
use crate::FormatError;
use crate::error::{Result, listed};
use crate::text::{Text, same_name};

const LIMIT_MIB: u64 = 16;
const DEFAULT_SAMPLES: usize = 101;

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
    words: Option<Spanned<String>>,
    #[serde(default)]
    table: Vec<grid::Table>,
}

/// The name and the file of the untuned rules, and then of those tuned for each preset robot.
const BUILT_IN: [(&str, &str); 6] = [
    ("untuned", include_str!("../builtin/rules.toml")),
    ("jackal", include_str!("../builtin/tuned/jackal.toml")),
    ("burger", include_str!("../builtin/tuned/burger.toml")),
    ("rover", include_str!("../builtin/tuned/rover.toml")),
    ("sonar-ring", include_str!("../builtin/tuned/sonar-ring.toml")),
    ("three-sonar", include_str!("../builtin/tuned/three-sonar.toml")),
];

fn built_in(name: &str) -> Option<RuleBase> {
    let (_, file) = BUILT_IN.into_iter().find(|(known, _)| same_name(known, name))?;
    Some(parse(&Text::built_in(file)).expect("the built-in rules are valid"))
}

/// The 24 untuned rules, which suit any robot.
pub fn default_rules() -> RuleBase {
    built_in("untuned").expect("they are built in")
}

/// The rules that were tuned for the preset robot of this name, or for any other the untuned ones.
pub fn rules_for(robot: &str) -> RuleBase {
    built_in(robot).unwrap_or_else(default_rules)
}

/// The built-in rules that are called `untuned` or by a preset robot's name, or else a file.
pub fn read_rules(name_or_path: &Path) -> Result<RuleBase> {
    match name_or_path.to_str().and_then(built_in) {
        Some(rules) => Ok(rules),
        None if name_or_path.extension().is_none()
            && name_or_path != "-"
            && !name_or_path.exists() =>
        {
            let names = listed(BUILT_IN.map(|(name, _)| name));
            Err(FormatError::new(
                name_or_path,
                format!("there is no such file, and the built-in rules are {names}"),
            ))
        }
        None => parse(&Text::read(name_or_path, LIMIT_MIB)?),
    }
}

fn parse(text: &Text) -> Result<RuleBase> {
    let file: File = text.toml()?;
    let build = |specs: &IndexMap<Spanned<String>, VariableSpec>| -> Result<Vec<_>> {
        specs.iter().map(|(name, spec)| spec.build(text, name)).collect()
    };
    let (inputs, outputs) = (build(&file.inputs)?, build(&file.outputs)?);
    let names = [Names::new("input", &inputs), Names::new("output", &outputs)];

    let mut rules = Vec::new();
    for table in &file.rules.table {
        rules.extend(table.rules(text, &names)?);
    }
    for line in file.rules.words.iter().flat_map(|words| lines(text, words)) {
        rules.push(
            words::parse(line.text, &names).map_err(|cause| text.error_at(line.offset, cause))?,
        );
    }
    let samples = file.samples.as_ref().map_or(DEFAULT_SAMPLES, |samples| *samples.get_ref());
    RuleBase::new(inputs, outputs, rules).and_then(|rules| rules.with_samples(samples)).map_err(
        |error| match (&error, &file.samples) {
            (RulesError::Samples { .. }, Some(samples)) => text.error_in(samples, error),
            _ => text.error(error),
        },
    )
}

/// A line of a multi-line string, and where it is in the file.
struct Line<'a> {
    text: &'a str,
    offset: usize,
}

/// The lines of `block` that say something, without their `#` comments.
fn lines<'a>(file: &'a Text, block: &'a Spanned<String>) -> impl Iterator<Item = Line<'a>> {
    let mut offset = block.span().start;
    let mut literal = true;
    block.get_ref().lines().filter_map(move |line| {
        // Once an escape has made the value differ from the file, faults point at that place.
        let found = literal.then(|| file.text[offset..block.span().end].find(line)).flatten();
        literal = found.is_some();
        let start = offset + found.unwrap_or(0);
        offset = found.map_or(offset, |_| start + line.len());
        let text = line.split('#').next().unwrap_or_default().trim();
        (!text.is_empty()).then_some(Line { text, offset: start })
    })
}
