//! `replay --play`, to daemons on loopback.

use std::io::Read;
use std::net::TcpListener;

use serde_json::Value;
use sidestep_protocol::{Deframer, Range, Reading, ToHost};

use crate::replay::bag::{Bag, LEVEL, wall};
use crate::replay::{assert_near, holding};
use crate::support::wait_for;

#[test]
fn a_daemon_steers_a_log_as_it_would_a_robot() {
    let folder = holding(Bag::near_miss().mcap(""));
    let (_daemon, address) = folder.serve("--arm");
    let json = folder.json(&format!("replay log --play {address} --from 0.95 --to 2.05"), 0);
    assert!(json["outcome"] == "finished" && json["scans"] == 11, "{json}");
    assert!(json["duration_s"] == 1.0 && json["readings"] == 21, "{json}");
    let [commands, missing] = ["commands", "missing"].map(|name| json[name].as_u64().unwrap());
    // The first reading comes before the handshake.
    assert!(commands > 0 && commands + missing <= 20, "{json}");
}

#[test]
fn a_host_that_never_answers_still_gets_the_window_in_the_logs_frame() {
    let (folder, host) = (holding(Bag::near_miss().mcap("")), TcpListener::bind("127.0.0.1:0"));
    let host = host.unwrap();
    let address = host.local_addr().unwrap();
    let player = folder.spawn(&format!("replay log --play {address} --from 1.95 --to 2.15 --json"));
    let mut bytes = Vec::new();
    host.accept().unwrap().0.read_to_end(&mut bytes).unwrap();
    let (status, output) = player.finish();
    let json: Value = serde_json::from_str(&output).unwrap();
    assert!(status == 1 && json["outcome"] == "unanswered" && json["commands"] == 0, "{json}");

    let (mut deframer, mut bytes, mut readings) = (Deframer::new(), &bytes[..], Vec::new());
    while let Some(frame) = deframer.next_frame(&mut bytes) {
        let Ok(ToHost::Reading(reading)) = frame.unwrap().decode() else { panic!("no reading") };
        readings.push(reading);
    }
    assert_eq!(readings.len(), 3);
    for (Reading { pose, sectors, .. }, x) in readings.into_iter().zip([2.0, 2.05, 2.1]) {
        assert_near(pose.x, x, 1e-3);
        let gaps = sectors.iter().filter_map(|sector| match sector.range {
            Range::Distance(gap_m) => Some(gap_m),
            _ => None,
        });
        assert_near(gaps.fold(f32::INFINITY, f32::min), 3.0 - 0.229 - x, 0.01);
    }
}

#[cfg(unix)]
#[test]
fn playing_ends_with_its_counts_on_ctrl_c_or_when_the_daemon_goes() {
    let mut bag = Bag::mounted(0.0, LEVEL);
    (0..200).for_each(|seconds| _ = bag.scan(seconds.into(), &wall(3.0)));
    let folder = holding(bag.mcap(""));
    let (daemon, address) = folder.serve("");
    let [interrupted, abandoned] = [1, 2].map(|id| {
        let player = folder.spawn(&format!("replay log --play {address} --json"));
        wait_for(&address, id, |robot, _| robot.commands > 2);
        player
    });
    interrupted.interrupt();
    let interrupted = interrupted.finish();
    drop(daemon);
    for ((status, output), expected) in
        [(interrupted, (0, "interrupted")), (abandoned.finish(), (1, "disconnected"))]
    {
        let json: Value = serde_json::from_str(&output).unwrap();
        assert_eq!((status, json["outcome"].as_str().unwrap()), expected);
        assert!(json["commands"].as_u64() > Some(0) && json["host_ticks"] == 0, "{json}");
    }
    let errors = folder.run(&format!("replay log --play {address}"), 2).1;
    assert!(errors.contains(&format!("no daemon answers at {address}")), "{errors}");
}
