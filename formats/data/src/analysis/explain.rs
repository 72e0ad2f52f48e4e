//! Shows which rules fire for one row of inputs, and how strongly.

use serde_json::{Value, json};
use sidestep_formats::rules_in_words;
use sidestep_fuzzy::{Backend, DeviceError, Estimate, RuleBase, Variable};

use super::evaluate_showing_gaps;
use crate::report::{Report, brief, widened};

/// One entry of the explanation, in both of its forms.
type Entry = (Value, String);

/// `row` has a value for each input.
pub fn explain(
    rules: &RuleBase,
    row: &[f64],
    backend: Option<Backend>,
) -> Result<Report, DeviceError> {
    let (answers, backend) = evaluate_showing_gaps(rules, &[row.into()], backend)?;
    let (inputs, input_lines): (Vec<_>, String) = rules
        .inputs()
        .iter()
        .zip(row)
        .zip(rules.grades(row))
        .map(|((of, &value), all)| input(of, value, all))
        .unzip();
    let (fired, rule_lines): (Vec<_>, String) = fired(rules, row).into_iter().unzip();
    let (outputs, output_lines): (Vec<_>, String) =
        rules.outputs().iter().zip(answers.estimates).map(|(of, it)| output(of, it)).unzip();
    let count = format!("{} of {} rules fired", fired.len(), rules.rules().len());
    let json = json!({
        "backend": backend.to_string(),
        "inputs": inputs,
        "fired": fired.len(),
        "rules": fired,
        "outputs": outputs,
    });
    Ok(Report::new(json, format!("{input_lines}\n{count}\n{rule_lines}\n{output_lines}")))
}

/// An interval of grades, or one grade if it has no width.
fn grades(lower: f64, upper: f64) -> String {
    if lower == upper { brief(upper) } else { format!("{} to {}", brief(lower), brief(upper)) }
}

/// An input's value, and the terms that it is in.
fn input(input: &Variable, given: f64, all: Vec<std::ops::RangeInclusive<f64>>) -> Entry {
    let (name, (min, max)) = (input.name(), input.range().into_inner());
    let value = if input.is_clamped() { given.clamp(min, max) } else { given };
    let mut text = format!("{name} = {given}");
    if value != given {
        text += &format!(", clamped to {value}");
    } else if !input.range().contains(&given) {
        text += &format!(", outside its range of {min} to {max}");
    }
    let mut terms = Vec::new();
    for (term, own) in input.terms().iter().zip(all).filter(|(_, own)| *own.end() > 0.0) {
        let (lower, upper) = own.into_inner();
        terms.push(json!({ "name": term.name, "lower": lower, "upper": upper }));
        text += &format!("\n  {:<20} {}", grades(lower, upper), term.name);
    }
    text += if terms.is_empty() && !input.terms().is_empty() {
        "\n  in none of its terms\n"
    } else {
        "\n"
    };
    (json!({ "name": name, "value": value, "terms": terms }), text)
}

/// The rules that fired, the strongest first.
fn fired(rules: &RuleBase, row: &[f64]) -> Vec<Entry> {
    let all = (1..).zip(rules.strengths(row)).zip(rules_in_words(rules));
    let mut fired: Vec<_> = all.filter(|((_, strength), _)| *strength.end() > 0.0).collect();
    fired.sort_by(|((_, a), _), ((_, b), _)| b.end().total_cmp(a.end()));
    let entry = |((number, strength), words): ((u32, std::ops::RangeInclusive<f64>), String)| {
        let (lower, upper) = strength.into_inner();
        let text = format!("  {:<20} rule {number}: {words}\n", grades(lower, upper));
        (json!({ "number": number, "lower": lower, "upper": upper, "text": words }), text)
    };
    fired.into_iter().map(entry).collect()
}

/// An output's answer. An `estimate` of NaN says that the rules gave it none.
fn output(output: &Variable, estimate: Estimate) -> Entry {
    let (name, is_default) = (output.name(), estimate.value.is_nan());
    let [value, left, right] = match is_default {
        true => [output.default_value(); 3],
        false => [estimate.value, estimate.left, estimate.right].map(widened),
    };
    let remark = match is_default {
        true => ", its default, since no rule gives it an answer".into(),
        false if left == right => String::new(),
        false => format!(", the middle of {left} to {right}"),
    };
    (
        json!({
            "name": name,
            "value": value,
            "left": left,
            "right": right,
            "default": is_default,
        }),
        format!("{name} = {value}{remark}\n"),
    )
}
