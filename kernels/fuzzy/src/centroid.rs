//! The second half of inference: from each term's level to the interval of centroids.
//!
//! One end of the interval is the least centroid among shapes that follow the upper bound up to a
//! switch point and the lower bound after it. Start from the lower bound and walk in from that
//! side, raising samples to the upper bound. Raising a sample helps just while it lies before the
//! centroid, so the walk ends where the two meet. The other end is the same walk from the other
//! side. Positions are counted in samples from where the walk starts.
//!
//! `linear.rs` walks an output that is made of straight lines, and `tabulated.rs` any other.

use core::ops::{Add, Mul, Sub};

use crate::Estimate;
use crate::infer::Evaluation;
use crate::lanes::Lanes;
use crate::program::Output;

/// The sum of some grades, and the sum of each times its position.
#[derive(Clone, Copy)]
pub(crate) struct Sums<F> {
    pub mass: F,
    pub moment: F,
}

impl<F: Add<Output = F>> Add for Sums<F> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { mass: self.mass + other.mass, moment: self.moment + other.moment }
    }
}

impl<F: Copy + Add<Output = F> + Sub<Output = F> + Mul<Output = F>> Sums<F> {
    /// The sums with every grade multiplied by `factor`.
    #[inline(always)]
    pub fn scaled(self, factor: F) -> Self {
        Self { mass: self.mass * factor, moment: self.moment * factor }
    }

    /// The sums with `offset` added to every position.
    #[inline(always)]
    pub fn shifted(self, offset: F) -> Self {
        Self { moment: self.moment + self.mass * offset, ..self }
    }

    /// The sums with positions counted back from `last`.
    #[inline(always)]
    pub fn mirrored(self, last: F) -> Self {
        Self { moment: self.mass * last - self.moment, ..self }
    }
}

impl<L: Lanes> Evaluation<'_, L> {
    /// The estimate of one output, once the rules have fired.
    #[inline(always)]
    pub fn reduce(&mut self, index: usize) -> Estimate<L::F> {
        let (lanes, output) = (self.lanes, Output::unpack(self.program, index));
        let [min, max, step, default] = self.program.scales[index].map(f32::from_bits);
        let is_linear = output.depth > 0;

        let mut lower =
            if is_linear { self.sum_runs(&output) } else { self.sum_lower_samples(&output) };
        let mut ends = [lanes.splat(default); 2];
        for (side, (origin, step)) in [(min, step), (max, -step)].into_iter().enumerate() {
            let (found, centroid) = if is_linear {
                self.walk_runs(&output, side == 1, lower)
            } else {
                self.walk_samples(&output, side == 1, lower)
            };
            ends[side] = lanes.select(found, centroid * step + origin, ends[side]);
            lower = lower.mirrored(lanes.splat(output.samples - 1.0));
        }
        Estimate { value: (ends[0] + ends[1]) * 0.5, left: ends[0], right: ends[1] }
    }

    #[inline(always)]
    pub fn nothing(&self) -> Sums<L::F> {
        Sums { mass: self.lanes.splat(0.0), moment: self.lanes.splat(0.0) }
    }
}
