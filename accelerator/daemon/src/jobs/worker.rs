//! The job process's side. Its standard input and output carry the job channel's own messages.

use std::io::{self, Write, stdin, stdout};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use sidestep_protocol::jobs::{
    Backend, Failure, JobStatus, MAX_CHUNK, Progress, ToClient, ToDaemon,
};
use sidestep_protocol::operator::text;

use crate::jobs::wire;

const REPORT_INTERVAL: Duration = Duration::from_millis(50);

static IS_CANCELLED: AtomicBool = AtomicBool::new(false);

/// Reports the job's progress to the daemon.
pub struct Reporter {
    due: Instant,
}

impl Reporter {
    /// Call it after each step. It breaks once the job has been cancelled.
    pub fn report(&mut self, mut progress: Progress) -> ControlFlow<()> {
        if Instant::now() >= self.due {
            self.due = Instant::now() + REPORT_INTERVAL;
            progress.figure = progress.figure.filter(|figure| figure.is_finite());
            let mut status = JobStatus::default();
            status.progress = Some(progress);
            // If the daemon has gone, the thread that reads from it ends the process.
            wire::send(stdout().lock(), &ToClient::Status(status), &[]).unwrap_or(());
        }
        if IS_CANCELLED.load(Ordering::Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

/// Sends the job's output to its client as it is written, a chunk for each write.
pub struct Output(());

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(MAX_CHUNK)];
        wire::send(stdout().lock(), &ToClient::Data(chunk.len() as u32), chunk)?;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Hands an input of this many `bytes` to `job`, and reports where it ran, or its error.
/// The process ends as soon as the daemon does, even in the middle of a step.
pub fn work(
    bytes: usize,
    job: impl FnOnce(Vec<u8>, &mut Reporter, Output) -> Result<Backend, String>,
) -> io::Result<()> {
    // If memory runs out, the OOM killer should choose this process and not the daemon.
    std::fs::write("/proc/self/oom_score_adj", "1000").unwrap_or(());
    let input = receive_input(bytes).map_err(|error| format!("the input is not whole: {error}"));
    let result = input.and_then(|input| {
        std::thread::spawn(|| {
            while let Ok(message) = wire::receive::<ToDaemon>(&mut stdin().lock()) {
                IS_CANCELLED.fetch_or(message == ToDaemon::Cancel, Ordering::Relaxed);
            }
            std::process::exit(2);
        });
        job(input, &mut Reporter { due: Instant::now() }, Output(()))
    });
    let last = match result {
        Ok(backend) => ToClient::Done(backend),
        Err(reason) => ToClient::Failed { cause: Failure::Error, reason: text(&reason) },
    };
    wire::send(stdout(), &last, &[])
}

fn receive_input(bytes: usize) -> io::Result<Vec<u8>> {
    let (mut stdin, mut input) = (stdin().lock(), Vec::new());
    input.try_reserve_exact(bytes)?;
    while input.len() < bytes {
        let ToDaemon::Data(length) = wire::receive(&mut stdin)? else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        wire::read_chunk(&mut stdin, length, &mut input)?;
    }
    Ok(input)
}
