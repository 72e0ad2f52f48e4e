//! A stop from the page gets through, and no delayed order moves a robot.

use std::io::Write;
use std::net::TcpStream;

use serde_json::Value;

use crate::page::browser::Browser;
use crate::page::tunnel::Tunnel;
use crate::page::{Fleet, Page};
use crate::support::{Folder, eventually, wait_for};

const STOP: &str = r#""stop""#;

#[test]
fn a_stop_gets_through_any_number_of_idle_and_slow_connections() {
    let Fleet { page, address, .. } = &Fleet::driving(&["jackal"]);
    let head = format!("token={} HTTP/1.1\r\nHost: {}\r\n", page.token, page.host);
    let openings = [
        String::new(),
        "GET /fra".into(),
        format!("GET /frames?feed=0&{head}\r\n"),
        format!("POST /order?{head}Content-Length: 6\r\n\r\n\"st"),
    ];
    let open = |opening: &String| {
        let mut stream = TcpStream::connect(&page.host).unwrap();
        stream.write_all(opening.as_bytes()).unwrap();
        stream
    };
    let _crowd: Vec<TcpStream> = openings.iter().cycle().take(600).map(open).collect();
    assert_eq!(page.ask("POST /order?", STOP).0, 200);
    assert!(!wait_for(address, 1, |_, _| true).reading.unwrap().state.is_armed());
}

#[test]
fn an_order_to_move_is_refused_if_its_page_had_not_heard_of_a_stop_or_it_was_delayed() {
    let Fleet { page, address, .. } = &Fleet::driving(&["jackal"]);
    let now_ms = || {
        let news: Value = serde_json::from_str(&page.ask("GET /frames?", "").1).unwrap();
        news["now_ms"].as_u64().unwrap()
    };
    let arm = |news_ms| page.ask(&format!("POST /order?robot=1&news_ms={news_ms}"), r#""arm""#);
    let before_ms = now_ms();
    assert_eq!(page.ask("POST /order?news_ms=0", STOP).0, 200);
    assert_eq!(arm(before_ms), (409, "a stop came first".into()));
    let after_ms = now_ms() + 1;
    eventually(|| (now_ms() > after_ms + 2500).then_some(()));
    assert_eq!(arm(after_ms), (409, "it was too long on its way".into()));
    assert!(!wait_for(address, 1, |_, _| true).reading.unwrap().state.is_armed());
    assert_eq!(arm(now_ms()).0, 200);
}

#[test]
#[ignore = "needs Chromium"]
fn a_stop_gets_past_the_browsers_own_stalled_requests() {
    let fleet = Fleet::driving(&["jackal"]);
    let tunnel = Tunnel::to(&fleet.page);
    let browser = &mut Browser::open(&tunnel.address);
    tunnel.stall(|request| request.starts_with("GET"));
    browser.value("for (let n = 0; n < 20; n++) void fetch(`frames?n=${n}`).catch(() => {})");
    browser.wait_for_text("badges", "no contact");
    browser.click("stop");
    browser.wait_for_text("notice", "Stop is confirmed");
    fleet.wait_until_stopped(1);
}

#[test]
#[ignore = "needs Chromium"]
fn space_stops_wherever_the_focus_is_and_neither_arms_nor_freezes_the_picture() {
    let folder = Folder::new();
    let mut drive = folder.spawn("drive --view --wander");
    let browser = &mut Browser::open(&Page::of(&mut drive).address);
    for id in ["stop", "arm", "play", "robots"] {
        browser.arm("1 (jackal)");
        browser.wait_for_text("badges", "driving");
        browser
            .wait_until(&format!("(byId('{id}').focus(), document.activeElement.id === '{id}')"));
        browser.press(" ");
        browser.wait_for_text("notice", "Stop is confirmed");
        browser.wait_for_text("badges", "told to stop");
        assert_eq!(browser.text("play"), "Look back");
    }
}
