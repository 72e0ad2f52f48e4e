//! The reference's grades of inputs that are intervals.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_fuzzy::{Membership, Rule, RuleBase, RulesError, Shape, Term, Variable};

use crate::random::any_term;

/// An input with this one `term` and `spread`, and a second input with no terms.
fn system(term: &Term, spread: Option<usize>) -> Result<RuleBase, RulesError> {
    let variable = |name, terms: &[Term]| Variable::new(name, -2.0..=6.0, terms.into()).unwrap();
    let terms = std::slice::from_ref(term);
    let inputs = vec![variable("x", terms).with_spread(spread), variable("half", &[])];
    RuleBase::new(inputs, vec![variable("y", terms)], vec![Rule::new([(0, 0)], [(0, 0)])])
}

#[test]
fn an_interval_has_the_greatest_upper_grade_and_the_least_lower_one_of_its_points() {
    let (rng, mut checked) = (&mut ChaCha8Rng::seed_from_u64(0), 0);
    for term in (0..400).map(any_term) {
        let (Ok(rules), crisp) = (system(&term, Some(1)), system(&term, None).unwrap()) else {
            continue;
        };
        let (x, half) = (rng.random_range(-2.0..6.0), rng.random_range(0.0..2.0));
        let evenly = (-500..=500).map(|step| x + half * f64::from(step) / 500.0);
        let corners = term.upper.parameters().iter().copied().filter(|at| (at - x).abs() < half);
        let points = Vec::from_iter(evenly.chain(corners).map(|at| crisp.strengths(&[at, 0.0])));
        let upper = points.iter().map(|it| *it[0].end()).fold(0.0, f64::max);
        let least = points.iter().map(|it| *it[0].start()).fold(1.0, f64::min);
        let (lower, got) =
            (if rules.is_type_1() { upper } else { least }, rules.grades(&[x, half]));
        assert!(
            (got[0][0].start() - lower).abs() + (got[0][0].end() - upper).abs() < 2e-3,
            "{term:?}"
        );
        for none in [0.0, -1.0, f64::NAN] {
            assert_eq!(rules.grades(&[x, none]), crisp.grades(&[x, half]));
        }
        checked += 1;
    }
    assert!(checked > 250, "{checked}");
}

#[test]
fn a_spread_must_be_another_input_and_its_terms_must_have_one_peak() {
    let points = |all: &[f64]| Term::type_1("t", Membership::new(Shape::Points, all).unwrap());
    let (hill, valley) = ([0.0, 0.0, 1.0, 1.0, 2.0, 0.5], [0.0, 1.0, 1.0, 0.0, 2.0, 0.5]);
    assert!(system(&points(&hill), Some(1)).is_ok());
    assert!(matches!(system(&points(&valley), Some(1)), Err(RulesError::Term { .. })));
    for spread in [0, 2] {
        assert_eq!(system(&points(&hill), Some(spread)), Err(RulesError::Spread("x".into())));
    }
}
