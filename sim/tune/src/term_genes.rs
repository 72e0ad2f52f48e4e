//! Shifts and scales the terms of one variable, and keeps them in order.

use sidestep_fuzzy::{Term, Variable};

use crate::consequent::{Domain, is_consequent, is_plane};
use crate::digits::rounded;
use crate::mirror::image_of;
use crate::shapes::{Warp, breakpoints, corners, is_cornered};
use crate::uncertainty;

/// What one unit of each gene does: the share of the way to the neighbouring terms that a peak
/// moves, and the logarithm of a stretch.
const SHIFT: f64 = 0.35;
const STRETCH: f64 = 0.25;
/// The most that a term or its lower bound is stretched or shrunk, as a logarithm.
const MAX_STRETCH: f64 = 1.2;
/// Peaks stay this share of the span apart, unless they began nearer.
const MIN_PEAK_GAP: f64 = 0.005;
/// Two terms only just meet if their feet are within this share of the distance between their
/// peaks.
const JUST_MEET: f64 = 0.05;

/// A place with no grade above this, as in a Gaussian's tail, already counts as a gap.
const MIN_GRADE: f64 = 1e-6;

/// The change to one term: its amounts, its genes, or which of its parts are free.
#[derive(Clone, Debug)]
pub(crate) struct Change<T> {
    pub shift: T,
    pub stretch: T,
    pub lower_stretch: T,
    pub lower_lift: T,
    /// One for each input, if the term is a plane.
    pub tilts: Vec<T>,
}

impl<T: Copy> Change<T> {
    pub fn map<U>(&self, mut with: impl FnMut(T) -> U) -> Change<U> {
        Change {
            shift: with(self.shift),
            stretch: with(self.stretch),
            lower_stretch: with(self.lower_stretch),
            lower_lift: with(self.lower_lift),
            tilts: self.tilts.iter().copied().map(with).collect(),
        }
    }
}

/// Inputs keep their range and their overlaps. Outputs keep their widths, and their range grows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Input,
    Output,
}

/// One variable as it was, and what stays the same however it is changed.
pub(crate) struct TermGenes {
    pub variable: Variable,
    role: Role,
    domain: Domain,
    /// Whether its sets may have a footprint of uncertainty.
    is_type_2: bool,
    /// The terms from the lowest peak to the highest, and those peaks.
    pub order: Vec<usize>,
    pub peaks: Vec<f64>,
    /// What its changes are measured by, which for sets is the width of its range.
    span: f64,
    /// Between which peaks it has gaps, as [`Self::gaps_in`] counts them.
    gaps: Vec<usize>,
}

impl TermGenes {
    /// That of `variable`, which has a term, in a system over `domain`.
    pub fn new(variable: &Variable, role: Role, domain: &Domain, is_type_1: bool) -> Self {
        let ((min, max), terms) = (variable.range().into_inner(), variable.terms());
        let is_weighted = role == Role::Output && variable.inference().defuzzifier.is_weighted();
        let mut term_genes = Self {
            variable: variable.clone(),
            role,
            domain: domain.clone(),
            is_type_2: !is_type_1 && !is_weighted,
            order: Vec::new(),
            peaks: Vec::new(),
            span: max - min,
            gaps: Vec::new(),
        };
        // A shoulder's peak is where it begins to fall.
        let peak = |term: &Term| match term_genes.corners(term) {
            [_, b, c, _] if role == Role::Input && b <= min && c < max => c.max(min),
            [_, b, c, _] if role == Role::Input && c >= max && b > min => b.min(max),
            [_, b, c, _] => b.midpoint(c),
        };
        let mut peaks: Vec<(usize, f64)> = terms.iter().map(peak).enumerate().collect();
        peaks.sort_by(|a, b| a.1.total_cmp(&b.1));
        (term_genes.order, term_genes.peaks) = peaks.into_iter().unzip();
        // Consequents need not lie in the range.
        let [low, high] = term_genes.feet(terms);
        if term_genes.has_consequents() && low < high {
            term_genes.span = high - low;
        }
        if role == Role::Input {
            term_genes.gaps = term_genes.gaps_in(terms, &term_genes.peaks, MIN_GRADE);
        }
        term_genes
    }

    /// Has its changes measured by the `spread` of the answers that it gives, if it has planes.
    /// Those reach far beyond its answers where their rules do not fire.
    pub fn measured_by(mut self, spread: impl FnOnce() -> f64) -> Self {
        if self.variable.terms().iter().any(is_plane) {
            self.span = Some(spread()).filter(|&spread| spread > 0.0).unwrap_or(self.span);
        }
        self
    }

    /// What its numbers are rounded to four digits of.
    fn finest(&self) -> f64 {
        let (min, max) = self.variable.range().into_inner();
        self.span.min(max - min)
    }

    fn has_consequents(&self) -> bool {
        self.variable.terms().iter().all(is_consequent)
    }

    fn corners(&self, term: &Term) -> [f64; 4] {
        if is_consequent(term) { self.domain.corners(term) } else { corners(&term.upper) }
    }

    /// Where the first of `terms` begins, and the last ends.
    fn feet(&self, terms: &[Term]) -> [f64; 2] {
        let all = terms.iter().map(|term| self.corners(term));
        all.fold([f64::MAX, f64::MIN], |[low, high], [a, _, _, d]| [low.min(a), high.max(d)])
    }

    /// How many terms have a lower peak than `term`.
    pub fn rank(&self, term: usize) -> usize {
        self.order.iter().position(|&other| other == term).expect("it is one of the terms")
    }

    /// The term that is as far from the other end as `term` is from one.
    pub fn opposite(&self, term: usize) -> usize {
        self.order[self.order.len() - 1 - self.rank(term)]
    }

    /// Which changes to the term with this `index` can do any good.
    pub fn freedoms(&self, index: usize) -> Change<bool> {
        let (terms, rank) = (self.variable.terms(), self.rank(index));
        // Shrinking either of two such terms would open a gap, as between rectangles. So would
        // shifting one, if they meet at their peaks.
        let apart_if_just_meeting = |below: usize| {
            let [one, other] =
                [below, below + 1].map(|rank| self.corners(&terms[self.order[rank]]));
            let apart = self.peaks[below + 1] - self.peaks[below];
            ((one[3] - other[0]).abs() <= JUST_MEET * apart).then_some(apart)
        };
        let neighbours = rank.saturating_sub(1)..(rank + 1).min(terms.len() - 1);
        let (term, mut meetings) = (&terms[index], neighbours.filter_map(apart_if_just_meeting));
        let (stretch, shift) = match self.role {
            Role::Input => (meetings.clone().next().is_none(), meetings.all(|apart| apart > 0.0)),
            Role::Output => (!is_consequent(term) || term.upper != term.lower, true),
        };
        Change {
            shift,
            stretch,
            lower_stretch: self.is_type_2,
            lower_lift: self.is_type_2,
            tilts: vec![true; if is_plane(term) { self.domain.inputs() } else { 0 }],
        }
    }

    /// The peaks once each has shifted, still in order and apart.
    fn shifted_peaks(&self, changes: &[Change<f64>]) -> Vec<f64> {
        let ((min, max), last) = (self.variable.range().into_inner(), self.peaks.len() - 1);
        let apart = self.peaks.windows(2).map(|pair| pair[1] - pair[0]);
        let apart = apart.fold(MIN_PEAK_GAP * self.span, f64::min);
        let is_even = self.has_consequents();
        // Once the minimum gaps are subtracted, sorting is enough to keep the peaks apart.
        let packed = |rank: usize| {
            let (below, above) = (rank.saturating_sub(1), last.min(rank + 1));
            let room = match self.peaks[above] - self.peaks[below] {
                between if between > 0.0 && !is_even => between / (above - below) as f64,
                _ => self.span / self.peaks.len() as f64,
            };
            let packed = self.peaks[rank] + SHIFT * room * changes[self.order[rank]].shift
                - apart * rank as f64;
            match self.role {
                Role::Input => packed
                    .min(max.max(self.peaks[last]) - apart * last as f64)
                    .max(min.min(self.peaks[0])),
                Role::Output => packed,
            }
        };
        let mut packed: Vec<f64> = (0..=last).map(packed).collect();
        packed.sort_by(f64::total_cmp);
        packed.iter().zip(0..).map(|(peak, rank)| peak + apart * f64::from(rank)).collect()
    }

    fn term(&self, rank: usize, peaks: &[f64], change: &Change<f64>) -> Option<Term> {
        let (term, range) = (&self.variable.terms()[self.order[rank]], self.variable.range());
        let (from, to, is_input) = (self.peaks[rank], peaks[rank], self.role == Role::Input);
        let stretch = |gene: f64| (STRETCH * gene).clamp(-MAX_STRETCH, MAX_STRETCH).exp();
        let towards = |other: usize| match self.peaks.get(other).map(|peak| peak - from) {
            Some(gap) if is_input && gap != 0.0 => (peaks[other] - to) / gap,
            _ => 1.0,
        };
        let scales =
            [rank.wrapping_sub(1), rank + 1].map(|other| towards(other) * stretch(change.stretch));
        let [_, top_left, top_right, _] = self.corners(term);
        let pinned = [top_left <= *range.start(), top_right >= *range.end()]
            .map(|is_shoulder| is_shoulder && is_input && is_cornered(&term.upper));
        let warp = Warp { from, to, scales, spread: 1.0, pinned, span: self.finest() };

        if is_consequent(term) {
            self.domain.reshape(term, &warp, &change.tilts, self.span)
        } else if self.is_type_2 {
            let lower = [stretch(change.lower_stretch), change.lower_lift];
            uncertainty::reshape(term, range, &warp, lower)
        } else {
            let set = warp.apply(&term.upper, None)?.with_height(term.upper.height());
            Some(Term::type_1(&term.name, set.ok()?))
        }
    }

    /// For each place in the range at which no grade of `terms` is above `level`, how many of
    /// `peaks` are below it.
    fn gaps_in(&self, terms: &[Term], peaks: &[f64], level: f64) -> Vec<usize> {
        let range = self.variable.range();
        let inside = terms.iter().flat_map(|term| breakpoints(&term.upper));
        let inside = inside.filter(|x| range.contains(x));
        let mut places: Vec<f64> = inside.chain([*range.start(), *range.end()]).collect();
        places.sort_by(f64::total_cmp);
        // Vertical edges belong to their sets, so a gap may show only between two of them.
        let probes = places.windows(2).flat_map(|pair| [pair[0], pair[0].midpoint(pair[1])]);
        let bare = probes
            .chain([*range.end()])
            .filter(|&x| terms.iter().all(|term| term.upper.grade(x) <= level));
        bare.map(|x| peaks.partition_point(|&peak| peak < x)).collect()
    }

    /// The variable with a change applied to each term, unless that opens a gap between two terms
    /// of an input. If it `is_mirrored`, each term is the exact image of its opposite.
    pub fn apply(&self, changes: &[Change<f64>], is_mirrored: bool) -> Option<Variable> {
        let (old, peaks) = (self.variable.terms(), self.shifted_peaks(changes));
        let mut terms = old.to_vec();
        for (rank, &index) in self.order.iter().enumerate() {
            terms[index] = self.term(rank, &peaks, &changes[index])?;
        }
        // Rounding could otherwise leave a term a little different from its image.
        for (&index, &image) in self.order.iter().zip(self.order.iter().rev()) {
            if is_mirrored && image < index {
                [terms[index].upper, terms[index].lower] = image_of(&terms[image])?;
            }
        }

        let (mut min, mut max) = self.variable.range().into_inner();
        if self.role == Role::Output {
            let ([old_min, old_max], [new_min, new_max]) = (self.feet(old), self.feet(&terms));
            min = min.min(rounded(new_min + (min - old_min).max(0.0), self.finest()));
            max = max.max(rounded(new_max + (max - old_max).min(0.0), self.finest()));
        } else if !self.gaps_in(&terms, &peaks, 0.0).iter().all(|gap| self.gaps.contains(gap)) {
            return None;
        }
        self.variable.with_terms(min..=max, terms).ok()
    }
}
