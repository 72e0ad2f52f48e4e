//! Other people's rule bases.

use std::path::{Path, PathBuf};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_formats::{check_writable, read_rules};
use sidestep_fuzzy::RuleBase;
use sidestep_steer::{Bindings, Effect, Quantity, Scale};
use sidestep_tune::Genome;

fn rule_files(path: PathBuf) -> Vec<PathBuf> {
    let is_rules = |end: &str| path.extension() == Some(end.as_ref());
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| rule_files(entry.unwrap().path())).collect(),
        Err(_) if ["fis", "t2fis", "fll", "fcl"].into_iter().any(is_rules) => vec![path],
        Err(_) => Vec::new(),
    }
}

/// Bindings under which the first four outputs steer.
fn any_bindings(rules: &RuleBase) -> Bindings {
    let mut bindings = Bindings::default();
    for _ in rules.inputs() {
        bindings.feed(Quantity::GoalDistance, Scale::SAME).unwrap();
    }
    let mut effects = [Effect::Deviation, Effect::Speed, Effect::Pull, Effect::Go].into_iter();
    for _ in rules.outputs() {
        bindings.drive(effects.next().unwrap_or(Effect::Nothing), Scale::SAME).unwrap();
    }
    bindings
}

/// The largest difference in an answer to some rows, as a share of its size or of its range.
fn distance([one, other]: [&RuleBase; 2], rng: &mut ChaCha8Rng) -> f64 {
    let shares = (0..50).flat_map(|_| {
        let row: Vec<f64> = one.inputs().iter().map(|at| rng.random_range(at.range())).collect();
        let answers = one.evaluate(&row).0.into_iter().zip(other.evaluate(&row).0);
        answers.zip(one.outputs()).map(|((was, is), output)| {
            let (min, max) = output.range().into_inner();
            (is.value - was.value).abs() / was.value.abs().max(max - min)
        })
    });
    shares.fold(0.0, f64::max)
}

#[test]
#[ignore = "needs public data"]
fn each_public_rule_base_begins_as_it_was_and_has_sound_offspring_that_can_be_written() {
    let data = std::env::var("SIDESTEP_DATA").expect("SIDESTEP_DATA names the public data");
    let files = rule_files(Path::new(&data).join("rules"));
    let loaded = files.iter().filter_map(|path| Some((path, read_rules(path).ok()?)));
    let loaded: Vec<_> = loaded.collect();
    assert!(loaded.len() > 150, "{}", loaded.len());
    for (path, start) in loaded {
        let (genome, rng) =
            (Genome::new(&start, &any_bindings(&start)), &mut ChaCha8Rng::seed_from_u64(0));
        let rounded = genome.decode(&vec![0.0; genome.genes()]).unwrap();
        let moved = distance([&start, &rounded], rng);
        assert!(moved < 0.01, "{path:?} moved by {moved}");

        let draw = |_| {
            let genes = (0..genome.genes()).map(|_| rng.random_range(-1.0..1.0));
            genome.decode(&genes.collect::<Vec<_>>())
        };
        let sound: Vec<RuleBase> = (0..20).filter_map(draw).take(3).collect();
        assert_eq!(sound.len(), 3, "{path:?}");
        for rules in sound {
            assert_eq!(rules.is_type_1(), start.is_type_1(), "{path:?}");
            check_writable(&rules, Path::new("a.toml")).unwrap();
        }
    }
}
