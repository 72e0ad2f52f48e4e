//! Classifies a driver's raw ranges by REP 117, and allows for drivers that depart from it.

use std::fmt;

use sidestep_types::{Range, Sensor};

/// If this share of the ranges is 0, or NaN, and none is no return, the driver may write that for it.
const MIN_SUSPECT_SHARE: f64 = 0.01;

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
    nans: u64,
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
        let is_declared = |it: f32| it == metres || it.is_nan() && metres.is_nan();
        if is_beyond || self.no_return_m.is_some_and(is_declared) {
            self.has_no_return = true;
            Range::NoReturn
        } else if metres == f32::NEG_INFINITY {
            Range::TooClose
        } else if metres.is_nan() || metres <= 0.0 || metres < reach.min_m {
            // Hokuyo's lidars write their error codes as millimetres.
            self.zeros += u64::from(metres == 0.0);
            self.nans += u64::from(metres.is_nan());
            Range::Unknown
        } else {
            Range::Distance(metres)
        }
    }

    /// The value that their driver is likely to write for no return, if it has not been declared.
    pub fn suspect<'a>(all: impl Iterator<Item = &'a Self> + Clone) -> Option<SuspectNoReturn> {
        let sum = |count: fn(&Self) -> u64| all.clone().map(count).sum::<u64>() as f64;
        let (zeros, nans) = (sum(|it| it.zeros), sum(|it| it.nans));
        let share = zeros.max(nans) / sum(|it| it.readings);
        let value = if zeros >= nans { "0" } else { "NaN" };
        (!all.clone().any(|it| it.has_no_return) && share >= MIN_SUSPECT_SHARE)
            .then_some(SuspectNoReturn { value, share })
    }
}

/// A value that is taken as no reading, but may be the driver's for no return.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SuspectNoReturn {
    value: &'static str,
    share: f64,
}

impl fmt::Display for SuspectNoReturn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { value, share } = self;
        write!(
            f,
            "{:.0}% of the ranges are {value}, which is taken as no reading. If it means nothing in \
             reach, pass --no-return {value}",
            100.0 * share
        )
    }
}
