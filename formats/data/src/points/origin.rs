//! Keeps the precision that `f32` would lose far from zero, as in survey coordinates or timestamps.
//!
//! Such a column is stored as offsets from an origin, which is chosen from its first rows.

/// A column is shifted if its distance from zero exceeds this multiple of its spread. Below that,
/// an `f32` resolves 30,000 steps within the spread.
const MIN_DISTANCE_IN_SPREADS: f64 = 256.0;

/// The origin for a column that begins with `sample`. It is 0 unless precision would be lost, so
/// most numbers stay as they were written.
pub(super) fn choose(mut sample: Vec<f64>) -> f64 {
    sample.retain(|value| value.is_finite());
    if sample.iter().all(|&value| f64::from(value as f32) == value) {
        return 0.0;
    }
    sample.sort_unstable_by(f64::total_cmp);
    // A few outliers, such as a GPS receiver's zeros before its first fix, are ignored.
    let spread = |strays: usize| sample[sample.len() - 1 - strays] - sample[strays];
    let spread = Some(spread(sample.len() / 10)).filter(|&it| it > 0.0).unwrap_or(spread(0));
    let median = sample[sample.len() / 2];
    if median.abs() > MIN_DISTANCE_IN_SPREADS * spread { median } else { 0.0 }
}
