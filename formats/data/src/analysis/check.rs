//! Finds a rule base's gaps, conflicts, repeated rules and unused terms, and the rules that turn towards what is near.

mod gaps;
mod overlaps;

use std::collections::HashSet;

use serde_json::{Value, json};
use sidestep_formats::{RulesFile, SteeringRules, near_sides, rules_in_words};
use sidestep_fuzzy::{Backend, Condition, DeviceError, RuleBase, Variable};

use self::gaps::{Gap, Hole, Survey};
use self::overlaps::{Overlap, overlaps};
use crate::report::{Report, brief};

/// A person is shown this many findings of each kind. JSON has them all.
const MAX_SHOWN: usize = 10;

/// One finding, in both of its forms.
type Finding = (Value, String);

/// The aim is missed if there is a gap or a conflict. Rules that can steer come with their `steering`.
pub fn check(
    file: RulesFile,
    steering: Option<&SteeringRules>,
    seed: u64,
    backend: Option<Backend>,
) -> Result<Report, DeviceError> {
    let warnings: Vec<String> = file.warnings.iter().map(ToString::to_string).collect();
    let rules = &RulesFile::logged(file);
    let (survey, words) = (Survey::new(rules, seed, backend)?, rules_in_words(rules));
    let (conflicts, repeats) = overlaps(rules).into_iter().partition(|it| it.output.is_some());
    let described = |overlaps: Vec<Overlap>| -> Vec<Finding> {
        overlaps.iter().map(|it| overlap(rules, &words, it)).collect()
    };
    let is_sound = survey.gaps.is_empty() && Vec::is_empty(&conflicts);

    let [inputs, outputs, count] = [rules.inputs().len(), rules.outputs().len(), words.len()];
    let kind = if rules.is_type_1() { 1 } else { 2 };
    let mut text = format!("Type {kind}. Inputs: {inputs}. Outputs: {outputs}. Rules: {count}.\n");
    let mut json = json!({
        "backend": survey.backend.to_string(),
        "type": kind,
        "inputs": inputs,
        "outputs": outputs,
        "rules": count,
        "rows": survey.rows,
        "warnings": warnings,
    });
    let gaps_title = format!("Gaps, in {} rows", survey.rows);
    let reckless = steering.map(|it| {
        ("turns_towards", "Rules that turn towards what is near", turns_towards(it, &words))
    });
    for (key, title, findings) in [
        ("gaps", &*gaps_title, survey.gaps.iter().map(|it| gap(rules, it)).collect()),
        ("conflicts", "Conflicts", described(conflicts)),
        ("repeats", "Repeated rules", described(repeats)),
        ("unused_terms", "Unused terms", unused_terms(rules)),
    ]
    .into_iter()
    .chain(reckless)
    {
        let (values, lines): (Vec<Value>, Vec<String>) = findings.into_iter().unzip();
        json[key] = values.into();
        text += &match lines.len() {
            0 => format!("{title}: none\n"),
            count => format!("{title}: {count}\n{}", listed(&lines, "  ")),
        };
    }
    Ok(Report::new(json, text).met_if(is_sound))
}

fn listed(lines: &[String], indent: &str) -> String {
    let more = lines.len().checked_sub(MAX_SHOWN).filter(|&more| more > 0);
    let more = more.map(|more| format!("and {more} more"));
    let lines = lines.iter().take(MAX_SHOWN).chain(&more);
    lines.flat_map(|entry| entry.lines()).map(|line| format!("{indent}{line}\n")).collect()
}

fn gap(rules: &RuleBase, Gap { output, share, holes }: &Gap) -> Finding {
    let name = rules.outputs()[*output].name();
    let extent = match share {
        0.0 => "on some edges of the inputs' terms or ranges".into(),
        share => format!("for {}% of the inputs' space", brief(100.0 * share)),
    };
    let (holes, lines): (Vec<Value>, Vec<String>) = holes.iter().map(|it| hole(rules, it)).unzip();
    (
        json!({ "output": name, "share": share, "places": holes }),
        format!("`{name}` has no answer {extent}:\n{}", listed(&lines, "  ")),
    )
}

fn hole(rules: &RuleBase, Hole { terms, row }: &Hole) -> Finding {
    let inputs = rules.inputs().iter();
    let terms: Vec<Option<&str>> =
        inputs.clone().zip(terms).map(|(of, &term)| Some(&*of.terms()[term?].name)).collect();
    let clause = |((input, term), &value): ((&Variable, &Option<&str>), &f64)| {
        format!("{} is {} ({})", input.name(), term.unwrap_or("in no term"), brief(value))
    };
    let clauses: Vec<String> = inputs.zip(&terms).zip(row).map(clause).collect();
    (json!({ "terms": terms, "example": row }), format!("where {}", clauses.join(" and ")))
}

fn overlap(rules: &RuleBase, words: &[String], overlap: &Overlap) -> Finding {
    let numbers @ [first, second] = overlap.rules.map(|index| index + 1);
    let [first_words, second_words] = overlap.rules.map(|index| &words[index]);
    match overlap.output.map(|output| rules.outputs()[output].name()) {
        Some(output) => (
            json!({ "rules": numbers, "output": output }),
            format!(
                "rules {first} and {second} disagree on `{output}`:\n  \
                 {first_words}\n  {second_words}"
            ),
        ),
        None => (json!({ "rules": numbers }), format!("rules {first} and {second}: {first_words}")),
    }
}

fn turns_towards(steering: &SteeringRules, words: &[String]) -> Vec<Finding> {
    let (rules, bindings) = steering.parts();
    let found = near_sides(rules, bindings).into_iter().filter_map(|near| {
        let [index, conclusion] = near.place;
        let (number, text) = (index + 1, &words[index]);
        near.is_towards[rules.rules()[index].conclusions[conclusion].term]
            .then(|| (json!({ "rule": number, "text": text }), format!("rule {number}: {text}")))
    });
    found.collect()
}

/// The terms that no rule names.
fn unused_terms(rules: &RuleBase) -> Vec<Finding> {
    // Variables are counted from the first input to the last output.
    let (first_output, mut used) = (rules.inputs().len(), HashSet::new());
    let mut conditions: Vec<&Condition> = Vec::new();
    for rule in rules.rules() {
        used.extend(rule.conclusions.iter().map(|then| (first_output + then.output, then.term)));
        conditions.push(&rule.condition);
    }
    while let Some(condition) = conditions.pop() {
        match *condition {
            Condition::Input(input, term) => used.extend([(input, term)]),
            Condition::Output(output, term) => used.extend([(first_output + output, term)]),
            _ => conditions.extend(condition.parts()),
        }
    }
    let mut findings = Vec::new();
    for (index, variable) in rules.inputs().iter().chain(rules.outputs()).enumerate() {
        let terms = variable.terms().iter().enumerate();
        for (_, term) in terms.filter(|&(term, _)| !used.contains(&(index, term))) {
            let (variable, term) = (variable.name(), &term.name);
            let text = format!("`{term}` of `{variable}`");
            findings.push((json!({ "variable": variable, "term": term }), text));
        }
    }
    findings
}
