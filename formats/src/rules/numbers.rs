//! Parses and formats numbers.

use super::Checked;
use crate::error::shortened;

/// One number, which may be `nan` or `inf`.
pub(super) fn number(word: &str) -> Checked<f64> {
    let word = word.trim();
    word.parse().or_else(|_| word.replace('−', "-").parse()).map_err(|_| match word {
        "" => "a number is missing".into(),
        _ => format!("`{}` is not a number", shortened(word)),
    })
}

/// Numbers with spaces between them.
pub(super) fn numbers(text: &str) -> Checked<Vec<f64>> {
    text.split_whitespace().map(number).collect()
}

/// The shortest text that reads back as `value`.
pub(super) fn written(value: f64) -> String {
    match value.abs() {
        size if size.is_nan() => "nan".into(),
        size if size == 0.0 || (1e-6..1e12).contains(&size) => value.to_string(),
        _ => format!("{value:e}"),
    }
}

pub(super) fn joined(values: &[f64], between: &str) -> String {
    values.iter().copied().map(written).collect::<Vec<_>>().join(between)
}

/// Rounds a computed `value` to remove floating-point noise, which is tiny relative to `scale`.
pub(super) fn tidy(value: f64, scale: f64) -> f64 {
    let decimals = (13.0 - scale.log10()).clamp(0.0, 60.0) as usize;
    format!("{value:.decimals$}").parse().unwrap_or(value) + 0.0
}
