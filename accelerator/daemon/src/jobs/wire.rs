//! Frames and raw chunks on a blocking stream, and the events that they become for a session.

use std::io::{self, BufRead, ErrorKind, Read, Write};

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
    let mut deframer = Deframer::new();
    loop {
        let received = stream.fill_buf()?;
        if received.is_empty() {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let mut rest = received;
        let message = deframer.next_frame(&mut rest).map(|frame| frame?.decode());
        let used = received.len() - rest.len();
        stream.consume(used);
        if let Some(message) = message {
            return message.map_err(|error| io::Error::new(ErrorKind::InvalidData, error));
        }
    }
}

/// Appends the chunk that follows a `Data` frame to `data`.
pub(crate) fn receive_chunk(stream: impl Read, bytes: u32, data: &mut Vec<u8>) -> io::Result<()> {
    data.try_reserve(bytes as usize)?;
    let length = stream.take(bytes.into()).read_to_end(data)?;
    if length < bytes as usize { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
}

/// Sends a message, and then its `chunk`, which is empty unless the message is `Data`.
pub(crate) fn send(mut stream: impl Write, message: &impl Message, chunk: &[u8]) -> io::Result<()> {
    stream.write_all(&encode(message))?;
    stream.write_all(chunk)?;
    stream.flush()
}
