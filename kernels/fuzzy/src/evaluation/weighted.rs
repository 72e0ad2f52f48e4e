//! Outputs whose terms are values: Sugeno's, Tsukamoto's, and the centres of sets.
//!
//! Linear consequents change their order from row to row, so nothing is sorted. Each Karnik-Mendel
//! step instead gives its upper weight to whatever lies before the centroid so far.

use super::Evaluation;
use super::lanes::Lanes;
use super::sums::{Ends, Sums};
use crate::NEAR;
use crate::program::codes::method;
use crate::program::{Output, Run};

impl<L: Lanes> Evaluation<'_, L> {
    #[inline(always)]
    pub(super) fn weigh(&self, output: &Output) -> Ends<L> {
        let (lanes, zero) = (self.lanes, self.lanes.splat(0.0));
        // Each consequent has the slot of its levels, and the slot of its two ends.
        let consequents = self.program.slots_of(Run::unpack(&output.runs[0])).as_chunks::<2>().0;
        let (mut upper, mut lower) = (self.zero_sums(), self.zero_sums());
        for &[level, value] in consequents {
            let middle = (self.get(value as usize) + self.get(value as usize + 1)) * 0.5;
            upper = upper + Sums::at(middle, self.get(level as usize));
            lower = lower + Sums::at(middle, self.get(level as usize + 1));
        }
        let mut ends = [(lower.moment + upper.moment) * 0.5; 2];
        if output.method == method::EXACT {
            for (side, sign) in [1.0, -1.0].into_iter().enumerate() {
                ends[side] = self.min_average(consequents, side, sign) * sign;
            }
        } else if output.method != method::WEIGHTED_SUM {
            ends = [self.blend(output, lower, upper, [0.0, 1.0]); 2];
        }
        (lanes.less(zero, upper.mass), ends)
    }

    /// The minimum weighted average of one `side` of the values, times `sign`.
    #[inline(always)]
    fn min_average(&self, consequents: &[[u32; 2]], side: usize, sign: f32) -> L::F {
        let lanes = self.lanes;
        let (mut least, mut switch) = (lanes.splat(f32::MAX), lanes.splat(f32::MAX));
        loop {
            let (mut sums, mut size) = (self.zero_sums(), lanes.splat(0.0));
            for &[level, value] in consequents {
                let (level, value) = (level as usize, self.get(value as usize + side) * sign);
                let weight =
                    lanes.select(lanes.less(value, switch), self.get(level), self.get(level + 1));
                let own = Sums::at(value, weight);
                (sums, size) = (sums + own, size + lanes.abs(own.moment));
            }
            least = lanes.select(lanes.less(sums.centroid(), least), sums.centroid(), least);
            // A value within rounding of the average counts as after it, or else a heavy one could
            // pin the average to itself.
            let next = least - size / sums.mass * NEAR as f32;
            let moved = lanes.less(next, switch);
            if !lanes.any(moved) {
                return least;
            }
            switch = lanes.select(moved, next, switch);
        }
    }
}
