//! Looking after a robot on a port: uploads, the wheel test, and cables that come out.
#![cfg(unix)]

use sidestep_protocol::{Source, State, StopCause};

use crate::support::{Folder, eventually, wait_for};

const RULES: &str = include_str!("../../formats/builtin/rules.toml");

/// Makes `name` lead to `device`, as plugging in does, or to nothing.
fn plug(folder: &Folder, name: &str, device: Option<&str>) {
    std::fs::remove_file(folder.path().join(name)).unwrap_or(());
    if let Some(device) = device {
        std::os::unix::fs::symlink(device, folder.path().join(name)).unwrap();
    }
}

#[test]
fn uploaded_rules_and_a_robot_file_are_kept_through_a_restart_of_either_end() {
    let folder = Folder::new();
    folder.write("mine.toml", &RULES.replace("samples = 256", "samples = 300"));
    folder.write_robot("slow.toml", "jackal", "max_speed = 2.0", "max_speed = 0.3");
    let (_robot, device) = folder.start("sim --pty --wander --stay");
    let (daemon, address) = folder.serve(&format!("--arm --port {device}"));
    wait_for(&address, 1, |_, reading| reading.twist.v > 0.1);
    let upload =
        |file: &str, status| folder.run(&format!("upload {file} --via {address}"), status).1;
    assert!(
        upload("slow.toml", 2)
            .contains("slow.toml was not uploaded: robot 1: the robot must be stopped")
    );

    folder.run(&format!("stop --via {address}"), 0);
    let before =
        wait_for(&address, 1, |_, reading| reading.twist == Default::default()).reading.unwrap();
    upload("mine.toml", 0);
    upload("slow.toml", 0);
    drop(daemon);
    let (_daemon, address) = folder.serve(&format!("--arm --port {device}"));
    wait_for(&address, 1, |robot, _| robot.commands > 0);
    folder.run(&format!("arm --via {address}"), 0);
    let after = wait_for(&address, 1, |_, reading| reading.pose.x > 2.0).reading.unwrap();
    assert!((0.1..=0.3).contains(&after.twist.v), "{after:?}");
    assert!(after.stamp.boot != before.stamp.boot && after.rules != before.rules);
    assert!(after.rules_are_kept && after.source == Source::Onboard);
}

#[test]
fn a_bad_file_is_refused_before_any_daemon_is_asked() {
    let folder = Folder::new();
    folder.write_robot("fast.toml", "rover", "max_speed = 0.5", "max_speed = 50");
    folder.write_robot("slow-link.toml", "rover", "[wheels]", "[link]\nbaud = 9600\n[wheels]");
    folder.write("other.toml", &RULES.replace("deviation", "turn"));
    for (file, cause) in [
        ("fast.toml", "fast.toml: `base.max_speed` is 50"),
        ("slow-link.toml", "the link has 9600: 115200 baud would fit"),
        ("other.toml", "other.toml cannot steer: rules that steer by their names have"),
        ("none.toml", "none.toml: cannot be read"),
    ] {
        let errors = folder.run(&format!("upload {file}"), 2).1;
        assert!(errors.contains(cause), "{errors}");
    }
}

#[test]
fn the_doctor_finds_swapped_reversed_and_dead_wheels() {
    let folder = Folder::new();
    let cases = [
        ("", "each encoder follows its motor"),
        (" --fault swapped-motors", "flip `swapped` in `wheels.motors`"),
        (
            " --fault swapped-encoders",
            "flip `swapped` in `wheels.motors`, and otherwise in `wheels.encoders`",
        ),
        (" --fault reversed-left-motor", "the left encoder counts backwards"),
        (" --fault reversed-right-encoder", "flip `right_reversed`"),
        (" --fault unplugged-left-encoder", "the left encoder shows no movement"),
        (" --fault emergency-stop", "not tested: it may not move: the emergency stop"),
    ];
    std::thread::scope(|scope| {
        for (fault, finding) in cases {
            let folder = &folder;
            scope.spawn(move || {
                let (_robot, device) = folder.start(&format!("sim --pty --robot burger{fault}"));
                let json = folder
                    .json(&format!("doctor --port {device} --wheels"), (!fault.is_empty()).into());
                assert!(json["wheels"]["detail"].as_str().unwrap().contains(finding), "{json}");
            });
        }
    });
}

#[test]
fn the_doctors_advice_mends_a_robot_with_no_reflash() {
    let folder = Folder::new();
    folder.write_robot(
        "mended.toml",
        "rover",
        "[wheels]",
        "[wheels]\nencoders = { left_reversed = true }",
    );
    let (_robot, device) = folder.start("sim --pty --robot rover --fault reversed-left-encoder");
    folder.run(&format!("doctor --port {device} --wheels"), 1);
    let (daemon, address) = folder.serve(&format!("--port {device}"));
    wait_for(&address, 1, |robot, _| robot.name == "rover");
    folder.run(&format!("upload mended.toml --via {address}"), 0);
    drop(daemon);
    folder.run(&format!("doctor --port {device} --wheels"), 0);
}

#[test]
fn a_port_that_is_too_slow_for_its_robot_is_refused_with_what_would_fit() {
    let folder = Folder::new();
    let (_robot, device) = folder.start("sim --pty");
    let (mut daemon, address) = folder.serve(&format!("--arm --port {device} --baud 9600"));
    assert!(daemon.wait_for_log("robot 1 is refused").ends_with("115200 baud would fit"));
    assert!(folder.run(&format!("arm --via {address}"), 2).1.contains("would fit"));
}

#[test]
fn an_unplugged_port_is_opened_again_and_its_robot_waits_to_be_armed() {
    let folder = Folder::new();
    let (robot, device) = folder.start("sim --pty --robot burger --wander");
    plug(&folder, "usb", Some(&device));
    let (mut daemon, address) = folder.serve("--arm --port usb");
    wait_for(&address, 1, |_, reading| reading.state == State::Driving);
    plug(&folder, "usb", None);
    drop(robot);
    daemon.wait_for_log("the link is lost");

    let (_robot, device) = folder.start("sim --pty --robot burger --wander");
    plug(&folder, "usb", Some(&device));
    let back = wait_for(&address, 1, |robot, _| robot.commands > 10).reading.unwrap();
    assert_eq!(back.state, State::Stopped(StopCause::Boot));
    folder.run(&format!("arm --via {address}"), 0);
    wait_for(&address, 1, |_, reading| reading.twist.v > 0.1);
}

/// A pseudo-terminal that carries a robot's bytes until it is dropped, while the robot runs on.
struct Cable {
    path: String,
    _in_use: std::sync::mpsc::Sender<()>,
}

impl Cable {
    fn to(robot: &std::net::TcpStream) -> Self {
        use std::io::{Read, Write};
        let (mut pty, mut robot) = (sidestep_sim::Pty::open().unwrap(), robot.try_clone().unwrap());
        let ((in_use, wanted), path) = (std::sync::mpsc::channel(), pty.path().into());
        robot.set_nonblocking(true).unwrap();
        std::thread::spawn(move || {
            let (mut buffer, pause) = ([0; 4096], std::time::Duration::from_millis(2));
            while wanted.recv_timeout(pause) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                _ = robot.read(&mut buffer).and_then(|length| pty.write(&buffer[..length]));
                _ = pty.read(&mut buffer).and_then(|length| robot.write(&buffer[..length]));
            }
        });
        Self { path, _in_use: in_use }
    }
}

#[test]
fn two_robots_that_swap_device_names_are_stopped_and_answer_to_neither_old_number() {
    let (folder, listener) = (Folder::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    // They are twins that steer themselves, so nothing but the daemon will stop them.
    let robots = [(); 2].map(|()| {
        let sim =
            format!("sim --connect {} --robot burger --wander", listener.local_addr().unwrap());
        (folder.spawn(&sim), listener.accept().unwrap().0)
    });
    let connect = |names: [&str; 2]| {
        let cables = robots.each_ref().map(|(_, stream)| Cable::to(stream));
        names.iter().zip(&cables).for_each(|(name, cable)| plug(&folder, name, Some(&cable.path)));
        cables
    };
    let cables = connect(["a", "b"]);
    let (mut daemon, address) = folder.serve("--arm --pilot onboard --port a --port b");
    for id in [1, 2] {
        wait_for(&address, id, |_, reading| reading.twist.v > 0.1);
    }
    ["a", "b"].into_iter().for_each(|name| plug(&folder, name, None));
    drop(cables);
    (0..2).for_each(|_| _ = daemon.wait_for_log("the link is lost"));

    let _cables = connect(["b", "a"]);
    daemon.wait_for_log("now leads to another robot");
    for id in [3, 4] {
        wait_for(&address, id, |_, reading| {
            reading.state == State::Stopped(StopCause::Ordered) && reading.twist.v == 0.0
        });
    }
    assert!(
        folder.run(&format!("arm --id 1 --via {address}"), 2).1.contains("there is no robot 1")
    );
}

#[test]
fn the_doctor_finds_no_posts_on_a_robot_that_has_none() {
    let folder = Folder::new();
    folder.write("w.toml", "start = [0, 0, 0]");
    let (_robot, device) = folder.start("sim --pty --robot burger --world w.toml");
    let posts = &folder.json(&format!("doctor --port {device}"), 0)["posts"];
    assert!(posts["ok"] == true && posts["ignore_deg"] == serde_json::json!([]), "{posts}");
}

#[test]
fn status_says_why_the_guard_cuts_a_command() {
    let folder = Folder::new();
    folder.write("mixed.toml", include_str!("fixtures/mixed.toml"));
    folder
        .write("w.toml", "start = [0, 0, 0]\n[drops]\npolygons = [[[0.4, -9], [2, 0], [0.4, 9]]]");
    let (_daemon, address) = folder.serve("--arm");
    let flags = "--robot mixed.toml --world w.toml --goal=3,0 --stay";
    let _robot = folder.spawn(&format!("sim --connect {address} {flags}"));
    let status = format!("status --via {address}");
    let cut = eventually(|| {
        let cut = folder.json(&status, 0)["robots"][0]["cut"].clone();
        (cut["cause"] == "cliffs").then_some(cut)
    });
    assert!(cut["place"][0].as_f64() > Some(0.0), "{cut}");
    eventually(|| folder.run(&status, 0).0.contains("cut for   a drop found by").then_some(()));
}
