//! The shapes of membership functions: their parameters and their formulas.

use std::f64::consts::PI;

use crate::Hedge;
use crate::error::{MAX_MAGNITUDE, RulesError};

/// The shape of a [`Membership`](crate::Membership). Each lists its parameters in order.
///
/// Where two neighbouring points are equal there is a vertical edge, which belongs to the shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shape {
    /// `a, b, c`: it leaves 0 at `a`, reaches 1 at `b`, and is back at 0 at `c`.
    Triangle,
    /// `a, b, c, d`: it leaves 0 at `a`, is 1 from `b` to `c`, and is back at 0 at `d`.
    Trapezoid,
    /// `start, end`: 0 as far as `start`, and 1 from `end` on, which may lie on either side of it.
    /// If the two are equal, it rises.
    Ramp,
    /// `x, grade, x, grade, …`: lines between points, level before the first and after the last.
    Points,
    /// `mean, sigma`.
    Gaussian,
    /// `left, right, sigma`: the lower of a Gaussian flank that rises to `left` and one that falls
    /// from `right`. These are the bounds of a Gaussian whose mean is uncertain.
    GaussianFlanks,
    /// `left, sigma, right, sigma`: the product of two such flanks.
    GaussianProduct,
    /// `centre, width, slope`: `1 / (1 + |(x - centre) / width| ^ (2 slope))`.
    Bell,
    /// `centre, slope`: `1 / (1 + exp(-slope (x - centre)))`.
    Sigmoid,
    /// `centre, slope, centre, slope`: the distance between two sigmoids.
    SigmoidDifference,
    /// `centre, slope, centre, slope`: the product of two sigmoids.
    SigmoidProduct,
    /// `a, b`: two parabolas that rise from 0 at `a` to 1 at `b`.
    S,
    /// `a, b`: two parabolas that fall from 1 at `a` to 0 at `b`.
    Z,
    /// `a, b, c, d`: the product of an [`S`](Self::S) from `a` to `b` and a [`Z`](Self::Z) from
    /// `c` to `d`.
    Pi,
    /// `inflection, end`: a hyperbola that is ½ at `inflection`, and 1 from `end` on.
    Concave,
    /// `centre, width`: one period of a raised cosine.
    Cosine,
    /// `centre, width`: `exp(-10 |x - centre| / width)`.
    Spike,
    /// `value`: a Sugeno consequent. It is not a set, and has no grades.
    Constant,
    /// A factor for each input, and then a constant: likewise a Sugeno consequent.
    Linear,
}

impl Shape {
    /// The names of its parameters, for a message.
    pub(crate) fn parameters(self) -> &'static str {
        match self {
            Self::Triangle => "3 points",
            Self::Trapezoid | Self::Pi => "4 points",
            Self::Ramp | Self::S | Self::Z | Self::Concave => "2 points",
            Self::Points => "pairs of a point and a grade",
            Self::Gaussian => "a mean and a sigma",
            Self::GaussianFlanks => "two means and a sigma",
            Self::GaussianProduct => "two means, each with a sigma",
            Self::Bell => "a centre, a width and a slope",
            Self::Sigmoid => "a centre and a slope",
            Self::SigmoidDifference | Self::SigmoidProduct => "two centres, each with a slope",
            Self::Cosine | Self::Spike => "a centre and a width",
            Self::Constant => "one value",
            Self::Linear => "a factor for each input, and a constant",
        }
    }

    pub(crate) fn check(self, parameters: &[f64]) -> Result<(), RulesError> {
        let wide = |width: f64| match width >= 1.0 / MAX_MAGNITUDE {
            true => Ok(()),
            false => Err(RulesError::Width(width)),
        };
        match (self, parameters) {
            (Self::Triangle, [_, _, _])
            | (Self::Trapezoid, [_, _, _, _])
            | (Self::S | Self::Z, [_, _]) => in_order(parameters),
            (Self::Pi, &[a, b, c, d]) => in_order(&[a, b]).and(in_order(&[c, d])),
            (Self::Points, [_, ..]) if parameters.len().is_multiple_of(2) => {
                let points = parameters.as_chunks().0;
                match points.iter().find(|[_, grade]| !(0.0..=1.0).contains(grade)) {
                    Some(&[_, grade]) => Err(RulesError::Height(grade)),
                    None => in_order(&points.iter().map(|&[x, _]| x).collect::<Vec<_>>()),
                }
            }
            (Self::Gaussian | Self::Cosine | Self::Spike, &[_, width])
            | (Self::GaussianFlanks, &[_, _, width])
            | (Self::Bell, &[_, width, _]) => wide(width),
            (Self::GaussianProduct, &[_, left, _, right]) => wide(left).and(wide(right)),
            (Self::Concave, &[inflection, end]) => wide((end - inflection).abs()),
            (Self::Ramp | Self::Sigmoid, [_, _])
            | (Self::SigmoidDifference | Self::SigmoidProduct, [_, _, _, _])
            | (Self::Constant, [_])
            | (Self::Linear, [_, _, ..]) => Ok(()),
            _ => Err(RulesError::Parameters { shape: self, found: parameters.len() }),
        }
    }

    /// The grade of `x` at a height of 1.
    pub(crate) fn grade(self, parameters: &[f64], x: f64) -> f64 {
        let rising = |a: f64, b: f64| if x >= b { 1.0 } else { ((x - a) / (b - a)).max(0.0) };
        let falling = |c: f64, d: f64| if x <= c { 1.0 } else { ((d - x) / (d - c)).max(0.0) };
        let flank = |distance: f64, sigma: f64| (-0.5 * (distance.max(0.0) / sigma).powi(2)).exp();
        let sigmoid = |centre: f64, slope: f64| 1.0 / (1.0 + (slope * (centre - x)).exp());
        let curved = |grade: f64| Hedge::Extremely.apply(grade);
        match (self, parameters) {
            (Self::Triangle, &[a, b, c]) => rising(a, b).min(falling(b, c)),
            (Self::Trapezoid, &[a, b, c, d]) => rising(a, b).min(falling(c, d)),
            (Self::Ramp, &[start, end]) if start <= end => rising(start, end),
            (Self::Ramp, &[start, end]) => falling(end, start),
            (Self::Points, _) => between(parameters.as_chunks().0, x),
            (Self::Gaussian, &[mean, sigma]) => flank((x - mean).abs(), sigma),
            (Self::GaussianFlanks, &[left, right, sigma]) => {
                flank(left - x, sigma).min(flank(x - right, sigma))
            }
            (Self::GaussianProduct, &[left, left_sigma, right, right_sigma]) => {
                flank(left - x, left_sigma) * flank(x - right, right_sigma)
            }
            (Self::Bell, &[centre, width, slope]) => {
                1.0 / (1.0 + ((x - centre) / width).abs().powf(2.0 * slope))
            }
            (Self::Sigmoid, &[centre, slope]) => sigmoid(centre, slope),
            // Written so that it keeps its precision where both are nearly 1.
            (Self::SigmoidDifference, &[a, first, b, second]) => {
                (sigmoid(a, first) * sigmoid(b, -second) - sigmoid(b, second) * sigmoid(a, -first))
                    .abs()
            }
            (Self::SigmoidProduct, &[a, first, b, second]) => {
                sigmoid(a, first) * sigmoid(b, second)
            }
            (Self::S, &[a, b]) => curved(rising(a, b)),
            (Self::Z, &[c, d]) => curved(falling(c, d)),
            (Self::Pi, &[a, b, c, d]) => curved(rising(a, b)) * curved(falling(c, d)),
            (Self::Concave, &[inflection, end]) => {
                1.0 / (1.0 + ((end - x) / (end - inflection)).max(0.0))
            }
            (Self::Cosine, &[centre, width]) => {
                (PI * (0.5 - (x - centre).abs() / width).max(0.0)).sin().powi(2)
            }
            (Self::Spike, &[centre, width]) => (-10.0 * (x - centre).abs() / width).exp(),
            _ => 0.0,
        }
    }

    /// See [`Membership::peak`](crate::Membership::peak).
    pub(crate) fn peak(self, parameters: &[f64]) -> Option<f64> {
        match (self, parameters) {
            (
                Self::Triangle | Self::Trapezoid | Self::Ramp | Self::S | Self::Concave,
                &[_, top, ..],
            )
            | (Self::Z | Self::Gaussian | Self::Cosine | Self::Spike, &[top, _]) => Some(top),
            (Self::Pi, &[_, b, c, _]) if b <= c => Some(b),
            (Self::Bell, &[centre, _, slope]) if slope >= 0.0 => Some(centre),
            (Self::Sigmoid, &[_, slope]) => Some(MAX_MAGNITUDE.copysign(slope)),
            (Self::GaussianFlanks, &[left, right, _]) => Some(left.midpoint(right)),
            (Self::GaussianProduct, &[left, left_sigma, right, right_sigma]) => {
                Some(left + (right - left) / (1.0 + (right_sigma / left_sigma).powi(2)))
            }
            (Self::Points, _) => {
                let points = parameters.as_chunks::<2>().0;
                let top = points.windows(2).take_while(|it| it[0][1] <= it[1][1]).count();
                points[top..].is_sorted_by(|a, b| a[1] >= b[1]).then(|| points[top][0])
            }
            _ => None,
        }
    }

    /// The inverse of a monotonic shape at `grade`. Other shapes have none.
    pub(crate) fn inverse(self, parameters: &[f64], grade: f64) -> Option<f64> {
        let along = |from: f64, to: f64, share: f64| Some(from + share * (to - from));
        let share = grade.min(1.0);
        match (self, parameters) {
            (Self::Ramp, &[start, end]) => along(start, end, grade),
            (Self::S, &[a, b]) => along(a, b, Hedge::Seldom.apply(share)),
            (Self::Z, &[c, d]) => along(d, c, Hedge::Seldom.apply(share)),
            (Self::Concave, &[inflection, end]) => along(end, inflection, 1.0 / grade - 1.0),
            (Self::Sigmoid, &[centre, slope]) if slope.abs() >= 1.0 / MAX_MAGNITUDE => {
                Some(centre + (share / (1.0 - share)).ln() / slope)
            }
            _ => None,
        }
    }

    /// The points at which it may have a corner or a vertical edge.
    pub(crate) fn corners(self, parameters: &[f64]) -> Vec<f64> {
        match (self, parameters) {
            (Self::Points, _) => parameters.iter().step_by(2).copied().collect(),
            (Self::Cosine, &[centre, width]) => vec![centre - 0.5 * width, centre + 0.5 * width],
            (Self::Triangle | Self::Trapezoid | Self::Ramp | Self::S | Self::Z | Self::Pi, _) => {
                parameters.into()
            }
            _ => Vec::new(),
        }
    }
}

fn in_order(points: &[f64]) -> Result<(), RulesError> {
    match points.windows(2).find(|pair| pair[0] > pair[1]) {
        Some(pair) => Err(RulesError::Unordered { first: pair[0], second: pair[1] }),
        None => Ok(()),
    }
}

/// The grade at `x` of the line through `points`.
fn between(points: &[[f64; 2]], x: f64) -> f64 {
    let (before, rest) = points.split_at(points.partition_point(|&[at, _]| at < x));
    let on_a_point = rest.iter().take_while(|&&[at, _]| at == x).map(|&[_, grade]| grade);
    on_a_point.reduce(f64::max).unwrap_or_else(|| match (before.last(), rest.first()) {
        (Some(&[from, low]), Some(&[to, high])) => {
            (low * (to - x) + high * (x - from)) / (to - from)
        }
        (last, first) => last.or(first).map_or(0.0, |&[_, grade]| grade),
    })
}
