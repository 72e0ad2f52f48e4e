//! Weighs the evidence that each sensor is faulty, one scan at a time.
//!
//! Each kind of fault has Page's CUSUM test of its [signs](super::signs). A verdict depends on no
//! later scan.

use super::Code;
use super::belief::{Belief, Expectation};
use super::code::Symbol;
use super::median::median;
use super::signs::{Recent, Signs};
use crate::dbn::error::Result;
use crate::dbn::{DbnError, Model};

/// A threshold is this far above the most evidence in the scans that the model has learnt from.
pub(super) const MARGIN: f32 = 1.5;
/// The model knows a place if it foresees the ranges there to within this factor.
const FAMILIAR: f32 = 1.2;
/// Evidence stops at this multiple of its threshold, so that a mended sensor is soon trusted again.
const MAX_EVIDENCE: f32 = 1.5;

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
    pub(super) const MIN_EVIDENCE: f32 = 12.0;

    /// The word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stuck => "stuck",
            Self::Dead => "dead",
            Self::Blind => "blind",
            Self::Noisy => "noisy",
        }
    }
}

/// What is made of one reading.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    /// What is wrong with its sensor, if anything.
    pub fault: Option<Fault>,
    /// What it should be. That is what the model expects, but in a place that it does not know, the
    /// median of that and the neighbours' readings. For a noisy sensor it is that of its last ones.
    pub estimate_m: f32,
}

struct Sensor {
    recent: Recent,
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
        let sensor =
            |_| Sensor { recent: Recent::NONE, evidence: Default::default(), stand_in: None };
        let sensors = (0..code.sensors).map(sensor).collect();
        Ok(Self { code, expectation: Expectation::new(&model.layers[0]), sensors })
    }

    /// Judges the next scan, which has a reading for each of the model's sensors.
    pub fn handle_scan(&mut self, scan: &[f32]) -> Vec<Verdict> {
        let Self { code, sensors, .. } = self;
        assert_eq!(scan.len(), sensors.len(), "`Code::of` checks the scans");
        let symbol = |(sensor, &metres): (&mut Sensor, &f32)| {
            sensor.recent.push(metres);
            code.symbol(sensor.recent.0[1], metres)
        };
        let symbols: Vec<Symbol> = sensors.iter_mut().zip(scan).map(symbol).collect();
        // A faulty sensor must not mislead the judging of the others.
        let sound: Vec<_> =
            sensors.iter().map(|it| it.stand_in.is_none().then_some(it.recent)).collect();
        let known = |(sensor, &symbol): (&mut Sensor, &Symbol)| {
            sensor.stand_in.take().unwrap_or_else(|| Belief::certain(symbol))
        };
        let known: Vec<Belief> = sensors.iter_mut().zip(&symbols).map(known).collect();
        let beliefs = self.expectation.of_each(&known);
        let expected_m: Vec<f32> = beliefs.iter().map(|it| code.metres(it.median())).collect();
        let judge = |(at, (sensor, belief)): (usize, (&mut Sensor, Belief))| {
            let sides = [1, sound.len() - 1].map(|step| (at + step) % sound.len());
            let (own, neighbours) = (sensor.recent, sides.map(|side| sound[side]));
            let (symbol, jitter_m, farthest_m) = (symbols[at], code.jitter_m, code.farthest_m);
            let signs = Signs { own, neighbours, symbol, belief: &belief, jitter_m, farthest_m };
            let fault = sensor.weigh(&signs, code);
            let is_foreseen = |side: usize| {
                let (expected_m, metres) = (expected_m[side], scan[side]);
                sound[side].is_none() || expected_m.max(metres) <= FAMILIAR * expected_m.min(metres)
            };
            let mut votes = match fault {
                Some(Fault::Noisy) => own.last_five().into(),
                _ if sides.into_iter().all(is_foreseen) => Vec::new(),
                _ => {
                    neighbours.iter().flatten().map(|it| it.0[0]).chain([expected_m[at]]).collect()
                }
            };
            votes.retain(|metres| !metres.is_nan());
            let estimate_m = median(votes).unwrap_or(expected_m[at]);
            sensor.stand_in = fault.map(|_| belief);
            Verdict { fault, estimate_m }
        };
        sensors.iter_mut().zip(beliefs).enumerate().map(judge).collect()
    }

    /// Thresholds that these sound scans stay well below.
    pub(super) fn calibrate<'s>(
        &mut self,
        scans: impl Iterator<Item = &'s [f32]>,
    ) -> [f32; Fault::ALL.len()] {
        self.code.thresholds.fill(f32::INFINITY);
        let mut thresholds = Fault::ALL.map(|_| Fault::MIN_EVIDENCE);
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
    fn weigh(&mut self, signs: &Signs, code: &Code) -> Option<Fault> {
        let mut found = None;
        for ((fault, sum), threshold) in
            Fault::ALL.into_iter().zip(&mut self.evidence).zip(code.thresholds)
        {
            *sum = (*sum + signs.evidence(fault)).max(0.0).min(MAX_EVIDENCE * threshold);
            found = found.or((*sum >= threshold).then_some(fault));
        }
        found
    }
}
