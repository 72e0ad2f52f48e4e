//! What a replay says of a near miss, a goal and other rules.

use crate::replay::bag::{Bag, LEVEL, all_round, wall};
use crate::replay::{Replayed, assert_near, assert_refused, holding};

#[test]
fn a_near_miss_shows_the_gap_the_time_to_collision_and_the_guards_cuts() {
    let replayed = Replayed::of_bag(&Bag::near_miss(), "");
    let first = "t,nearest_m,nearest_rad,deviation_rad,v,w,";
    let folder = holding(Bag::near_miss().mcap(""));
    let (text, _) = folder.run("replay log --robot jackal --out out.csv", 0);
    assert!(folder.read("out.csv").starts_with(first));
    for words in ["Closest approaches", "Shortest times to collision", "Deepest cuts"] {
        assert!(text.contains(words), "{text}");
    }

    for row in &replayed.rows {
        assert_near(row["gap_m"], 3.0 - 0.229 - row["t"], 1e-3);
        assert_near(row["collision_s"], row["gap_m"], 0.011);
        assert_eq!([row["log_v"], row["odom_v"], row["x"]], [1.0, 1.0, row["t"]]);
    }
    assert!(replayed.rows[0]["allowed_v"] > 0.0, "the first command is judged too");
    let (far, near) = (&replayed.rows[10], &replayed.rows[27]);
    assert_eq!([far["cut"], far["allowed_v"], near["cut"]], [0.0, 1.0, 1.0]);
    assert!(near["allowed_v"] < 0.6 && near["v"] < far["v"], "{near:?}");
    for list in ["approaches", "collision_times", "cuts"] {
        assert_eq!(replayed.json[list][0]["t"], 2.7);
    }
    // Moments within two seconds of each other are one event.
    assert_eq!(replayed.json["cuts"].as_array().unwrap().len(), 1);
}

#[test]
fn with_no_odometry_the_robot_is_taken_to_obey() {
    let mut bag = Bag::mounted(0.0, LEVEL);
    bag.command(0.0, 0.5).scan(0.0, &wall(2.0)).scan(0.5, &wall(1.75));
    assert_eq!(Replayed::of_bag(&bag, "").column("x"), [0.0, 0.25]);
}

#[test]
fn the_goal_is_straight_ahead_or_else_in_the_logs_frame() {
    let mut bag = Bag::mounted(0.0, LEVEL);
    // A robot that is parked for long is not taken to be stuck.
    for time_s in (0..10).map(f64::from) {
        bag.odometry(time_s, 100.0, 0.0).scan(time_s, &[f32::INFINITY; 360]);
    }
    let ahead = Replayed::of_bag(&bag, "");
    assert!(ahead.rows.iter().all(|row| row["v"] > 1.0 && row["w"].abs() < 0.2));
    assert!(Replayed::of_bag(&bag, "--goal=101,5").rows[9]["w"] > 1.0);
    assert!(Replayed::of_bag(&bag, "--goal=101,-5").rows[9]["w"] < -1.0);
}

#[test]
fn a_window_has_the_same_rows_as_the_whole() {
    let bag = Bag::near_miss();
    let (all, part) = (Replayed::of_bag(&bag, ""), Replayed::of_bag(&bag, "--from 2.25 --to 2.65"));
    assert_eq!(part.rows, all.rows[23..27]);
    assert_eq!(part.json["duration_s"], 0.3);
    assert_refused(bag.mcap(""), "--from 9", "no scan between");
    assert_refused(bag.mcap(""), "--from 2 --to 1", "later than");
    assert_refused(bag.mcap(""), "--out log", "it is an input");
}

#[test]
fn compare_finds_where_two_rule_bases_differ_most() {
    let bag = Bag::near_miss();
    assert_eq!(Replayed::of_bag(&bag, "--compare jackal").json["disagreeing_scans"], 0);
    let compared = Replayed::of_bag(&bag, "--compare untuned");
    assert_eq!(compared.column("other_w"), Replayed::of_bag(&bag, "--rules untuned").column("w"));
    let differences = compared.rows.iter().map(|row| {
        let apart = |ours: &str, other: &str| (row[ours] - row[other]).abs();
        (apart("v", "other_v") / 2.0 + apart("w", "other_w") / 2.5, row["t"])
    });
    let (_, time_s) = differences.rev().max_by(|one, other| one.0.total_cmp(&other.0)).unwrap();
    assert_near(compared.json["disagreements"][0]["t"].as_f64().unwrap() as f32, time_s, 1e-3);
}

#[test]
fn scans_that_are_evaluated_together_get_the_answers_that_they_would_singly() {
    // A post wanders from side to side, and now and then jumps, over several stretches.
    let mut bag = Bag::mounted(0.0, LEVEL);
    for index in 0..150 {
        let post = (0.2 * index as f32).sin() * if index % 11 == 0 { -0.6 } else { 0.6 };
        let range = |bearing: f32| if (bearing - post).cos() > 0.99 { 0.8 } else { 9.0 };
        bag.scan(0.1 * f64::from(index), &all_round(range));
    }
    // The reference back end takes one scan at a time.
    let [together, singly] = ["cpu", "reference"]
        .map(|backend| Replayed::of_bag(&bag, &format!("--backend {backend}")))
        .map(|replayed| replayed.column("deviation_rad"));
    assert!(singly.windows(2).filter(|pair| pair[0] * pair[1] < -0.03).count() > 10);
    assert_eq!(together.len(), 150);
    together.into_iter().zip(singly).for_each(|(one, other)| assert_near(one, other, 1e-3));
}

#[test]
fn with_no_robot_all_that_depends_on_the_body_is_left_out() {
    let folder = holding(Bag::near_miss().mcap(""));
    let (unknown, known) = (Replayed::new(&folder, "log"), Replayed::of_bag(&Bag::near_miss(), ""));
    for column in ["gap_m", "collision_s", "allowed_v", "allowed_w", "cut"] {
        assert!(unknown.column(column).iter().all(|number| number.is_nan()), "{column}");
    }
    for column in ["nearest_m", "x", "odom_v", "log_v", "v"] {
        assert_eq!(unknown.column(column), known.column(column), "{column}");
    }
    let json = &unknown.json;
    assert!(
        [&json["robot"], &json["cut_scans"], &json["approaches"][0]["gap_m"]]
            .iter()
            .all(|it| it.is_null())
    );
    assert!(
        ["cuts", "stops", "collision_times"].iter().all(|list| json[list] == serde_json::json!([]))
    );
    assert_eq!(
        (&json["approaches"][0]["t"], &known.json["robot"]),
        (&2.7.into(), &"jackal".into())
    );
    let (text, _) = folder.run("replay log --report report.html", 0);
    assert!(
        text.contains("pass --robot")
            && !text.contains("gap m")
            && !text.contains("would have cut"),
        "{text}"
    );

    let large = holding(Bag::mounted(0.9, LEVEL).scan(0.0, &wall(1.0)).mcap(""));
    assert_eq!(Replayed::new(&large, "log").column("nearest_m"), [1.0]);
}
