//! Why a rule base is not valid.

use crate::Shape;

/// No number may be larger, so that differences, products and reciprocals stay finite in `f32`.
pub(crate) const MAX_MAGNITUDE: f64 = 1e15;

/// Why a rule base, or a part of one, is not valid.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RulesError {
    /// A variable has more terms than a program can index.
    #[error("a variable may have at most 65,535 terms, not {0}")]
    TooManyTerms(usize),
    /// A number is NaN, infinite or huge.
    #[error("{0} is not a number between -1e15 and 1e15")]
    Number(f64),
    /// A shape has too few parameters, or too many.
    #[error("its parameters are {}, but {found} numbers are given", shape.parameters())]
    #[non_exhaustive]
    Parameters {
        /// The shape.
        shape: Shape,
        /// How many it was given.
        found: usize,
    },
    /// Two points of a shape are the wrong way round.
    #[error("points must not decrease, but {first} comes before {second}")]
    #[non_exhaustive]
    Unordered {
        /// The earlier point.
        first: f64,
        /// The later, smaller point.
        second: f64,
    },
    /// A shape has no width.
    #[error("a width or a sigma must be positive, not {0}")]
    Width(f64),
    /// A height, or the grade of a point, is not from 0 to 1.
    #[error("a height must be from 0 to 1, not {0}")]
    Height(f64),
    /// A variable's range holds no interval.
    #[error("a range must run from low to high, not from {0} to {1}")]
    EmptyRange(f64, f64),
    /// Two variables, or two terms of one variable, share a name. Letter case does not count.
    #[error("the name `{0}` is used twice")]
    DuplicateName(String),
    /// A list that needs an entry has none.
    #[error("there are no {0}")]
    Missing(&'static str),
    /// A term does not suit its variable.
    #[error("the term `{term}` of `{variable}` {fault}")]
    #[non_exhaustive]
    Term {
        /// The variable's name.
        variable: String,
        /// The term's name.
        term: String,
        /// What is wrong with it.
        fault: &'static str,
    },
    /// The spread of the variable with this name is not another input.
    #[error("only an input has a spread, which must be another input; that of `{0}` is not")]
    Spread(String),
    /// A rule is not valid.
    #[error("rule {} {fault}", index + 1)]
    #[non_exhaustive]
    Rule {
        /// Its index, from 0.
        index: usize,
        /// What is wrong with it.
        fault: &'static str,
    },
    /// There are too few or too many samples.
    #[error("samples must be from 2 to {max} for these outputs, not {found}")]
    #[non_exhaustive]
    Samples {
        /// The number asked for.
        found: usize,
        /// The maximum.
        max: usize,
    },
}

pub(crate) fn checked(number: f64) -> Result<f64, RulesError> {
    if number.abs() <= MAX_MAGNITUDE { Ok(number) } else { Err(RulesError::Number(number)) }
}

pub(crate) fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Result<(), RulesError> {
    let mut seen = std::collections::HashSet::new();
    for name in names {
        if !seen.insert(name.to_lowercase()) {
            return Err(RulesError::DuplicateName(name.into()));
        }
    }
    Ok(())
}
