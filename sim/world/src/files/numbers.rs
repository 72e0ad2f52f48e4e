//! Coordinates and sizes that are checked while they are parsed, so that a fault has a line.

use serde::Deserialize;
use sidestep_types::{Point, Pose};

/// Further from the origin than this, `f32` no longer holds millimetres.
pub(super) const MAX_RANGE_M: f32 = 10_000.0;

pub(super) fn coordinate(value: f32) -> Result<f32, String> {
    if value.abs() <= MAX_RANGE_M {
        Ok(value)
    } else {
        Err(format!("{value} is not a number within ±{MAX_RANGE_M}"))
    }
}

pub(super) fn exactly<const N: usize>(values: Vec<f32>, form: &str) -> Result<[f32; N], String> {
    values.iter().try_for_each(|&value| coordinate(value).map(drop))?;
    values
        .try_into()
        .map_err(|values: Vec<f32>| format!("expected {form}, but found {} numbers", values.len()))
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f32")]
pub(super) struct Positive(pub f32);

impl TryFrom<f32> for Positive {
    type Error = String;
    fn try_from(value: f32) -> Result<Self, String> {
        if coordinate(value)? > 0.0 {
            Ok(Self(value))
        } else {
            Err(format!("{value} must be above 0"))
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Vec<f32>")]
pub(super) struct Xy(pub Point);

impl TryFrom<Vec<f32>> for Xy {
    type Error = String;
    fn try_from(values: Vec<f32>) -> Result<Self, String> {
        exactly(values, "[x, y]").map(|[x, y]| Self(Point::new(x, y)))
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Vec<f32>")]
pub(super) struct XyYaw(pub Pose);

impl TryFrom<Vec<f32>> for XyYaw {
    type Error = String;
    fn try_from(values: Vec<f32>) -> Result<Self, String> {
        exactly(values, "[x, y, yaw]").map(|[x, y, yaw]| Self(Pose::new(x, y, yaw)))
    }
}
