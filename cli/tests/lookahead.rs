//! The look-ahead pilot from the command line, in virtual time and in real time.

use crate::support::Folder;

#[test]
fn in_virtual_time_the_count_of_rollouts_is_fixed_and_reported() {
    let folder = Folder::new();
    for (flags, count) in [("--seed 1", 256), ("--rollouts 5 --steps 10", 5)] {
        let json = folder.json(&format!("drive --pilot lookahead --goal=4.5,3 {flags}"), 0);
        assert!(json["rollouts"]["least"] == count && json["rollouts"]["most"] == count, "{json}");
    }
    assert!(folder.run("drive --rollouts 5", 2).1.contains("are for --pilot lookahead"));
    assert!(folder.run("drive --pilot lookahead --rollouts 0", 2).1.contains("1..=65536"));
}

#[test]
fn bench_nav_takes_each_baseline() {
    let folder = Folder::new();
    let traces =
        ["host", "nearest", "lookahead", "lookahead-no-rules", "dynamic-window"].map(|pilot| {
            let flags = format!("--pilot {pilot} --count 1 --timeout 3 --trace-dir {pilot}");
            assert_eq!(folder.json(&format!("bench nav {flags}"), 0)["collided"], 0);
            folder.read(&format!("{pilot}/0.csv"))
        });
    assert!(traces.iter().enumerate().all(|(index, trace)| !traces[..index].contains(trace)));
}

#[test]
fn the_benchmark_checks_its_answer_and_times_whole_ticks() {
    let json =
        Folder::new().json("bench lookahead --backend cpu --rollouts 8 --steps 10 --ticks 20", 0);
    let figure = |name: &str| json[name].as_f64().unwrap();
    assert!(figure("ticks") >= 20.0 && figure("reached") == figure("episodes"), "{json}");
    assert!(
        0.0 < figure("tick_ms_p50") && figure("tick_ms_p50") <= figure("tick_ms_p99"),
        "{json}"
    );
}

#[test]
#[cfg(unix)]
fn in_real_time_a_daemon_and_a_drive_say_how_many_rollouts_they_used() {
    let folder = Folder::new();
    let (robot, device) = folder.start("sim --pty --goal=4.5,3");
    let (mut daemon, _) =
        folder.serve(&format!("--arm --pilot lookahead --threads 1 --port {device}"));
    daemon.wait_for_log("robot 1: 256 rollouts on tick");
    assert_eq!(robot.finish().0, 0);

    let (_robot, device) = folder.start("sim --pty --stay");
    let json = folder
        .json(&format!("drive --pilot lookahead --threads 1 --goal=4.5,3 --port {device}"), 0);
    assert!(json["rollouts"]["least"].as_u64() >= Some(8), "{json}");
}
