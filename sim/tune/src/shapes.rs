//! The geometry of membership functions: where each lies, and how to warp and reflect it.

use sidestep_fuzzy::{Membership, Shape};

use crate::digits::{rounded, significant};

/// A Gaussian is taken to end this many standard deviations from its mean, and a sigmoid this
/// many times the reciprocal of its slope from its centre.
const TAIL: f64 = 3.0;

/// The kind of a parameter, which decides how a warp changes it.
#[derive(Clone, Copy)]
enum Kind {
    Place,
    Width,
    Slope,
    Fixed,
}

/// Each parameter of `bound`, and its kind.
fn parameters(bound: &Membership) -> impl Iterator<Item = (f64, Kind)> {
    use Kind::{Fixed, Place, Slope, Width};
    let kinds: &[Kind] = match bound.shape() {
        Shape::Points => &[Place, Fixed],
        Shape::Gaussian | Shape::GaussianProduct | Shape::Cosine | Shape::Spike => &[Place, Width],
        Shape::GaussianFlanks => &[Place, Place, Width],
        Shape::Bell => &[Place, Width, Fixed],
        Shape::Sigmoid | Shape::SigmoidDifference | Shape::SigmoidProduct => &[Place, Slope],
        _ => &[Place],
    };
    bound.parameters().iter().copied().zip(kinds.iter().copied().cycle())
}

/// Whether its parameters are its [`corners`].
pub(crate) fn is_cornered(bound: &Membership) -> bool {
    matches!(bound.shape(), Shape::Triangle | Shape::Trapezoid | Shape::Pi)
}

/// Where a set leaves 0, reaches its top, leaves that, and is back at 0. One that only rises or
/// only falls is taken to end at its top.
pub(crate) fn corners(bound: &Membership) -> [f64; 4] {
    let flank = |foot: f64, top: f64| [foot.min(top), top, top, foot.max(top)];
    let around = |centre: f64, reach: f64| [centre - reach, centre, centre, centre + reach];
    let rise = |slope: f64| if slope.is_normal() { TAIL / slope } else { 0.0 };
    match (bound.shape(), bound.parameters()) {
        (Shape::Trapezoid | Shape::Pi, &[a, b, c, d]) | (Shape::Triangle, &[a, b @ c, d]) => {
            [a, b, c, d]
        }
        (Shape::Ramp | Shape::S, &[foot, top]) | (Shape::Z, &[top, foot]) => flank(foot, top),
        (Shape::Concave, &[inflection, top]) => flank(2.0 * inflection - top, top),
        (Shape::Sigmoid, &[centre, slope]) => flank(centre - rise(slope), centre + rise(slope)),
        (Shape::SigmoidDifference | Shape::SigmoidProduct, &[a, first, b, second]) => {
            let (reach, middle) = (rise(first).abs().max(rise(second).abs()), a.midpoint(b));
            [a.min(b) - reach, middle, middle, a.max(b) + reach]
        }
        (Shape::Gaussian, &[mean, sigma]) => around(mean, TAIL * sigma),
        (Shape::GaussianFlanks, &[left, right, before @ after])
        | (Shape::GaussianProduct, &[left, before, right, after]) => {
            [left - TAIL * before, left, right, right + TAIL * after]
        }
        (Shape::Bell, &[centre, width, _]) => around(centre, 2.0 * width),
        (Shape::Cosine | Shape::Spike, &[centre, width]) => around(centre, 0.5 * width),
        (Shape::Points, numbers @ &[first, ..]) => {
            let points = numbers.as_chunks().0;
            let top = points.iter().map(|&[_, grade]| grade).fold(0.0, f64::max);
            let mut tops = points.iter().filter(|&&[_, grade]| grade == top).map(|&[x, _]| x);
            let left = tops.next().unwrap_or(first);
            [first, left, tops.next_back().unwrap_or(left), numbers[numbers.len() - 2]]
        }
        (shape, _) => unreachable!("{shape:?} is not a set"),
    }
}

/// The breakpoints of a set: wherever it may begin, end or turn.
pub(crate) fn breakpoints(bound: &Membership) -> impl Iterator<Item = f64> {
    let places = parameters(bound).filter(|(_, kind)| matches!(kind, Kind::Place));
    places.map(|(x, _)| x).chain(corners(bound))
}

/// The mirror image of a set or of a constant, about zero.
pub(crate) fn reflected(bound: &Membership) -> Option<Membership> {
    let flip = |(x, kind)| if matches!(kind, Kind::Place | Kind::Slope) { 0.0 - x } else { x };
    let mut numbers: Vec<f64> = parameters(bound).map(flip).collect();
    match bound.shape() {
        Shape::Triangle | Shape::Trapezoid | Shape::Pi | Shape::S | Shape::Z => numbers.reverse(),
        Shape::Points | Shape::GaussianProduct => numbers.as_chunks_mut::<2>().0.reverse(),
        Shape::GaussianFlanks => numbers.swap(0, 1),
        _ => {}
    }
    let shape = match bound.shape() {
        Shape::S => Shape::Z,
        Shape::Z => Shape::S,
        shape => shape,
    };
    Membership::new(shape, &numbers).and_then(|image| image.with_height(bound.height())).ok()
}

/// A piecewise linear map that moves a peak, and scales each side of it.
#[derive(Clone, Copy)]
pub(crate) struct Warp {
    pub from: f64,
    pub to: f64,
    /// The scale of the left side and of the right, and one more for both.
    pub scales: [f64; 2],
    pub spread: f64,
    /// Whether the two left corners stay where they are, and whether the two right ones do.
    pub pinned: [bool; 2],
    /// Positions are rounded to four significant digits of this.
    pub span: f64,
}

impl Warp {
    pub fn place(&self, x: f64) -> f64 {
        let offset = x - self.from;
        self.to + offset * self.spread * self.scales[usize::from(offset > 0.0)]
    }

    /// Where the corners of `bound` go.
    pub fn corners(&self, bound: &Membership) -> [f64; 4] {
        let old = corners(bound);
        std::array::from_fn(|at| if self.pinned[at / 2] { old[at] } else { self.place(old[at]) })
    }

    /// The warped set, of height 1. If it has corners, they stay `within` any that are given.
    pub fn apply(&self, bound: &Membership, within: Option<[f64; 4]>) -> Option<Membership> {
        if !is_cornered(bound) {
            let stretch = self.spread * self.scales[0].midpoint(self.scales[1]);
            // A narrow curve needs finer digits than its variable does.
            let [first, _, _, last] = corners(bound);
            let span = if first < last { self.span.min(last - first) } else { self.span };
            let warped = |(x, kind)| match kind {
                Kind::Place => rounded(self.place(x), span),
                Kind::Width => significant(x * stretch),
                Kind::Slope => significant(x / stretch),
                Kind::Fixed => x,
            };
            let numbers: Vec<f64> = parameters(bound).map(warped).collect();
            return Membership::new(bound.shape(), &numbers).ok();
        }
        let [a, b, c, d] = self.corners(bound);
        let corners = match within {
            Some([e, f, g, h]) if a < e || d > h => [a.max(e), b.max(f), c.min(g), d.min(h)],
            _ => [a, b, c, d],
        };
        match (bound.shape(), corners.map(|x| rounded(x, self.span))) {
            (Shape::Pi, corners) => Membership::new(Shape::Pi, &corners),
            (_, [a, b, c, d]) if b == c => Membership::triangle(a, b, d),
            (_, [a, b, c, d]) => Membership::trapezoid(a, b, c, d),
        }
        .ok()
    }
}
