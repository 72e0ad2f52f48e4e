//! `sidestep bench fleet`. A busy machine decides its timings, so only its counts are checked.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::{Folder, eventually};

#[test]
fn every_reading_of_a_small_fleet_is_accounted_for() {
    let folder = Folder::new();
    let (status, output) = folder.spawn("bench fleet --robots 3 --seconds 2 --json").finish();
    assert!(status == 0 || status == 1, "{status}");
    let json: Value = serde_json::from_str(&output).unwrap();
    let number = |name: &str| json[name].as_f64().unwrap_or_else(|| panic!("no {name}: {json}"));

    assert!(json["backend"] == "cpu" && json["robots"] == 3 && json["seconds"] == 2, "{json}");
    let readings = number("readings");
    assert!(readings > 0.0 && readings <= 120.0 && number("readings_due") >= 120.0, "{json}");
    assert!(number("host_ticks") <= readings && number("warm_up_ticks") > 0.0, "{json}");
    assert!(number("missing") <= number("late") && number("rate_hz") <= 20.0, "{json}");
    assert!((number("late_share") - number("late") / readings).abs() < 1e-9, "{json}");
    assert!(status == 1 || number("late") == 0.0, "{json}");
    assert!(["latency_ms_p50", "latency_ms_p99", "latency_ms_max"].map(number).is_sorted());
    if cfg!(target_os = "linux") {
        assert!(number("rss_start_kib") > 0.0 && number("rss_end_kib") > 0.0, "{json}");
        assert!(number("daemon_cpu_share") >= 0.0, "{json}");
    }
}

#[test]
fn the_daemon_does_not_outlive_a_benchmark_that_is_killed() {
    let mut bench = Command::new(env!("CARGO_BIN_EXE_sidestep"))
        .args(["bench", "fleet", "--robots", "1"])
        .env("RUST_LOG", "info")
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut log = BufReader::new(bench.stderr.take().unwrap()).lines();
    let has_begun = log.any(|line| line.unwrap().contains("measuring"));
    bench.kill().and_then(|()| bench.wait()).unwrap();
    assert!(has_begun);
    // The daemon writes to the same log, which ends only when it does.
    let reader = std::thread::spawn(move || log.count());
    eventually(|| reader.is_finished().then_some(()));
}

#[test]
fn a_pilot_that_gets_no_commands_is_refused() {
    assert!(Folder::new().run("bench fleet --pilot onboard", 2).1.contains("nothing to time"));
}
