//! The commands that work on a rule base.

use serde_json::{Value, json};

use crate::support::Folder;

const FIS: &str = include_str!("../../../formats/tests/fixtures/fan.fis");
const FLL: &str = include_str!("../../../formats/tests/fixtures/fan.fll");

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("fan.fis", FIS);
    folder.write("fan.fll", FLL);
    folder.write("brake.t2fis", include_str!("../../../formats/tests/fixtures/brake.t2fis"));
    folder
}

fn is_near(value: &Value, expected: f64) -> bool {
    (value.as_f64().unwrap() - expected).abs() < 1e-5
}

#[test]
fn eval_takes_each_reducer_by_its_name() {
    let folder = folder();
    folder.write("in.csv", "2\n");
    // `hard` says 1 with a strength of 4/15 to 2/3, and `easing` 0.2 with 1/3 to 1/2.
    let (exact, lower, upper) = (f64::midpoint(11.0 / 23.0, 11.0 / 15.0), 5.0 / 9.0, 23.0 / 35.0);
    for (name, expected) in [
        ("KM", exact),
        ("ekm", exact),
        ("IASC", exact),
        ("eiasc", exact),
        ("Nie-Tan", 33.0 / 53.0),
        ("BMM", f64::midpoint(lower, upper)),
        ("bmm(0.2,0.8)", 0.2 * lower + 0.8 * upper),
    ] {
        let json = folder.json(&format!("eval brake.t2fis in.csv --reducer {name}"), 0);
        assert!(is_near(&json["rows"][0][0], expected), "{name}: {json}");
    }
}

#[test]
fn eval_gives_no_answer_as_null_and_holds_one_across_batches() {
    let folder = folder();
    folder.write("in.csv", "5,0\n50,0\n");
    assert!(folder.run("eval fan.fll in.csv", 0).0.ends_with("\nNaN,NaN,NaN,NaN,NaN,NaN,0\n"));
    folder.write("held.fll", &FLL.replace("lock-previous: false", "lock-previous: true"));
    folder.write("in.csv", &format!("5,0\n{}", "50,0\n".repeat(70_000)));
    let json = folder.json("eval held.fll in.csv", 0);
    let (first, rows) = (&json["rows"][0][0], json["rows"].as_array().unwrap());
    assert!(first.is_number() && rows.len() == 70_001);
    assert_eq!(rows[70_000], json!([first, first, first, null, null, null, 0]));
}

#[test]
fn explain_gives_the_rules_that_fired_with_the_strongest_first() {
    let folder = folder();
    let json = folder.json("explain fan.fis 28 -0.5", 0);
    assert_eq!(json, folder.json("explain fan.fis DAMP=-0.5 heat=28", 0));
    assert!(json["fired"] == 2 && json["rules"][0]["number"] == 3);
    assert!(is_near(&json["rules"][0]["upper"], 0.8) && is_near(&json["rules"][1]["upper"], 0.1));
    let text = folder.run("explain fan.fis 50 0", 0).0;
    assert!(text.contains("outside its range") && text.contains("fan = 50, its default"), "{text}");
    assert!(folder.run("explain brake.t2fis 2", 0).0.contains("0.2667 to 0.6667"));
}

#[test]
fn check_finds_gaps_conflicts_repeats_and_unused_terms() {
    let folder = folder();
    assert_eq!(folder.json("check brake.t2fis", 0)["gaps"], json!([]));
    folder.write(
        "flawed.toml",
        r#"inputs.a = { range = [0, 1], terms = { low.ramp = [0.4, 0], high.ramp = [0.6, 1] } }
        inputs.b = { range = [0, 1], terms.some.ramp = [-1, 1] }
        outputs.y = { range = [0, 1], terms = { off.constant = 0, on.constant = 1, idle.constant = 2 } }
        rules.words = """
        if a is low and b is some then y is off
        if a is high then y is on
        if b is some and a is low then y is on
        if (a is high) then y is on
        """"#,
    );
    let json = folder.json("check flawed.toml", 1);
    assert!((json["gaps"][0]["share"].as_f64().unwrap() - 0.2).abs() < 0.01);
    assert_eq!(json["gaps"][0]["places"][0]["terms"], json!([null, "some"]));
    assert_eq!(json["conflicts"], json!([{ "rules": [1, 3], "output": "y" }]));
    assert_eq!(json["repeats"], json!([{ "rules": [2, 4] }]));
    assert_eq!(json["unused_terms"], json!([{ "variable": "y", "term": "idle" }]));

    folder.write("edge.toml", &folder.read("flawed.toml").replace("0.6", "0.4"));
    assert!(folder.run("check edge.toml", 1).0.contains("no answer on some edges"));
}

#[test]
fn check_flags_a_rule_that_turns_towards_what_is_near() {
    let (folder, rules) = (Folder::new(), include_str!("../../../formats/builtin/dodging.toml"));
    assert_eq!(folder.json("check dodging", 0)["turns_towards"], json!([]));
    for (old, new, flagged) in [
        ("near      -           slight_left ", "near - right", Some(7)),
        ("far       -           slight_left ", "far - right", None),
        ("just_right  left ", "just_right hard_right", Some(31)),
        ("wide_right  slight_left ", "wide_right hard_right", None),
    ] {
        assert!(rules.contains(old));
        folder.write("mine.toml", &rules.replace(old, new));
        let found = &folder.json("check mine.toml", 0)["turns_towards"];
        assert_eq!((found[0]["rule"].as_u64(), &found[1]), (flagged, &json!(null)), "{new}");
    }
}

#[test]
fn convert_keeps_the_answers_or_must_be_forced() {
    let folder = folder();
    folder.write("in.csv", "17,0.45\n");
    assert_eq!(folder.json("convert fan.fll fan.toml", 0)["exact"], true);
    assert_eq!(folder.run("eval fan.toml in.csv", 0), folder.run("eval fan.fll in.csv", 0));
    folder.write("fan.fis", "old");
    assert!(folder.run("convert fan.fll fan.fis", 2).1.contains("--force"));
    assert_eq!(folder.read("fan.fis"), "old");
    assert_eq!(folder.json("convert fan.fll fan.fis --force", 0)["exact"], false);
    assert_eq!(folder.read("fan.fis"), FIS);
}

#[test]
fn plot_draws_every_name_as_text() {
    let folder = folder();
    folder.write("fan.fis", &FIS.replace("'warm'", "'<warm&>'"));
    for (command, over, label) in [
        ("plot fan.fis a.svg", json!(["heat", "damp"]), "<warm&>"),
        ("plot fan.fis a.svg --at heat=12", json!(["damp"]), "Held: heat = 12"),
        ("plot brake.t2fis a.svg", json!(["gap"]), "brake"),
    ] {
        assert_eq!(folder.json(command, 0)["over"], over);
        let svg = folder.read("a.svg");
        let document = roxmltree::Document::parse(&svg).unwrap();
        assert!(document.descendants().any(|node| node.text().map(str::trim) == Some(label)));
    }
}

#[test]
fn bad_input_exits_2_and_names_its_cause() {
    let folder = folder();
    folder.write("bad.fis", &FIS.replace("'smf'", "'mine'"));
    for (command, cause) in [
        ("check bad.fis", "bad.fis, line 27: term `wet`: the shape `mine` is not supported"),
        ("eval fan.fis --reducer best", "`karnik-mendel`, `nie-tan`, `bmm`"),
        ("explain fan.fis 1", "a value for each of `heat`, `damp`, but got 1"),
        ("explain fan.fis 1 heat=2", "`heat` is given two values"),
        ("explain fan.fis 1 nan", "expected a number"),
        ("convert brake.t2fis a.fll --force", "cannot hold type-2 terms"),
        ("plot fan.fis a.png", "written as .svg"),
        ("plot fan.fis a.svg --over heat,mist", "there is no input `mist`"),
        ("check fan.fis --backend cuda", "NVIDIA driver"),
    ] {
        let (output, errors) = folder.run(command, 2);
        assert!(output.is_empty() && errors.contains(cause), "{command}: {errors}");
    }
}

#[test]
fn a_row_with_a_missing_input_gets_nan_and_the_others_their_answers() {
    let folder = Folder::new();
    folder.write("whole.csv", "0.3,0.2\n-0.3,0.5\n");
    let whole = folder.run("eval untuned whole.csv", 0).0;
    let [header, first, last] = whole.lines().collect::<Vec<_>>()[..] else { panic!("{whole}") };
    let gap = format!("{}0", "NaN,".repeat(header.matches(',').count()));
    let (_daemon, address) = folder.serve("");
    for row in ["nan,0.2", "0.3,NaN", ",0.2", "0.3,", "NA,NA"] {
        folder.write("gaps.csv", &format!("direction,range\n0.3,0.2\n{row}\n-0.3,0.5\n"));
        for via in [String::new(), format!(" --via {address}")] {
            let (answers, errors) = folder.run(&format!("eval untuned gaps.csv{via}"), 0);
            assert_eq!(answers.lines().collect::<Vec<_>>(), [header, first, &gap, last], "{row}");
            assert!(errors.contains("missing in 1 row"), "{errors}");
        }
    }
    folder.write("blank.csv", "0.3,0.2\n,\n-0.3,0.5\n,\n");
    let (answers, errors) = folder.run("eval untuned blank.csv", 0);
    assert!(answers == whole && errors.contains("1 row of empty cells"), "{errors}");
    folder.write("only.csv", "nan,nan\n");
    assert_eq!(folder.run("eval untuned only.csv", 0).0, format!("{header}\n{gap}\n"));
}

#[test]
fn rules_that_cannot_be_used_are_refused_with_the_real_cause() {
    let folder = Folder::new();
    for name in ["rules.xml", "rules.fml", "rules.toml"] {
        folder
            .write(name, "<?xml version=\"1.0\"?>\n<fuzzySystem name=\"tipper\"></fuzzySystem>\n");
        assert!(folder.run(&format!("check {name}"), 2).1.contains("(FML)"), "{name}");
    }
    let rules = include_str!("../../../formats/builtin/rules.toml");
    let curved =
        rules.replace("{ triangle = [0.15, 0.25, 0.35], lower =", "{ gaussian = [0.25, 0.05] } #");
    folder.write("large.toml", &curved.replace("samples = 256", "samples = 8000"));
    for command in ["upload large.toml", "drive --pilot onboard --rules large.toml"] {
        let errors = folder.run(command, 2).1;
        assert!(errors.contains("room for 6144") && errors.contains("Fewer rules"), "{errors}");
    }
}
