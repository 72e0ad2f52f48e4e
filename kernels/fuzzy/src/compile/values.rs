//! Compiles the consequents of a weighted output, as steps that compute their values.

use std::f64::consts::LN_2;

use super::{Sections, Set, bits};
use crate::program::codes::{shape, step};
use crate::reference::centroid_of_term;
use crate::{Defuzzifier, Membership, Shape, Term, Variable};

impl Sections {
    /// Adds a step whose `numbers` go in the table.
    fn step_with(&mut self, code: u32, detail: u32, numbers: impl IntoIterator<Item = f64>) {
        self.step(code, detail, self.table.len() as u32);
        self.table.extend(numbers.into_iter().map(bits));
    }

    /// If `output` is weighted, adds the steps that compute its values. Returns the slots of each
    /// one's level and of its ends.
    pub(super) fn add_values(&mut self, output: &Variable, sets: &[Set]) -> Option<Vec<u32>> {
        let mut slots = output.inference.has_values().then(Vec::new)?;
        for &Set { term, is_complement, slot } in sets {
            let Term { upper, lower, .. } = &output.terms()[term];
            if output.inference.defuzzifier == Defuzzifier::CentreOfSets {
                let Some(ends) = centroid_of_term(output, term, is_complement) else { continue };
                self.step_with(step::SUM, 0, ends);
            } else if upper.is_sugeno() {
                self.add_sum([upper, lower].map(Membership::parameters));
            } else {
                self.step(step::LOAD, 0, slot);
                self.add_inverse(output, upper);
            }
            let ends = self.new_pairs(1);
            self.step(step::STORE, 0, ends);
            slots.extend([slot, ends]);
        }
        Some(slots)
    }

    /// Each of the `ends` has its factors, if any, and then its constant.
    fn add_sum(&mut self, ends: [&[f64]; 2]) {
        let factors = ends[0].len().max(ends[1].len()) - 1;
        let factor = |input: usize| ends.map(|end| if end.len() > 1 { end[input] } else { 0.0 });
        let constants = ends.map(|end| end[end.len() - 1]);
        let numbers = constants.into_iter().chain((0..factors).flat_map(factor));
        self.step_with(step::SUM, factors as u32, numbers);
    }

    fn add_inverse(&mut self, output: &Variable, bound: &Membership) {
        let (kind, origin, scale) = match (bound.shape(), bound.parameters()) {
            (Shape::Ramp, &[start, end]) => (shape::TRAPEZOID, start, end - start),
            (Shape::S, &[start, end]) | (Shape::Z, &[end, start]) => {
                (shape::SPLINE, start, end - start)
            }
            (Shape::Concave, &[inflection, end]) => (shape::CONCAVE, end, inflection - end),
            (Shape::Sigmoid, &[centre, slope]) => (shape::SIGMOID, centre, LN_2 / slope),
            (shape, _) => unreachable!("a weighted {shape:?} was checked to have an inverse"),
        };
        let [min, max] = output.inverse_limits(bound.shape());
        self.step_with(step::INVERT, kind, [origin, scale, bound.height().recip(), min, max]);
    }
}
