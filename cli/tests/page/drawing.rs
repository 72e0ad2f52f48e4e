//! Reports draw their rules, counts and bookmarks truly.

use serde_json::json;

use crate::page::browser::Browser;
use crate::page::{number, unpack};
use crate::support::Folder;

/// Both inputs have the same terms. Those of the outputs are out of order, and unevenly spaced.
const SUGENO: &str = r#"
[inputs.left]
range = [0, 100]
terms.near = { triangle = [0, 0, 100] }
terms.far = { triangle = [0, 100, 100] }
[inputs.right]
range = [0, 100]
terms.near = { triangle = [0, 0, 100] }
terms.far = { triangle = [0, 100, 100] }
[outputs.v]
range = [0, 1]
terms.fast = { constant = 0.9 }
terms.slow = { constant = [0.1, 0.2] }
[outputs.w]
range = [-20, 20]
terms.away = { linear = [0.4, 0, 20] }
terms.none = { constant = 0 }
[rules]
words = """
if left is far and right is far then v is fast and w is away
if left is near and right is far then v is slow and w is none
"""
"#;
const BINDINGS: &str = r#"
inputs.left = { from = "nearest", arc_deg = [15, 75], unit = "cm" }
inputs.right = { from = "nearest", arc_deg = [-75, -15], unit = "cm" }
outputs.v = { to = "forward_speed" }
outputs.w = { to = "turn_rate", unit = "deg/s" }
"#;

#[test]
#[ignore = "needs Chromium"]
fn sugeno_bars_stand_at_their_values_and_the_table_and_figures_name_their_axes_and_units() {
    let folder = Folder::new();
    folder.write("rules.toml", SUGENO);
    folder.write("bind.toml", BINDINGS);
    folder.write("w.toml", "start = [0, 0, 0]");
    let rules = "--rules rules.toml --bind bind.toml";
    folder.run(&format!("drive {rules} --world w.toml --wander --timeout 1 --report r.html"), 0);
    let browser = &mut Browser::open_file(&folder, "r.html");
    browser.wait_for_text("play", "Play");

    // All is clear, so only the first rule fires: 0.9 of 0 to 1, and 60 on an axis that reaches it.
    let bars = browser.value(
        "[...document.querySelectorAll('.output canvas')].map((canvas) => {
            const { data } = canvas.getContext('2d').getImageData(0, canvas.height / 2, canvas.width, 1);
            const lit = [...Array(canvas.width).keys()].filter((x) => data[4 * x + 3] > 150);
            return [lit[0], lit.at(-1)].map((x) => Math.round(10 * x / canvas.width));
        })",
    );
    assert_eq!(bars, json!([[9, 9], [10, 10]]));
    assert_eq!(
        browser.value("player.frames.at(-1).rule_trace.rows[0].bars[1]"),
        json!([[0, [60, 60], [1, 1]]])
    );
    let axes =
        "[...document.querySelectorAll('th.axis')].map((it) => [it.textContent, it.colSpan])";
    assert_eq!(browser.value(axes), json!([["right", 2], ["left", 1]]));
    assert!(browser.text("facts").contains("left100.00 cm"));
    let outputs = browser.text("outputs");
    assert!(outputs.contains("v, m/s") && outputs.contains("w, deg/s"), "{outputs}");
}

#[test]
#[ignore = "needs Chromium"]
fn the_pilot_is_named_and_rules_are_shown_only_if_they_steer() {
    let folder = Folder::new();
    for (pilot, has_rules) in
        [("nearest", true), ("dynamic-window", false), ("lookahead-no-rules", false)]
    {
        folder.run(&format!("drive --pilot {pilot} --wander --timeout 0.5 --report r.html"), 0);
        let browser = &mut Browser::open_file(&folder, "r.html");
        browser.wait_for_text("badges", &format!("pilot: {pilot}"));
        let shown = "[Boolean(document.querySelector('#rules table')), !byId('answers').hidden]";
        assert_eq!(browser.value(shown), json!([has_rules, has_rules]), "{pilot}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_thinned_report_counts_missed_commands_exactly_and_each_bookmark_opens_its_own_moment() {
    let folder = Folder::new();
    let drive = "drive --robot three-sonar --conditions rough --wander --timeout 320";
    folder.write("w.toml", "start = [0, 0, 0]");
    let json = folder.json(&format!("{drive} --world w.toml --report r.html"), 0);
    let browser = &mut Browser::open_file(&folder, "r.html");
    assert!(browser.text("summary").contains("the gravest of 2"));
    browser.value("player.seek(Infinity)");
    browser.wait_for_text("labels", &format!("){} commands missed", json["onboard_ticks"]));

    // Neighbouring scans differ, so the one that thinning keeps is not each kind's bookmark.
    let ranges = |scan: u32| {
        let gap = 0.5 + f64::from(scan % 997) / 500.0;
        let left = if scan.is_multiple_of(2) { 0.9 * gap } else { 3.0 };
        format!("{},{left:.3},{gap:.3},3\n", f64::from(scan) / 10.0)
    };
    folder.write("log.csv", &format!("t,a,b,c\n{}", (0..6100).map(ranges).collect::<String>()));
    folder.run("replay log.csv --robot three-sonar --compare untuned --report r.html", 0);
    let (head, _) = unpack(&folder.read("r.html"));
    let bookmarks = head["bookmarks"].as_array().unwrap();
    assert!(head["stride"] == 2 && bookmarks.len() >= 10, "{}", head["bookmarks"]);
    let browser = &mut Browser::open_file(&folder, "r.html");
    for (index, bookmark) in (1..).zip(bookmarks) {
        let choose = format!("Object.assign(byId('bookmarks'), {{ selectedIndex: {index} }})");
        browser.value(&format!("{choose}.onchange()"));
        browser.wait_for_text("clock", &format!("{:.2} s", number(&bookmark["time_s"])));
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_cut_has_its_reason_and_the_legend_has_every_sensor_and_surface() {
    let folder = Folder::new();
    folder.write("mixed.toml", include_str!("../fixtures/mixed.toml"));
    let world = "start = [0, 0, 0]\n[drops]\npolygons = [[[1, -3], [2, -3], [2, 3], [1, 3]]]\n\
        [glass]\nwalls = [[[-2, -1], [-2, 1]]]\n[low]\ncircles = [[-1, 2, 0.1]]\n\
        [dark]\nreturns = 0.2\ncircles = [[-1, -2, 0.1]]";
    folder.write("w.toml", world);
    folder.run("drive --robot mixed.toml --world w.toml --goal=3,0 --timeout 5 --report r.html", 1);
    let browser = &mut Browser::open_file(&folder, "r.html");
    browser.wait_for_text("play", "Play");
    browser.value("player.seek(player.frames.findIndex((it) => it.cut?.sensor === 5))");
    browser.wait_for_text("badges", "the guard stepped in, for a drop found by the cliff sensors");
    assert_eq!(browser.value("player.frames[player.index].cut.place[0]"), json!(0.18));
    assert_eq!(browser.value("player.stage.robot.corners.length"), json!(6));
    let legend = browser.text("legend");
    for name in ["sonars", "ToF", "bumpers", "cliff sensors", "glass", "dark", "low", "drop"] {
        assert!(legend.contains(name), "{legend}");
    }
}
