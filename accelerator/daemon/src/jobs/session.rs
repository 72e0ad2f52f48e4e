//! One job, from its handshake to its result.
//!
//! Every input arrives as an [`Event`] on one channel, so every wait has a deadline.

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use sidestep_protocol::jobs::{Backend, Failure, SILENCE, Submission, ToClient, ToDaemon};
use sidestep_protocol::operator::text;

use crate::jobs::Terms;
use crate::jobs::admission::Fault;
use crate::jobs::client::Client;
use crate::jobs::process::Process;
use crate::jobs::queue::{Queue, Slot};
use crate::jobs::wire::Event;

const STATUS_INTERVAL: Duration = Duration::from_millis(200);
/// How long a cancelled job has to return its partial result. Tuning validates its rules first.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(60);
/// The event channel's capacity. Senders block when it is full, which bounds the chunks in memory.
const BACKLOG: usize = 4;

struct Session {
    client: Client,
    peer: SocketAddr,
    events: Receiver<Event>,
    sender: SyncSender<Event>,
    /// When the client last sent a message.
    heard: Instant,
    is_client_gone: bool,
    status_due: Instant,
}

pub(crate) fn serve(
    stream: TcpStream,
    opening: Vec<u8>,
    terms: &Terms,
    queue: &Queue,
) -> io::Result<()> {
    let (peer, (sender, events), now) =
        (stream.peer_addr()?, sync_channel(BACKLOG), Instant::now());
    let client = Client::new(stream, opening, sender.clone())?;
    let mut session = Session {
        client,
        peer,
        events,
        sender,
        heard: now,
        is_client_gone: false,
        status_due: now,
    };
    let last = match session.run(terms, queue) {
        Ok(backend) => ToClient::Done(backend),
        Err(Fault(cause, reason)) => {
            log::info!("{peer}: no result: {reason}");
            ToClient::Failed { cause, reason: text(&reason) }
        }
    };
    session.client.send(&last, &[])?;
    session.linger();
    Ok(())
}

impl Session {
    /// Runs the job. On return the process has been killed, and then its place in the queue freed.
    fn run(&mut self, terms: &Terms, queue: &Queue) -> Result<Backend, Fault> {
        let job = self.handshake(terms)?;
        let slot = queue.join(&job, self.sender.clone(), terms.most_jobs).ok_or_else(|| {
            let reason = format!("the daemon's queue is full: it holds {}", terms.most_jobs);
            Fault(Failure::Busy, reason)
        })?;
        self.await_turn(&slot)?;
        let (mut process, job_stdin) = Process::start(&terms.program, &job, &self.sender)
            .map_err(|error| Fault(Failure::Crashed, format!("the job cannot start: {error}")))?;
        let (peer, pid) = (self.peer, process.id());
        log::info!("{peer}: job {} ({}) runs as process {pid}", slot.id, job.kind);
        self.client.feed(job_stdin);
        self.send(&ToClient::Status(slot.status()), &[])?;
        self.send(&ToClient::Ready, &[])?;
        let backend = self.supervise(&slot, &mut process, job.bytes)?;
        log::info!("{}: job {} is done", self.peer, slot.id);
        Ok(backend)
    }

    fn handshake(&mut self, terms: &Terms) -> Result<Submission, Fault> {
        let Some(Event::Client(ToDaemon::Hello)) = self.next(SILENCE)? else {
            return Err(out_of_turn());
        };
        let challenge = rand::random();
        self.send(&ToClient::Challenge(challenge), &[])?;
        let Some(Event::Client(ToDaemon::Submit(job))) = self.next(SILENCE)? else {
            return Err(out_of_turn());
        };
        terms.admit(self.peer.ip(), &challenge, &job).map(|()| job)
    }

    fn await_turn(&mut self, slot: &Slot) -> Result<(), Fault> {
        while slot.status().ahead > 0 {
            match self.next_with_status(slot)? {
                Some(Event::Client(ToDaemon::Waiting) | Event::Moved) | None => {}
                Some(Event::Client(ToDaemon::Cancel)) => return Err(cancelled_early()),
                Some(_) => return Err(out_of_turn()),
            }
        }
        Ok(())
    }

    /// Relays until the process has ended. The client has `owed` bytes to send.
    fn supervise(
        &mut self,
        slot: &Slot,
        process: &mut Process,
        mut owed: u64,
    ) -> Result<Backend, Fault> {
        let (mut open_pipes, mut verdict, mut must_end_by) = (Process::PIPES, None, None);
        while open_pipes > 0 {
            let soon = Instant::now() + CANCEL_TIMEOUT;
            match self.next_with_status(slot)? {
                Some(Event::Client(ToDaemon::Data(bytes))) => {
                    owed = owed.checked_sub(bytes.into()).ok_or_else(out_of_turn)?;
                }
                Some(Event::Client(ToDaemon::Cancel)) if owed > 0 => return Err(cancelled_early()),
                Some(Event::Client(ToDaemon::Cancel)) => must_end_by = must_end_by.or(Some(soon)),
                Some(Event::Client(ToDaemon::Waiting) | Event::Moved) | None => {}
                Some(Event::Worker(message, chunk)) => {
                    verdict = verdict.or(self.relay(slot, *message, &chunk)?);
                    must_end_by = must_end_by.or(verdict.as_ref().map(|_| soon));
                }
                Some(Event::PipeClosed) => open_pipes -= 1,
                Some(_) => return Err(out_of_turn()),
            }
            if must_end_by.is_some_and(|deadline| Instant::now() > deadline) {
                let reason = "the job did not heed its cancellation, and was killed";
                return verdict.unwrap_or(Err(Fault(Failure::Cancelled, reason.into())));
            }
        }
        verdict.unwrap_or_else(|| {
            let end = process.end().map_or_else(|error| error.to_string(), |end| end.to_string());
            Err(Fault(Failure::Crashed, format!("the job's process died ({end})")))
        })
    }

    /// Handles a message from the process. Its last is held back, so that its log arrives first.
    fn relay(
        &mut self,
        slot: &Slot,
        message: ToClient,
        chunk: &[u8],
    ) -> Result<Option<Result<Backend, Fault>>, Fault> {
        match message {
            ToClient::Done(backend) => return Ok(Some(Ok(backend))),
            ToClient::Failed { cause, reason } => {
                return Ok(Some(Err(Fault(cause, reason.as_str().into()))));
            }
            ToClient::Status(status) => slot.set_progress(status.progress),
            _ => self.send(&message, chunk)?,
        }
        Ok(None)
    }

    /// Like [`Self::next`], but first sends a status if one is due, and times out at the next.
    fn next_with_status(&mut self, slot: &Slot) -> Result<Option<Event>, Fault> {
        if Instant::now() >= self.status_due {
            self.send(&ToClient::Status(slot.status()), &[])?;
            self.status_due = Instant::now() + STATUS_INTERVAL;
        }
        self.next(self.status_due.saturating_duration_since(Instant::now()))
    }

    /// The next event, if one comes in time. It is a fault if the client has gone.
    fn next(&mut self, within: Duration) -> Result<Option<Event>, Fault> {
        match self.events.recv_timeout(within).ok() {
            Some(Event::ClientGone(error)) => {
                self.is_client_gone = true;
                Err(lost(&error))
            }
            event @ Some(Event::Client(_)) => {
                self.heard = Instant::now();
                Ok(event)
            }
            _ if self.heard.elapsed() > SILENCE => Err(lost(&io::ErrorKind::TimedOut.into())),
            event => Ok(event),
        }
    }

    fn send(&self, message: &ToClient, chunk: &[u8]) -> Result<(), Fault> {
        self.client.send(message, chunk).map_err(|error| lost(&error))
    }

    /// Lets the client close first. Closing with its bytes unread would discard our last ones.
    fn linger(&mut self) {
        let deadline = Instant::now() + SILENCE;
        while !self.is_client_gone
            && let Some(rest) = deadline.checked_duration_since(Instant::now())
        {
            self.is_client_gone =
                matches!(self.events.recv_timeout(rest), Ok(Event::ClientGone(_)));
        }
    }
}

fn lost(error: &io::Error) -> Fault {
    Fault(Failure::Client, format!("the job's client is lost: {error}"))
}

fn out_of_turn() -> Fault {
    Fault(Failure::Client, "the client did not keep to the protocol".into())
}

fn cancelled_early() -> Fault {
    Fault(Failure::Cancelled, "the job was cancelled before it began".into())
}
