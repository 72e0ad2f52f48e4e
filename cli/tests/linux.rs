//! The controller on Linux, the simulator's devices and the daemon, as separate processes.
#![cfg(unix)]

use std::io::{Read, Write};
use std::os::unix::fs::symlink;

use sidestep_client::{Client, RobotStatus};
use sidestep_protocol::{Goal, Order, Reading, State, StopCause};
use sidestep_sim::Pty;

use crate::support::{Folder, Running, eventually};

const ROVER: &str = include_str!("../../formats/builtin/rover.toml");
const RULES: &str = include_str!("../../formats/builtin/rules.toml");

/// A post stands on the straight way to the goal, which is 2 m ahead of the start.
const WORLD: &str = "version = 1
start = [2.0, 1.0, 1.5708]
goal = [2.0, 3.0]
goal_radius_m = 0.3
circles = [[2.03, 2.0, 0.1]]
walls = [[[0, 0], [4, 0], [4, 4.5], [0, 4.5], [0, 0]]]
";

/// Starts the simulator, and returns the flags that lead `control` to its devices.
fn devices(folder: &Folder, flags: &str) -> (Running, String) {
    let (mut sim, lidar) = folder.start(&format!("sim --devices {flags}"));
    let motors = sim.read_line();
    (sim, format!("--lidar {lidar} --motors {motors}"))
}

/// Waits until the daemon's only robot has shaken hands, and passes `test`.
#[track_caller]
fn wait_for(address: &str, mut test: impl FnMut(&RobotStatus, Reading) -> bool) -> Reading {
    let mut client = Client::connect(address).unwrap();
    eventually(|| match &client.status().unwrap().robots[..] {
        [robot] if !robot.name.is_empty() => robot.reading.filter(|&reading| test(robot, reading)),
        _ => None,
    })
}

/// Keeps the robot armed until it passes `test`. A busy machine can starve a process for long
/// enough to stop it, as it should.
#[track_caller]
fn drive_until(address: &str, mut test: impl FnMut(Reading) -> bool) {
    let mut client = Client::connect(address).unwrap();
    wait_for(address, |_, reading| {
        if !reading.state.is_armed() {
            client.order(None, Order::Arm).unwrap_or(());
        }
        test(reading)
    });
}

fn wander(address: &str) {
    wait_for(address, |_, _| true);
    Client::connect(address).unwrap().order(None, Order::Goal(Goal::Wander)).unwrap();
    drive_until(address, |reading| reading.twist.v > 0.1);
}

fn drive_past_the_post(robot: &str) {
    let folder = Folder::new();
    folder.write("robot.toml", robot);
    folder.write("world.toml", WORLD);
    let (sim, ports) = devices(&folder, "--robot robot.toml --world world.toml --stay");
    let (_daemon, address) = folder.serve("");
    let _control =
        folder.start(&format!("control --robot robot.toml {ports} --connect {address} --store s"));
    wait_for(&address, |_, _| true);
    folder.run(&format!("goal 2,0 --within 0.12 --via {address}"), 0);
    drive_until(&address, |reading| reading.state == State::Arrived);
    sim.interrupt();
    let (status, summary) = sim.finish();
    assert!(status == 0 && summary.starts_with("Reached the goal"), "{summary}");
}

#[test]
fn the_simulator_logs_what_to_run_with_the_goal_as_the_controller_sees_it() {
    let folder = Folder::new();
    folder.write("world.toml", WORLD);
    let (mut sim, ports) = devices(&folder, "--world world.toml");
    sim.interrupt();
    sim.wait_for_log(&format!("sidestep control --robot rover {ports}"));
    sim.wait_for_log("sidestep goal 2,0 --within 0.12");
    assert_eq!(sim.finish().0, 1);
}

#[test]
fn an_ld06_leads_the_robot_past_a_post_to_its_goal() {
    drive_past_the_post(ROVER);
}

#[test]
fn so_does_an_rplidar_with_the_wheels_wired_crosswise() {
    let wiring = "swapped = true, left_reversed = true";
    let robot = ROVER.replace("\"ld19\"", "\"rplidar-a1\"").replace("ms = 100", "ms = 180");
    drive_past_the_post(&format!("{robot}motors = {{ {wiring} }}\nencoders = {{ {wiring} }}\n"));
}

#[test]
fn the_robot_stops_when_its_daemon_is_killed_and_comes_back_disarmed_to_the_next() {
    let folder = Folder::new();
    let (_sim, ports) = devices(&folder, "--wander --stay");
    let (daemon, address) = folder.serve("");
    let (mut control, _) =
        folder.start(&format!("control --robot rover {ports} --connect {address} --store s"));
    wander(&address);
    let boot = wait_for(&address, |_, _| true).stamp.boot;
    drop(daemon);
    control.wait_for_log("is lost");

    let _daemon = folder.serve(&format!("--listen {address}"));
    let back = wait_for(&address, |robot, reading| robot.commands > 10 && reading.twist.v == 0.0);
    assert!(matches!(back.state, State::Stopped(_)) && back.stamp.boot == boot, "{back:?}");
    wander(&address);
}

#[test]
fn the_motors_stop_however_the_controller_ends_or_freezes() {
    let folder = Folder::new();
    let (mut sim, ports) = devices(&folder, "--wander --timeout 90");
    let (_daemon, address) = folder.serve("");
    let command = format!("control --robot rover {ports} --connect {address} --store s");
    for signal in ["INT", "KILL", "STOP"] {
        let (control, _) = folder.start(&command);
        wander(&address);
        sim.wait_for_log("driving, moving");
        control.signal(signal);
        // Left to itself, the board would say that the host fell silent.
        let rest = sim.wait_for_log("at rest");
        assert!(rest.contains("told to stop"), "{signal}: {rest}");
    }
}

/// All that has been written to `pty`, once that holds `words`.
#[track_caller]
fn heard(pty: &mut Pty, words: &str) -> String {
    let mut bytes = Vec::new();
    eventually(|| {
        pty.read_to_end(&mut bytes).unwrap_err();
        Some(String::from_utf8_lossy(&bytes).into_owned()).filter(|text| text.contains(words))
    })
}

#[test]
fn a_silent_motor_board_is_asked_on_and_one_that_is_plugged_in_again_is_stopped_first_and_last() {
    let folder = Folder::new();
    let (lidar, mut motors, link) =
        (Pty::open().unwrap(), Pty::open().unwrap(), Pty::open().unwrap());
    let plug = folder.path().join("ttyUSB0");
    symlink(motors.path(), &plug).unwrap();
    let (mut control, _) = folder.start(&format!(
        "control --robot rover --lidar {} --motors ttyUSB0 --link {} --store s",
        lidar.path(),
        link.path()
    ));
    assert!(heard(&mut motors, &"m 0 0\re\r".repeat(5)).starts_with("m 0 0\rm 0 0\re\r"));

    std::fs::remove_file(&plug).unwrap();
    drop(motors);
    control.wait_for_log("the motor board on ttyUSB0 is lost");
    let mut motors = Pty::open().unwrap();
    symlink(motors.path(), &plug).unwrap();
    assert!(heard(&mut motors, "e\r").starts_with("m 0 0\rm 0 0\re\r"));

    control.interrupt();
    assert_eq!(control.finish().0, 0);
    assert!(heard(&mut motors, "m 0 0\r").ends_with("m 0 0\r"));
}

#[test]
fn the_host_can_be_behind_a_serial_device() {
    let folder = Folder::new();
    let (_sim, ports) = devices(&folder, "--wander --stay");
    let mut cable = [(); 2].map(|()| Pty::open().unwrap());
    let _control = folder
        .start(&format!("control --robot rover {ports} --link {} --store s", cable[0].path()));
    let (_daemon, address) = folder.serve(&format!("--port {}", cable[1].path()));
    let driver = std::thread::spawn(move || wander(&address));
    eventually(|| {
        for (from, to) in [(0, 1), (1, 0)] {
            let mut bytes = Vec::new();
            cable[from].read_to_end(&mut bytes).unwrap_err();
            cable[to].write_all(&bytes).unwrap_or(());
        }
        driver.is_finished().then_some(())
    });
    driver.join().unwrap();
}

#[test]
fn uploads_outlast_a_kill_and_a_robot_that_is_unfit_is_refused() {
    let folder = Folder::new();
    folder.write("robot.toml", &ROVER.replace("name = \"rover\"", "name = \"mine\""));
    folder.write("rules.toml", RULES);
    let (_sim, ports) = devices(&folder, "--stay");
    let (mut daemon, address) = folder.serve("");
    let command = format!("control --robot rover {ports} --connect {address} --store kept/s");
    let control = folder.start(&command);
    let first = wait_for(&address, |_, reading| reading.sensor_age_ms.is_some());

    let upload = |file: &str, status| folder.run(&format!("upload {file} --via {address}"), status);
    assert!(upload("sonar-ring", 2).1.contains("cannot drive that robot"));
    daemon.wait_for_log("says: that robot is unfit: it has `[sonars]`");
    assert!(!folder.path().join("kept").exists());
    upload("robot.toml", 0);
    let second = wait_for(&address, |robot, reading| {
        robot.id == 1 && robot.name == "mine" && reading.sensor_age_ms.is_some()
    });
    assert!(second.stamp.boot != first.stamp.boot && !second.rules_are_kept);
    assert_eq!(second.state, State::Stopped(StopCause::Boot));
    upload("rules.toml", 0);
    drop(control);

    let (alone, banner) = folder.start(&command.replace(" --robot rover", ""));
    assert!(banner.starts_with("Controlling `mine`"));
    wait_for(&address, |robot, _| robot.id == 2);
    drop(alone);

    let (mut control, _) = folder.start(&command);
    control.wait_for_log("`mine` wins over --robot; to undo that, delete kept/s");
    control.wait_for_log("rules win over --rules");
    wait_for(&address, |robot, reading| {
        robot.id == 3 && robot.name == "mine" && reading.rules_are_kept
    });
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let folder = Folder::new();
    folder.write("bare.toml", ROVER.split_once("[wheels]").unwrap().0);
    folder.write("notes", "not a store");
    let pty = Pty::open().unwrap();
    let (control, port) = ("control --lidar nowhere --motors", pty.path());
    for (command, cause) in [
        (
            format!("{control} {port} --store s --robot rover"),
            "cannot open nowhere: there is no such device",
        ),
        (
            format!("{control} notes --store s --robot rover"),
            "notes: it does not work as a serial port",
        ),
        (
            format!("control --lidar {port} --motors {port} --store s --robot rover"),
            "the port is busy",
        ),
        (
            format!("{control} {port} --store s --robot bare.toml"),
            "bare.toml: it has no `[wheels]`",
        ),
        (format!("{control} {port} --store s --robot burger"), "`lidar.model`"),
        (format!("{control} {port} --store s --robot sonar-ring"), "`[sonars]`"),
        (format!("{control} {port} --store notes"), "notes is damaged, or is not a store"),
        (format!("{control} {port} --store ."), "cannot read the store ."),
        (format!("{control} {port} --store s --link a --connect 0"), "cannot be used with"),
        ("sim --devices --robot jackal".into(), "jackal: it has no `lidar.model`"),
        ("sim --devices --robot bare.toml".into(), "bare.toml: it has no `[wheels]`"),
        ("sim --devices --fault hang".into(), "needs a controller"),
    ] {
        let (_, errors) = folder.run(&command, 2);
        assert!(errors.contains(cause), "{command}: {errors}");
    }
    assert_eq!(folder.read("notes"), "not a store");
}
