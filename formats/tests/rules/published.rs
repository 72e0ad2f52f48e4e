//! Answers that other tools, and books, have given.

use std::path::Path;

use sidestep_data::Table;
use sidestep_fuzzy::{Backend, Variable};

use crate::rules::{answers, load, on_every_back_end, parse, public};

on_every_back_end!(
    #[ignore = "needs public data"]
    all_144_of_matlabs_outputs_are_matched,
    #[ignore = "needs public data"]
    the_tippers_and_wus_example_are_matched,
    mendels_centroids_are_matched,
);

fn columns(path: &Path, names: &[&str]) -> Vec<f32> {
    let (mut table, mut values) = (Table::open(path, names).unwrap(), Vec::new());
    while table.read_rows(&mut values).unwrap() {}
    values
}

fn all_144_of_matlabs_outputs_are_matched(backend: Backend) {
    for system in ["sales_only", "target_weather"] {
        let folder = public("matlab_oracle/wublinux+EFS-forecasting").join(system);
        let rules = load(&folder.join("rebuilt.fis"));
        let names: Vec<&str> = rules.inputs().iter().map(Variable::name).collect();
        let got = answers(&rules, backend, &columns(&folder.join("test.csv"), &names)).estimates;
        let expected = columns(&folder.join("predictions.csv"), &["prediction_norm"]);
        assert_eq!((got.len(), expected.len()), (72, 72));
        let errors = got.iter().zip(expected).map(|(got, expected)| (got.value - expected).abs());
        let worst = errors.max_by(f32::total_cmp).unwrap();
        println!("{system} on {backend}: the largest error is {worst:e}");
        assert!(worst < 1e-6);
    }
}

fn the_tippers_and_wus_example_are_matched(backend: Backend) {
    let matlab = "mixed/lucaferranti+FuzzyLogic.jl/test/test_parsers/data/tipper.fis";
    let jfuzzylogic = "fcl/pcingola+jFuzzyLogic/fcl/tipper.fcl";
    let wu = "t2fis/ahmettaskin+type-2-fuzzy-logic-systems-matlab-toolbox/\
              Examples/ExampleFiles/WuTest.t2fis";
    let answer = |file, row: [f32; 2]| answers(&load(&public(file)), backend, &row).estimates[0];
    // Each tolerance is the rounding of the published figure, and that of `f32`.
    for (got, expected, tolerance) in [
        (answer(matlab, [2.0, 1.0]).value, 7.0169, 6e-5),
        (answer(matlab, [4.0, 5.0]).value, 14.4585, 6e-5),
        (answer(matlab, [7.0, 8.0]).value, 20.3414, 6e-5),
        (answer(jfuzzylogic, [3.0, 7.0]).value, 11.701_604, 1e-5),
        (answer(wu, [-0.3, 0.6]).left, -0.71691, 6e-6),
        (answer(wu, [-0.3, 0.6]).right, 0.62439, 6e-6),
        (answer(wu, [0.1, 0.5]).value, 0.15764, 6e-6),
    ] {
        assert!((got - expected).abs() < tolerance, "{got} should be {expected} on {backend}");
    }
}

/// Mendel, *Uncertain Rule-Based Fuzzy Logic Systems* (2001), example 9-4.
fn mendels_centroids_are_matched(backend: Backend) {
    for (spread, left) in [(0.25, 4.74952), (0.5, 4.49285), (1.0, 3.90697), (1.5, 3.15053)] {
        let (least, greatest) = (5.0 - spread, 5.0 + spread);
        let text = format!(
            "inputs.x = {{ range = [0, 1], terms.on.ramp = [0, 1] }}
             outputs.y.range = [0, 10]
             outputs.y.terms.five.gaussian = {{ mean = [{least}, {greatest}], sigma = 1 }}
             rules.words = 'if x is on then y is five'"
        );
        let rules = parse("a.toml", &text).unwrap().rules;
        let got = answers(&rules, backend, &[1.0]).estimates[0];
        assert!((got.left - left).abs() < 1e-5, "{} should be {left} on {backend}", got.left);
    }
}
