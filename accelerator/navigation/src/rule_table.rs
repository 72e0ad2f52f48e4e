//! The rules' answer for one fixed obstacle, tabulated by its bearing and its gap.
//!
//! A rollout looks answers up, so its cost does not depend on the rules. `rule_table.cuh` is the twin
//! of the look-up.

use std::f32::consts::{PI, TAU};

use fearless_simd::prelude::*;
use sidestep_fuzzy::{Answers, Backend, DeviceError, Engine, RuleBase};
use sidestep_steer::{Bindings, Fusion, Gauge, Query};

use crate::lanes::{Floats, Ints, Mask, bin, gather};

/// The bins of bearing, all the way round, and of gap. Those of gap are evenly spaced in its square
/// root, and the last is for a clear sector.
pub(crate) const BEARINGS: usize = 64;
pub(crate) const GAPS: usize = 32;
/// From its lowest bits, an entry holds the speed and the pull in a byte each, and then the turn, in
/// this many parts of a radian.
pub(crate) const TURN_PARTS: f32 = 4096.0;
/// The entry for no obstacle: full speed and pull, and no turn.
const NO_ANSWER: i32 = 0xffff;

pub(crate) struct RuleTable {
    pub entries: Box<[u32; BEARINGS * GAPS]>,
    /// The largest gap that the rules distinguish from a clear sector.
    pub reach_m: f32,
}

/// The fused answers for some obstacles: the sum of the turns, and the minimum speed and pull.
#[derive(Clone, Copy)]
pub(crate) struct Advice<S: Simd> {
    pub turn_rad: Floats<S>,
    pub speed: Floats<S>,
    pub pull: Floats<S>,
}

impl<S: Simd> Advice<S> {
    /// Before any answer.
    #[inline(always)]
    pub fn none(simd: S) -> Self {
        let one = Floats::splat(simd, 1.0);
        Self { turn_rad: Floats::splat(simd, 0.0), speed: one, pull: one }
    }
}

impl RuleTable {
    /// Evaluates `rules` on `backend`. `bindings` must match them, and see only a sector.
    pub fn new(
        rules: &RuleBase,
        bindings: &Bindings,
        backend: Backend,
    ) -> Result<Self, DeviceError> {
        let compiled = rules.compile();
        let program = &compiled.program();
        let [direction, range] =
            Gauge::of_sectors(program, bindings).expect("the caller has checked the bindings");
        let [_, reach_m] = range.span();
        let bearing_rad = |at: usize| ((at / GAPS) as f32 + 0.5) * (TAU / BEARINGS as f32) - PI;
        let (mut rows, mut answers) = (Vec::new(), Answers::default());
        for at in 0..BEARINGS * GAPS {
            let root = ((at % GAPS) as f32 + 0.5) / (GAPS - 1) as f32;
            Query::of_fixed(program, bindings, bearing_rad(at), reach_m * root * root)
                .each_row(|row| rows.extend_from_slice(row));
        }
        Engine::new(rules, backend)?.evaluate(&rows, &mut answers)?;

        let (controls, outputs) = (bindings.controls(), bindings.outputs().len());
        let answer = |at: usize| {
            let mut fusion = Fusion::empty(controls);
            if direction.covers(bearing_rad(at)) {
                fusion.add(controls, &answers.estimates[at * outputs..], answers.fired[at]);
            }
            fusion
        };
        let entry = |at: usize| {
            // A policy also adds up the turns of all clear sectors, and those cancel.
            let (Fusion { turn, speed, pull, .. }, clear) = (answer(at), answer(at | (GAPS - 1)));
            let [speed, pull] = [speed, pull].map(|share| (255.0 * share).round() as u8);
            let [low, high] = ((TURN_PARTS * (turn - clear.turn)).round() as i16).to_le_bytes();
            u32::from_le_bytes([speed, pull, low, high])
        };
        Ok(Self { entries: Box::new(std::array::from_fn(entry)), reach_m })
    }

    /// Adds to `advice` the answer for an obstacle, in the lanes that have one.
    #[inline(always)]
    pub fn ask<S: Simd>(
        &self,
        advice: &mut Advice<S>,
        [bearing_rad, gap_m]: [Floats<S>; 2],
        has_one: Mask<S>,
    ) {
        let root = (gap_m.max(0.0) * (1.0 / self.reach_m)).sqrt();
        let gaps = bin(root * (GAPS - 1) as f32, GAPS);
        let bearings = bin((bearing_rad + PI) * (BEARINGS as f32 / TAU), BEARINGS);
        let entries = gather(&self.entries, bearings * GAPS as i32 + gaps);
        let entries = has_one.select(entries, Ints::splat(entries.simd, NO_ANSWER));
        advice.turn_rad += (entries >> 16).to_float::<Floats<S>>() * (1.0 / TURN_PARTS);
        advice.speed = advice.speed.min((entries & 255).to_float::<Floats<S>>() * (1.0 / 255.0));
        advice.pull = advice.pull.min((entries >> 8 & 255).to_float::<Floats<S>>() * (1.0 / 255.0));
    }
}

#[cfg(test)]
mod tests {
    use sidestep_formats::{SteeringRules, read_rules};

    use super::*;

    #[test]
    fn rows_for_movers_change_no_entry() {
        let [plain, dodging] = ["untuned", "dodging"].map(|name| {
            let rules = SteeringRules::new(read_rules(name.as_ref()).unwrap()).unwrap();
            let (rules, bindings) = rules.parts();
            RuleTable::new(rules, bindings, Backend::Cpu).unwrap().entries
        });
        assert!(plain == dodging && plain.iter().any(|entry| entry >> 16 != 0));
    }
}
