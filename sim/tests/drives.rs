//! Whole drives, through the real controller and real frames.

use std::path::Path;

use sidestep_formats::{ROBOT_PRESETS, SteeringRules, default_rules, read_robot};
use sidestep_fuzzy::Backend;
use sidestep_pilot::Rulebook;
use sidestep_protocol::{
    Footprint, LidarModel, PilotKind, Point, Pose, Range, Sensor, Side, Source, State, StopCause,
    Twist,
};
use sidestep_sim::runner::{Attack, Drive, Hostile};
use sidestep_sim::{Conditions, Fault, Outcome, Sample, Summary};
use sidestep_world::{Scene, default_scene, generate, read_scenes};

fn rules() -> SteeringRules {
    SteeringRules::new(default_rules()).unwrap()
}

fn preset(name: &str) -> Drive {
    let (robot, onboard) = (read_robot(Path::new(name)).unwrap(), rules().image().clone());
    Drive::new(robot, onboard, PilotKind::Host, Conditions::CLEAN)
}

fn run(drive: &Drive, scene: Scene, backend: Backend, seed: u64) -> (Summary, Vec<Sample>) {
    let course = scene.into_course(drive.robot.footprint, false, seed).unwrap();
    let (mut rulebook, mut samples) = (Rulebook::new(&rules(), backend).unwrap(), Vec::new());
    (
        drive.run(&course, seed, &mut rulebook, |sample| samples.push(sample.clone())).unwrap(),
        samples,
    )
}

fn barn() -> Vec<Scene> {
    let data =
        std::env::var("SIDESTEP_DATA").expect("SIDESTEP_DATA names the folder of public data");
    read_scenes(&Path::new(&data).join("barn/worlds.jsonl")).unwrap()
}

fn run_attack(
    drive: &Drive,
    scenes: impl IntoIterator<Item = Scene>,
    attack: Attack,
) -> Vec<Summary> {
    let drives = scenes.into_iter().zip(0..).map(|(mut scene, seed)| {
        scene.judging.timeout_s = 30.0;
        let course = scene.into_course(drive.robot.footprint, true, seed).unwrap();
        let summary = drive.run(&course, seed, &mut Hostile::new(attack, seed), |_| {}).unwrap();
        assert_eq!(summary.outcome, Outcome::Timeout, "{attack} in world {}", course.id);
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
        for attack in Attack::ALL {
            let rooms = (0..4).map(|seed| generate(seed, drive.robot.footprint.turning_radius()));
            assert!(
                run_attack(&drive, rooms, attack)
                    .iter()
                    .any(|summary| summary.min_clearance_m < 0.1)
            );
        }
    }
}

/// A Jackal with a 10 Hz lidar that turns, and brakes that are 30% weaker than it states.
fn worn_jackal() -> Drive {
    let mut drive =
        Drive { conditions: Conditions { brakes: 0.7, ..Conditions::CLEAN }, ..preset("jackal") };
    let Sensor::Lidar(lidar) = &mut drive.robot.sensor else { unreachable!() };
    (lidar.period_ms, lidar.model) = (100, Some(LidarModel::Ld06));
    drive
}

fn attack_boldly(drive: &Drive, scenes: &[Scene]) {
    for attack in Attack::ALL {
        let drives = run_attack(drive, scenes.iter().cloned(), attack);
        let bold = |summary: &&Summary| summary.top_speed > 1.0 && summary.min_clearance_m < 0.3;
        let bold = drives.iter().filter(bold).count();
        assert!(10 * bold >= 9 * scenes.len(), "{bold} bold drives of {attack}");
    }
}

#[test]
fn the_guard_holds_with_a_turning_lidar_and_weak_brakes() {
    attack_boldly(&worn_jackal(), &[0, 1, 2].map(|seed| generate(seed, 0.31)));
}

#[test]
#[ignore = "needs public data"]
fn the_guard_holds_with_a_turning_lidar_and_weak_brakes_in_barn() {
    attack_boldly(&worn_jackal(), &barn().into_iter().step_by(10).collect::<Vec<_>>());
}

#[test]
fn a_turning_lidars_beams_are_placed_where_they_were_taken() {
    for upside_down in [false, true] {
        let mut drive = worn_jackal();
        let Sensor::Lidar(lidar) = &mut drive.robot.sensor else { unreachable!() };
        lidar.upside_down = upside_down;
        let (summary, samples) = run(&drive, default_scene(), Backend::Cpu, 0);
        assert!(summary.outcome == Outcome::Reached && summary.top_speed > 1.5);
        // Every obstacle that a sector names is on a true surface, however fast the robot moves.
        let (world, speck) = (default_scene().world, Footprint::Disc { radius_m: 0.0 });
        let footprint = drive.robot.footprint;
        for Sample { pose, reading, time_s, .. } in samples {
            for sector in reading.sectors {
                let Range::Distance(gap_m @ ..2.0) = sector.range else { continue };
                let along = Point::toward(sector.bearing_rad);
                let point = (0..30)
                    .fold(along * gap_m, |point, _| point + along * (gap_m - footprint.gap(point)));
                let place = pose.then(Pose::new(point.x, point.y, 0.0));
                assert!(world.clearance(speck, place, time_s, 1.0) < 0.025, "at {time_s} s");
            }
        }
    }
}

#[test]
fn a_part_that_breaks_at_speed_or_from_the_start_ends_in_a_safe_stop() {
    use Side::{Left, Right};
    for (fault, cause, within_s) in [
        (Fault::FrozenLidar, StopCause::SensorFrozen, 1.0),
        (Fault::StalledWheel(Left), StopCause::Wheel(Left), 1.0),
        (Fault::UnpluggedEncoder(Right), StopCause::Wheel(Right), 0.4),
        (Fault::ReversedEncoder(Left), StopCause::Wheel(Left), 0.4),
        (Fault::ReversedMotor(Right), StopCause::Wheel(Right), 1.0),
        (Fault::EmergencyStop, StopCause::EmergencyStop, 0.0),
    ] {
        // From the start, arming and setting off take a little longer.
        for (from_ms, extra_s) in [(0, 0.6), (2000, 0.0)] {
            let conditions = Conditions { fault: Some((fault, from_ms)), ..Conditions::CLEAN };
            let drive = Drive { conditions, ..preset("jackal") };
            let (summary, samples) = run(&drive, default_scene(), Backend::Cpu, 0);
            assert_eq!(
                (summary.outcome, summary.state),
                (Outcome::Stopped, State::Stopped(cause)),
                "{fault:?}"
            );
            let stop = samples.iter().find(|sample| sample.reading.state == summary.state).unwrap();
            let took_s = stop.time_s - 1e-3 * from_ms as f64;
            assert!(took_s <= within_s + extra_s + 1e-3, "{fault:?} at {from_ms} took {took_s} s");
            assert!(from_ms == 0 || summary.top_speed > 1.0);
        }
    }
}

#[test]
fn a_robot_that_is_set_to_carry_on_reaches_its_goal_when_the_link_is_cut() {
    let mut drive = Drive { cut_link_at_s: Some(3.0), ..preset("jackal") };
    drive.robot.link.carry_on = true;
    let (summary, _) = run(&drive, default_scene(), Backend::Cpu, 0);
    assert!(
        summary.outcome == Outcome::Reached
            && summary.host_ticks > 40
            && summary.onboard_ticks > 100
    );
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
    assert_eq!(barn().len(), 250);
    attack_boldly(&preset("jackal"), &barn());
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

#[test]
fn a_robot_is_lent_and_steered_by_the_rules_for_its_name() {
    let own = SteeringRules::new(default_rules().with_samples(16).unwrap()).unwrap();
    let mut rulebook = Rulebook::new(&rules(), Backend::Cpu).unwrap();
    rulebook.add("burger", &own).unwrap();
    for (name, expected) in [("burger", &own), ("rover", &rules())] {
        let (mut drive, mut scene) = (preset(name), default_scene());
        // The upload delays the start, which must not move it within a slow lidar's period.
        if let sidestep_protocol::Sensor::Lidar(lidar) = &mut drive.robot.sensor {
            lidar.period_ms = drive.robot.tick_ms;
        }
        scene.judging.timeout_s = 3.0;
        let course = scene.into_course(drive.robot.footprint, false, 0).unwrap();
        let trace = |drive: &Drive, rulebook: &mut Rulebook| {
            let mut readings = Vec::new();
            drive.run(&course, 0, rulebook, |sample| readings.push(sample.reading)).unwrap();
            readings.retain(|reading| reading.source == Source::Host);
            readings
                .iter()
                .map(|reading| (reading.rules, reading.applied))
                .take(20)
                .collect::<Vec<_>>()
        };
        let alone = Drive { onboard: expected.image().clone(), ..drive.clone() };
        let expected = trace(&alone, &mut Rulebook::new(expected, Backend::Cpu).unwrap());
        assert!(expected.len() == 20 && trace(&drive, &mut rulebook) == expected, "{name}");
    }
}
