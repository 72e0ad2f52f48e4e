//! A rule base as the JSON that the page draws.

use serde_json::{Value, json};
use sidestep_formats::{Layout, SteeringRules, rules_in_words, unit_names};
use sidestep_fuzzy::{Conclusion, Rule, RuleBase, Shape, TNorm, Term, Variable};

use crate::fine;

/// An output's terms are drawn through this many samples.
const SAMPLES: u32 = 241;
/// With more than these, rules are listed and not laid out as a table.
const MAX_COLUMNS: usize = 12;
const MAX_ROWS: usize = 16;

/// The `inputs`, `outputs`, `rules` and `table` of the page.
pub(crate) fn to_json(steering: &SteeringRules) -> Value {
    let (rules, bindings) = steering.parts();
    let [input_units, output_units] = &unit_names(bindings);
    json!({
        "inputs": rules.inputs().iter().zip(input_units).map(names).collect::<Value>(),
        "outputs": rules.outputs().iter().zip(output_units).map(output).collect::<Value>(),
        "rules": rules.rules().iter().zip(rules_in_words(rules)).map(rule).collect::<Value>(),
        "table": table(rules),
    })
}

fn names((variable, unit): (&Variable, &&str)) -> Value {
    let terms: Value = variable.terms().iter().map(|term| term.name.as_str()).collect();
    json!({ "name": variable.name(), "unit": unit, "terms": terms })
}

fn output((output, unit): (&Variable, &&str)) -> Value {
    let ((min, max), inference) = (output.range().into_inner(), output.inference());
    let curves = |term: &Term| -> Value {
        let at = |sample: u32| min + (max - min) * f64::from(sample) / f64::from(SAMPLES - 1);
        let grades = |x: f64| [term.lower.grade(x).min(term.upper.grade(x)), term.upper.grade(x)];
        json!((0..SAMPLES).map(|it| grades(at(it)).map(|it| fine(it as f32))).collect::<Vec<_>>())
    };
    let constant = |Term { upper, lower, .. }: &Term| {
        let is_constant = [upper, lower].iter().all(|bound| bound.shape() == Shape::Constant);
        json!(is_constant.then(|| [upper, lower].map(|bound| bound.parameters()[0])))
    };
    let has_shapes = !inference.defuzzifier.is_weighted();
    let mut json = names((output, unit));
    json["range"] = json!([min, max]);
    json["implication"] = format!("{:?}", inference.implication).into();
    json["aggregation"] = format!("{:?}", inference.aggregation).into();
    json["constants"] = output.terms().iter().map(constant).collect();
    json["curves"] =
        has_shapes.then(|| output.terms().iter().map(curves).collect::<Value>()).into();
    json
}

fn rule((rule, words): (&Rule, String)) -> Value {
    let conclusion = |then: &Conclusion| {
        let hedges: Value = then.hedges.iter().map(|hedge| format!("{hedge:?}")).collect();
        let Conclusion { output, term, is_complement, .. } = then;
        json!({ "output": output, "term": term, "not": is_complement, "hedges": hedges })
    };
    json!({ "words": words, "then": rule.conclusions.iter().map(conclusion).collect::<Value>() })
}

/// The inputs along the `top` and down the `sides`, and for each row its `labels` and the rules in each of its
/// `cells`. There is no table unless every rule has a place in it.
fn table(rules: &RuleBase) -> Option<Value> {
    let layout = Layout::of(rules, TNorm::Minimum).or_else(|| Layout::of(rules, TNorm::Product))?;
    let columns = rules.inputs()[layout.top].terms().len();
    (columns <= MAX_COLUMNS && layout.rows.len() <= MAX_ROWS).then_some(())?;
    let mut cells = vec![vec![Vec::new(); columns]; layout.rows.len()];
    for (index, &[row, column]) in layout.places.iter().enumerate() {
        cells[row][column].push(index);
    }
    Some(json!({ "top": layout.top, "sides": layout.sides, "labels": layout.rows, "cells": cells }))
}
