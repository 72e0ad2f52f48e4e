//! All 164 of the public rule bases.

use std::path::{Path, PathBuf};

use sidestep_formats::{RulesFile, probes, read_rules, rules_to_text};
use sidestep_fuzzy::{Backend, RuleBase, Shape};

use crate::rules::{answers, error, files_under, public};

/// The files that are refused, and a part of each one's error message.
const REFUSED: [(&str, &str); 7] = [
    ("cinthia.fcl", "a variable as a parameter is not supported"),
    ("membershipFunctionsDemo.fcl", "an output with no DEFUZZIFY"),
    ("scarledOLD.fcl", "a second function block"),
    ("approximation.fcl", "Function terms"),
    ("approximation.fis", "Function terms"),
    ("approximation.fll", "Function terms"),
    // The fault is the file's own.
    ("container_crane.fcl", "`power` has no term `pos_big`"),
];

fn files() -> Vec<PathBuf> {
    let files = files_under(&public(""), &["fis", "t2fis", "fll", "fcl"]);
    assert_eq!(files.len(), 164);
    files
}

fn loadable() -> Vec<(PathBuf, RuleBase)> {
    let loaded = |file: PathBuf| read_rules(&file).ok().map(|rules| (file, rules));
    let all: Vec<_> = files().into_iter().filter_map(loaded).collect();
    assert_eq!(all.len(), 164 - REFUSED.len());
    all
}

/// Probes, without two kinds of row whose answer `f32` cannot know.
///
/// Each has four significant digits, so none is within rounding of an edge such as 5/6. And none
/// fires a weighted sigmoid almost fully, since its inverse then runs off to infinity.
fn rows(rules: &RuleBase, count: usize) -> Vec<f32> {
    let weighs_a_sigmoid = rules.outputs().iter().any(|output| {
        output.inference().defuzzifier.is_weighted()
            && output.terms().iter().any(|term| term.upper.shape() == Shape::Sigmoid)
    });
    let mut rows = probes(rules, count);
    if weighs_a_sigmoid {
        rows.retain(|row| rules.strengths(row).iter().all(|strength| *strength.end() < 0.999));
    }
    rows.concat().iter().map(|x| format!("{x:.3e}").parse().unwrap()).collect()
}

/// The largest error in either end of any interval.
fn worst_error(rules: &RuleBase, other: &RuleBase, backends: [Backend; 2], count: usize) -> f32 {
    let rows = rows(rules, count);
    let (expected, got) = (answers(rules, backends[0], &rows), answers(other, backends[1], &rows));
    let pairs = got.estimates.iter().zip(&expected.estimates);
    let errors = pairs.zip((0..rules.outputs().len()).cycle()).map(|((got, expected), output)| {
        let error = |got, expected| error(rules, output, got, expected);
        error(got.left, expected.left).max(error(got.right, expected.right))
    });
    errors.fold(0.0, f32::max)
}

#[test]
#[ignore = "needs public data"]
fn each_file_loads_or_is_refused_with_its_line_and_cause() {
    let refusals: Vec<_> = files().iter().filter_map(|file| read_rules(file).err()).collect();
    assert_eq!(refusals.len(), REFUSED.len(), "{refusals:#?}");
    for (refusal, (name, cause)) in refusals.iter().zip(REFUSED) {
        let is_expected = refusal.path.ends_with(name) && refusal.cause.contains(cause);
        assert!(is_expected && refusal.line.is_some(), "{refusal}");
    }
}

fn agrees_with_the_reference(backend: Backend) {
    for (file, rules) in loadable() {
        let worst = worst_error(&rules, &rules, [Backend::Reference, backend], 150);
        assert!(worst <= 1e-4, "{} is off by {worst:e}", file.display());
    }
}

#[test]
#[ignore = "needs public data"]
fn the_cpu_agrees_with_the_reference_on_each_file() {
    agrees_with_the_reference(Backend::Cpu);
}

#[test]
#[ignore = "needs a GPU, and public data"]
fn gpu_cuda_agrees_with_the_reference_on_each_file() {
    agrees_with_the_reference(Backend::Cuda);
}

#[test]
#[ignore = "needs public data"]
fn each_conversion_keeps_the_answers_or_says_what_it_cannot_hold() {
    let files = loadable();
    for (name, least) in [("a.toml", files.len()), ("a.fll", 130), ("a.fis", 65)] {
        let (path, mut written) = (Path::new(name), 0);
        for (file, rules) in &files {
            match rules_to_text(rules, path, "") {
                Ok(text) => {
                    let back = RulesFile::parse(path, text.as_bytes()).unwrap().rules;
                    let worst = worst_error(rules, &back, [Backend::Cpu; 2], 3000);
                    assert!(worst <= 2e-5, "{} as {name} is off by {worst:e}", file.display());
                    written += 1;
                }
                Err(refusal) => {
                    assert!(refusal.cause.contains("cannot hold"), "{}: {refusal}", file.display());
                }
            }
        }
        println!("{written} files are written as {name}");
        assert!(written >= least);
    }
}
