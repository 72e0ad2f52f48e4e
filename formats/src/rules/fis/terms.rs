//! The terms of `.fis`, which give a lower bound in one of two ways.

use sidestep_fuzzy::{Membership, Shape, Term};

use super::sections::{unquoted, vector};

use crate::rules::Checked;
use crate::rules::shapes::{FUZZYLITE_FIS, MATLAB, Notation, of_term};

/// `'name':'shape',[numbers]`, and any more lists of numbers.
pub(super) struct Entry {
    name: String,
    notation: Notation,
    lists: Vec<Vec<f64>>,
}

impl Entry {
    pub fn new(text: &str) -> Checked<Self> {
        // Split from the right, because a name may contain any of these delimiters.
        let parts = text.rsplit_once(['\'', '"']).and_then(|(head, lists)| {
            let (name, shape) = head.rsplit_once(['\'', '"'])?;
            Some((unquoted(name.trim_end().strip_suffix(':')?.trim()), shape, lists))
        });
        let (name, shape, lists) = parts.ok_or("expected `'name':'shape',[numbers]`")?;
        let notation = Notation::named(&[MATLAB, FUZZYLITE_FIS], shape).map_err(of_term(&name))?;
        let lists = lists.split_inclusive(']').map(vector).collect::<Checked<_>>();
        Ok(Self { lists: lists.map_err(of_term(&name))?, name, notation })
    }

    /// A type-1 term, MATLAB's type-2 term with its scale and lags, or an interval of values.
    pub fn term(&self, inputs: usize, has_heights: bool) -> Checked<Term> {
        let read = |numbers: &[f64]| self.notation.read(numbers, has_heights);
        let one_value = match self.notation.shape() {
            Shape::Constant => Some(1),
            Shape::Linear => Some(inputs + 1),
            _ => None,
        };
        let bounds = || match &self.lists[..] {
            [both] if one_value.is_some_and(|count| both.len() == 2 * count) => {
                let (lower, upper) = both.split_at(both.len() / 2);
                Ok([read(upper)?, read(lower)?])
            }
            [only] => read(only).map(|only| [only.clone(), only]),
            [upper, scale, lags] => match (read(upper)?, &scale[..], &lags[..]) {
                (upper, &[scale], &[left, right] | &[left @ right]) => {
                    Ok([upper.clone(), lagged(&upper, scale, [left, right])?])
                }
                _ => Err("expected one scale, and one or two lags".into()),
            },
            _ => Err("expected its numbers, and for type 2 a scale and lags".into()),
        };
        let [upper, lower] = bounds().map_err(of_term(&self.name))?;
        Ok(Term::new(&self.name, upper, lower))
    }

    /// A warning, if its lower bound uses a formula that has not been checked against MATLAB. Only
    /// triangles with a scale of 1 have been.
    pub fn warning(&self) -> Option<&'static str> {
        let [_, scale, lags] = &self.lists[..] else { return None };
        match self.notation.shape() {
            _ if lags.iter().all(|&lag| lag == 0.0) => None,
            Shape::Triangle if scale[..] == [1.0] => None,
            Shape::Gaussian | Shape::GaussianProduct => Some(
                "the width of a lagged lower Gaussian is inferred, and has not been checked \
                 against MATLAB",
            ),
            _ => Some(
                "a lower lag has been checked against MATLAB only on triangles with a scale of 1",
            ),
        }
    }

    /// The term of a `.t2fis`, whose two bounds are often called `nameU` and `nameL`.
    pub fn above(&self, lower: &Self) -> Checked<Term> {
        let bound = |entry: &Self| {
            entry.notation.read(&entry.lists.concat(), true).map_err(of_term(&entry.name))
        };
        let stem =
            self.name.strip_suffix('U').filter(|&at| lower.name.strip_suffix('L') == Some(at));
        Ok(Term::new(stem.unwrap_or(&self.name), bound(self)?, bound(lower)?))
    }
}

/// MATLAB's lower membership function, which starts where the upper one's grade equals the lag.
fn lagged(upper: &Membership, scale: f64, lags @ [left, right]: [f64; 2]) -> Checked<Membership> {
    if !lags.iter().all(|lag| (0.0..=1.0).contains(lag)) {
        return Err("a lag must be from 0 to 1".into());
    }
    let foot = |foot: f64, top: f64, lag: f64| {
        (foot + lag * (top - foot)).clamp(foot.min(top), foot.max(top))
    };
    let parameters = match (upper.shape(), upper.parameters()) {
        (_, same) if lags == [0.0; 2] => same.into(),
        (Shape::Triangle, &[a, b, c]) => vec![foot(a, b, left), b, foot(c, b, right)],
        (Shape::Trapezoid, &[a, b, c, d]) => vec![foot(a, b, left), b, c, foot(d, c, right)],
        (Shape::Ramp, &[a, b]) => vec![foot(a, b, if a < b { left } else { right }), b],
        (Shape::Gaussian, &[mean, sigma]) if left == right => vec![mean, narrowed(sigma, left)],
        (Shape::GaussianProduct, &[a, first, b, second]) => {
            vec![a, narrowed(first, left), b, narrowed(second, right)]
        }
        (Shape::Gaussian, _) => return Err("a Gaussian with two lags is not supported".into()),
        _ => return Err("a lower lag on this shape is not supported".into()),
    };
    let lower = Membership::new(upper.shape(), &parameters);
    lower.and_then(|lower| lower.with_height(scale)).map_err(|error| error.to_string())
}

/// A Gaussian never reaches zero, so its foot is taken to be at three sigmas.
fn narrowed(sigma: f64, lag: f64) -> f64 {
    sigma * ((-2.0 * lag.ln()).sqrt() / 3.0).min(1.0)
}
