//! What real drivers and recorders do to scans and logs.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI};
use std::ops::ControlFlow;

use sidestep_data::{Entry, Log, LogOptions};
use sidestep_formats::read_robot;
use sidestep_protocol::Range;

use crate::replay::bag::{Bag, LEVEL, all_round, wall};
use crate::replay::{Replayed, assert_near, flaser, holding};

const CLEAR: f32 = f32::INFINITY;

/// Every range of a log, in order.
fn ranges(contents: impl AsRef<[u8]>, no_return_m: Option<f32>) -> Vec<Range> {
    let (folder, mut ranges) = (holding(contents), Vec::new());
    let options = LogOptions { no_return_m, ..LogOptions::default() };
    let robot = read_robot("jackal".as_ref()).unwrap();
    let log = Log::open(&folder.path().join("log"), &robot, &options).unwrap();
    let note = |_, entry: Entry| {
        match entry {
            Entry::Scan { scan, .. } => ranges.extend(scan.ranges),
            Entry::Echo { range, .. } => ranges.push(range),
            _ => {}
        }
        ControlFlow::Continue(())
    };
    log.read(note).unwrap();
    ranges
}

/// A post half a metre away, at this bearing of the sensor's own.
fn post(bearing_rad: f32) -> Vec<f32> {
    all_round(|beam_rad| if (beam_rad - bearing_rad).abs() < 1e-3 { 0.5 } else { CLEAR })
}

#[test]
fn nan_zero_and_the_infinities_are_never_an_obstacle_at_no_distance() {
    use Range::*;
    let logged = [f32::NAN, 0.0, CLEAR, -CLEAR, -1.0, 0.04, 0.05, 9.9, 10.0];
    assert_eq!(
        ranges(Bag::default().scan(0.0, &logged).mcap(""), None),
        [
            Unknown,
            Unknown,
            NoReturn,
            TooClose,
            Unknown,
            Unknown,
            Distance(0.05),
            Distance(9.9),
            NoReturn
        ]
    );
}

#[test]
fn a_driver_that_writes_zero_for_no_return_is_told_the_setting() {
    let mut bag = Bag::default();
    bag.scan(0.0, &[0.0, 0.0, 2.0]);
    Replayed::of_bag(&bag, "").assert_warns("--no-return 0");
    assert!(!Replayed::of_bag(&bag, "--no-return 0").warnings.contains("--no-return"));
    assert_eq!(
        ranges(bag.mcap(""), Some(0.0)),
        [Range::NoReturn, Range::NoReturn, Range::Distance(2.0)]
    );
}

#[test]
fn a_driver_that_writes_nan_for_no_return_is_told_the_setting() {
    let mut bag = Bag::default();
    bag.scan(0.0, &[f32::NAN, 2.0]);
    Replayed::of_bag(&bag, "").assert_warns("--no-return NaN");
    assert_eq!(ranges(bag.mcap(""), Some(f32::NAN)), [Range::NoReturn, Range::Distance(2.0)]);
}

#[test]
fn carmens_81_83_is_no_return() {
    let ranges = ranges(flaser(0.0, 0.0, 2.0), None);
    assert_eq!(ranges.iter().filter(|&&range| range == Range::NoReturn).count(), 180);
    assert_eq!(ranges[135], Range::Distance(2.0));
}

/// A robot that is told to go on, while a wall just ahead of it turns into `later`.
fn after_a_wall(later: &[f32]) -> Replayed {
    let mut bag = Bag::mounted(0.0, LEVEL);
    bag.command(0.0, 0.5).odometry(0.0, 0.0, 0.0).scan(0.0, &wall(0.26));
    for time_s in [0.1, 0.2, 0.3, 0.4, 0.5] {
        bag.odometry(time_s, 0.0, 0.0).scan(time_s, later);
    }
    Replayed::of_bag(&bag, "")
}

#[test]
fn the_guard_remembers_an_obstacle_that_vanishes() {
    let vanished = all_round(|bearing| if bearing.cos() > 0.0 { f32::NAN } else { 4.0 });
    assert_eq!(after_a_wall(&vanished).rows[5]["cut"], 1.0);
    assert_eq!(after_a_wall(&[4.0; 360]).rows[5]["cut"], 0.0);
}

#[test]
fn an_empty_scan_erases_nothing_and_is_no_dead_sensor() {
    let replayed = after_a_wall(&[CLEAR; 360]);
    assert_eq!((replayed.rows[5]["cut"], &replayed.json["dropouts"]), (1.0, &5.into()));

    let mut bag = Bag::mounted(0.0, LEVEL);
    bag.command(0.0, 0.5).odometry(0.0, 0.0, 0.5).scan(0.0, &wall(8.0));
    for time_s in (1..30).map(|tenth| 0.1 * f64::from(tenth)) {
        bag.odometry(time_s, 0.5 * time_s, 0.5).scan(time_s, &[CLEAR; 360]);
    }
    let json = Replayed::of_bag(&bag, "").json;
    assert!(json["cut_scans"] == 0 && json["stops"].as_array().unwrap().is_empty(), "{json}");
}

#[test]
fn a_cut_has_its_cause_and_its_place() {
    let replayed = after_a_wall(&wall(0.26));
    let (row, cut) = (&replayed.rows[5], &replayed.json["cuts"][0]);
    assert!(row["cut_cause"] == 1.0 && cut["cut_cause"] == "lidar", "{cut}");
    assert_near(row["cut_x"], 0.26, 0.03);
    assert_eq!(replayed.json["cut_causes"]["lidar"], replayed.json["cut_scans"]);
    assert_eq!(after_a_wall(&[4.0; 360]).rows[5]["cut_cause"], 0.0);
}

#[test]
fn scans_far_apart_slow_the_robot_but_do_not_stop_it() {
    let replay = |period_s: f64| {
        let mut bag = Bag::mounted(0.0, LEVEL);
        bag.command(0.0, 1.0);
        for time_s in (0..).map(|scan| f64::from(scan) * period_s).take_while(|&it| it < 2.4) {
            bag.odometry(time_s, time_s, 1.0).scan(time_s, &wall(3.2 - time_s as f32));
        }
        Replayed::of_bag(&bag, "").json
    };
    let (quick, slow) = (replay(0.1), replay(0.771));
    assert_eq!(quick["cut_scans"], 0);
    assert!(slow["cut_scans"].as_u64() > Some(0), "{slow}");
    assert_eq!(slow["stops"].as_array().unwrap().len(), 0);
    assert_eq!(replay(1.2)["stops"][0]["cause"], "the sensor fell silent");
}

#[test]
fn a_range_reading_equal_to_its_maximum_is_no_return() {
    let bag = Bag::default().echo("/front", 0.0, 2.0).echo("/front", 0.1, 1.99).mcap("");
    assert_eq!(ranges(bag, None), [Range::NoReturn, Range::Distance(1.99)]);
}

#[test]
fn a_negative_increment_counts_clockwise_and_wraps() {
    let mut bag = Bag::mounted(0.0, LEVEL);
    bag.fan("/scan", 0.0, [-FRAC_PI_2, -FRAC_PI_4], &[3.0, 3.0, 3.0, 3.0, 3.0, 0.5]);
    let row = &Replayed::of_bag(&bag, "").rows[0];
    assert_near(row["nearest_rad"], FRAC_PI_4, 1e-4);
    assert!(row["deviation_rad"] < 0.0);
}

#[test]
fn left_stays_left_for_a_lidar_that_is_backwards_or_upside_down() {
    let replay = |rotation, bearing_rad| {
        Replayed::of_bag(Bag::mounted(0.1, rotation).scan(0.0, &post(bearing_rad)), "")
    };
    let level = replay(LEVEL, FRAC_PI_4);
    let [backwards, upside_down, both] =
        [[0.0, 0.0, 1.0, 0.0], [1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0]];
    for (rotation, half_turns) in [(backwards, 1.25), (upside_down, 1.75), (both, 0.75)] {
        let replayed = replay(rotation, half_turns * PI);
        assert_eq!(replayed.warnings, "");
        assert_near(replayed.rows[0]["nearest_rad"], FRAC_PI_4, 1e-3);
        for column in ["gap_m", "deviation_rad", "w"] {
            assert_near(replayed.rows[0][column], level.rows[0][column], 1e-3);
        }
    }
    assert!(level.rows[0]["deviation_rad"] < 0.0);
}

#[test]
fn each_scan_has_its_own_geometry_and_empty_ones_are_counted() {
    let mut bag = Bag::mounted(0.0, LEVEL);
    for (time_s, beams) in [(0.0, 0), (0.1, 200), (0.2, 459), (0.3, 0), (0.4, 461)] {
        let ranges: Vec<f32> =
            (0..beams).map(|beam| if beam == beams / 4 { 1.0 } else { 5.0 }).collect();
        bag.scan(time_s, &ranges);
    }
    let replayed = Replayed::of_bag(&bag, "");
    assert_eq!((&replayed.json["scans"], &replayed.json["skipped"]), (&5.into(), &2.into()));
    for row in [1, 2, 4] {
        assert_near(replayed.rows[row]["nearest_rad"], FRAC_PI_2, 0.02);
    }
}

#[test]
fn time_that_steps_backwards_loses_no_scan_and_is_said_once() {
    let times_s = [0.0, 0.9, 0.1, 1.0, 0.5, 1.25];
    let replayed = Replayed::of(times_s.map(|time_s| flaser(50.0 + time_s, 0.0, 2.0)).concat(), "");
    assert_eq!(replayed.column("t"), times_s.map(|time_s| time_s as f32));
    assert_eq!(replayed.json["duration_s"], 1.25);
    replayed.assert_warns("backwards 2 times");
}

#[test]
fn a_recording_that_is_cut_gives_its_intact_part_and_says_where_it_ends() {
    let bag = Bag::near_miss();
    let carmen: String = (0..28).map(|tenth| flaser(0.1 * f64::from(tenth), 0.0, 2.0)).collect();
    let table = "1.25,2.25,3.25,4.25,5.25,6.25,7.25\n".repeat(28);
    for (whole, place) in [
        (bag.mcap(""), "the record at byte 29: it is cut short"),
        (bag.ros1("none"), "the record at byte 51: it is cut short"),
        (bag.sqlite(""), "after message"),
        (carmen.into(), "line 19: it is cut short"),
        (table.into(), "line 19: it has"),
    ] {
        let (all, part) =
            (Replayed::of(&whole, ""), Replayed::of(&whole[..whole.len() * 2 / 3], ""));
        assert_eq!(
            (&all.json["truncated"], &part.json["truncated"]),
            (&false.into(), &true.into())
        );
        assert!((14..=18).contains(&part.rows.len()), "{place}: {}", part.rows.len());
        assert_eq!(part.column("v"), all.column("v")[..part.rows.len()]);
        part.assert_warns(place);
    }
}

#[test]
fn the_uci_tables_thirteenth_sonar_points_ahead_and_it_runs_at_nine_hertz() {
    let row = |near| {
        let cells = (1..=24).map(|sonar| if sonar == near { "0.600," } else { "5.000," });
        cells.chain(["Move-Forward\n"]).collect::<String>()
    };
    let replayed = Replayed::of([13, 19, 10].map(row).concat(), "");
    for (index, degrees) in [0_f32, 90.0, -45.0].into_iter().enumerate() {
        assert_near(replayed.rows[index]["nearest_rad"], degrees.to_radians(), 1e-4);
        assert_near(replayed.rows[index]["t"], index as f32 / 9.0, 1e-4);
    }
    assert_eq!(replayed.warnings, "");
}
