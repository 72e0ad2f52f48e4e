//! What a drive says of itself when a person, and not its goal, ends it.
#![cfg(unix)]

use serde_json::Value;

use crate::support::{Folder, Running, wait_for};

/// Ends it with Ctrl-C. Returns its status and its JSON.
fn interrupt(running: Running) -> (i32, Value) {
    running.interrupt();
    let (status, output) = running.finish();
    (status, serde_json::from_str(&output).unwrap())
}

fn path_m(trace: &[Vec<f64>]) -> f64 {
    trace.windows(2).map(|pair| (pair[1][1] - pair[0][1]).hypot(pair[1][2] - pair[0][2])).sum()
}

#[test]
fn a_robot_that_stays_counts_all_of_its_drive_and_is_judged_by_its_last_goal() {
    let folder = Folder::new();
    folder.write("w.toml", "start = [0, 0, 0]\ngoal = [1, 0]\ntimeout_s = 0.5");
    let (_daemon, address) = folder.serve("--arm");
    let sim = format!("sim --connect {address} --world w.toml --stay --trace t.csv --json");
    let robot = folder.spawn(&sim);
    let wait_until_at = |x: f32| {
        wait_for(&address, 1, |_, reading| {
            reading.state.to_string() == "at its goal"
                && reading.pose.x > x
                && reading.twist.v == 0.0
        })
    };
    wait_until_at(0.5);
    folder.run(&format!("goal 3,0 --within 0.4 --via {address}"), 0);
    wait_until_at(2.5);

    let ((status, json), trace) = (interrupt(robot), folder.trace("t.csv"));
    assert!(status == 0 && json["outcome"] == "reached", "{json}");
    assert!((json["path_m"].as_f64().unwrap() - path_m(&trace)).abs() < 0.05, "{json}");
    let moved_s = trace.iter().find(|row| row[4] > 0.0).unwrap()[0];
    assert!(json["time_s"].as_f64().unwrap() >= trace.last().unwrap()[0] - moved_s, "{json}");
}

#[test]
fn a_robot_that_has_left_its_goal_for_another_was_interrupted() {
    let folder = Folder::new();
    folder.write("w.toml", "start = [0, 0, 0]\ngoal = [0.3, 0]");
    let (_daemon, address) = folder.serve("--arm");
    let robot = folder.spawn(&format!("sim --connect {address} --world w.toml --stay --json"));
    wait_for(&address, 1, |_, reading| reading.state.to_string() == "at its goal");
    folder.run(&format!("goal 900,0 --via {address}"), 0);
    wait_for(&address, 1, |_, reading| reading.pose.x > 1.5);
    let (status, json) = interrupt(robot);
    assert!(status == 1 && json["outcome"] == "interrupted", "{json}");
    assert!(json["path_m"].as_f64() > Some(1.5), "{json}");
}

#[test]
fn a_drive_on_a_port_whose_robot_vanishes_says_that_it_lost_it() {
    let folder = Folder::new();
    let (robot, device) = folder.start("sim --pty --stay");
    let mut drive = folder.spawn(&format!("drive --port {device} --wander"));
    drive.wait_for_log("robot 1: driving");
    drop(robot);
    let (status, text) = drive.finish();
    assert!(status == 1 && text.starts_with("Lost the link to the robot"), "{text}");
}
