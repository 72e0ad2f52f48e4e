//! Tables of ranges: their columns, their units, and topics that were saved as tables.

use std::f32::consts::{FRAC_PI_2, PI};
use std::ops::ControlFlow;

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_data::{Entry, Log, LogOptions};
use sidestep_formats::read_robot;

use crate::replay::{Replayed, assert_near, assert_refused, fixture, holding};

const SONARS: &str = "--robot three-sonar";
/// Which way that robot's left sonar faces.
const LEFT_RAD: f32 = 35.0 * PI / 180.0;

impl Replayed {
    #[track_caller]
    fn assert_nearest(&self, metres: f32, bearing_rad: f32) {
        for row in &self.rows {
            assert_near(row["nearest_m"], metres, 1e-4);
            assert_near(row["nearest_rad"], bearing_rad, 1e-3);
        }
        assert_eq!(self.json["skipped"], 0);
    }
}

#[test]
fn a_tables_times_and_ranges_are_found_by_its_header() {
    for table in [
        "t,r1,r2,r3,speed\n10,1.5,0.5,inf,0.1\n10.5,,nan,0.75,0.1\n",
        "Hall run\r\n\r\nTime (ms);Right;Front;Left\r\n0;1,5;0,5;9\r\n500;;;\"0,75\"\r\n",
        "# time a b c\n3 1.5  0.5 9\n3.5 9 9 0.75",
    ] {
        let replayed = Replayed::of(table, "--robot three-sonar");
        assert_eq!(replayed.column("nearest_m"), [0.5, 0.75]);
        assert_eq!((replayed.column("t"), replayed.warnings.as_str()), (vec![0.0, 0.5], ""));
    }
    let rows = |table| Replayed::of(table, "--robot three-sonar").column("nearest_rad");
    assert_eq!(rows("r10,r8,r9\n1,2,3\n"), rows("2,3,1\n"));
    assert_eq!(rows("at-45,at0,at45\n1,2,3\n"), rows("1,2,3\n"));
    assert_eq!(rows("1,n/a,3\n1,2,3\n"), rows("1,2,3\n"));
    Replayed::of("1,2,3,4\n", "").assert_warns("full circle");
    assert_refused("Dear reader,\nthis is no log.\n", "", "it is not an MCAP file");
}

#[test]
fn a_damaged_cell_in_a_tables_first_row_does_not_turn_the_other_rows_beams() {
    for first in ["n/a,2,3,4", "2,3,4,#DIV/0!"] {
        let replayed = Replayed::of(format!("{first}\n2,3,4,1\n2,3,4,1\n"), "");
        replayed.assert_warns("line 1: expected a range");
        assert_eq!(replayed.rows.len(), 2);
        assert_near(replayed.rows[0]["nearest_rad"], FRAC_PI_2, 1e-4);
    }
}

#[test]
fn columns_that_are_named_for_sides_go_to_the_sonars_on_those_sides() {
    Replayed::of_fixture("left-front-right.csv", SONARS).assert_nearest(0.3, LEFT_RAD);
    for table in [
        "front,right,left\n2,3,0.3\n",
        "time,left,front,right\ns,cm,cm,cm\n0,30,200,300\n",
        "t,L,C,R\n0,0.3,2,3\n",
        "distLeft,distCenter,distRight,left_wheel,right_wheel\n0.3,2,3,0.1,0.1\n",
        "s1_front_left,s2_front,s3_front_right\n0.3,2,3\n",
        "35,0,-35\n0.3,2,3\n",
        "deg_35,deg_0,deg_-35\n0.3,2,3\n",
    ] {
        Replayed::of(table, SONARS).assert_nearest(0.3, LEFT_RAD);
    }
    Replayed::of("left,front,right,rear\n0.3,2,3,4\n", "").assert_nearest(0.3, FRAC_PI_2);

    let doubtful = "left_a,left_z,right_a\n0.3,2,3\n";
    assert_refused(doubtful, SONARS, "--range-columns");
    assert_refused("left,rear,right\n0.3,2,3\n", SONARS, "--range-columns");
    for columns in ["right_a,left_z,left_a", "3-1"] {
        Replayed::of(doubtful, &format!("{SONARS} --range-columns {columns}"))
            .assert_nearest(0.3, LEFT_RAD);
    }
    assert_refused(doubtful, "--range-columns 4", "no column `4`");
}

#[test]
fn the_unit_of_time_is_named_or_evident_or_else_asked_for() {
    assert_eq!(Replayed::of_fixture("epoch-ms.csv", SONARS).column("t"), [0.0, 0.15, 0.3]);
    let table = |name: &str, times: [&str; 3]| {
        format!("{name},r0,r1,r2\n") + &times.map(|time| format!("{time},0.3,2,3\n")).concat()
    };
    for (name, times) in [
        ("stamp", ["1700000000000000", "1700000000150000", "1700000000300000"]),
        ("time", ["1700000000000000000", "1700000000150000000", "1700000000300000000"]),
        ("time", ["5000", "5150", "5300"]),
        ("Elapsed [us]", ["0", "150000", "300000"]),
        ("when", ["1/3/2026 11:59:59.85 PM", "2/3/2026 12:00:00 AM", "2/3/2026 12:00:00.15 AM"]),
        ("time", ["46082.5", "46082.50000173611", "46082.50000347222"]),
        ("sec,nanosec", ["7,900000000", "8,50000000", "8,200000000"]),
        ("when", ["2026-03-01T23:59:59.85Z", "2026-03-02T00:00:00Z", "2026-03-02T00:00:00.15Z"]),
        (
            "date,time",
            ["2026-03-01,10:00:00.00", "2026-03-01,10:00:00.15", "2026-03-01,10:00:00.30"],
        ),
    ] {
        assert_eq!(
            Replayed::of(table(name, times), SONARS).column("t"),
            [0.0, 0.15, 0.3],
            "{name}"
        );
    }
    let doubtful = table("time", ["0", "10", "20"]);
    assert_refused(&doubtful, SONARS, "--time-unit");
    assert_eq!(
        Replayed::of(doubtful, &format!("{SONARS} --time-unit ms")).column("t"),
        [0.0, 0.01, 0.02]
    );
}

#[test]
fn ranges_that_can_hardly_be_metres_need_a_unit() {
    let millimetres = std::fs::read(fixture("time_and_mm.txt")).unwrap();
    assert_refused(&millimetres, "", "--range-unit");
    let settled = Replayed::of(millimetres, "--range-unit mm");
    assert_eq!((settled.column("nearest_m"), settled.rows[4]["t"]), (vec![0.5; 5], 0.4));
    let glitch = "0.5,200.5,30.25\n".to_owned() + &"300.5,200.5,130.25\n".repeat(9);
    for table in ["left,front,right\n30,200,300\n", "300.5,200.5,30.25\n", &glitch] {
        assert_refused(table, SONARS, "--range-unit");
    }
    for table in
        ["left (cm),front (cm),right (cm)\n30,200,300\n", "r0_mm,r1_mm,r2_mm\n3000,2000,300\n"]
    {
        Replayed::of(table, SONARS).assert_nearest(0.3, LEFT_RAD);
    }
    assert_refused("left_mm;front_mm\n350;2.500\n", "", "may mark thousands");
    assert_refused(
        "t,left_mm,front_mm\n0,\"1,350\",\"2,500\"\n0,\"1,350\",350\n",
        "",
        "found `1,350`",
    );
    Replayed::of("81.83,81.83,2.5\n", SONARS).assert_nearest(2.5, LEFT_RAD);
}

#[test]
fn with_no_header_a_first_column_that_rises_is_the_time_or_is_asked_about() {
    let table = "1.5,3,2,0.3\n1.75,3,2,0.3\n2,3,2,0.3\n";
    assert_eq!(Replayed::of(table, SONARS).column("t"), [0.0, 0.25, 0.5]);
    assert_refused(table, "", "--time-column");
    assert_eq!(Replayed::of(table, "--time-column 1").column("t"), [0.0, 0.25, 0.5]);
    Replayed::of(table, "--time-column none").assert_nearest(0.3, FRAC_PI_2);
    Replayed::of("1,3,2,0.3\n1.1,3,2,0.3\n4,3,2,0.3\n", "").assert_nearest(0.3, FRAC_PI_2);
    Replayed::of("1,3,2,0.3\n2,3,2,0.3\n3,3,2,0.3\n", SONARS).assert_nearest(0.3, LEFT_RAD);
}

#[test]
fn a_scan_that_was_saved_as_a_table_keeps_its_angles_its_reach_and_its_stamps() {
    for name in ["rostopic_p.csv", "ros2_echo.csv"] {
        let replayed = Replayed::of_fixture(name, "");
        replayed.assert_nearest(0.5, 0.0);
        assert_eq!(replayed.column("t")[..3], [0.0, 0.2, 0.4]);
    }
    // The first range is under the least, and the intensities are less than any.
    let fields = "-1.0,1.0,0.5,0.0,0.2,0.12,3.5";
    let names = "angle_min,angle_max,angle_increment,time_increment,scan_time,range_min,range_max";
    let numbered = |stem: &str| (0..5).map(|index| format!(",{stem}{index}")).collect::<String>();
    for (header, cells) in [
        (String::new(), "0.1,3,inf,0.5,3,0.2,0.2,0.2,0.2,0.2"),
        (String::new(), "0.1,3,inf,0.5,3"),
        (String::new(), "array('f', [0.1, 3, inf, 0.5, 3]),array('f', [0.2, 0.2, 0.2, 0.2, 0.2])"),
        (numbered("ranges_") + &numbered("intensities_"), "0.1,3,inf,0.5,3,0.2,0.2,0.2,0.2,0.2"),
        (",ranges,intensities".into(), r#""[0.1, 3, inf, 0.5, 3]","[0.2, 0.2, 0.2, 0.2, 0.2]""#),
        (",ranges,intensities".into(), r#""array('f', [0.1, 3, inf, 0.5, 3])",array('f')"#),
        (",ranges".into(), "\"[0.1 3.  inf\n 0.5 3. ]\""),
        (",ranges".into(), "(0.1, 3, inf, 0.5, 3)"),
        (",ranges".into(), "0.1;3;inf;0.5;3"),
        (",ranges".into(), "0.1 3 inf 0.5 3"),
    ] {
        let header = match header.as_str() {
            "" => header,
            _ => format!("header.stamp.secs,header.stamp.nsecs,header.frame_id,{names}{header}\n"),
        };
        let rows = ["9,900000000", "10,100000000"]
            .map(|stamp| format!("{stamp},laser,{fields},{cells}\n"));
        let replayed = Replayed::of(header + &rows.concat(), "");
        replayed.assert_nearest(0.5, 0.5);
        assert_eq!(replayed.column("t"), [0.0, 0.2], "{cells}");
    }
    assert_refused(format!("9,0,laser,{fields},3,3,...\n").repeat(2), "", "--full-length");
    assert_refused("header:\n  frame_id: laser\nranges: [1.0, 2.0, 3.0]\n", "", "in YAML");
    assert_refused(
        "%time,field.header.frame_id,field.x,field.z\n1,odom,2,3\n",
        "",
        "a topic with no ranges",
    );
}

#[test]
fn a_range_topic_that_was_saved_as_a_table_has_a_sonar_for_each_frame() {
    let round = |second| {
        let echoes = [("left", 0.3), ("front", 2.0), ("right", 3.0)];
        echoes
            .map(|(frame, metres)| format!("{second},0,{frame},0,0.5,0.02,4.0,{metres}\n"))
            .concat()
    };
    let replayed = Replayed::of([7, 8, 9].map(round).concat(), SONARS);
    replayed.assert_nearest(0.3, LEFT_RAD);
    assert_eq!(replayed.column("t"), [0.0, 1.0, 2.0]);
}

#[test]
fn a_table_reads_the_same_in_any_order_of_columns_unit_and_dialect() {
    let (mut random, robot) =
        (ChaCha8Rng::seed_from_u64(7), read_robot("three-sonar".as_ref()).unwrap());
    for _ in 0..200 {
        let (unit, per_metre) =
            *[("m", 1.0), ("cm", 1e2), ("mm", 1e3)].choose(&mut random).unwrap();
        let (start, per_second) =
            *[(0.0, 1.0), (1.7e9, 1.0), (12.0, 1e3), (1.7e9, 1e6)].choose(&mut random).unwrap();
        let metres = [(); 4].map(|()| [(); 3].map(|()| random.random_range(0.1..3.9)));
        let times = (0..4).map(|row| ((start + 0.25 * f64::from(row)) * per_second).to_string());
        let mut columns = vec![Vec::from_iter(["time".into()].into_iter().chain(times))];
        for (sonar, side) in ["right", "front", "left"].into_iter().enumerate() {
            let cells = metres.iter().map(|row: &[f64; 3]| (row[sonar] * per_metre).to_string());
            columns.push([format!("{side}_{unit}")].into_iter().chain(cells).collect());
        }
        columns.push(["speed", "1", "1", "1", "1"].map(String::from).into());
        columns.shuffle(&mut random);
        let separator = *[",", ";", "\t", " ", ", "].choose(&mut random).unwrap();
        let line = |row: usize| {
            Vec::from_iter(columns.iter().map(|it| it[row].as_str())).join(separator) + "\r\n"
        };
        let table: String = (0..5).map(line).collect();

        let (folder, mut count) = (holding(&table), 0);
        let log = Log::open(&folder.path().join("log"), &robot, &LogOptions::default()).unwrap();
        let check = |time_s: f64, entry: Entry| {
            let Entry::Echo { mount, logged, .. } = entry else { panic!("{table}") };
            let sonar = robot.sensor.mounts().iter().position(|&own| own == mount).unwrap();
            let errors =
                [time_s - 0.25 * (count / 3) as f64, f64::from(logged) - metres[count / 3][sonar]];
            assert!(errors.iter().all(|error| error.abs() < 1e-5), "{table}");
            count += 1;
            ControlFlow::Continue(())
        };
        log.read(check).unwrap();
        assert_eq!(count, 12, "{table}");
    }
}
