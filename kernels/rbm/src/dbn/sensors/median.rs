//! The baseline: median filters, over time and over neighbouring sensors.
//!
//! A median filter alone passes a sensor that never changes, so this also counts repeats, as
//! whoever wrote one would. Its thresholds are set from sound scans just as the model's are.

use super::Fault;
use super::code::is_repeat;
use super::monitor::MARGIN;
use crate::dbn::{Matrix, Rows};

/// The scans of the filter over time.
const WINDOW: usize = 5;
/// The scans over which the gaps from that filter are judged.
const NOISE_WINDOW: usize = 15;
/// The sensors on each side, in the filter over neighbours.
const NEIGHBOURS: usize = 1;
/// It takes this many repeats to flag a fault of which the sound scans had no sign.
const MIN_REPEATS: f32 = 3.0;

pub(super) struct MedianFilter {
    /// The range that stands for clear.
    farthest_m: f32,
    thresholds: [f32; Fault::ALL.len()],
}

impl MedianFilter {
    pub fn fit(sound: &Matrix, farthest_m: f32) -> Self {
        let least = |fault| if fault == Fault::Noisy { 0.0 } else { MIN_REPEATS };
        let mut filter = Self { farthest_m, thresholds: Fault::ALL.map(least) };
        for sensor in 0..sound.columns {
            for signs in filter.signs(&column(sound, sensor)) {
                for (threshold, sign) in filter.thresholds.iter_mut().zip(signs) {
                    *threshold = threshold.max(MARGIN * sign);
                }
            }
        }
        filter
    }

    /// Whether `sensor` is flagged in each scan.
    pub fn flags(&self, scans: &Matrix, sensor: usize) -> Vec<bool> {
        let is_flagged =
            |signs: [f32; _]| signs.into_iter().zip(self.thresholds).any(|(a, b)| a >= b);
        self.signs(&column(scans, sensor)).into_iter().map(is_flagged).collect()
    }

    /// For each scan, the median of the sensor's last few readings that there have been.
    pub fn over_time(&self, scans: &Matrix, sensor: usize) -> Vec<f32> {
        self.smoothed(&column(scans, sensor))
    }

    /// For each scan, the median of the sensor's neighbours round the ring.
    pub fn over_neighbours(&self, scans: &Matrix, sensor: usize) -> Vec<f32> {
        let count = scans.columns;
        let sides = || (1..=NEIGHBOURS).flat_map(|step| [step, count - step % count]);
        let of_scan = |scan: &[f32]| self.median(sides().map(|step| scan[(sensor + step) % count]));
        (0..scans.count()).map(|index| of_scan(scans.row(index))).collect()
    }

    fn smoothed(&self, readings: &[f32]) -> Vec<f32> {
        let known = |end: usize| readings[..=end].iter().rev().copied().filter(|it| !it.is_nan());
        (0..readings.len()).map(|end| self.median(known(end).take(WINDOW))).collect()
    }

    /// For each reading, how much there is to be said for each fault.
    fn signs(&self, readings: &[f32]) -> Vec<[f32; Fault::ALL.len()]> {
        let gap =
            |(metres, smooth): (&f32, f32)| (metres.clamp(0.0, self.farthest_m) - smooth).abs();
        let gaps: Vec<f32> = readings.iter().zip(self.smoothed(readings)).map(gap).collect();
        let mut repeats = 0.0;
        let signs = |(index, &metres): (usize, &f32)| {
            let is_same = index > 0 && is_repeat(readings[index - 1], metres);
            repeats = if is_same { repeats + 1.0 } else { 1.0 };
            let recent = index.checked_sub(NOISE_WINDOW).map(|before| &gaps[before + 1..=index]);
            Fault::ALL.map(|fault| match fault {
                Fault::Stuck if metres.is_finite() => repeats,
                Fault::Dead if metres.is_nan() => repeats,
                Fault::Blind if metres == f32::INFINITY => repeats,
                Fault::Noisy => recent.map_or(0.0, |gaps| self.median(gaps.iter().copied())),
                _ => 0.0,
            })
        };
        readings.iter().enumerate().map(signs).collect()
    }

    /// With no reading to go by, it is 0.
    fn median(&self, ranges: impl Iterator<Item = f32>) -> f32 {
        let known = ranges.filter(|metres| !metres.is_nan());
        median(known.map(|metres| metres.clamp(0.0, self.farthest_m)).collect()).unwrap_or(0.0)
    }
}

pub(super) fn median(mut values: Vec<f32>) -> Option<f32> {
    values.sort_unstable_by(f32::total_cmp);
    Some(values.get(values.len() / 2)?.midpoint(values[(values.len() - 1) / 2]))
}

fn column(scans: &Matrix, sensor: usize) -> Vec<f32> {
    scans.values[sensor..].iter().step_by(scans.columns).copied().collect()
}
