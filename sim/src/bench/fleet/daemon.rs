//! The real daemon, as a child process that cannot outlive this one.

use crate::child::KillOnDrop;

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

pub struct ChildDaemon {
    _reaper: KillOnDrop,
    process: KillOnDrop,
    pub address: SocketAddr,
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
        let mut process = KillOnDrop(process.context("cannot start the daemon")?);
        let reaper = process.reaper().spawn();
        let reaper = KillOnDrop(reaper.context("cannot start a shell to watch over the daemon")?);
        let address = read_address(&mut process.0).context("the daemon did not start")?;
        Ok(Self { _reaper: reaper, process, address })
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
