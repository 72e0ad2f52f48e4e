//! Rule bases of every kind that the engine has.

use sidestep_fuzzy::{
    Conclusion, Condition, Defuzzifier, Hedge, Inference, Membership, Rule, RuleBase, SNorm,
    Sampling, Shape, TNorm, Term, Variable,
};
use sidestep_steer::{Bindings, Effect, Quantity, Scale};
use sidestep_tune::{Genome, type_1};

use crate::tuning::{genome, offspring, variables};

/// Each shape of set on the left of a range from -2 to 2, and then its mirror image.
const SETS: [[(Shape, &[f64]); 2]; 16] = {
    use Shape::*;
    [
        [(Triangle, &[-3.0, -1.0, 1.0]), (Triangle, &[-1.0, 1.0, 3.0])],
        [(Trapezoid, &[-2.0, -2.0, -1.0, 0.5]), (Trapezoid, &[-0.5, 1.0, 2.0, 2.0])],
        [(Pi, &[-2.0, -2.0, -1.0, 0.5]), (Pi, &[-0.5, 1.0, 2.0, 2.0])],
        [(Points, &[-1.0, 1.0, 0.0, 0.3, 1.0, 0.0]), (Points, &[-1.0, 0.0, 0.0, 0.3, 1.0, 1.0])],
        [(Gaussian, &[-1.0, 0.6]), (Gaussian, &[1.0, 0.6])],
        [(GaussianFlanks, &[-1.2, -1.0, 0.6]), (GaussianFlanks, &[1.0, 1.2, 0.6])],
        [(GaussianProduct, &[-1.2, 0.3, -1.0, 0.6]), (GaussianProduct, &[1.0, 0.6, 1.2, 0.3])],
        [(Bell, &[-1.0, 0.7, 2.0]), (Bell, &[1.0, 0.7, 2.0])],
        [(SigmoidProduct, &[-1.5, 5.0, 0.0, -4.0]), (SigmoidProduct, &[0.0, 4.0, 1.5, -5.0])],
        [(SigmoidDifference, &[-1.5, 5.0, 0.0, 4.0]), (SigmoidDifference, &[0.0, 4.0, 1.5, 5.0])],
        [(Cosine, &[-1.0, 4.0]), (Cosine, &[1.0, 4.0])],
        [(Spike, &[-1.0, 6.0]), (Spike, &[1.0, 6.0])],
        [(Ramp, &[1.0, -1.0]), (Ramp, &[-1.0, 1.0])],
        [(Z, &[-1.0, 1.0]), (S, &[-1.0, 1.0])],
        [(Concave, &[-0.5, -1.0]), (Concave, &[0.5, 1.0])],
        [(Sigmoid, &[-0.2, -4.0]), (Sigmoid, &[0.2, 4.0])],
    ]
};
/// So many of the last of those only rise or only fall.
const ONE_SIDED: usize = 4;
const ROWS: [[f64; 2]; 3] = [[0.1, 0.05], [0.6, 0.4], [1.3, 0.9]];

fn bound((shape, parameters): (Shape, &[f64])) -> Membership {
    Membership::new(shape, parameters).unwrap()
}

fn sides([low, high]: [[Membership; 2]; 2]) -> Vec<Term> {
    [("low", low), ("high", high)].map(|(name, [a, b])| Term::new(name, a, b)).into()
}

fn sets(pair: [(Shape, &[f64]); 2], lower_height: f64) -> Vec<Term> {
    sides(pair.map(bound).map(|set| [set.clone(), set.with_height(lower_height).unwrap()]))
}

fn values(shape: Shape, ends: [[&[f64]; 2]; 2]) -> Vec<Term> {
    sides(ends.map(|ends| ends.map(|end| bound((shape, end)))))
}

/// Rules of no plain form that turn away from each side.
fn system(directions: Vec<Term>, deviations: Vec<Term>, inference: Inference) -> RuleBase {
    let near = vec![Term::type_1("near", Membership::gaussian(0.0, 0.5).unwrap())];
    let inputs = vec![
        Variable::new("direction", -2.0..=2.0, directions).unwrap().with_clamping(false),
        Variable::new("range", 0.0..=1.0, near).unwrap(),
    ];
    let output = Variable::new("deviation", -2.0..=2.0, deviations).unwrap();
    let rules = [0, 1].into_iter().flat_map(|side| {
        let mut parts = vec![Condition::Input(0, side), Condition::Input(1, 0).hedged(Hedge::Very)];
        parts.rotate_left(side);
        let away = || vec![Conclusion::new(0, 1 - side)];
        let mut weak = Rule::when(Condition::Any(SNorm::ProbabilisticSum, parts.clone()), away());
        weak.weight = 0.3;
        [Rule::when(Condition::All(TNorm::Product, parts), away()), weak]
    });
    RuleBase::new(inputs, vec![output.with_inference(inference).unwrap()], rules.collect()).unwrap()
}

fn mamdani(pair: [(Shape, &[f64]); 2]) -> RuleBase {
    system(sets(pair, 0.7), sets(pair, 0.7), Inference::default())
}

fn weighted(deviations: Vec<Term>) -> RuleBase {
    system(sets(SETS[4], 0.7), deviations, Inference::sugeno())
}

fn intervals() -> RuleBase {
    weighted(values(Shape::Constant, [[&[-0.5], &[-1.0]], [&[1.0], &[0.5]]]))
}

fn planes() -> RuleBase {
    let high: [&[f64]; 2] = [&[0.3, 0.0, 1.0], &[0.3, 0.2, 0.5]];
    weighted(values(Shape::Linear, [[&[0.1, 0.5, -1.0]; 2], high]))
}

/// Mamdani's with each shape, Tsukamoto's with each that suits, and Sugeno's with constants.
fn mirrored() -> Vec<RuleBase> {
    let tsukamoto = SETS[SETS.len() - ONE_SIDED..].iter().map(|&pair| weighted(sets(pair, 1.0)));
    let constants = weighted(values(Shape::Constant, [[&[-30.0]; 2], [&[30.0]; 2]]));
    SETS.into_iter().map(mamdani).chain(tsukamoto).chain([constants, intervals()]).collect()
}

fn every_kind() -> Vec<RuleBase> {
    let rectangles: [(_, &[_]); 2] =
        [(Shape::Trapezoid, &[-2.0, -2.0, 0.0, 0.0]), (Shape::Trapezoid, &[0.0, 0.0, 2.0, 2.0])];
    let apart: [(_, &[_]); 2] =
        [(Shape::Triangle, &[-2.0, -1.0, -0.5]), (Shape::Triangle, &[0.0, 1.0, 2.0])];
    [mirrored(), vec![planes(), mamdani(rectangles), mamdani(apart)]].concat()
}

fn deviation(rules: &RuleBase, row: [f64; 2]) -> f64 {
    rules.evaluate(&row).0[0].value
}

fn is_mirrored(rules: &RuleBase) -> bool {
    ROWS.iter().all(|&[x, y]| (deviation(rules, [x, y]) + deviation(rules, [-x, y])).abs() < 1e-9)
}

#[test]
fn genes_of_zero_keep_the_answers() {
    for start in every_kind() {
        let genome = genome(&start);
        let rules = genome.decode(&vec![0.0; genome.genes()]).unwrap();
        for row in ROWS {
            assert!((deviation(&rules, row) - deviation(&start, row)).abs() < 1e-9, "{rules:?}");
        }
    }
}

#[test]
fn every_term_changes_and_the_rules_keep_their_form_and_their_settings() {
    let form = |rules: &RuleBase| {
        let settings = variables(rules).map(|at| (at.inference(), at.is_clamped()));
        let rules = rules.rules().iter().map(|rule| (rule.condition.clone(), rule.weight));
        (settings.collect::<Vec<_>>(), rules.collect::<Vec<_>>())
    };
    for start in every_kind() {
        let all = offspring(&genome(&start));
        assert!(all.iter().all(|rules| form(rules) == form(&start)));
        for (index, was) in variables(&start).flat_map(Variable::terms).enumerate() {
            let differs =
                |rules| variables(rules).flat_map(Variable::terms).nth(index) != Some(was);
            assert!(all.iter().any(differs), "{was:?}");
        }
    }
}

#[test]
fn a_type_1_system_stays_one() {
    for start in every_kind() {
        assert!(offspring(&genome(&type_1(&start))).iter().all(RuleBase::is_type_1));
    }
}

#[test]
fn an_interval_is_sharpened_to_its_middle() {
    let high = |rules| type_1(&rules).outputs()[0].terms()[1].upper.parameters().to_vec();
    assert_eq!((high(intervals()), high(planes())), (vec![0.75], vec![0.3, 0.1, 0.75]));
}

#[test]
fn planes_tilt_and_only_intervals_have_a_width() {
    let all = offspring(&genome(&planes()));
    let terms = |index: usize| all.iter().map(move |rules| &rules.outputs()[0].terms()[index]);
    assert!(terms(0).all(|term| term.upper == term.lower));
    assert!(terms(1).any(|term| term.upper.parameters()[2] - term.lower.parameters()[2] > 0.6));
    for (input, was) in [0.1, 0.5].into_iter().enumerate() {
        assert!(terms(0).any(|term| term.upper.parameters()[input] != was));
    }
}

#[test]
fn mirrored_rules_stay_mirrored() {
    for start in mirrored() {
        assert!(offspring(&genome(&start)).iter().all(is_mirrored), "{start:?}");
    }
}

#[test]
fn rules_that_only_look_mirrored_are_not_held_to_it() {
    let start = mamdani(SETS[0]);
    let changed = |change: fn(&mut Inference)| start.clone().with_inference(change).unwrap();
    let mut rules = start.rules().to_vec();
    rules[0].weight = 0.5;
    for lopsided in [
        RuleBase::new(start.inputs().into(), start.outputs().into(), rules).unwrap(),
        changed(|inference| inference.defuzzifier = Defuzzifier::FirstMaximum),
        changed(|inference| inference.sampling = Sampling::Starts),
        changed(|inference| inference.default = Some(0.1)),
    ] {
        assert!(genome(&lopsided).genes() > genome(&start).genes(), "{lopsided:?}");
    }
    let constants = |high| weighted(values(Shape::Constant, [[&[-1.0]; 2], [&[high]; 2]]));
    assert!(genome(&constants(0.5)).genes() > genome(&constants(1.0)).genes());

    let genes = |offsets: [f32; 2]| {
        let [input, output] = offsets.map(|offset| Scale { factor: -2.0, offset });
        let mut bindings = Bindings::default();
        bindings.feed(Quantity::Direction, input).unwrap();
        bindings.feed(Quantity::Range, Scale::SAME).unwrap();
        bindings.drive(Effect::TurnRate, output).unwrap();
        Genome::new(&start, &bindings).genes()
    };
    assert_eq!(genes([0.0; 2]), genome(&start).genes());
    assert!(genes([0.1, 0.0]).min(genes([0.0, 0.1])) > genes([0.0; 2]));
}

#[test]
fn an_input_with_no_terms_is_left_alone() {
    let start = planes();
    let bare = start.inputs()[1].with_terms(0.0..=1.0, Vec::new()).unwrap();
    let rules = vec![Rule::new([(0, 0)], [(0, 1)]), Rule::new([(0, 1)], [(0, 0)])];
    let inputs = vec![start.inputs()[0].clone(), bare.clone()];
    let start = RuleBase::new(inputs, start.outputs().into(), rules).unwrap();
    for rules in offspring(&genome(&start)) {
        // Each rule has a plane of its own, so it has no need of another.
        assert_eq!((&rules.inputs()[1], rules.rules()), (&bare, start.rules()));
    }
}
