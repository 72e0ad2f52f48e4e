//! Rule bases in every format: what they hold, what they answer, and how they are refused.

mod corpus;
mod field_faults;
mod fuzzylite;
mod properties;
mod published;
mod reading;
mod writing;

use std::path::{Path, PathBuf};

use sidestep_formats::{FormatError, RulesFile, read_rules};
use sidestep_fuzzy::{Answers, Backend, Engine, RuleBase};

/// Our own samples. The three fans are one system, and so are the two brakes.
const SAMPLES: [(&str, &str); 7] = [
    ("fan.fis", include_str!("fixtures/fan.fis")),
    ("fan.fll", include_str!("fixtures/fan.fll")),
    ("fan.fcl", include_str!("fixtures/fan.fcl")),
    ("brake.fis", include_str!("fixtures/brake.fis")),
    ("brake.t2fis", include_str!("fixtures/brake.t2fis")),
    ("rules-v1.toml", include_str!("fixtures/rules-v1.toml")),
    ("rules-v1-general.toml", include_str!("fixtures/rules-v1-general.toml")),
];

fn parse(name: &str, text: &str) -> Result<RulesFile, FormatError> {
    RulesFile::parse(Path::new(name), text.as_bytes())
}

fn text(sample: &str) -> &'static str {
    SAMPLES.into_iter().find(|&(name, _)| name == sample).unwrap().1
}

fn sample(name: &str) -> RuleBase {
    parse(name, text(name)).unwrap().rules
}

/// A sample whose first `old` is replaced by `new`.
fn edited(name: &str, old: &str, new: &str) -> Result<RulesFile, FormatError> {
    assert!(text(name).contains(old), "{name} has no {old}");
    parse(name, &text(name).replacen(old, new, 1))
}

/// A file or a folder of other people's rule bases.
fn public(name: &str) -> PathBuf {
    let data = std::env::var_os("SIDESTEP_DATA");
    Path::new(&data.expect("SIDESTEP_DATA names the folder of public data"))
        .join("rules")
        .join(name)
}

/// The files anywhere under `folder` that have one of `extensions`, in order.
fn files_under(folder: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(files_under(&path, extensions));
        } else if extensions.iter().any(|&wanted| path.extension() == Some(wanted.as_ref())) {
            files.push(path);
        }
    }
    files.sort();
    files
}

fn load(path: &Path) -> RuleBase {
    read_rules(path).unwrap_or_else(|error| panic!("{error}"))
}

fn answers(rules: &RuleBase, backend: Backend, rows: &[f32]) -> Answers {
    let mut answers = Answers::default();
    Engine::new(rules, backend).unwrap().evaluate(rows, &mut answers).unwrap();
    answers
}

fn values(rules: &RuleBase, backend: Backend, rows: &[f32]) -> Vec<f32> {
    answers(rules, backend, rows).estimates.iter().map(|estimate| estimate.value).collect()
}

/// How far apart two answers of an output are, as a share of its range or of their own size.
fn error(rules: &RuleBase, output: usize, got: f32, expected: f32) -> f32 {
    let range = rules.outputs()[output].range();
    match (got - expected).abs() / expected.abs().max((range.end() - range.start()) as f32) {
        _ if got.is_nan() && expected.is_nan() => 0.0,
        error if error.is_nan() => f32::INFINITY,
        error => error,
    }
}

/// Runs each of these checks on every back end.
macro_rules! on_every_back_end {
    ($($(#[$attribute:meta])* $check:ident),* $(,)?) => {$(
        mod $check {
            use sidestep_fuzzy::Backend;

            #[test]
            $(#[$attribute])*
            fn reference_and_cpu() {
                super::$check(Backend::Reference);
                super::$check(Backend::Cpu);
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu_cuda() {
                super::$check(Backend::Cuda);
            }
        }
    )*};
}
use on_every_back_end;
