//! The look-ahead pilot among people and other things that move.

use crate::support::Folder;

/// The JSON of a drive by look-ahead that reaches its goal in `world`.
fn reached(world: &str, flags: &str) -> serde_json::Value {
    let folder = Folder::new();
    folder.write("w.toml", &format!("version = 1\nstart = [0, 0, 0]\n{world}"));
    folder.json(&format!("drive --world w.toml --pilot lookahead {flags}"), 0)
}

#[test]
fn a_small_robot_is_not_hit_by_what_crosses_its_way_at_walking_pace() {
    for y in [-3.0, -2.0, -0.5, 1.0, 2.5] {
        let mover =
            format!("radius_m = 0.25\nspeed = 1.2\npath = [[1.5, {y}], [1.5, 3.1], [1.5, -3.1]]");
        reached(&format!("goal = [3, 0]\n[[movers]]\n{mover}"), "--robot burger");
    }
}

#[test]
fn it_steps_aside_for_somebody_who_walks_straight_at_it() {
    for y in [0.0, 0.15, -0.3] {
        let person = format!("track = [[0, 8, {y}], [10, -7, {y}]]");
        let drive = reached(&format!("goal = [10, 0]\n[[movers]]\n{person}"), "--seed 0");
        assert!(drive["min_clearance_m"].as_f64() > Some(0.2), "{drive}");
    }
}

#[test]
fn it_waits_for_somebody_who_pauses_in_the_only_door() {
    let walls = "[[3, 0.5], [3, 3], [-2, 3], [-2, -3], [3, -3], [3, -0.5]]";
    let person = "track = [[0, 4.2, 0], [1, 3.1, 0], [5, 3.1, 0], [6, 4.2, 0], [9, 4.2, 4]]";
    let drive =
        reached(&format!("goal = [6, 0]\nwalls = [{walls}]\n[[movers]]\n{person}"), "--seed 0");
    assert!(drive["path_m"].as_f64() < Some(7.5), "{drive}");
}

#[test]
fn it_passes_people_who_make_way_in_a_corridor() {
    let walls = "[[-1, -1.1], [13, -1.1], [13, 1.1], [-1, 1.1], [-1, -1.1]]";
    let folder = Folder::new();
    folder.write(
        "w.toml",
        &format!("version = 1\nstart = [0, 0, 0]\ngoal = [12, 0]\nwalls = [{walls}]"),
    );
    let bench =
        folder.json("bench nav --worlds w.toml --people 4 --repeats 6 --pilot lookahead", 0);
    // Somebody who follows may walk into a robot that cannot see behind it.
    assert!(
        bench["reached"].as_u64() >= Some(5) && bench["collided_moving_towards"] == 0,
        "{bench}"
    );
}

#[test]
#[ignore = "needs public data"]
fn it_crosses_a_recorded_crowd_and_runs_into_nobody() {
    let data = std::env::var("SIDESTEP_DATA").expect("SIDESTEP_DATA names the public data");
    let flags = format!("--worlds {data}/people/crowds_zara03.txt --pairs 40 --pilot lookahead");
    let bench = Folder::new().json(&format!("bench nav {flags}"), 0);
    assert!(
        bench["reached"].as_u64() >= Some(38) && bench["collided_moving_towards"] == 0,
        "{bench}"
    );
}
