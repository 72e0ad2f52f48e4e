//! Frames and raw chunks on a blocking stream, and the events that they become for a session.

use std::io::{self, BufRead, ErrorKind, Write};

pub(crate) use sidestep_protocol::blocking::read_chunk;
use sidestep_protocol::blocking::read_message;
use sidestep_protocol::jobs::{ToClient, ToDaemon};
use sidestep_protocol::{Deframer, Message, encode};

pub(crate) enum Event {
    Client(ToDaemon),
    ClientGone(io::Error),
    /// A message of the job's process, with its chunk.
    Worker(Box<ToClient>, Vec<u8>),
    PipeClosed,
    /// The queue has moved up.
    Moved,
}

/// The next message. Nothing past its frame is consumed.
pub(crate) fn receive<M: Message>(stream: &mut impl BufRead) -> io::Result<M> {
    read_message(stream, &mut Deframer::new())?
        .map_err(|error| io::Error::new(ErrorKind::InvalidData, error))
}

/// Sends a message, and then its `chunk`, which is empty unless the message is `Data`.
pub(crate) fn send(mut stream: impl Write, message: &impl Message, chunk: &[u8]) -> io::Result<()> {
    stream.write_all(&encode(message))?;
    stream.write_all(chunk)?;
    stream.flush()
}
