//! Outputs whose terms' grades are in a table.
//!
//! Under min and max, few of many overlapping terms are visible. The compiler lists a run's layers
//! from the highest down, with each one's minimum and maximum grade. The minima give a floor under
//! the whole run, and only a layer that can rise above that floor has its samples read.

use core::ops::Range;

use super::Evaluation;
use super::lanes::Lanes;
use super::math::flushed;
use super::norms::{MAXIMUM, MINIMUM, join};
use super::sums::{LastRun, Sums};
use crate::program::{Output, RUN_SAMPLES, Run};

/// A grade for each sample of a run.
pub(super) type Grades<L> = [<L as Lanes>::F; RUN_SAMPLES];

impl<L: Lanes> Evaluation<'_, L> {
    /// Sets `grades` to the upper (0) or the lower (1) bound over `run`, for the `wanted` rows.
    #[inline(always)]
    pub(super) fn outline(
        &self,
        output: &Output,
        run: Run,
        bound: usize,
        wanted: L::Mask,
        grades: &mut Grades<L>,
    ) {
        let layers = if bound == 0 { run.lowers..run.layers } else { 0..run.lowers };
        self.lanes.out_of_line(
            #[inline(always)]
            move || self.aggregate(output, run, layers, wanted, &mut grades[..run.samples]),
        );
    }

    #[inline(always)]
    fn aggregate(
        &self,
        output: &Output,
        run: Run,
        mut layers: Range<usize>,
        wanted: L::Mask,
        grades: &mut [L::F],
    ) {
        let (lanes, &Output { implication, aggregation, .. }) = (self.lanes, output);
        let (extremes, rows) =
            self.program.table[run.numbers..].split_at(run.layers.div_ceil(2) * 4);
        let (extremes, rows) = (extremes.as_chunks::<2>().0, rows.as_chunks::<RUN_SAMPLES>().0);
        let (slots, mut floor) = (self.program.slots_of(run), lanes.splat(0.0));
        let has_floor = (implication, aggregation) == (MINIMUM, MAXIMUM);
        let number = f32::from_bits;
        if has_floor {
            for layer in layers.clone() {
                let [least, greatest] = extremes[layer].map(number);
                if !lanes.any(wanted & lanes.less(floor, lanes.splat(greatest))) {
                    layers.end = layer;
                    break;
                }
                floor = lanes
                    .max(floor, lanes.min(self.get(slots[layer] as usize), lanes.splat(least)));
            }
        }
        grades.fill(floor);
        for layer in layers {
            let level = self.get(slots[layer] as usize);
            let shows =
                lanes.less(floor, lanes.min(level, lanes.splat(number(extremes[layer][1]))));
            if !lanes.any(wanted & shows) {
                continue;
            }
            let samples = grades.iter_mut().zip(&rows[layer]);
            if has_floor {
                for (grade, &bits) in samples {
                    *grade = lanes.max(*grade, lanes.min(level, lanes.splat(number(bits))));
                }
            } else {
                for (grade, &bits) in samples {
                    let own =
                        flushed(lanes, join(lanes, implication, level, lanes.splat(number(bits))));
                    *grade = lanes.select(shows, join(lanes, aggregation, *grade, own), *grade);
                }
            }
        }
    }

    /// Stores each run's [gain](Self::gain), and returns the sums of the whole lower bound.
    #[inline(always)]
    pub(super) fn sum_samples(&mut self, output: &Output) -> Sums<L::F> {
        let (lanes, mut grades) = (self.lanes, [self.lanes.splat(0.0); RUN_SAMPLES]);
        let (mut lower, mut start) = (self.zero_sums(), 0.0);
        for (index, run) in output.runs.iter().enumerate() {
            let (run, mut bounds) = (Run::unpack(run), [self.zero_sums(); 2]);
            // A type-1 output has only its upper bound.
            for (bound, sums) in bounds.iter_mut().enumerate().take(1 + usize::from(run.lowers > 0))
            {
                self.outline(output, run, bound, lanes.all(), &mut grades);
                let mut place = 0.0;
                for &grade in &grades[..run.samples] {
                    (*sums, place) = (*sums + Sums::at(lanes.splat(place), grade), place + 1.0);
                }
            }
            self.set_gain(index, bounds[0] + bounds[1].scaled(lanes.splat(-1.0)));
            lower = lower + bounds[1].shifted(lanes.splat(start));
            start += run.samples as f32;
        }
        lower
    }

    /// The minimum centroid with a switch point in each row's last run, counted from its start.
    #[inline(always)]
    pub(super) fn walk_samples(&self, output: &Output, backward: bool, last: LastRun<L>) -> L::F {
        let (lanes, zero, mut sums) = (self.lanes, self.lanes.splat(0.0), last.before);
        let mut bounds = [[zero; RUN_SAMPLES]; 2];
        for step in last.steps {
            let mut walking = last.found & lanes.equal(last.step, lanes.splat(step as f32));
            if !lanes.any(walking) {
                continue;
            }
            let (_, run) = output.nth_run(step, backward);
            for (bound, grades) in bounds.iter_mut().enumerate() {
                self.outline(output, run, bound, walking, grades);
            }
            for taken in 0..run.samples {
                let sample = if backward { run.samples - 1 - taken } else { taken };
                let gain = lanes.select(walking, bounds[0][sample] - bounds[1][sample], zero);
                sums = sums + Sums::at(lanes.splat(taken as f32), gain);
                walking = walking & !lanes.less(sums.moment, sums.mass * (taken as f32 + 1.0));
            }
        }
        sums.centroid()
    }
}
