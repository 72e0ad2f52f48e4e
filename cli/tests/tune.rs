//! `sidestep tune` and `sidestep bench batch`, and the rules that tuning made.

use serde_json::Value;

use crate::support::Folder;

const SMALL: &str = "--population 6 --drives 3 --count 10 --conditions clean";

fn data() -> String {
    std::env::var("SIDESTEP_DATA").expect("SIDESTEP_DATA names the folder of public data")
}

#[test]
fn tuned_rules_drive_on_board_and_their_command_writes_them_again() {
    let folder = Folder::new();
    folder.write("timid.toml", include_str!("../../sim/tune/tests/fixtures/timid.toml"));
    folder.write("hall.toml", "walls = [[[0, 0], [7, 0], [7, 7], [0, 7], [0, 0]]]");
    let flags = "--rules timid.toml --worlds hall.toml --pairs 10 --pair-length 2,4";
    let json = folder.json(&format!("tune {flags} {SMALL} --generations 5 --out a.toml"), 0);
    assert_eq!((&json["training_worlds"], &json["validation_worlds"]), (&8.into(), &2.into()));
    assert!(json["after"]["clean"]["cost"].as_f64() < json["before"]["clean"]["cost"].as_f64());
    assert_eq!(
        folder.json(
            "drive --pilot onboard --rules a.toml --world hall.toml --start=1,1,0 --goal=4,3",
            0
        )["outcome"],
        "reached"
    );

    let written = folder.read("a.toml");
    let command = written.lines().nth(1).unwrap().strip_prefix("# sidestep ").unwrap();
    folder.write("a.toml", "");
    folder.run(&format!("{command} --threads 1"), 0);
    assert_eq!(folder.read("a.toml"), written);
}

#[test]
fn rules_that_are_no_better_are_never_written() {
    let folder = Folder::new();
    let flags = "--robot three-sonar --tasks both --count 5 --generations 0";
    let (text, _) = folder.run(&format!("tune {flags} --out a.toml"), 1);
    assert!(text.contains("no better") && text.contains("rough wander, after"), "{text}");
    let answers = |rules: &str| folder.run(&format!("eval {rules} rows.csv"), 0).0;
    folder.write("rows.csv", "0.3,0.2\n");
    assert_eq!(answers("a.toml"), answers("untuned"));

    let good = format!("# Mine.\n{}", include_str!("../../formats/builtin/tuned/jackal.toml"));
    let command = format!("tune --rules good.toml --out good.toml {SMALL} --generations 1 --json");
    let kept = (0..6).filter(|seed| {
        folder.write("good.toml", &good);
        let (status, json) = folder.spawn(&format!("{command} --seed {seed}")).finish();
        let json: Value = serde_json::from_str(&json).unwrap();
        let [before, after] = ["before", "after"].map(|when| json[when]["clean"]["cost"].as_f64());
        let is_kept = folder.read("good.toml") == good;
        assert!(is_kept == (status == 1) && (is_kept || after < before), "{json}");
        is_kept
    });
    assert!(kept.count() > 0);
}

#[test]
fn rules_that_collide_more_give_way_to_those_of_an_earlier_generation() {
    let folder = Folder::new();
    folder.write("hall.toml", "walls = [[[0, 0], [7, 0], [7, 7], [0, 7], [0, 0]]]");
    let tune = |seed: u32, generations: u64| -> Value {
        let worlds =
            "--worlds hall.toml --pairs 40 --pair-length 2,4 --movers 3 --conditions clean";
        let size = format!("--population 4 --drives 1 --generations {generations} --seed {seed}");
        let words = format!("tune --rules jackal {worlds} {size} --out a.toml --json");
        serde_json::from_str(&folder.spawn(&words).finish().1).unwrap()
    };
    let collided = |json: &Value, when: &str| json[when]["clean"]["collided"].as_u64().unwrap();
    let has_recovered =
        |json: &Value| json["refused"] != 0 && collided(json, "after") <= collided(json, "before");
    let (seed, json) =
        (0..60).map(|seed| (seed, tune(seed, 5))).find(|it| has_recovered(&it.1)).unwrap();
    let shorter = tune(seed, 5 - json["refused"].as_u64().unwrap());
    assert_eq!((&shorter["refused"], &shorter["after"]), (&0.into(), &json["after"]));
}

#[test]
#[cfg(unix)]
fn ctrl_c_ends_a_search_with_the_best_rules_so_far() {
    let folder = Folder::new();
    let mut tuning = folder.spawn(&format!("tune {SMALL} --seconds 3600 --out a.toml --json"));
    tuning.wait_for_log("tuning on cpu");
    tuning.interrupt();
    assert_eq!(serde_json::from_str::<Value>(&tuning.finish().1).unwrap()["interrupted"], true);
    folder.run("drive --rules a.toml --wander --timeout 1", 0);
}

#[test]
fn bad_input_is_refused_before_any_tuning_and_leaves_the_output_alone() {
    let folder = Folder::new();
    folder.write("a.toml", "mine");
    folder.write("room.toml", "start = [0, 0, 0]\ngoal = [3, 0]");
    folder.write("tip.toml", include_str!("../../formats/tests/fixtures/rules-v1.toml"));
    for (flags, cause) in [
        ("--worlds room.toml --out a.toml", "--pairs"),
        ("--rules tip.toml --out a.toml", "tip.toml cannot steer"),
        ("--rules absent.toml --out a.toml", "absent.toml"),
        ("--rules jackl --out a.toml", "`untuned`, `dodging`, `jackal`"),
        ("--out nowhere/a.toml", "nowhere/a.toml"),
        ("--out a.fcl", "rules are written as .toml, .fis or .fll"),
        ("--out a.fis", "a.fis: the answers would change"),
        ("--out a.fll", "a.fll: .fll cannot hold"),
        ("--seconds 5 --generations 5 --out a.toml", "--generations"),
    ] {
        let (_, errors) = folder.run(&format!("tune {flags}"), 2);
        assert!(errors.contains(cause) && !errors.contains("tuning on"), "{errors}");
    }
    assert_eq!(folder.read("a.toml"), "mine");
}

#[test]
fn a_batch_drives_as_the_simulator_does() {
    for robot in ["jackal", "sonar-ring", "three-sonar"] {
        let flags = format!("--robot {robot} --count 12 --drives 2 --backend cpu");
        let json = Folder::new().json(&format!("bench batch {flags}"), 0);
        assert_eq!(
            (&json["same_outcome"], &json["same_time"]),
            (&12.into(), &12.into()),
            "{robot}"
        );
    }
}

#[test]
fn the_sonar_robots_get_about_by_their_tuned_rules() {
    let folder = Folder::new();
    let json = folder.json("bench nav --pilot onboard --robot sonar-ring --count 20", 0);
    assert!(json["reached"].as_u64() >= Some(14) && json["collided"] == 0, "{json}");

    folder.run("drive --pilot onboard --robot three-sonar --wander --timeout 600 --trace t.csv", 0);
    // In each half minute it leaves a circle of five times its size.
    for half_minute in folder.trace("t.csv").chunks_exact(600) {
        let from_first =
            |row: &Vec<f64>| (row[1] - half_minute[0][1]).hypot(row[2] - half_minute[0][2]);
        assert!(half_minute.iter().any(|row| from_first(row) > 0.5), "{:?}", half_minute[0]);
    }
}

#[test]
#[ignore = "needs public data"]
fn on_board_the_jackals_rules_reach_93_percent_of_barn_when_clean_and_85_when_rough() {
    for (conditions, least) in [("clean", 233), ("rough", 213)] {
        let flags = format!("--worlds {}/barn/worlds.jsonl --conditions {conditions}", data());
        let json = Folder::new().json(&format!("bench nav --pilot onboard {flags}"), 0);
        assert!(json["reached"].as_u64() >= Some(least) && json["collided"] == 0, "{json}");
    }
}

#[test]
#[ignore = "needs public data"]
fn a_batch_and_the_simulator_agree_in_barn_and_on_a_map() {
    for worlds in ["barn/worlds.jsonl", "maps/nav2/depot.yaml --pairs 6"] {
        let json = Folder::new()
            .json(&format!("bench batch --drives 1 --backend cpu --worlds {}/{worlds}", data()), 0);
        assert!(
            json["same_outcome"].as_f64().unwrap() >= 0.98 * json["worlds"].as_f64().unwrap(),
            "{json}"
        );
    }
}
