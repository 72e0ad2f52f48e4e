//! The walk over an output whose terms' grades are in a table, a sample at a time.

use crate::centroid::Sums;
use crate::infer::Evaluation;
use crate::lanes::Lanes;
use crate::program::{Output, Run};

impl<L: Lanes> Evaluation<'_, L> {
    /// The grade of one bound at one sample of a run, from the run's layers `from` to `to`.
    #[inline(always)]
    fn grade_at(&self, run: Run, sample: usize, from: usize, to: usize) -> L::F {
        let (lanes, program) = (self.lanes, self.program);
        let row = &program.table[run.numbers + sample * run.layers..][from..to];
        let mut grade = lanes.splat(0.0);
        for (&bits, &slot) in row.iter().zip(&program.layers[run.first_layer + from..]) {
            let clipped = lanes.min(self.get(slot as usize), lanes.splat(f32::from_bits(bits)));
            grade = lanes.max(grade, clipped);
        }
        grade
    }

    /// The sums of the whole lower bound.
    #[inline(always)]
    pub fn sum_lower_samples(&self, output: &Output) -> Sums<L::F> {
        let (mut total, mut start) = (self.nothing(), 0.0);
        for run in output.runs {
            let run = Run::unpack(run);
            // Summing each run apart keeps the rounding of thousands of samples small.
            let mut sums = self.nothing();
            for sample in 0..run.samples {
                let grade = self.grade_at(run, sample, 0, run.lowers);
                sums = sums + Sums { mass: grade, moment: grade * (start + sample as f32) };
            }
            total = total + sums;
            start += run.samples as f32;
        }
        total
    }

    /// Returns which rows have any shape at all, and their least centroid.
    #[inline(always)]
    pub fn walk_samples(
        &self,
        output: &Output,
        backward: bool,
        mut total: Sums<L::F>,
    ) -> (L::Mask, L::F) {
        let lanes = self.lanes;
        let zero = lanes.splat(0.0);
        let mut walking = !lanes.less(zero, zero);
        let mut position = 0.0;
        for step in 0..output.runs.len() {
            let (_, run) = output.nth_run(step, backward);
            let mut sums = self.nothing();
            for step in 0..run.samples {
                let sample = if backward { run.samples - 1 - step } else { step };
                let gain = self.grade_at(run, sample, run.lowers, run.layers)
                    - self.grade_at(run, sample, 0, run.lowers);
                let gain = lanes.select(walking, gain, zero);
                sums = sums + Sums { mass: gain, moment: gain * position };
                position += 1.0;
                let after = total + sums;
                walking = walking & !lanes.less(after.moment, after.mass * position);
            }
            total = total + sums;
            if !lanes.any(walking) {
                break;
            }
        }
        (!walking, total.moment / total.mass)
    }
}
