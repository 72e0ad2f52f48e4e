//! Frames and raw chunks on a blocking socket.

use std::io::{self, BufReader, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use sidestep_protocol::blocking::{read_chunk, read_message};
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
            match read_message(&mut self.stream, &mut self.deframer)? {
                Err(FrameError::Unknown) => {}
                message => return Ok(message?),
            }
        }
    }

    /// Appends this many raw bytes to `data`.
    pub fn receive_raw(&mut self, bytes: u32, data: &mut Vec<u8>) -> io::Result<()> {
        read_chunk(&mut self.stream, bytes, data)
    }
}
