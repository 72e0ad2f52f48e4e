//! Missions, maps and calibration, as a user meets them.

use std::path::Path;

use sidestep_protocol::MotionBounds;
use sidestep_world::Realism;

use crate::support::{Folder, number, wait_for};

/// Two rooms with a door between them, and a closed cupboard in the second.
const FLAT: &str = "version = 1
start = [1, 1, 0]
goal = [8, 1]
timeout_s = 400
walls = [
    [[0, 0], [10, 0], [10, 5], [2, 5], [0, 4], [0, 0]],
    [[4, 0], [4, 3.4]],
    [[7.5, 5], [7.5, 3], [10, 3]],
]";

fn flat() -> Folder {
    let folder = Folder::new();
    folder.write("flat.toml", FLAT);
    folder
}

#[test]
fn every_pilot_ends_each_leg_of_a_loop_at_its_place_and_heading() {
    for pilot in ["onboard", "host", "lookahead"] {
        let goals = "--goal 3,1,1.57 --goal 2.5,3.5,3.14 --goal 0.7,1,-1 --loop --timeout 40";
        let words = format!("drive --world flat.toml --conditions real --pilot {pilot} {goals}");
        let drive = flat().json(&words, 0);
        assert!(number(&drive["legs"]) >= 5.0, "{drive}");
        assert!(number(&drive["worst_leg_m"]) < 0.15 && number(&drive["worst_leg_rad"]) < 0.087);
    }
}

#[test]
fn in_a_passage_too_narrow_to_turn_in_a_skidding_robot_drives_on_to_turn_round() {
    let folder = Folder::new();
    let walls = "[[0, 0], [9, 0], [9, 4], [0, 4], [0, 0]], [[3, 0], [3, 1.6], [5, 1.6], [5, 0]],
        [[3, 4], [3, 2.4], [5, 2.4], [5, 4]]";
    folder.write(
        "w.toml",
        &format!("version = 1\nstart = [1, 2, 0]\ngoal = [8, 2]\nwalls = [{walls}]"),
    );
    for (seed, goals) in
        (0..3).flat_map(|it| [(it, "--goal 4.4,2 --goal 1,2"), (it, "--goal 4.4,2,3.14")])
    {
        folder.run(
            &format!(
                "drive --world w.toml --pilot lookahead --conditions real --seed {seed} {goals}"
            ),
            0,
        );
    }
}

#[test]
fn a_goal_that_is_walled_in_is_given_up_and_each_fault_is_named() {
    let folder = flat();
    let drive = folder.json("drive --world flat.toml --goal 9,4", 1);
    assert!(drive["outcome"] == "unreachable" && number(&drive["time_s"]) < 300.0, "{drive}");
    for time_s in [1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5] {
        let drive = folder.json(&format!("drive --conditions real --fault carried@{time_s}"), 1);
        assert_eq!(drive["outcome"], "lost", "{time_s}");
    }
    let (out, _) = folder.run("drive --conditions real --fault spinning-wheels@2", 1);
    assert!(out.contains("the wheels turn, but the scans stand still"), "{out}");
}

#[test]
fn with_nothing_to_match_it_drives_all_the_way_and_then_says_that_it_is_lost() {
    let folder = Folder::new();
    folder.write("w.toml", "version = 1\nstart = [0, 0, 0]\ngoal = [25, 0]");
    let drive = folder.json("drive --world w.toml --goal 25,0 --goal 0,0", 1);
    assert!(drive["outcome"] == "lost" && drive["legs"] == 0, "{drive}");
    assert!((24.6..25.3).contains(&number(&drive["path_m"])), "{drive}");
}

#[test]
fn a_saved_map_is_a_world_and_leads_any_pilot_from_anywhere_even_after_it_is_carried() {
    let folder = flat();
    let drive = "drive --world flat.toml --conditions real";
    folder.run(&format!("{drive} --pilot lookahead --goal 8,1 --goal 1,3 --map-out m.yaml"), 0);
    folder.run("drive --world m.yaml --start 1,1,0 --goal 8,1 --pilot lookahead", 0);
    for flags in [
        "--pilot lookahead --start 8,1,2 --goal 1,1",
        "--pilot onboard --at 1.2,0.9,0.1 --goal 6,1",
        "--pilot lookahead --goal 8,1 --fault carried@4",
    ] {
        let drive = folder.json(&format!("{drive} --map m.yaml {flags}"), 0);
        assert!(number(&drive["pose_error_m"]) < 0.1, "{flags}: {drive}");
    }
}

#[test]
fn scans_correct_a_drifting_robot_even_at_115200_baud() {
    let folder = flat();
    folder.write_robot("slow.toml", "jackal", "baud = 921600", "baud = 115200");
    let drive =
        "drive --world flat.toml --robot slow.toml --conditions rough --wander --timeout 30";
    let error_m = |flags| number(&folder.json(&format!("{drive}{flags}"), 0)["pose_error_m"]);
    let (matched_m, rolled_m) = (error_m(""), error_m(" --odometry-only"));
    assert!(matched_m < 0.1 && rolled_m > 2.0 * matched_m, "{matched_m}, {rolled_m}");
}

#[test]
fn goal_waits_for_the_end_of_its_mission_and_exits_with_the_outcome() {
    let folder = Folder::new();
    let (_daemon, address) = folder.serve("");
    let _robot = folder.spawn(&format!("sim --connect {address} --stay"));
    wait_for(&address, 1, |robot, _| robot.commands > 5);
    folder.run(&format!("arm --via {address}"), 0);
    let (out, _) = folder.run(&format!("goal --via {address} --wait 1.8,3 1.5,3.8,3"), 0);
    assert!(out.contains("reached 1.50, 3.80, facing 3.00 rad (waypoint 2 of 2)"), "{out}");
    let waiting = folder.spawn(&format!("goal --via {address} --wait --loop 1,3 2,3"));
    wait_for(&address, 1, |robot, _| robot.mission.is_some_and(|it| !it.state.is_over()));
    folder.run(&format!("goal --via {address} --wander"), 0);
    assert_eq!(waiting.finish().0, 1);
}

#[test]
fn calibrate_finds_the_simulators_hidden_figures_and_its_bounds_hold_them() {
    let folder = Folder::new();
    let bounds = sidestep_formats::read_robot(Path::new("jackal")).unwrap().motion;
    for seed in 0..8 {
        let drive = "drive --pilot calibration --conditions real --record c.mcap";
        folder.run(&format!("{drive} --seed {seed}"), 0);
        let found = folder.json("calibrate c.mcap --robot jackal --out mine.toml", 0);
        let slip = Realism { seed, is_real: true }.slip(bounds);
        let [gain, pivot_m] = ["turn_gain", "pivot_m"].map(|name| number(&found[name]) as f32);
        assert!((gain / slip.turn_gain - 1.0).abs() < 0.02, "{found}, {slip:?}");
        assert!((pivot_m - slip.pivot_m).abs() < 0.01 && found["delay_ms"] == 50, "{found}");
        let MotionBounds { turn_gain, pivot_m, lag_s, .. } =
            sidestep_formats::read_robot(&folder.path().join("mine.toml")).unwrap().motion;
        assert!((turn_gain[0]..turn_gain[1]).contains(&slip.turn_gain) && lag_s >= slip.lag_s);
        assert!(pivot_m[0] < -slip.pivot_m.abs() && pivot_m[1] > slip.pivot_m.abs());
    }
}

#[test]
fn calibrate_finds_weak_brakes() {
    let folder = Folder::new();
    folder.run("drive --pilot calibration --robot rover --brakes 0.4 --record c.mcap", 0);
    let rover = sidestep_formats::read_robot(Path::new("rover")).unwrap();
    let found = folder.json("calibrate c.mcap --robot rover", 0);
    let braking = f64::from(0.4 * rover.base.acceleration.v);
    assert!((number(&found["braking"]) / braking - 1.0).abs() < 0.1, "{found}");
}

#[test]
fn calibrate_gives_a_file_the_mount_that_the_log_bears_out() {
    let folder = Folder::new();
    folder.write_robot("true.toml", "jackal", "mount = [0.055, 0, 0]", "mount = [0.055, 0.06, 4]");
    folder.run("drive --pilot calibration --robot true.toml --conditions real --record c.mcap", 0);
    folder.run("calibrate c.mcap --robot jackal --out mine.toml", 0);
    let mine = sidestep_formats::read_robot(&folder.path().join("mine.toml")).unwrap();
    let mount = mine.sensor.mounts()[0];
    assert!(
        (mount.y - 0.06).abs() < 0.01 && (mount.yaw.to_degrees() - 4.0).abs() < 0.5,
        "{mount:?}"
    );
}
