//! Puts faults in scans that a model has not seen, and compares it with median filters.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::median::{MedianFilter, median};
use super::{Code, Fault, Monitor, Verdict};
use crate::dbn::error::Result;
use crate::dbn::{DbnError, Matrix, Model, Rows};

/// The sound scans before a fault.
const LEAD_SCANS: usize = 20;

/// How one way of finding faults did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Detection {
    /// The faults that it flagged while they lasted.
    pub found: usize,
    /// The median of the scans that it took over those.
    pub delay_scans: Option<f32>,
}

/// What came of one kind of fault, put once in each sensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    /// The model's detection.
    pub model: Detection,
    /// The baseline's.
    pub median: Detection,
    /// The mean absolute error of the model's estimate, through the whole of each fault.
    pub model_error_m: f32,
    /// That of the median over time.
    pub time_error_m: f32,
    /// That of the median over neighbours.
    pub neighbours_error_m: f32,
}

/// A model and its baseline, with some sound scans that are new to both.
pub struct Trial<'a> {
    model: &'a Model,
    code: &'a Code,
    filter: MedianFilter,
    unseen: &'a Matrix,
}

impl<'a> Trial<'a> {
    /// How many scans a fault lasts.
    pub const FAULT_SCANS: usize = 90;
    /// The standard deviation of what is added to a noisy sensor.
    pub const NOISE_M: f32 = 0.2;

    /// The model has learnt from the scans that it has `seen`.
    pub fn new(model: &'a Model, seen: &Matrix, unseen: &'a Matrix) -> Result<Self> {
        let code = Code::of(model, seen).and(Code::of(model, unseen))?;
        if unseen.count() < LEAD_SCANS + Self::FAULT_SCANS {
            return Err(DbnError::NoRanges);
        }
        Ok(Self { model, code, filter: MedianFilter::fit(seen, code.farthest_m), unseen })
    }

    /// How many of the sound readings the model flags, and how many the baseline does.
    pub fn false_flags(&self) -> Result<[usize; 2]> {
        let verdicts = self.verdicts(self.unseen)?.into_iter().flatten();
        let flags = (0..self.code.sensors).flat_map(|it| self.filter.flags(self.unseen, it));
        Ok([verdicts.filter(|it| it.fault.is_some()).count(), flags.filter(|&it| it).count()])
    }

    /// Gives each sensor in turn this fault, at a time that is drawn from `seed`.
    pub fn run(&self, fault: Fault, seed: u64) -> Result<Outcome> {
        let (rng, columns) = (&mut ChaCha8Rng::seed_from_u64(seed), self.code.sensors);
        let (mut delays, mut errors) = (<[Vec<f32>; 2]>::default(), <[Vec<f32>; 3]>::default());
        let length = LEAD_SCANS + Self::FAULT_SCANS;
        for sensor in 0..columns {
            let first = rng.random_range(0..=self.unseen.count() - length);
            let sound = &self.unseen.values[first * columns..][..length * columns];
            let mut scans = Matrix { columns, values: sound.into() };
            self.inject(fault, scans.values[sensor..].iter_mut().step_by(columns), rng);

            let own = self.verdicts(&scans)?.into_iter().map(|verdicts| verdicts[sensor]);
            let (flags, estimates) = own.map(|it| (it.fault.is_some(), it.estimate_m)).unzip();
            for (delays, flags) in delays.iter_mut().zip([flags, self.filter.flags(&scans, sensor)])
            {
                let first = flags[LEAD_SCANS..].iter().position(|&is_flagged| is_flagged);
                delays.extend(first.map(|index| index as f32 + 1.0));
            }
            let over_time = self.filter.over_time(&scans, sensor);
            let estimates = [estimates, over_time, self.filter.over_neighbours(&scans, sensor)];
            for (errors, estimates) in errors.iter_mut().zip(estimates) {
                let pairs = sound[sensor..].iter().step_by(columns).zip(estimates).skip(LEAD_SCANS);
                let gaps = pairs.map(|(&truth, it)| (self.bounded(truth) - self.bounded(it)).abs());
                errors.extend(gaps.filter(|gap| !gap.is_nan()));
            }
        }
        let [model, median] =
            delays.map(|it| Detection { found: it.len(), delay_scans: median(it) });
        let [model_error_m, time_error_m, neighbours_error_m] =
            errors.map(|errors| errors.iter().sum::<f32>() / errors.len() as f32);
        Ok(Outcome { model, median, model_error_m, time_error_m, neighbours_error_m })
    }

    /// Clear counts as the farthest range.
    fn bounded(&self, metres: f32) -> f32 {
        metres.clamp(0.0, self.code.farthest_m)
    }

    fn inject<'r>(
        &self,
        fault: Fault,
        readings: impl Iterator<Item = &'r mut f32>,
        rng: &mut ChaCha8Rng,
    ) {
        // To stick at clear would be to go blind, so a sensor sticks at its last distance.
        let mut last_m = self.code.farthest_m;
        for (index, metres) in readings.enumerate() {
            if index < LEAD_SCANS {
                last_m = if metres.is_finite() { *metres } else { last_m };
                continue;
            }
            let noise_m = Self::NOISE_M * rng.sample::<f32, _>(StandardNormal);
            *metres = match fault {
                Fault::Stuck => last_m,
                Fault::Dead => f32::NAN,
                Fault::Blind => f32::INFINITY,
                Fault::Noisy if metres.is_finite() => (*metres + noise_m).abs(),
                Fault::Noisy => *metres,
            };
        }
    }

    fn verdicts(&self, scans: &Matrix) -> Result<Vec<Vec<Verdict>>> {
        let mut monitor = Monitor::new(self.model)?;
        Ok((0..scans.count()).map(|index| monitor.handle_scan(scans.row(index))).collect())
    }
}
