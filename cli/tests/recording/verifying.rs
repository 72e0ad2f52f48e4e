//! `replay --verify`.

use std::fs::File;

use serde_json::Value;
use sidestep_formats::{SteeringRules, read_robot, rules_for};
use sidestep_fuzzy::Backend;
use sidestep_pilot::{Entry, Method, Rulebook, TickBudget};
use sidestep_protocol::{
    Deframer, Detour, PilotKind, Reading, Source, ToHost, ToRobot, Twist, encode,
};
use sidestep_replay::recording::{Recorder, Recording, Setup};
use sidestep_sim::runner::{Drive, JournalSink, Observers};
use sidestep_sim::{Conditions, InProcess};
use sidestep_steer::body;
use sidestep_world::default_scene;

use crate::recording::{each_entry, readings};
use crate::support::{Folder, wait_for};

const MIXED_ROBOT: &str = include_str!("../fixtures/mixed.toml");
const ROUGH_DRIVE: &str = "drive --conditions rough --record d.mcap";

impl Folder {
    /// Verifies a recording that must repeat.
    #[track_caller]
    fn verified(&self, name: &str) -> Value {
        let json = self.json(&format!("replay {name} --verify"), 0);
        assert!(json["mismatches"] == 0 && json["answers"].as_u64() > Some(10), "{json}");
        json
    }

    /// Writes `d.mcap` again as `changed.mcap`, with the first `from` replaced.
    fn tamper(&self, from: &[u8], to: &[u8]) {
        let mut file = self.bytes("d.mcap");
        let start = file.windows(from.len()).position(|bytes| bytes == from).unwrap();
        file[start..][..from.len()].copy_from_slice(to);
        std::fs::write(self.path().join("changed.mcap"), file).unwrap();
    }
}

/// Two readings in a row of `d.mcap`, well into the drive, whose commands are the robot's own.
fn uncut_onboard_ticks(folder: &Folder) -> [Reading; 2] {
    let is_own = |reading: &Reading| reading.source == Source::Onboard && !reading.guarded;
    let readings = readings(&folder.bytes("d.mcap"));
    *readings[30..].array_windows().find(|pair| pair.iter().all(is_own)).unwrap()
}

#[test]
fn each_pilot_verifies_over_a_faulty_link() {
    let folder = Folder::new();
    for pilot in ["host", "onboard", "lookahead", "nearest", "dynamic-window", "lookahead-no-rules"]
    {
        folder.run(&format!("{ROUGH_DRIVE} --wander --timeout 3 --pilot {pilot}"), 0);
        let json = folder.verified("d.mcap");
        assert!(json["truncated"] == false && json["dropped"] == 0);
        assert!(pilot != "onboard" || json["onboard_checked"].as_u64() > Some(30), "{json}");
    }
}

#[test]
fn an_onboard_pilot_verifies_while_it_gets_out_of_being_stuck() {
    let folder = Folder::new();
    folder.write("pen.toml", "walls = [[[0, 0], [1.1, 0], [1.1, 1.1], [0, 1.1], [0, 0]]]");
    let course = "--world pen.toml --start=0.55,0.55,0 --goal=5,1 --timeout 40";
    folder.run(&format!("{ROUGH_DRIVE} --pilot onboard {course}"), 1);
    assert!(readings(&folder.bytes("d.mcap")).iter().any(|reading| reading.applied.v < -0.2));
    assert!(folder.verified("d.mcap")["onboard_checked"].as_u64() > Some(50));

    // With no reading lost, its memory is followed all the way.
    let course = course.replace("--timeout 40", "--timeout 20");
    folder.run(&format!("drive --record d.mcap --pilot onboard {course}"), 1);
    assert!(readings(&folder.bytes("d.mcap")).iter().any(|reading| reading.applied.v < -0.2));
    let json = folder.verified("d.mcap");
    assert!(json["onboard_followed"].as_u64() > Some(50), "{json}");
    assert_eq!(json["onboard_followed"], json["onboard_checked"]);
}

#[test]
fn a_way_out_of_a_dead_end_verifies_and_a_changed_detour_is_found() {
    let folder = Folder::new();
    let course = folder.dead_end();
    for flags in ["host", "onboard --conditions rough", "onboard"] {
        folder.run(&format!("drive --record d.mcap {course} --pilot {flags}"), 0);
        let json = folder.verified("d.mcap");
        assert!(flags == "host" || json["onboard_checked"].as_u64() > Some(100), "{json}");
    }
    let is_on_its_way =
        |it: &Reading| !it.guarded && it.applied.v > 0.5 && it.applied.w.abs() < 0.2;
    let mut readings = readings(&folder.bytes("d.mcap")).into_iter().filter(is_on_its_way);
    let mut reading =
        readings.find(|it| matches!(it.detour, Some(Detour::Head(-20..=-1 | 1..=20)))).unwrap();
    let frame = encode(&ToHost::Reading(reading));
    reading.detour = Some(Detour::Head(-40));
    folder.tamper(&frame[1..], &encode(&ToHost::Reading(reading))[1..]);
    let first = &folder.json("replay changed.mcap --verify", 1)["first_mismatch"];
    assert!(first["by"] == "robot" && first["tick"] == reading.stamp.sequence, "{first}");
}

#[test]
fn bindings_and_the_back_end_come_from_the_recording() {
    let folder = Folder::new();
    folder.write("rules.toml", include_str!("../../../examples/whiskers.toml"));
    folder.write("bind.toml", include_str!("../../../examples/whiskers.bind.toml"));
    let flags = "--robot three-sonar --rules rules.toml --bind bind.toml --backend reference";
    folder.run(&format!("{ROUGH_DRIVE} --wander --timeout 10 {flags}"), 0);
    folder.write("rules.toml", "");
    assert_eq!(folder.verified("d.mcap")["backend"], "reference");
}

#[test]
fn other_rules_do_not_verify_under_any_pilot() {
    let folder = Folder::new();
    for pilot in ["host", "lookahead", "onboard"] {
        folder.run(&format!("{ROUGH_DRIVE} --pilot {pilot} --timeout 3"), 1);
        folder.run("replay d.mcap --verify --rules jackal", 0);
        let json = folder.json("replay d.mcap --verify --rules untuned", 1);
        let first = &json["first_mismatch"];
        // The host steers only a few ticks before it has handed over to the onboard pilot.
        assert!(json["mismatches"].as_u64() > Some(30), "{json}");
        assert!(first["recorded"].as_str().unwrap().contains("m/s"), "{json}");
    }
}

#[test]
fn one_changed_bit_of_a_hosts_command_is_found() {
    let folder = Folder::new();
    folder.run(ROUGH_DRIVE, 0);
    let mut commands = Vec::new();
    each_entry(&folder.bytes("d.mcap"), |entry| {
        if let Entry::Answered { mut frames, .. } = entry
            && let Some(Ok(frame)) = Deframer::new().next_frame(&mut frames)
            && let Ok(ToRobot::Command { reading, twist }) = frame.decode()
        {
            commands.push((reading, twist));
        }
    });
    let (reading, mut twist) = commands[50];
    let frame = encode(&ToRobot::Command { reading, twist });
    twist.v = twist.v.next_up();
    folder.tamper(&frame, &encode(&ToRobot::Command { reading, twist }));
    let json = folder.json("replay changed.mcap --verify", 1);
    assert!(
        json["mismatches"] == 1 && json["first_mismatch"]["tick"] == reading.sequence,
        "{json}"
    );
    assert!(folder.run("replay changed.mcap --verify", 1).0.contains(&twist.v.to_string()));
}

#[test]
fn one_changed_bit_of_a_robots_own_command_is_found() {
    let folder = Folder::new();
    folder.run("drive --pilot onboard --record d.mcap", 0);
    let [_, mut reading] = uncut_onboard_ticks(&folder);
    let frame = encode(&ToHost::Reading(reading));
    reading.applied.w = reading.applied.w.next_up();
    // The simulated link carries a frame's opening delimiter by itself.
    folder.tamper(&frame[1..], &encode(&ToHost::Reading(reading))[1..]);
    let first = &folder.json("replay changed.mcap --verify", 1)["first_mismatch"];
    assert!(first["by"] == "robot" && first["tick"] == reading.stamp.sequence, "{first}");
}

#[test]
fn a_robot_that_backs_off_without_being_stuck_is_found() {
    let (folder, robot) = (Folder::new(), read_robot("jackal".as_ref()).unwrap());
    folder.run("drive --pilot onboard --record d.mcap", 0);
    let [last, mut reading] = uncut_onboard_ticks(&folder);
    let frame = encode(&ToHost::Reading(reading));
    let backing = Twist::new(-0.25 * robot.base.top.v, 0.25 * robot.base.top.w);
    reading.applied = body::next_command(&robot.base, last.applied, backing, robot.tick_s());
    folder.tamper(&frame[1..], &encode(&ToHost::Reading(reading))[1..]);
    let first = &folder.json("replay changed.mcap --verify", 1)["first_mismatch"];
    assert!(first["by"] == "robot" && first["tick"] == reading.stamp.sequence, "{first}");
}

#[test]
fn a_daemon_verifies_for_each_robot_with_orders_and_rollouts_that_the_clock_sized() {
    let folder = Folder::new();
    let (daemon, address) = folder.serve("--pilot lookahead --record tapes");
    let _robots = [(1, "burger"), (2, "sonar-ring")].map(|(id, robot)| {
        let flags = format!("--connect {address} --robot {robot} --conditions rough --stay");
        let robot = folder.spawn(&format!("sim {flags}"));
        wait_for(&address, id, |robot, _| robot.commands > 0);
        robot
    });
    for order in ["goal 3,2 --id 1", "arm --id 1", "arm --id 2"] {
        folder.run(&format!("{order} --via {address}"), 0);
    }
    let commands = wait_for(&address, 2, |_, _| true).commands;
    wait_for(&address, 2, |robot, _| robot.commands > commands + 15);
    daemon.interrupt();
    assert_eq!((daemon.finish().0, folder.tapes().len()), (0, 2));
    for name in folder.tapes() {
        let mut counts = std::collections::BTreeSet::new();
        each_entry(&folder.bytes(&name), |entry| {
            if let Entry::Answered { grant, .. } = entry {
                counts.insert(grant.rollouts);
            }
        });
        assert!(counts.len() > 2, "{counts:?}");
        assert_eq!(folder.verified(&name)["truncated"], false);
    }
}

#[test]
fn a_robot_for_which_a_busy_daemon_had_no_map_has_none_when_it_is_verified() {
    let (folder, robot) = (Folder::new(), read_robot("jackal".as_ref()).unwrap());
    let rules = SteeringRules::new(rules_for(&robot.name)).unwrap();
    let mut rulebook = Rulebook::with_method(&rules, Backend::Cpu, Method::DynamicWindow).unwrap();
    rulebook.force_budget(TickBudget { has_map: false, rollouts: 0 });
    let (setup, path) = (Setup::new(&rulebook, 0), folder.path().join("d.mcap"));
    let (mut recorder, writer) =
        Recorder::start("d", setup.into(), || File::create(path), || Ok(())).unwrap();

    let course = default_scene().into_course(robot.footprint, false, 0).unwrap();
    let (onboard, conditions) = (rules.image().clone(), Conditions::CLEAN);
    let mut board = InProcess::new(onboard.clone());
    let drive = Drive::new(robot, onboard, PilotKind::Host, conditions);
    let journal_sink: JournalSink = &mut |time, page| recorder.add(time, page);
    let observers = Observers { journal_sink: Some(journal_sink), observer: None };
    drive.run_on(&mut board, &course, 0, &mut rulebook, observers, |_| {}).unwrap();
    drop(recorder);
    assert_eq!(writer.finish().dropped, 0);
    folder.verified("d.mcap");
}

#[test]
fn a_recording_replays_as_a_bag_of_its_own_robot() {
    let folder = Folder::new();
    for robot in ["burger", "three-sonar"] {
        folder.run(&format!("drive --record d.mcap --robot {robot} --wander --timeout 3"), 0);
        let json = folder.verified("d.mcap");
        assert!(json["scans"].as_u64() > Some(12) && json["skipped"] == 0, "{json}");
        let named = folder.json(&format!("replay d.mcap --robot {robot}"), 0);
        assert_eq!(json["approaches"], named["approaches"]);
    }
}

#[test]
fn a_cut_recording_verifies_as_far_as_it_goes_and_other_files_are_named() {
    let folder = Folder::new();
    folder.run(&format!("{ROUGH_DRIVE} --wander --timeout 3"), 0);
    let file = folder.bytes("d.mcap");
    std::fs::write(folder.path().join("cut.mcap"), &file[..file.len() / 2]).unwrap();
    let json = folder.verified("cut.mcap");
    assert!(json["truncated"] == true && json["scans"].as_u64() > Some(10), "{json}");

    let (mut first, _) = Recording::open(file.as_slice()).unwrap();
    let first = first.next_page().unwrap().unwrap().entries;
    let start = file.windows(first.len()).position(|bytes| bytes == first).unwrap();
    std::fs::write(folder.path().join("bare.mcap"), &file[..start]).unwrap();
    assert!(folder.run("replay bare.mcap --verify", 1).0.contains("Not verified"));

    let huge = [&file[..9], &u64::MAX.to_le_bytes()[..]].concat();
    let changes: [(&[u8], &[u8], &str); 4] = [
        (b"MCAP0", b"MCAP9", "it is not a recording"),
        (b"/sidestep/setup", b"/somebody/setup", "it is not a recording"),
        (br#""format":2"#, br#""format":3"#, "has format 3, and this version"),
        (&file[..huge.len()], &huge, "byte 8: "),
    ];
    for (from, to, cause) in changes {
        folder.tamper(from, to);
        let errors = folder.run("replay changed.mcap --verify", 2).1;
        assert!(errors.contains("changed.mcap: ") && errors.contains(cause), "{errors}");
    }
}

#[test]
fn a_recording_of_format_1_opens_whole() {
    let folder = Folder::new();
    let fixture = include_bytes!("../fixtures/recording-v1.mcap.gz");
    std::fs::write(folder.path().join("v1.mcap.gz"), fixture).unwrap();
    let json = folder.verified("v1.mcap.gz");
    assert!(json["truncated"] == false && json["skipped"] == 0, "{json}");
    assert!(json["answers"] == 26 && json["scans"] == 4 && json["robot"].is_string(), "{json}");
}

#[test]
fn a_recording_of_format_2_opens_whole() {
    let folder = Folder::new();
    let fixture = include_bytes!("../fixtures/recording-v2.mcap.gz");
    std::fs::write(folder.path().join("v2.mcap.gz"), fixture).unwrap();
    // A later version may steer otherwise, so whether the commands repeat is left open.
    let (status, output) = folder.spawn("replay v2.mcap.gz --verify --json").finish();
    let json: Value = serde_json::from_str(&output).unwrap();
    assert!(status < 2 && json["truncated"] == false && json["skipped"] == 0, "{json}");
    assert!(json["answers"] == 23 && json["robot"] == "mixed", "{json}");
}

#[test]
fn a_robot_that_looks_around_verifies_whether_or_not_readings_are_lost() {
    let folder = Folder::new();
    folder.write_robot("narrow.toml", "jackal", "fov_deg = 270", "fov_deg = 70");
    for conditions in ["clean", "rough"] {
        let flags = "--robot narrow.toml --pilot onboard --wander --timeout 20 --record d.mcap";
        folder.run(&format!("drive {flags} --conditions {conditions}"), 0);
        let is_a_look =
            |it: &&Reading| !it.guarded && it.applied.v == 0.0 && it.applied.w.abs() == 1.25;
        assert!(readings(&folder.bytes("d.mcap")).iter().filter(is_a_look).count() > 3);
        assert!(folder.verified("d.mcap")["onboard_checked"].as_u64() > Some(100));
    }
}

#[test]
fn a_recording_of_several_sensors_replays_with_them_all() {
    let folder = Folder::new();
    folder.write("mixed.toml", MIXED_ROBOT);
    folder.write("w.toml", "start = [0, 0, 0]\n[glass]\nwalls = [[[1, -2], [1, 2]]]");
    let course = "--world w.toml --goal=3,0 --timeout 6";
    folder.run(&format!("drive --robot mixed.toml {course} --record d.mcap"), 1);
    let json = folder.verified("d.mcap");
    for topic in ["/scan", "/scan_1", "/sonar_0", "/tof_0", "/bumper_0", "/cliff_0"] {
        assert!(json["topics"].as_array().unwrap().contains(&topic.into()), "{topic}: {json}");
    }
    assert!(json["stops"].as_array().unwrap().is_empty(), "{json}");
    assert!(json["approaches"][0]["gap_m"].as_f64().is_some_and(|gap_m| gap_m < 0.7), "{json}");
}

#[test]
#[ignore = "needs QEMU"]
fn the_firmwares_own_commands_verify() {
    let (folder, image) = (Folder::new(), std::env::var("SIDESTEP_FIRMWARE").unwrap());
    let flags = format!(
        "--robot rover --rules untuned --pilot onboard --wander --timeout 1 --firmware {image}"
    );
    folder.run(&format!("{ROUGH_DRIVE} {flags}"), 0);
    assert!(folder.verified("d.mcap")["onboard_checked"].as_u64() > Some(10));
}
