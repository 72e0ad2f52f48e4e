//! Weighs the evidence that each sensor is faulty, one scan at a time.
//!
//! Each kind of fault has Page's CUSUM test, of the odds of a reading under that fault against
//! those that the model gives it. A verdict depends on no later scan.

use super::Code;
use super::belief::{Belief, Expectation};
use super::code::{CHANGES, CLEAR, Symbol, UNKNOWN};
use crate::error::Result;
use crate::{DbnError, Model};

/// The chance of each change, for a noisy sensor.
const NOISY_CHANGES: [f32; CHANGES] = [0.01, 0.03, 0.08, 0.23, 0.35, 0.3];
/// No reading is taken to be less likely than this, so that none decides alone.
const LEAST_CHANCE: f32 = 0.01;
/// A threshold is this far above the most evidence in the scans that the model has learnt from.
pub(super) const MARGIN: f32 = 1.5;
/// Evidence stops at this multiple of its threshold, so that a mended sensor is soon trusted again.
const MOST_EVIDENCE: f32 = 1.5;

/// How a sensor fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It repeats one range.
    Stuck,
    /// It gives no reading.
    Dead,
    /// It finds all clear, where there should be an echo.
    Blind,
    /// Its range changes more than it should.
    Noisy,
}

impl Fault {
    /// Every one.
    pub const ALL: [Self; 4] = [Self::Stuck, Self::Dead, Self::Blind, Self::Noisy];
    /// No threshold is lower, even for a fault of which the training had no sign.
    pub(super) const LEAST_EVIDENCE: f32 = 12.0;

    /// The word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stuck => "stuck",
            Self::Dead => "dead",
            Self::Blind => "blind",
            Self::Noisy => "noisy",
        }
    }

    /// The logarithm of the odds that `symbol` gives for it.
    fn evidence(self, symbol: Symbol, belief: &Belief) -> f32 {
        let of_level = belief.of_level(symbol.level).max(f32::MIN_POSITIVE);
        let of_change = belief.of(symbol) / of_level;
        let (if_faulty, if_sound) = match (self, symbol.level) {
            (Self::Dead, level) => (f32::from(level == UNKNOWN), of_level),
            (Self::Blind, level) => (f32::from(level == CLEAR), of_level),
            (Self::Stuck, level) => (f32::from(level < CLEAR && symbol.change == 0), of_change),
            (Self::Noisy, _) => (NOISY_CHANGES[symbol.change], of_change),
        };
        (if_faulty / if_sound.max(LEAST_CHANCE)).ln()
    }
}

/// What is made of one reading.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    /// What is wrong with its sensor, if anything.
    pub fault: Option<Fault>,
    /// The median of what the other sensors suggest that it should be.
    pub estimate_m: f32,
}

struct Sensor {
    last_m: f32,
    evidence: [f32; Fault::ALL.len()],
    /// What was expected of it in the last scan, if it was faulty then.
    stand_in: Option<Belief>,
}

/// Watches one robot's scans.
pub struct Monitor<'a> {
    code: Code,
    expectation: Expectation<'a>,
    sensors: Vec<Sensor>,
}

impl<'a> Monitor<'a> {
    /// It has seen no scan yet.
    pub fn new(model: &'a Model) -> Result<Self> {
        model.check()?;
        let code = model.sensors.clone().ok_or(DbnError::NoSensors)?;
        let sensor = |_| Sensor { last_m: f32::NAN, evidence: Default::default(), stand_in: None };
        let sensors = (0..code.sensors).map(sensor).collect();
        Ok(Self { code, expectation: Expectation::new(&model.layers[0]), sensors })
    }

    /// Judges the next scan, which has a reading for each of the model's sensors.
    pub fn handle_scan(&mut self, scan: &[f32]) -> Vec<Verdict> {
        let Self { code, sensors, .. } = self;
        assert_eq!(scan.len(), sensors.len(), "`Code::of` checks the scans");
        let symbol = |(sensor, &metres): (&mut Sensor, &f32)| {
            code.symbol(std::mem::replace(&mut sensor.last_m, metres), metres)
        };
        let symbols: Vec<Symbol> = sensors.iter_mut().zip(scan).map(symbol).collect();
        // A faulty sensor must not mislead the judging of the others.
        let known = |(sensor, &symbol): (&mut Sensor, &Symbol)| {
            sensor.stand_in.take().unwrap_or_else(|| Belief::certain(symbol))
        };
        let known: Vec<Belief> = sensors.iter_mut().zip(&symbols).map(known).collect();
        let judge = |((sensor, symbol), belief): ((&mut Sensor, Symbol), Belief)| {
            let fault = sensor.weigh(symbol, &belief, code);
            let estimate_m = code.metres(belief.median());
            sensor.stand_in = fault.map(|_| belief);
            Verdict { fault, estimate_m }
        };
        sensors.iter_mut().zip(symbols).zip(self.expectation.of_each(&known)).map(judge).collect()
    }

    /// Thresholds that these sound scans stay well below.
    pub(super) fn calibrate<'s>(
        &mut self,
        scans: impl Iterator<Item = &'s [f32]>,
    ) -> [f32; Fault::ALL.len()] {
        self.code.thresholds.fill(f32::INFINITY);
        let mut thresholds = Fault::ALL.map(|_| Fault::LEAST_EVIDENCE);
        for scan in scans {
            self.handle_scan(scan);
            for sensor in &self.sensors {
                for (threshold, evidence) in thresholds.iter_mut().zip(sensor.evidence) {
                    *threshold = threshold.max(MARGIN * evidence);
                }
            }
        }
        thresholds
    }
}

impl Sensor {
    /// Adds what a reading shows, and returns the first fault that has enough evidence.
    fn weigh(&mut self, symbol: Symbol, belief: &Belief, code: &Code) -> Option<Fault> {
        let mut found = None;
        for ((fault, sum), threshold) in
            Fault::ALL.into_iter().zip(&mut self.evidence).zip(code.thresholds)
        {
            *sum = (*sum + fault.evidence(symbol, belief)).max(0.0).min(MOST_EVIDENCE * threshold);
            found = found.or((*sum >= threshold).then_some(fault));
        }
        found
    }
}
