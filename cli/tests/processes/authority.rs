//! Who can move a robot.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use sidestep_protocol::{Goal, State, StopCause};

use crate::support::{Folder, Running, wait_for};

/// Debian's user `nobody`, and its group `nogroup`.
const NOBODY: u32 = 65534;

/// A command of another user's, who may have no way into the checkout.
fn as_nobody(folder: &Folder, words: &str) -> Command {
    let binary = folder.path().join("sidestep");
    if !binary.exists() {
        // A file that this process had open for writing could not be run while another test forks.
        let copy = Command::new("cp").arg(env!("CARGO_BIN_EXE_sidestep")).arg(&binary).status();
        assert!(copy.unwrap().success());
        std::fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let mut command = folder.program(binary);
    command.args(words.split(' ')).uid(NOBODY).gid(NOBODY);
    command
}

#[track_caller]
fn run_as_nobody(folder: &Folder, words: &str, status: i32) -> String {
    let output = as_nobody(folder, words).output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{words}: {errors}");
    errors
}

#[test]
#[ignore = "needs root"]
fn root_another_user_may_stop_a_robot_and_may_move_it_only_as_a_member_of_the_group() {
    let folder = Folder::new();
    let (_robot, device) = folder.start("sim --pty --robot burger --wander --stay");
    let (daemon, address) = folder.serve(&format!("--port {device} --group root"));
    wait_for(&address, 1, |robot, _| robot.commands > 0);
    for order in ["arm", "goal 1,1", "upload burger", "upload untuned"] {
        let errors = run_as_nobody(&folder, &format!("{order} --via {address}"), 2);
        assert!(errors.contains("`nobody`") && errors.contains("--group"), "{errors}");
    }
    let reading = wait_for(&address, 1, |_, _| true).reading.unwrap();
    assert_eq!((reading.state, reading.goal), (State::Stopped(StopCause::Boot), Goal::Wander));

    folder.run(&format!("arm --via {address}"), 0);
    run_as_nobody(&folder, &format!("status --via {address}"), 0);
    run_as_nobody(&folder, &format!("stop --via {address}"), 0);
    wait_for(&address, 1, |_, reading| !reading.state.is_armed());
    drop(daemon);

    let (_daemon, address) = folder.serve(&format!("--port {device} --group nogroup"));
    wait_for(&address, 1, |robot, _| robot.commands > 0);
    run_as_nobody(&folder, &format!("arm --via {address}"), 0);
}

#[test]
#[ignore = "needs root"]
fn root_a_controller_obeys_another_users_daemon_only_as_a_member_of_its_group() {
    let folder = Folder::new();
    let mut daemon = Running::new(&mut as_nobody(&folder, "serve --arm --json"));
    let address = daemon.read_address();
    let (mut sim, lidar) = folder.start("sim --devices --stay");
    let control = format!(
        "control --robot rover --lidar {lidar} --motors {} --connect {address} --store s",
        sim.read_line()
    );
    let (mut wary, _) = folder.start(&control);
    wary.wait_for_log("it belongs to the user `nobody`");
    assert_eq!(folder.json(&format!("status --via {address}"), 0)["robots"], serde_json::json!([]));
    wary.interrupt();
    wary.finish();

    let _trusting = folder.start(&format!("{control} --group nogroup"));
    wait_for(&address, 1, |robot, _| robot.name == "rover");
}

#[test]
fn a_group_must_exist() {
    let errors = Folder::new().run("serve --group no-such-group", 2).1;
    assert!(errors.contains("there is no group `no-such-group`"), "{errors}");
}

#[test]
fn nothing_guesses_which_real_robot_it_has() {
    for command in [
        "drive --ros2 --wander",
        "drive --ros2 --guard-only",
        "drive --ros2 --shadow",
        "serve --ros2",
        "control --lidar a --motors b --store s",
    ] {
        let errors = Folder::new().run(command, 2).1;
        assert!(errors.contains("--robot"), "{command}: {errors}");
    }
}
