//! Other people's logs, from the folder that `SIDESTEP_DATA` names.

use std::ops::ControlFlow;
use std::path::PathBuf;

use serde_json::{Map, Value};
use sidestep_data::{Entry, Log, LogOptions};
use sidestep_formats::read_robot;

use crate::replay::{Replayed, assert_near};
use crate::support::Folder;

fn data(name: &str) -> PathBuf {
    let folder = std::env::var_os("SIDESTEP_DATA");
    PathBuf::from(folder.expect("SIDESTEP_DATA names the folder of public data")).join(name)
}

fn replay(folder: &Folder, name: &str) -> Replayed {
    std::os::unix::fs::symlink(data(name).canonicalize().unwrap(), folder.path().join("log"))
        .unwrap();
    Replayed::new(folder, "log")
}

/// Checks one topic of a log against what other readers made of it.
fn check(name: &str, topic: Option<&str>, expected: &Value) {
    let options =
        LogOptions { topics: Vec::from_iter(topic.map(Into::into)), ..LogOptions::default() };
    let log = Log::open(&data(name), &read_robot("jackal".as_ref()).unwrap(), &options).unwrap();
    let (mut scans, mut readings, mut sum, mut last_s) = (0, 0, 0.0, 0.0);
    let tally = log.read(|time_s, entry| {
        let logged = match &entry {
            Entry::Scan { logged, .. } => logged,
            Entry::Echo { logged, .. } => std::slice::from_ref(logged),
            _ => return ControlFlow::Continue(()),
        };
        (scans, readings, last_s) = (scans + 1, readings + logged.len(), time_s);
        sum += logged.iter().filter(|it| it.is_finite()).map(|&it| f64::from(it)).sum::<f64>();
        ControlFlow::Continue(())
    });
    let tally = tally.unwrap();
    assert_eq!((tally.unreadable, tally.is_truncated), (0, false), "{name}");
    assert_eq!(*expected.get("scans").unwrap_or(&expected["count"]), scans, "{name}");
    assert_eq!(expected["readings"], readings, "{name}");
    // Sums were rounded to hundredths, and text was read in double precision.
    let expected_sum = expected["sum_finite"].as_f64().unwrap();
    assert!((sum - expected_sum).abs() <= 0.006 + 6e-8 * sum, "{name}: {sum}");
    assert_eq!(tally.backsteps, expected["ipc_backsteps"].as_u64().unwrap_or(0), "{name}");
    if let Some(span_s) = expected["log_span_s"].as_f64().or(expected["ipc_span_s"].as_f64()) {
        assert!((last_s - span_s).abs() < 0.006, "{name}: {last_s}");
    }
}

#[test]
#[ignore = "needs public data"]
fn every_public_log_replays_with_the_counts_and_sums_of_other_readers() {
    let facts = std::fs::read_to_string(data("logs-and-maps.json")).unwrap();
    let mut facts: Map<String, Value> = serde_json::from_str(&facts).unwrap();
    facts.retain(|name, _| name.starts_with("logs/"));
    assert_eq!(facts.len(), 13);
    for (name, facts) in &facts {
        let topics = facts.as_object().unwrap().iter().filter(|(key, _)| key.starts_with('/'));
        let mut topics: Vec<_> =
            topics.map(|(topic, facts)| (Some(topic.as_str()), facts)).collect();
        if topics.is_empty() {
            topics.push((None, facts));
        }
        topics.iter().for_each(|&(topic, expected)| check(name, topic, expected));

        let (replayed, first) = (replay(&Folder::new(), name), topics[0].1);
        assert_eq!(
            replayed.json["scans"],
            *first.get("scans").unwrap_or(&first["count"]),
            "{name}"
        );
        assert!(replayed.rows.iter().all(|row| (row["v"] + row["w"]).is_finite()), "{name}");
    }
}

#[test]
#[ignore = "needs public data"]
fn the_neatos_lidar_is_the_right_way_round_and_its_containers_agree() {
    let names = [
        "ros2_sqlite/neato_obstacle-avoider",
        "mcap/neato_converted",
        "mcap/neato_converted_zstd/neato_converted_zstd.mcap",
        "ros1/neato_converted.bag",
    ];
    let tables = names.map(|name| {
        let folder = Folder::new();
        let json = replay(&folder, &format!("logs/{name}")).json;
        let nearest = |field: &str| json["nearest"][field].as_f64().unwrap() as f32;
        assert_near(nearest("nearest_m"), 0.323, 1e-4);
        assert_near(nearest("t"), 17.3, 0.05);
        // It is beam 112, which in the lidar's own frame points 68° to the right.
        assert_near(nearest("nearest_rad").to_degrees(), 112.0, 0.01);
        assert_eq!(json["dropouts"], 8);
        folder.read("out.csv")
    });
    assert!(tables.iter().all(|table| *table == tables[0]));
}
