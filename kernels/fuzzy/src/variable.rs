//! Inputs and outputs, and their terms.

use std::ops::RangeInclusive;

use crate::error::{MAX_MAGNITUDE, RulesError, checked, distinct};
use crate::{Inference, Membership, Reducer, Sampling, Shape};

/// A linguistic term such as *near*: an interval type-2 fuzzy set, or a Sugeno consequent.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Term {
    /// Its name.
    pub name: String,
    /// The top of its footprint of uncertainty, or one end of a consequent's interval.
    pub upper: Membership,
    /// The bottom, or the other end. Wherever a set's rises above `upper`, it is cut down to it.
    pub lower: Membership,
}

impl Term {
    /// A term between two bounds.
    pub fn new(name: impl Into<String>, upper: Membership, lower: Membership) -> Self {
        Self { name: name.into(), upper, lower }
    }

    /// A term with no uncertainty.
    pub fn type_1(name: impl Into<String>, membership: Membership) -> Self {
        Self::new(name, membership.clone(), membership)
    }

    /// A Gaussian whose mean lies anywhere in `mean`.
    ///
    /// # Errors
    /// If the ends are out of order, `sigma` is not positive, or a number is not finite.
    pub fn uncertain_mean(
        name: impl Into<String>,
        mean: RangeInclusive<f64>,
        sigma: f64,
    ) -> Result<Self, RulesError> {
        let (first, second) = mean.into_inner();
        if first > second {
            return Err(RulesError::Unordered { first, second });
        }
        let flanks = |left, right| Membership::new(Shape::GaussianFlanks, &[left, right, sigma]);
        Ok(Self::new(name, flanks(first, second)?, flanks(second, first)?))
    }

    /// The upper and the lower grade of the interval with these `ends`. Unless they are equal, each
    /// bound has one peak.
    pub(crate) fn grades(&self, ends @ [low, high]: [f64; 2]) -> [f64; 2] {
        let peak = (low < high).then(|| self.upper.peak()).flatten();
        let upper = self.upper.grade(peak.map_or(low, |peak| peak.clamp(low, high)));
        if self.lower == self.upper {
            return [upper; 2];
        }
        let at_ends = ends.map(|end| self.lower.grade(end).min(self.upper.grade(end)));
        [upper, at_ends.into_iter().fold(upper, f64::min)]
    }
}

/// An input or an output.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    name: String,
    pub(crate) min: f64,
    pub(crate) max: f64,
    terms: Vec<Term>,
    is_clamped: bool,
    spread: Option<usize>,
    pub(crate) inference: Inference,
}

impl Variable {
    /// A variable over `range`. An input is clamped to it, and an output is sampled across it.
    ///
    /// # Errors
    /// If the range is empty or not finite, there are too many terms, or two share a name.
    pub fn new(
        name: impl Into<String>,
        range: RangeInclusive<f64>,
        terms: Vec<Term>,
    ) -> Result<Self, RulesError> {
        let (min, max) = (checked(*range.start())?, checked(*range.end())?);
        if min as f32 >= max as f32 {
            return Err(RulesError::EmptyRange(min, max));
        }
        if terms.len() > usize::from(u16::MAX) {
            return Err(RulesError::TooManyTerms(terms.len()));
        }
        distinct(terms.iter().map(|term| term.name.as_str()))?;
        let inference = Inference::default();
        Ok(Self { name: name.into(), min, max, terms, is_clamped: true, spread: None, inference })
    }

    /// The same variable, with another range and other terms.
    ///
    /// # Errors
    /// As for [`Self::new`].
    pub fn with_terms(
        &self,
        range: RangeInclusive<f64>,
        terms: Vec<Term>,
    ) -> Result<Self, RulesError> {
        let Self { is_clamped, spread, inference, .. } = *self;
        Ok(Self { is_clamped, spread, inference, ..Self::new(&self.name, range, terms)? })
    }

    /// Sets whether, as an input, it is clamped to its range. MATLAB's are not.
    #[must_use]
    pub fn with_clamping(self, is_clamped: bool) -> Self {
        Self { is_clamped, ..self }
    }

    /// Makes it a non-singleton input: an interval, whose half width is the value of the `input` with
    /// this index. A half width that is negative or NaN counts as 0.
    ///
    /// A term's upper grade is then the maximum of its upper bound over the interval, and its lower
    /// grade the minimum of its lower bound. A type-1 term has one grade, which is that maximum.
    /// [`RuleBase::new`](crate::RuleBase::new) requires that each bound has one peak.
    #[must_use]
    pub fn with_spread(self, input: Option<usize>) -> Self {
        Self { spread: input, ..self }
    }

    /// Sets its inference settings as an output.
    ///
    /// # Errors
    /// If the default is neither finite nor NaN, or a reducer's weight is not finite.
    pub fn with_inference(self, inference: Inference) -> Result<Self, RulesError> {
        inference.default.filter(|default| !default.is_nan()).map(checked).transpose()?;
        if let Reducer::Bmm { lower, upper } = inference.reducer {
            checked(lower).and(checked(upper))?;
        }
        Ok(Self { inference, ..self })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its range.
    pub fn range(&self) -> RangeInclusive<f64> {
        self.min..=self.max
    }

    /// Its terms, in the order that rules count them.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// Whether, as an input, it is clamped to its range.
    pub fn is_clamped(&self) -> bool {
        self.is_clamped
    }

    /// The index of the input that gives its half width, if it is [an interval](Self::with_spread).
    pub fn spread(&self) -> Option<usize> {
        self.spread
    }

    /// What it is clamped to, as an input.
    pub(crate) fn limits(&self) -> [f64; 2] {
        if self.is_clamped { [self.min, self.max] } else { [-MAX_MAGNITUDE, MAX_MAGNITUDE] }
    }

    /// Its inference settings as an output.
    pub fn inference(&self) -> Inference {
        self.inference
    }

    /// Its answer, as an output, when its aggregated set is empty.
    pub fn default_value(&self) -> f64 {
        let default = self.inference.default.unwrap_or(self.min.midpoint(self.max));
        if self.inference.clamps { default.clamp(self.min, self.max) } else { default }
    }

    /// Where its first and last sample lie, and the distance between neighbours.
    pub(crate) fn grid(&self) -> [f64; 3] {
        let (width, samples) = (self.max - self.min, self.inference.samples as f64);
        let cell = width / samples;
        match self.inference.sampling {
            Sampling::Ends => [self.min, self.max, width / (samples - 1.0)],
            Sampling::Midpoints => [self.min + 0.5 * cell, self.max - 0.5 * cell, cell],
            Sampling::Starts => [self.min, self.max - cell, cell],
        }
    }

    /// The upper and lower grade at each sample, of a term or of its complement.
    pub(crate) fn sample(&self, term: usize, is_complement: bool) -> Vec<[f64; 2]> {
        let (Term { upper, lower, .. }, [first, _, step]) = (&self.terms[term], self.grid());
        let [upper, lower] =
            [upper, lower].map(|bound| bound.sampled(first, step, self.inference.samples));
        let grades = |(upper, lower): (f64, f64)| match is_complement {
            true => [1.0 - lower.min(upper), 1.0 - upper],
            false => [upper, lower.min(upper)],
        };
        upper.into_iter().zip(lower).map(grades).collect()
    }
}
