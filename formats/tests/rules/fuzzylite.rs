//! fuzzylite's examples against its own answers, which each has beside it in a `.fld`.

use std::path::Path;

use sidestep_fuzzy::{Backend, RuleBase};

use crate::rules::{answers, error, files_under, load, on_every_back_end, public};

on_every_back_end!(
    #[ignore = "needs public data"]
    every_example_matches_or_differs_as_explained,
);

/// As a fraction of an output's range.
const TOLERANCE: f32 = 1e-5;

/// The outputs that differ, and why. Each file also warns of it.
const EXPLAINED: [(&str, &str); 6] = [
    // A `.fis` cannot hold a condition on an output, so fuzzylite wrote these rules with none.
    ("Laundry.fis", "Cycle"),
    ("SimpleDimmerChained.fis", "InversePower"),
    ("SimpleDimmerInverse.fis", "InversePower"),
    // The inverse of a sigmoid runs off to infinity in the `.fld`. We keep it within the range.
    ("tsukamoto.fll", "Sigmoids"),
    ("tsukamoto.fis", "Sigmoids"),
    ("tsukamoto.fcl", "Sigmoids"),
];

fn every_example_matches_or_differs_as_explained(backend: Backend) {
    let mut examples = files_under(&public("fuzzylite"), &["fld"]);
    assert_eq!(examples.len(), 39);
    // It has Function terms, and is among the files that are refused.
    examples.retain(|example| !example.ends_with("approximation.fld"));
    let mut differences = Vec::new();
    for example in &examples {
        let (rows, fll) = (table(example), load(&example.with_extension("fll")));
        for file in ["fll", "fis", "fcl"].map(|extension| example.with_extension(extension)) {
            // Only the `.fll` keeps the resolution.
            let mut samples = fll.outputs().iter().map(|output| output.inference().samples);
            let rules =
                load(&file).with_inference(|it| it.samples = samples.next().unwrap()).unwrap();
            let name = file.file_name().unwrap().to_str().unwrap();
            for (output, worst) in rules.outputs().iter().zip(worst_errors(&rules, backend, &rows))
            {
                if worst > tolerance(name) {
                    println!("`{}` of {name} on {backend} is off by {worst:e}", output.name());
                    differences.push((name.to_string(), output.name().to_string()));
                }
            }
        }
    }
    assert_eq!(differences, EXPLAINED.map(|(file, output)| (file.into(), output.into())));
}

/// The inverse of an S or a Z takes the root of `1 - strength`, which magnifies `f32`'s rounding.
fn tolerance(file: &str) -> f32 {
    if file.starts_with("tsukamoto") { 1e-4 } else { TOLERANCE }
}

/// Each row holds the inputs and then the outputs, which may be NaN.
fn table(path: &Path) -> Vec<Vec<f32>> {
    let row = |line: &str| line.split(' ').map(|cell| cell.parse().unwrap()).collect();
    std::fs::read_to_string(path).unwrap().lines().skip(1).map(row).collect()
}

fn worst_errors(rules: &RuleBase, backend: Backend, rows: &[Vec<f32>]) -> Vec<f32> {
    let (inputs, mut worst) = (rules.inputs().len(), vec![0.0_f32; rules.outputs().len()]);
    let values: Vec<f32> = rows.iter().flat_map(|row| &row[..inputs]).copied().collect();
    for (got, row) in answers(rules, backend, &values).estimates.chunks(worst.len()).zip(rows) {
        for (output, worst) in worst.iter_mut().enumerate() {
            *worst = worst.max(error(rules, output, got[output].value, row[inputs + output]));
        }
    }
    worst
}
