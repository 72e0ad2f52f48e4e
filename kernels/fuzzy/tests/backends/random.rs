//! Seeded rule bases, and rows for them.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_fuzzy::*;

/// Makes a system from a seed, and a given number of rows that also stray outside its ranges.
pub type Case = fn(u64, usize) -> (RuleBase, Vec<f32>);

fn random_term(rng: &mut ChaCha8Rng, name: String, (min, max): (f64, f64), curved: bool) -> Term {
    // Three decimals, as people write them.
    let at = |share: f64| ((min + share * (max - min)) * 1e3).round() / 1e3;
    let (middle, width) = (rng.random_range(0.0..1.0), rng.random_range(0.05..0.5));
    if curved && rng.random_bool(0.6) {
        let (mean, sigma) = (at(middle), 0.5 * width * (max - min));
        if rng.random() {
            return Term::uncertain_mean(name, mean..=at(middle + 0.1 * width), sigma).unwrap();
        }
        let bell = |sigma| Membership::gaussian(mean, sigma).unwrap();
        return Term::new(name, bell(sigma), bell(0.7 * sigma).with_height(0.9).unwrap());
    }
    let mut side = || {
        let top: f64 = if rng.random() { 0.0 } else { rng.random_range(0.0..0.5) };
        (top, if rng.random_bool(0.1) { top } else { rng.random_range(0.5..1.0) })
    };
    let ((b, a), (c, d)) = (side(), side());
    let shape = |scale: f64| {
        let [a, b, c, d] = [-a, -b, c, d].map(|offset| at(middle + offset * width * scale));
        Membership::trapezoid(a, b, c, d).unwrap()
    };
    let lower = shape(rng.random_range(0.3..1.1)).with_height(rng.random_range(0.2..1.0)).unwrap();
    Term::new(name, shape(1.0), if rng.random_bool(0.1) { shape(1.0) } else { lower })
}

fn random_variables(rng: &mut ChaCha8Rng, prefix: &str, max_terms: usize) -> Vec<Variable> {
    let variable = |rng: &mut ChaCha8Rng, index| {
        let min = f64::from(rng.random_range(-10..3));
        let max = min + f64::from(rng.random_range(4..30));
        let curved = rng.random_bool(0.3);
        let terms = (0..rng.random_range(1..=max_terms))
            .map(|term| random_term(rng, format!("t{term}"), (min, max), curved));
        Variable::new(format!("{prefix}{index}"), min..=max, terms.collect()).unwrap()
    };
    (0..rng.random_range(1..=3)).map(|index| variable(rng, index)).collect()
}

/// Plain Mamdani rules on trapezoids and Gaussians.
pub fn plain(seed: u64, count: usize) -> (RuleBase, Vec<f32>) {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    // Every tenth has more terms than a GPU block has shared memory for.
    let max_terms = if seed % 10 == 9 { 60 } else { 7 };
    let (inputs, outputs) =
        (random_variables(rng, "x", max_terms), random_variables(rng, "y", max_terms));
    let some = |rng: &mut ChaCha8Rng, variables: &[Variable]| {
        let always = rng.random_range(0..variables.len());
        let all = variables.iter().enumerate();
        let mut chosen: Vec<_> = all
            .map(|(index, variable)| (index, rng.random_range(0..variable.terms().len())))
            .collect();
        chosen.retain(|&(index, _)| index == always || rng.random_bool(0.8));
        chosen
    };
    let rules = (0..rng.random_range(1..60))
        .map(|_| Rule::new(some(rng, &inputs), some(rng, &outputs)))
        .collect();
    let rows = inputs.iter().cycle().take(count * inputs.len());
    let rows = rows.map(|input| {
        rng.random_range(input.range().start() - 1.0..input.range().end() + 1.0) as f32
    });
    let rows = rows.collect();
    let samples =
        if seed % 50 == 7 { 8192 } else { [2, 11, 101, 256, 256, 500][rng.random_range(0..6)] };
    (RuleBase::new(inputs, outputs, rules).unwrap().with_samples(samples).unwrap(), rows)
}

/// Hundreds of Gaussian rules that all fire, each with a consequent of its own.
pub fn crowded(seed: u64, count: usize) -> (RuleBase, Vec<f32>) {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let (rules, samples) = (rng.random_range(70..300), rng.random_range(900..2500));
    let [input, output] = [("x", 0.1..0.3), ("y", 0.01..0.2)].map(|(name, sigmas)| {
        let term = |index| {
            let mean = rng.random_range(0.0..1.0);
            let sigma = rng.random_range(sigmas.clone());
            Term::uncertain_mean(format!("t{index}"), mean..=mean + 0.3 * sigma, sigma).unwrap()
        };
        vec![Variable::new(name, 0.0..=1.0, (0..rules).map(term).collect()).unwrap()]
    });
    let rules = (0..rules).map(|index| Rule::new([(0, index)], [(0, index)])).collect();
    let rules = RuleBase::new(input, output, rules).unwrap().with_samples(samples).unwrap();
    (rules, (0..count).map(|_| rng.random()).collect())
}

/// Those of [`plain`] with a further term whose feet are at 0, and rows on and beside the terms' corners.
pub fn cornered(seed: u64, count: usize) -> (RuleBase, Vec<f32>) {
    let ((rules, mut rows), rng) = (plain(seed, count), &mut ChaCha8Rng::seed_from_u64(seed));
    let [upper, lower] = [[0.0, 0.7, 3.0], [-2.0, -0.3, 0.0]]
        .map(|[a, b, c]| Membership::triangle(a, b, c).unwrap());
    let (mut inputs, mut all) = (rules.inputs().to_vec(), rules.rules().to_vec());
    let mut terms = inputs[0].terms().to_vec();
    for (name, shape) in [("above", upper), ("below", lower)] {
        all.push(Rule::new([(0, terms.len())], [(0, 0)]));
        terms.push(Term::new(name, shape.clone(), shape.with_height(0.5).unwrap()));
    }
    inputs[0] = Variable::new("x0", inputs[0].range(), terms).unwrap();
    for (value, input) in rows.iter_mut().zip(inputs.iter().cycle()) {
        let term = input.terms().choose(rng).unwrap();
        let bound = if rng.random() { &term.upper } else { &term.lower };
        let corner = *bound.parameters().choose(rng).unwrap() as f32;
        let near = [corner, corner.next_up(), corner.next_down(), corner + 1e-32, *value];
        *value = *near.choose(rng).unwrap();
    }
    (RuleBase::new(inputs, rules.outputs().to_vec(), all).unwrap(), rows)
}

/// Those of [`crowded`] with a second output, which has the Nie-Tan reducer, and a weight for odd seeds.
pub fn twice_crowded(seed: u64, count: usize) -> (RuleBase, Vec<f32>) {
    let (rules, rows) = crowded(seed, count);
    let first = rules.outputs()[0].clone();
    let mut inference = first.inference();
    (inference.reducer, inference.samples) = (Reducer::NieTan, 333);
    let second = Variable::new("z", first.range(), first.terms().to_vec()).unwrap();
    let outputs = vec![first, second.with_inference(inference).unwrap()];
    let last = rules.rules().len() - 1;
    let mut all =
        Vec::from_iter((0..=last).map(|at| Rule::new([(0, at)], [(0, at), (1, last - at)])));
    all[0].weight = 1.0 - 0.5 * (seed % 2) as f64;
    (RuleBase::new(rules.inputs().to_vec(), outputs, all).unwrap(), rows)
}

/// Every shape, and every norm, hedge and defuzzifier whose answer does not jump.
pub fn smooth(seed: u64, count: usize) -> (RuleBase, Vec<f32>) {
    Maker { rng: ChaCha8Rng::seed_from_u64(seed), jumps: false }.case(count)
}

/// Likewise with those that do.
pub fn jumpy(seed: u64, count: usize) -> (RuleBase, Vec<f32>) {
    Maker { rng: ChaCha8Rng::seed_from_u64(seed), jumps: true }.case(count)
}

/// Those of [`plain`] or of [`smooth`], in which the next input is the spread of each one that can have any.
pub fn spread(seed: u64, count: usize) -> (RuleBase, Vec<f32>) {
    let (mut rules, rows) = [plain, smooth][seed as usize % 2](seed, count);
    for index in 0..rules.inputs().len() {
        let mut inputs = rules.inputs().to_vec();
        inputs[index] = inputs[index].clone().with_spread(Some((index + 1) % inputs.len()));
        rules =
            RuleBase::new(inputs, rules.outputs().into(), rules.rules().into()).unwrap_or(rules);
    }
    (rules, rows)
}

/// A term between two sets of any shapes.
pub fn any_term(seed: u64) -> Term {
    let mut maker = Maker { rng: ChaCha8Rng::seed_from_u64(seed), jumps: false };
    maker.variable(String::new(), seed.is_multiple_of(5), None).terms()[0].clone()
}

const SETS: [Shape; 17] = {
    use Shape::*;
    [
        Ramp,
        S,
        Z,
        Concave,
        Sigmoid,
        Triangle,
        Trapezoid,
        Points,
        Gaussian,
        GaussianFlanks,
        GaussianProduct,
        Bell,
        SigmoidDifference,
        SigmoidProduct,
        Pi,
        Cosine,
        Spike,
    ]
};
/// The first this many of those are monotonic.
const MONOTONE: usize = 5;

struct Maker {
    rng: ChaCha8Rng,
    jumps: bool,
}

impl Maker {
    fn one<T: Copy>(&mut self, smooth: &[T], jumpy: &[T]) -> T {
        let is_jumpy = self.jumps && !jumpy.is_empty() && self.rng.random_bool(0.4);
        *if is_jumpy { jumpy } else { smooth }.choose(&mut self.rng).unwrap()
    }

    fn and(&mut self) -> TNorm {
        use TNorm::*;
        self.one(
            &[Minimum, Minimum, Product, EinsteinProduct, HamacherProduct],
            &[BoundedDifference, DrasticProduct, NilpotentMinimum],
        )
    }

    fn or(&mut self) -> SNorm {
        use SNorm::*;
        self.one(
            &[Maximum, Maximum, Sum, ProbabilisticSum, BoundedSum, EinsteinSum, HamacherSum],
            &[DrasticSum, NilpotentMaximum],
        )
    }

    fn hedge(&mut self) -> Hedge {
        self.one(&[Hedge::Not, Hedge::Very, Hedge::Somewhat, Hedge::Extremely, Hedge::Seldom], &[])
    }

    /// A set somewhere on [-2, 6].
    fn set(&mut self, shape: Shape) -> Membership {
        let mut places = [0.0; 4].map(|_: f64| f64::from(self.rng.random_range(-200..600)) / 100.0);
        places.sort_by(f64::total_cmp);
        let ([a, b, c, d], sign) = (places, self.one(&[1.0, -1.0], &[]));
        let (width, other) = (self.rng.random_range(0.5..2.0), self.rng.random_range(0.5..2.0));
        let parameters: &[f64] = match shape {
            Shape::Triangle => &[a, b, d],
            Shape::Trapezoid | Shape::Pi => &places,
            Shape::S | Shape::Z => &[a, d],
            Shape::Ramp | Shape::Concave => &[b, b + sign * width],
            Shape::Points => &[a, 0.1, b, 0.4, b, 1.0, c, 0.6, d, 0.0],
            Shape::Gaussian => &[b, width],
            Shape::Cosine | Shape::Spike => &[b, 4.0 * width],
            Shape::GaussianFlanks => &[b, b + sign * other, width],
            Shape::GaussianProduct => &[b, width, b + sign * other, other],
            Shape::Bell => &[b, width, 2.0 * other],
            Shape::Sigmoid => &[b, 2.0 * sign * width],
            Shape::SigmoidDifference => &[a, width, d + 1.0, width],
            _ => &[a, width, d, -other],
        };
        Membership::new(shape, parameters)
            .unwrap()
            .with_height(self.rng.random_range(0.5..0.95))
            .unwrap()
    }

    fn value(&mut self, inputs: usize) -> Membership {
        let (shape, count) = self.one(&[(Shape::Constant, 1), (Shape::Linear, inputs + 1)], &[]);
        let numbers: Vec<f64> = (0..count).map(|_| self.rng.random_range(-1.0..1.0)).collect();
        Membership::new(shape, &numbers).unwrap()
    }

    /// One whose terms are values if `weighted` gives the number of inputs.
    fn variable(&mut self, name: String, is_type_1: bool, weighted: Option<usize>) -> Variable {
        let (count, is_tsukamoto) = (self.rng.random_range(1..6), self.rng.random_bool(0.3));
        let term = |index| {
            let name = format!("t{index}");
            let shape = self.one(if weighted.is_some() { &SETS[..MONOTONE] } else { &SETS }, &[]);
            let (upper, lower) = match weighted {
                Some(_) if is_tsukamoto => return Term::type_1(name, self.set(shape)),
                Some(inputs) => (self.value(inputs), self.value(inputs)),
                None => (self.set(shape), self.set(shape)),
            };
            if is_type_1 { Term::type_1(name, upper) } else { Term::new(name, upper, lower) }
        };
        Variable::new(name, -2.0..=6.0, (0..count).map(term).collect()).unwrap()
    }

    fn inference(&mut self) -> Inference {
        use Defuzzifier::*;
        let mut it = Inference::default();
        (it.implication, it.aggregation) = (self.and(), self.or());
        it.defuzzifier = self.one(
            &[Centroid, Centroid, CentreOfSets, WeightedAverage, WeightedAverage, WeightedSum],
            &[
                Bisector,
                InterpolatedBisector,
                MeanOfMaxima,
                MiddleOfFirstMaximum,
                FirstMaximum,
                LastMaximum,
                InnermostMaximum,
                OutermostMaximum,
            ],
        );
        let bmm = Reducer::Bmm { lower: 0.6, upper: 0.3 };
        it.reducer = self.one(&[Reducer::Exact, Reducer::Exact, Reducer::NieTan, bmm], &[]);
        it.samples = self.one(&[7, 64, 101, 200], &[]);
        it.sampling = self.one(&[Sampling::Ends, Sampling::Midpoints, Sampling::Starts], &[]);
        it.default = self.one(&[None, Some(9.0), Some(f64::NAN)], &[]);
        it.clamps = self.rng.random_bool(0.3);
        it
    }

    fn term_of(&mut self, variables: &[Variable]) -> (usize, usize) {
        let index = self.rng.random_range(0..variables.len());
        (index, self.rng.random_range(0..variables[index].terms().len()))
    }

    fn condition(&mut self, sides: [&[Variable]; 2], depth: u32) -> Condition {
        let (kind, count) = (
            self.rng.random_range(0..if depth > 0 { 30 } else { 10 }),
            self.rng.random_range(1..4),
        );
        let parts =
            |maker: &mut Self| (0..count).map(|_| maker.condition(sides, depth - 1)).collect();
        let [(input, term), (output, level)] = sides.map(|variables| self.term_of(variables));
        match kind {
            0 => Condition::Output(output, level),
            1..10 => Condition::Input(input, term),
            // The complement of a grade near 1 has no digits left in `f32`, so only a term has one.
            10..14 => Condition::Input(input, term).hedged(self.hedge()),
            14..16 => self.condition(sides, depth - 1).hedged(Hedge::Very),
            16 => Condition::All(self.and(), Vec::new()),
            17..25 => Condition::All(self.and(), parts(self)),
            _ => Condition::Any(self.or(), parts(self)),
        }
    }

    fn rule(&mut self, sides @ [_, outputs]: [&[Variable]; 2]) -> Rule {
        let conclusion = |_| {
            let (output, term) = self.term_of(outputs);
            let mut conclusion = Conclusion::new(output, term);
            conclusion.is_complement =
                self.rng.random_bool(0.1) && !outputs[output].inference().defuzzifier.is_weighted();
            conclusion.hedges = self
                .one(&[&[][..], &[], &[Hedge::Very, Hedge::Extremely]], &[&[Hedge::Not]])
                .into();
            conclusion
        };
        let conclusions = (0..2).map(conclusion).collect();
        let mut rule = Rule::when(self.condition(sides, 3), conclusions);
        (rule.weight, rule.threshold) = (self.one(&[1.0, 0.6], &[]), self.one(&[0.0], &[0.1]));
        rule
    }

    fn case(mut self, count: usize) -> (RuleBase, Vec<f32>) {
        let (is_type_1, width) = (self.rng.random_bool(0.3), self.rng.random_range(1..4));
        let input =
            |index| self.variable(format!("x{index}"), is_type_1, None).with_clamping(index != 0);
        let inputs: Vec<Variable> = (0..width).map(input).collect();
        let output = |index| {
            let inference = self.inference();
            let weighted = inference.defuzzifier.is_weighted().then_some(width);
            self.variable(format!("y{index}"), is_type_1, weighted)
                .with_inference(inference)
                .unwrap()
        };
        let outputs: Vec<Variable> = (0..3).map(output).collect();
        let rules =
            (0..self.rng.random_range(1..12)).map(|_| self.rule([&inputs, &outputs])).collect();
        let rows = (0..count * width).map(|_| self.rng.random_range(-2.5..6.5)).collect();
        (RuleBase::new(inputs, outputs, rules).unwrap(), rows)
    }
}
