//! A job's process, and the threads that read its output.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::SyncSender;
use std::thread::{Builder, available_parallelism};

use sidestep_protocol::jobs::{Submission, ToClient};
use sidestep_protocol::operator::text;

use crate::jobs::wire::{self, Event};

/// On a contended core, control gets nine tenths. With more, other programs would starve a job.
const NICENESS: &str = "10";
/// A longer line of the log is split.
const LINE_BYTES: u64 = 400;

/// A process that is killed when this is dropped.
pub(crate) struct Process(Child);

impl Process {
    /// Its output and its log each end with an [`Event::PipeClosed`].
    pub const PIPES: u8 = 2;

    pub fn start(
        program: &Path,
        job: &Submission,
        events: &SyncSender<Event>,
    ) -> io::Result<(Self, ChildStdin)> {
        // `nice` acts before the program has any thread, so every one of them inherits it.
        let mut command = Command::new("nice");
        command.args(["-n", NICENESS]).arg(program);
        command.args(["job", &job.kind, &job.bytes.to_string()]);
        command.args(job.backend.map(|backend| format!("--backend={backend}")));
        // Enough threads would outweigh control, however low the priority of each.
        let cores = available_parallelism().map_or(1, usize::from);
        command.args(job.threads.map(|threads| format!("--threads={}", cores.min(threads.into()))));
        // The client chooses what it shows of the log.
        command.env("RUST_LOG", "info");
        // Its own process group keeps a Ctrl-C at the daemon's terminal from reaching it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());

        let mut process = Self(command.spawn()?);
        let Child { stdin, stdout, stderr, .. } = &mut process.0;
        let pipes = stdin.take().zip(stdout.take()).zip(stderr.take());
        let ((input, output), log) = pipes.expect("all three are piped");
        relay("job output", output, events.clone(), next_message)?;
        relay("job log", log, events.clone(), next_line)?;
        Ok((process, input))
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    /// Kills it, unless it has ended, and returns its exit status.
    pub fn end(&mut self) -> io::Result<ExitStatus> {
        self.0.kill().and_then(|()| self.0.wait())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end().map(drop).unwrap_or(());
    }
}

/// Forwards what `next` reads from a pipe, until the pipe or the channel closes.
fn relay<R: Read + Send + 'static>(
    name: &str,
    pipe: R,
    events: SyncSender<Event>,
    next: fn(&mut BufReader<R>) -> Option<Event>,
) -> io::Result<()> {
    let run = move || {
        let mut pipe = BufReader::new(pipe);
        let mut all = std::iter::from_fn(|| next(&mut pipe)).chain([Event::PipeClosed]);
        all.try_for_each(|event| events.send(event).ok());
    };
    Builder::new().name(name.into()).spawn(run).map(drop)
}

fn next_message(pipe: &mut impl BufRead) -> Option<Event> {
    let (message, mut chunk) = (wire::receive(pipe).ok()?, Vec::new());
    if let ToClient::Data(bytes) = message {
        wire::read_chunk(pipe, bytes, &mut chunk).ok()?;
    }
    Some(Event::Worker(message.into(), chunk))
}

fn next_line(pipe: &mut impl BufRead) -> Option<Event> {
    let mut line = Vec::new();
    pipe.take(LINE_BYTES).read_until(b'\n', &mut line).ok().filter(|&length| length > 0)?;
    let line = ToClient::Log(text(String::from_utf8_lossy(&line).trim_end()));
    Some(Event::Worker(line.into(), Vec::new()))
}
