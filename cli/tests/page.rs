//! `--report` and `--view`.
#![cfg(unix)]

mod browser;
mod browsing;
mod drawing;
mod liveness;
mod phone;
mod stopping;
mod tunnel;

use std::io::{Read, Write};
use std::net::TcpStream;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use sidestep_protocol::Point;

use crate::support::{Folder, Running, eventually, number, wait_for};

/// A report's head and its frames.
fn unpack(html: &str) -> (Value, Vec<Value>) {
    let packed = html.split_once(r#"type="text/plain">"#).unwrap().1.split_once('<').unwrap().0;
    let packed = BASE64_STANDARD.decode(packed).unwrap();
    let text = std::io::read_to_string(flate2::read::GzDecoder::new(&packed[..])).unwrap();
    let mut lines = text.lines().map(|line| serde_json::from_str(line).unwrap());
    (lines.next().unwrap(), lines.collect())
}

/// A live page's server.
struct Page {
    address: String,
    host: String,
    token: String,
}

impl Page {
    fn of(running: &mut Running) -> Self {
        let address = running.wait_for_log("Open http://127.0.0.1:").replace("Open ", "");
        let (host, token) = address["http://".len()..].split_once("/?token=").unwrap();
        Self { host: host.into(), token: token.into(), address: address.clone() }
    }

    /// The status and the body of the answer. `headers` end in a line break.
    fn request(&self, line: &str, headers: &str, body: &str) -> (u16, String) {
        let (mut stream, mut answer) = (TcpStream::connect(&self.host).unwrap(), String::new());
        let end = format!("Connection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(format!("{line} HTTP/1.1\r\n{headers}{end}").as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.into())
    }

    fn ask(&self, line: &str, body: &str) -> (u16, String) {
        let line = format!("{line}&token={}", self.token);
        self.request(&line, &format!("Host: {0}\r\nOrigin: http://{0}\r\n", self.host), body)
    }

    /// Waits for a frame of the first feed that passes `test`.
    fn wait_for(&self, test: impl Fn(&Value) -> bool) -> Value {
        let mut from = 0;
        eventually(|| {
            let news = self.ask(&format!("GET /frames?feed=0&from={from}"), "").1;
            let news: Value = serde_json::from_str(&news).unwrap();
            from = news["next"].as_u64()?;
            news["frames"].as_array()?.iter().find(|frame| test(frame)).cloned()
        })
    }
}

/// A daemon with a page, and its wandering robots, which are numbered from 1.
struct Fleet {
    robots: Vec<Running>,
    daemon: Running,
    address: String,
    page: Page,
    folder: Folder,
}

impl Fleet {
    fn new(presets: &[&str], flags: &str) -> Self {
        let folder = Folder::new();
        let (mut daemon, address) = folder.serve(&format!("--view {flags}"));
        let robot = |(id, preset)| {
            let robot = folder.spawn(&format!("sim --connect {address} --robot {preset} --wander"));
            wait_for(&address, id, |robot, reading| robot.commands > 5 || reading.state.is_armed());
            robot
        };
        let robots = (1..).zip(presets).map(robot).collect();
        Self { robots, page: Page::of(&mut daemon), daemon, address, folder }
    }

    /// They steer themselves, so a busy machine does not stop them.
    fn driving(presets: &[&str]) -> Self {
        let fleet = Self::new(presets, "--arm --pilot onboard");
        for id in 1..=presets.len() as u32 {
            wait_for(&fleet.address, id, |_, reading| reading.state.is_armed());
        }
        fleet
    }

    fn wait_until_stopped(&self, id: u32) {
        wait_for(&self.address, id, |_, reading| {
            reading.state.to_string().contains("told to stop")
        });
    }
}

#[test]
fn a_report_holds_each_tick_of_a_drive_and_changes_nothing_in_it() {
    let folder = Folder::new();
    for pilot in ["host", "onboard", "lookahead"] {
        let drive = format!("drive --pilot {pilot} --conditions rough --goal=7,4");
        folder.run(&format!("{drive} --trace plain.csv"), 0);
        let json = folder.json(&format!("{drive} --trace shown.csv --report r.html"), 0);
        assert!(folder.read("plain.csv") == folder.read("shown.csv") && json["report"] == "r.html");

        let (html, trace) = (folder.read("r.html"), folder.trace("shown.csv"));
        let (head, frames) = unpack(&html);
        assert!(!html.contains("://"), "it needs nothing from the network");
        assert_eq!(head["stage"]["table"]["cells"][3][5], serde_json::json!([23]));
        assert_eq!(frames.len(), trace.len());
        for (frame, row) in frames.iter().zip(trace) {
            assert!((0..3).all(|at| (number(&frame["pose"][at]) - row[1 + at]).abs() < 1e-3));
        }
        let count = |test: &dyn Fn(&Value) -> bool| frames.iter().filter(|it| test(it)).count();
        assert_eq!(json["guarded_ticks"], count(&|frame| frame["guarded"] == true));
        // A rough link loses 5% of frames, and delays the rest by 50 ms.
        assert!((1..frames.len() / 5).contains(&count(&|frame| frame["link"][1] == 1)));
        assert!(count(&|frame| frame["link"][0].as_f64() > Some(50.0)) > frames.len() / 2);
        assert!(count(&|frame| frame["returns"][0].is_number()) > frames.len() / 2);
        assert!(count(&|frame| frame["rule_trace"]["rows"][0].is_object()) > frames.len() / 2);
        assert_eq!(count(&|frame| frame["paths"][15].is_array()) > 0, pilot == "lookahead");
    }
}

#[test]
fn a_reports_scans_lie_on_the_obstacles() {
    let folder = Folder::new();
    folder.run("drive --robot rover --goal=4.5,3 --report r.html", 0);
    let world = sidestep_world::default_scene().world;
    let speck = sidestep_protocol::Footprint::Disc { radius_m: 0.0 };
    let mut count = 0;
    for frame in unpack(&folder.read("r.html")).1 {
        for place in frame["returns"].as_array().unwrap().chunks(2) {
            let [x, y] = [0, 1].map(|at| number(&frame["pose"][at]) + number(&place[at]) / 100.0);
            let pose = sidestep_protocol::Pose::new(x as f32, y as f32, 0.0);
            assert!(world.clearance(speck, pose, 0.0, 1.0) < 0.15, "{pose:?} at {}", frame["t"]);
            count += 1;
        }
    }
    assert!(count > 5000);
}

#[test]
fn a_replays_report_shows_the_rules_answers_for_the_chosen_scans() {
    let folder = Folder::new();
    folder.run("drive --record d.mcap", 0);
    let replay = "replay d.mcap --from 2 --to 5 --compare untuned --out o.csv";
    let json = folder.json(&format!("{replay} --report r.html"), 0);
    let ((head, frames), rows) = (unpack(&folder.read("r.html")), folder.trace("o.csv"));
    assert_eq!(json["scans"], frames.len());
    for (frame, row) in frames.iter().zip(rows) {
        assert!((number(&frame["rule_trace"]["fused"][0]) - row[3]).abs() < 1e-3);
        assert!((number(&frame["velocities"][3][0]) - row[4]).abs() < 1e-3);
        assert!(frame["velocities"][1].is_array() && frame["velocities"][4].is_array());
    }
    assert!(
        (number(&head["bookmarks"][0]["time_s"]) - number(&json["approaches"][0]["t"])).abs()
            < 1e-3
    );

    for other in ["d.mcap", "./o.csv"] {
        assert!(
            folder.run(&format!("{replay} --report {other}"), 2).1.contains("a file of its own")
        );
    }
    assert!(folder.run("drive --report no/r.html", 2).1.contains("no/r.html: cannot be written"));
}

#[test]
#[ignore = "needs public data"]
fn the_report_of_ten_intel_logs_is_under_20_mb() {
    let folder = Folder::new();
    let log = std::env::var("SIDESTEP_DATA").unwrap() + "/logs/carmen/intel.clf.bz2";
    let log = std::io::read_to_string(sidestep_formats::open_input(log.as_ref()).unwrap()).unwrap();
    folder.write("ten.log", &log.repeat(10));
    assert_eq!(folder.json("replay ten.log --report r.html", 0)["scans"], 136_310);
    let html = folder.read("r.html");
    assert!(html.len() < 20_000_000 && unpack(&html).1.len() > 3000);
}

#[test]
fn the_live_page_refuses_a_request_with_no_token_or_from_another_site() {
    let folder = Folder::new();
    let (mut daemon, address) = folder.serve("--view");
    let page = Page::of(&mut daemon);
    let _robot = folder.spawn(&format!("sim --connect {address}"));
    wait_for(&address, 1, |robot, _| robot.commands > 0);

    let (ours, token) = (&format!("Host: {}\r\n", page.host), &format!("?token={}", page.token));
    for (query, headers) in [
        ("", ours.clone()),
        ("?token=", ours.clone()),
        (&token[..token.len() - 1], ours.clone()),
        (&format!("{token}0"), ours.clone()),
        (&format!("?token={}", "0".repeat(32)), ours.clone()),
        (token, String::new()),
        (token, "Host: robot.example\r\n".into()),
        (token, "Host: localhost.example:80\r\n".into()),
        (token, format!("{ours}Origin: http://robot.example\r\n")),
        (token, format!("{ours}Origin: http://127.0.0.1:1\r\n")),
        (token, format!("{ours}Origin: null\r\n")),
    ] {
        for route in ["GET /", "GET /frames", "POST /order"] {
            let (status, _) = page.request(&format!("{route}{query}"), &headers, r#""arm""#);
            assert_eq!(status, 403, "{route}{query} with {headers}");
        }
    }
    assert_eq!(page.ask("GET /order?robot=1", r#""arm""#).0, 404);
    for body in ["", r#""spin""#, r#"{"goal":{"x":1e99,"y":0}}"#, &" ".repeat(300)] {
        assert_eq!(page.ask("POST /order?robot=1", body).0, 400, "{body}");
    }
    assert!(!wait_for(&address, 1, |_, _| true).reading.unwrap().state.is_armed());

    assert_eq!(page.request(&format!("GET /{token}"), "Host: localhost:9\r\n", "").0, 200);
    assert_eq!(
        page.ask("POST /order?robot=7", r#""arm""#),
        (409, "there is no robot 7; the robots are 1".into())
    );
    assert_eq!(page.ask("POST /order?robot=1", r#"{"goal":{"x":3,"y":2}}"#).0, 200);
    assert_eq!(page.ask("POST /order?robot=1", r#""arm""#).0, 200);
    let reading = wait_for(&address, 1, |_, reading| reading.state.is_armed()).reading.unwrap();
    assert_eq!(reading.goal.point(), Some(Point::new(3.0, 2.0)));
    let frame = page.wait_for(|frame| frame["armed"] == true && frame["returns"][0].is_number());
    assert!(number(&frame["link"][2]) > 0.0);
}

#[test]
fn a_viewed_drive_on_a_port_waits_for_more_goals_and_leaves_a_report() {
    let folder = Folder::new();
    let (_robot, device) = folder.start("sim --pty --stay");
    let mut drive =
        folder.spawn(&format!("drive --port {device} --goal=1.8,3 --view --report r.html"));
    let page = Page::of(&mut drive);
    page.wait_for(|frame| frame["state"] == "at its goal" && frame["velocities"][0][0] == 0.0);
    assert_eq!(page.ask("POST /order?robot=1", r#"{"goal":{"x":2.5,"y":3}}"#).0, 200);
    let is_there = |frame: &Value| (number(&frame["goal"][0]) - 2.5).abs() < 0.05;
    page.wait_for(|frame| frame["state"] == "at its goal" && is_there(frame));
    drive.interrupt();
    assert_eq!(drive.finish().0, 0);
    let (head, frames) = unpack(&folder.read("r.html"));
    assert!(head["stage"]["origin"] == "link" && number(&frames.last().unwrap()["pose"][0]) > 2.2);
}

#[test]
fn a_viewed_drive_says_when_its_robot_cannot_hear_an_order() {
    let folder = Folder::new();
    let mut drive = folder.spawn("drive --view --cut-link-at 0.5");
    let page = Page::of(&mut drive);
    page.wait_for(|frame| frame["state"] == "stopped: the host fell silent");
    assert_eq!(
        page.ask("POST /order?robot=1", r#""arm""#),
        (409, "the robot did not answer".into())
    );
    let port = page.host.split_once(':').unwrap().1;
    assert!(folder.run(&format!("drive --view --view-port {port}"), 2).1.contains("in use"));
}
