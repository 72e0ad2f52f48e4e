//! Rules that are not plain, and the values of weighted outputs, as a list of steps.

use super::Evaluation;
use super::lanes::Lanes;
use super::math::{flushed, log2};
use super::norms::{hedged, join, seldom};
use crate::program::codes::{shape, step};

impl<L: Lanes> Evaluation<'_, L> {
    /// Returns how many rules fired.
    #[inline(always)]
    pub(super) fn take_steps(&mut self, columns: &[f32]) -> L::F {
        let (lanes, table) = (self.lanes, self.program.table);
        let zero = lanes.splat(0.0);
        let (mut pair, mut fires, mut fired) = ([zero; 2], lanes.less(zero, zero), zero);
        for &[code, operand] in self.program.steps {
            let (detail, at, number) = (code >> 8, operand as usize, f32::from_bits(operand));
            match code & 0xff {
                step::LOAD => pair = [self.get(at), self.get(at + 1)],
                step::STORE => self.set_pair(at, pair),
                step::JOIN => pair = self.joined(detail, at, pair),
                step::HEDGE => pair = hedged(lanes, detail, pair),
                step::SET => pair = [lanes.splat(number); 2],
                step::WEIGH => pair = [pair[0] * number, pair[1] * number],
                step::FIRE => {
                    fires = !lanes.less(pair[0], lanes.splat(number));
                    fired = fired + lanes.select(fires, lanes.splat(1.0), zero);
                }
                step::FOLD => {
                    let upper = lanes.select(fires, flushed(lanes, pair[0]), zero);
                    let lower = lanes.min(flushed(lanes, pair[1]), upper);
                    self.set_pair(at, self.joined(detail, at, [upper, lower]));
                }
                step::SUM => {
                    pair = self.sum(columns, &table[at..].as_chunks().0[..=detail as usize])
                }
                _ => {
                    pair = [inverse(lanes, detail, &table[at..][..5], (pair[0] + pair[1]) * 0.5); 2]
                }
            }
        }
        fired
    }

    #[inline(always)]
    fn set_pair(&mut self, slot: usize, [upper, lower]: [L::F; 2]) {
        self.set(slot, upper);
        self.set(slot + 1, lower);
    }

    #[inline(always)]
    fn joined(&self, norm: u32, slot: usize, [upper, lower]: [L::F; 2]) -> [L::F; 2] {
        [
            join(self.lanes, norm, self.get(slot), upper),
            join(self.lanes, norm, self.get(slot + 1), lower),
        ]
    }

    /// The left and the right end of a Sugeno consequent.
    #[inline(always)]
    fn sum(&self, columns: &[f32], numbers: &[[u32; 2]]) -> [L::F; 2] {
        let (lanes, [a, b]) = (self.lanes, numbers[0].map(f32::from_bits));
        let (mut a, mut b) = (lanes.splat(a), lanes.splat(b));
        for (input, factors) in numbers[1..].iter().enumerate() {
            let (_, x) = self.input(columns, input);
            (a, b) = (a + x * f32::from_bits(factors[0]), b + x * f32::from_bits(factors[1]));
        }
        [lanes.min(a, b), lanes.max(a, b)]
    }
}

/// The inverse of a monotonic shape at `grade`.
#[inline(always)]
fn inverse<L: Lanes>(lanes: L, kind: u32, numbers: &[u32], grade: L::F) -> L::F {
    let number = |index: usize| f32::from_bits(numbers[index]);
    let (grade, one) = (grade * number(2), lanes.splat(1.0));
    let share = lanes.min(grade, one);
    let along = match kind {
        shape::SPLINE => seldom(lanes, share),
        shape::CONCAVE => one / grade - 1.0,
        shape::SIGMOID => log2(lanes, share) - log2(lanes, one - share),
        _ => grade,
    };
    lanes.clamp(along * number(1) + number(0), number(3), number(4))
}
