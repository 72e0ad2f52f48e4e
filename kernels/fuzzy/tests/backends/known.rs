//! Answers that are published, or that can be worked out by hand.

use sidestep_fuzzy::*;

use crate::{MakeEngine, answers};

pub fn gives_the_known_answers(make: MakeEngine) {
    gives_the_published_centroids(make);
    handles_the_edges(make);
    grades_every_shape(make);
    applies_every_norm_and_hedge(make);
    picks_as_each_defuzzifier_says(make);
    reduces_weighted_values(make);
    holds_its_last_answer_only_if_told_to(make);
}

fn triangle(name: &str, a: f64, b: f64, c: f64) -> Term {
    let shape = Membership::triangle(a, b, c).unwrap();
    Term::type_1(name, shape)
}

/// A system with one input on [0, 1] and one output on [0, 10]. Rule `i` joins their `i`th terms.
fn pairs(inputs: Vec<Term>, outputs: Vec<Term>, samples: usize) -> RuleBase {
    let rules = (0..inputs.len()).map(|i| Rule::new([(0, i)], [(0, i % outputs.len())])).collect();
    let input = Variable::new("x", 0.0..=1.0, inputs).unwrap();
    let output = Variable::new("y", 0.0..=10.0, outputs).unwrap();
    RuleBase::new(vec![input], vec![output], rules)
        .unwrap()
        .with_inference(|it| (it.samples, it.default) = (samples, Some(-1.0)))
        .unwrap()
}

/// Mendel, *Uncertain Rule-Based Fuzzy Logic Systems* (2001), example 9-4.
fn gives_the_published_centroids(make: MakeEngine) {
    for (spread, left) in [(0.25, 4.74952), (0.5, 4.49285), (1.0, 3.90697), (1.5, 3.15053)] {
        let bell = Term::uncertain_mean("bell", 5.0 - spread..=5.0 + spread, 1.0).unwrap();
        let rules = pairs(vec![triangle("on", 0.0, 1.0, 1.0)], vec![bell], 101);
        let got = answers(make(&rules), &[1.0]).estimates[0];
        assert!(
            (got.left - left).abs() < 1e-5 && (got.right - (10.0 - left)).abs() < 1e-5,
            "{got:?}"
        );
    }
}

fn handles_the_edges(make: MakeEngine) {
    let hill = || vec![triangle("hill", 2.0, 4.0, 6.0)];
    // At a term's foot, outside it, and for NaN, nothing fires. Nothing carries over to those rows.
    let rules = pairs(vec![triangle("a", 0.3, 0.5, 0.7)], hill(), 101);
    let got = answers(make(&rules), &[0.5, 0.3, 0.7, 0.9, f32::NAN, f32::INFINITY]);
    assert_eq!(got.fired, [1, 0, 0, 0, 0, 0]);
    assert!((got.estimates[0].value - 4.0).abs() < 1e-5);
    assert!(got.estimates[1..].iter().all(|e| [e.value, e.left, e.right] == [-1.0; 3]));

    // Inputs are clamped, and a vertical edge belongs to its term.
    let rules = pairs(vec![triangle("a", 0.0, 1.0, 1.0)], hill(), 101);
    assert_eq!(answers(make(&rules), &[1.0, 7.0, -7.0]).fired, [1, 1, 0]);

    // A singleton on a sample gives its own position.
    let rules =
        pairs(vec![triangle("a", 0.0, 1.0, 1.0)], vec![triangle("one", 0.3, 0.3, 0.3)], 101);
    assert!((answers(make(&rules), &[0.4]).estimates[0].value - 0.3).abs() < 1e-5);

    // With no lower firing, the interval spans every sample under the upper bound.
    let wide = Term::new(
        "a",
        Membership::triangle(0.0, 0.5, 1.0).unwrap(),
        triangle("", 0.4, 0.5, 0.6).lower,
    );
    let got = answers(make(&pairs(vec![wide], hill(), 1001)), &[0.1]).estimates[0];
    assert!((got.left - 2.01).abs() < 1e-4 && (got.right - 5.99).abs() < 1e-4, "{got:?}");

    // Rules that share a conclusion give their maximum, in either order.
    let (weak, strong) = (triangle("weak", 0.0, 1.0, 1.0), triangle("strong", 0.0, 0.0, 1.0));
    let value = |inputs| {
        answers(make(&pairs(inputs, vec![triangle("ramp", 0.0, 9.0, 9.0)], 101)), &[0.2]).estimates
    };
    assert_eq!(value(vec![weak.clone(), strong.clone()]), value(vec![strong.clone()]));
    assert_eq!(value(vec![strong.clone(), weak]), value(vec![strong]));
}

fn term(name: &str, shape: Shape, parameters: &[f64]) -> Term {
    Term::type_1(name, Membership::new(shape, parameters).unwrap())
}

/// The strength of one rule on `terms` of one input, at `x`.
fn strength(make: MakeEngine, terms: Vec<Term>, condition: Condition, x: f32) -> f32 {
    let input = Variable::new("x", -9.0..=9.0, terms).unwrap();
    let output =
        Variable::new("y", -1.0..=1.0, vec![term("one", Shape::Constant, &[1.0])]).unwrap();
    let mut inference = Inference::sugeno();
    inference.defuzzifier = Defuzzifier::WeightedSum;
    let (output, rule) = (
        output.with_inference(inference).unwrap(),
        Rule::when(condition, vec![Conclusion::new(0, 0)]),
    );
    answers(make(&RuleBase::new(vec![input], vec![output], vec![rule]).unwrap()), &[x; 3]).estimates
        [2]
    .value
}

fn grades_every_shape(make: MakeEngine) {
    use Shape::*;
    let (bell, ln_3) = ((-0.5_f32).exp(), 3_f64.ln());
    let cases: [(Shape, &[f64], f32); 20] = [
        (Triangle, &[0.0, 4.0, 5.0], 0.25),
        (Trapezoid, &[-3.0, -2.0, 0.0, 5.0], 0.8),
        (Ramp, &[0.0, 5.0], 0.2),
        (Ramp, &[2.0, -2.0], 0.25),
        (Points, &[-1.0, 0.2, 0.0, 1.0, 2.0, 0.4], 0.7),
        (Points, &[1.0, 0.0, 1.0, 0.9, 1.0, 0.3], 0.9),
        (Points, &[2.0, 0.3, 3.0, 1.0], 0.3),
        (Gaussian, &[3.0, 2.0], bell),
        (GaussianFlanks, &[2.0, 0.5, 1.0], bell),
        (GaussianProduct, &[2.0, 1.0, 0.5, 0.5], bell * bell),
        (Bell, &[0.0, 0.5, 2.0], 1.0 / 17.0),
        (Sigmoid, &[0.0, -ln_3], 0.25),
        (SigmoidDifference, &[0.0, ln_3, 2.0, ln_3], 0.5),
        (SigmoidProduct, &[0.0, ln_3, 1.0, 4.0], 0.375),
        (S, &[0.0, 4.0], 0.125),
        (Z, &[0.0, 4.0], 0.875),
        (Pi, &[0.0, 2.0, 0.0, 4.0], 0.4375),
        (Concave, &[3.0, 4.0], 0.25),
        (Cosine, &[0.0, 6.0], 0.75),
        (Spike, &[0.0, 20.0], bell),
    ];
    for (shape, parameters, grade) in cases {
        let got = strength(make, vec![term("a", shape, parameters)], Condition::Input(0, 0), 1.0);
        assert!((got - grade).abs() < 1e-6, "{shape:?} {parameters:?}: {got}");
    }
}

fn applies_every_norm_and_hedge(make: MakeEngine) {
    let both = || vec![Condition::Input(0, 0), Condition::Input(0, 1)];
    let (and, or) = (|norm| Condition::All(norm, both()), |norm| Condition::Any(norm, both()));
    let hedged = |hedge| Condition::Input(0, 1).hedged(hedge);
    let cases = [
        (and(TNorm::Minimum), 0.4),
        (and(TNorm::Product), 0.32),
        (and(TNorm::BoundedDifference), 0.2),
        (and(TNorm::DrasticProduct), 0.0),
        (and(TNorm::EinsteinProduct), 0.32 / 1.12),
        (and(TNorm::HamacherProduct), 0.32 / 0.88),
        (and(TNorm::NilpotentMinimum), 0.4),
        (or(SNorm::Maximum), 0.8),
        (or(SNorm::ProbabilisticSum), 0.88),
        (or(SNorm::BoundedSum), 1.0),
        (or(SNorm::DrasticSum), 1.0),
        (or(SNorm::EinsteinSum), 1.2 / 1.32),
        (or(SNorm::HamacherSum), 0.56 / 0.68),
        (or(SNorm::NilpotentMaximum), 1.0),
        (or(SNorm::Sum), 1.2),
        (hedged(Hedge::Not), 0.2),
        (hedged(Hedge::Very), 0.64),
        (hedged(Hedge::Somewhat), 0.8_f32.sqrt()),
        (hedged(Hedge::Extremely), 0.92),
        (hedged(Hedge::Seldom), 1.0 - 0.1_f32.sqrt()),
        (
            Condition::All(
                TNorm::Product,
                vec![hedged(Hedge::Very), and(TNorm::Minimum).hedged(Hedge::Not)],
            ),
            0.384,
        ),
    ];
    for (condition, grade) in cases {
        let terms =
            vec![term("a", Shape::Points, &[0.0, 0.4]), term("b", Shape::Points, &[0.0, 0.8])];
        let got = strength(make, terms, condition.clone(), 0.0);
        assert!((got - grade).abs() < 1e-6, "{condition:?}: {got}");
    }
}

fn picks_as_each_defuzzifier_says(make: MakeEngine) {
    use Defuzzifier::*;
    // At the samples from -5 to 5, the grades are 0, 1, 1, ½, 0, 0, 1, ½, 1, 0 and 0.
    let grades = [0.0, 1.0, 1.0, 0.5, 0.0, 0.0, 1.0, 0.5, 1.0, 0.0, 0.0];
    let points: Vec<f64> =
        grades.into_iter().zip(-5..).flat_map(|(grade, x)| [x.into(), grade]).collect();
    let output = Variable::new("y", -5.0..=5.0, vec![term("a", Shape::Points, &points)]).unwrap();
    let input = Variable::new("x", 0.0..=1.0, vec![triangle("on", 0.0, 1.0, 1.0)]).unwrap();
    let rules =
        RuleBase::new(vec![input], vec![output], vec![Rule::new([(0, 0)], [(0, 0)])]).unwrap();
    for (defuzzifier, place) in [
        (Centroid, -0.6),
        (CentreOfSets, -0.6),
        (Bisector, -2.0),
        (InterpolatedBisector, 0.5),
        (MeanOfMaxima, -0.75),
        (MiddleOfFirstMaximum, -3.5),
        (FirstMaximum, -4.0),
        (LastMaximum, 3.0),
        (InnermostMaximum, 1.0),
        (OutermostMaximum, -4.0),
    ] {
        let rules =
            rules.clone().with_inference(|it| (it.samples, it.defuzzifier) = (11, defuzzifier));
        let got = answers(make(&rules.unwrap()), &[1.0, 0.0, 1.0]).estimates;
        assert!(
            (got[0].value - place).abs() < 1e-5 && got[1].value == 0.0,
            "{defuzzifier:?}: {got:?}"
        );
    }
}

fn reduces_weighted_values(make: MakeEngine) {
    let level = |grade| Membership::new(Shape::Points, &[0.0, grade]).unwrap();
    let terms =
        vec![Term::new("a", level(0.6), level(0.2)), Term::new("b", level(0.4), level(0.3))];
    let input = Variable::new("x", 0.0..=4.0, terms).unwrap();
    let answer = |terms, reducer| {
        let mut inference = Inference::sugeno();
        inference.reducer = reducer;
        let output =
            Variable::new("y", 0.0..=9.0, terms).unwrap().with_inference(inference).unwrap();
        let rules = (0..2).map(|index| Rule::new([(0, index)], [(0, index)])).collect();
        let got = answers(
            make(&RuleBase::new(vec![input.clone()], vec![output], rules).unwrap()),
            &[2.0; 3],
        );
        [got.estimates[0].left, got.estimates[0].right]
    };
    let constant = |value| Membership::new(Shape::Constant, &[value]).unwrap();
    // The consequents are [1, 3] and, where x is 2, 7.
    let sugeno = || {
        vec![Term::new("a", constant(1.0), constant(3.0)), term("b", Shape::Linear, &[3.0, 1.0])]
    };
    // At the mean strengths of 0.4 and 0.35, these are 2 and 6.5.
    let tsukamoto = vec![term("a", Shape::Ramp, &[0.0, 5.0]), term("b", Shape::Ramp, &[10.0, 0.0])];
    for (got, ends) in [
        (answer(sugeno(), Reducer::Exact), [2.7 / 0.9, 3.4 / 0.6]),
        (answer(sugeno(), Reducer::NieTan), [6.5 / 1.5; 2]),
        (answer(sugeno(), Reducer::Bmm { lower: 0.5, upper: 0.25 }), [3.5; 2]),
        (answer(tsukamoto, Reducer::NieTan), [4.1; 2]),
    ] {
        assert!(
            (got[0] - ends[0]).abs() + (got[1] - ends[1]).abs() < 1e-5,
            "{got:?} should be {ends:?}"
        );
    }
}

fn holds_its_last_answer_only_if_told_to(make: MakeEngine) {
    for (holds, after) in [(false, -1.0), (true, 4.0)] {
        let rules =
            pairs(vec![triangle("a", 0.3, 0.5, 0.7)], vec![triangle("hill", 2.0, 4.0, 6.0)], 101);
        let (mut engine, mut got) =
            (make(&rules.with_inference(|it| it.holds = holds).unwrap()), Answers::default());
        for (rows, values) in [([0.0, 0.5], [-1.0, 4.0]), ([0.0, 0.9], [after; 2])] {
            engine.evaluate(&rows, &mut got).unwrap();
            assert!(
                got.estimates
                    .iter()
                    .zip(values)
                    .all(|(got, value)| (got.value - value).abs() < 1e-5),
                "{got:?}"
            );
        }
    }
}
