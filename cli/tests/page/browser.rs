//! Headless Chromium, driven by its DevTools protocol over a pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Folder, eventually};

/// Chromium's end of the pipe is descriptors 3 and 4. It refuses to run as root in its sandbox.
const LAUNCH: &str = r#"
    [ "$(id -u)" = 0 ] && unconfined=--no-sandbox
    exec "${SIDESTEP_CHROMIUM:-chromium}" $unconfined --headless --remote-debugging-pipe \
        --disable-gpu --disable-quic --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --window-size=1440,1000 \
        --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \
        --user-data-dir="$0" 3<&0 4>&1 >/dev/null 2>&1"#;

pub struct Browser {
    child: Child,
    to: ChildStdin,
    from: BufReader<ChildStdout>,
    session: Value,
    calls: u64,
    _profile: tempfile::TempDir,
}

impl Browser {
    /// Opens a page of ours, and waits until it has drawn a frame.
    pub fn open(address: &str) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCH]).arg(profile.path());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (to, from) =
            (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        let mut browser =
            Self { child, to, from, session: Value::Null, calls: 0, _profile: profile };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": target["targetId"], "flatten": true });
        browser.session = browser.call("Target.attachToTarget", attach)["sessionId"].take();
        browser.call("Runtime.enable", json!({}));
        browser.call("Page.navigate", json!({ "url": address }));
        browser.wait_until("Boolean(document.getElementById('clock')?.textContent)");
        browser
    }

    pub fn open_file(folder: &Folder, name: &str) -> Self {
        Self::open(&format!("file://{}/{name}", folder.path().display()))
    }

    /// Gives the page a touch screen of this width and height.
    pub fn emulate_phone(&mut self, [width, height]: [u32; 2]) {
        let screen = json!({
            "width": width, "height": height, "screenWidth": width, "screenHeight": height,
            "deviceScaleFactor": 1, "mobile": true,
        });
        self.call("Emulation.setDeviceMetricsOverride", screen);
        let touch = json!({ "enabled": true, "maxTouchPoints": 5 });
        self.call("Emulation.setTouchEmulationEnabled", touch);
    }

    /// Fails if the page has thrown an exception meanwhile.
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut request = json!({ "id": self.calls, "method": method, "params": params });
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        write!(self.to, "{request}\0").expect("`chromium` is installed");
        loop {
            let mut bytes = Vec::new();
            self.from.read_until(0, &mut bytes).unwrap();
            bytes.pop().expect("`chromium` is installed, and runs");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            assert!(message["method"] != "Runtime.exceptionThrown", "{message}");
            if message["id"] == self.calls {
                assert!(message["result"]["exceptionDetails"].is_null(), "{request}: {message}");
                return message["result"].take();
            }
        }
    }

    /// The value of `expression`, or of the promise that it gives.
    pub fn value(&mut self, expression: &str) -> Value {
        let params =
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        self.call("Runtime.evaluate", params)["result"]["value"].take()
    }

    pub fn text(&mut self, id: &str) -> String {
        self.value(&format!("byId('{id}').textContent")).as_str().unwrap().into()
    }

    #[track_caller]
    pub fn wait_until(&mut self, condition: &str) {
        eventually(|| (self.value(condition) == true).then_some(()));
    }

    #[track_caller]
    pub fn wait_for_text(&mut self, id: &str, words: &str) {
        eventually(|| self.text(id).contains(words).then_some(()));
    }

    /// The place at these shares of an element's width and its height.
    fn place(&mut self, id: &str, [across, down]: [f64; 2]) -> (f64, f64) {
        let frame = self.value(&format!("byId('{id}').getBoundingClientRect().toJSON()"));
        let of = |name: &str| frame[name].as_f64().unwrap();
        (of("left") + across * of("width"), of("top") + down * of("height"))
    }

    /// Puts fingers on an element at the first of `steps`, moves them through the rest, and lifts
    /// them. Places are shares of its size.
    pub fn touch(&mut self, id: &str, steps: &[&[[f64; 2]]]) {
        self.put_fingers(id, steps);
        self.lift_fingers();
    }

    pub fn put_fingers(&mut self, id: &str, steps: &[&[[f64; 2]]]) {
        for (step, fingers) in steps.iter().enumerate() {
            let point = |(finger, &shares)| {
                let (x, y) = self.place(id, shares);
                json!({ "id": finger, "x": x, "y": y })
            };
            let points: Value = fingers.iter().enumerate().map(point).collect();
            let kind = if step == 0 { "touchStart" } else { "touchMove" };
            self.call("Input.dispatchTouchEvent", json!({ "type": kind, "touchPoints": points }));
        }
    }

    pub fn lift_fingers(&mut self) {
        self.call("Input.dispatchTouchEvent", json!({ "type": "touchEnd", "touchPoints": [] }));
    }

    /// Clicks with the mouse on an element, at these shares of its width and its height.
    pub fn click_at(&mut self, id: &str, shares: [f64; 2]) {
        let (x, y) = self.place(id, shares);
        for kind in ["mouseMoved", "mousePressed", "mouseReleased"] {
            let button = if kind == "mouseMoved" { "none" } else { "left" };
            let event = json!({ "type": kind, "x": x, "y": y, "button": button, "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn click(&mut self, id: &str) {
        self.click_at(id, [0.5; 2]);
    }

    /// Repeats `give` until the page confirms the order `name`. On a busy machine the page may be
    /// out of date for a moment, and then it rightly sends none.
    #[track_caller]
    pub fn order(&mut self, name: &str, give: impl Fn(&mut Self)) {
        eventually(|| {
            self.wait_until("!byId('arm').disabled");
            give(self);
            self.wait_until("!orders.waiting");
            let notice = self.text("order-notice");
            (notice.starts_with(name) && notice.ends_with(" is confirmed.")).then_some(())
        });
    }

    #[track_caller]
    pub fn arm(&mut self, robot: &str) {
        self.order(&format!("Arm for robot {robot}"), |browser| browser.click("arm"));
    }

    /// Clicks on the map where it shows this place.
    pub fn click_ground(&mut self, x: f64, y: f64) {
        let shares = self.value(&format!(
            "(({{ centre, scale, canvas }}) => [0.5 + ({x} - centre[0]) * scale / canvas.clientWidth,
                0.5 - ({y} - centre[1]) * scale / canvas.clientHeight])(player.chart)"
        ));
        self.click_at("map", serde_json::from_value(shares).unwrap());
    }

    /// Presses or releases the key of this `code`, as the event of this `kind`.
    pub fn key(&mut self, kind: &str, code: &str) {
        self.call("Input.dispatchKeyEvent", json!({ "type": kind, "code": code }));
    }

    pub fn press(&mut self, key: &str) {
        // With its text and its code, a key also does what the browser itself has it do.
        let (text, code) = if key == " " { (key, 32) } else { ("", 0) };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({ "type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code });
            self.call("Input.dispatchKeyEvent", event);
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}
