//! Classifies a driver's raw ranges by REP 117, and allows for drivers that depart from it.

use sidestep_types::{Range, Sensor};

/// An obstacle within this fraction of the maximum range cannot be out of range by the next scan.
const NEAR_FRACTION: f32 = 0.95;
/// For this long after such a hit, an empty scan counts as a dropout.
const DROPOUT_WINDOW_S: f64 = 1.0;
/// If this fraction of the ranges is 0 and none is clear, the driver may write 0 for no return.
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
        match sensor {
            Sensor::Lidar(it) => Self { min_m: it.min_range_m, max_m: it.max_range_m },
            Sensor::Sonars(it) => Self { min_m: it.min_range_m, max_m: it.max_range_m },
            _ => Self::UNLIMITED,
        }
    }
}

/// A range as REP 117 writes it: NaN is no reading, +∞ is clear and -∞ is too close.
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
    /// When a scan last had a hit well within range.
    hit_s: Option<f64>,
    /// How many scans were suddenly empty.
    pub dropouts: u64,
    readings: u64,
    zeros: u64,
    has_clear: bool,
}

impl RangeClassifier {
    /// `no_return_m` is the driver's own value for no return, if it has one.
    pub fn new(no_return_m: Option<f32>) -> Self {
        Self { no_return_m, ..Self::default() }
    }

    /// Classifies one raw range.
    #[inline]
    pub fn range(&mut self, metres: f32, RangeLimits { min_m, max_m }: RangeLimits) -> Range {
        self.readings += 1;
        // Some drivers leave the limits at 0, or NaN.
        let is_beyond = metres == f32::INFINITY || metres >= max_m && max_m > min_m.max(0.0);
        if is_beyond || Some(metres) == self.no_return_m {
            self.has_clear = true;
            Range::Clear
        } else if metres == f32::NEG_INFINITY {
            Range::TooClose
        } else if metres.is_nan() || metres <= 0.0 || metres < min_m {
            // Hokuyo's lidars write their error codes as millimetres.
            self.zeros += u64::from(metres == 0.0);
            Range::Unknown
        } else {
            Range::Distance(metres)
        }
    }

    /// Classifies a scan into `ranges`. A suddenly empty scan is a dropout, and becomes unknown.
    pub fn scan(
        &mut self,
        time_s: f64,
        metres: &[f32],
        reach: RangeLimits,
        ranges: &mut Vec<Range>,
    ) {
        ranges.clear();
        ranges.extend(metres.iter().map(|&metres| self.range(metres, reach)));
        let is_near = |range: &Range| match *range {
            Range::Distance(metres) => metres < NEAR_FRACTION * reach.max_m,
            other => other == Range::TooClose,
        };
        if ranges.iter().any(is_near) {
            self.hit_s = Some(time_s);
        } else if self.hit_s.is_some_and(|hit_s| (time_s - hit_s).abs() <= DROPOUT_WINDOW_S)
            && ranges.contains(&Range::Clear)
            && ranges.iter().all(|range| matches!(range, Range::Clear | Range::Unknown))
        {
            ranges.fill(Range::Unknown);
            self.dropouts += 1;
        }
    }

    /// The fraction of all their ranges that are 0, if 0 is likely to mean no return.
    pub fn suspect_zeros<'a>(all: impl Iterator<Item = &'a Self>) -> Option<f64> {
        let (zeros, readings, has_clear) = all.fold((0, 0, false), |sum, one| {
            (sum.0 + one.zeros, sum.1 + one.readings, sum.2 || one.has_clear)
        });
        let share = zeros as f64 / readings as f64;
        (!has_clear && share >= MIN_ZERO_FRACTION).then_some(share)
    }
}
