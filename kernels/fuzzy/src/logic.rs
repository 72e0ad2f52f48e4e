//! T-norms, s-norms and hedges. A program encodes each by its discriminant here.
//!
//! Both kinds of norm share one range of codes, so a new t-norm must take one after [`SNorm::Sum`].

/// A t-norm: an operator for *and*, or for implication.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TNorm {
    /// `min(a, b)`.
    Minimum,
    /// `a b`.
    Product,
    /// `max(a + b - 1, 0)`.
    BoundedDifference,
    /// The lower if the other is 1, or else 0.
    DrasticProduct,
    /// `a b / (2 - a - b + a b)`.
    EinsteinProduct,
    /// `a b / (a + b - a b)`.
    HamacherProduct,
    /// The lower if `a + b > 1`, or else 0.
    NilpotentMinimum,
}

/// An s-norm: an operator for *or*, or for aggregating rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SNorm {
    /// `max(a, b)`.
    Maximum = 7,
    /// `a + b - a b`.
    ProbabilisticSum,
    /// `min(a + b, 1)`.
    BoundedSum,
    /// The higher if the other is 0, or else 1.
    DrasticSum,
    /// `(a + b) / (1 + a b)`.
    EinsteinSum,
    /// `(a + b - 2 a b) / (1 - a b)`.
    HamacherSum,
    /// The higher if `a + b < 1`, or else 1.
    NilpotentMaximum,
    /// `a + b`, which may exceed 1. Every other norm and hedge takes such a grade as 1, except the
    /// minimum, the maximum and the product.
    Sum,
}

/// A linguistic modifier of a grade.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Hedge {
    /// `1 - x`. It takes the interval `[l, u]` to `[1 - u, 1 - l]`.
    Not,
    /// `x²`.
    Very,
    /// `√x`.
    Somewhat,
    /// `2 x²` up to ½, and `1 - 2 (1 - x)²` above it.
    Extremely,
    /// The inverse of [`Self::Extremely`].
    Seldom,
}

/// The tolerance at a norm's discontinuity. Neighbouring terms often add up to exactly 1, and
/// rounding must not decide on which side that lies.
pub(crate) const JUMP: f64 = 1e-6;

#[cfg(feature = "std")]
impl TNorm {
    pub(crate) fn apply(self, a: f64, b: f64) -> f64 {
        let (low, high) = (a.min(b).min(1.0), a.max(b).min(1.0));
        match self {
            Self::Minimum => a.min(b),
            Self::Product => a * b,
            Self::BoundedDifference if low + high > 1.0 + JUMP => low + high - 1.0,
            Self::DrasticProduct if high > 1.0 - JUMP => low,
            Self::EinsteinProduct => low * high / (1.0 + (1.0 - low) * (1.0 - high)),
            Self::HamacherProduct if high > 0.0 => low * high / (low + high - low * high),
            Self::NilpotentMinimum if low + high > 1.0 + JUMP => low,
            _ => 0.0,
        }
    }
}

#[cfg(feature = "std")]
impl SNorm {
    pub(crate) fn apply(self, a: f64, b: f64) -> f64 {
        let (low, high) = (a.min(b).min(1.0), a.max(b).min(1.0));
        match self {
            Self::Maximum => a.max(b),
            Self::Sum => a + b,
            Self::ProbabilisticSum => high + low * (1.0 - high),
            Self::BoundedSum => (low + high).min(1.0),
            Self::DrasticSum if low < JUMP => high,
            Self::EinsteinSum => (low + high) / (1.0 + low * high),
            Self::HamacherSum if high < 1.0 => (low + high - 2.0 * low * high) / (1.0 - low * high),
            Self::NilpotentMaximum if low + high < 1.0 - JUMP => high,
            _ => 1.0,
        }
    }
}

#[cfg(feature = "std")]
impl Hedge {
    pub(crate) fn apply(self, grade: f64) -> f64 {
        let x = grade.min(1.0);
        match self {
            Self::Not => 1.0 - x,
            Self::Very => x * x,
            Self::Somewhat => x.sqrt(),
            Self::Extremely if x <= 0.5 => 2.0 * x * x,
            Self::Extremely => 1.0 - 2.0 * (1.0 - x) * (1.0 - x),
            Self::Seldom if x <= 0.5 => (0.5 * x).sqrt(),
            Self::Seldom => 1.0 - (0.5 * (1.0 - x)).sqrt(),
        }
    }
}
