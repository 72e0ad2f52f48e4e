//! A term. Its own shape is its upper bound, and without a `lower` it is the lower bound too.

use serde::Deserialize;
use sidestep_fuzzy::{Membership, Shape, Term};
use toml::{Table, Value};

use crate::rules::shapes::{Notation, OURS, crossing};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Gaussian {
    mean: Numbers,
    sigma: f64,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number or a list of numbers")]
enum Numbers {
    One(f64),
    Several(Vec<f64>),
}

type Fault = Box<dyn std::error::Error>;

pub(super) fn term(name: &str, table: &Table, range: [f64; 2]) -> Result<Term, Fault> {
    let [upper, implied] =
        shape(table, "lower")?.ok_or("it needs a shape, such as a `triangle` or a `gaussian`")?;
    let height = field(table, "height")?.unwrap_or(1.0);
    let lower: Table = field(table, "lower")?.unwrap_or_default();
    let term = Term::new(
        name,
        upper.with_height(height)?,
        shape(&lower, "cut")?
            .map_or(implied, |[_, own]| own)
            .with_height(field(&lower, "height")?.unwrap_or(height))?,
    );
    match crossing(&term, range) {
        Some(x) if field(&lower, "cut")? != Some(true) => {
            Err(format!("its lower bound is above its upper bound at {x}").into())
        }
        _ => Ok(term),
    }
}

fn read<'a, T: Deserialize<'a>>(key: &str, value: &Value) -> Result<T, Fault> {
    T::deserialize(value.clone()).map_err(|error| format!("`{key}`: {}", error.message()).into())
}

fn field<'a, T: Deserialize<'a>>(table: &Table, key: &str) -> Result<Option<T>, Fault> {
    table.get(key).map(|value| read(key, value)).transpose()
}

/// The upper and lower bound that the shape in `table` implies, which differ if it has an interval.
/// Any key but `height` and `other_key` names a shape.
fn shape(table: &Table, other_key: &str) -> Result<Option<[Membership; 2]>, Fault> {
    let mut shapes = Vec::new();
    for (key, value) in table.iter().filter(|(key, _)| *key != "height" && *key != other_key) {
        shapes.push((Notation::named(&[OURS], key)?.shape(), key, value));
    }
    let (shape, key, value) = match shapes[..] {
        [] => return Ok(None),
        [only] => only,
        _ => return Err("a bound has only one shape".into()),
    };
    let parameters = match (shape, value) {
        (Shape::Gaussian, Value::Table(_)) => match read(key, value)? {
            Gaussian { mean: Numbers::One(mean), sigma } => vec![mean, sigma],
            Gaussian { mean: Numbers::Several(ends), sigma } => {
                let [least, greatest] = ends[..] else {
                    return Err("a mean must be a number, or [least, greatest]".into());
                };
                let term = Term::uncertain_mean("", least..=greatest, sigma)?;
                return Ok(Some([term.upper, term.lower]));
            }
        },
        (Shape::Points, _) => read::<Vec<[f64; 2]>>(key, value)?.concat(),
        _ => match read(key, value)? {
            Numbers::One(number) => vec![number],
            Numbers::Several(numbers) => numbers,
        },
    };
    let (upper, lower) = match (shape, &parameters[..]) {
        (Shape::Constant, [lower, upper]) => {
            (std::slice::from_ref(upper), std::slice::from_ref(lower))
        }
        (_, both) => (both, both),
    };
    Ok(Some([Membership::new(shape, upper)?, Membership::new(shape, lower)?]))
}
