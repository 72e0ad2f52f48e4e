//! Classifies a driver's raw ranges by REP 117, and allows for drivers that depart from it.

use sidestep_types::{Range, Sensor};

/// If this fraction of the ranges is 0 and none is no return, the driver may write 0 for no return.
const MIN_ZERO_FRACTION: f64 = 0.01;

/// A sensor's reported minimum and maximum range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RangeLimits {
    /// The minimum range.
    pub min_m: f32,
    /// The maximum range.
    pub max_m: f32,
}

impl RangeLimits {
    /// The limits of a sensor that reports none.
    pub const UNLIMITED: Self = Self { min_m: 0.0, max_m: f32::INFINITY };

    /// The limits of a robot file's sensor.
    pub fn of(sensor: &Sensor) -> Self {
        let [min_m, max_m] = sensor.range_m();
        Self { min_m, max_m }
    }

    /// Whether they are stated. Some drivers leave them at 0, or NaN.
    pub(crate) fn are_stated(self) -> bool {
        self.max_m > self.min_m.max(0.0)
    }
}

/// A range as REP 117 writes it: NaN is no reading, +∞ is no return and -∞ is too close.
pub fn metres(range: Range) -> f32 {
    match range {
        Range::Unknown => f32::NAN,
        Range::Clear | Range::NoReturn => f32::INFINITY,
        Range::TooClose => f32::NEG_INFINITY,
        Range::Distance(metres) => metres,
    }
}

/// Turns one sensor's raw numbers into ranges.
#[derive(Clone, Default)]
pub(crate) struct RangeClassifier {
    no_return_m: Option<f32>,
    readings: u64,
    zeros: u64,
    has_no_return: bool,
}

impl RangeClassifier {
    /// `no_return_m` is the driver's own value for no return, if it has one.
    pub fn new(no_return_m: Option<f32>) -> Self {
        Self { no_return_m, ..Self::default() }
    }

    /// Classifies one raw range.
    #[inline]
    pub fn range(&mut self, metres: f32, reach: RangeLimits) -> Range {
        self.readings += 1;
        let is_beyond = metres == f32::INFINITY || metres >= reach.max_m && reach.are_stated();
        if is_beyond || Some(metres) == self.no_return_m {
            self.has_no_return = true;
            Range::NoReturn
        } else if metres == f32::NEG_INFINITY {
            Range::TooClose
        } else if metres.is_nan() || metres <= 0.0 || metres < reach.min_m {
            // Hokuyo's lidars write their error codes as millimetres.
            self.zeros += u64::from(metres == 0.0);
            Range::Unknown
        } else {
            Range::Distance(metres)
        }
    }

    /// The fraction of all their ranges that are 0, if 0 is likely to mean no return.
    pub fn suspect_zeros<'a>(all: impl Iterator<Item = &'a Self>) -> Option<f64> {
        let (zeros, readings, has_no_return) = all.fold((0, 0, false), |sum, one| {
            (sum.0 + one.zeros, sum.1 + one.readings, sum.2 || one.has_no_return)
        });
        let share = zeros as f64 / readings as f64;
        (!has_no_return && share >= MIN_ZERO_FRACTION).then_some(share)
    }
}
