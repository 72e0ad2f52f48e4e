//! A stop always gets through, holds until someone arms, and is never missed in silence.

use std::io::Write;
use std::net::{Shutdown, TcpListener, TcpStream};

use serde_json::Value;
use sidestep_client::Client;
use sidestep_protocol::operator::Request;
use sidestep_protocol::{Order, Reading, State, ToHost, encode};

use crate::processes::relay;
use crate::support::{Folder, Running, eventually, wait_for};

const WANDERER: &str = "--robot burger --wander --stay";

fn wait_until_driving(address: &str, id: u32) {
    wait_for(address, id, |_, reading| reading.state == State::Driving);
}

fn warnings(folder: &Folder, address: &str) -> String {
    folder.json(&format!("status --via {address}"), 0)["warnings"].to_string()
}

/// Checks that the robot is still disarmed well after its handshake, and that the status says why.
#[track_caller]
fn assert_held(folder: &Folder, address: &str, id: u32) {
    let since = wait_for(address, id, |_, reading| reading.ack.is_some()).reading.unwrap();
    let is_later = |reading: Reading| reading.stamp.sequence > since.stamp.sequence + 15;
    let later = wait_for(address, id, |_, reading| is_later(reading)).reading.unwrap();
    assert!(!later.state.is_armed(), "{:?}", later.state);
    assert!(warnings(folder, address).contains(&format!("robot {id}: a stop holds")));
}

#[test]
fn a_stop_holds_through_a_restart_of_the_daemon_until_someone_arms() {
    let folder = Folder::new();
    let (_robot, device) = folder.start(&format!("sim --pty {WANDERER}"));
    let serve = || folder.serve(&format!("--arm --pilot onboard --port {device}"));
    for stop in ["stop", "stop --id 1"] {
        let (daemon, address) = serve();
        wait_until_driving(&address, 1);
        folder.run(&format!("{stop} --via {address}"), 0);
        drop(daemon);

        let (daemon, address) = serve();
        assert_held(&folder, &address, 1);
        folder.run(&format!("arm --via {address}"), 0);
        // Neither that stop nor the daemon's own last one holds for the next daemon.
        daemon.interrupt();
        assert_eq!(daemon.finish().0, 0);
    }
}

#[test]
fn a_stop_holds_where_it_cannot_be_filed() {
    let folder = Folder::new();
    folder.write("state", "a file, where the folder should be");
    let (_robot, device) = folder.start(&format!("sim --pty {WANDERER}"));
    let serve = || folder.serve(&format!("--arm --pilot onboard --port {device}"));
    let (daemon, address) = serve();
    wait_until_driving(&address, 1);
    assert!(warnings(&folder, &address).contains("stops cannot be kept"));
    folder.run(&format!("stop --via {address}"), 0);
    drop(daemon);
    let (_daemon, address) = serve();
    assert_held(&folder, &address, 1);
}

#[test]
fn a_stop_holds_through_a_restart_of_a_robot_on_a_socket_and_of_both_ends() {
    let folder = Folder::new();
    let (daemon, address) = folder.serve("--arm --pilot onboard");
    let boot = || folder.spawn(&format!("sim --connect {address} {WANDERER}"));
    let robot = boot();
    wait_until_driving(&address, 1);
    folder.run(&format!("stop --id 1 --via {address}"), 0);
    drop(robot);
    let robot = boot();
    assert_held(&folder, &address, 2);
    drop((daemon, robot));

    let _daemon = folder.serve(&format!("--arm --pilot onboard --listen {address}"));
    let _robot = boot();
    assert_held(&folder, &address, 1);
    let _other = folder.spawn(&format!("sim --connect {address} --robot rover --wander"));
    wait_until_driving(&address, 2);
}

#[test]
fn a_stop_holds_for_a_robot_that_has_yet_to_connect() {
    let folder = Folder::new();
    let (_daemon, address) = folder.serve("--arm");
    assert!(folder.run(&format!("stop --via {address}"), 2).1.contains("no robot is connected"));
    let _robot = folder.spawn(&format!("sim --connect {address} {WANDERER}"));
    assert_held(&folder, &address, 1);
}

#[test]
fn a_stop_holds_for_a_robot_that_has_just_left() {
    let folder = Folder::new();
    let (mut daemon, address) = folder.serve("--arm --pilot onboard");
    let boot = || folder.spawn(&format!("sim --connect {address} {WANDERER}"));
    let robot = boot();
    wait_until_driving(&address, 1);
    drop(robot);
    daemon.wait_for_log("the link is lost");
    assert!(folder.run(&format!("stop --id 1 --via {address}"), 2).1.contains("the stop holds"));
    let _robot = boot();
    assert_held(&folder, &address, 2);
    assert!(!warnings(&folder, &address).contains("by itself"));
}

#[test]
fn a_stop_gets_through_however_many_clients_are_idle() {
    let folder = Folder::new();
    let (_robot, device) = folder.start(&format!("sim --pty {WANDERER}"));
    // That leaves room for 32 robots and 32 other clients.
    let flags = format!("serve --json --arm --pilot onboard --port {device}");
    let mut daemon = Running::new(&mut folder.command_after("ulimit -n 128", &flags));
    let address = daemon.read_address();
    wait_until_driving(&address, 1);
    let mut early = Client::connect(&address).unwrap();

    let (status, reading) =
        (encode(&Request::Status), encode(&ToHost::Reading(Reading::default())));
    let openings: [&[u8]; 4] = [&[], &status[..3], &status, &reading];
    let idle = |opening: &&[u8]| {
        let mut client = TcpStream::connect(&address).unwrap();
        client.write_all(opening).unwrap();
        client
    };
    let _idle: Vec<_> = openings.iter().cycle().take(400).map(idle).collect();
    daemon.wait_for_log("was turned away");

    let stopped = folder.json(&format!("stop --id 1 --via {address}"), 0);
    assert_eq!(stopped["robots"][0]["state"], "stopped");
    folder.run(&format!("arm --id 1 --via {address}"), 0);
    early.order(Some(1), Order::Stop).unwrap();
    wait_for(&address, 1, |_, reading| !reading.state.is_armed());
}

#[test]
fn whatever_would_end_or_suspend_the_daemon_stops_its_robots_first() {
    let folder = Folder::new();
    let (mut robot, device) = folder.start(&format!("sim --pty {WANDERER}"));
    for signals in ["HUP", "QUIT", "TSTP", "USR1", "TERM"]
        .map(|it| vec![it])
        .into_iter()
        .chain([vec!["INT"; 2]])
    {
        // The tests themselves may be running under `nohup`.
        let mut command = folder.program("env");
        command.args(["--default-signal", env!("CARGO_BIN_EXE_sidestep")]);
        command.args(["serve", "--json", "--arm", "--pilot", "onboard", "--port", &device]);
        let mut daemon = Running::new(&mut command);
        let address = daemon.read_address();
        wait_until_driving(&address, 1);
        signals.iter().for_each(|signal| daemon.signal(signal));
        assert_eq!(daemon.finish().0, 0, "{signals:?}");
        robot.wait_for_log("told to stop, at rest");
    }
}

#[test]
fn a_daemon_under_nohup_stays_in_control() {
    let folder = Folder::new();
    let mut daemon = Running::new(&mut folder.command_after("trap '' HUP", "serve --json --arm"));
    let address = daemon.read_address();
    daemon.signal("HUP");
    let _robot = folder.spawn(&format!("sim --connect {address} {WANDERER}"));
    wait_for(&address, 1, |robot, _| robot.commands > 10);
}

#[test]
fn a_stop_that_is_not_confirmed_shows_in_the_status_and_in_the_exit_status() {
    let folder = Folder::new();
    let (robot, device) = folder.start(&format!("sim --pty {WANDERER}"));
    let (mut daemon, address) = folder.serve(&format!("--arm --pilot onboard --port {device}"));
    wait_until_driving(&address, 1);
    robot.signal("STOP");
    let _stop = folder.spawn(&format!("stop --via {address}"));
    let status = format!("status --via {address}");
    eventually(|| folder.run(&status, 0).0.contains("not confirmed a stop").then_some(()));
    daemon.interrupt();
    daemon.wait_for_log("error: the last stop was not confirmed: robot 1");
    assert_eq!(daemon.finish().0, 2);
}

#[test]
fn so_does_a_robot_that_drives_itself_out_of_reach() {
    let folder = Folder::new();
    let (mut daemon, address) = folder.serve("--arm --pilot onboard");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let _robot =
        folder.spawn(&format!("sim --connect {} {WANDERER}", listener.local_addr().unwrap()));
    let (link, _) = relay(&listener.accept().unwrap().0, &address);
    wait_until_driving(&address, 1);
    link.shutdown(Shutdown::Both).unwrap();
    daemon.wait_for_log("the link is lost");
    assert!(warnings(&folder, &address).contains("robot 1 was driving by itself"));
    daemon.interrupt();
    assert_eq!(daemon.finish().0, 2);
}

/// Has `daemon` record a robot until its status says why it cannot. The robot must drive on, and
/// the daemon end with an error.
fn record_until_it_fails(folder: &Folder, mut daemon: Running, look: impl FnOnce(&Value)) {
    let address = daemon.read_address();
    let _robot = folder.spawn(&format!("sim --connect {address} --wander --stay"));
    let status = eventually(|| {
        let status = folder.json(&format!("status --via {address}"), 0);
        status["warnings"][0].as_str()?.contains("cannot be written").then_some(status)
    });
    look(&status);
    let tick = wait_for(&address, 1, |_, _| true).reading.unwrap().stamp.sequence;
    wait_for(&address, 1, |_, it| it.stamp.sequence > tick + 5 && it.state == State::Driving);
    daemon.interrupt();
    daemon.wait_for_log("not everything was recorded");
    assert_eq!(daemon.finish().0, 2);
}

const RECORDER: &str = "serve --json --arm --pilot onboard --record disk";

#[test]
fn a_limit_on_the_size_of_files_ends_only_the_recording() {
    let folder = Folder::new();
    let daemon = Running::new(&mut folder.command_after("ulimit -f 200", RECORDER));
    record_until_it_fails(&folder, daemon, |status| {
        assert!(status["warnings"][0].as_str().unwrap().contains("File too large"), "{status}");
    });
}

#[test]
#[ignore = "needs root"]
fn root_a_recording_leaves_a_tenth_of_its_disk_free_and_ends_whole() {
    let folder = Folder::new();
    let mount = "mkdir disk && mount -t tmpfs -o size=400k none disk && exec \"$@\"";
    let mut command = folder.program("unshare");
    command.args(["-m", "sh", "-c", mount, "-", env!("CARGO_BIN_EXE_sidestep")]);
    let daemon = Running::new(command.args(RECORDER.split(' ')));
    let disk = format!("/proc/{}/cwd/disk", daemon.id());
    record_until_it_fails(&folder, daemon, |status| {
        assert!(status["warnings"][0].as_str().unwrap().contains("nearly full"), "{status}");
        let file = std::fs::read_dir(disk).unwrap().next().unwrap().unwrap().path();
        let bytes = std::fs::read(file).unwrap();
        assert!((300 << 10..380 << 10).contains(&bytes.len()), "{}", bytes.len());
        assert!(bytes.ends_with(b"\x89MCAP0\r\n"));
    });
}
