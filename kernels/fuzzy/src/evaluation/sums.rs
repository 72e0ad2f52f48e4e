//! The mass and moment of a centroid, and the operations on them that all outputs share.

use core::ops::{Add, Div, Mul, Range, Sub};

use super::Evaluation;
use super::lanes::Lanes;
use crate::program::Output;
use crate::program::codes::method;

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

impl<F: Copy + Add<Output = F> + Sub<Output = F> + Mul<Output = F> + Div<Output = F>> Sums<F> {
    /// The sums of one grade.
    #[inline(always)]
    pub fn at(position: F, grade: F) -> Self {
        Self { mass: grade, moment: grade * position }
    }

    #[inline(always)]
    pub fn centroid(self) -> F {
        self.moment / self.mass
    }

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

/// Which rows have a non-empty set, and the left and right ends of their intervals.
pub(super) type Ends<L> = (<L as Lanes>::Mask, [<L as Lanes>::F; 2]);

/// The run in which each row's walk ends.
pub(crate) struct LastRun<L: Lanes> {
    /// Which rows have one.
    pub found: L::Mask,
    /// The step of the walk that reaches it, and a range that holds every row's.
    pub step: L::F,
    pub steps: Range<usize>,
    /// Where it starts, and its length.
    pub start: L::F,
    pub samples: L::F,
    /// The sums before it is raised, counted from its start.
    pub before: Sums<L::F>,
    /// The sums once all of it is raised, counted from where the walk began.
    pub after: Sums<L::F>,
}

impl<L: Lanes> Evaluation<'_, L> {
    /// A reducer that needs only each bound's sums, whose positions are in steps from an origin.
    #[inline(always)]
    pub(super) fn blend(
        &self,
        output: &Output,
        lower: Sums<L::F>,
        upper: Sums<L::F>,
        [origin, step]: [f32; 2],
    ) -> L::F {
        if output.method == method::NIE_TAN {
            return (lower + upper).centroid() * step + origin;
        }
        let lower = self.choose(self.lanes.less(self.lanes.splat(0.0), lower.mass), lower, upper);
        let [p, q] = output.parameters();
        (lower.centroid() * step + origin) * p + (upper.centroid() * step + origin) * q
    }

    /// A run's upper bound's sums less its lower bound's.
    #[inline(always)]
    pub(super) fn gain(&self, run: usize) -> Sums<L::F> {
        let slot = self.program.gain_slots() + 2 * run;
        Sums { mass: self.get(slot), moment: self.get(slot + 1) }
    }

    #[inline(always)]
    pub(super) fn set_gain(&mut self, run: usize, gain: Sums<L::F>) {
        let slot = self.program.gain_slots() + 2 * run;
        self.set(slot, gain.mass);
        self.set(slot + 1, gain.moment);
    }

    #[inline(always)]
    pub(super) fn choose(&self, mask: L::Mask, yes: Sums<L::F>, no: Sums<L::F>) -> Sums<L::F> {
        Sums {
            mass: self.lanes.select(mask, yes.mass, no.mass),
            moment: self.lanes.select(mask, yes.moment, no.moment),
        }
    }

    #[inline(always)]
    pub(super) fn zero_sums(&self) -> Sums<L::F> {
        Sums { mass: self.lanes.splat(0.0), moment: self.lanes.splat(0.0) }
    }
}
