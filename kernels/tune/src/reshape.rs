//! Moves, stretches and blurs the terms of one variable, and keeps them in order.

use sidestep_fuzzy::{Membership, RuleBase, Shape, Term, Variable};

/// What one unit of each gene does: the share of the way to the neighbouring terms that a peak
/// moves, the logarithm of a stretch, and the change in a lower bound's height.
const SHIFT: f64 = 0.35;
const STRETCH: f64 = 0.25;
const LIFT: f64 = 0.15;
/// The most that a term or its lower bound is stretched or shrunk, as a logarithm.
const MOST_STRETCH: f64 = 1.2;
/// A lower bound keeps this share of its term's height.
const LEAST_LOWER: f64 = 0.1;
/// Peaks stay this share of the range apart, unless they began nearer.
const LEAST_APART: f64 = 0.005;
/// A Gaussian is taken to end this many standard deviations from its mean.
const TAIL: f64 = 3.0;

/// How one term differs from what it was. All zeros is no change.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Change {
    pub shift: f64,
    pub stretch: f64,
    pub lower_stretch: f64,
    pub lower_lift: f64,
}

/// Inputs keep their range and their overlaps. Outputs keep their widths, and their range grows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Input,
    Output,
}

/// The same rules with no uncertainty: each term is just its upper bound.
pub fn type_1(rules: &RuleBase) -> RuleBase {
    let sharpen = |variable: &Variable| {
        let terms =
            variable.terms().iter().map(|term| Term::type_1(&term.name, term.upper.clone()));
        variable.with_terms(variable.range(), terms.collect())
    };
    let [inputs, outputs] = [rules.inputs(), rules.outputs()]
        .map(|all| all.iter().map(sharpen).collect::<Result<_, _>>());
    let sharp = inputs.and_then(|inputs| RuleBase::new(inputs, outputs?, rules.rules().into()));
    sharp.expect("they were valid with their lower bounds")
}

/// Evenly spaced values of a variable, with both ends.
pub(crate) fn across(variable: &Variable) -> impl Iterator<Item = f64> + Clone + use<> {
    let (min, max) = variable.range().into_inner();
    (0..=128).map(move |step| min + (max - min) * f64::from(step) / 128.0)
}

/// Where a shape leaves 0, reaches its top, leaves that, and is back at 0.
fn corners(bound: &Membership) -> [f64; 4] {
    match (bound.shape(), bound.parameters()) {
        (Shape::Trapezoid, &[a, b, c, d]) | (Shape::Triangle, &[a, b @ c, d]) => [a, b, c, d],
        (Shape::GaussianFlanks, &[left, right, sigma])
        | (Shape::Gaussian, &[left @ right, sigma]) => {
            [left - TAIL * sigma, left, right, right + TAIL * sigma]
        }
        _ => unreachable!("every shape is tuned"),
    }
}

/// A shape of the same kind as `like`.
fn with_corners(
    like: &Membership,
    [a, b, c, d]: [f64; 4],
    height: f64,
    round: impl Fn(f64) -> f64,
) -> Option<Membership> {
    let (is_pointed, sigma) = (round(b) == round(c), (b - a + d - c) / (2.0 * TAIL));
    let (shape, parameters) = match like.shape() {
        Shape::Gaussian | Shape::GaussianFlanks if is_pointed => (Shape::Gaussian, vec![b, sigma]),
        Shape::Gaussian | Shape::GaussianFlanks => (Shape::GaussianFlanks, vec![b, c, sigma]),
        _ if is_pointed => (Shape::Triangle, vec![a, b, d]),
        _ => (Shape::Trapezoid, vec![a, b, c, d]),
    };
    let parameters: Vec<f64> = parameters.into_iter().map(round).collect();
    Membership::new(shape, &parameters).and_then(|bound| bound.with_height(height)).ok()
}

/// The widest lower bound that a rule file can put under `upper`.
fn widest_under(upper: &Membership, height: f64) -> Option<Membership> {
    let bound = match (upper.shape(), upper.parameters()) {
        (Shape::GaussianFlanks, &[left, right, sigma]) => {
            &Membership::new(Shape::GaussianFlanks, &[right, left, sigma]).ok()?
        }
        _ => upper,
    };
    bound.with_height(height).ok()
}

/// One variable as it was, and what stays the same however it is changed.
pub(crate) struct Mould {
    pub variable: Variable,
    role: Role,
    /// The terms from the lowest peak to the highest, and those peaks.
    pub order: Vec<usize>,
    peaks: Vec<f64>,
    /// Each term's mirror image, if the variable is to stay symmetric.
    pub images: Option<Vec<usize>>,
}

impl Mould {
    pub fn new(variable: &Variable, role: Role, images: Option<Vec<usize>>) -> Self {
        let (min, max) = variable.range().into_inner();
        // A shoulder's peak is where it begins to fall.
        let peak = |term: usize| match corners(&variable.terms()[term].upper) {
            [_, b, c, _] if role == Role::Input && b <= min && c < max => c.max(min),
            [_, b, c, _] if role == Role::Input && c >= max && b > min => b.min(max),
            [_, b, c, _] => b.midpoint(c),
        };
        let mut order: Vec<usize> = (0..variable.terms().len()).collect();
        order.sort_by(|&a, &b| peak(a).total_cmp(&peak(b)));
        let peaks = order.iter().map(|&term| peak(term)).collect();
        Self { variable: variable.clone(), role, order, peaks, images }
    }

    /// Four significant digits of the range, which keeps a rule base readable.
    fn round(&self, x: f64) -> f64 {
        let (min, max) = self.variable.range().into_inner();
        let scale = 10_f64.powf(3.0 - (max - min).log10().floor());
        // Adding zero turns -0 into 0.
        (x * scale).round() / scale + 0.0
    }

    /// The peaks once each has shifted, still in order and apart.
    fn shifted_peaks(&self, changes: &[Change]) -> Vec<f64> {
        let ((min, max), last) = (self.variable.range().into_inner(), self.peaks.len() - 1);
        let apart = self
            .peaks
            .windows(2)
            .map(|pair| pair[1] - pair[0])
            .fold(LEAST_APART * (max - min), f64::min);
        // With the least gaps taken out, any order will do.
        let packed = |rank: usize| {
            let (below, above) = (rank.saturating_sub(1), last.min(rank + 1));
            let room = if last == 0 {
                max - min
            } else {
                (self.peaks[above] - self.peaks[below]) / (above - below) as f64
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

    fn term(&self, rank: usize, peaks: &[f64], change: Change) -> Option<Term> {
        let (term, (min, max)) =
            (&self.variable.terms()[self.order[rank]], self.variable.range().into_inner());
        let stretch = |gene: f64| (STRETCH * gene).clamp(-MOST_STRETCH, MOST_STRETCH).exp();
        let towards = |other: usize| match self.peaks.get(other).map(|peak| peak - self.peaks[rank])
        {
            Some(gap) if self.role == Role::Input && gap != 0.0 => {
                (peaks[other] - peaks[rank]) / gap
            }
            _ => 1.0,
        };
        let scales =
            [rank.wrapping_sub(1), rank + 1].map(|other| towards(other) * stretch(change.stretch));
        let [_, top_left, top_right, _] = corners(&term.upper);
        let is_straight = matches!(term.upper.shape(), Shape::Triangle | Shape::Trapezoid);
        let moved = |bound: &Membership, by: f64| {
            let mut corners = corners(bound);
            for (index, x) in corners.iter_mut().enumerate() {
                let is_shoulder = if index < 2 { top_left <= min } else { top_right >= max };
                let offset = *x - self.peaks[rank];
                if !(is_shoulder && is_straight && self.role == Role::Input) {
                    *x = peaks[rank] + offset * by * scales[usize::from(offset > 0.0)];
                }
            }
            corners
        };

        let (top, round) = (term.upper.height(), |x: f64| self.round(x));
        let lifted = term.lower.height() + (100.0 * LIFT * change.lower_lift).round() / 100.0;
        let least = term.lower.height().min(LEAST_LOWER * top);
        let height = ((1e6 * lifted).round() / 1e6).max(least).min(top);
        let (outer, mut inner) =
            (moved(&term.upper, 1.0), moved(&term.lower, stretch(change.lower_stretch)));
        if inner[0] < outer[0] || inner[3] > outer[3] {
            inner = [
                inner[0].max(outer[0]),
                inner[1].max(outer[1]),
                inner[2].min(outer[2]),
                inner[3].min(outer[3]),
            ];
        }
        let upper = with_corners(&term.upper, outer, top, round)?;
        let is_under = |lower: &Membership| {
            let mut places = across(&self.variable).chain(corners(&upper)).chain(corners(lower));
            places.all(|x| lower.grade(x) <= upper.grade(x) + 1e-9)
        };
        let lower = with_corners(&term.lower, inner, height, round).filter(is_under);
        let lower = lower.or_else(|| widest_under(&upper, height))?;
        Some(Term::new(&term.name, upper, lower))
    }

    /// The variable with a change for each of its terms, unless that leaves a new gap between the
    /// terms of an input.
    pub fn cast(&self, changes: &[Change]) -> Option<Variable> {
        let (old, peaks) = (self.variable.terms(), self.shifted_peaks(changes));
        let mut terms = old.to_vec();
        for (rank, &index) in self.order.iter().enumerate() {
            terms[index] = self.term(rank, &peaks, changes[index])?;
        }
        // Rounding could otherwise leave a term a little different from its image.
        for (index, &image) in
            self.images.iter().flatten().enumerate().filter(|&(index, &image)| image < index)
        {
            let reflect = |bound: &Membership| {
                let [a, b, c, d] = corners(bound);
                with_corners(bound, [-d, -c, -b, -a], bound.height(), |x| self.round(x))
            };
            (terms[index].upper, terms[index].lower) =
                (reflect(&terms[image].upper)?, reflect(&terms[image].lower)?);
        }

        let (mut min, mut max) = self.variable.range().into_inner();
        if self.role == Role::Output {
            let ([old_min, old_max], [new_min, new_max]) = (feet(old), feet(&terms));
            min = min.min(self.round(new_min + (min - old_min).max(0.0)));
            max = max.max(self.round(new_max + (max - old_max).min(0.0)));
        } else {
            let covers =
                |terms: &[Term], x: f64| terms.iter().any(|term| term.upper.grade(x) > 0.0);
            let ends = terms
                .iter()
                .flat_map(|term| corners(&term.upper))
                .filter(|x| (min..=max).contains(x));
            ends.chain([min, max]).all(|x| covers(&terms, x) || !covers(old, x)).then_some(())?;
        }
        self.variable.with_terms(min..=max, terms).ok()
    }
}

/// Where the first of `terms` begins, and the last ends.
fn feet(terms: &[Term]) -> [f64; 2] {
    let all = terms.iter().map(|term| corners(&term.upper));
    all.fold([f64::MAX, f64::MIN], |[least, most], [a, _, _, d]| [least.min(a), most.max(d)])
}
