//! What belongs to the process as a whole: its log and its signals.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use signal_hook::consts::{
    SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ,
};

/// While this many lines wait for standard error, newer ones are dropped.
const LOG_BACKLOG: usize = 1024;

/// Hands lines to the thread that writes them, so that a stalled terminal never stalls a robot.
struct Queue(SyncSender<Vec<u8>>);

impl Write for Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if !line.is_empty() {
            self.0.try_send(line.into()).unwrap_or(());
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The log on standard error. `RUST_LOG` chooses how much it says.
pub struct Log {
    lines: SyncSender<Vec<u8>>,
    drained: Receiver<()>,
}

/// Starts the log, unless the process has one. That of a command that runs for long has time stamps.
pub fn start_logging(stamped: bool) -> Log {
    let ((lines, queued), (done, drained)) =
        (sync_channel::<Vec<u8>>(LOG_BACKLOG), sync_channel(1));
    std::thread::spawn(move || {
        for line in queued.iter().take_while(|line| !line.is_empty()) {
            io::stderr().write_all(&line).unwrap_or(());
        }
        done.send(()).unwrap_or(());
    });
    // The DDS library reports much that is in order as an error. `RUST_LOG` can still name it.
    env_logger::Builder::new()
        .filter_module("rustdds", log::LevelFilter::Off)
        .parse_env(env_logger::Env::default().default_filter_or("info"))
        .target(env_logger::Target::Pipe(Box::new(Queue(lines.clone()))))
        .format(move |line, record| {
            if stamped {
                write!(line, "{} ", line.timestamp_millis())?;
            }
            let level = match record.level() {
                log::Level::Error => "error: ",
                log::Level::Warn => "warning: ",
                _ => "",
            };
            writeln!(line, "{level}{}", record.args())
        })
        .try_init()
        .unwrap_or(());
    Log { lines, drained }
}

impl Log {
    /// Waits, but not for ever, until the lines so far are written.
    pub fn finish(self) {
        self.lines.try_send(Vec::new()).unwrap_or(());
        self.drained.recv_timeout(Duration::from_secs(1)).unwrap_or(());
    }
}

/// Makes a write past the limit on a file's size fail like any other, and not end the process.
pub fn survive_file_size_limit() -> io::Result<()> {
    signal_hook::flag::register(SIGXFSZ, Arc::default()).map(drop)
}

/// Which signals ask for an orderly end.
#[derive(Clone, Copy, PartialEq)]
pub enum Interrupts {
    /// Ctrl-C and SIGTERM. A second one kills.
    Usual,
    /// The closing of the terminal too.
    AndHangUp,
    /// Whatever else would end or suspend the process too, and no repeat kills. It is for motors
    /// that would run on without us.
    All,
}

impl Interrupts {
    /// Catches them, and returns a test of whether one has come.
    pub fn catch(self) -> io::Result<impl Fn() -> bool> {
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            if self != Self::All {
                signal_hook::flag::register_conditional_default(signal, interrupted.clone())?;
            }
            signal_hook::flag::register(signal, interrupted.clone())?;
        }
        for &signal in self.others().iter().filter(|&&it| it != SIGHUP || !is_under_nohup()) {
            signal_hook::flag::register(signal, interrupted.clone())?;
        }
        Ok(move || interrupted.load(Ordering::Relaxed))
    }

    fn others(self) -> &'static [i32] {
        match self {
            Self::Usual => &[],
            Self::AndHangUp => &[SIGHUP],
            Self::All => &[SIGHUP, SIGQUIT, SIGTSTP, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU],
        }
    }
}

/// Whether SIGHUP is being ignored. Such a process stays in control when its terminal closes.
fn is_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask & 1 << (SIGHUP - 1) != 0)
}
