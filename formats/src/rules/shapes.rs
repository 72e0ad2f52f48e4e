//! Each format's names for the membership shapes, and the order of their parameters.

use sidestep_fuzzy::{Membership, Shape, Term};

use super::Checked;
use crate::error::{listed, shortened};

/// The maximum magnitude in a rule base. A corner this far out counts as infinite.
pub(super) const FAR: f64 = 1e15;

/// A format's name for a shape, and the index among its numbers of each of our parameters. An empty
/// order means any count, in our order.
#[derive(Clone, Copy)]
pub(super) struct Notation(&'static str, Shape, &'static [usize]);

pub(super) const OURS: &[Notation] = &[
    Notation("triangle", Shape::Triangle, &[]),
    Notation("trapezoid", Shape::Trapezoid, &[]),
    Notation("gaussian", Shape::Gaussian, &[]),
    Notation("ramp", Shape::Ramp, &[]),
    Notation("points", Shape::Points, &[]),
    Notation("constant", Shape::Constant, &[]),
    Notation("linear", Shape::Linear, &[]),
    Notation("bell", Shape::Bell, &[]),
    Notation("sigmoid", Shape::Sigmoid, &[]),
    Notation("s", Shape::S, &[]),
    Notation("z", Shape::Z, &[]),
    Notation("pi", Shape::Pi, &[]),
    Notation("gaussian-flanks", Shape::GaussianFlanks, &[]),
    Notation("gaussian-product", Shape::GaussianProduct, &[]),
    Notation("sigmoid-difference", Shape::SigmoidDifference, &[]),
    Notation("sigmoid-product", Shape::SigmoidProduct, &[]),
    Notation("concave", Shape::Concave, &[]),
    Notation("cosine", Shape::Cosine, &[]),
    Notation("spike", Shape::Spike, &[]),
];

pub(super) const MATLAB: &[Notation] = &[
    Notation("trimf", Shape::Triangle, &[0, 1, 2]),
    Notation("trapmf", Shape::Trapezoid, &[0, 1, 2, 3]),
    Notation("gaussmf", Shape::Gaussian, &[1, 0]),
    Notation("gauss2mf", Shape::GaussianProduct, &[1, 0, 3, 2]),
    Notation("gbellmf", Shape::Bell, &[2, 0, 1]),
    Notation("sigmf", Shape::Sigmoid, &[1, 0]),
    Notation("smf", Shape::S, &[0, 1]),
    Notation("zmf", Shape::Z, &[0, 1]),
    Notation("pimf", Shape::Pi, &[0, 1, 2, 3]),
    Notation("constant", Shape::Constant, &[0]),
    Notation("linear", Shape::Linear, &[]),
    Notation("dsigmf", Shape::SigmoidDifference, &[1, 0, 3, 2]),
    Notation("psigmf", Shape::SigmoidProduct, &[1, 0, 3, 2]),
    Notation("linsmf", Shape::Ramp, &[0, 1]),
    Notation("linzmf", Shape::Ramp, &[1, 0]),
];

/// What fuzzylite adds to `.fis`.
pub(super) const FUZZYLITE_FIS: &[Notation] = &[
    Notation("rampmf", Shape::Ramp, &[0, 1]),
    Notation("rectmf", Shape::Trapezoid, &[0, 0, 1, 1]),
    Notation("discretemf", Shape::Points, &[]),
    Notation("concavemf", Shape::Concave, &[0, 1]),
    Notation("cosinemf", Shape::Cosine, &[0, 1]),
    Notation("spikemf", Shape::Spike, &[0, 1]),
];

pub(super) const FUZZYLITE: &[Notation] = &[
    Notation("Triangle", Shape::Triangle, &[0, 1, 2]),
    Notation("Trapezoid", Shape::Trapezoid, &[0, 1, 2, 3]),
    Notation("Rectangle", Shape::Trapezoid, &[0, 0, 1, 1]),
    Notation("Ramp", Shape::Ramp, &[0, 1]),
    Notation("Discrete", Shape::Points, &[]),
    Notation("Gaussian", Shape::Gaussian, &[0, 1]),
    Notation("Bell", Shape::Bell, &[0, 1, 2]),
    Notation("Sigmoid", Shape::Sigmoid, &[0, 1]),
    Notation("SShape", Shape::S, &[0, 1]),
    Notation("ZShape", Shape::Z, &[0, 1]),
    Notation("Constant", Shape::Constant, &[0]),
    Notation("Linear", Shape::Linear, &[]),
    Notation("PiShape", Shape::Pi, &[0, 1, 2, 3]),
    Notation("GaussianProduct", Shape::GaussianProduct, &[0, 1, 2, 3]),
    Notation("SigmoidDifference", Shape::SigmoidDifference, &[0, 1, 3, 2]),
    Notation("SigmoidProduct", Shape::SigmoidProduct, &[0, 1, 3, 2]),
    Notation("Concave", Shape::Concave, &[0, 1]),
    Notation("Cosine", Shape::Cosine, &[0, 1]),
    Notation("Spike", Shape::Spike, &[0, 1]),
];

pub(super) const JFUZZYLOGIC: &[Notation] = &[
    Notation("TRIAN", Shape::Triangle, &[0, 1, 2]),
    Notation("TRAPE", Shape::Trapezoid, &[0, 1, 2, 3]),
    Notation("GAUSS", Shape::Gaussian, &[0, 1]),
    Notation("GAUSS2", Shape::GaussianProduct, &[0, 1, 2, 3]),
    Notation("GBELL", Shape::Bell, &[2, 0, 1]),
    Notation("SIGM", Shape::Sigmoid, &[1, 0]),
    Notation("DSIGM", Shape::SigmoidDifference, &[1, 0, 3, 2]),
    Notation("COSINE", Shape::Cosine, &[1, 0]),
];

impl Notation {
    /// The first of that name in `tables`.
    pub fn named(tables: &[&[Self]], name: &str) -> Checked<Self> {
        let all = || tables.iter().copied().flatten();
        all().find(|known| known.0.eq_ignore_ascii_case(name)).copied().ok_or_else(|| {
            if name.eq_ignore_ascii_case("function") {
                return "Function terms, which are formulas, are not supported".into();
            }
            let known = listed(all().map(|known| known.0));
            format!("the shape `{}` is not supported; there are {known}", shortened(name))
        })
    }

    pub fn shape(self) -> Shape {
        self.1
    }

    /// Builds the shape from another tool's `numbers`, which may end in a height if `has_heights`.
    pub fn read(self, numbers: &[f64], has_heights: bool) -> Checked<Membership> {
        let Self(name, shape, order) = self;
        let count = match order.iter().max() {
            Some(last) => last + 1,
            None if shape == Shape::Points => numbers.len() / 2 * 2,
            None => numbers.len(),
        };
        let height = match numbers.get(count..) {
            Some([]) => 1.0,
            Some(&[height]) if has_heights && shape != Shape::Constant => height,
            _ => return Err(format!("`{name}` takes {count} numbers, not {}", numbers.len())),
        };
        let parameters = match order {
            [] => numbers[..count].into(),
            _ => order.iter().map(|&at| numbers[at]).collect(),
        };
        let (shape, parameters) = normalised(shape, parameters)?;
        let membership = Membership::new(shape, &parameters);
        membership.and_then(|whole| whole.with_height(height)).map_err(|error| error.to_string())
    }

    /// The name in `table` of a shape and its numbers, or else a phrase for what the table lacks.
    pub fn write(table: &[Self], membership: &Membership) -> Checked<(&'static str, Vec<f64>)> {
        let (shape, parameters) = (membership.shape(), membership.parameters());
        match (table.iter().find(|known| known.1 == shape), parameters) {
            (Some(&Self(name, _, order)), _) => {
                let mut numbers = parameters.to_vec();
                order.iter().zip(parameters).for_each(|(&at, &value)| numbers[at] = value);
                Ok((name, numbers))
            }
            // Flanks that do not overlap have a product that is the lower of them.
            (None, &[left, right, sigma]) if shape == Shape::GaussianFlanks && left <= right => {
                let product = Membership::new(Shape::GaussianProduct, &[left, sigma, right, sigma]);
                Self::write(table, &product.map_err(|error| error.to_string())?)
            }
            (None, _) => {
                let name = OURS.iter().find(|known| known.1 == shape).map_or("", |known| known.0);
                Err(format!("the shape `{name}`"))
            }
        }
    }
}

/// Other tools allow an infinite corner, and a negative width, which training can leave behind.
fn normalised(shape: Shape, parameters: Vec<f64>) -> Checked<(Shape, Vec<f64>)> {
    Ok(match (shape, &parameters[..]) {
        (Shape::Triangle | Shape::Trapezoid, &[a, .., c, d]) if a <= -FAR && c < d && d < FAR => {
            (Shape::Ramp, vec![d, c])
        }
        (Shape::Triangle | Shape::Trapezoid, &[a, b, .., d]) if d >= FAR && a < b && a > -FAR => {
            (Shape::Ramp, vec![a, b])
        }
        (Shape::Triangle | Shape::Trapezoid, _) => {
            (shape, parameters.iter().map(|corner| corner.clamp(-FAR, FAR)).collect())
        }
        (Shape::Ramp, [start, end]) if start == end => {
            return Err("a ramp needs two different ends".into());
        }
        (Shape::Gaussian, &[mean, sigma]) => (shape, vec![mean, sigma.abs()]),
        (Shape::Bell, &[centre, width, slope]) => (shape, vec![centre, width.abs(), slope]),
        (Shape::GaussianProduct, &[a, left, b, right]) => {
            (shape, vec![a, left.abs(), b, right.abs()])
        }
        _ => (shape, parameters),
    })
}

/// Prefixes an error with the name of its term.
pub(super) fn of_term(name: &str) -> impl Fn(String) -> String {
    move |cause| format!("term `{}`: {cause}", shortened(name))
}

pub(super) fn is_value(membership: &Membership) -> bool {
    matches!(membership.shape(), Shape::Constant | Shape::Linear)
}

/// The interval outside which a shape is practically constant. For the shapes that jFuzzyLogic has,
/// it is the one from which that tool infers a range.
pub(super) fn extent(membership: &Membership) -> [f64; 2] {
    let around = |centre: f64, reach: f64| vec![centre - reach, centre + reach];
    let ends = match (membership.shape(), membership.parameters()) {
        (Shape::Points, points) => points.iter().step_by(2).copied().collect(),
        (Shape::Gaussian, &[mean, sigma]) => around(mean, 4.0 * sigma),
        (Shape::GaussianFlanks, &[left, right, sigma]) => {
            vec![left - 4.0 * sigma, right + 4.0 * sigma]
        }
        (Shape::GaussianProduct, &[a, left, b, right]) => vec![a - 4.0 * left, b + 4.0 * right],
        (Shape::Bell, &[centre, width, slope]) => around(centre, width * 999_f64.powf(0.5 / slope)),
        (Shape::Sigmoid | Shape::SigmoidDifference | Shape::SigmoidProduct, sigmoids) => {
            sigmoids.chunks(2).flat_map(|sigmoid| around(sigmoid[0], 9.0 / sigmoid[1])).collect()
        }
        (Shape::Cosine | Shape::Spike, &[centre, width]) => around(centre, 0.5 * width),
        (Shape::Linear, &[.., constant]) => vec![constant],
        (_, corners) => corners.into(),
    };
    span(ends).map(|end| end.clamp(-FAR, FAR))
}

/// A point in the range at which a term's lower bound is above its upper one.
pub(super) fn crossing(Term { upper, lower, .. }: &Term, [min, max]: [f64; 2]) -> Option<f64> {
    const STEPS: u32 = 64;
    if upper == lower {
        return None;
    }
    let has_corners = matches!(lower.shape(), Shape::Triangle | Shape::Trapezoid);
    let corners = lower.parameters().iter().copied().filter(|_| has_corners);
    let evenly = (0..=STEPS).map(|step| min + (max - min) * f64::from(step) / f64::from(STEPS));
    let is_above = |&x: &f64| (min..=max).contains(&x) && lower.grade(x) > upper.grade(x) + 1e-6;
    corners.chain(evenly).find(is_above)
}

/// The minimum and the maximum.
pub(super) fn span(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let widen = |[least, greatest]: [f64; 2], value| [least.min(value), greatest.max(value)];
    values.into_iter().fold([f64::INFINITY, f64::NEG_INFINITY], widen)
}
