//! The manual's commands run, and its links lead somewhere.
//!
//! Each page has a folder of its own, in which its blocks are taken in order:
//!
//! | Fence | Its block |
//! |---|---|
//! | `sh` | runs |
//! | `sh public-data` | runs in the test that has public data |
//! | `sh no-run` | needs hardware, a GPU, ROS or minutes, so only its flags are checked |
//! | `toml file=NAME` | is saved under that name |
//!
//! A command must exit with 0, unless its comment begins `# exits with N`. One whose comment begins
//! `# keeps running` goes on until a line that begins `# Press Ctrl-C`, or to the end of its block.
//! One whose comment is `# until it says "WORDS"` is repeated until it prints them.
#![cfg(unix)]

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use sidestep_client::DEFAULT_ADDRESS;

use crate::support::{Folder, eventually};

/// These begin in an empty folder. Other pages may name the checkout's files.
const WALK_THROUGHS: [&str; 5] =
    ["docs/simulator.md", "docs/robot.md", "docs/rules.md", "docs/replay.md", "docs/workloads.md"];

/// What the manual calls the ports that `sim` prints.
const PORTS: [&str; 2] = ["/dev/pts/3", "/dev/pts/4"];

/// Nothing listens here, and a daemon that is told to takes a free port.
const NO_DAEMON: &str = "127.0.0.1:0";

/// How long a robot may take to connect and to become ready for an order.
const READY_WITHIN: Duration = Duration::from_secs(30);

fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

struct Page {
    /// Its path in the checkout.
    name: String,
    /// All that is outside its blocks.
    prose: String,
    blocks: Vec<Block>,
}

struct Block {
    fence: String,
    text: String,
}

impl Page {
    fn read(path: &Path) -> Self {
        let name = path.strip_prefix(checkout()).unwrap().display().to_string();
        let text = std::fs::read_to_string(path).unwrap();
        let (mut prose, mut blocks, mut lines) = (String::new(), Vec::new(), text.lines());
        while let Some(line) = lines.next() {
            if let Some(fence) = line.trim_start().strip_prefix("```") {
                let inside: Vec<_> = lines.by_ref().take_while(|end| end.trim() != "```").collect();
                blocks.push(Block { fence: fence.into(), text: inside.join("\n") });
            } else {
                prose.extend([line, "\n"]);
            }
        }
        Self { name, prose, blocks }
    }

    fn all() -> Vec<Self> {
        let (mut paths, mut pages) =
            (vec![checkout().join("README.md"), checkout().join("docs")], Vec::new());
        while let Some(path) = paths.pop() {
            if path.is_dir() {
                paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            } else if path.extension().is_some_and(|extension| extension == "md") {
                pages.push(Self::read(&path));
            }
        }
        pages
    }

    fn lines(&self, fence: &str) -> impl Iterator<Item = Line> {
        self.blocks.iter().filter(move |block| block.fence == fence).flat_map(Block::lines)
    }

    /// The anchors that GitHub gives its headings.
    fn anchors(&self) -> impl Iterator<Item = String> {
        self.prose.lines().filter(|line| line.starts_with('#')).map(|heading| {
            let mut anchor = heading.trim_start_matches(['#', ' ']).to_lowercase();
            anchor.retain(|letter| letter.is_alphanumeric() || " -_".contains(letter));
            anchor.replace(' ', "-")
        })
    }

    /// Runs the blocks that have this fence, and counts their `sidestep` commands.
    fn run(&self, fence: &str) -> usize {
        let mut shell = Shell::new(&self.name);
        for block in &self.blocks {
            if let Some((_, name)) = block.fence.split_once(" file=") {
                shell.folder.write(name, &block.text);
            } else if block.fence == fence {
                shell.run_block(block);
            }
        }
        shell.commands
    }
}

struct Line {
    command: String,
    comment: String,
}

impl Block {
    fn lines(&self) -> Vec<Line> {
        let split = |line: &str| {
            let (command, comment) = line.split_once("# ").unwrap_or((line, ""));
            let command = command.trim().replace("cargo run --release --", "sidestep");
            Line { command, comment: comment.into() }
        };
        self.text.replace("\\\n", "").lines().map(split).collect()
    }
}

/// A reader's terminals.
struct Shell<'a> {
    page: &'a str,
    /// Before the folder, so that these end before it goes.
    terminals: Vec<Terminal>,
    folder: Folder,
    daemon: String,
    ports: Vec<String>,
    commands: usize,
}

impl<'a> Shell<'a> {
    fn new(page: &'a str) -> Self {
        let folder = Folder::new();
        if !WALK_THROUGHS.contains(&page) {
            for name in ["examples", "formats"] {
                symlink(checkout().join(name), folder.path().join(name)).unwrap();
            }
        }
        let daemon = NO_DAEMON.into();
        Self { page, terminals: Vec::new(), folder, daemon, ports: Vec::new(), commands: 0 }
    }

    fn run_block(&mut self, block: &Block) {
        for Line { command, comment } in block.lines() {
            // Cargo is what runs this test.
            if command.split(' ').any(|word| word == "cargo") {
                continue;
            }
            self.commands += usize::from(command.contains("sidestep "));
            if comment.starts_with("Press Ctrl-C") {
                self.interrupt_latest();
            } else if comment.starts_with("keeps running") {
                self.start(&command);
            } else if let Some(words) = comment.strip_prefix("until it says ") {
                self.repeat_until(&command, words.trim_matches('"'));
            } else if let Some(status) = comment.strip_prefix("exits with ") {
                self.run(&command, status[..1].parse().unwrap());
            } else {
                self.run(&command, 0);
            }
        }
        while !self.terminals.is_empty() {
            self.interrupt_latest();
        }
        self.ports.clear();
    }

    /// Gives a command this page's own daemon, ports and home, and no way to any other.
    fn command(&self, text: &str) -> Command {
        let localise = |word| match PORTS.iter().position(|&port| port == word) {
            Some(port) => self.ports.get(port).expect("no `sim` has printed that port").as_str(),
            None if word == DEFAULT_ADDRESS => self.daemon.as_str(),
            None => word,
        };
        let words: Vec<&str> = text.split(' ').map(localise).collect();
        for (index, word) in words.iter().enumerate() {
            let (flag, value) = word.split_once('=').unwrap_or_else(|| {
                let next = words.get(index + 1).filter(|next| !next.starts_with("--"));
                (word, next.copied().unwrap_or_default())
            });
            let is_ours = match flag {
                "--via" | "--connect" | "--listen" | "--play" => {
                    value.is_empty() || value == self.daemon
                }
                "--port" | "--lidar" | "--motors" | "--link" => {
                    self.ports.iter().any(|port| port == value)
                }
                "--ros2" | "--view-port" => false,
                _ => true,
            };
            assert!(is_ours, "{}: `{text}` reaches outside the test, so mark it no-run", self.page);
        }

        let binaries = Path::new(env!("CARGO_BIN_EXE_sidestep")).parent().unwrap();
        let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command.args(["-c", &words.join(" ")]).current_dir(self.folder.path()).stdin(Stdio::null());
        command.env("PATH", path).env("HOME", self.folder.path()).env_remove("XDG_DATA_HOME");
        command.env("CUDA_VISIBLE_DEVICES", "").env("SIDESTEP_DAEMON", &self.daemon);
        command.env_remove("SIDESTEP_KEY_FILE").env_remove("XDG_STATE_HOME");
        command
    }

    /// A reader types slowly enough for a robot to connect, so beside one this tries again.
    fn run(&self, text: &str, status: i32) {
        let start = Instant::now();
        loop {
            let output = self.command(text).output().unwrap();
            if output.status.code() == Some(status) {
                return;
            }
            assert!(
                !self.ports.is_empty() && start.elapsed() < READY_WITHIN,
                "{}: `{text}` should exit with {status}, but gave {}\n{}{}",
                self.page,
                output.status,
                String::from_utf8_lossy(&output.stdout),
                String::from_utf8_lossy(&output.stderr),
            );
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    /// A busy machine can starve a process for long enough to disarm its robot, as it should.
    fn repeat_until(&self, text: &str, words: &str) {
        eventually(|| {
            let output = String::from_utf8(self.command(text).output().unwrap().stdout).unwrap();
            if output.contains("fell silent") {
                self.command("sidestep arm").output().unwrap();
            }
            output.contains(words).then_some(())
        });
    }

    /// Starts a command, and waits until it says that it is ready.
    fn start(&mut self, text: &str) {
        let log = self.folder.path().join(format!("terminal-{}.log", self.commands));
        let mut command = self.command(&format!("exec {text} 2>&1"));
        let child = command.stdout(File::create(&log).unwrap()).spawn().unwrap();
        let name = text.split(' ').nth(1).unwrap().to_owned();
        let mut terminal = Terminal { child, log, name, page: self.page.into() };
        match terminal.name.as_str() {
            "serve" => {
                let banner = terminal.wait_for("Serving on ", 1).remove(0);
                self.daemon = banner.split([' ', ',']).nth(2).unwrap().into();
            }
            "sim" => {
                self.ports = terminal.wait_for("/dev/", 1 + usize::from(text.contains("--devices")))
            }
            "control" => drop(terminal.wait_for("Controlling ", 1)),
            "drive" => drop(terminal.wait_for("Open http://127.0.0.1:", 1)),
            _ => panic!("{}: nothing tells when `{text}` is ready", self.page),
        }
        self.terminals.push(terminal);
    }

    fn interrupt_latest(&mut self) {
        let terminal = self.terminals.pop().expect("nothing is running");
        if terminal.name == "serve" {
            self.daemon = NO_DAEMON.into();
        }
        terminal.interrupt();
    }
}

/// A command that keeps running. It is killed when this is dropped.
struct Terminal {
    child: Child,
    log: PathBuf,
    /// The subcommand.
    name: String,
    page: String,
}

impl Terminal {
    fn assert_running(&mut self) {
        let ended = self.child.try_wait().unwrap();
        assert!(ended.is_none(), "{}: `{}` has ended\n{}", self.page, self.name, self.output());
    }

    fn output(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into()
    }

    /// Waits for so many whole lines that begin with `start`.
    fn wait_for(&mut self, start: &str, count: usize) -> Vec<String> {
        eventually(|| {
            self.assert_running();
            let output = self.output();
            let whole = output.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
            let lines: Vec<_> =
                whole.filter(|line| line.starts_with(start)).map(Into::into).collect();
            (lines.len() >= count).then_some(lines)
        })
    }

    fn interrupt(mut self) {
        self.assert_running();
        let kill = format!("kill -INT {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        let status = eventually(|| self.child.try_wait().unwrap());
        // A drive that is cut short has missed its goal.
        let is_a_drive = matches!(self.name.as_str(), "sim" | "drive");
        assert!(
            status.success() || is_a_drive && status.code() == Some(1),
            "{}: `{}` gave {status}\n{}",
            self.page,
            self.name,
            self.output()
        );
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

/// Has the binary parse a command's flags and their values, and stop at `--help`. That cannot find
/// a flag that is missing, or two that conflict. What follows `--` is a command of its own.
fn parses(command: &str) -> bool {
    command.split(" -- ").all(|part| {
        let words = part.split_whitespace().take_while(|word| !["|", ">", "&"].contains(word));
        let mut help = Command::new(env!("CARGO_BIN_EXE_sidestep"));
        help.args(words).arg("--help").env("SIDESTEP_DAEMON", NO_DAEMON);
        help.output().unwrap().status.success()
    })
}

#[test]
fn the_commands_run() {
    let run = |page: &Page| (page.name.clone(), page.run("sh"));
    let counts: HashMap<_, _> = Page::all().par_iter().with_max_len(1).map(run).collect();
    assert!(WALK_THROUGHS.iter().chain(&["README.md"]).all(|&name| counts[name] > 0), "{counts:?}");
    println!("{} commands ran", counts.values().sum::<usize>());
}

#[test]
#[ignore = "needs public data"]
fn the_commands_on_public_data_run_or_name_real_files() {
    let data = std::env::var("SIDESTEP_DATA").expect("SIDESTEP_DATA names the public data");
    let pages = Page::all();
    for line in pages.iter().flat_map(|page| page.lines("sh no-run")) {
        for path in
            line.command.split(' ').filter_map(|word| word.strip_prefix("\"$SIDESTEP_DATA\""))
        {
            assert!(Path::new(&format!("{data}{path}")).exists(), "{}", line.command);
        }
    }
    let count: usize = pages.par_iter().map(|page| page.run("sh public-data")).sum();
    assert!(count > 0);
    println!("{count} commands ran");
}

#[test]
fn the_flags_of_other_commands_parse() {
    assert!(parses("drive --pilot onboard") && parses("bench fleet -- golomb 9"));
    for wrong in
        ["drive --pilots onboard", "drive --pilot x", "bench x", "bench fleet -- golomb -x"]
    {
        assert!(!parses(wrong), "{wrong}");
    }

    let mut count = 0;
    for page in Page::all() {
        let prose = page.prose.replace('\n', " ");
        let quoted = prose.split('`').skip(1).step_by(2).map(String::from);
        let unrun = ["sh no-run", "sh public-data"].into_iter().flat_map(|fence| page.lines(fence));
        for text in unrun.map(|line| line.command).chain(quoted) {
            let Some(command) = text.strip_prefix("sidestep ") else { continue };
            if !command.contains("COMMAND") {
                assert!(parses(command), "{}: `{text}` does not parse", page.name);
                count += 1;
            }
        }
    }
    assert!(count > 0);
    println!("{count} commands parsed");
}

#[test]
fn no_block_escapes_by_its_fence() {
    for page in Page::all() {
        for Block { fence, text } in &page.blocks {
            let is_checked = ["sh", "sh no-run", "sh public-data"].contains(&fence.as_str());
            let has_commands = text.lines().any(|line| line.starts_with("sidestep "));
            assert!(is_checked || !has_commands, "{}: ```{fence}", page.name);
        }
    }
}

#[test]
fn the_links_lead_somewhere() {
    let mut broken = Vec::new();
    for page in Page::all() {
        let here = checkout().join(&page.name);
        let links = page.prose.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path = if file.is_empty() { here.clone() } else { here.with_file_name(file) };
            let has_anchor = || Page::read(&path).anchors().any(|heading| heading == anchor);
            if !(path.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", page.name));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_manuals_rule_base_robot_and_world_drive_together() {
    let folder = Folder::new();
    for (name, page) in [
        ("rules", "docs/rules.md"),
        ("robot", "docs/reference/robots.md"),
        ("world", "docs/reference/worlds.md"),
    ] {
        let page = Page::read(&checkout().join(page));
        let example = page.blocks.iter().find(|block| block.fence.starts_with("toml")).unwrap();
        folder.write(&format!("{name}.toml"), &example.text);
    }
    let json = folder.json("drive --rules rules.toml --robot robot.toml --world world.toml", 0);
    assert_eq!(json["outcome"], "reached");
}
