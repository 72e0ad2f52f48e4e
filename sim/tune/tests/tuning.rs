//! What any genes make of a rule base, and that a search improves one.

mod corpus;
mod kinds;

use std::path::Path;
use std::time::Instant;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use sidestep_formats::{
    NearSide, default_rules, near_sides, read_robot, read_rules, rules_to_toml,
};
use sidestep_fuzzy::{Backend, RuleBase, Shape, Term, Variable};
use sidestep_steer::Bindings;
use sidestep_tune::batch::{Batch, Candidate, Flaws, Meter, Trial};
use sidestep_tune::{Genome, Plan, Tuner, type_1};
use sidestep_types::{Point, Pose};
use sidestep_world::Scene;

/// It is lopsided, its terms are out of order, some are Gaussian, and one output does not steer.
const ODD: &str = r#"
[inputs.range]
range = [0, 1]
terms.far = { gaussian = { mean = [0.9, 1], sigma = 0.25 } }
terms.near = { trapezoid = [-1, 0, 0.2, 0.9], lower = { triangle = [0, 0.1, 0.7], height = 0.6 } }
[inputs.direction]
range = [-1.6, 2]
terms.left = { triangle = [-0.2, 0.3, 2.1], height = 0.9 }
terms.right = { gaussian = { mean = -0.5, sigma = 0.5 }, lower = { gaussian = { mean = -0.5, sigma = 0.3 } } }
[outputs.horn]
range = [0, 100]
terms.loud = { triangle = [0, 100, 100] }
[outputs.deviation]
range = [-0.6, 0.6]
terms.none = { triangle = [-0.2, 0, 0.2] }
terms.right = { trapezoid = [-0.9, -0.6, -0.4, -0.2] }
terms.left = { gaussian = { mean = 0.4, sigma = 0.05 } }
[rules]
words = """
if range is far then deviation is none
if range is near and direction is left then deviation is right and horn is loud
if direction is right and range is near then deviation is left
"""
"#;

const TIMID: &str = include_str!("fixtures/timid.toml");

fn read(text: &str) -> RuleBase {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    read_rules(file.path()).unwrap()
}

fn bindings(rules: &RuleBase) -> Bindings {
    let [inputs, outputs] = [rules.inputs(), rules.outputs()]
        .map(|all| all.iter().map(Variable::name).collect::<Vec<_>>());
    Bindings::by_name(&inputs, &outputs).unwrap()
}

fn genome(rules: &RuleBase) -> Genome {
    Genome::new(rules, &bindings(rules))
}

/// The sound ones among rule bases from near and far, of which there must be many.
fn offspring(genome: &Genome) -> Vec<RuleBase> {
    let rng = &mut ChaCha8Rng::seed_from_u64(3);
    let decode = |spread: f64| {
        let genes = (0..genome.genes()).map(|_| spread * rng.sample::<f64, _>(StandardNormal));
        genome.decode(&genes.collect::<Vec<_>>())
    };
    let sound: Vec<RuleBase> =
        [0.3, 1.0, 3.0, 30.0].repeat(40).into_iter().filter_map(decode).collect();
    assert!(sound.len() > 80, "{}", sound.len());
    sound
}

fn variables(rules: &RuleBase) -> impl Iterator<Item = &Variable> {
    rules.inputs().iter().chain(rules.outputs())
}

fn across(variable: &Variable) -> impl Iterator<Item = f64> + Clone {
    let (min, max) = variable.range().into_inner();
    (0..=2000).map(move |step| min + (max - min) * f64::from(step) / 2000.0)
}

/// The terms' names, in the order of where each is highest.
fn order(variable: &Variable) -> Vec<&str> {
    let peak = |term: &Term| match (term.upper.shape(), term.upper.parameters()) {
        (Shape::Triangle, &[_, top, _]) | (Shape::Gaussian, &[top, _]) => top,
        (_, &[_, left, right, _] | &[left, right, _]) => left.midpoint(right),
        _ => unreachable!(),
    };
    let mut terms: Vec<(f64, &str)> =
        variable.terms().iter().map(|term| (peak(term), &*term.name)).collect();
    terms.sort_by(|a, b| a.0.total_cmp(&b.0));
    terms.into_iter().map(|(_, name)| name).collect()
}

#[test]
fn genes_of_zero_change_nothing() {
    for rules in [default_rules(), read(ODD)] {
        let genome = genome(&rules);
        assert_eq!(genome.decode(&vec![0.0; genome.genes()]), Some(rules));
    }
}

#[test]
fn rules_that_dodge_keep_their_symmetry_and_never_come_to_turn_towards_what_is_near() {
    let start = read_rules(Path::new("dodging")).unwrap();
    for rules in offspring(&genome(&start)) {
        let all = near_sides(&start, &bindings(&start));
        assert_eq!(all.len(), 24);
        for NearSide { place: [index, at], is_towards } in all {
            assert!(!is_towards[rules.rules()[index].conclusions[at].term], "rule {index}");
        }
        let turn = |side: f64| rules.evaluate(&[0.4 * side, 1.0, 1.0, 0.3 * side]).0[0].value;
        assert!((turn(1.0) + turn(-1.0)).abs() < 1e-3);
    }
}

#[test]
fn tuning_only_the_rules_for_movers_keeps_the_others_and_their_terms() {
    let start = read_rules(Path::new("dodging")).unwrap();
    for rules in offspring(&Genome::of_part(&start, &bindings(&start), 3)) {
        assert_eq!(rules.rules()[..24], start.rules()[..24]);
        assert_eq!(rules.inputs()[..2], start.inputs()[..2]);
        assert_eq!(
            rules.outputs()[1..].iter().map(Variable::terms).collect::<Vec<_>>(),
            start.outputs()[1..].iter().map(Variable::terms).collect::<Vec<_>>()
        );
        assert_ne!(rules.inputs()[3], start.inputs()[3]);
    }
}

#[test]
fn tuning_where_nothing_moves_keeps_the_rules_for_movers_and_their_own_terms() {
    let start = read_rules(Path::new("dodging")).unwrap();
    for rules in offspring(&Genome::for_still_worlds(&start, &bindings(&start))) {
        assert_eq!(rules.rules()[24..], start.rules()[24..]);
        assert_eq!(rules.inputs()[2..], start.inputs()[2..]);
        assert_ne!(rules.inputs()[1], start.inputs()[1]);
    }
}

/// The command at the head of a tuned file writes it again only while this holds.
#[test]
fn the_genes_of_the_untuned_rules_keep_their_meaning() {
    let numbers = |rules: &RuleBase| -> Vec<f64> {
        let terms = variables(rules).flat_map(Variable::terms);
        let bounds = terms.flat_map(|term| [&term.upper, &term.lower]);
        let conclusions = rules.rules().iter().flat_map(|rule| &rule.conclusions);
        bounds
            .flat_map(|bound| [bound.parameters(), &[bound.height()]].concat())
            .chain(conclusions.map(|conclusion| conclusion.term as f64))
            .collect()
    };
    let all = offspring(&genome(&default_rules()));
    let digest = all
        .iter()
        .flat_map(numbers)
        .fold(0_u64, |digest, number| digest.wrapping_mul(31).rotate_left(7) ^ number.to_bits());
    assert_eq!(digest, 14_865_359_597_254_687_417);
}

#[test]
fn terms_keep_their_names_and_order_and_leave_no_gap() {
    for start in [default_rules(), read(ODD)] {
        for rules in offspring(&genome(&start)) {
            for (was, is) in variables(&start).zip(variables(&rules)) {
                assert_eq!((was.name(), order(was)), (is.name(), order(is)), "{is:?}");
            }
            for (was, is) in start.inputs().iter().zip(rules.inputs()) {
                let covers = |input: &Variable, x| {
                    input.terms().iter().any(|term| term.upper.grade(x) > 0.0)
                };
                assert!(
                    was.range() == is.range()
                        && across(was).all(|x| covers(is, x) || !covers(was, x))
                );
            }
            assert!(
                start
                    .rules()
                    .iter()
                    .zip(rules.rules())
                    .all(|(was, is)| was.condition == is.condition)
            );
        }
    }
}

#[test]
fn every_part_that_steers_can_change_and_nothing_else_does() {
    let (start, all) = (read(ODD), offspring(&genome(&read(ODD))));
    assert!(all.iter().all(|rules| rules.outputs()[0] == start.outputs()[0]));
    assert!(all.iter().any(|rules| rules.rules() != start.rules()));
    for (index, was) in variables(&start).enumerate().filter(|(_, was)| was.name() != "horn") {
        for (term, was) in was.terms().iter().enumerate() {
            let terms =
                || all.iter().map(|rules| &variables(rules).nth(index).unwrap().terms()[term]);
            assert!(terms().any(|is| is.upper != was.upper), "{was:?}");
            assert!(terms().any(|is| is.lower.height() != was.lower.height()), "{was:?}");
        }
    }
}

#[test]
fn what_is_written_reads_back_the_same() {
    for start in [default_rules(), read(ODD)] {
        for rules in offspring(&genome(&start)) {
            assert_eq!(read(&rules_to_toml(&rules, "")), rules);
        }
    }
}

#[test]
fn mirrored_rules_stay_mirrored() {
    for rules in offspring(&genome(&default_rules())) {
        for row in [[0.1, 0.05], [0.6, 0.4], [1.3, 0.9]] {
            let [left, right] = [row, [-row[0], row[1]]].map(|row| rules.evaluate(&row).0);
            let gaps = [
                left[0].value + right[0].value,
                left[1].value - right[1].value,
                left[2].value - right[2].value,
            ];
            assert!(gaps.iter().all(|gap| gap.abs() < 1e-9), "{gaps:?}");
        }
    }
}

#[test]
fn a_type_1_system_stays_one() {
    for rules in offspring(&genome(&type_1(&default_rules()))) {
        assert!(variables(&rules).flat_map(Variable::terms).all(|term| term.upper == term.lower));
    }
}

/// The rules after each generation of a search in an open world, and their time to its goal. It has
/// so many `drives` and `generations`, but is told to end after `enough`.
fn search(
    (drives, generations, enough): (usize, usize, usize),
    fits: fn(&[u32]) -> bool,
    backend: Backend,
) -> Vec<(RuleBase, f32)> {
    let (robot, genome) = (read_robot(Path::new("rover")).unwrap(), genome(&read(TIMID)));
    let scene = Scene {
        start: Some(Pose::default()),
        goal: Some(Point::new(if drives > 1 { 0.3 } else { 3.0 }, 0.2)),
        ..Scene::default()
    };
    let courses = [scene.into_course(robot.footprint, false, 0).unwrap()];
    let (batch, meter) = (Batch::new(&robot, &courses, backend).unwrap(), Meter::default());
    let plan = Plan { population: 8, drives, flaws: vec![Flaws::ROUGH], seed: 0, fits };
    let (pool, mut all) = (rayon::ThreadPoolBuilder::new().build().unwrap(), vec![read(TIMID)]);
    let end = Tuner::new(&batch, &genome, plan).run(generations, (&pool, &meter), |standing| {
        all.push(standing.rules.clone());
        if standing.generations == enough {
            meter.end_at(Instant::now());
        }
    });
    assert_eq!(&end.unwrap().rules, all.last().unwrap());
    let trial = Trial { course: 0, seed: 0, limit_s: 100.0, arming_tick: 0, flaws: Flaws::NONE };
    let candidates = Vec::from_iter(all.iter().map(Candidate::new));
    let reports = batch.run(&candidates, &bindings(&all[0]), &[trial]).unwrap();
    all.into_iter().zip(reports.iter().map(|report| report.time_s)).collect()
}

#[test]
fn a_search_speeds_up_timid_rules_and_takes_none_that_do_not_fit() {
    let all = search((1, 20, 20), |_| true, Backend::Cpu);
    assert!(all[20].1 < 0.7 * all[0].1, "{} {}", all[0].1, all[20].1);
    assert!(search((1, 3, 3), |_| false, Backend::Cpu).iter().all(|it| *it == all[0]));
}

#[test]
fn a_search_that_is_ended_early_gives_what_one_of_fewer_generations_does() {
    // So many drives make generations overlap.
    let ended = search((256, usize::MAX, 4), |_| true, Backend::Cpu);
    assert!((5..9).contains(&ended.len()) && ended[4].0 != ended[0].0);
    assert_eq!(search((256, ended.len() - 1, 0), |_| true, Backend::Cpu), ended);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_searches_end_with_the_same_rules_as_the_processors() {
    for size in [(1, 10, 0), (256, 5, 0)] {
        assert_eq!(search(size, |_| true, Backend::Cpu), search(size, |_| true, Backend::Cuda));
    }
}
