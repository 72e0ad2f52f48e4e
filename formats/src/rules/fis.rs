//! Reads `.fis`, as MATLAB and fuzzylite write it, and the `.t2fis` of Taskin and Kumbasar's
//! type-2 toolbox, which differs only in its terms.

mod rules;
mod sections;
mod terms;
mod write;

use sidestep_fuzzy::{Defuzzifier, Inference, Reducer, SNorm, Shape, TNorm, Term};

use self::rules::Logic;
use self::sections::{Fields, sections, unquoted, vector};
use self::terms::Entry;
pub(super) use self::write::write;
use super::builder::{RulesBuilder, VariableBuilder};
use super::keywords::{DEFUZZIFIERS, S_NORMS, T_NORMS, Tool, boolean, reducer_named};
use super::numbers::number;
use super::shapes::crossing;
use super::{RulesFile, fuzzylite};
use crate::error::{Result, shortened};
use crate::text::Text;

/// Keys that do not affect any output.
const IGNORED_KEYS: [&str; 4] = ["name", "outputtype", "crispinterval", "disablestructuralchecks"];

/// What `[System]` says.
struct System {
    logic: Logic,
    /// Whether fuzzylite found that the outputs differ in kind.
    is_hybrid: bool,
    implication: TNorm,
    aggregation: SNorm,
    defuzzifier: Defuzzifier,
    reducer: Reducer,
}

pub(super) fn parse(text: &Text) -> Result<RulesFile> {
    let (mut builder, mut sections) = (RulesBuilder::new(text), sections(text)?);
    let head = sections.swap_remove("system").ok_or_else(|| text.error("it has no [System]"))?;
    let mut head = Fields::new(text, head)?;
    let system = System::new(text, &mut head)?;
    while let Some(section) = sections.swap_remove(&format!("input{}", builder.inputs.len() + 1)) {
        let input = system.variable(&mut builder, Fields::new(text, section)?)?;
        builder.inputs.push(input);
    }
    while let Some(section) = sections.swap_remove(&format!("output{}", builder.outputs.len() + 1))
    {
        let mut output = system.variable(&mut builder, Fields::new(text, section)?)?;
        system.set_inference(&mut builder, &mut output);
        builder.outputs.push(output);
    }
    let lines = sections.swap_remove("rules").map_or(Vec::new(), |section| section.lines);
    if let Some(section) = sections.values().next() {
        let cause = format!("{} is unknown, or out of sequence", shortened(section.heading));
        return Err(text.error_on(section.heading, cause));
    }
    head.check_count("NumInputs", builder.inputs.len())?;
    head.check_count("NumOutputs", builder.outputs.len())?;
    lines.iter().try_for_each(|line| system.logic.add_rule(&mut builder, line))?;
    head.check_count("NumRules", lines.len())?;
    warn_of_unread(&mut builder, &head);

    if system.logic.tool == Tool::Fuzzylite {
        let cause = "fuzzylite's .fis keeps no resolution, default or lock, so its own defaults \
                     are taken: 100 samples, NaN and none";
        builder.warn(head.heading, cause);
        fuzzylite::apply_quirks(&mut builder)?;
    }
    builder.finish()
}

fn warn_of_unread(builder: &mut RulesBuilder, fields: &Fields) {
    for key in fields.unread().filter(|key| !IGNORED_KEYS.contains(&key.to_lowercase().as_str())) {
        builder.warn(key, &format!("`{}` is unknown, and is ignored", shortened(key)));
    }
}

impl System {
    fn new(text: &Text, fields: &mut Fields) -> Result<Self> {
        // MATLAB's versions of the format go up to 3. fuzzylite writes its own.
        let version = fields.take("Version").and_then(|version| number(version).ok());
        let tool = match version {
            Some(5.0..) => Tool::Fuzzylite,
            _ => Tool::Matlab.or_fuzzylite(&text.text),
        };
        let kind = fields.take("Type").map(unquoted).unwrap_or_default().to_lowercase();
        let mut t_norm = |key| fields.read(key, |word| T_NORMS.read_or_borrow(tool, word));
        let (and, implication) = (t_norm("AndMethod")?, t_norm("ImpMethod")?);
        let mut s_norm = |key| fields.read(key, |word| S_NORMS.read_or_borrow(tool, word));
        let (or, aggregation) = (s_norm("OrMethod")?, s_norm("AggMethod")?);
        let defuzzifier = fields.read("DefuzzMethod", |word| DEFUZZIFIERS.read(tool, word))?;
        let mut reducer = |key| fields.read(key, reducer_named);
        let reducer = reducer("TypeReductionMethod")?.or(reducer("TypeRedMethod")?);

        let (usual, usual_and, usual_or) = match kind.as_str() {
            "sugeno" => (Inference::sugeno(), TNorm::Product, SNorm::ProbabilisticSum),
            _ => (Inference::default(), TNorm::Minimum, SNorm::Maximum),
        };
        Ok(Self {
            logic: Logic { tool, and: and.unwrap_or(usual_and), or: or.unwrap_or(usual_or) },
            is_hybrid: kind == "hybrid",
            implication: implication.unwrap_or(usual.implication),
            aggregation: aggregation.unwrap_or(usual.aggregation),
            defuzzifier: defuzzifier.unwrap_or(usual.defuzzifier),
            reducer: reducer.unwrap_or(usual.reducer),
        })
    }

    fn variable<'a>(
        &self,
        builder: &mut RulesBuilder,
        mut fields: Fields<'a>,
    ) -> Result<VariableBuilder<'a>> {
        let name = fields.take("Name").map(unquoted).unwrap_or_default();
        let mut variable = VariableBuilder::new(fields.heading, &name, self.logic.tool);
        let range = fields.read("Range", |ends| variable.set_range(&vector(ends)?))?;
        range.ok_or_else(|| fields.missing("Range"))?;
        while let Some(term) = self.term(builder, &mut fields, variable.terms.len() + 1)? {
            if variable.range.is_some_and(|range| crossing(&term.1, range).is_some()) {
                builder.warn(
                    term.0,
                    "a lower bound rises above its upper bound, and is cut down to it",
                );
            }
            variable.terms.push(term);
        }
        fields.check_count("NumMFs", variable.terms.len())?;

        if self.logic.tool == Tool::Fuzzylite {
            fields.read("Enabled", fuzzylite::check_enabled)?;
            variable.is_clamped = fields.read("LockRange", boolean)?.unwrap_or(false);
            let inference = &mut variable.inference;
            inference.holds = fields.read("LockPrevious", boolean)?.unwrap_or(false);
            inference.default = fields.read("Default", number)?.or(inference.default);
        }
        warn_of_unread(builder, &fields);
        Ok(variable)
    }

    /// The term with this number, and its place.
    fn term<'a>(
        &self,
        builder: &mut RulesBuilder,
        fields: &mut Fields<'a>,
        number: usize,
    ) -> Result<Option<(&'a str, Term)>> {
        let text = builder.text;
        let entry = |place| Entry::new(place).map_err(text.fault_on(place));
        if let Some(place) = fields.take(&format!("MF{number}")) {
            let entry = entry(place)?;
            if let Some(cause) = entry.warning() {
                builder.warn(place, cause);
            }
            let term = entry.term(builder.inputs.len(), self.logic.tool == Tool::Fuzzylite);
            return Ok(Some((place, term.map_err(text.fault_on(place))?)));
        }
        let Some(place) = fields.take(&format!("MF{number}U")) else { return Ok(None) };
        let key = format!("MF{number}L");
        let lower = fields.take(&key).ok_or_else(|| fields.missing(key))?;
        Ok(Some((place, entry(place)?.above(&entry(lower)?).map_err(text.fault_on(place))?)))
    }

    fn set_inference(&self, builder: &mut RulesBuilder, output: &mut VariableBuilder) {
        let is_one_way = |(_, term): &(_, Term)| {
            matches!(
                term.upper.shape(),
                Shape::Ramp | Shape::S | Shape::Z | Shape::Concave | Shape::Sigmoid
            )
        };
        let defuzzifier =
            match (self.is_hybrid, self.defuzzifier.is_weighted(), output.has_values()) {
                (true, false, true) => Defuzzifier::WeightedAverage,
                (true, true, false) if !output.terms.iter().all(is_one_way) => {
                    Defuzzifier::Centroid
                }
                _ => self.defuzzifier,
            };
        if self.is_hybrid && !builder.outputs.is_empty() {
            let cause = format!(
                "a .fis keeps only the first output's defuzzifier, so this one's is taken to be \
                 `{}`",
                DEFUZZIFIERS.our_name(defuzzifier)
            );
            builder.warn(output.place, &cause);
        }
        let inference = &mut output.inference;
        (inference.defuzzifier, inference.reducer) = (defuzzifier, self.reducer);
        // Both tools weight each rule separately, whatever aggregation the file names.
        (inference.implication, inference.aggregation) = match defuzzifier.is_weighted() {
            true => (TNorm::Product, SNorm::Sum),
            false => (self.implication, self.aggregation),
        };
    }
}
