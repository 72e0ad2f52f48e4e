//! Rules that steer by a bind file.

use serde_json::Value;

use crate::support::{Folder, wait_for};

const BIND: &str = include_str!("../../examples/whiskers.bind.toml");
const WHISKERS: &str = "--rules whiskers.toml --bind bind.toml";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("whiskers.toml", include_str!("../../examples/whiskers.toml"));
    folder.write("bind.toml", BIND);
    folder
}

#[test]
fn the_host_and_the_controller_drive_alike_by_bound_rules() {
    let folder = folder();
    // A host answers a tick later, so the two can be compared only where the robot stands still.
    let first_command = |pilot: &str| {
        let flags = format!("{WHISKERS} --robot rover --pilot {pilot} --goal=4.5,3 --trace t.csv");
        let json = folder.json(&format!("drive {flags}"), 0);
        assert!(json["outcome"] == "reached" && json["unfired_ticks"] == 0, "{json}");
        let trace = folder.read("t.csv");
        let row = trace.lines().find(|row| row.contains(pilot)).unwrap();
        row.split(',').skip(6).take(2).collect::<Vec<_>>().join(",")
    };
    assert_eq!(first_command("host"), first_command("onboard"));
}

#[test]
fn the_manuals_bind_file_wanders_at_its_cruising_speed() {
    let (folder, page) = (folder(), include_str!("../../docs/reference/binding.md"));
    folder.write("bind.toml", page.split_once("```toml").unwrap().1.split_once("```").unwrap().0);
    let json = folder.json(&format!("drive {WHISKERS} --robot rover --wander --timeout 30"), 0);
    assert!(json["top_speed"] == 0.25 && json["path_m"].as_f64() > Some(5.0), "{json}");
}

#[test]
fn a_file_that_says_what_the_names_do_changes_nothing() {
    let folder = folder();
    let names = r#"
        inputs = { range.from = "range", direction.from = "direction", miss.from = "miss", mover_time.from = "mover_time" }
        outputs = { deviation.to = "deviation", speed.to = "speed", pull.to = "pull" }"#;
    folder.write("names.toml", names);
    for pilot in ["onboard", "lookahead"] {
        folder.run(&format!("drive --pilot {pilot} --trace a.csv"), 0);
        folder.run(&format!("drive --pilot {pilot} --trace b.csv --bind names.toml"), 0);
        assert!(folder.read("a.csv") == folder.read("b.csv"));
    }
}

#[test]
fn ticks_with_no_answer_stop_the_robot_and_are_counted_under_either_pilot() {
    let folder = folder();
    // No rule is left for the open, and no sonar looks behind.
    let rules = folder.read("whiskers.toml").replace("if left is far and ahead is far", "#");
    folder.write("gap.toml", &rules);
    folder.write("blind.toml", &BIND.replace("[15, 75]", "[150, 210]"));
    folder.write("open.toml", "start = [0, 0, 0]\ngoal = [3, 0]");
    for rules in ["gap.toml --bind bind.toml", "whiskers.toml --bind blind.toml"] {
        for pilot in ["host", "onboard"] {
            let flags = format!("--rules {rules} --pilot {pilot} --robot three-sonar --timeout 2");
            let json = folder.json(&format!("drive {flags} --world open.toml"), 1);
            let unfired = json["unfired_ticks"].as_u64().unwrap();
            assert!(json["path_m"] == 0.0 && (39..=41).contains(&unfired), "{json}");
            let (text, _) = folder.run(&format!("bench nav {flags} --worlds open.toml"), 0);
            assert!(text.contains(&format!("no rule fired on {unfired}\n")), "{text}");
        }
    }
}

#[test]
fn a_benchmark_pairs_each_rule_base_with_its_bind_file_and_repeats_a_run_with_it() {
    let folder = folder();
    let flags = format!("{WHISKERS} --rules rover --bind by-name --robot rover");
    let json = folder.json(&format!("bench nav {flags} --count 1 --timeout 2"), 0);
    let commands = json["commands"].as_array().unwrap();
    for (command, bind) in commands.iter().zip(["--bind=bind.toml", "--bind=by-name"]) {
        let command = command.as_str().unwrap().strip_prefix("sidestep ").unwrap();
        assert!(command.contains(bind), "{command}");
        assert_eq!(folder.json(command, 1)["outcome"], "timeout");
    }
    assert_eq!(commands.len(), 2);
}

#[test]
fn a_batch_drives_by_bound_rules_as_the_simulator_does() {
    let flags = format!("{WHISKERS} --robot jackal --count 4 --drives 1 --backend cpu");
    let json = folder().json(&format!("bench batch {flags}"), 0);
    assert_eq!((&json["same_outcome"], &json["same_time"]), (&4.into(), &4.into()));
}

#[test]
fn a_robot_keeps_bound_rules_and_steers_by_them() {
    let folder = folder();
    let (_daemon, address) = folder.serve("");
    let robot =
        folder.spawn(&format!("sim --connect {address} --start=3,2.5,0 --goal=4.5,3 --json"));
    wait_for(&address, 1, |_, reading| reading.session != 0);
    folder.run(&format!("upload whiskers.toml --bind bind.toml --via {address}"), 0);
    folder.run(&format!("arm --via {address}"), 0);
    let json: Value = serde_json::from_str(&robot.finish().1).unwrap();
    // A Jackal's own rules would go several times as fast.
    assert!(json["outcome"] == "reached" && json["top_speed"].as_f64() < Some(0.41), "{json}");
}

#[test]
fn rules_too_large_for_a_controller_steer_from_the_host_with_a_warning() {
    let folder = folder();
    let (rules, line) = (folder.read("whiskers.toml"), "if left is near then speed is slow\n");
    folder.write("whiskers.toml", &rules.replace("# Keep off", &(line.repeat(800) + "#")));
    let drive = format!("drive {WHISKERS} --robot rover --goal=4.5,3");
    let (_, warnings) = folder.run(&drive, 0);
    assert!(warnings.contains("the untuned rules will bridge late commands"), "{warnings}");
    let (_, errors) = folder.run(&format!("{drive} --pilot onboard"), 2);
    assert!(errors.contains("the onboard pilot cannot use them"), "{errors}");
}

#[test]
fn tuned_rules_are_written_in_the_format_that_is_named_if_it_can_hold_them() {
    let folder = Folder::new();
    let brake = include_str!("../../formats/tests/fixtures/brake.fis");
    folder.write("brake.fis", brake);
    folder.write("flat.fis", &brake.replace("[-1 0 1 4]", "[-1 0.5 1 4]"));
    let bind = r#"
        inputs.gap.from = "nearest"
        outputs.brake = { to = "speed", scale = -1, offset = 1 }"#;
    folder.write("bind.toml", bind);
    folder.write("open.toml", "walls = [[[0, 0], [7, 0], [7, 7], [0, 7], [0, 0]]]");
    let tune = "tune --bind bind.toml --worlds open.toml --pairs 5 --pair-length 2,4 \
                --generations 5 --population 6 --drives 2 --conditions clean";
    for (flags, out, begins) in [("", "a.fis", "[System]"), (" --type-1", "a.fll", "# Rules")] {
        folder.run(&format!("{tune} --rules brake.fis --out {out}{flags}"), 0);
        assert!(folder.read(out).starts_with(begins));
        folder.run(&format!("drive --rules {out} --bind bind.toml --wander --timeout 1"), 0);
    }
    // MATLAB's lower bounds have the same top as their upper ones, and this one's would narrow.
    let (_, errors) = folder.run(&format!("{tune} --rules flat.fis --out b.fis"), 2);
    assert!(
        errors.contains("once the rules are tuned") && !errors.contains("tuning on"),
        "{errors}"
    );
}

/// For each public controller that has a bind file in `examples`, a folder and the flags for it.
fn public_controllers() -> [(Folder, String); 2] {
    let data = std::env::var("SIDESTEP_DATA").expect("SIDESTEP_DATA names the public data");
    [
        (
            "t2fis/zeryabmoussaoui+fuzzy-robot-type2",
            "IT2_avoidance.t2fis",
            include_str!("../../examples/IT2_avoidance.bind.toml"),
        ),
        (
            "robot_type1/MatthewRasa+Collision-Avoidance-Fuzzy-Robot",
            "FuzzyRobot.fis",
            include_str!("../../examples/FuzzyRobot.bind.toml"),
        ),
    ]
    .map(|(set, name, bind)| {
        let folder = Folder::new();
        std::fs::copy(format!("{data}/rules/{set}/{name}"), folder.path().join(name)).unwrap();
        folder.write("bind.toml", bind);
        (folder, format!("--rules {name} --bind bind.toml --robot rover"))
    })
}

#[test]
#[ignore = "needs public data"]
fn public_controllers_wander_far_and_touch_nothing_under_either_pilot() {
    for (folder, rules) in public_controllers() {
        for pilot in ["host", "onboard"] {
            let flags = format!("{rules} --pilot {pilot} --wander --timeout 120 --trace t.csv");
            let json = folder.json(&format!("drive {flags}"), 0);
            assert!(json["outcome"] == "timeout" && json["unfired_ticks"] == 0, "{json}");
            assert!(json["path_m"].as_f64() > Some(30.0), "{json}");
            // Going round in a small circle would make a long path too.
            let trace = folder.trace("t.csv");
            assert!(
                trace.iter().any(|row| (row[1] - trace[0][1]).hypot(row[2] - trace[0][2]) > 3.0)
            );
        }
    }
}

#[test]
#[ignore = "needs public data"]
fn public_controllers_are_benchmarked_and_tuned() {
    for (folder, rules) in public_controllers() {
        let json = folder.json(&format!("bench nav {rules} --count 4 --timeout 30"), 0);
        assert!(json["episodes"] == 4 && json["collided"] == 0, "{json}");
        let size = "--count 60 --generations 6 --population 16 --drives 4 --conditions clean";
        let json = folder.json(&format!("tune {rules} --tasks wander {size} --out a.toml"), 0);
        let headway = |when: &str| json[when]["clean_wander"]["headway_m_s"].as_f64();
        assert!(headway("after") > headway("before"), "{json}");
        folder.run("drive --rules a.toml --bind bind.toml --robot rover --wander --timeout 9", 0);
    }
}

#[test]
fn what_cannot_steer_is_refused_with_the_remedy() {
    let folder = folder();
    let three = format!("{WHISKERS} --bind bind.toml --rules rover --rules burger");
    for (command, cause) in [
        ("drive --rules whiskers.toml", "Bind others with --bind FILE"),
        ("drive --bind bind.toml", "bind.toml, line 5: the rules have no input `left`"),
        ("drive --bind absent.toml", "absent.toml"),
        (&format!("drive {WHISKERS} --pilot lookahead"), "can steer as --pilot host or onboard"),
        (&format!("bench lookahead {WHISKERS}"), "look-ahead needs rules"),
        (&format!("bench nav {three}"), "give one for all, or one for each"),
        ("upload rover --bind bind.toml", "--bind is for rules"),
    ] {
        let (_, errors) = folder.run(command, 2);
        assert!(errors.contains(cause), "{errors}");
    }
}
