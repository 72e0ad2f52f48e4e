//! A second process that stops the motors when this one is killed or frozen.
//!
//! It is this same program, run with other arguments. Its standard input is a heartbeat: each byte
//! is [`Watchdog::AT_REST`] or else a code for how to stop the motors. When the heartbeat ends or
//! times out, it acts on the last byte.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

static SCRIPT: OnceLock<PathBuf> = OnceLock::new();

/// A running watchdog. Dropping it ends the heartbeat, and waits for the process to exit.
pub struct Watchdog(Child);

impl Watchdog {
    /// The heartbeat while there is nothing to stop.
    pub const AT_REST: u8 = 0;

    /// Says that this process is an interpreter, and that the program is its `script`.
    pub fn run_by_script(script: &Path) {
        SCRIPT.get_or_init(|| script.into());
    }

    /// This program must handle `command` and `arguments` by calling [`Self::run`].
    pub fn start(command: &str, arguments: &[String], output: Stdio) -> io::Result<Self> {
        // It has its own name and process group, so that killing ours by either spares it.
        let mut process = Command::new("/proc/self/exe");
        // An interpreter finds its packages by its name.
        match SCRIPT.get() {
            Some(script) => {
                process.arg0(std::env::args_os().next().unwrap_or_default()).arg(script)
            }
            None => process.arg0(command),
        };
        process.arg(command).args(arguments).process_group(0);
        process.stdin(Stdio::piped()).stdout(output).stderr(Stdio::null()).spawn().map(Self)
    }

    /// Sends one heartbeat. It fails if the watchdog has died.
    pub fn feed(&mut self, code: u8) -> io::Result<()> {
        let fed = self.0.stdin.as_mut().expect("it is piped").write_all(&[code]);
        fed.map_err(|_| io::Error::other("its watchdog has ended"))
    }

    /// Runs this process as the watchdog, until its input ends. A `stop` that fails is retried
    /// after each further `timeout`. The caller must keep signals from ending it sooner.
    pub fn run(timeout: Duration, mut stop: impl FnMut(u8) -> io::Result<()>) -> io::Result<()> {
        let (beat, heartbeats) = channel();
        std::thread::Builder::new().spawn(move || {
            io::stdin().lock().bytes().map_while(Result::ok).try_for_each(|byte| beat.send(byte))
        })?;
        let mut code = Self::AT_REST;
        loop {
            match (heartbeats.recv_timeout(timeout), code) {
                (Ok(next), _) => code = next,
                (Err(RecvTimeoutError::Timeout), Self::AT_REST) => {}
                (Err(RecvTimeoutError::Timeout), _) => {
                    code = stop(code).map_or(code, |()| Self::AT_REST)
                }
                (Err(RecvTimeoutError::Disconnected), Self::AT_REST) => return Ok(()),
                (Err(RecvTimeoutError::Disconnected), _) => return stop(code),
            }
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // Waiting closes its input.
        self.0.wait().map(drop).unwrap_or(());
    }
}
