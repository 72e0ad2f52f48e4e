//! Frames and raw chunks on a blocking socket.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use sidestep_protocol::{Deframer, FrameError, Message, encode};

use crate::ClientError;

#[derive(Debug)]
pub(crate) struct Connection {
    stream: BufReader<TcpStream>,
    deframer: Deframer,
}

impl Connection {
    /// Each read and each write fails once it has waited for `timeout`.
    pub fn open(address: impl ToSocketAddrs, timeout: Duration) -> Result<Self, ClientError> {
        let stream = TcpStream::connect(address).map_err(ClientError::Connect)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(timeout))?;
        stream.set_write_timeout(Some(timeout))?;
        Ok(Self { stream: BufReader::new(stream), deframer: Deframer::new() })
    }

    pub fn peer_address(&self) -> io::Result<SocketAddr> {
        self.stream.get_ref().peer_addr()
    }

    pub fn send(&mut self, message: &impl Message) -> io::Result<()> {
        self.send_raw(&encode(message))
    }

    pub fn send_raw(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stream.get_mut().write_all(bytes)
    }

    /// The next message that this release knows. A later daemon may say more.
    pub fn receive<M: Message>(&mut self) -> Result<M, ClientError> {
        loop {
            let received = match self.stream.fill_buf() {
                // A read that has a time limit is not resumed after a signal, such as Ctrl-C.
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                received => received?,
            };
            if received.is_empty() {
                return Err(closed().into());
            }
            let mut rest = received;
            let message = self.deframer.next_frame(&mut rest).map(|frame| frame?.decode());
            let used = received.len() - rest.len();
            self.stream.consume(used);
            match message {
                None | Some(Err(FrameError::Unknown)) => {}
                Some(message) => return Ok(message?),
            }
        }
    }

    /// Appends this many raw bytes to `data`.
    pub fn receive_raw(&mut self, bytes: u32, data: &mut Vec<u8>) -> io::Result<()> {
        let length = self.stream.by_ref().take(bytes.into()).read_to_end(data)?;
        if length < bytes as usize { Err(closed()) } else { Ok(()) }
    }
}

fn closed() -> io::Error {
    io::Error::new(ErrorKind::UnexpectedEof, "it closed the connection")
}
