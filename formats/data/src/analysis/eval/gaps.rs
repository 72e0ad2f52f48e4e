//! Rows with a missing input, which have no answer.

use sidestep_fuzzy::{Answers, DeviceError, Engine, Estimate, RuleBase};

pub fn has_gap(row: &[f32]) -> bool {
    row.iter().any(|value| value.is_nan())
}

/// Evaluates `rows`, and gives NaN for each that has a gap. The engine never sees such a row, so an
/// output that holds its last answer is not disturbed by it.
pub fn evaluate(
    engine: &mut Engine,
    rules: &RuleBase,
    rows: &[f32],
    answers: &mut Answers,
) -> Result<(), DeviceError> {
    if !has_gap(rows) {
        return engine.evaluate(rows, answers);
    }
    let (rows, outputs) = (rows.chunks(rules.inputs().len()), rules.outputs().len());
    let whole: Vec<f32> = rows.clone().filter(|row| !has_gap(row)).flatten().copied().collect();
    let mut known = Answers::default();
    engine.evaluate(&whole, &mut known)?;

    let mut none = Estimate::default();
    (none.value, none.left, none.right) = (f32::NAN, f32::NAN, f32::NAN);
    let (unknown, mut known) =
        (vec![none; outputs], known.estimates.chunks(outputs).zip(known.fired));
    *answers = Answers::default();
    for row in rows {
        let answer = if has_gap(row) { None } else { known.next() };
        let (estimates, fired) = answer.unwrap_or((&unknown, 0));
        answers.estimates.extend(estimates);
        answers.fired.push(fired);
    }
    Ok(())
}
