//! The simulator and the daemon as separate processes, in real time.
#![cfg(unix)]

mod authority;
mod stops;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread::JoinHandle;

use sidestep_protocol::{Reading, State, StopCause, ToHost, encode};

use crate::support::{Folder, wait_for};

#[test]
fn a_daemon_drives_a_simulator_to_its_goal_over_a_pty() {
    let folder = Folder::new();
    let (robot, device) = folder.start("sim --pty --goal=4.5,3");
    let _daemon = folder.serve(&format!("--arm --port {device}"));
    let (status, summary) = robot.finish();
    assert!(status == 0 && summary.starts_with("Reached the goal"), "{summary}");
}

#[test]
fn the_robot_stops_when_its_daemon_is_killed_and_a_new_daemon_must_arm_it() {
    let folder = Folder::new();
    let (mut robot, device) =
        folder.start("sim --pty --robot burger --wander --timeout 60 --trace t.csv");
    let (daemon, address) = folder.serve(&format!("--arm --port {device}"));
    wait_for(&address, 1, |_, reading| reading.twist.v > 0.2);
    assert!(folder.run(&format!("serve --port {device}"), 2).1.contains("the port is busy"));
    assert!(
        folder.run(&format!("serve --listen {address}"), 2).1.contains("the address is in use")
    );
    drop(daemon);
    robot.wait_for_log("the host fell silent, at rest");

    let (daemon, address) = folder.serve(&format!("--port {device}"));
    let still = wait_for(&address, 1, |robot, _| robot.commands > 10).reading.unwrap();
    assert!(matches!(still.state, State::Stopped(_)) && still.twist.v == 0.0);
    folder.run(&format!("arm --via {address}"), 0);
    wait_for(&address, 1, |_, reading| reading.twist.v > 0.2);
    daemon.interrupt();
    robot.wait_for_log("told to stop, at rest");
    robot.interrupt();
    assert_eq!((daemon.finish().0, robot.finish().0), (0, 1));
    assert_eq!(folder.trace("t.csv").last().unwrap()[4..], [0.0, 0.0]);
}

#[test]
fn drive_and_doctor_work_on_a_port() {
    let folder = Folder::new();
    let (_robot, device) = folder.start("sim --pty --stay");
    assert_eq!(folder.json(&format!("doctor --port {device}"), 0)["robot"]["ok"], true);
    for (goal, pilot) in [("2,2.5", "host"), ("2,4", "onboard")] {
        let json = folder.json(&format!("drive --port {device} --goal={goal} --pilot {pilot}"), 0);
        assert!(
            json["outcome"] == "reached" && json[format!("{pilot}_ticks")].as_u64() > Some(10),
            "{json}"
        );
    }
}

#[test]
fn an_operator_steers_one_of_several_robots_while_others_stall_and_flood() {
    let folder = Folder::new();
    let (_robot, device) = folder.start("sim --pty --stay");
    let (_daemon, address) = folder.serve(&format!("--port {device}"));
    wait_for(&address, 1, |robot, _| robot.name == "jackal");

    // Robot 2 sends half a frame and no more. Robot 3 floods, and never reads its answers.
    let frame = encode(&ToHost::Reading(Reading::default()));
    let mut stalled = TcpStream::connect(&address).unwrap();
    stalled.write_all(&[&frame[..], &frame[..20]].concat()).unwrap();
    wait_for(&address, 2, |_, _| true);
    let mut flood = TcpStream::connect(&address).unwrap();
    std::thread::spawn(move || while flood.write_all(&frame.repeat(100)).is_ok() {});
    wait_for(&address, 3, |_, _| true);

    assert!(folder.run(&format!("arm --via {address}"), 2).1.contains("choose one of 1, 2, 3"));
    assert!(folder.run(&format!("arm --id 9 --via {address}"), 2).1.contains("no robot 9"));
    assert_eq!(
        folder.json(&format!("goal 2,2.5 --id 1 --via {address}"), 0)["robots"][0]["goal"][1],
        2.5
    );
    folder.run(&format!("arm --id 1 --via {address}"), 0);
    wait_for(&address, 1, |_, reading| reading.state == State::Arrived);
    assert_eq!(
        folder.json(&format!("stop --id 1 --via {address}"), 0)["robots"][0]["state"],
        "stopped"
    );
    assert!(
        folder.run(&format!("stop --via {address}"), 2).1.contains("robot 2: it did not answer")
    );
}

#[test]
fn a_robot_on_a_socket_is_driven_and_a_web_request_is_not_heard() {
    let folder = Folder::new();
    let (_daemon, address) = folder.serve("--arm");
    let mut browser = TcpStream::connect(&address).unwrap();
    let request = encode(&sidestep_protocol::operator::Request::Status);
    browser.write_all(&[b"POST / HTTP/1.1\r\n\r\n", &request[..]].concat()).unwrap();
    assert_eq!(browser.read(&mut [0; 64]).unwrap_or(0), 0);
    assert_eq!(
        folder.json(&format!("sim --connect {address} --goal=2.2,2.6"), 0)["outcome"],
        "reached"
    );
}

/// Joins a robot's connection to a new one to the daemon. Returns that, so that it can be cut,
/// and the thread that reads from the robot.
fn relay(robot: &TcpStream, address: &str) -> (TcpStream, JoinHandle<std::io::Result<()>>) {
    let daemon = TcpStream::connect(address).unwrap();
    // The daemon wants a connection to open with a whole frame.
    let mut frames =
        BufReader::new(robot.try_clone().unwrap()).split(0).map_while(Result::ok).skip(1);
    let (mut up, mut down, mut robot) =
        (daemon.try_clone().unwrap(), daemon.try_clone().unwrap(), robot.try_clone().unwrap());
    let reader = std::thread::spawn(move || {
        frames.try_for_each(|frame| up.write_all(&[&[0], &frame[..], &[0]].concat()))
    });
    std::thread::spawn(move || std::io::copy(&mut down, &mut robot));
    (daemon, reader)
}

#[test]
fn a_robot_that_comes_back_is_not_armed_again_and_gets_the_stop_that_it_missed() {
    let folder = Folder::new();
    let (mut daemon, address) = folder.serve("--arm --pilot onboard");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let _robot = folder.spawn(&format!(
        "sim --connect {} --robot burger --wander",
        listener.local_addr().unwrap()
    ));
    let (robot, _) = listener.accept().unwrap();

    let (link, reader) = relay(&robot, &address);
    wait_for(&address, 1, |_, reading| reading.state == State::Driving);
    link.shutdown(Shutdown::Both).unwrap();
    reader.join().unwrap().unwrap_err();
    daemon.wait_for_log("the link is lost");
    assert!(folder.run(&format!("stop --via {address}"), 2).1.contains("no robot is connected"));

    let _link = relay(&robot, &address);
    wait_for(&address, 2, |_, reading| {
        reading.state == State::Stopped(StopCause::Ordered) && reading.twist.v == 0.0
    });
}
