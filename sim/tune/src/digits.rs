//! Rounding, which keeps a tuned rule base readable.

/// `x`, to the fourth digit of `span`, which is above zero.
pub(crate) fn rounded(x: f64, span: f64) -> f64 {
    let scale = 10_f64.powf(3.0 - span.log10().floor());
    // Adding zero turns -0 into 0.
    (x * scale).round() / scale + 0.0
}

/// `x`, to four significant digits.
pub(crate) fn significant(x: f64) -> f64 {
    if x.is_normal() { rounded(x, x.abs()) } else { 0.0 }
}
