//! Variables and their terms.

use indexmap::IndexMap;
use serde::Deserialize;
use sidestep_fuzzy::{Membership, RulesError, Term, Variable};
use toml::Spanned;

use crate::error::Result;
use crate::text::Text;

/// At how many points a lower bound is checked against its upper one.
const CHECKS: u32 = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct VariableSpec {
    range: Spanned<Vec<f64>>,
    default: Option<Spanned<f64>>,
    terms: IndexMap<Spanned<String>, BoundSpec>,
}

/// A term's own shape is its upper bound. Without a `lower`, it is the lower bound too.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BoundSpec {
    triangle: Option<Vec<f64>>,
    trapezoid: Option<Vec<f64>>,
    gaussian: Option<Gaussian>,
    height: Option<f64>,
    lower: Option<Box<BoundSpec>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Gaussian {
    mean: Mean,
    sigma: f64,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a mean must be a number, or [least, greatest]")]
enum Mean {
    Known(f64),
    Between([f64; 2]),
}

type Fault = Box<dyn std::error::Error>;

impl VariableSpec {
    pub fn build(&self, text: &Text, name: &Spanned<String>) -> Result<Variable> {
        let &[min, max] = self.range.get_ref().as_slice() else {
            return Err(text.error_in(&self.range, "a range is [least, greatest]"));
        };
        let term = |(name, spec): (&Spanned<String>, &BoundSpec)| {
            let term = one_word(name.get_ref()).and_then(|name| spec.term(name, min, max));
            term.map_err(|cause| text.error_in(name, format!("term `{name}`: {cause}")))
        };
        let terms = self.terms.iter().map(term).collect::<Result<_>>()?;
        if self.terms.is_empty() {
            return Err(text.error_in(name, format!("`{name}`: there are no terms")));
        }
        let word = one_word(name.get_ref())
            .map_err(|cause| text.error_in(name, format!("`{name}`: {cause}")))?;
        let variable = Variable::new(word, min..=max, terms).map_err(|error| match error {
            RulesError::Number(_) | RulesError::EmptyRange(..) => text.error_in(&self.range, error),
            _ => text.error_in(name, format!("`{name}`: {error}")),
        })?;
        let Some(default) = &self.default else { return Ok(variable) };
        let mut inference = variable.inference();
        inference.default = Some(*default.get_ref());
        variable.with_inference(inference).map_err(|error| text.error_in(default, error))
    }
}

fn one_word(name: &str) -> std::result::Result<&str, Fault> {
    let breaks =
        |letter: char| letter.is_whitespace() || letter.is_control() || "#,;|".contains(letter);
    if name.is_empty() || name == "-" || name.contains(breaks) {
        return Err("a name must be one word, with none of # , ; |".into());
    }
    Ok(name)
}

impl BoundSpec {
    fn term(&self, name: &str, min: f64, max: f64) -> std::result::Result<Term, Fault> {
        let [upper, lower] =
            self.shape()?.ok_or("it needs a `triangle`, a `trapezoid` or a `gaussian`")?;
        let height = self.height.unwrap_or(1.0);
        let (lower, lower_height) = match &self.lower {
            Some(spec) if spec.lower.is_some() => {
                return Err("a lower bound has no `lower` of its own".into());
            }
            Some(spec) => {
                (spec.shape()?.map_or(lower, |[_, own]| own), spec.height.unwrap_or(height))
            }
            None => (lower, height),
        };
        let term = Term::new(name, upper.with_height(height)?, lower.with_height(lower_height)?);

        let corners = self
            .lower
            .iter()
            .flat_map(|spec| spec.triangle.iter().chain(&spec.trapezoid))
            .flatten()
            .copied();
        let evenly =
            (0..=CHECKS).map(|step| min + (max - min) * f64::from(step) / f64::from(CHECKS));
        let is_above =
            |x: &f64| (min..=max).contains(x) && term.lower.grade(*x) > term.upper.grade(*x) + 1e-6;
        match corners.chain(evenly).find(is_above) {
            Some(x) => Err(format!("its lower bound is above its upper bound at {x}").into()),
            None => Ok(term),
        }
    }

    /// The upper and lower bound that the shape implies. They differ if a mean is uncertain.
    fn shape(&self) -> std::result::Result<Option<[Membership; 2]>, Fault> {
        let shape = match (self.triangle.as_deref(), self.trapezoid.as_deref(), &self.gaussian) {
            (None, None, None) => return Ok(None),
            (Some(&[a, b, c]), None, None) => Membership::triangle(a, b, c)?,
            (Some(points), None, None) => {
                return Err(format!("a triangle has 3 points, not {}", points.len()).into());
            }
            (None, Some(&[a, b, c, d]), None) => Membership::trapezoid(a, b, c, d)?,
            (None, Some(points), None) => {
                return Err(format!("a trapezoid has 4 points, not {}", points.len()).into());
            }
            (None, None, Some(Gaussian { mean: Mean::Known(mean), sigma })) => {
                Membership::gaussian(*mean, *sigma)?
            }
            (None, None, Some(Gaussian { mean: Mean::Between([least, greatest]), sigma })) => {
                let term = Term::uncertain_mean("", *least..=*greatest, *sigma)?;
                return Ok(Some([term.upper, term.lower]));
            }
            _ => return Err("a bound has only one shape".into()),
        };
        Ok(Some([shape.clone(), shape]))
    }
}
