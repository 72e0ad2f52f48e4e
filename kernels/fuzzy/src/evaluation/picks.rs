//! The defuzzifiers that pick a sample: bisectors and maxima.
//!
//! Each makes two passes over the samples: one for their total and maximum, and one to pick.

use super::Evaluation;
use super::lanes::Lanes;
use super::sums::Sums;
use crate::NEAR;
use crate::program::codes::method;
use crate::program::{Output, RUN_SAMPLES, Run};

/// What a pass has seen so far.
struct Pick<L: Lanes> {
    /// The area so far, in whole runs and in this one. Summing them separately reduces rounding.
    area: [L::F; 2],
    top: L::F,
    /// The picked samples' count, and the sum of their positions.
    picked: Sums<L::F>,
    /// For a bisector, the area of those samples. For an extreme, the best score.
    measure: L::F,
    /// Whether more may be picked.
    is_open: L::Mask,
}

impl<L: Lanes> Evaluation<'_, L> {
    /// Returns which rows have a non-empty set, and the position that they pick, in samples.
    #[inline(always)]
    pub(super) fn pick(&self, output: &Output) -> (L::Mask, L::F) {
        let (lanes, zero) = (self.lanes, self.lanes.splat(0.0));
        let mut pick = Pick::<L> {
            area: [zero; 2],
            top: zero,
            picked: self.zero_sums(),
            measure: zero,
            is_open: lanes.all(),
        };
        let (mut bounds, mut total) = ([[zero; RUN_SAMPLES]; 2], zero);
        for is_picking in [false, true] {
            let mut place = 0.0;
            (total, pick.area) = (pick.area[0], [zero; 2]);
            for run in output.runs.iter().map(Run::unpack) {
                for (bound, grades) in bounds.iter_mut().enumerate() {
                    self.outline(output, run, bound, lanes.all(), grades);
                }
                for (&upper, &lower) in bounds[0].iter().zip(&bounds[1][..run.samples]) {
                    let grade = upper + lower;
                    pick.area[1] = pick.area[1] + grade;
                    pick.top = lanes.max(pick.top, grade);
                    if is_picking {
                        pick.consider(lanes, output, total, place, grade);
                    }
                    place += 1.0;
                }
                pick.area = [pick.area[0] + pick.area[1], zero];
            }
        }
        let place = match output.method {
            method::BISECTOR => pick.picked.mass,
            method::INTERPOLATED_BISECTOR => pick.picked.mass - 1.0 + pick.measure / total,
            _ => pick.picked.centroid(),
        };
        (lanes.less(zero, total), place)
    }
}

impl<L: Lanes> Pick<L> {
    #[inline(always)]
    fn consider(&mut self, lanes: L, output: &Output, total: L::F, place: f32, grade: L::F) {
        let (zero, one, near) = (lanes.splat(0.0), lanes.splat(1.0), NEAR as f32);
        let area = self.area[0] + self.area[1];
        let is_top = !lanes.less(grade, self.top * (1.0 - near));
        let is_first = lanes.equal(self.picked.mass, zero);
        let takes = match output.method {
            method::BISECTOR => lanes.less(area * 2.0, total * (1.0 - near)),
            method::INTERPOLATED_BISECTOR => {
                self.is_open = self.is_open & !lanes.less(total * (1.0 + near), area * 2.0 - grade);
                self.measure = lanes.select(self.is_open, area, self.measure);
                self.is_open
            }
            method::MIDDLE_OF_FIRST_MAXIMUM => {
                self.is_open = self.is_open & (is_top | is_first);
                self.is_open & is_top
            }
            method::EXTREME_MAXIMUM => {
                let [pivot, sign] = output.parameters();
                let score = lanes.splat((place - pivot).abs() * sign);
                // Of two that are equal but for rounding, the first wins.
                let takes = is_top & (is_first | lanes.less(score + 0.01, self.measure));
                self.measure = lanes.select(takes, score, self.measure);
                self.picked = self.picked.scaled(lanes.select(takes, zero, one));
                takes
            }
            _ => is_top,
        };
        self.picked = self.picked + Sums::at(lanes.splat(place), lanes.select(takes, one, zero));
    }
}
