//! What each reader makes of a file, and what it says of a bad one.

use sidestep_formats::{probes, rules_in_words};
use sidestep_fuzzy::{Backend, Defuzzifier, Inference, Reducer, RuleBase, SNorm, Sampling, TNorm};

use crate::rules::{SAMPLES, edited, on_every_back_end, parse, sample, values};

on_every_back_end!(the_samples_give_their_known_answers);

fn the_samples_give_their_known_answers(backend: Backend) {
    let is_near = |got: &[f32], expected: &[f32]| {
        got.iter().zip(expected).all(|(got, expected)| (got - expected).abs() < 1e-4)
    };
    // These are fuzzylite 6.0's.
    let got = values(&sample("fan.fll"), backend, &[5.0, 0.1, 17.0, 0.45, 26.0, 0.3]);
    assert!(is_near(&got, &[18.35143, -0.41621, 51.89299, 0.0, 68.16561, 0.35062]), "{got:?}");
    // At 2, `near` is from 4/15 to 2/3 and says 1, and `far` is from 1/3 to 1/2 and says 0.2.
    let (left, right) = ((4.0 / 15.0 + 0.1) / (4.0 / 15.0 + 0.5), 2.0 / 3.0 + 0.2 / 3.0);
    for name in ["brake.fis", "brake.t2fis"] {
        let got = values(&sample(name), backend, &[2.0]);
        assert!(is_near(&got, &[f32::midpoint(left, right)]), "{name}: {got:?}");
    }
}

#[test]
fn one_system_means_the_same_in_every_format() {
    let alike = |name| {
        let sampled = |it: &mut Inference| (it.samples, it.sampling) = (101, Sampling::Ends);
        sample(name).with_inference(sampled).unwrap()
    };
    let fis = alike("fan.fis");
    for other in [alike("fan.fll"), alike("fan.fcl")] {
        assert_eq!(rules_in_words(&other), rules_in_words(&fis));
        for row in probes(&fis, 100).iter().filter(|row| fis.evaluate(row).1 == 4) {
            let pairs = fis.evaluate(row).0.into_iter().zip(other.evaluate(row).0);
            pairs.for_each(|(a, b)| assert!((a.value - b.value).abs() < 1e-9));
        }
    }
    assert_eq!(sample("brake.fis"), sample("brake.t2fis"));
}

#[test]
fn each_format_has_the_habits_of_its_own_tool() {
    let habits = |name| {
        let rules = sample(name);
        let vent = &rules.outputs()[1];
        let Inference { samples, sampling, holds, .. } = vent.inference();
        let (is_clamped, threshold) = (rules.inputs()[0].is_clamped(), rules.rules()[0].threshold);
        (samples, sampling, vent.default_value().is_nan(), holds, is_clamped, threshold)
    };
    assert_eq!(habits("fan.fis"), (101, Sampling::Ends, false, false, false, 0.0));
    assert_eq!(habits("fan.fll"), (200, Sampling::Midpoints, true, false, false, 1e-6));
    assert_eq!(habits("fan.fcl"), (1000, Sampling::Starts, true, true, false, 0.0));

    // MATLAB negates the term, and fuzzylite the strength, for each conclusion from there on.
    let last = |name, old, new| rules_in_words(&edited(name, old, new).unwrap().rules).remove(0);
    assert!(last("fan.fis", ", 1 1 (", ", -1 1 (").ends_with("not slow and vent is shut"));
    let carried = "inversely slow and vent is inversely shut";
    assert!(last("fan.fll", "is slow", "is not slow").ends_with(carried));
    let smallest = |version: &str| {
        let text =
            crate::rules::text("fan.fis").replace("centroid", "som").replace("=2.0", version);
        parse("a.fis", &text).unwrap().rules.outputs()[0].inference().defuzzifier
    };
    assert_eq!(smallest("=2.0"), Defuzzifier::InnermostMaximum);
    assert_eq!(smallest("=6.0"), Defuzzifier::FirstMaximum);
}

#[test]
fn a_general_version_1_rule_base_opens_whole() {
    let (name, rules) = ("rules-v1-general.toml", sample("rules-v1-general.toml"));
    let written = crate::rules::text(name).lines().filter(|line| line.starts_with("if "));
    assert_eq!(rules_in_words(&rules), written.collect::<Vec<_>>());
    let thresholds: Vec<f64> = rules.rules().iter().map(|rule| rule.threshold).collect();
    assert_eq!(thresholds[..3], [0.001, 0.2, 0.001]);
    let [sampled, sugeno, tsukamoto] = [0, 1, 2].map(|output| rules.outputs()[output].inference());
    assert_eq!(
        (sampled.implication, sampled.aggregation, sampled.reducer),
        (TNorm::Product, SNorm::ProbabilisticSum, Reducer::NieTan)
    );
    assert_eq!((sampled.samples, sampled.sampling, sampled.holds), (50, Sampling::Midpoints, true));
    assert_eq!(
        (sugeno.defuzzifier, sugeno.reducer, sugeno.clamps),
        (Defuzzifier::WeightedAverage, Reducer::Bmm { lower: 0.3, upper: 0.7 }, true)
    );
    assert_eq!((tsukamoto.aggregation, rules.inputs()[0].is_clamped()), (SNorm::Sum, false));
}

#[test]
fn letter_case_indents_and_the_files_name_do_not_matter() {
    let meaning = |rules: RuleBase| format!("{rules:?}").to_lowercase();
    for (name, text) in SAMPLES {
        let mut forms = vec![("rules.txt", text.into()), (name, text.replace('\n', " \r\n\t"))];
        forms.extend((!name.ends_with(".toml")).then(|| (name, text.to_uppercase())));
        for (other, text) in forms {
            assert_eq!(
                meaning(parse(other, &text).unwrap().rules),
                meaning(sample(name)),
                "{name}"
            );
        }
    }
}

fn line_of(name: &str, part: &str) -> Option<usize> {
    crate::rules::text(name).lines().position(|line| line.contains(part)).map(|index| index + 1)
}

#[test]
fn a_fault_or_an_unsupported_feature_is_named_with_its_line() {
    let general = "rules-v1-general.toml";
    for (name, old, new, cause) in [
        ("fan.fis", "'smf'", "'mymf'", "term `wet`: the shape `mymf` is not supported"),
        ("fan.fis", "[10 20 30]", "[10 20]", "`trimf` takes 3 numbers, not 2"),
        ("fan.fis", "[10 20 30]", "[10 40 30]", "must not decrease"),
        ("fan.fis", "NumRules=4", "NumRules=5", "NumRules is 5, but the file has 4"),
        ("fan.fis", "'centroid'", "'mine'", "the defuzzifier `mine` is not supported"),
        ("fan.fis", "3 2, 3 2", "4 2, 3 2", "`heat` has 3 terms, so none is number 4"),
        ("fan.fis", "3 2, 3 2", "3 2, 3", "3 numbers for 4 variables"),
        ("fan.fis", "(0.5)", "(1.5)", "a weight, and a threshold, from 0 to 1"),
        ("fan.fis", "[0 40]", "[40 0]", "from low to high"),
        ("brake.fis", "[0.25 0]", "[1.25 0]", "a lag must be from 0 to 1"),
        ("brake.fis", "[-0.1 0.4]", "[1 2 3]", "a factor for each input"),
        ("brake.t2fis", "'KM'", "'WM'", "the type reducer `WM` is not supported"),
        ("fan.fll", "SShape 0.200 0.900", "Function x^2", "Function terms"),
        ("fan.fll", "General", "Highest 2", "the activation `Highest 2` is not supported"),
        ("fan.fll", "enabled: true", "enabled: false", "a disabled variable"),
        ("fan.fll", "Centroid 200", "Centroid 70000", "samples must be from 2 to 65536"),
        ("fan.fll", "is warm", "is mild", "`heat` has no term `mild`"),
        ("fan.fll", "lock-range: false", "lock: false", "an input has no `lock`"),
        ("fan.fcl", "GAUSS 0 0.25", "GAUSS heat 1", "a variable as a parameter"),
        ("fan.fcl", "(damp IS wet) THEN", "(damp IS wet THEN", "expected `)`"),
        ("fan.fcl", "FUZZIFY damp", "FUZZIFY mist", "`mist` is not in VAR_INPUT"),
        ("fan.fcl", "// Its", "/* Its", "never closed"),
        (general, "clamp = false", "hold = true", "only an output has this setting"),
        (general, "0.001", "2", "a threshold must be from 0 to 1"),
        (general, "\"midpoints\"", "\"random\"", "the sampling `random` is not supported"),
        (general, "x is difference and", "x is difference and:min", "need parentheses"),
    ] {
        let error = edited(name, old, new).unwrap_err();
        let is_placed = error.path.ends_with(name) && error.line == line_of(name, old);
        assert!(is_placed && error.cause.contains(cause), "{new}: {error}");
    }
}

#[test]
fn an_answer_that_rests_on_a_guess_comes_with_a_warning() {
    for (name, text) in SAMPLES {
        // Its trapezoid has a lag.
        assert_eq!(parse(name, text).unwrap().warnings.len(), usize::from(name == "brake.fis"));
    }
    for (name, old, new, cause) in [
        ("brake.fis", "[0.8]", "[1]", "only on triangles"),
        ("brake.fis", "'trapmf',[-1 0 1 4],[0.8],[0 0.5]", "'gaussmf',[1 0],[1],[0.2]", "inferred"),
        ("brake.t2fis", "[0 4 8 1]", "[2 4 8 1]", "is cut down"),
        ("fan.fis", "2 0, 2 0", "2.2 0, 2 0", "fuzzylite's hedges"),
        ("fan.fis", "2 0, 2 0", "2 0, 0 0", "concludes nothing"),
        ("fan.fis", "Name='fan'", "Colour='red'", "`Colour` is unknown"),
        ("fan.fis", "'warm'", "'Cool'", "is called `Cool_2`"),
        ("fan.fcl", "(damp IS wet) THEN", "damp IS wet AND heat IS warm THEN", "left to right"),
    ] {
        let warnings = edited(name, old, new).unwrap().warnings;
        let [warning] = &warnings[..] else { panic!("{new}: {warnings:?}") };
        assert!(warning.line == line_of(name, old) && warning.cause.contains(cause), "{warning}");
    }
}

#[test]
fn each_limit_holds_from_both_sides() {
    let wrapped = |clause: &str, depth: usize| {
        edited("fan.fll", clause, &format!("{}{clause}{}", "(".repeat(depth), ")".repeat(depth)))
    };
    let nested = |depth| wrapped("heat is warm", depth);
    let concluding = |depth| wrapped("fan is steady", depth);
    let named = |letters| edited("fan.fis", "'warm'", &format!("'{}'", "a".repeat(letters)));
    let padded = |bytes: usize| {
        let text = crate::rules::text("fan.fis");
        parse("a.fis", &(text.to_string() + &" ".repeat(bytes - text.len())))
    };
    for (within, beyond, cause) in [
        (nested(64), nested(65), "at most 64 deep"),
        (nested(64), nested(1 << 20), "at most 64 deep"),
        (concluding(64), concluding(65), "at most 64 deep"),
        (named(255), named(256), "at most 255 letters"),
        (padded(16 << 20), padded((16 << 20) + 1), "limit of 16 MiB"),
    ] {
        within.unwrap();
        assert!(beyond.unwrap_err().cause.contains(cause), "{cause}");
    }
}
