//! What must hold of any file, tried on seeded damage to the samples. `fuzz/` goes further.

use std::path::Path;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_formats::{Conversion, probes, rules_to_toml};
use sidestep_fuzzy::Backend;

use crate::rules::{SAMPLES, parse, values};

const JUNK: [&str; 20] = [
    "", "-", "0", "7", "1e39", "nan", "inf", "(", ")", "[", "]", "'", "\"", "\n", "é", "#", ":",
    ";", " not ", " or ",
];

/// `text` with a few letters replaced, or a line dropped or repeated.
fn damaged(text: &str, rng: &mut ChaCha8Rng) -> String {
    let mut lines: Vec<String> = text.lines().map(Into::into).collect();
    let index = rng.random_range(0..lines.len());
    match rng.random_range(0..6) {
        0 => drop(lines.remove(index)),
        1 => lines.insert(index, lines.choose(rng).unwrap().clone()),
        _ => {
            let start = rng.random_range(0..=lines[index].len());
            let end = lines[index].len().min(start + rng.random_range(0..3));
            lines[index].replace_range(start..end, JUNK.choose(rng).unwrap());
        }
    }
    lines.join("\n")
}

#[test]
fn a_damaged_file_is_refused_or_else_runs_and_survives_toml() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    for (name, text) in SAMPLES {
        let mut refused = 0;
        for text in (0..400).map(|_| damaged(text, rng)) {
            match parse(name, &text).map(|file| file.rules) {
                Ok(rules) => {
                    let row: Vec<f32> = probes(&rules, 1)[0].iter().map(|&x| x as f32).collect();
                    assert!(!values(&rules, Backend::Cpu, &row).iter().any(|it| it.is_infinite()));
                    let back = parse("a.toml", &rules_to_toml(&rules, "")).unwrap().rules;
                    assert_eq!(format!("{back:?}"), format!("{rules:?}"));
                }
                Err(error) => {
                    assert!(error.line <= Some(text.lines().count() + 1), "{error}");
                    refused += 1;
                }
            }
        }
        assert!((100..390).contains(&refused), "{name}: {refused}");
    }
}

#[test]
fn whatever_another_format_changes_has_been_named() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    for (name, text) in SAMPLES {
        for file in (0..8).filter_map(|_| parse(name, &damaged(text, rng)).ok()) {
            for path in ["a.fis", "a.fll"].map(Path::new) {
                match Conversion::new(&file.rules, path, "") {
                    Ok(it) => assert!(it.shifts.is_empty() || !it.losses.is_empty(), "{}", it.text),
                    Err(refusal) => assert!(refusal.cause.contains("cannot hold"), "{refusal}"),
                }
            }
        }
    }
}

#[test]
fn a_file_that_is_cut_short_between_lines_is_refused_if_its_format_can_tell() {
    for (name, text) in
        SAMPLES.iter().filter(|(name, _)| name.ends_with("fis") || name.ends_with("fcl"))
    {
        for (end, _) in text.trim_end().match_indices('\n') {
            assert!(parse(name, &text[..end]).is_err(), "{name} up to {end}");
        }
    }
}
