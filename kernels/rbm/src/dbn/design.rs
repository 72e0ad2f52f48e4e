//! How a user describes a layer.

use std::fmt;
use std::str::FromStr;

use crate::{Shape, Units};

/// A layer's size. `500` is 500 hidden units, `32c5` is 32 filters of 5 × 5, and `32c5p2` pools
/// their output over 2 × 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Design {
    /// The hidden units, or the filters.
    pub hidden: usize,
    /// The side of a filter, if the layer is convolutional.
    pub filter: Option<usize>,
    /// The side of the max-pooling window.
    pub pool: usize,
}

impl Design {
    /// A dense layer.
    pub const fn dense(hidden: usize) -> Self {
        Self { hidden, filter: None, pool: 1 }
    }

    /// The default layer for rows of `columns` values.
    pub fn usual(columns: usize) -> Self {
        Self::dense(columns.saturating_mul(4).clamp(16, 500))
    }

    /// Its shape, when it is given `image`.
    pub(crate) fn shape(self, image: [usize; 3], units: Units) -> Result<Shape, String> {
        let [height, width, _] = image;
        let shape = match self.filter {
            None => {
                Shape::dense(image.iter().fold(1, |all, &n| all.saturating_mul(n)), self.hidden)
            }
            Some(_) if width == 1 => {
                return Err("filters need images, with any channels as their last axis".into());
            }
            Some(side) if side > height.min(width) => {
                return Err(format!(
                    "a filter of {side} × {side} exceeds its {height} × {width} input"
                ));
            }
            Some(side) => Shape::convolutional(image, [side, side], self.hidden),
        };
        shape.check().map_err(|error| error.to_string())?;
        if !(1..=shape.hidden_height().max(shape.hidden_width())).contains(&self.pool) {
            return Err("it pools over more than its whole output".into());
        }
        Ok(shape.with_units(units))
    }
}

impl FromStr for Design {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let count = |text: &str| text.parse().ok().filter(|&count: &usize| count > 0);
        let text = text.trim().to_lowercase();
        let design = || {
            let Some((hidden, rest)) = text.split_once('c') else {
                return count(&text).map(Self::dense);
            };
            let (filter, pool) = rest.split_once('p').unwrap_or((rest, "1"));
            Some(Self { hidden: count(hidden)?, filter: Some(count(filter)?), pool: count(pool)? })
        };
        design().ok_or("expected hidden units as in 500, or filters as in 32c5 or 32c5p2")
    }
}

impl fmt::Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { hidden, filter: None, .. } => write!(f, "{hidden}"),
            Self { hidden, filter: Some(side), pool: 1 } => write!(f, "{hidden}c{side}"),
            Self { hidden, filter: Some(side), pool } => write!(f, "{hidden}c{side}p{pool}"),
        }
    }
}
