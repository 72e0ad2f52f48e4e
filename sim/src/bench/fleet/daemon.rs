//! The real daemon, as a child process that cannot outlive this one.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::Value;
use sidestep_fuzzy::Backend;

/// The unit of the times in `/proc`.
const PROC_TICK: Duration = Duration::from_millis(10);
/// Where the user time is in `/proc/PID/stat`, after the command's name. The system time follows.
const USER_TIME_AT: usize = 11;

/// A process that is killed when this is dropped.
pub struct Owned(pub Child);

impl Drop for Owned {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait().map(drop)).unwrap_or(());
    }
}

pub struct ChildDaemon {
    /// A shell that ends the daemon when its input closes, as that does even if we are killed.
    /// It is dropped first, so that it never signals a process ID that has been given out again.
    _reaper: Owned,
    process: Owned,
    address: SocketAddr,
}

/// What the daemon had used at some time.
#[derive(Clone, Copy)]
pub struct Usage {
    pub rss_kib: u64,
    cpu: Duration,
    at: Instant,
}

impl Usage {
    /// The share of one core.
    pub fn cpu_share_since(self, before: Self) -> f64 {
        (self.cpu - before.cpu).div_duration_f64(self.at - before.at)
    }
}

impl ChildDaemon {
    pub fn start(program: &Path, backend: Backend, pilot: &str) -> Result<Self> {
        let process = Command::new(program)
            .args(["serve", "--arm", "--listen", "127.0.0.1:0", "--json"])
            .args(["--backend", &backend.to_string(), "--pilot", pilot])
            // Or it would log several lines for each robot.
            .env("RUST_LOG", "warn")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn();
        let mut process = Owned(process.context("cannot start the daemon")?);
        let reaper = Command::new("sh")
            .args(["-c", &format!("read -r _; kill -KILL {}", process.0.id())])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        let reaper = Owned(reaper.context("cannot start a shell to watch over the daemon")?);
        let address = read_address(&mut process.0).context("the daemon did not start")?;
        Ok(Self { _reaper: reaper, process, address })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Nothing, on a system with no `/proc`.
    pub fn usage(&self) -> Option<Usage> {
        let read =
            |name| std::fs::read_to_string(format!("/proc/{}/{name}", self.process.0.id())).ok();
        let (status, stat) = (read("status")?, read("stat")?);
        let rss_kib = status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()?;
        let times = stat.rsplit_once(')')?.1.split_whitespace().skip(USER_TIME_AT).take(2);
        let ticks: u32 = times.map(|time| time.parse::<u32>().ok()).sum::<Option<_>>()?;
        Some(Usage { rss_kib, cpu: PROC_TICK * ticks, at: Instant::now() })
    }
}

fn read_address(daemon: &mut Child) -> Option<SocketAddr> {
    let banner = BufReader::new(daemon.stdout.as_mut()?).lines().next()?.ok()?;
    serde_json::from_str::<Value>(&banner).ok()?["listen"].as_str()?.parse().ok()
}
