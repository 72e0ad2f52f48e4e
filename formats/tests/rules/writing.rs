//! A conversion keeps the answers, or says why it cannot.

use std::path::Path;

use sidestep_formats::{Conversion, probes, rules_to_text};
use sidestep_fuzzy::RuleBase;

use crate::rules::{SAMPLES, edited, parse, sample};

fn written(rules: &RuleBase, name: &str) -> RuleBase {
    parse(name, &rules_to_text(rules, Path::new(name), "A comment").unwrap()).unwrap().rules
}

#[test]
fn toml_holds_every_rule_base_exactly() {
    for (name, _) in SAMPLES {
        let rules = sample(name);
        assert_eq!(format!("{:?}", written(&rules, "a.toml")), format!("{rules:?}"), "{name}");
    }
}

#[test]
fn a_file_comes_back_from_its_own_format_as_it_was() {
    for name in ["fan.fis", "brake.fis", "fan.fll"] {
        assert_eq!(format!("{:?}", written(&sample(name), name)), format!("{:?}", sample(name)));
    }
    assert_eq!(written(&sample("brake.t2fis"), "a.fis"), sample("brake.fis"));
}

#[test]
fn samples_and_names_survive_a_tool_with_other_habits() {
    let rules = edited("fan.fis", "'warm'", "'it''s not #1'").unwrap().rules;
    let there = written(&rules, "a.fll");
    let back = written(&there, "a.fis");
    assert_eq!(there.inputs()[0].terms()[1].name, "it's not #1");
    assert_eq!(back.outputs()[0].range(), 0.0..=100.0);
    for row in probes(&rules, 100) {
        let [first, second, third] = [&rules, &there, &back].map(|it| it.evaluate(&row).0[0].value);
        assert!((first - second).abs() + (first - third).abs() < 1e-3, "{row:?}");
    }
}

#[test]
fn what_would_change_the_answers_is_refused_and_named() {
    let fan = |old, new| edited("fan.fll", old, new).unwrap().rules;
    let brake = |old, new| edited("brake.t2fis", old, new).unwrap().rules;
    for (rules, name, cause, can_be_forced) in [
        (sample("fan.fll"), "a.fis", "the 200 samples of `fan`", true),
        (fan("lock-range: false", "lock-range: true"), "a.fis", "outside the inputs' ranges", true),
        (brake("'KM'", "'NT'"), "a.fis", "the reducer `nie-tan`", true),
        (brake("[1 1]", "[0.9 1]"), "a.fis", "an interval of values", false),
        (fan("is warm", "is very warm"), "a.fis", "hedges", false),
        (fan("SShape", "Concave"), "a.fis", "the shape `concave`", false),
        (sample("brake.fis"), "a.fll", "type-2 terms", false),
        (sample("fan.fis"), "a.fcl", "written as .toml, .fis or .fll", false),
    ] {
        let refusal = rules_to_text(&rules, Path::new(name), "").unwrap_err();
        assert!(refusal.cause.contains(cause), "{refusal}");
        assert_eq!(Conversion::new(&rules, Path::new(name), "").is_ok(), can_be_forced, "{cause}");
    }
}
