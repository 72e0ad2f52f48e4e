//! Takes an output's terms apart, into straight pieces or into stretches of a table.
//!
//! A bound of the output is the greatest of its terms, each clipped at its level. At any sample,
//! that is the sum over the terms of the term clipped at its own level, less the term clipped at
//! the lower of its own level and the greatest level among the terms that are higher there. So a
//! term that is made of lines gives a few *pieces*: its own lines, and a negative one for each
//! stretch over which the same terms are above it.

use std::ops::Range;

use crate::Variable;

/// Grades that differ by less than this are equal but for the rounding of `f64`.
const ROUNDING: f64 = 1e-11;

/// A tabulated run is summed by itself, and a short one keeps the rounding of `f32` small.
const LONGEST_TABULATED: usize = 64;

/// A piece takes about as long to sum as this many tabulated grades.
const PIECE_COST: usize = 6;

/// Where more terms than this overlap, there are too many pieces to be worth finding.
const MOST_OVERLAPPING: usize = 24;

/// The upper (0) or lower (1) bound of a term.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Layer {
    pub term: usize,
    pub bound: usize,
}

/// Samples over which a layer is one straight line above zero.
#[derive(Clone)]
pub(crate) struct Piece {
    pub layer: Layer,
    pub samples: Range<usize>,
    /// The terms that are higher there. With any, this is a negative piece.
    pub hidden_by: Vec<usize>,
}

/// Neighbouring samples, and what is summed over them. The lower bound's parts come first.
pub(crate) struct Cut<T> {
    pub samples: Range<usize>,
    pub parts: Vec<T>,
}

/// The two ways to cut an output into runs.
pub(crate) enum Cuts {
    Linear(Vec<Cut<Piece>>),
    Tabulated(Vec<Cut<Layer>>),
}

/// Every term of one output, sampled.
pub(crate) struct Sampled {
    /// The upper and lower grade, by term and then by sample.
    grades: Vec<Vec<[f64; 2]>>,
    samples: usize,
    curved: bool,
}

impl Sampled {
    pub fn new(output: &Variable, samples: usize) -> Self {
        let terms = output.terms().iter();
        let mut bounds = terms.clone().flat_map(|term| [&term.upper, &term.lower]);
        Self {
            grades: (0..terms.len()).map(|term| output.sample(term, false)).collect(),
            samples,
            curved: bounds.any(|bound| !bound.is_straight()),
        }
    }

    pub fn grade(&self, layer: Layer, sample: usize) -> f64 {
        self.grades[layer.term][sample][layer.bound]
    }

    fn layers(&self) -> impl Iterator<Item = Layer> {
        [1, 0]
            .into_iter()
            .flat_map(|bound| (0..self.grades.len()).map(move |term| Layer { term, bound }))
    }

    /// The cheaper way to cut the output.
    pub fn cut(&self) -> Cuts {
        let tabulated = self.tabulated();
        if !self.curved && tabulated.iter().all(|cut| cut.parts.len() <= 2 * MOST_OVERLAPPING) {
            let grades: usize =
                tabulated.iter().map(|cut| cut.parts.len() * cut.samples.len()).sum();
            let linear = self.linear(&tabulated);
            if (1..=grades / PIECE_COST).contains(&linear.iter().map(|cut| cut.parts.len()).sum()) {
                return Cuts::Linear(linear);
            }
        }
        Cuts::Tabulated(tabulated)
    }

    /// Runs over which the same layers are above zero.
    fn tabulated(&self) -> Vec<Cut<Layer>> {
        let mut cuts: Vec<Cut<Layer>> = Vec::new();
        let mut start = 0;
        while start < self.samples {
            let is_present = |layer: Layer, sample: usize| self.grade(layer, sample) > 0.0;
            let end =
                self.layers().fold(self.samples.min(start + LONGEST_TABULATED), |end, layer| {
                    (start..end)
                        .find(|&sample| is_present(layer, sample) != is_present(layer, start))
                        .unwrap_or(end)
                });
            cuts.push(Cut {
                samples: start..end,
                parts: self.layers().filter(|&layer| is_present(layer, start)).collect(),
            });
            start = end;
        }
        cuts
    }

    /// Runs that end at the terms' peaks and wherever no piece is cut, so each holds few pieces.
    fn linear(&self, tabulated: &[Cut<Layer>]) -> Vec<Cut<Piece>> {
        let pieces: Vec<Piece> =
            self.layers().flat_map(|layer| self.pieces(layer, tabulated)).collect();
        let mut is_end = vec![true; self.samples + 1];
        for piece in &pieces {
            is_end[piece.samples.start + 1..piece.samples.end].fill(false);
        }
        let own: Vec<&Piece> = pieces.iter().filter(|piece| piece.hidden_by.is_empty()).collect();
        for pair in
            own.windows(2).filter(|pair| pair[0].layer == pair[1].layer && pair[0].layer.bound == 0)
        {
            is_end[pair[0].samples.end] = true;
        }

        let mut cuts: Vec<Cut<Piece>> = Vec::new();
        for end in (1..=self.samples).filter(|&end| is_end[end]) {
            let start = cuts.last().map_or(0, |cut| cut.samples.end);
            let within = |piece: &Piece| {
                let samples = piece.samples.start.max(start)..piece.samples.end.min(end);
                (!samples.is_empty()).then(|| Piece { samples, ..piece.clone() })
            };
            let parts: Vec<Piece> = pieces.iter().filter_map(within).collect();
            cuts.push(Cut { samples: start..end, parts });
        }
        // Each run is a step of every walk, so neighbours are joined while that makes no run the largest.
        let most = cuts.iter().map(|cut| cut.parts.len()).max().unwrap_or(0);
        cuts.dedup_by(|next, last| {
            let joins = last.parts.len() + next.parts.len() <= most;
            if joins {
                last.samples.end = next.samples.end;
                last.parts.append(&mut next.parts);
                last.parts.sort_by_key(|piece| piece.layer.bound == 0);
            }
            joins
        });
        cuts
    }

    /// A layer's own pieces, from left to right, and then its negative ones.
    fn pieces(&self, layer: Layer, tabulated: &[Cut<Layer>]) -> Vec<Piece> {
        let (mut own, mut negative): (Vec<Piece>, Vec<Piece>) = (Vec::new(), Vec::new());
        for cut in tabulated.iter().filter(|cut| cut.parts.contains(&layer)) {
            for sample in cut.samples.clone() {
                // Of two equal terms, the earlier counts as the higher.
                let is_higher = |other: &&Layer| {
                    let lead = self.grade(**other, sample) - self.grade(layer, sample);
                    other.bound == layer.bound
                        && (lead > 0.0 || lead == 0.0 && other.term < layer.term)
                };
                let hidden_by: Vec<usize> =
                    cut.parts.iter().filter(is_higher).map(|other| other.term).collect();
                if !hidden_by.is_empty() {
                    self.extend(
                        &mut negative,
                        Piece { layer, samples: sample..sample + 1, hidden_by },
                    );
                }
                self.extend(
                    &mut own,
                    Piece { layer, samples: sample..sample + 1, hidden_by: Vec::new() },
                );
            }
        }
        own.into_iter().chain(negative).collect()
    }

    /// Adds a piece of one sample, to the end of the last piece if it carries that on.
    fn extend(&self, pieces: &mut Vec<Piece>, next: Piece) {
        let sample = next.samples.start;
        let back = |steps: usize| self.grade(next.layer, sample - steps);
        let carries_on = |last: &&mut Piece| {
            last.samples.end == sample
                && last.hidden_by == next.hidden_by
                && (last.samples.len() == 1
                    || (back(0) - 2.0 * back(1) + back(2)).abs() <= ROUNDING)
        };
        match pieces.last_mut().filter(carries_on) {
            Some(last) => last.samples.end += 1,
            None => pieces.push(next),
        }
    }
}
