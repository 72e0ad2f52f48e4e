//! One output's inference settings: implication, aggregation, reduction and defuzzification.

use crate::{SNorm, TNorm};

/// The settings of one output. The default is Mamdani's, with an exact centroid of 101 samples.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Inference {
    /// How a rule's strength shapes its term, if the output is sampled.
    pub implication: TNorm,
    /// How the rules are aggregated: sample by sample, or for a weighted output, where they
    /// conclude on the same term. With [`SNorm::Sum`] each rule counts separately, as Sugeno's do.
    pub aggregation: SNorm,
    /// How the result becomes a number.
    pub defuzzifier: Defuzzifier,
    /// The type reduction of a centroid or a weighted average.
    pub reducer: Reducer,
    /// At how many points the terms are sampled.
    pub samples: usize,
    /// Where those lie.
    pub sampling: Sampling,
    /// The answer for an empty output set, which may be NaN. `None` means the middle of the range.
    pub default: Option<f64>,
    /// Whether the answer is clamped to the range.
    pub clamps: bool,
    /// Whether an [`Engine`](crate::Engine) repeats any last answer in place of the default.
    pub holds: bool,
}

impl Default for Inference {
    fn default() -> Self {
        Self {
            implication: TNorm::Minimum,
            aggregation: SNorm::Maximum,
            defuzzifier: Defuzzifier::Centroid,
            reducer: Reducer::Exact,
            samples: 101,
            sampling: Sampling::Ends,
            default: None,
            clamps: false,
            holds: false,
        }
    }
}

impl Inference {
    /// Sugeno's: a weighted average, in which each rule counts by itself.
    pub fn sugeno() -> Self {
        Self {
            implication: TNorm::Product,
            aggregation: SNorm::Sum,
            defuzzifier: Defuzzifier::WeightedAverage,
            ..Self::default()
        }
    }

    /// Whether each term counts as one value, or one interval of them.
    pub(crate) fn has_values(&self) -> bool {
        self.defuzzifier.is_weighted() || self.defuzzifier == Defuzzifier::CentreOfSets
    }

    /// Whether the answer is the same if the strengths of rules that share a term are joined first.
    pub(crate) fn folds(&self) -> bool {
        self.has_values()
            || self.aggregation == SNorm::Maximum
            || (self.implication, self.aggregation) == (TNorm::Product, SNorm::Sum)
    }
}

/// How an output's shape becomes a number.
///
/// The centroid, the centre of sets and the weighted average go through a [`Reducer`]. The others
/// take the mean of the two bounds, and give an interval of no width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Defuzzifier {
    /// The centre of the area.
    Centroid,
    /// The weighted average of each term's own centroid.
    CentreOfSets,
    /// The first sample at which the cumulative area reaches half, as in MATLAB.
    Bisector,
    /// A point between the two samples that divide the area most evenly, as in fuzzylite.
    InterpolatedBisector,
    /// The mean of the highest samples, as in MATLAB.
    MeanOfMaxima,
    /// The middle of the first stretch of highest samples: fuzzylite's mean of maximum.
    MiddleOfFirstMaximum,
    /// The first of the highest samples: fuzzylite's smallest of maximum.
    FirstMaximum,
    /// The last of them: fuzzylite's largest of maximum.
    LastMaximum,
    /// The one that is nearest to zero: MATLAB's smallest of maximum.
    InnermostMaximum,
    /// The one that is furthest from zero: MATLAB's largest of maximum.
    OutermostMaximum,
    /// The average of the terms' values, weighted by the rules' strengths.
    ///
    /// A constant or linear term has its own value (Sugeno). A ramp, S, Z, concave or sigmoid has
    /// the place where its grade equals the strength (Tsukamoto); for a sigmoid, within the range.
    WeightedAverage,
    /// The sum of those values times the strengths.
    WeightedSum,
}

impl Defuzzifier {
    /// Whether the terms are values, which are not sampled.
    pub fn is_weighted(self) -> bool {
        matches!(self, Self::WeightedAverage | Self::WeightedSum)
    }
}

/// Type reduction: how the lower and the upper bound give one answer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reducer {
    /// The interval of every centroid that fits between them, and its middle. KM, EKM, IASC and
    /// EIASC are all ways to find it.
    Exact,
    /// Nie and Tan's: the centroid of their mean.
    NieTan,
    /// Begian, Melek and Mendel's: a weighted sum of their own centroids. Where the lower bound is
    /// empty, the upper stands in for it.
    Bmm {
        /// The weight of the lower bound's centroid.
        lower: f64,
        /// The weight of the upper bound's.
        upper: f64,
    },
}

/// Where an output's samples lie in its range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Sampling {
    /// Evenly, with one on each end, as in MATLAB.
    Ends,
    /// In the middle of equal cells, as in fuzzylite.
    Midpoints,
    /// At the start of equal cells, as in jFuzzyLogic.
    Starts,
}
