//! Whole drives, through the real controller and real frames.

use std::path::Path;

use sidestep_formats::{ROBOT_PRESETS, default_rules, default_scene, read_robot, read_scenes};
use sidestep_fuzzy::Backend;
use sidestep_pilot::{Rulebook, SteeringRules};
use sidestep_protocol::{PilotKind, Sensor, Source, State, StopCause, Twist};
use sidestep_runner::{Drive, Hostile, Mischief};
use sidestep_sim::{Conditions, Outcome, Sample, Summary};
use sidestep_world::{Scene, generate};

fn rules() -> SteeringRules {
    SteeringRules::new(default_rules()).unwrap()
}

fn preset(name: &str) -> Drive {
    let (robot, onboard) = (read_robot(Path::new(name)).unwrap(), rules().image().clone());
    Drive {
        robot,
        onboard,
        pilot: PilotKind::Host,
        conditions: Conditions::CLEAN,
        cut_link_at_s: None,
    }
}

fn run(drive: &Drive, scene: Scene, backend: Backend, seed: u64) -> (Summary, Vec<Sample>) {
    let course = scene.into_course(drive.robot.footprint, false, seed).unwrap();
    let (mut rulebook, mut samples) = (Rulebook::new(&rules(), backend).unwrap(), Vec::new());
    (drive.run(&course, seed, &mut rulebook, |sample| samples.push(*sample)).unwrap(), samples)
}

fn barn() -> Vec<Scene> {
    let data =
        std::env::var("SIDESTEP_DATA").expect("SIDESTEP_DATA names the folder of public data");
    read_scenes(&Path::new(&data).join("barn/worlds.jsonl")).unwrap()
}

fn attack(
    drive: &Drive,
    scenes: impl IntoIterator<Item = Scene>,
    mischief: Mischief,
) -> Vec<Summary> {
    let drives = scenes.into_iter().zip(0..).map(|(mut scene, seed)| {
        scene.judging.timeout_s = 30.0;
        let course = scene.into_course(drive.robot.footprint, true, seed).unwrap();
        let summary = drive.run(&course, seed, &mut Hostile::new(mischief, seed), |_| {}).unwrap();
        assert_eq!(summary.outcome, Outcome::Timeout, "{mischief} in world {}", course.id);
        summary
    });
    drives.collect()
}

#[test]
fn every_preset_crosses_the_built_in_room_under_either_pilot() {
    for (name, _) in ROBOT_PRESETS {
        for pilot in [PilotKind::Host, PilotKind::Onboard] {
            let (summary, _) =
                run(&Drive { pilot, ..preset(name) }, default_scene(), Backend::Cpu, 0);
            assert_eq!(summary.outcome, Outcome::Reached, "{name} under the {pilot} pilot");
            assert_eq!(
                if pilot == PilotKind::Host { summary.onboard_ticks } else { summary.host_ticks },
                0
            );
        }
    }
}

#[test]
fn the_body_keeps_to_its_limits() {
    let (_, samples) = run(&preset("jackal"), default_scene(), Backend::Reference, 0);
    for pair in samples.windows(2) {
        let (from, to) = (pair[0].twist, pair[1].twist);
        assert!(to.v.abs() <= 2.0 && to.w.abs() <= 2.5);
        assert!(
            (to.v - from.v).abs() <= 3.0 * 0.05 + 1e-5
                && (to.w - from.w).abs() <= 12.0 * 0.05 + 1e-5
        );
        assert!((pair[0].reading.pose.position() - pair[0].pose.position()).norm() < 5e-3);
    }
    // With one tick of delay, a command is reached two samples later.
    assert!(
        samples
            .windows(3)
            .all(|three| (three[2].twist.v - three[0].reading.applied.v).abs() < 1e-4)
    );
}

#[test]
fn a_rough_drive_is_bridged_on_board_and_repeats_for_its_seed() {
    let drive = Drive { conditions: Conditions::ROUGH, ..preset("jackal") };
    let [first, again, other] =
        [1, 1, 2].map(|seed| run(&drive, default_scene(), Backend::Cpu, seed));
    assert!(first == again && first != other);
    assert_eq!(first.0.outcome, Outcome::Reached);
    assert!((5..first.0.host_ticks / 4).contains(&first.0.onboard_ticks), "{:?}", first.0);
}

#[test]
fn when_the_link_is_cut_the_robot_brakes_within_300_ms_and_a_tick_and_stays_stopped() {
    let (summary, samples) = run(
        &Drive { cut_link_at_s: Some(3.0), ..preset("jackal") },
        default_scene(),
        Backend::Cpu,
        0,
    );
    assert_eq!(
        (summary.outcome, summary.state),
        (Outcome::Stopped, State::Stopped(StopCause::HostSilent))
    );
    let last = |test: &dyn Fn(&Sample) -> bool| {
        samples.iter().rfind(|sample| test(sample)).unwrap().time_s
    };
    assert!(last(&|sample| sample.reading.source == Source::Host) <= 3.001);
    assert!((3.2..3.301).contains(&last(&|sample| sample.reading.source == Source::Onboard)));
    assert!(last(&|_| true) - last(&|sample| sample.twist != Twist::ZERO) > 1.04);
}

#[test]
fn the_onboard_pilot_drives_on_when_the_link_is_cut() {
    let drive = Drive { cut_link_at_s: Some(3.0), pilot: PilotKind::Onboard, ..preset("jackal") };
    assert_eq!(run(&drive, default_scene(), Backend::Cpu, 0).0.outcome, Outcome::Reached);
}

#[test]
fn a_robot_that_hears_nothing_never_moves() {
    let (summary, _) = run(
        &Drive { cut_link_at_s: Some(0.0), ..preset("jackal") },
        default_scene(),
        Backend::Cpu,
        0,
    );
    assert_eq!((summary.state, summary.top_speed), (State::Stopped(StopCause::Boot), 0.0));
}

#[test]
fn hostile_commands_crash_no_lidar_robot_in_generated_rooms() {
    for drive in ["jackal", "burger"].map(preset) {
        for mischief in Mischief::ALL {
            let rooms = (0..4).map(|seed| generate(seed, drive.robot.footprint.turning_radius()));
            assert!(
                attack(&drive, rooms, mischief).iter().any(|summary| summary.min_clearance_m < 0.1)
            );
        }
    }
}

fn campaign(scenes: impl IntoIterator<Item = Scene>) {
    let (drive, mut rulebook) = (preset("jackal"), Rulebook::new(&rules(), Backend::Cpu).unwrap());
    let (mut drives, mut reached, mut armings) = (0, 0, 0);
    for (mut scene, seed) in scenes.into_iter().zip(0..) {
        scene.judging.timeout_s = 40.0;
        let course = scene.into_course(drive.robot.footprint, false, seed).unwrap();
        let trial = drive.run_with_faults(&course, seed, &mut rulebook).unwrap();
        assert!(
            trial.breach.is_none() && trial.summary.outcome != Outcome::Collided,
            "{seed}: {trial:?}"
        );
        drives += 1;
        reached += u32::from(trial.summary.outcome == Outcome::Reached);
        armings += trial.armings;
    }
    assert!(2 * reached >= drives && armings > 2 * drives, "{reached} reached, {armings} armings");
}

#[test]
fn faults_cause_no_collision_and_no_breach_in_generated_rooms() {
    campaign((0..40).map(|seed| generate(seed, 0.31)));
}

#[test]
#[ignore = "needs public data"]
fn faults_cause_no_collision_and_no_breach_in_barn() {
    campaign(barn());
}

#[test]
fn the_sonar_ring_and_a_coarse_lidar_crash_in_no_generated_room() {
    let mut coarse = preset("jackal");
    let Sensor::Lidar(lidar) = &mut coarse.robot.sensor else { unreachable!() };
    lidar.beams = 24;
    for drive in [preset("sonar-ring"), coarse] {
        for seed in 0..12 {
            let (summary, _) = run(
                &drive,
                generate(seed, drive.robot.footprint.turning_radius()),
                Backend::Cpu,
                seed,
            );
            assert_ne!(summary.outcome, Outcome::Collided, "{} in room {seed}", drive.robot.name);
        }
    }
}

#[test]
#[ignore = "needs public data"]
fn hostile_commands_crash_in_no_barn_world_and_the_guard_is_not_timid() {
    for mischief in Mischief::ALL {
        let drives = attack(&preset("jackal"), barn(), mischief);
        let bold = drives
            .iter()
            .filter(|summary| summary.top_speed > 1.0 && summary.min_clearance_m < 0.3)
            .count();
        assert!(drives.len() == 250 && bold >= 225, "{bold} bold drives of {mischief}");
    }
}

fn drives_barn(backend: Backend) {
    let drives: Vec<Summary> =
        barn().into_iter().map(|scene| run(&preset("jackal"), scene, backend, 0).0).collect();
    assert!(
        drives
            .iter()
            .all(|summary| summary.outcome != Outcome::Collided && summary.onboard_ticks == 0)
    );
    assert!(drives.iter().filter(|summary| summary.outcome == Outcome::Reached).count() >= 150);
}

#[test]
#[ignore = "needs public data"]
fn the_default_rules_reach_most_barn_goals_with_no_collision() {
    drives_barn(Backend::Cpu);
}

#[test]
#[ignore = "needs a GPU and public data"]
fn gpu_reaches_most_barn_goals_with_no_collision() {
    drives_barn(Backend::Cuda);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_drives_exactly_as_the_processor_does() {
    let drive = |backend| run(&preset("jackal"), default_scene(), backend, 0);
    assert!(drive(Backend::Cuda) == drive(Backend::Cpu));
}
