//! Means with 95% confidence intervals, for observations that come in clusters.
//!
//! A [`Cluster`] holds the repeats of one world. Those are not independent of each other, so every
//! interval here takes the number of clusters as the size of the sample.
//! `docs/reference/comparing.md` states the methods.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// A two-sided 95% interval ends at this quantile, which for a normal distribution is `Z`.
const QUANTILE: f64 = 0.975;
const Z: f64 = 1.959_963_984_540_054;
/// So many steps of bisection narrow a range of 2 to the precision of an `f64`.
const BISECTION_STEPS: usize = 54;
/// A standard error below this share of the mean is only the rounding of equal values.
const ROUNDING: f64 = 1e-12;

/// The observations of one world.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cluster {
    sum: f64,
    count: f64,
}

impl FromIterator<f64> for Cluster {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        values.into_iter().fold(Self::default(), |Self { sum, count }, value| Self {
            sum: sum + value,
            count: count + 1.0,
        })
    }
}

/// A mean, and how well it is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Its 95% confidence interval, unless the sample says nothing of its spread.
    pub interval: Option<[f64; 2]>,
    /// The clusters that had an observation.
    pub clusters: usize,
}

/// The mean of each cluster that has one, unless none has.
fn means(clusters: &[Cluster]) -> Option<Vec<f64>> {
    let means: Vec<f64> =
        clusters.iter().filter(|one| one.count > 0.0).map(|one| one.sum / one.count).collect();
    (!means.is_empty()).then_some(means)
}

/// The rate of an event, from observations that are 0 or 1, with Wilson's score interval.
///
/// A cluster counts as one trial, whose result is its share of events. A share varies no more than
/// a 0 or a 1 with the same mean does, so with repeats the interval errs on the wide side.
pub fn rate(clusters: &[Cluster]) -> Option<Estimate> {
    let shares = means(clusters)?;
    let (events, trials) = (shares.iter().sum::<f64>(), shares.len() as f64);
    let (mean, centre) = (events / trials, events + 0.5 * Z * Z);
    let spread = Z * (events * (1.0 - mean) + 0.25 * Z * Z).sqrt();
    let [low, high] = [centre - spread, centre + spread].map(|end| end / (trials + Z * Z));
    let interval = Some([low.clamp(0.0, mean), high.clamp(mean, 1.0)]);
    Some(Estimate { mean, interval, clusters: shares.len() })
}

/// The difference between two rates, from paired differences that are -1, 0 or 1, with Tango's
/// score interval. That has a width even if no pair is discordant.
///
/// A cluster counts as one pair, which is discordant by the size of its mean. As in [`rate`], that
/// errs on the wide side.
pub fn rate_difference(clusters: &[Cluster]) -> Option<Estimate> {
    let differences = means(clusters)?;
    let total = |sign: f64| differences.iter().map(|one| (sign * one).max(0.0)).sum::<f64>();
    let (gains, losses, pairs) = (total(1.0), total(-1.0), differences.len() as f64);
    let interval = Some([-tango_high(losses, gains, pairs), tango_high(gains, losses, pairs)]);
    Some(Estimate { mean: (gains - losses) / pairs, interval, clusters: differences.len() })
}

/// The greatest difference that Tango's score test does not reject.
fn tango_high(gains: f64, losses: f64, pairs: f64) -> f64 {
    let is_rejected = |difference: f64| {
        // The maximum-likelihood probability of a loss, given this difference, is the greater root
        // of a quadratic.
        let spread = difference * (1.0 - difference);
        let linear = (2.0 * pairs - gains + losses) * difference - gains - losses;
        let root = (linear * linear + 8.0 * pairs * losses * spread).max(0.0).sqrt();
        let variance = pairs * (2.0 * (root - linear) / (4.0 * pairs) + spread);
        (gains - losses - pairs * difference).powi(2) > Z * Z * variance
    };
    let (mut kept, mut rejected) = ((gains - losses) / pairs, 1.0);
    for _ in 0..BISECTION_STEPS {
        let middle = 0.5 * (kept + rejected);
        *(if is_rejected(middle) { &mut rejected } else { &mut kept }) = middle;
    }
    kept
}

/// The mean of all observations, with Student's interval from a cluster-robust standard error.
///
/// With clusters of one size, that is the plain t interval of their means. There is no interval if
/// there is only one cluster, or if all have the same mean.
pub fn mean(clusters: &[Cluster]) -> Option<Estimate> {
    let count = means(clusters)?.len();
    let observations: f64 = clusters.iter().map(|one| one.count).sum();
    let mean = clusters.iter().map(|one| one.sum).sum::<f64>() / observations;
    let squares: f64 = clusters.iter().map(|one| (one.sum - mean * one.count).powi(2)).sum();
    let freedom = count as f64 - 1.0;
    let interval = StudentsT::new(0.0, 1.0, freedom).ok().and_then(|student| {
        let error = (squares * count as f64 / freedom).sqrt() / observations;
        let reach = student.inverse_cdf(QUANTILE) * error;
        (error > ROUNDING * mean.abs()).then_some([mean - reach, mean + reach])
    });
    Some(Estimate { mean, interval, clusters: count })
}
