//! Cuts an output's samples into the runs that [`crate::program::Run`] describes.

use std::ops::Range;

use crate::Variable;
use crate::membership::Shape;

/// Grades that differ by less than this are equal but for the rounding of `f64`.
const ROUNDING: f64 = 1e-11;

/// A tabulated run is summed by itself, and a short one keeps the rounding of `f32` small.
const LONGEST_TABULATED: usize = 64;

/// A linear layer takes about as long to sum as this many tabulated grades.
const LAYER_COST: usize = 8;

/// One run: its samples, and the terms in its upper and its lower bound.
pub(crate) struct Cut {
    pub samples: Range<usize>,
    pub terms: [Vec<usize>; 2],
}

/// Every term of one output, sampled.
pub(crate) struct Sampled {
    /// The upper and lower grade, by term and then by sample.
    pub grades: Vec<Vec<[f64; 2]>>,
    samples: usize,
    curved: bool,
}

impl Sampled {
    pub fn new(output: &Variable, samples: usize) -> Self {
        let terms = output.terms().iter();
        let mut bounds = terms.clone().flat_map(|term| [term.upper, term.lower]);
        Self {
            grades: terms.map(|term| output.sample(term, samples).collect()).collect(),
            samples,
            curved: bounds.any(|bound| !matches!(bound.shape, Shape::Trapezoid(_))),
        }
    }

    /// The cheaper way to cut the output, and whether that is the tabulated one.
    pub fn cut(&self) -> (Vec<Cut>, bool) {
        let layers = |cut: &Cut| cut.terms[0].len() + cut.terms[1].len();
        let tabulated = self.cut_where(|start| self.same_terms_until(start));
        if !self.curved {
            let grades: usize = tabulated.iter().map(|cut| layers(cut) * cut.samples.len()).sum();
            let linear = self.cut_where(|start| self.linear_until(start));
            if LAYER_COST * linear.iter().map(layers).sum::<usize>() <= grades {
                return (linear, false);
            }
        }
        (tabulated, true)
    }

    fn cut_where(&self, end_of: impl Fn(usize) -> usize) -> Vec<Cut> {
        let mut cuts = Vec::new();
        let mut start = 0;
        while start < self.samples {
            let end = end_of(start);
            let terms = [0, 1].map(|bound| self.highest_first(bound, start, end - 1));
            cuts.push(Cut { samples: start..end, terms });
            start = end;
        }
        cuts
    }

    /// The terms that are above zero at sample `first` or `last`, by their height between them.
    fn highest_first(&self, bound: usize, first: usize, last: usize) -> Vec<usize> {
        let height = |term: usize| self.grades[term][first][bound] + self.grades[term][last][bound];
        let mut terms: Vec<usize> =
            (0..self.grades.len()).filter(|&term| height(term) > 0.0).collect();
        terms.sort_by(|&a, &b| height(b).total_cmp(&height(a)));
        terms
    }

    fn same_terms_until(&self, start: usize) -> usize {
        let limit = self.samples.min(start + LONGEST_TABULATED);
        let above_zero = |grades: [f64; 2]| grades.map(|grade| grade > 0.0);
        self.grades.iter().fold(limit, |end, term| {
            (start..end).find(|&at| above_zero(term[at]) != above_zero(term[start])).unwrap_or(end)
        })
    }

    /// The end of the longest run from `start` in which all terms are straight and none cross.
    fn linear_until(&self, start: usize) -> usize {
        let bends = |at: usize| {
            self.grades.iter().any(|term| {
                let bend = |bound: usize| {
                    term[at][bound] - 2.0 * term[at - 1][bound] + term[at - 2][bound]
                };
                bend(0).abs() > ROUNDING || bend(1).abs() > ROUNDING
            })
        };
        let straight = (start + 2..self.samples).find(|&at| bends(at)).unwrap_or(self.samples);
        // Lines that are in one order at both ends are in that order throughout.
        let uncrossed = |last: usize| {
            [0, 1].into_iter().all(|bound| {
                let terms = self.highest_first(bound, start, last);
                let grade = |term: usize, at: usize| self.grades[term][at][bound];
                let above =
                    |pair: &[usize], at| grade(pair[0], at) >= grade(pair[1], at) - ROUNDING;
                terms.windows(2).all(|pair| above(pair, start) && above(pair, last))
            })
        };
        let (mut good, mut bad) = (start, straight);
        while bad - good > 1 {
            let middle = good.midpoint(bad);
            if uncrossed(middle) { good = middle } else { bad = middle }
        }
        good + 1
    }
}
