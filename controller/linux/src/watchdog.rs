//! A second process that stops the motors when this one is killed or frozen.
//!
//! The motor board would run on for 2 s. The watchdog has the board's port for its output, and a
//! heartbeat for its input. When that ends or pauses, it writes a stop.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use nix::fcntl::OFlag;

/// The subcommand of this program that calls [`run_watchdog`].
pub const WATCHDOG_COMMAND: &str = "motor-watchdog";
/// Five of the board's loops, each of which has a heartbeat.
const TIMEOUT: Duration = Duration::from_millis(170);

/// A running watchdog. It stops the motors once more when this is dropped, and ends.
pub(crate) struct Watchdog(Child);

impl Watchdog {
    /// Opens the device for a watchdog. Do that first, since a serial port is then made exclusive.
    pub fn open_port(path: &str) -> io::Result<File> {
        let flags = OFlag::O_NOCTTY | OFlag::O_NONBLOCK;
        File::options().write(true).custom_flags(flags.bits()).open(path)
    }

    pub fn start(port: File) -> io::Result<Self> {
        // It has neither our name nor our process group, so whatever kills those leaves it.
        let mut command = Command::new("/proc/self/exe");
        command.arg0(WATCHDOG_COMMAND).arg(WATCHDOG_COMMAND).process_group(0);
        command.stdin(Stdio::piped()).stdout(port).stderr(Stdio::null()).spawn().map(Self)
    }

    /// It fails if the watchdog has died.
    pub fn feed(&mut self) -> io::Result<()> {
        let fed = self.0.stdin.as_mut().expect("it is piped").write_all(&[0]);
        fed.map_err(|_| io::Error::other("its watchdog has ended"))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // Waiting closes its input.
        self.0.wait().map(drop).unwrap_or(());
    }
}

/// Is the watchdog, until its input ends. The caller must keep signals from ending it sooner.
pub fn run_watchdog() -> io::Result<()> {
    let (beat, heartbeats) = channel();
    std::thread::Builder::new().spawn(move || {
        io::stdin().lock().bytes().map_while(Result::ok).try_for_each(|_| beat.send(()))
    })?;
    let stop = || io::stdout().write_all(crate::motors::STOP).and_then(|()| io::stdout().flush());
    loop {
        match heartbeats.recv_timeout(TIMEOUT) {
            Ok(()) => {}
            // A port that is full gets the next one.
            Err(RecvTimeoutError::Timeout) => stop().unwrap_or(()),
            Err(RecvTimeoutError::Disconnected) => return stop(),
        }
    }
}
