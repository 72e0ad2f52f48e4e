//! The rules' way out of dead ends, through the real controller.

use sidestep_formats::{SteeringRules, read_robot, rules_for};
use sidestep_fuzzy::Backend;
use sidestep_pilot::Rulebook;
use sidestep_protocol::{Detour, PilotKind, Pose};
use sidestep_sim::runner::Drive;
use sidestep_sim::{Conditions, Outcome, Sample, Summary};
use sidestep_world::{Scene, read_scenes};

use crate::lookahead::{dead_end, scene};

fn run(
    robot: &str,
    pilot: PilotKind,
    conditions: Conditions,
    scene: Scene,
) -> (Summary, Vec<Sample>) {
    let rules = SteeringRules::new(rules_for(robot)).unwrap();
    let robot = read_robot(robot.as_ref()).unwrap();
    let course = scene.into_course(robot.footprint, false, 0).unwrap();
    let drive = Drive::new(robot, rules.image().clone(), pilot, conditions);
    let (mut rulebook, mut samples) = (Rulebook::new(&rules, Backend::Cpu).unwrap(), Vec::new());
    let summary = drive.run(&course, 0, &mut rulebook, |sample| samples.push(sample.clone()));
    (summary.unwrap(), samples)
}

fn detours(samples: &[Sample]) -> impl Iterator<Item = Detour> {
    samples.iter().filter_map(|sample| sample.reading.detour)
}

#[test]
fn every_lidar_preset_leaves_a_dead_end_under_either_pilot() {
    for name in ["jackal", "burger", "rover"] {
        let radius_m = read_robot(name.as_ref()).unwrap().footprint.turning_radius();
        for conditions in [Conditions::CLEAN, Conditions::REAL, Conditions::ROUGH] {
            for pilot in [PilotKind::Onboard, PilotKind::Host] {
                // The Jackal's lidar faces away from the pocket at the end. With nothing else in view,
                // drift loses it the goal in about one rough drive of twenty.
                let beyond = [(18.0, -9.0), (21.0, 0.0), (18.0, 9.0)];
                let beyond = beyond.map(|(x, y)| (x * radius_m, y * radius_m));
                let landmark = scene(&[&beyond], 0.0, 0.0).world.polygons;
                let mut scene = dead_end(3.0 * radius_m, 90.0);
                scene.world.polygons.extend(landmark);
                scene.judging.goal_radius_m = 0.3;
                let (summary, _) = run(name, pilot, conditions, scene);
                assert_eq!(summary.outcome, Outcome::Reached, "{name}, {pilot}, {conditions:?}");
            }
        }
    }
}

#[test]
fn readings_show_a_detour_only_while_the_way_is_blocked() {
    let drive = |scene| run("jackal", PilotKind::Onboard, Conditions::CLEAN, scene);
    let (summary, samples) = drive(scene(&[&[(-1.0, 1.2), (9.0, 1.2)]], 8.0, 30.0));
    assert_eq!((summary.outcome, detours(&samples).count()), (Outcome::Reached, 0));

    let (summary, samples) = drive(scene(&[&[(3.0, -3.0), (3.0, 3.0)]], 8.0, 30.0));
    assert_eq!(summary.outcome, Outcome::Reached);
    assert!(detours(&samples).count() > 20);
    assert_eq!(detours(&samples[samples.len() - 20..]).count(), 0);
}

#[test]
fn it_backs_out_of_a_passage_in_which_it_cannot_turn() {
    let passage = [(-1.5, 0.31), (1.0, 0.31), (1.0, -0.31), (-1.5, -0.31)];
    let mut scene = scene(&[&passage], 4.0, 90.0);
    scene.start = Some(Pose::new(-2.5, 0.0, 0.0));
    let (summary, _) = run("jackal", PilotKind::Onboard, Conditions::CLEAN, scene);
    assert_eq!(summary.outcome, Outcome::Reached);
}

#[test]
fn it_leaves_a_dead_end_that_is_so_long_that_its_map_scrolls() {
    // The Jackal's map is 19 m across.
    let corridor = [(-10.0, 1.2), (2.0, 1.2), (2.0, -1.2), (-10.0, -1.2)];
    let (summary, _) =
        run("jackal", PilotKind::Onboard, Conditions::CLEAN, scene(&[&corridor], 5.0, 400.0));
    assert_eq!(summary.outcome, Outcome::Reached);
}

#[test]
fn a_robot_that_is_walled_in_keeps_trying_and_touches_nothing() {
    let pen = [(-1.5, -1.5), (1.5, -1.5), (1.5, 1.5), (-1.5, 1.5), (-1.5, -1.5)];
    let (summary, samples) =
        run("jackal", PilotKind::Onboard, Conditions::REAL, scene(&[&pen], 5.0, 60.0));
    assert_eq!(summary.outcome, Outcome::Timeout);
    assert!(samples[samples.len() - 200..].iter().any(|sample| sample.twist.v > 0.2));
}

#[test]
#[ignore = "needs public data"]
fn the_onboard_pilot_reaches_nearly_every_barn_goal() {
    let worlds = std::env::var("SIDESTEP_DATA").unwrap() + "/barn/worlds.jsonl";
    let drive = |scene| run("jackal", PilotKind::Onboard, Conditions::CLEAN, scene).0.outcome;
    let outcomes = Vec::from_iter(read_scenes(worlds.as_ref()).unwrap().into_iter().map(drive));
    let missed = Vec::from_iter(outcomes.into_iter().filter(|&it| it != Outcome::Reached));
    assert!(missed.len() <= 5 && !missed.contains(&Outcome::Collided), "{missed:?}");
}
