//! The second half of inference: type reduction, from each term's level to an estimate.
//!
//! One end of the interval of centroids is the minimum centroid among sets that follow the upper
//! bound up to a switch point and the lower bound after it. Start from the lower bound and walk in
//! from that side, raising samples to the upper bound. Raising a sample lowers the centroid only
//! while it lies before it, so the walk ends where the two meet. The other end is the same walk
//! from the other side. Positions are counted in samples from where the walk starts.
//!
//! The walk takes a whole run at a time. `linear.rs` sums the runs of a piecewise-linear output and
//! finds the switch point in the last, and `tabulated.rs` does so for any other.

use super::Evaluation;
use super::lanes::Lanes;
use super::sums::{Ends, LastRun, Sums};
use crate::Estimate;
use crate::program::codes::{form, method};
use crate::program::{Output, Run};

impl<L: Lanes> Evaluation<'_, L> {
    /// The estimate of one output, once the rules have fired.
    #[inline(always)]
    pub fn reduce(&mut self, index: usize) -> Estimate<L::F> {
        let (lanes, output) = (self.lanes, Output::unpack(self.program, index));
        let (found, ends) = if output.form == form::LINEAR && output.method == method::EXACT {
            let lower = self.sum_pieces(&output);
            self.walk(&output, true, lower)
        } else {
            out_of_line!(this = self => this.reduce_otherwise(index))
        };
        let [_, _, _, min, max, _, _, default] = output.scale.map(f32::from_bits);
        let left = lanes.select(found, lanes.clamp(ends[0], min, max), lanes.splat(default));
        let right = lanes.select(found, lanes.clamp(ends[1], min, max), lanes.splat(default));
        Estimate { value: (left + right) * 0.5, left, right }
    }

    #[inline(always)]
    fn reduce_otherwise(&mut self, index: usize) -> Ends<L> {
        let (lanes, output) = (self.lanes, &Output::unpack(self.program, index));
        let [first, _, step, ..] = output.scale.map(f32::from_bits);
        let lower = match output.form {
            form::WEIGHTED => return self.weigh(output),
            _ if output.method > method::BMM => {
                let (found, place) = self.pick(output);
                return (found, [place * step + first; 2]);
            }
            form::LINEAR => self.sum_pieces(output),
            _ => self.sum_samples(output),
        };
        if output.method == method::EXACT {
            return self.walk(output, false, lower);
        }
        let (mut upper, mut start) = (lower, 0.0);
        for (index, run) in output.runs.iter().enumerate() {
            upper = upper + self.gain(index).shifted(lanes.splat(start));
            start += Run::unpack(run).samples as f32;
        }
        (
            lanes.less(lanes.splat(0.0), upper.mass),
            [self.blend(output, lower, upper, [first, step]); 2],
        )
    }

    /// The interval of centroids, from the sums of the `lower` bound and each run's gain.
    #[inline(always)]
    fn walk(&mut self, output: &Output, is_linear: bool, mut lower: Sums<L::F>) -> Ends<L> {
        let [first, last, step, ..] = output.scale.map(f32::from_bits);
        let (mut found, mut ends) = (self.lanes.all(), [lower.mass; 2]);
        for (side, (origin, step)) in [(first, step), (last, -step)].into_iter().enumerate() {
            let run = self.walk_runs(output, side == 1, lower);
            found = found & run.found;
            let centroid = run.start
                + match is_linear {
                    true => L::walk_pieces(self, output, side == 1, run),
                    false => self.walk_samples(output, side == 1, run),
                };
            ends[side] = centroid * step + origin;
            lower = lower.mirrored(self.lanes.splat(output.samples - 1.0));
        }
        (found, ends)
    }

    #[inline(always)]
    fn walk_runs(&self, output: &Output, backward: bool, mut total: Sums<L::F>) -> LastRun<L> {
        let (lanes, zero) = (self.lanes, self.lanes.splat(0.0));
        let mut last = LastRun::<L> {
            found: !lanes.all(),
            step: zero,
            steps: 0..0,
            start: zero,
            samples: zero,
            before: total,
            after: total,
        };
        let mut start = 0.0;
        for step in 0..output.runs.len() {
            let (index, run) = output.nth_run(step, backward);
            let (samples, gain) = (run.samples as f32, self.gain(index));
            let gain = if backward { gain.mirrored(lanes.splat(samples - 1.0)) } else { gain };
            let raised = total + gain.shifted(lanes.splat(start));
            let is_past = lanes.less(raised.moment, raised.mass * (start + samples));
            let ends_here = is_past & !last.found;
            if lanes.any(ends_here) {
                last.before = self.choose(ends_here, total, last.before);
                last.after = self.choose(ends_here, raised, last.after);
                last.step = lanes.select(ends_here, lanes.splat(step as f32), last.step);
                last.start = lanes.select(ends_here, lanes.splat(start), last.start);
                last.samples = lanes.select(ends_here, lanes.splat(samples), last.samples);
                last.steps = if lanes.any(last.found) { last.steps.start } else { step }..step + 1;
                last.found = last.found | is_past;
                if !lanes.any(!last.found) {
                    break;
                }
            }
            (total, start) = (raised, start + samples);
        }
        last.before = last.before.shifted(zero - last.start);
        last
    }
}
