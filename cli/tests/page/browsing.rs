//! The page in a real browser.

use serde_json::{Value, json};

use crate::page::browser::Browser;
use crate::page::{Fleet, Page, unpack};
use crate::support::{Folder, wait_for};

const MARKUP: &str = "<img&src=x&onerror=hacked=1><!--<script>";
const TERM: &str = "</script><b>near</b>";

/// Writes rules with markup in a term's name, and a world with markup in its file's.
fn write_markup(folder: &Folder) -> String {
    let rules = include_str!("../../../formats/builtin/rules.toml");
    let rules = rules.replace("\nnear     =", &format!("\n'{TERM}' ="));
    folder.write("rules.toml", &rules.replace("\nnear  ", &format!("\n{TERM}  ")));
    folder.write(&format!("{MARKUP}.toml"), include_str!("../../../formats/builtin/world.toml"));
    format!("--rules rules.toml --world {MARKUP}.toml")
}

fn shows_markup_as_text(browser: &mut Browser) {
    assert!(browser.text("title").contains(MARKUP) && browser.text("rules").contains(TERM));
    let planted = "[document.querySelectorAll('img, #rules b').length, typeof hacked]";
    assert_eq!(browser.value(planted), json!([0, "undefined"]));
}

#[test]
#[ignore = "needs Chromium"]
fn a_report_plays_pauses_and_scrubs_and_shows_markup_as_text() {
    let folder = Folder::new();
    folder.run(&format!("drive {} --report r.html", write_markup(&folder)), 0);
    let (_, frames) = unpack(&folder.read("r.html"));
    let browser = &mut Browser::open_file(&folder, "r.html");
    shows_markup_as_text(browser);

    let mut pictures = Vec::new();
    for share in [0.6, 0.3] {
        browser.click_at("scrub", [share, 0.5]);
        let index = browser.value("byId('scrub').valueAsNumber").as_u64().unwrap() as usize;
        assert!((index as f64 / frames.len() as f64 - share).abs() < 0.02);
        browser.wait_for_text("clock", &format!("{:.2} s", frames[index]["t"].as_f64().unwrap()));
        assert_eq!(browser.text("play"), "Play");
        assert!(browser.value("document.querySelectorAll('td.chosen').length").as_u64() > Some(0));
        pictures.push(browser.value("byId('map').toDataURL()"));
    }
    assert!(pictures[0] != pictures[1]);

    // The drawn footprint's own centroid lies in the interval that the engine reduced it to.
    let strays = browser.value(
        "player.frames.flatMap((frame) => frame.rule_trace?.rows ?? []).slice(1000, 1200).map((row) => {
            const [shape, [min, max]] = [footprint(player.stage, 0, row), player.stage.outputs[0].range];
            const sum = (of) => shape.reduce((all, [lower, upper], at) => all + (lower + upper) * of(at), 0);
            const centroid = min + (max - min) * sum((at) => at / (shape.length - 1)) / sum(() => 1);
            return Math.max(row.intervals[0][0] - centroid, centroid - row.intervals[0][1]);
        })",
    );
    let strays: Vec<f64> = serde_json::from_value(strays).unwrap();
    assert!(strays.len() == 200 && strays.iter().all(|&stray| stray < 0.002), "{strays:?}");

    browser.click_at("fan", [0.1, 0.45]);
    browser.wait_for_text("facts", "° left");
    browser.click_at("fan", [0.9, 0.45]);
    browser.wait_until("/^The sector at \\d+° right/.test(byId('facts').textContent)");
    let paused = browser.value("player.index");
    browser.click("play");
    browser.wait_until(&format!("player.index > {paused}"));
    browser.press(" ");
    browser.wait_for_text("play", "Play");
}

#[test]
#[ignore = "needs Chromium"]
fn a_replays_report_jumps_to_a_near_miss_and_lists_rules_that_make_no_table() {
    let folder = Folder::new();
    let whiskers = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/whiskers");
    folder.run("drive --record d.mcap", 0);
    let rules = format!("--rules {whiskers}.toml --bind {whiskers}.bind.toml");
    let json = folder.json(&format!("replay d.mcap {rules} --report r.html"), 0);
    let browser = &mut Browser::open_file(&folder, "r.html");
    browser.value("Object.assign(byId('bookmarks'), { selectedIndex: 1 }).onchange()");
    browser.wait_for_text("clock", &format!("{:.2}", json["approaches"][0]["t"].as_f64().unwrap()));
    assert!(browser.text("rules").contains(" then "));
}

#[test]
#[ignore = "needs Chromium"]
fn a_live_drive_goes_to_a_clicked_goal_and_obeys_stop_and_arm() {
    let folder = Folder::new();
    let flags = write_markup(&folder);
    let mut drive = folder.spawn(&format!("drive {flags} --view --goal=2,3 --trace t.csv --json"));
    let browser = &mut Browser::open(&Page::of(&mut drive).address);
    shows_markup_as_text(browser);
    browser.wait_until("player.frames.some((frame) => frame.velocities[0][0] > 0.2)");
    browser.click("stop");
    browser.wait_for_text("badges", "stopped: told to stop");
    browser.wait_until("player.frames.at(-1).velocities[0][0] === 0");

    browser.order("The goal for robot 1 (jackal)", |browser| browser.click_ground(2.0, 1.5));
    browser.wait_until("player.frames.at(-1).goal[1] < 2");
    assert_eq!(browser.value("player.frames.at(-1).armed"), false, "a goal does not arm the robot");
    browser.arm("1 (jackal)");
    browser.wait_for_text("badges", "at its goal");
    drive.interrupt();
    let (status, output) = drive.finish();
    let outcome = &serde_json::from_str::<Value>(&output).unwrap()["outcome"];
    assert!(status == 0 && outcome == "reached", "{output}");
    let end = folder.trace("t.csv").pop().unwrap();
    assert!((end[1] - 2.0).hypot(end[2] - 1.5) < 0.25, "{end:?}");
    browser.wait_for_text("notice", "has ended");
}

#[test]
#[ignore = "needs Chromium"]
fn a_daemons_page_arms_the_chosen_robot_and_escape_stops_them_all() {
    let fleet @ Fleet { folder, address, page, .. } = &Fleet::new(&["burger", "sonar-ring"], "");
    folder.run(&format!("arm --id 1 --via {address}"), 0);
    let browser = &mut Browser::open(&page.address);
    browser.value("Object.assign(byId('robots'), { selectedIndex: 1 }).onchange()");
    browser.wait_for_text("title", "sonar-ring");
    browser.arm("2 (sonar-ring)");
    wait_for(address, 2, |_, reading| reading.state.is_armed());
    browser.press("Escape");
    (1..=2).for_each(|id| fleet.wait_until_stopped(id));
}

#[test]
#[ignore = "needs Chromium"]
fn a_live_drive_follows_a_clicked_route_and_a_held_key_through_the_guard() {
    let folder = Folder::new();
    let mut drive = folder.spawn("drive --view --goal=1.5,3");
    let browser = &mut Browser::open(&Page::of(&mut drive).address);
    browser.wait_for_text("badges", "at its goal");
    browser.click("route");
    browser.click_ground(1.5, 2.0);
    browser.click_ground(1.5, 1.0);
    browser.click("face");
    browser.click_ground(0.2, 1.0);
    browser.click("go");
    browser.wait_for_text("badges", "reached 1.5");
    browser.wait_until("Math.abs(player.frames.at(-1).pose[2]) > 3");

    // It now faces a wall, and the guard holds it short of that.
    browser.key("keyDown", "KeyW");
    let last = "player.frames.at(-1)";
    browser.wait_until(&format!("{last}.pose[0] < 0.4 && {last}.velocities[0][0] === 0"));
    browser.key("keyUp", "KeyW");
    browser.wait_for_text("badges", "no goal");
    drive.interrupt();
    assert!(!drive.finish().1.contains("Collided"));
}
