//! A client's connection, and the thread that reads it.

use std::convert::Infallible;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::net::{Shutdown, TcpStream};
use std::process::ChildStdin;
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, OnceLock};
use std::thread::Builder;

use sidestep_protocol::jobs::{SILENCE, ToClient, ToDaemon};

use crate::jobs::wire::{self, Event};

/// A connection, which is closed when this is dropped.
pub(crate) struct Client {
    stream: TcpStream,
    /// Where the input goes, once the job has a process.
    job_stdin: Arc<OnceLock<ChildStdin>>,
}

impl Client {
    /// Each message becomes an event. The reading thread itself feeds the job's process, so a slow
    /// process applies backpressure to its client and never blocks its session.
    pub fn new(stream: TcpStream, opening: Vec<u8>, events: SyncSender<Event>) -> io::Result<Self> {
        stream.set_nonblocking(false)?;
        stream.set_write_timeout(Some(SILENCE))?;
        let incoming = BufReader::new(Cursor::new(opening).chain(stream.try_clone()?));
        let client = Self { stream, job_stdin: Arc::default() };
        let job_stdin = client.job_stdin.clone();
        Builder::new().name("job input".into()).spawn(move || {
            let Err(error) = listen(incoming, &job_stdin, &events);
            events.send(Event::ClientGone(error)).unwrap_or(());
        })?;
        Ok(client)
    }

    /// From now on, data and a cancellation are passed on to `job_stdin`.
    pub fn feed(&self, job_stdin: ChildStdin) {
        self.job_stdin.set(job_stdin).expect("a connection has one job");
    }

    pub fn send(&self, message: &ToClient, chunk: &[u8]) -> io::Result<()> {
        wire::send(&self.stream, message, chunk)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // This also ends the reading thread.
        self.stream.shutdown(Shutdown::Both).unwrap_or(());
    }
}

fn listen(
    mut incoming: impl BufRead,
    job_stdin: &OnceLock<ChildStdin>,
    events: &SyncSender<Event>,
) -> io::Result<Infallible> {
    let mut chunk = Vec::new();
    loop {
        let message = wire::receive(&mut incoming)?;
        chunk.clear();
        if let ToDaemon::Data(bytes) = message {
            job_stdin.get().ok_or_else(|| io::Error::other("data came before its turn"))?;
            wire::read_chunk(&mut incoming, bytes, &mut chunk)?;
        }
        // The session is notified first, so that it sees a cancellation before its effect.
        events.send(Event::Client(message.clone())).map_err(io::Error::other)?;
        if let (ToDaemon::Data(_) | ToDaemon::Cancel, Some(job_stdin)) = (&message, job_stdin.get())
        {
            // If the process has died, the client must still be read until it learns of that.
            wire::send(job_stdin, &message, &chunk).unwrap_or(());
        }
    }
}
