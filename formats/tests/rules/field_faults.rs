//! What users of other fuzzy engines have reported going wrong.

use sidestep_formats::probes;
use sidestep_fuzzy::{Backend, Estimate, RuleBase};

use crate::rules::{SAMPLES, answers, edited, error, on_every_back_end, parse, sample, values};

on_every_back_end!(
    rules_that_share_a_consequent_give_their_maximum_in_any_order,
    an_only_consequent_that_is_a_singleton_at_1_gives_1,
    where_no_rule_fires_each_format_gives_its_default,
    a_strong_activation_leaves_nothing_behind_for_a_weak_one,
    both_of_two_outputs_are_evaluated,
    the_embedded_evaluator_agrees_with_the_host_for_every_shape,
);

/// An `.fcl` in which `x` is `low` up to 1 and `high` from 0, and `y` has these terms and rules.
fn system(terms: &str, rules: &[&str]) -> RuleBase {
    let rules: String = rules.iter().map(|rule| format!("RULE 1 : {rule};\n")).collect();
    let text = format!(
        "FUNCTION_BLOCK
         VAR_INPUT x : REAL; END_VAR VAR_OUTPUT y : REAL; END_VAR
         FUZZIFY x TERM low := (0, 1) (1, 0); TERM high := (0, 0) (1, 1); END_FUZZIFY
         DEFUZZIFY y {terms} END_DEFUZZIFY
         RULEBLOCK
         {rules} END_RULEBLOCK END_FUNCTION_BLOCK"
    );
    parse("a.fcl", &text).unwrap().rules
}

const SLOPE: &str = "TERM a := (0, 0) (9, 1); METHOD : COG;";
const LOW: &str = "IF x IS low THEN y IS a";
const HIGH: &str = "IF x IS high THEN y IS a";

fn rules_that_share_a_consequent_give_their_maximum_in_any_order(backend: Backend) {
    let value = |rules: &[&str]| values(&system(SLOPE, rules), backend, &[0.2]);
    assert_ne!(value(&[HIGH]), value(&[LOW]));
    assert_eq!(value(&[LOW, HIGH]), value(&[LOW]));
    assert_eq!(value(&[HIGH, LOW]), value(&[LOW]));
}

fn an_only_consequent_that_is_a_singleton_at_1_gives_1(backend: Backend) {
    for method in ["COG", "COGS"] {
        let rules = system(&format!("TERM a := 1; METHOD : {method};"), &[LOW]);
        assert_eq!(values(&rules, backend, &[0.0, 0.3]), [1.0, 1.0]);
    }
}

fn where_no_rule_fires_each_format_gives_its_default(backend: Backend) {
    // `heat` is exactly at the feet of `cool` and `hot`, and then beyond every term.
    let rows = [20.0, 0.2, 41.0, 0.0];
    for (rules, default) in [
        (edited("fan.fis", "2 0, 2 0", "1 0, 2 0"), 50.0),
        (edited("fan.fll", "is warm", "is cool"), f32::NAN),
        (edited("fan.fcl", "IS warm", "IS cool"), 0.0),
    ] {
        let got = answers(&rules.unwrap().rules, backend, &rows);
        assert_eq!(got.fired, [0, 0]);
        for Estimate { value, left, right, .. } in [got.estimates[0], got.estimates[2]] {
            assert_eq!(format!("{:?}", [value, left, right]), format!("{:?}", [default; 3]));
        }
    }
}

fn a_strong_activation_leaves_nothing_behind_for_a_weak_one(backend: Backend) {
    let rules = system(SLOPE, &[LOW]);
    assert_eq!(values(&rules, backend, &[0.0, 0.9])[1], values(&rules, backend, &[0.9])[0]);
}

#[test]
fn parentheses_around_a_consequent_or_doubled_ones_parse() {
    for rule in ["IF x IS low THEN (y IS a)", "IF ((x IS low)) THEN ((y IS a))"] {
        assert_eq!(system(SLOPE, &[rule]).rules(), system(SLOPE, &[LOW]).rules());
    }
}

fn both_of_two_outputs_are_evaluated(backend: Backend) {
    // Only the first rule fires, and fully, so each answer is the centroid of a whole triangle.
    for name in ["fan.fis", "fan.fll", "fan.fcl"] {
        let got = values(&sample(name), backend, &[5.0, 0.0]);
        assert!(
            (got[0] - 55.0 / 3.0).abs() < 0.01 && (got[1] + 1.25 / 3.0).abs() < 0.001,
            "{got:?}"
        );
    }
}

fn the_embedded_evaluator_agrees_with_the_host_for_every_shape(backend: Backend) {
    for (name, _) in SAMPLES {
        // A controller never repeats its last answer.
        let rules = sample(name).with_inference(|it| it.holds = false).unwrap();
        let rows: Vec<f32> = probes(&rules, 200).concat().iter().map(|&x| x as f32).collect();
        let (host, compiled) = (values(&rules, backend, &rows), rules.compile());
        let (program, outputs) = (compiled.program(), rules.outputs().len());
        let mut scratch = vec![0.0; program.scratch_len()];
        let mut embedded = vec![Estimate::default(); outputs];
        for (row, host) in rows.chunks(program.input_count()).zip(host.chunks(outputs)) {
            program.evaluate(row, &mut scratch, &mut embedded);
            let agrees = |at: usize| error(&rules, at, embedded[at].value, host[at]) < 1e-4;
            assert!((0..outputs).all(agrees), "{name} at {row:?}: {embedded:?} and {host:?}");
        }
    }
}
