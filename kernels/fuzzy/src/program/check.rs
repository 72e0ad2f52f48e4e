//! Validates an untrusted program, so that it is safe to run.

use super::codes::{form, method, shape, step};
use super::{Input, MAX_SAMPLES, Output, PIECE_WORDS, Program, RUN_SAMPLES, Run};
use crate::{Hedge, SNorm};

fn fits(start: impl TryInto<u64>, length: u64, room: usize) -> bool {
    start.try_into().is_ok_and(|start| start + length <= room as u64)
}

fn is_norm(code: u32) -> bool {
    code <= SNorm::Sum as u32
}

impl Program<'_> {
    pub(super) fn is_consistent(&self) -> bool {
        let is_finite = |&bits: &u32| f32::from_bits(bits).is_finite();
        let [ranges, limits] = [self.ranges, self.limits].map(<[_]>::as_flattened);
        let numbers = [self.shapes.as_flattened(), self.table, ranges, limits];
        let inputs = || self.inputs.iter().map(Input::unpack);
        let ends = self.rules.as_flattened();
        // These bounds keep every sum of counts within a 32-bit `usize`.
        self.max.iter().chain([&self.levels]).all(|&count| count < 1 << 26)
            && !self.inputs.is_empty()
            && !self.outputs.is_empty()
            && numbers.iter().all(|section| section.iter().all(is_finite))
            // The last is the default, which may be NaN.
            && self.scales.iter().all(|scale| scale[..7].iter().all(is_finite))
            && inputs().map(|input| input.terms as u64).sum::<u64>() == self.kinds.len() as u64
            && inputs().all(|input| input.spread < Some(self.inputs.len()))
            && ends.is_sorted()
            && ends.last().map_or(0, |&end| end as usize) == self.links.len()
            && self.links.iter().all(|&term| (term as usize) < self.grade_slots() / 2)
            && self.shapes.iter().enumerate().all(|(index, words)| self.is_shape(index, words))
            && self.steps.iter().all(|&words| self.is_step(words))
            && (0..self.outputs.len()).all(|index| self.is_output(index))
    }

    fn is_shape(&self, index: usize, &[first, count, ..]: &[u32; 8]) -> bool {
        match self.kinds[index / 2] >> (16 * (index % 2)) & 0xffff {
            shape::POINTS => fits(first, 4 * u64::from(count), self.table.len()),
            kind => kind < shape::POINTS,
        }
    }

    fn is_step(&self, [code, operand]: [u32; 2]) -> bool {
        let (detail, is_pair) = (code >> 8, fits(operand, 2, self.grade_slots()));
        match code & 0xff {
            step::LOAD | step::STORE => is_pair,
            step::JOIN | step::FOLD => is_pair && is_norm(detail),
            step::HEDGE => detail <= Hedge::Seldom as u32,
            step::SET | step::WEIGH | step::FIRE => f32::from_bits(operand).is_finite(),
            step::SUM => {
                detail as usize <= self.inputs.len()
                    && fits(operand, 2 * u64::from(detail + 1), self.table.len())
            }
            step::INVERT => fits(operand, 5, self.table.len()),
            _ => false,
        }
    }

    fn is_output(&self, index: usize) -> bool {
        let [samples, depth, first_run, runs, first_blend, blends, ..] = self.outputs[index];
        if !fits(first_run, runs.into(), self.runs.len())
            || !fits(first_blend, blends.into(), self.blends.len())
        {
            return false;
        }
        let output = Output::unpack(self, index);
        let runs = output.runs.iter().map(Run::unpack);
        // A slot is read only after it has been written.
        let is_blend = |(slot, blend): (usize, &[u32; 3])| (blend[0].max(blend[1]) as usize) < slot;
        let is_run = |run: Run| {
            let (layers, grades) = (run.layers as u64, self.grade_slots());
            let (suits, words, slots) = match output.form {
                form::LINEAR => (
                    output.method <= method::BMM && layers <= depth.into(),
                    layers * PIECE_WORDS as u64,
                    grades + output.blends.len(),
                ),
                form::TABULATED => (
                    output.method != method::WEIGHTED_SUM && run.samples <= RUN_SAMPLES,
                    layers.div_ceil(2) * 4 + layers * RUN_SAMPLES as u64,
                    grades,
                ),
                _ => (output.method <= method::WEIGHTED_SUM, 0, grades.saturating_sub(1)),
            };
            suits
                && run.lowers <= run.layers
                && fits(run.numbers, words, self.table.len())
                && fits(run.first_layer, layers, self.layers.len())
                && self.slots_of(run).iter().all(|&slot| (slot as usize) < slots)
        };
        output.form <= form::WEIGHTED
            && output.method <= method::EXTREME_MAXIMUM
            && is_norm(output.implication)
            && is_norm(output.aggregation)
            && (1..=MAX_SAMPLES).contains(&samples)
            && runs.clone().map(|run| run.samples as u64).sum::<u64>() == samples.into()
            && runs.into_iter().all(is_run)
            && (self.grade_slots()..).zip(output.blends).all(is_blend)
    }
}
