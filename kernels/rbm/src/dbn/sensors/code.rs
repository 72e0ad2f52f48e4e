//! Scans as binary units. Each sensor turns on one unit for its level and one for its change.
//!
//! A sonar jumps between a wall and no echo. Levels can give each a chance of its own, where a
//! Gaussian unit would expect the range halfway between them.

use std::io;

use serde::{Deserialize, Serialize};

use super::Fault;
use super::signs::jitter_m;
use crate::dbn::error::{Result, require};
use crate::dbn::{DbnError, Matrix, Model, Rows};

/// The levels below this are distances, each the same factor beyond the last.
pub(super) const CLEAR: usize = 24;
pub(super) const UNKNOWN: usize = CLEAR + 1;
pub(super) const LEVELS: usize = UNKNOWN + 1;
/// Each change but the last reaches up to this share of the range.
const CHANGE_SHARES: [f32; 5] = [0.0, 0.005, 0.02, 0.08, 0.3];
pub(super) const CHANGES: usize = CHANGE_SHARES.len() + 1;
/// Those of one sensor: its levels, and then its changes.
pub(super) const UNITS: usize = LEVELS + CHANGES;

/// How a model sees scans. The names of its fields are part of the file format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    /// How many sensors a scan has.
    pub sensors: usize,
    /// Where the first level of distance begins.
    pub nearest_m: f32,
    /// Where the last one ends.
    pub farthest_m: f32,
    /// How far a sound sensor may be from what its last readings suggest.
    #[serde(default = "jitter_of_version_1")]
    pub jitter_m: f32,
    /// The evidence, in nats, at which each of [`Fault::ALL`] is flagged.
    pub thresholds: [f32; Fault::ALL.len()],
}

/// Those models did not measure it. This is enough for any usual sonar or lidar.
fn jitter_of_version_1() -> f32 {
    0.06
}

/// What one sensor reads, as the model sees it.
#[derive(Clone, Copy)]
pub(super) struct Symbol {
    pub level: usize,
    /// It is 0 if the reading is exactly the last one.
    pub change: usize,
}

impl Code {
    /// The most sensors. A lidar's beams have to be gathered into sectors.
    pub const MAX_SENSORS: usize = 64;

    pub(super) fn fit(scans: &Matrix) -> Result<Self> {
        let distances = || scans.values.iter().copied().filter(|&it| it > 0.0 && it.is_finite());
        let nearest_m = distances().fold(f32::MAX, f32::min);
        let farthest_m = distances().fold(0.0, f32::max);
        if nearest_m >= farthest_m {
            return Err(DbnError::NoRanges);
        }
        let thresholds = Fault::ALL.map(|_| Fault::MIN_EVIDENCE);
        let jitter_m = jitter_m(scans);
        Ok(Self { sensors: scans.columns, nearest_m, farthest_m, jitter_m, thresholds })
    }

    /// That of `model`, if it is a model of such `scans`.
    pub fn of<'a>(model: &'a Model, scans: &Matrix) -> Result<&'a Self> {
        match model.sensors.as_ref().ok_or(DbnError::NoSensors)? {
            code if code.sensors == scans.columns => Ok(code),
            code => Err(DbnError::Sensors { expected: code.sensors, found: scans.columns }),
        }
    }

    pub(crate) fn check(&self, model: &Model) -> Result<()> {
        let Self { sensors, nearest_m, farthest_m, jitter_m, thresholds } = *self;
        require((1..=Self::MAX_SENSORS).contains(&sensors), "sensors must number from 1 to 64")?;
        let is_plain = matches!(&model.layers[..], [only] if only.shape.is_dense());
        require(is_plain, "sensors need a single layer, which is dense")?;
        let is_sound = model.input.columns() == self.units()
            && 0.0 < nearest_m
            && nearest_m < farthest_m
            && jitter_m > 0.0
            && thresholds.iter().all(|&threshold| threshold > 0.0);
        require(is_sound, "description of its sensors is damaged")
    }

    pub(super) fn units(&self) -> usize {
        self.sensors * UNITS
    }

    /// The logarithm of the factor from one level to the next.
    fn step(&self) -> f32 {
        (self.farthest_m.ln() - self.nearest_m.ln()) / CLEAR as f32
    }

    pub(super) fn symbol(&self, last_m: f32, metres: f32) -> Symbol {
        let level = match metres {
            f32::INFINITY => CLEAR,
            _ if metres.is_nan() => UNKNOWN,
            _ => (((metres / self.nearest_m).max(1.0).ln() / self.step()) as usize).min(CLEAR - 1),
        };
        let share = if is_repeat(last_m, metres) { 0.0 } else { (metres / last_m).ln().abs() };
        let change = CHANGE_SHARES.iter().position(|&most| share <= most);
        Symbol { level, change: change.unwrap_or(CHANGES - 1) }
    }

    /// The range at a place among the levels, where level n runs from n to n + 1.
    pub(super) fn metres(&self, place: f32) -> f32 {
        if place < CLEAR as f32 {
            self.nearest_m * (place * self.step()).exp()
        } else {
            f32::INFINITY
        }
    }
}

pub(super) fn is_repeat(last_m: f32, metres: f32) -> bool {
    last_m == metres || last_m.is_nan() && metres.is_nan()
}

/// Scans, which become units as they are read.
pub(super) struct Coded<'a> {
    pub code: &'a Code,
    pub scans: &'a Matrix,
}

impl Rows for Coded<'_> {
    /// The first scan has no change.
    fn count(&self) -> usize {
        self.scans.count().saturating_sub(1)
    }

    fn columns(&self) -> usize {
        self.code.units()
    }

    fn read(&self, indices: &[u32]) -> io::Result<Vec<f32>> {
        let mut values = vec![0.0; indices.len() * self.columns()];
        let pairs = indices.iter().map(|&index| index as usize);
        let pairs =
            pairs.flat_map(|last| self.scans.row(last).iter().zip(self.scans.row(last + 1)));
        for (units, (&last_m, &metres)) in values.chunks_mut(UNITS).zip(pairs) {
            let Symbol { level, change } = self.code.symbol(last_m, metres);
            (units[level], units[LEVELS + change]) = (1.0, 1.0);
        }
        Ok(values)
    }
}
