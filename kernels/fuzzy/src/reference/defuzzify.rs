//! The second half of the reference: from an output's shape to its estimate.

use crate::{Defuzzifier, Estimate, NEAR, Reducer, Variable};

/// A sample of an output, or a consequent: where it lies, and how much it weighs.
#[derive(Clone, Copy)]
pub(super) struct Slice {
    left: f64,
    right: f64,
    upper: f64,
    lower: f64,
}

impl Slice {
    /// The `ends` may come in either order.
    pub fn new([a, b]: [f64; 2], [upper, lower]: [f64; 2]) -> Self {
        Self { left: a.min(b), right: a.max(b), upper, lower }
    }

    fn place(&self) -> f64 {
        self.left.midpoint(self.right)
    }

    fn mean(&self) -> f64 {
        self.upper.midpoint(self.lower)
    }
}

pub(super) fn defuzzify(output: &Variable, shape: &[Slice]) -> Estimate<f64> {
    let inference = output.inference;
    let mut ends = [output.default_value(); 2];
    if shape.iter().any(|slice| slice.upper > 0.0) {
        ends = match inference.defuzzifier {
            Defuzzifier::Centroid | Defuzzifier::CentreOfSets | Defuzzifier::WeightedAverage => {
                reduce(shape, inference.reducer)
            }
            Defuzzifier::WeightedSum => [shape.iter().map(|at| at.place() * at.mean()).sum(); 2],
            Defuzzifier::Bisector => [bisector(shape); 2],
            Defuzzifier::InterpolatedBisector => {
                [interpolated_bisector(shape, output.grid()[2]).min(output.max); 2]
            }
            other => [maximum(shape, other, output.grid()[2]); 2],
        };
    }
    let clamp = |end: f64| if inference.clamps { end.clamp(output.min, output.max) } else { end };
    let [left, right] = ends.map(clamp);
    Estimate { value: left.midpoint(right), left, right }
}

/// The interval of centroids of one term, or of its complement, unless that is empty.
pub(crate) fn centroid_of_term(
    output: &Variable,
    term: usize,
    is_complement: bool,
) -> Option<[f64; 2]> {
    let [first, _, step] = output.grid();
    let samples = output.sample(term, is_complement).into_iter().zip(0..);
    let shape: Vec<Slice> =
        samples.map(|(grades, at)| Slice::new([first + step * f64::from(at); 2], grades)).collect();
    shape.iter().any(|slice| slice.upper > 0.0).then(|| reduce(&shape, Reducer::Exact))
}

fn reduce(shape: &[Slice], reducer: Reducer) -> [f64; 2] {
    let centroid = |weight: fn(&Slice) -> f64| {
        let mass: f64 = shape.iter().map(weight).sum();
        (mass > 0.0).then(|| shape.iter().map(|at| at.place() * weight(at)).sum::<f64>() / mass)
    };
    let upper_centroid = centroid(|at| at.upper).expect("the shape is not empty");
    match reducer {
        Reducer::Exact => [min_centroid(shape, |at| at.left), -min_centroid(shape, |at| -at.right)],
        Reducer::NieTan => [centroid(Slice::mean).unwrap_or(upper_centroid); 2],
        Reducer::Bmm { lower, upper } => {
            [lower * centroid(|at| at.lower).unwrap_or(upper_centroid) + upper * upper_centroid; 2]
        }
    }
}

/// The minimum centroid over every switch point from the upper bound to the lower.
fn min_centroid(shape: &[Slice], place: fn(&Slice) -> f64) -> f64 {
    let mut shape = shape.to_vec();
    shape.sort_by(|a, b| place(a).total_cmp(&place(b)));
    let mut mass: f64 = shape.iter().map(|at| at.lower).sum();
    let mut moment: f64 = shape.iter().map(|at| place(at) * at.lower).sum();
    let centroids = shape.iter().filter_map(|at| {
        mass += at.upper - at.lower;
        moment += place(at) * (at.upper - at.lower);
        (mass > 0.0).then(|| moment / mass)
    });
    centroids.fold(f64::INFINITY, f64::min)
}

fn bisector(shape: &[Slice]) -> f64 {
    let (total, mut gone): (f64, f64) = (shape.iter().map(Slice::mean).sum(), 0.0);
    let is_half_gone = |at: &&Slice| {
        gone += at.mean();
        2.0 * gone >= total * (1.0 - NEAR)
    };
    shape.iter().find(is_half_gone).expect("all of it goes in the end").place()
}

/// The left side takes each sample that has no more area before it than after it.
fn interpolated_bisector(shape: &[Slice], step: f64) -> f64 {
    let total: f64 = shape.iter().map(Slice::mean).sum();
    let (mut left, mut last) = (0.0, 0.0);
    for at in shape {
        if 2.0 * left + at.mean() > total * (1.0 + NEAR) {
            break;
        }
        (left, last) = (left + at.mean(), at.place());
    }
    last + step * left / total
}

fn maximum(shape: &[Slice], which: Defuzzifier, step: f64) -> f64 {
    let top = shape.iter().map(Slice::mean).fold(0.0, f64::max);
    let is_top = |at: &&Slice| at.mean() >= top * (1.0 - NEAR);
    let places: Vec<f64> = match which {
        Defuzzifier::MiddleOfFirstMaximum => {
            shape.iter().skip_while(|at| !is_top(at)).take_while(is_top).map(Slice::place).collect()
        }
        _ => shape.iter().filter(is_top).map(Slice::place).collect(),
    };
    // Of two that are equal but for rounding, the first wins.
    let least = |score: fn(f64) -> f64| {
        let better = |best: f64, next: f64| {
            if score(next) < score(best) - 0.01 * step { next } else { best }
        };
        places.iter().copied().fold(places[0], better)
    };
    match which {
        Defuzzifier::FirstMaximum => least(|place| place),
        Defuzzifier::LastMaximum => least(|place| -place),
        Defuzzifier::InnermostMaximum => least(f64::abs),
        Defuzzifier::OutermostMaximum => least(|place| -place.abs()),
        _ => places.iter().sum::<f64>() / places.len() as f64,
    }
}
