//! `bench nav`: its pairs and movers, its comparisons, and the folder that it writes.

use std::collections::{HashMap, HashSet};

use crate::support::Folder;

type Row = HashMap<String, String>;

const HALL: &str =
    "walls = [[[0, 0], [9, 0], [9, 5], [0, 5], [0, 0]]]\ncircles = [[4.5, 2.8, 0.3]]";
/// Rules that never turn aside.
const BLIND: &str = r#"
inputs.direction = { range = [-2, 2], terms.any = { trapezoid = [-2, -2, 2, 2] } }
inputs.range = { range = [0, 1], terms.any = { trapezoid = [0, 0, 1, 1] } }
outputs.deviation = { range = [-1, 1], terms.none = { triangle = [-0.5, 0, 0.5] } }
rules.words = "if range is any then deviation is none"
"#;
/// With this they take no detour either.
const STUBBORN: &str = r#"
back_off = false
inputs = { direction.from = "direction", range.from = "range" }
outputs.deviation.to = "deviation"
"#;
const BLIND_FLAGS: &str = "--rules blind.toml --bind stubborn.toml";

fn table(folder: &Folder, name: &str) -> Vec<Row> {
    csv::Reader::from_path(folder.path().join(name))
        .unwrap()
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

fn files(folder: &Folder, inner: &str) -> HashSet<String> {
    let entries = folder.path().join(inner).read_dir().unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

/// The words of an SVG file, which must be well formed.
fn words(folder: &Folder, name: &str) -> String {
    let svg = folder.read(name);
    let document = roxmltree::Document::parse(&svg).unwrap();
    document.descendants().filter(|node| node.is_text()).filter_map(|node| node.text()).collect()
}

/// Two worlds: one is open, and one has a post dead ahead.
fn with_two_worlds() -> Folder {
    let folder = Folder::new();
    let task = "start = [0, 0, 0]\ngoal = [4, 0]\npath_length_m = 4\ntimeout_s = 12\n";
    std::fs::create_dir(folder.path().join("worlds")).unwrap();
    folder.write("worlds/open.toml", &format!("{task}circles = [[2, 2, 0.2]]"));
    folder.write("worlds/post.toml", &format!("{task}circles = [[2, 0, 0.9]]"));
    folder.write("blind.toml", BLIND);
    folder.write("stubborn.toml", STUBBORN);
    folder
}

#[test]
fn the_command_of_a_run_repeats_it_tick_for_tick() {
    let folder = Folder::new();
    folder.write("hall.toml", HALL);
    let flags = "--pairs 2 --pair-length 5,7 --movers 2 --mover-speed 0.3 --conditions rough \
                 --noise 0.02 --repeats 2 --timeout 2 --seed 5 --out out --trace-dir traces";
    for (worlds, first) in [("--worlds hall.toml", "hall-0"), ("--count 1", "5000000-0")] {
        let json = folder.json(&format!("bench nav {worlds} {flags}"), 0);
        let runs = table(&folder, "out/runs.csv");
        assert!(json["worlds"] == 2 && json["episodes"] == 4 && runs[0]["world"] == first);
        assert!(runs.iter().all(|run| (5.0..=7.0).contains(&number(run, "route_m"))));
        let last = &runs[3];
        assert_eq!(json["commands"][3], last["command"]);
        let command = last["command"].strip_prefix("sidestep ").unwrap();
        folder.run(&format!("{command} --trace again.csv"), 1);
        assert_eq!(folder.read("again.csv"), folder.read(&format!("traces/{}.csv", last["run"])));
        assert!(words(&folder, &format!("out/{}", last["picture"])).contains("mover"));
    }
}

#[test]
fn a_collision_counts_as_moving_towards_only_if_the_robot_closed_in() {
    let folder = Folder::new();
    for (path, towards) in [("[[-4, 0], [40, 0]]", 0), ("[[7, 0], [-40, 0]]", 1)] {
        let mover = format!("[[movers]]\nradius_m = 1\nspeed = 9\npath = {path}");
        folder.write("w.toml", &format!("start = [0, 0, 0]\ngoal = [50, 0]\n{mover}"));
        let json = folder.json("bench nav --worlds w.toml", 0);
        assert!(json["collided"] == 1 && json["collided_moving_towards"] == towards, "{json}");
    }
}

#[test]
fn rule_bases_and_noise_are_compared_on_the_same_worlds_and_seeds() {
    let folder = with_two_worlds();
    let flags = format!(
        "--rules default --bind by-name {BLIND_FLAGS} --noise 0,0.01 --repeats 2 --out out"
    );
    let json = folder.json(&format!("bench nav --worlds worlds {flags}"), 0);
    let runs = table(&folder, "out/runs.csv");
    let distinct = |columns: &[&str]| {
        let keys =
            runs.iter().map(|run| columns.iter().map(|&name| &run[name]).collect::<Vec<_>>());
        keys.collect::<HashSet<_>>().len()
    };
    assert!(json["episodes"] == 16 && json["reached"] == 12 && distinct(&["run"]) == 16, "{json}");
    assert!(distinct(&["seed"]) == 4 && distinct(&["world", "repeat", "seed"]) == 4);

    // Wilson's interval for 1 of 2 worlds, and not for 2 of 4 runs.
    let (blind, difference) = (&json["variants"][2], &json["differences"][0]);
    let success = &blind["measures"]["success"];
    assert!(blind["rules"] == "blind" && success["low"] == 0.0945 && success["high"] == 0.9055);
    assert!(difference["rules"] == "blind" && difference["baseline"]["rules"] == "default");
    assert_eq!(difference["measures"]["success"]["mean"], -0.5);
    assert_eq!(json["differences"].as_array().unwrap().len(), 4);

    // Times are compared only where both reached the goal.
    let time_s = |name: &str| number(runs.iter().find(|run| run["run"] == name).unwrap(), "time_s");
    let gain_s = time_s("open_rules-2_noise-0_repeat-1") - time_s("open_rules-1_noise-0_repeat-1");
    let differences = table(&folder, "out/differences.csv");
    let time = differences.iter().find(|row| row["measure"] == "time_s").unwrap();
    assert!(time["worlds"] == "1" && (number(time, "mean") - gain_s).abs() < 1e-5);
    assert_eq!(table(&folder, "out/summary.csv").len(), 4 * 7);

    assert_eq!(files(&folder, "out/failures").len(), 4);
    assert_eq!(files(&folder, "out/plots").len(), 2 * 7);
    let plot = words(&folder, "out/plots/success.svg");
    assert!(
        ["Success (%)", "Range noise", "default", "blind"].iter().all(|word| plot.contains(word))
    );
}

#[test]
fn pilots_are_compared_with_their_own_settings_and_each_run_can_be_repeated() {
    let folder = with_two_worlds();
    let pilots = ["onboard", "onboard:no-guard", "lookahead:rollouts=4", "lookahead-no-rules"];
    let flags = pilots.map(|pilot| format!("--pilot {pilot}")).join(" ");
    let rest = "--rollouts 2 --steps 5 --timeout 3 --out out --trace-dir traces";
    let json = folder.json(&format!("bench nav --worlds worlds {flags} {rest}"), 0);
    let (runs, differences) = (table(&folder, "out/runs.csv"), &json["differences"]);
    assert_eq!(Vec::from_iter(runs.iter().step_by(2).map(|run| &run["pilot"])), pilots);
    assert_eq!(differences.as_array().unwrap().len(), 3);
    assert!(
        differences[2]["pilot"] == pilots[3] && differences[2]["baseline"]["pilot"] == "onboard"
    );
    assert!(runs[5]["command"].contains("--pilot=lookahead --rollouts=4 --steps=5"));
    assert!(runs[7]["command"].contains("--rollouts=2") && runs[3]["run"] == "post_pilot-2");
    for run in runs.iter().skip(1).step_by(2) {
        let command = run["command"].strip_prefix("sidestep ").unwrap();
        folder.run(&format!("{command} --trace again.csv"), (run["outcome"] != "reached").into());
        assert_eq!(folder.read("again.csv"), folder.read(&format!("traces/{}.csv", run["run"])));
    }
    assert!(words(&folder, "out/plots/success-difference.svg").contains("onboard:no-guard"));
}

#[test]
fn rules_that_never_turn_aside_collide_only_without_the_guard() {
    let folder = with_two_worlds();
    let bench = format!("bench nav --worlds worlds {BLIND_FLAGS} --timeout 4");
    let json = folder.json(&format!("{bench} --also-no-guard"), 0);
    let (guarded, bare) = (&json["variants"][0], &json["variants"][1]);
    assert!(guarded["collided"] == 0 && bare["collided"] == 1 && bare["pilot"] == "host:no-guard");
    assert_eq!(json["differences"][0]["measures"]["collision"]["mean"], 0.5);
    assert_eq!(folder.json(&format!("{bench} --no-guard"), 0)["collided"], 1);
}

#[test]
fn only_a_controller_in_the_simulator_can_lose_its_guard() {
    let folder = Folder::new();
    for command in ["drive --port robot", "drive --firmware image.elf", "serve", "control", "sim"] {
        let errors = folder.run(&format!("{command} --no-guard"), 2).1;
        assert!(errors.contains("'--no-guard'"), "{command}: {errors}");
    }
}

#[test]
fn smoothness_can_be_worked_out_from_a_trace() {
    let folder = with_two_worlds();
    let json = folder.json("bench nav --worlds worlds/post.toml --trace-dir traces", 0);
    let rows = folder.trace("traces/post.csv");
    let sum = |column: usize| rows.iter().map(|row| row[column].abs()).sum::<f64>();
    let jerks =
        rows.windows(3).map(|rows| (rows[0][4] - 2.0 * rows[1][4] + rows[2][4]) / 0.05 / 0.05);
    let jerk = (jerks.map(|jerk| jerk * jerk).sum::<f64>() / (rows.len() - 2) as f64).sqrt();
    for (name, expected) in [("turning_rad_per_m", sum(5) / sum(4)), ("jerk_m_s3", jerk)] {
        assert!((json["measures"][name]["mean"].as_f64().unwrap() / expected - 1.0).abs() < 1e-3);
    }
}

#[test]
fn a_second_run_leaves_no_picture_of_a_failure_that_is_mended() {
    let folder = with_two_worlds();
    let text = folder.run(&format!("bench nav --worlds worlds {BLIND_FLAGS} --out out"), 0).0;
    assert!(text.contains("50.0 [9.5, 90.5] %") && text.contains("--id=post"), "{text}");
    assert!(words(&folder, "out/failures/post.svg").contains("post: Ran out of time"));
    let warnings = folder.run("bench nav --worlds worlds --out out", 0).1;
    assert!(warnings.is_empty() && files(&folder, "out/failures").is_empty());
    assert!(folder.run("bench nav --worlds worlds --repeats 2", 0).1.contains("the same drive"));
}

#[cfg(unix)]
#[test]
fn awkward_names_stay_text_and_inside_the_folder() {
    let (folder, name) = (Folder::new(), "=a,\"b'<c>&\u{1}");
    std::fs::create_dir(folder.path().join("worlds")).unwrap();
    for stem in [name, ".."] {
        folder.write(&format!("{stem}.toml"), "start = [0, 0, 0]\ngoal = [9, 0]");
        folder.write(&format!("worlds/{name}.toml"), BLIND);
        let rules = format!("--rules default --rules worlds/{name}.toml");
        folder.run(&format!("bench nav --worlds ./{stem}.toml {rules} --timeout 0.2 --out out"), 0);
        let run = &table(&folder, "out/runs.csv")[1];
        assert!(
            run["rules"] == format!("'{name}") && run["world"].trim_start_matches('\'') == stem
        );
        assert!(run["command"].contains("'--rules=worlds/=a,\"b'\\''<c>&\u{1}.toml'"));
        assert_eq!(run["picture"], format!("failures/{stem}_rules-2.svg"));
        assert!(words(&folder, &format!("out/{}", run["picture"])).contains(&stem[..2]));
        assert!(words(&folder, "out/plots/success.svg").contains("=a,\"b'<c>&"));
    }
    assert_eq!(files(&folder, ".").len(), 4);
}

#[test]
fn what_cannot_be_run_is_refused_with_its_cause() {
    let folder = Folder::new();
    folder.write("hall.toml", HALL);
    for (flags, cause) in [
        ("--pairs 1", "shortest route of 10 to 40 m joins, with 0.41 m of clearance"),
        ("--pairs 1 --pair-length 9,3", "in rising order"),
        ("--pairs 1 --pair-clearance 0", "from 0.01"),
        ("--movers 1 --mover-speed nan", "from 0.01 to 10 m/s"),
        ("--noise 0,0.01,0", "--noise has 0.0 twice"),
        ("--pilot host --pilot HOST", "--pilot has \"host\" twice"),
        ("--pilot hots", "possible values: host, onboard"),
        ("--pilot onboard:rollouts=4", "onboard has no rollouts"),
        ("--pilot onboard --steps 4", "are for --pilot lookahead"),
        ("--pilot lookahead:rollouts=0", "invalid value '0' for 'rollouts"),
        ("--pilot lookahead:speed=3", "unexpected argument 'speed'"),
        ("--noise 3", "from 0 to 1 m"),
        ("--rules default --rules default", "twice"),
        ("--rules default --rules gone.toml", "gone.toml: cannot be read"),
        ("--pairs 16 --pair-length 1,2 --repeats 65000", "the limit is 1000000"),
        ("--out hall.toml", "cannot make the folder"),
    ] {
        let (output, errors) = folder.run(&format!("bench nav --worlds hall.toml {flags}"), 2);
        assert!(output.is_empty() && errors.contains(cause), "{flags}: {errors}");
    }
    assert!(folder.run("drive --noise 0,0.01", 2).1.contains("only `bench nav`"));
}
