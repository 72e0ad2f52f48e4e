//! Writes `.fis` as MATLAB does, with none of what fuzzylite adds to it.

use std::path::Path;

use sidestep_fuzzy::{
    Condition, Hedge, Inference, Membership, Reducer, Rule, RuleBase, SNorm, Sampling, Shape,
    TNorm, Term, Variable,
};

use crate::error::shortened;
use crate::files;
use crate::rules::keywords::{S_NORMS, T_NORMS, Tool, reducer_name};
use crate::rules::numbers::{joined, tidy, written};
use crate::rules::rule_printer::{Norms, unhedged};
use crate::rules::sampling::{defuzzifier_for, lost_aggregation, range_for};
use crate::rules::shapes::{FAR, MATLAB, Notation, is_value};
use crate::rules::{Checked, LIMIT_MIB};

/// MATLAB's default number of samples, which a `.fis` file cannot change.
const SAMPLES: usize = 101;

/// Returns the text, or else a phrase naming the feature that the format cannot approximate.
pub fn write(rules: &RuleBase, path: &Path, losses: &mut Vec<String>) -> Checked<String> {
    let (inputs, outputs) = (rules.inputs(), rules.outputs());
    if 2 * rules.rules().len() * (inputs.len() + outputs.len()) > (LIMIT_MIB << 20) as usize {
        return Err(format!("so many rules and variables in {LIMIT_MIB} MiB"));
    }
    let is_type_2 = !rules.is_type_1();
    let methods = methods(&outputs[0], losses)?;
    for output in &outputs[1..] {
        if self::methods(output, losses)? != methods {
            return Err("outputs that differ in implication, aggregation or defuzzifier".into());
        }
    }
    let norms = Norms::first_in(rules.rules());
    let mut text = format!(
        "[System]\nName={}\nType='{}'\nVersion={}\nNumInputs={}\nNumOutputs={}\nNumRules={}\n\
         AndMethod='{}'\nOrMethod='{}'\n{methods}{}",
        quoted(&files::name_parts(path).0),
        if outputs[0].inference().defuzzifier.is_weighted() { "sugeno" } else { "mamdani" },
        if is_type_2 { "3.0" } else { "2.0" },
        inputs.len(),
        outputs.len(),
        rules.rules().len(),
        T_NORMS.name(Tool::Matlab, norms.and.unwrap_or(TNorm::Minimum))?,
        S_NORMS.name(Tool::Matlab, norms.or.unwrap_or(SNorm::Maximum))?,
        if is_type_2 { "TypeReductionMethod='karnikmendel'\n" } else { "" },
    );
    for (input, number) in inputs.iter().zip(1..) {
        let range = input.range().into_inner().into();
        text += &format!("\n[Input{number}]\n{}", variable(input, range, is_type_2)?);
    }
    for (output, number) in outputs.iter().zip(1..) {
        let range = output_range(output, losses);
        text += &format!("\n[Output{number}]\n{}", variable(output, range, is_type_2)?);
    }
    if inputs.iter().any(Variable::is_clamped) {
        losses.push("the clamping of inputs to their ranges".into());
    }
    if rules.rules().iter().any(|rule| rule.threshold != 0.0) {
        losses.push("the least strength at which a rule fires".into());
    }
    text += "\n[Rules]\n";
    rules.rules().iter().try_fold(text, |text, at| Ok(text + &rule(rules, at, norms)?))
}

fn quoted(name: &str) -> String {
    format!("'{}'", name.replace(char::is_control, " ").replace('\'', "''"))
}

/// The lines of `[System]` that an output needs.
fn methods(output: &Variable, losses: &mut Vec<String>) -> Checked<String> {
    let mut inference = output.inference();
    if inference.defuzzifier.is_weighted() {
        if !output.terms().iter().all(|term| is_value(&term.upper)) {
            return Err("Tsukamoto outputs".into());
        }
        losses.extend(lost_aggregation(output));
        inference = Inference::sugeno();
    }
    Ok(format!(
        "ImpMethod='{}'\nAggMethod='{}'\nDefuzzMethod='{}'\n",
        T_NORMS.name(Tool::Matlab, inference.implication)?,
        S_NORMS.name(Tool::Matlab, inference.aggregation)?,
        defuzzifier_for(output, Tool::Matlab, losses)?,
    ))
}

/// Returns the range to write, and adds the output's lost settings to `losses`.
fn output_range(output: &Variable, losses: &mut Vec<String>) -> [f64; 2] {
    let (inference, default) = (output.inference(), output.default_value());
    let is_weighted = inference.defuzzifier.is_weighted();
    let keeps_samples = is_weighted || inference.samples == SAMPLES;
    let [min, max] = match keeps_samples {
        true => range_for(output, Sampling::Ends),
        false => output.range().into_inner().into(),
    };
    let keeps_default = (default - min.midpoint(max)).abs() <= 1e-9 * (max - min);
    let name = shortened(output.name());
    let all = [
        (
            !keeps_samples,
            format!("the {} samples of `{name}` (MATLAB takes {SAMPLES})", inference.samples),
        ),
        (
            !keeps_default,
            format!("the default {} of `{name}` (MATLAB gives mid-range)", written(default)),
        ),
        (
            inference.reducer != Reducer::Exact,
            format!("the reducer `{}` of `{name}`", reducer_name(inference.reducer)),
        ),
        (inference.clamps && is_weighted, format!("the clamping of `{name}`")),
        (inference.holds, format!("the holding of the last `{name}`")),
    ];
    losses.extend(all.into_iter().filter(|(is_lost, _)| *is_lost).map(|(_, loss)| loss));
    [min, max]
}

fn variable(variable: &Variable, range: [f64; 2], is_type_2: bool) -> Checked<String> {
    let (name, range, count) =
        (quoted(variable.name()), joined(&range, " "), variable.terms().len());
    let mut text = format!("Name={name}\nRange=[{range}]\nNumMFs={count}\n");
    for (at, number) in variable.terms().iter().zip(1..) {
        let [name, owner] = [&at.name, variable.name()].map(shortened);
        let entry =
            term(at, is_type_2).map_err(|what| format!("{what}, as in `{name}` of `{owner}`"))?;
        text += &format!("MF{number}={}:{entry}\n", quoted(&at.name));
    }
    Ok(text)
}

fn term(term: &Term, is_type_2: bool) -> Checked<String> {
    let [upper, lower] =
        [&term.upper, &term.lower].map(|at| as_corners(at).unwrap_or_else(|| at.clone()));
    let (shape, numbers) = Notation::write(MATLAB, &upper)?;
    let text = format!("'{shape}',[{}]", joined(&numbers, " "));
    if is_value(&upper) {
        if upper == lower { Ok(text) } else { Err("an interval of values".into()) }
    } else if term.upper.height() != 1.0 {
        Err("a height below 1".into())
    } else if is_type_2 {
        let lags = lags(&upper, &lower).ok_or("a lower bound that no scale and lags describe")?;
        Ok(format!("{text},[{}],[{}]", written(term.lower.height()), joined(&lags, " ")))
    } else {
        Ok(text)
    }
}

/// The outline of a ramp or of points as a triangle or a trapezoid, if it is one. Older versions of
/// MATLAB, and fuzzylite, cannot read `linsmf`.
fn as_corners(membership: &Membership) -> Option<Membership> {
    let mut points: Vec<[f64; 2]> = match (membership.shape(), membership.parameters()) {
        (Shape::Ramp, &[start, end]) if start <= end => vec![[start, 0.0], [end, 1.0]],
        (Shape::Ramp, &[start, end]) => vec![[end, 1.0], [start, 0.0]],
        (Shape::Points, points) => points.as_chunks().0.into(),
        _ => return None,
    };
    // Only the ends of each flat segment matter.
    points =
        points.chunk_by(|a, b| a[1] == b[1]).flat_map(|run| [run[0], run[run.len() - 1]]).collect();
    match points[..] {
        [_, [a, 0.0], [b, 1.0], [c, _], [d, 0.0], _] if b == c => Membership::triangle(a, b, d),
        [_, [a, 0.0], [b, 1.0], [c, _], [d, 0.0], _] => Membership::trapezoid(a, b, c, d),
        [_, [a, 0.0], [b, 1.0], _] => Membership::trapezoid(a, b, FAR, FAR),
        [_, [c, 1.0], [d, 0.0], _] => Membership::trapezoid(-FAR, -FAR, c, d),
        _ => return None,
    }
    .ok()
}

/// The inverse of the reader's `lagged`.
fn lags(upper: &Membership, lower: &Membership) -> Option<[f64; 2]> {
    let share = |foot: f64, lagged: f64, top: f64| {
        if lagged == foot { 0.0 } else { (lagged - foot) / (top - foot) }
    };
    let narrowing = |sigma: f64, lower: f64| match lower / sigma {
        1.0 => Some(0.0),
        ratio => (ratio < 1.0).then(|| (-4.5 * ratio * ratio).exp()),
    };
    let lags = match (upper.shape(), upper.parameters(), lower.parameters()) {
        _ if upper.shape() != lower.shape() => return None,
        (_, above, below) if above == below => [0.0; 2],
        (
            Shape::Triangle | Shape::Trapezoid,
            [a, top @ .., d],
            [lagged_a, lower_top @ .., lagged_d],
        ) if top == lower_top => {
            [share(*a, *lagged_a, top[0]), share(*d, *lagged_d, top[top.len() - 1])]
        }
        (Shape::Gaussian, &[mean, sigma], &[same, lower]) if mean == same => {
            [narrowing(sigma, lower)?; 2]
        }
        (Shape::GaussianProduct, &[a, left, b, right], &[c, lower_left, d, lower_right])
            if (a, b) == (c, d) =>
        {
            [narrowing(left, lower_left)?, narrowing(right, lower_right)?]
        }
        _ => return None,
    };
    lags.iter().all(|lag| (0.0..=1.0).contains(lag)).then(|| lags.map(|lag| tidy(lag, 1.0)))
}

fn rule(rules: &RuleBase, rule: &Rule, norms: Norms) -> Checked<String> {
    let (whole, hedges) = unhedged(&rule.condition);
    let (parts, connective) = match *whole {
        Condition::Input(..) | Condition::Output(..) => (std::slice::from_ref(&rule.condition), 1),
        _ if !hedges.is_empty() => return Err("`not` or a hedge before parentheses".into()),
        _ if whole.parts().is_empty() => return Err("a rule with no condition".into()),
        Condition::All(norm, _) if Some(norm) == norms.and => (whole.parts(), 1),
        Condition::Any(norm, _) if Some(norm) == norms.or => (whole.parts(), 2),
        _ => return Err("two kinds of `and`, or of `or`".into()),
    };
    let (mut when, mut then) = (vec![0.0; rules.inputs().len()], vec![0.0; rules.outputs().len()]);
    let mention = |slot: &mut f64, term: usize, is_negated: bool| {
        let number = (term + 1) as f64;
        match std::mem::replace(slot, if is_negated { -number } else { number }) {
            0.0 => Ok(()),
            _ => Err("a rule that names a variable twice"),
        }
    };
    for (part, hedges) in parts.iter().map(unhedged) {
        match (part, &hedges[..]) {
            (&Condition::Input(at, term), [] | [Hedge::Not]) => {
                mention(&mut when[at], term, !hedges.is_empty())?
            }
            (Condition::Input(..), _) => return Err("hedges".into()),
            (Condition::Output(..), _) => return Err("a condition on an output".into()),
            _ => return Err("nested conditions".into()),
        }
    }
    for conclusion in &rule.conclusions {
        if !conclusion.hedges.is_empty() {
            return Err("hedges".into());
        }
        mention(&mut then[conclusion.output], conclusion.term, conclusion.is_complement)?;
    }
    let (when, then, weight) = (joined(&when, " "), joined(&then, " "), written(rule.weight));
    Ok(format!("{when}, {then} ({weight}) : {connective}\n"))
}
