//! Type-1 membership functions, two of which bound each term.

use crate::error::{RulesError, checked};
use crate::{MIN_GRADE, Shape};

/// A type-1 membership function, or one end of a Sugeno consequent.
#[derive(Clone, Debug, PartialEq)]
pub struct Membership {
    shape: Shape,
    parameters: Vec<f64>,
    height: f64,
}

impl Membership {
    /// A shape of height 1. [`Shape`] gives the order of each one's `parameters`.
    ///
    /// # Errors
    /// If there are too few or too many, one is not finite, points are out of order, or a width is
    /// not positive.
    pub fn new(shape: Shape, parameters: &[f64]) -> Result<Self, RulesError> {
        let parameters: Vec<f64> =
            parameters.iter().copied().map(checked).collect::<Result<_, _>>()?;
        shape.check(&parameters)?;
        Ok(Self { shape, parameters, height: 1.0 })
    }

    /// A [`Shape::Triangle`].
    ///
    /// # Errors
    /// If the points are out of order or not finite.
    pub fn triangle(a: f64, b: f64, c: f64) -> Result<Self, RulesError> {
        Self::new(Shape::Triangle, &[a, b, c])
    }

    /// A [`Shape::Trapezoid`].
    ///
    /// # Errors
    /// If the points are out of order or not finite.
    pub fn trapezoid(a: f64, b: f64, c: f64, d: f64) -> Result<Self, RulesError> {
        Self::new(Shape::Trapezoid, &[a, b, c, d])
    }

    /// A [`Shape::Gaussian`].
    ///
    /// # Errors
    /// If `sigma` is not positive, or a number is not finite.
    pub fn gaussian(mean: f64, sigma: f64) -> Result<Self, RulesError> {
        Self::new(Shape::Gaussian, &[mean, sigma])
    }

    /// The same shape, scaled to `height`.
    ///
    /// # Errors
    /// If `height` is not from 0 to 1.
    pub fn with_height(&self, height: f64) -> Result<Self, RulesError> {
        if (0.0..=1.0).contains(&height) {
            Ok(Self { height, ..self.clone() })
        } else {
            Err(RulesError::Height(height))
        }
    }

    /// Its shape.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Its shape's parameters.
    pub fn parameters(&self) -> &[f64] {
        &self.parameters
    }

    /// Its height.
    pub fn height(&self) -> f64 {
        self.height
    }

    /// The grade of `x`, from 0 to the height. That of NaN is 0.
    pub fn grade(&self, x: f64) -> f64 {
        let grade = self.height * self.shape.grade(&self.parameters, x);
        if x.is_nan() || grade < MIN_GRADE { 0.0 } else { grade }
    }

    /// A place before which it never falls, and after which it never rises, if one is known.
    pub(crate) fn peak(&self) -> Option<f64> {
        self.shape.peak(&self.parameters)
    }

    /// Whether it is a Sugeno consequent, and not a set.
    pub(crate) fn is_sugeno(&self) -> bool {
        matches!(self.shape, Shape::Constant | Shape::Linear)
    }

    /// Whether it is piecewise linear.
    pub(crate) fn is_straight(&self) -> bool {
        matches!(self.shape, Shape::Triangle | Shape::Trapezoid | Shape::Ramp | Shape::Points)
    }

    /// The grades at `count` samples, `step` apart. A sample that was meant to lie on a corner
    /// misses it by rounding, which must neither leave a trace of a grade nor lose a vertical edge.
    pub(crate) fn sampled(&self, first: f64, step: f64, count: usize) -> Vec<f64> {
        let mut grades: Vec<f64> =
            (0..count).map(|index| self.grade(first + step * index as f64)).collect();
        for corner in self.shape.corners(&self.parameters).into_iter().rev() {
            let index = ((corner - first) / step).round();
            if (0.0..count as f64).contains(&index)
                && (corner - (first + step * index)).abs() <= 1e-9 * step
            {
                grades[index as usize] = self.grade(corner);
            }
        }
        grades
    }
}
