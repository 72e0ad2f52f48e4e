//! Fuses the rules' answers for all rows of a tick into one answer for the policy.

use sidestep_fuzzy::{Estimate, Program};

use crate::bindings::{OutputBinding, Turning};
use crate::{Bindings, Controls, Query, Scale};

/// A value beyond this is rejected, like NaN. Sums of smaller ones stay finite.
pub(crate) const MAX_MAGNITUDE: f32 = 1e30;

impl OutputBinding {
    /// `cautious` chooses from the low and the high end of the interval, once scaled.
    #[inline]
    fn read(self, estimates: &[Estimate], cautious: fn([f32; 2]) -> f32) -> Option<f32> {
        let value = match estimates.get(self.output as usize) {
            None => self.scale.offset,
            Some(estimate) if !self.is_cautious => self.scale.apply(estimate.value),
            Some(estimate) => {
                let [one, other] = [estimate.left, estimate.right].map(|it| self.scale.apply(it));
                cautious(if other < one { [other, one] } else { [one, other] })
            }
        };
        (value.abs() < MAX_MAGNITUDE).then_some(value)
    }
}

/// The end that is further from 0. If neither is, the interval gives no side to turn to.
fn furthest([low, high]: [f32; 2]) -> f32 {
    match low + high {
        0.0 => 0.0,
        ..0.0 => low,
        _ => high,
    }
}

/// The value in the interval that is nearest to 0.
fn nearest([low, high]: [f32; 2]) -> f32 {
    match (low, high) {
        (_, ..0.0) => high,
        (..0.0, _) => 0.0,
        _ => low,
    }
}

/// The fused answers of all rows: the sum of the turns, and the minimum speed and pull.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fusion {
    /// The sum of the turns to the left, in the unit of the [`Controls`].
    pub turn: f32,
    /// The minimum speed, likewise.
    pub speed: f32,
    /// The minimum pull of the goal.
    pub pull: f32,
    /// How many rows were answered.
    pub answered: u8,
}

impl Fusion {
    /// Before any answer.
    pub fn empty(controls: &Controls) -> Self {
        let speed = if controls.speed_is_share { 1.0 } else { MAX_MAGNITUDE };
        Self { turn: 0.0, speed, pull: 1.0, answered: 0 }
    }

    /// The answers of `program` to `query`, a row at a time.
    pub fn of(program: &Program, controls: &Controls, query: &Query, scratch: &mut [f32]) -> Self {
        let mut estimates = [Estimate::default(); Bindings::MAX_OUTPUTS];
        let mut fusion = Self::empty(controls);
        let mut ceilings = [None; Bindings::MAX_OUTPUTS];
        query.each_row(|row| {
            // Only the minimum of these counts, so most rows need not work them out.
            for (binding, least) in [(controls.speed, fusion.speed), (controls.pull, fusion.pull)] {
                if binding.is_bound()
                    && binding.scale == Scale::SAME
                    && controls.turning != Turning::Wheels
                {
                    ceilings[binding.output as usize] = Some(least);
                }
            }
            let fired = program.evaluate_below(row, &ceilings, scratch, &mut estimates);
            fusion.add(controls, &estimates, fired);
        });
        fusion
    }

    /// The answers to a batch: for each row, all of its `estimates` and how many rules `fired`.
    pub fn of_batch(controls: &Controls, estimates: &[Estimate], fired: &[u32]) -> Self {
        let outputs = estimates.len().checked_div(fired.len()).unwrap_or(1);
        let mut fusion = Self::empty(controls);
        for (estimates, &fired) in estimates.chunks(outputs).zip(fired) {
            fusion.add(controls, estimates, fired);
        }
        fusion
    }

    /// Adds one row's answer, unless no rule fired or a steering output is NaN or too large.
    #[inline]
    pub fn add(&mut self, controls: &Controls, estimates: &[Estimate], fired: u32) {
        let read = |binding: OutputBinding| binding.read(estimates, nearest);
        let (1.., Some(mut turn), Some(mut speed), Some(pull), Some(go)) = (
            fired,
            controls.turn.read(estimates, furthest),
            read(controls.speed),
            read(controls.pull),
            read(controls.go),
        ) else {
            return;
        };
        if controls.turning == Turning::Wheels {
            (turn, speed) = (speed - turn, 0.5 * (turn + speed));
        }
        if go <= 0.0 || controls.speed_is_share && speed < 0.0 {
            speed = 0.0;
        }
        self.turn += turn;
        self.speed = self.speed.min(speed);
        self.pull = self.pull.min(pull.max(0.0));
        self.answered += 1;
    }
}
