//! Long work, done by the daemon.

use std::net::ToSocketAddrs;
use std::num::NonZeroU16;
use std::ops::ControlFlow;

use hmac_sha256::HMAC;
use sidestep_protocol::jobs::{
    Backend, JobStatus, MAX_CHUNK, SILENCE, Submission, ToClient, ToDaemon,
};
use sidestep_protocol::operator::text;

use crate::ClientError;
use crate::connection::Connection;

/// Work for a daemon. `docs/reference/jobs.md` in the repository lists the kinds, and what each
/// takes.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Job<'a> {
    /// The kind of work, such as `eval/1`.
    pub kind: &'a str,
    /// All that it works on, in the layout of its kind.
    pub input: &'a [u8],
    /// Where it runs. With none, the daemon's side picks by the size of the work.
    pub backend: Option<Backend>,
    /// The most threads that it uses. With none, there is one for each of the daemon's cores.
    pub threads: Option<NonZeroU16>,
    /// The daemon's key, if it has one. The key is never sent, but nothing else is encrypted.
    pub key: Option<&'a [u8]>,
}

/// What a client hears while it waits.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// How the job stands. It comes several times a second.
    Status(&'a JobStatus),
    /// A line that the job has logged.
    Log(&'a str),
}

/// What a job gave.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The result, in the layout of the job's kind.
    pub output: Vec<u8>,
    /// Where it was worked out.
    pub backend: Backend,
}

impl<'a> Job<'a> {
    /// A job that has no key, and leaves its back end and its threads to the daemon.
    pub fn new(kind: &'a str, input: &'a [u8]) -> Self {
        Self { kind, input, backend: None, threads: None, key: None }
    }

    /// Submits it to the daemon at `address`, and blocks until it has ended.
    ///
    /// When `watch` breaks, the job is cancelled. One that has begun then gives its result so far.
    /// If `watch` takes longer than [`SILENCE`], the daemon takes the client for gone.
    ///
    /// # Errors
    /// [`ClientError::Job`] if the daemon refuses it, it fails, or it is cancelled before it has
    /// begun. The others are faults of the connection.
    pub fn run(
        &self,
        address: impl ToSocketAddrs,
        mut watch: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Outcome, ClientError> {
        let mut connection = Connection::open(address, SILENCE)?;
        connection.send(&ToDaemon::Hello)?;
        let (mut status, mut output, mut is_cancelled) = (JobStatus::default(), Vec::new(), false);
        loop {
            let wish = match connection.receive()? {
                ToClient::Challenge(challenge) => {
                    connection.send(&ToDaemon::Submit(self.submission(&challenge)))?;
                    continue;
                }
                ToClient::Status(latest) => {
                    status = latest;
                    connection.send(&ToDaemon::Waiting)?;
                    watch(Event::Status(&status))
                }
                ToClient::Ready if !is_cancelled => {
                    self.upload(&mut connection, || watch(Event::Status(&status)))?
                }
                ToClient::Log(line) => watch(Event::Log(&line)),
                ToClient::Data(bytes) => {
                    connection.receive_raw(bytes, &mut output)?;
                    continue;
                }
                ToClient::Done(backend) => return Ok(Outcome { output, backend }),
                ToClient::Failed { cause, reason } => {
                    return Err(ClientError::Job { cause, reason: reason.as_str().into() });
                }
                _ => continue,
            };
            if wish.is_break() && !is_cancelled {
                connection.send(&ToDaemon::Cancel)?;
                is_cancelled = true;
            }
        }
    }

    fn submission(&self, challenge: &[u8; 32]) -> Submission {
        let mut submission = Submission::default();
        submission.proof = self.key.map(|key| HMAC::mac(challenge, key));
        submission.kind = text(self.kind);
        submission.backend = self.backend;
        submission.threads = self.threads.map(NonZeroU16::get);
        submission.bytes = self.input.len() as u64;
        submission
    }

    /// Sends the input, unless `go_on` breaks before some chunk.
    fn upload(
        &self,
        connection: &mut Connection,
        mut go_on: impl FnMut() -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, ClientError> {
        for chunk in self.input.chunks(MAX_CHUNK) {
            if go_on().is_break() {
                return Ok(ControlFlow::Break(()));
            }
            connection.send(&ToDaemon::Data(chunk.len() as u32))?;
            connection.send_raw(chunk)?;
        }
        Ok(ControlFlow::Continue(()))
    }
}
