//! Keeps the daemon busy with a job, which is submitted again whenever it ends.

use std::net::SocketAddr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use sidestep_client::Client;
use sidestep_fuzzy::Backend;

use crate::child::KillOnDrop;

/// How often the daemon is asked whether the job is at work.
const SAMPLE_EVERY: Duration = Duration::from_millis(100);

/// A thread that supervises the job, so that the robots' thread waits for no process.
pub struct Load {
    /// The thread ends when this is dropped.
    alive: Sender<()>,
    thread: JoinHandle<Result<f64>>,
}

/// A command of ours with `--via`.
struct Submitter {
    command: Command,
    process: KillOnDrop,
    daemon: Client,
}

impl Load {
    /// Runs `sidestep` with these words, and returns once its job has taken a step.
    pub fn start(
        program: &Path,
        words: &[String],
        daemon: SocketAddr,
        backend: Backend,
    ) -> Result<Self> {
        let mut command = Command::new(program);
        command.args(words).args([format!("--via={daemon}"), format!("--backend={backend}")]);
        command.env("RUST_LOG", "warn").stdin(Stdio::null()).stdout(Stdio::null());
        let process = KillOnDrop(command.spawn().context("cannot start the job")?);
        let mut submitter = Submitter { command, process, daemon: Client::connect(daemon)? };
        while !submitter.is_at_work()? {
            if submitter.has_ended()? {
                bail!("the job ended before it was seen at work: give it more to do");
            }
            std::thread::sleep(SAMPLE_EVERY);
        }
        let (alive, ended) = channel();
        Ok(Self { alive, thread: std::thread::spawn(move || submitter.keep_busy(&ended)) })
    }

    /// Ends the job, and returns the share of the time for which it was taking steps.
    pub fn finish(self) -> Result<f64> {
        drop(self.alive);
        self.thread.join().expect("the thread does not panic")
    }
}

impl Submitter {
    fn keep_busy(mut self, ended: &Receiver<()>) -> Result<f64> {
        let (mut busy, mut samples) = (0_u32, 0_u32);
        while ended.recv_timeout(SAMPLE_EVERY) == Err(RecvTimeoutError::Timeout) {
            busy += u32::from(self.is_at_work()?);
            samples += 1;
            if self.has_ended()? {
                self.process = KillOnDrop(self.command.spawn().context("cannot start the job")?);
            }
        }
        Ok(f64::from(busy) / f64::from(samples.max(1)))
    }

    fn is_at_work(&mut self) -> Result<bool> {
        Ok(self.daemon.status()?.jobs.iter().any(|job| job.progress.is_some()))
    }

    /// A job that only missed its aim has still been a load.
    fn has_ended(&mut self) -> Result<bool> {
        match self.process.0.try_wait()? {
            Some(end) if !matches!(end.code(), Some(0 | 1)) => bail!("the job failed ({end})"),
            end => Ok(end.is_some()),
        }
    }
}
