//! Containers, topics, and files that are damaged.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4};
use std::ops::ControlFlow;
use std::process::Command;

use serde_json::json;
use sidestep_data::{Log, LogOptions};
use sidestep_formats::read_robot;

use crate::replay::bag::{Bag, LEVEL, mcap_record, packed, ros1_record, wall};
use crate::replay::{Replayed, assert_near, assert_refused, flaser, holding};
use crate::support::Folder;

fn rows_of(folder: &Folder, log: &str) -> String {
    assert_eq!(Replayed::new(folder, log).warnings, "");
    folder.read("out.csv")
}

#[test]
fn every_container_and_compression_gives_the_same_rows() {
    let bag = Bag::near_miss();
    let expected = rows_of(&holding(bag.mcap("")), "log");
    let mcap = ["zstd", "lz4"].map(|compression| bag.mcap(compression));
    let ros1 = ["none", "bz2", "lz4"].map(|compression| bag.ros1(compression));
    let sqlite = ["", "zstd"].map(|compression| bag.sqlite(compression));
    let whole = [packed("zstd", &sqlite[0]), packed("bz2", &ros1[0])];
    for contents in [&mcap[..], &ros1, &sqlite, &whole].concat() {
        assert_eq!(rows_of(&holding(contents), "log"), expected);
    }
}

#[test]
fn topics_are_found_or_else_listed() {
    let mut bag = Bag::mounted(0.0, LEVEL);
    bag.stamped_command("/base/cmd_vel", 0.0, 0.25).stamped_command("/measured", 0.0, 0.5);
    bag.fan("/front", 0.0, [0.0, 0.1], &[1.0; 3]).echo("/sonar", 0.0, 1.0);
    let alone = Replayed::of_bag(&bag, "");
    assert_eq!(alone.json["topics"], json!(["/front", "/base/cmd_vel"]));
    assert_eq!(alone.rows[0]["log_w"], 0.25);

    bag.fan("/rear", 0.0, [0.0, 0.1], &[2.0; 3]);
    assert_refused(bag.mcap(""), "", "--topic: `/front`, `/rear`");
    assert_refused(
        bag.mcap(""),
        "--topic /side",
        "no topic `/side` that can be used, but has `/front`",
    );
    let both = Replayed::of_bag(&bag, "--topic /front,/sonar");
    assert_eq!(both.json["topics"], json!(["/front", "/sonar", "/base/cmd_vel"]));
    let chosen = Replayed::of_bag(&bag, "--topic rear,measured");
    assert_eq!((chosen.rows[0]["nearest_m"], chosen.rows[0]["log_w"]), (2.0, 0.5));
    assert_eq!(Replayed::of_bag(bag.scan(0.0, &[3.0; 3]), "").rows[0]["nearest_m"], 3.0);
    assert_refused(Bag::default().command(0.0, 1.0).mcap(""), "", "it has no scans");
}

#[test]
fn with_no_transform_the_mount_is_the_robot_files() {
    let replayed = Replayed::of_bag(Bag::default().scan(0.0, &wall(1.0)), "");
    replayed.assert_warns("taken from the robot file");
    assert_near(replayed.rows[0]["gap_m"], 1.0 + 0.055 - 0.229, 1e-4);
    assert_refused(Bag::mounted(0.9, LEVEL).scan(0.0, &wall(1.0)).mcap(""), "", "--robot");
}

#[test]
fn range_topics_are_joined_into_rounds() {
    let mut bag = Bag::default();
    bag.echo("/left", 0.0, 0.5).echo("/right", 0.05, 0.9);
    bag.echo("/left", 0.1, 0.8).echo("/left", 0.2, 2.0).echo("/right", 0.25, 0.3);
    let guessed = Replayed::of_bag(&bag, "");
    guessed.assert_warns("`/left` faces 30°, `/right` faces -30°");
    assert_eq!(guessed.column("nearest_m"), [0.5, 0.8, 0.3]);
    assert_eq!(guessed.column("t"), [0.05, 0.1, 0.25]);

    bag.transform("base_link", "left", [0.0, 0.21, 0.0], [0.0, 0.0, 1.0, 1.0]);
    let placed = Replayed::of_bag(&bag, "--topic left");
    assert_near(placed.rows[0]["nearest_rad"], FRAC_PI_2, 1e-4);
    assert_eq!(placed.warnings, "");
}

#[test]
fn robotlaser_lines_carry_their_geometry_and_mount() {
    let line = "ROBOTLASER1 0 -0.5 1.0 0.5 8.0 0.01 1 3 8.0 1.0 9.0 2 77 78 \
        5 3.2 1.5708 5 3 1.5708 0 0 0 0 0 100.5 host 0.5\n";
    let row = &Replayed::of(line, "").rows[0];
    assert_eq!([row["nearest_m"], row["x"], row["y"]], [1.0, 5.0, 3.0]);
    assert_near(row["gap_m"], 1.0 + 0.2 - 0.229, 1e-4);
}

#[test]
fn a_carmen_logs_speed_is_worked_out_from_its_poses() {
    let line =
        |tenth| flaser(0.1 * f64::from(tenth), 0.05 * tenth as f32, 3.0 - 0.01 * tenth as f32);
    let replayed = Replayed::of((0..20).map(line).collect::<String>(), "");
    assert_near(replayed.rows[19]["odom_v"], 0.5, 1e-3);
    assert_near(replayed.rows[19]["nearest_rad"], FRAC_PI_4, 1e-4);
}

#[test]
fn a_message_that_cannot_be_read_is_skipped_and_named() {
    let carmen = [flaser(0.0, 0.0, 2.0), flaser(0.1, 0.0, 2.0).replace("2.00", "2.O0")];
    let bag = Bag::default().scan(0.0, &[1.0]).boastful_scan(0.5).scan(1.0, &[1.0]).mcap("");
    for (contents, words) in [
        ((carmen.concat() + &carmen[0]).into(), "line 2: expected a number, but found `2.O0`"),
        ("1,2\n1,x\n1,2\n".into(), "line 2: expected a range, but found `x`"),
        (bag, "`/scan` at 1700000000.500: it is shorter than its fields"),
    ] {
        let replayed = Replayed::of(contents, "");
        assert_eq!((replayed.rows.len(), &replayed.json["skipped"]), (2, &1.into()));
        replayed.assert_warns(words);
    }
}

#[test]
fn a_chunk_that_fails_its_checksum_is_left_out_and_the_next_is_read() {
    let [mut damaged, intact] = Bag::near_miss().split(23).map(|part| part.mcap(""));
    let wall = damaged.windows(4).rposition(|bytes| bytes == f32::INFINITY.to_le_bytes()).unwrap();
    damaged[wall] ^= 1;
    assert_refused(&damaged, "", "the chunk at byte 29: it fails its checksum");
    // The first loses its 50 bytes of footer, and the second its header.
    let replayed = Replayed::of([&damaged[..damaged.len() - 50], &intact[29..]].concat(), "");
    replayed.assert_warns("fails its checksum");
    assert_eq!((replayed.rows.len(), replayed.rows[0]["x"]), (18, 1.0));
}

#[test]
fn a_bag_that_is_cut_at_any_byte_never_gives_fewer_scans_than_a_shorter_one() {
    let mut bag = Bag::default();
    bag.scan(0.0, &[1.0; 4]).scan(0.1, &[2.0; 4]).scan(0.2, &[3.0; 4]);
    let (folder, robot) = (Folder::new(), read_robot("jackal".as_ref()).unwrap());
    let path = folder.path().join("log");
    for (whole, unread) in [(bag.mcap(""), 8), (bag.ros1("none"), 0)] {
        let mut most = 0;
        for length in 0..=whole.len() {
            std::fs::write(&path, &whole[..length]).unwrap();
            let mut scans = 0;
            if let Ok(log) = Log::open(&path, &robot, &LogOptions::default()) {
                let tally = log.read(|_, _| {
                    scans += 1;
                    ControlFlow::Continue(())
                });
                assert_eq!(tally.unwrap().is_truncated, length < whole.len() - unread);
            }
            assert!(scans >= most);
            most = scans;
        }
        assert_eq!(most, 3);
    }
}

#[test]
fn a_header_that_claims_a_huge_size_allocates_nothing() {
    let (huge, mcap, ros1) = ([0xff; 4], &b"\x89MCAP0\r\n"[..], &b"#ROSBAG V2.0\n"[..]);
    let chunk = [&[0; 16][..], &[0x7f; 8], &[0; 4], b"\x04\0\0\0zstd", &[0x7f; 8]];
    let mut connection = ros1_record(&[("op", &[7])], b"");
    connection.splice(connection.len() - 4.., huge);
    for contents in [
        [mcap, &[0x09], &[0x7f; 8]].concat(),
        [mcap, &mcap_record(3, &[&[1, 0], &huge])].concat(),
        [mcap, &mcap_record(6, &chunk)].concat(),
        [ros1, &huge].concat(),
        [ros1, &connection].concat(),
        Bag::default().boastful_scan(0.0).sqlite(""),
        b"FLASER 4000000000 1.0 2.0\n".into(),
    ] {
        // The limit is on memory that is only reserved, too. It is in KiB.
        let script = r#"ulimit -d 100000 && exec "$0" replay log"#;
        let (folder, mut shell) = (holding(contents), Command::new("sh"));
        shell.args(["-c", script, env!("CARGO_BIN_EXE_sidestep")]).current_dir(folder.path());
        let output = shell.output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{output:?}");
        assert!(output.stderr.starts_with(b"error: log: "), "{output:?}");
    }
}

#[test]
fn with_no_topic_of_odometry_the_sensors_robot_follows_tf() {
    let mut bag = Bag::mounted(0.0, LEVEL);
    bag.transform("base_footprint", "base_link", [0.0, 0.0, 0.1], LEVEL);
    for time_s in [0.0, 0.5, 1.0] {
        bag.moved(time_s, ["odom", "base_footprint"], 4.0 + 0.5 * time_s);
        bag.moved(time_s, ["map", "odom"], 70.0).moved(time_s, ["b/odom", "b/base_link"], 9.0);
        bag.scan(time_s, &[2.0; 360]);
    }
    let replayed = Replayed::of_bag(&bag, "");
    assert_eq!(replayed.json["topics"], json!(["/scan", "/tf"]));
    assert_eq!(replayed.column("x"), [4.0, 4.25, 4.5]);
    assert_near(replayed.rows[2]["odom_v"], 0.5, 1e-4);

    bag.odometry(1.5, 1.0, 0.0).scan(1.5, &[2.0; 360]);
    assert_eq!(Replayed::of_bag(&bag, "").column("x"), [0.0, 0.0, 0.0, 1.0]);
}

#[test]
fn a_bag_of_an_old_version_is_refused_for_that() {
    assert_refused("#ROSRECORD V1.2\n", "", "a ROS bag of version 1.2");
    assert_refused("#ROSBAG V1.3\n", "", "a ROS bag of version 1.3");
}
