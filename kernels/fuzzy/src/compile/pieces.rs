//! Decomposes an output's terms into linear pieces.
//!
//! A bound of the output is the maximum of its terms, each clipped at its level. At any sample,
//! that is the sum over the terms of the term clipped at its own level, less the term clipped at
//! the minimum of its own level and the highest level among the terms above it there. So a
//! piecewise-linear term gives a few *pieces*: its own lines, and a negative one for each stretch
//! over which the same terms are above it.

use std::ops::Range;

/// Grades that differ by less than this are equal but for the rounding of `f64`.
const ROUNDING: f64 = 1e-11;

/// With more pieces than this a table is no slower, and a GPU can share one row among its warps.
const MAX_PIECES: usize = 1024;

/// A piece takes about as long to sum as this many tabulated grades.
const PIECE_COST: usize = 6;

/// Where more terms than this overlap, there are too many pieces to be worth finding.
const MAX_OVERLAPPING: usize = 24;

/// The upper (0) or lower (1) bound of a term.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Layer {
    pub term: usize,
    pub bound: usize,
}

/// Samples over which a layer is one straight line above zero.
#[derive(Clone)]
pub(super) struct Piece {
    pub layer: Layer,
    pub samples: Range<usize>,
    /// The terms that are higher there. With any, this is a negative piece.
    pub hidden_by: Vec<usize>,
}

/// Neighbouring samples, and what is summed over them. The lower bound's parts come first.
pub(super) struct Cut<T> {
    pub samples: Range<usize>,
    pub parts: Vec<T>,
}

/// Every set of one output, sampled.
pub(super) struct Sampled {
    /// The upper and lower grade, by set and then by sample.
    grades: Vec<Vec<[f64; 2]>>,
    samples: usize,
    /// A type-1 output has no lower bound, which halves its work.
    bounds: &'static [usize],
}

impl Sampled {
    pub fn new(grades: Vec<Vec<[f64; 2]>>, samples: usize, is_type_1: bool) -> Self {
        Self { grades, samples, bounds: if is_type_1 { &[0] } else { &[1, 0] } }
    }

    pub fn grade(&self, layer: Layer, sample: usize) -> f64 {
        self.grades[layer.term][sample][layer.bound]
    }

    /// The lower bounds, and then the upper ones.
    pub fn layers(&self) -> impl Iterator<Item = Layer> {
        self.bounds
            .iter()
            .flat_map(|&bound| (0..self.grades.len()).map(move |term| Layer { term, bound }))
    }

    /// Runs of pieces, for sets that are made of straight lines, unless a table would be quicker.
    pub fn cut(&self) -> Option<Vec<Cut<Piece>>> {
        let stretches = (self.layers().count() <= MAX_PIECES).then(|| self.stretches())?;
        stretches.iter().all(|cut| cut.parts.len() <= 2 * MAX_OVERLAPPING).then_some(())?;
        let grades: usize = stretches.iter().map(|cut| cut.parts.len() * cut.samples.len()).sum();
        let linear = self.linear(&stretches);
        let pieces = linear.iter().map(|cut| cut.parts.len()).sum();
        (1..=MAX_PIECES.min(grades / PIECE_COST)).contains(&pieces).then_some(linear)
    }

    /// Stretches over which the same layers are above zero.
    fn stretches(&self) -> Vec<Cut<Layer>> {
        let mut cuts: Vec<Cut<Layer>> = Vec::new();
        for sample in 0..self.samples {
            let present = self.layers().filter(|&layer| self.grade(layer, sample) > 0.0);
            let parts: Vec<Layer> = present.collect();
            match cuts.last_mut().filter(|last| last.parts == parts) {
                Some(last) => last.samples.end += 1,
                None => cuts.push(Cut { samples: sample..sample + 1, parts }),
            }
        }
        cuts
    }

    /// Runs that end at the terms' peaks and wherever no piece is cut, so each holds few pieces.
    fn linear(&self, stretches: &[Cut<Layer>]) -> Vec<Cut<Piece>> {
        let pieces: Vec<Piece> =
            self.layers().flat_map(|layer| self.pieces(layer, stretches)).collect();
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
        // Each run is a step of every walk, so neighbours are joined unless that makes a new
        // largest.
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
    fn pieces(&self, layer: Layer, stretches: &[Cut<Layer>]) -> Vec<Piece> {
        let (mut own, mut negative): (Vec<Piece>, Vec<Piece>) = (Vec::new(), Vec::new());
        for cut in stretches.iter().filter(|cut| cut.parts.contains(&layer)) {
            for sample in cut.samples.clone() {
                // Of two equal terms, the earlier counts as the higher.
                let is_higher = |other: &&Layer| {
                    let lead = self.grade(**other, sample) - self.grade(layer, sample);
                    other.bound == layer.bound
                        && (lead > 0.0 || lead == 0.0 && other.term < layer.term)
                };
                let hidden_by: Vec<usize> =
                    cut.parts.iter().filter(is_higher).map(|other| other.term).collect();
                let piece = |hidden_by| Piece { layer, samples: sample..sample + 1, hidden_by };
                if !hidden_by.is_empty() {
                    self.extend(&mut negative, piece(hidden_by));
                }
                self.extend(&mut own, piece(Vec::new()));
            }
        }
        own.into_iter().chain(negative).collect()
    }

    /// Appends a piece of one sample, merging it with the last piece if it continues that line.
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
