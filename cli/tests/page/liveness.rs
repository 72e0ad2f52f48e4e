//! The live page shows only what it knows to be true now.

use serde_json::Value;

use crate::page::browser::Browser;
use crate::page::tunnel::Tunnel;
use crate::page::{Fleet, Page};
use crate::support::{Folder, wait_for};

/// What the page says of the robot's state.
const STATUS: &str = "byId('summary').textContent + byId('badges').textContent";

fn is_withdrawn(status: &Value) -> bool {
    let status = status.as_str().unwrap();
    status.starts_with("Not live") && !status.contains("driving")
}

/// The browser keeps the time, and runs its timers in order however busy the machine is.
#[track_caller]
fn assert_withdrawn_within_2_s(browser: &mut Browser) {
    let status = browser.value(&format!("sleep(2000).then(() => {STATUS})"));
    assert!(is_withdrawn(&status), "{status}");
    assert_eq!(browser.value("byId('arm').disabled && byId('wander').disabled"), true);
}

#[test]
#[ignore = "needs Chromium"]
fn a_stalled_tunnel_or_daemon_shows_within_2_s_and_a_stop_is_unconfirmed_until_it_arrives() {
    let fleet = Fleet::driving(&["jackal"]);
    let tunnel = Tunnel::to(&fleet.page);
    let browser = &mut Browser::open(&tunnel.address);
    let stall_tunnel = |is_stalled| tunnel.stall(if is_stalled { |_| true } else { |_| false });
    let stall_daemon = |is_stalled| fleet.daemon.signal(if is_stalled { "STOP" } else { "CONT" });
    for stall in [&stall_tunnel as &dyn Fn(bool), &stall_daemon] {
        browser.arm("1 (jackal)");
        browser.wait_for_text("badges", "driving");
        stall(true);
        assert_withdrawn_within_2_s(browser);
        browser.click("stop");
        browser.wait_for_text("notice", "Stop is not confirmed");
        stall(false);
        browser.wait_for_text("notice", "Stop is confirmed");
        browser.wait_for_text("summary", "Live.");
        browser.wait_for_text("badges", "stopped");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_robot_that_hangs_is_silent_and_a_daemon_that_is_killed_is_out_of_contact() {
    let Fleet { page, robots, daemon, .. } = Fleet::driving(&["jackal"]);
    let browser = &mut Browser::open(&page.address);
    robots[0].signal("STOP");
    assert_withdrawn_within_2_s(browser);
    browser.wait_for_text("notice", "robot 1 (jackal) is silent");
    robots[0].signal("CONT");
    browser.wait_for_text("summary", "Live.");
    drop(daemon);
    browser.wait_for_text("notice", "Sidestep does not answer");
    assert!(is_withdrawn(&browser.value(STATUS)));
}

#[test]
#[ignore = "needs Chromium"]
fn a_collision_withdraws_the_state_and_is_named() {
    let folder = Folder::new();
    let mover = "[[movers]]\nradius_m = 3\nspeed = 9\npath = [[-12, 0], [40, 0]]";
    folder.write("w.toml", &format!("start = [0, 0, 0]\ngoal = [50, 0]\n{mover}"));
    let mut drive = folder.spawn("drive --view --world w.toml");
    let browser = &mut Browser::open(&Page::of(&mut drive).address);
    browser.wait_for_text("notice", "Sidestep has ended. Was run into after");
    assert!(is_withdrawn(&browser.value(STATUS)));
}

#[test]
#[ignore = "needs Chromium"]
fn the_shown_robot_stays_when_it_has_gone_and_the_daemons_end_is_named() {
    let mut fleet = Fleet::new(&["burger", "rover"], "");
    let browser = &mut Browser::open(&fleet.page.address);
    browser.wait_for_text("robots", "Robot 2: rover");
    drop(fleet.robots.remove(0));
    browser.wait_for_text("notice", "robot 1 (burger) has gone: its connection was closed");
    browser.click_at("arm", [0.5; 2]);
    browser.click_at("map", [0.5; 2]);
    assert_withdrawn_within_2_s(browser);
    assert!(browser.text("title").contains("robot 1 (burger)"));
    assert_eq!(browser.value("byId('robots').value"), "Robot 1, gone: burger");
    let other = wait_for(&fleet.address, 2, |_, _| true).reading.unwrap();
    assert!(!other.state.is_armed() && other.goal.point().is_none());
    browser.click("stop");
    browser.wait_for_text("notice", "Stop is not confirmed: the others have stopped, but robot 1");

    browser.value("Object.assign(byId('robots'), { selectedIndex: 1 }).onchange()");
    browser.arm("2 (rover)");
    fleet.daemon.interrupt();
    browser.wait_for_text("notice", "Sidestep has ended. The daemon was shut down.");
    assert!(is_withdrawn(&browser.value(STATUS)));
}

#[test]
#[ignore = "needs Chromium"]
fn a_moment_that_is_looked_back_at_stays_however_many_frames_come() {
    let fleet = Fleet::driving(&["rover"]);
    let browser = &mut Browser::open(&fleet.page.address);
    browser.wait_until("player.frames.length > 20");
    browser.click_at("scrub", [0.3, 0.5]);
    browser.wait_for_text("badges", "this is the past");
    let shown = "new Promise(requestAnimationFrame).then(() =>
        [byId('clock').textContent, byId('scrub').value, byId('map').toDataURL(), byId('strips').toDataURL()])";
    let before = browser.value(shown);
    // Over two minutes of a drive that goes on, far past all that has been sensed.
    browser.value(
        "player.add(Array.from({ length: 2500 }, (_, tick) => {
            const last = player.recent.at(-1);
            return { ...last, t: last.t + tick / 20, pose: [tick / 20, 0, 0], returns: player.recent.findLast((it) => it.returns.length).returns };
        }))",
    );
    assert!(browser.value(shown) == before);
    assert_eq!(browser.value("player.recent.length"), 2400);
    browser.click("play");
    browser.wait_until("player.index === 2399");
}

#[test]
#[ignore = "needs Chromium"]
fn uploaded_rules_miss_no_command_and_the_hosts_are_not_shown_for_them() {
    let Fleet { folder, address, page, .. } = &Fleet::new(&["jackal"], "");
    let whiskers = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/whiskers");
    folder.run(&format!("upload {whiskers}.toml --bind {whiskers}.bind.toml --via {address}"), 0);
    let browser = &mut Browser::open(&page.address);
    // A busy machine may starve the link, which disarms the robot.
    while browser.value("player.frames.filter((frame) => frame.steering).length < 10") == true {
        browser.arm("1 (jackal)");
    }
    browser.value("player.seek(player.frames.findLastIndex((frame) => frame.steering))");
    browser.wait_for_text("badges", "pilot: onboard, by its own rules");
    browser.wait_for_text("rules", "The robot steers by rules of its own");
    assert!(browser.text("labels").contains(")0 commands missed"));
}

#[test]
fn ctrl_c_of_a_viewed_drive_says_that_it_was_interrupted_and_counts_all_of_it() {
    let folder = Folder::new();
    folder.write("w.toml", "start = [0, 0, 0]\ngoal = [1, 0]");
    let mut drive = folder.spawn("drive --view --world w.toml");
    let page = Page::of(&mut drive);
    page.wait_for(|frame| frame["state"] == "at its goal");
    assert_eq!(page.ask("POST /order?robot=1", r#"{"goal":{"x":900,"y":0}}"#).0, 200);
    page.wait_for(|frame| frame["pose"][0].as_f64() > Some(2.0));
    drive.interrupt();
    let (status, text) = drive.finish();
    assert!(status == 1 && text.starts_with("Interrupted while driving, after"), "{text}");
    let path_m = text.split_once(" s and ").unwrap().1.split_once(" m.").unwrap().0;
    assert!(path_m.parse::<f32>().unwrap() >= 2.0, "{text}");
}

#[test]
fn a_viewed_drive_that_waits_at_its_goal_ends_when_its_time_is_up() {
    let folder = Folder::new();
    folder.write("w.toml", "start = [0, 0, 0]\ngoal = [0.3, 0]");
    let mut drive = folder.spawn("drive --view --world w.toml --timeout 1");
    Page::of(&mut drive).ask("GET /frames?", "");
    let (status, text) = drive.finish();
    assert!(
        status == 0 && text.starts_with("Reached the goal, and ended there after 1.0 s"),
        "{text}"
    );
}
