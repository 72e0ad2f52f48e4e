//! The real firmware image, in QEMU. `SIDESTEP_FIRMWARE` names its ELF file.
#![cfg(unix)]

use sidestep_protocol::{State, StopCause};

use crate::support::{Folder, wait_for};

/// A short way that passes an obstacle of the built-in room.
const GOAL: &str = "--goal=4.5,3";

fn image() -> String {
    std::env::var("SIDESTEP_FIRMWARE").expect("SIDESTEP_FIRMWARE names the firmware's ELF file")
}

/// Drives once on the firmware and once in the process, and checks that every tick is the same.
fn drive_both_ways(flags: &str) -> serde_json::Value {
    drive_both_ways_in(&Folder::new(), flags)
}

fn drive_both_ways_in(folder: &Folder, flags: &str) -> serde_json::Value {
    // Other rules than those that it was built with would have to be uploaded first.
    let flags = format!("{flags} --rules rover");
    let json = folder.json(&format!("drive {flags} --trace board.csv --firmware {}", image()), 0);
    folder.run(&format!("drive {flags} --trace process.csv"), 0);
    assert!(folder.read("board.csv") == folder.read("process.csv"), "{flags}");
    json
}

#[track_caller]
fn assert_within_budget(json: &serde_json::Value) {
    let peak = |name: &str| json["firmware"][name].as_u64().unwrap();
    assert!((100_000..500_000).contains(&peak("instructions")), "{json}");
    // Of the 40 KiB that the linker gives it, a quarter is left for interrupts that did not come.
    assert!((2048..30 * 1024).contains(&peak("stack_bytes")), "{json}");
}

#[test]
#[ignore = "needs QEMU"]
fn the_firmware_does_exactly_as_the_controller_in_the_process_does() {
    for flags in [
        "--pilot host",
        "--pilot lookahead --conditions rough",
        "--pilot onboard --robot three-sonar --start=3,2.5,0",
    ] {
        assert_eq!(drive_both_ways(&format!("{flags} {GOAL}"))["outcome"], "reached");
    }
    drive_both_ways("--pilot onboard --robot rover --wander --timeout 3");
}

#[test]
#[ignore = "needs QEMU"]
fn the_firmware_leaves_a_dead_end_as_the_process_does_and_within_its_budget() {
    let folder = Folder::new();
    let flags = format!("--pilot onboard --conditions rough {}", folder.dead_end());
    assert_eq!(drive_both_ways_in(&folder, &flags)["outcome"], "reached");
    assert_within_budget(&folder.json(&format!("drive {flags} --firmware {}", image()), 0));
}

#[test]
#[ignore = "needs QEMU"]
fn the_firmware_steers_by_bound_rules_as_the_process_does() {
    let whiskers = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/whiskers");
    let flags = format!("--rules {whiskers}.toml --bind {whiskers}.bind.toml --robot sonar-ring");
    let flags = format!("drive {flags} --pilot onboard {GOAL}");
    let folder = Folder::new();
    folder.run(&format!("{flags} --trace board.csv --firmware {}", image()), 0);
    folder.run(&format!("{flags} --trace process.csv"), 0);
    let [board, process] = ["board.csv", "process.csv"].map(|name| folder.trace(name));
    // The board sets off later, since it is sent the rules first.
    let end = |trace: &[Vec<f64>]| trace.last().unwrap()[1..3].to_vec();
    assert!(end(&board).iter().zip(end(&process)).all(|(a, b)| (a - b).abs() < 0.1));
}

#[test]
#[ignore = "needs QEMU and public data"]
fn the_worst_tick_in_the_densest_barn_world_is_within_its_budget() {
    let worlds = std::env::var("SIDESTEP_DATA").unwrap() + "/barn/worlds.jsonl";
    let scenes = sidestep_world::read_scenes(worlds.as_ref()).unwrap();
    let densest = scenes.iter().max_by_key(|scene| scene.world.circles.len()).unwrap();
    // Noise makes the worst ticks. Under look-ahead a tick also packs a whole scan, and may have to
    // bridge a lost command.
    for pilot in ["onboard", "lookahead"] {
        let flags =
            format!("--pilot {pilot} --conditions rough --world {worlds} --id {}", densest.id);
        // Emulation is slow, so a drive that is held up is cut short.
        let words = format!("drive {flags} --timeout 12 --firmware {} --json", image());
        let json: serde_json::Value =
            serde_json::from_str(&Folder::new().spawn(&words).finish().1).unwrap();
        println!("{pilot}: {}", json["firmware"]);
        assert_within_budget(&json);
    }
}

#[test]
#[ignore = "needs QEMU"]
fn a_daemon_drives_the_firmware_to_its_goal_over_a_pty_under_either_pilot() {
    for (pilot, other) in [("host", "onboard"), ("onboard", "host")] {
        let folder = Folder::new();
        let mut robot = folder.spawn(&format!("sim --pty {GOAL} --json --firmware {}", image()));
        let _daemon =
            folder.serve(&format!("--arm --pilot {pilot} --port {}", robot.wait_for_log("/dev/")));
        let json: serde_json::Value = serde_json::from_str(&robot.finish().1).unwrap();
        let ticks = |pilot: &str| json[format!("{pilot}_ticks")].as_u64().unwrap();
        assert!(json["outcome"] == "reached" && ticks(pilot) > 2 * ticks(other), "{json}");
    }
}

#[test]
#[ignore = "needs QEMU"]
fn the_firmware_stops_when_its_daemon_hangs_and_when_it_is_killed() {
    let folder = Folder::new();
    let (mut robot, device) =
        folder.start(&format!("sim --pty --robot burger --wander --firmware {}", image()));
    let (daemon, address) = folder.serve(&format!("--arm --port {device}"));
    wait_for(&address, 1, |_, reading| reading.twist.v > 0.2);
    daemon.signal("STOP");
    robot.wait_for_log("the host fell silent, at rest");

    daemon.signal("CONT");
    let stopped = State::Stopped(StopCause::HostSilent);
    let since = wait_for(&address, 1, |_, reading| reading.state == stopped).commands;
    assert_eq!(
        wait_for(&address, 1, |robot, _| robot.commands > since + 10).reading.unwrap().state,
        stopped
    );
    folder.run(&format!("arm --via {address}"), 0);
    wait_for(&address, 1, |_, reading| reading.twist.v > 0.2);
    drop(daemon);
    robot.wait_for_log("the host fell silent, at rest");
}

#[test]
#[ignore = "needs QEMU"]
fn a_control_task_that_hangs_or_panics_cuts_the_motors_and_the_host_is_told_why() {
    for (fault, cause) in [("hang", "a hung control task"), ("panic", "a panic at plant.rs:")] {
        let folder = Folder::new();
        let flags =
            format!("--fault {fault}@0.8 --rules rover --trace t.csv --firmware {}", image());
        let (robot, device) = folder.start(&format!("sim --pty --robot burger {flags}"));
        let (mut daemon, address) = folder.serve(&format!("--arm --port {device}"));
        daemon.wait_for_log(&format!("robot 1 says: it was reset by {cause}"));
        assert_eq!(
            wait_for(&address, 1, |_, _| true).reading.unwrap().state,
            State::Stopped(StopCause::Boot)
        );
        robot.interrupt();
        robot.finish();

        // In virtual time, it brakes from that very tick, at 3 m/s², after a tick's delay.
        assert_eq!(folder.json(&format!("drive {flags}"), 1)["outcome"], "stopped");
        let trace = folder.trace("t.csv");
        let speed = trace[17][4];
        assert!(
            speed > 1.0
                && trace[17 + (speed / 0.15).ceil() as usize..].iter().all(|row| row[4] == 0.0)
        );
    }
}

#[test]
#[ignore = "needs QEMU"]
fn the_firmware_keeps_uploads_through_a_reset_and_refuses_a_robot_that_does_not_fit() {
    let folder = Folder::new();
    let rules = include_str!("../../formats/builtin/rules.toml");
    folder.write("mine.toml", &rules.replace("samples = 256", "samples = 300"));
    folder.write_robot("fine.toml", "burger", "beams = 360", "beams = 721");
    folder.write_robot("named.toml", "burger", "name = \"burger\"", "name = \"mine\"");
    let (_robot, device) =
        folder.start(&format!("sim --pty --robot burger --firmware {}", image()));
    let (mut daemon, address) = folder.serve(&format!("--port {device}"));
    let before = wait_for(&address, 1, |robot, _| robot.name == "burger").reading.unwrap();

    assert!(folder.run(&format!("upload fine.toml --via {address}"), 2).1.contains("cannot drive"));
    daemon.wait_for_log("`lidar.beams` is 721, but this board has room for 720");
    folder.run(&format!("upload mine.toml --via {address}"), 0);
    folder.run(&format!("upload named.toml --via {address}"), 0);
    let after = wait_for(&address, 1, |robot, _| robot.name == "mine").reading.unwrap();
    assert!(
        after.stamp.boot != before.stamp.boot
            && after.rules != before.rules
            && after.rules_are_kept
    );
}

#[test]
fn a_file_that_is_no_firmware_is_refused() {
    let folder = Folder::new();
    folder.write("notes.txt", "not a program");
    assert!(
        folder.run("drive --firmware notes.txt", 2).1.contains("notes.txt: it is not an ELF file")
    );
    assert!(folder.run("drive --fault hang", 2).1.contains("give --firmware"));
}
