//! Frames and raw chunks from a blocking stream.

extern crate std;

use std::io::{self, BufRead, ErrorKind, Read};
use std::vec::Vec;

use crate::{Deframer, FrameError, Message};

/// The next frame of `stream`, decoded. Nothing past it is consumed. After a time-out, `deframer`
/// holds what has arrived, so the call may be repeated.
pub fn read_message<M: Message>(
    stream: &mut impl BufRead,
    deframer: &mut Deframer,
) -> io::Result<Result<M, FrameError>> {
    loop {
        let received = match stream.fill_buf() {
            // A read that has a time limit is not resumed after a signal, such as Ctrl-C.
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Ok([]) => return Err(closed()),
            received => received?,
        };
        let mut rest = received;
        let message = deframer.next_frame(&mut rest).map(|frame| frame?.decode());
        let used = received.len() - rest.len();
        stream.consume(used);
        if let Some(message) = message {
            return Ok(message);
        }
    }
}

/// Appends the chunk that follows a `Data` frame to `data`.
pub fn read_chunk(stream: impl Read, bytes: u32, data: &mut Vec<u8>) -> io::Result<()> {
    data.try_reserve(bytes as usize)?;
    let length = stream.take(bytes.into()).read_to_end(data)?;
    if length < bytes as usize { Err(closed()) } else { Ok(()) }
}

fn closed() -> io::Error {
    io::Error::new(ErrorKind::UnexpectedEof, "it closed the connection")
}
