//! Runs the binary in a folder of its own.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use serde_json::Value;
use sidestep_client::{Client, RobotStatus};
use sidestep_formats::ROBOT_PRESETS;
use sidestep_protocol::Reading;

/// How long another process may take over anything. It only keeps a failure from hanging.
const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path().join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }

    /// The first six columns of a trace.
    pub fn trace(&self, name: &str) -> Vec<Vec<f64>> {
        self.read(name)
            .lines()
            .skip(1)
            .map(|row| row.split(',').take(6).map(|cell| cell.parse().unwrap()).collect())
            .collect()
    }

    /// Writes a preset robot's file, with `from` replaced by `to`.
    pub fn write_robot(&self, name: &str, preset: &str, from: &str, to: &str) {
        let (_, text) = ROBOT_PRESETS.into_iter().find(|&(name, _)| name == preset).unwrap();
        assert!(text.contains(from));
        self.write(name, &text.replace(from, to));
    }

    /// Writes a world that starts in a dead end, and returns the flags that choose it.
    pub fn dead_end(&self) -> &'static str {
        self.write("dead-end.toml", "walls = [[[-2, 1.2], [1.5, 1.2], [1.5, -1.2], [-2, -1.2]]]");
        "--world dead-end.toml --start=0,0,0 --goal=3,0"
    }

    /// A program that runs in this folder.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path()).stdin(Stdio::null());
        // No test may find a GPU, a daemon that it did not start, or another's stops.
        command.env("CUDA_VISIBLE_DEVICES", "").env("SIDESTEP_DAEMON", "127.0.0.1:0");
        command.env("XDG_STATE_HOME", self.path().join("state")).env_remove("SIDESTEP_KEY_FILE");
        command
    }

    fn command(&self, words: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_sidestep"));
        command.args(words.split(' '));
        command
    }

    /// A command that takes the place of a shell, once that has run `prelude`.
    pub fn command_after(&self, prelude: &str, words: &str) -> Command {
        let mut command = self.program("sh");
        command.args(["-c", &format!("{prelude} && exec \"$@\""), "-"]);
        command.arg(env!("CARGO_BIN_EXE_sidestep")).args(words.split(' '));
        command
    }

    /// Runs a command that must exit with `status`. Returns its output and its errors.
    #[track_caller]
    pub fn run(&self, words: &str, status: i32) -> (String, String) {
        let output = self.command(words).output().unwrap();
        let texts =
            (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
        assert_eq!(output.status.code(), Some(status), "{words}: {texts:?}");
        texts
    }

    #[track_caller]
    pub fn json(&self, words: &str, status: i32) -> Value {
        serde_json::from_str(&self.run(&format!("{words} --json"), status).0).unwrap()
    }

    pub fn spawn(&self, words: &str) -> Running {
        Running::new(&mut self.command(words))
    }

    /// Starts a command, and waits for its first line.
    pub fn start(&self, words: &str) -> (Running, String) {
        let mut running = self.spawn(words);
        let line = running.read_line();
        (running, line)
    }

    /// Starts a daemon on a free port, and returns its address.
    pub fn serve(&self, flags: &str) -> (Running, String) {
        let mut daemon = self.spawn(format!("serve --json {flags}").trim());
        let address = daemon.read_address();
        (daemon, address)
    }
}

/// A process that is killed when this is dropped.
pub struct Running {
    child: Child,
    output: BufReader<ChildStdout>,
    log: Receiver<String>,
}

impl Running {
    pub fn new(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let ((sender, log), errors) = (channel(), BufReader::new(child.stderr.take().unwrap()));
        std::thread::spawn(move || {
            errors.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { output: BufReader::new(child.stdout.take().unwrap()), child, log }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Waits until `serve --json` says where it listens.
    pub fn read_address(&mut self) -> String {
        serde_json::from_str::<Value>(&self.read_line()).unwrap()["listen"].as_str().unwrap().into()
    }

    /// Waits for the next line of its output.
    pub fn read_line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line.trim().into()
    }

    /// Reads the log until a line holds `words`, and returns that line.
    #[track_caller]
    pub fn wait_for_log(&mut self, words: &str) -> String {
        let deadline = Instant::now() + TIMEOUT;
        let next =
            || self.log.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
        let line = std::iter::from_fn(next)
            .inspect(|line| eprintln!("{line}"))
            .find(|line| line.contains(words));
        line.unwrap_or_else(|| panic!("it never logged {words:?}"))
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn interrupt(&self) {
        self.signal("INT");
    }

    /// Waits for it to end, and returns its status and the rest of its output.
    pub fn finish(mut self) -> (i32, String) {
        let status = eventually(|| self.child.try_wait().unwrap());
        let mut text = String::new();
        self.output.read_to_string(&mut text).unwrap();
        (status.code().unwrap(), text)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

/// Waits for something that another process must do.
#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(start.elapsed() < TIMEOUT, "it never happened");
        std::thread::sleep(Duration::from_millis(30));
    }
}

/// Waits until the daemon's robot `id` passes `test`.
#[track_caller]
pub fn wait_for(
    address: &str,
    id: u32,
    test: impl Fn(&RobotStatus, Reading) -> bool,
) -> RobotStatus {
    let mut client = Client::connect(address).unwrap();
    let passes = |robot: &RobotStatus| {
        robot.id == id && robot.reading.is_some_and(|reading| test(robot, reading))
    };
    eventually(|| client.status().unwrap().robots.into_iter().find(passes))
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}
