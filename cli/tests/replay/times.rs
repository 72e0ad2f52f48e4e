//! The order and the times of a log's messages.

use std::process::Command;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::replay::approach::SPEED;
use crate::replay::bag::{Bag, EPOCH_NS, LEVEL, Message};
use crate::replay::{Replayed, assert_near, flaser, holding};

const SECOND_NS: u64 = 1_000_000_000;

/// The approach, with each message changed. It is given its index among those of its topic.
fn changed(change: impl Fn(&mut Message, usize)) -> Bag {
    let (mut bag, mut seen) = (Bag::control(), Vec::new());
    for (index, message) in bag.messages.iter_mut().enumerate() {
        // No two messages have one time, as in a real bag.
        message.time_ns += index as u64;
        change(message, seen.iter().filter(|&&topic| topic == message.topic).count());
        seen.push(message.topic);
    }
    bag
}

#[test]
fn messages_are_replayed_in_time_order_however_they_are_stored() {
    Replayed::of_fixture("by_topic.mcap", "").assert_is_the_approach(0.0);
    let mut bag = changed(|_, _| {});
    let (expected, mut random) = (Replayed::of_bag(&bag, "").rows, ChaCha8Rng::seed_from_u64(8));
    for order in 0..6 {
        match order {
            0 => bag.messages.rotate_left(20),
            1 => bag.messages.reverse(),
            2 => bag.messages.sort_by_key(|message| (message.topic, message.time_ns)),
            _ => bag.messages.shuffle(&mut random),
        }
        for contents in bag.in_each_container() {
            assert_eq!(Replayed::of(contents, "").rows, expected, "{order}");
        }
    }
}

#[test]
fn a_bag_that_is_larger_than_memory_allows_is_sorted_on_disk() {
    let mut bag = Bag::mounted(0.0, LEVEL);
    let times_s = || (0..3000).map(|tenth| 0.1 * f64::from(tenth));
    times_s().for_each(|time_s| _ = bag.scan(time_s, &[9.0 - 0.001 * time_s as f32; 4000]));
    times_s().for_each(|time_s| _ = bag.odometry(time_s, SPEED * time_s, SPEED));
    let folder = holding(bag.mcap("lz4"));
    let replay = |temporary: &str| {
        // The scans take 48 MB, and the limit is in KiB.
        let script = r#"ulimit -d 40000 && exec "$0" replay log --json"#;
        let mut shell = Command::new("sh");
        shell.args(["-c", script, env!("CARGO_BIN_EXE_sidestep")]).current_dir(folder.path());
        shell.env("TMPDIR", folder.path().join(temporary)).output().unwrap()
    };
    let output = replay(".");
    let json: serde_json::Value = serde_json::from_slice(&output.stdout).expect("it has output");
    assert!(json["scans"] == 3000 && json["nearest"]["x"] == 149.95, "{json}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    assert!(String::from_utf8(replay("absent").stderr).unwrap().contains("TMPDIR"));
}

#[test]
fn a_message_at_time_zero_goes_where_its_stamp_says_or_is_left_out() {
    Replayed::of_fixture("sim_time_zero.mcap", "").assert_is_the_approach(0.0);
    let unset: [fn(&Message, usize) -> bool; 4] = [
        |_, index| index == 0,
        |it, index| it.topic == "/scan" && index == 12,
        |it, _| it.topic == "/odom",
        |_, _| true,
    ];
    for (is_unset, zero_ns) in unset.into_iter().zip([1, 0, 0, 0]) {
        let bag = changed(|message, index| {
            message.time_ns = if is_unset(message, index) { zero_ns } else { message.time_ns };
        });
        bag.assert_is_the_approach("", 0.0);
    }
    let mut bag = Bag::control();
    let mut timeless = bag.messages.last().unwrap().clone();
    (timeless.time_ns, timeless.stamp_ns) = (0, 0);
    bag.messages.insert(0, timeless);
    let replayed = Replayed::of_bag(&bag, "");
    replayed.assert_is_the_approach(0.0);
    replayed.assert_warns("it has no time");

    for topic in ["/scan", "/odom"] {
        let early = |it: &mut Message, index| {
            it.time_ns /= if (it.topic, index) == (topic, 0) { 1000 } else { 1 }
        };
        changed(early).assert_is_the_approach("", 0.0);
    }
    let from_zero = changed(|it, _| [it.time_ns, it.stamp_ns] = [it.stamp_ns - EPOCH_NS; 2]);
    from_zero.assert_is_the_approach("", 0.0);
}

#[test]
fn stamps_keep_the_time_when_a_simulator_is_slow_fast_or_paused() {
    Replayed::of_fixture("slow_sim.mcap", "").assert_is_the_approach(0.0);
    let clocks: [fn(u64) -> u64; 5] = [
        |ns| ns * 10,
        |ns| ns * 11 / 10,
        |ns| ns / 5,
        |ns| ns + if ns > SECOND_NS { 60 * SECOND_NS } else { 0 },
        |_| 0,
    ];
    for clock in clocks {
        let bag = changed(|message, _| {
            message.time_ns = EPOCH_NS + clock(message.time_ns - EPOCH_NS);
            message.stamp_ns -= EPOCH_NS - 100 * SECOND_NS;
        });
        bag.assert_is_the_approach("", 0.0);
    }
}

#[test]
fn the_recorder_keeps_the_time_when_stamps_are_unset_stuck_coarse_or_of_other_clocks() {
    let faults: [fn(&mut Message, usize); 6] = [
        |it, _| it.stamp_ns = 0,
        |it, _| it.stamp_ns = EPOCH_NS,
        |it, _| it.stamp_ns -= it.stamp_ns % SECOND_NS,
        |it, index| it.stamp_ns *= u64::from(index != 7),
        |it, index| it.stamp_ns += if index > 9 { 3600 * SECOND_NS } else { 0 },
        |it, _| it.stamp_ns -= if it.topic == "/scan" { EPOCH_NS - SECOND_NS } else { 0 },
    ];
    for fault in faults {
        Replayed::of_bag(&changed(fault), "").assert_is_the_approach(0.0);
    }
}

#[test]
fn two_runs_of_a_simulator_that_was_reset_are_not_mixed() {
    let mut bag = Bag::control();
    bag.messages.extend(bag.messages.clone());
    let replayed = Replayed::of_bag(&bag, "");
    replayed.assert_warns("its clock is set back");
    let (x, t) = (replayed.column("x"), replayed.column("t"));
    assert!(x[..30] == x[30..] && t.is_sorted(), "{x:?} at {t:?}");
    assert_near(t[59], 5.8, 0.11);
}

#[test]
fn a_log_with_no_times_has_no_speeds_until_its_period_is_given() {
    let replayed = Replayed::of_fixture("same_times.log", "");
    replayed.assert_warns("--period");
    assert!(replayed.rows.iter().all(|row| row["odom_v"].is_nan() && row["collision_s"].is_nan()));
    assert_eq!(replayed.rows[7]["x"], 2.1);
    let timed = Replayed::of_fixture("same_times.log", "--period 0.5");
    assert_eq!((timed.rows[7]["t"], timed.warnings.as_str()), (3.5, ""));
    assert_near(timed.rows[7]["odom_v"], 0.6, 1e-4);

    let bag = changed(|message, _| (message.time_ns, message.stamp_ns) = (EPOCH_NS, 0));
    assert!(Replayed::of_bag(&bag, "").rows[29]["odom_v"].is_nan());
    bag.assert_is_the_approach("--period 0.1", 0.0);
}

#[test]
fn a_carmen_log_does_without_a_senders_clock_that_is_stuck_or_begins_at_zero() {
    let line = |tenth: u8| flaser(1e9 + 0.1 * f64::from(tenth), 0.05 * f32::from(tenth), 2.0);
    let sent_at = |tenth, time: &str| {
        let line = line(tenth);
        let (before, logged) = line.split_once(" host").unwrap();
        format!("{} {time} host{logged}", before.rsplit_once(' ').unwrap().0)
    };
    let stuck = Replayed::of((0..20).map(|tenth| sent_at(tenth, "1e+09")).collect::<String>(), "");
    let unset = Replayed::of(sent_at(0, "0") + &(0..20).map(line).collect::<String>(), "");
    for last in [stuck, unset].map(|mut replayed| replayed.rows.pop().unwrap()) {
        assert_near(last["t"], 1.9, 1e-3);
        assert_near(last["odom_v"], 0.5, 1e-3);
    }
}
