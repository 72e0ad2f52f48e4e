//! A second process that stops the motors when this one is killed or frozen.
//!
//! It is this same program, run with other arguments. Its input is a heartbeat of bytes, each
//! [`Watchdog::AT_REST`] or else a code for how to stop the motors. When that ends or pauses, it acts
//! on the last.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

/// A running watchdog. Dropping it ends its heartbeat, and waits for it to end too.
pub struct Watchdog(Child);

impl Watchdog {
    /// The heartbeat while there is nothing to stop.
    pub const AT_REST: u8 = 0;

    /// This program must answer `command` and `arguments` by calling [`Self::run`].
    pub fn start(command: &str, arguments: &[String], output: Stdio) -> io::Result<Self> {
        // It has neither our name nor our process group, so whatever kills those leaves it.
        let mut process = Command::new("/proc/self/exe");
        process.arg0(command).arg(command).args(arguments).process_group(0);
        process.stdin(Stdio::piped()).stdout(output).stderr(Stdio::null()).spawn().map(Self)
    }

    /// One heartbeat. It fails if the watchdog has died.
    pub fn feed(&mut self, code: u8) -> io::Result<()> {
        let fed = self.0.stdin.as_mut().expect("it is piped").write_all(&[code]);
        fed.map_err(|_| io::Error::other("its watchdog has ended"))
    }

    /// Is the watchdog, until its input ends. A `stop` that fails is tried again after each further
    /// `timeout`. The caller must keep signals from ending it sooner.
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
