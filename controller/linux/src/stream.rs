//! One interface to a serial device or a socket. No read blocks for longer than [`TIMEOUT`].

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;
use std::time::Duration;

use nix::fcntl::OFlag;
use serialport::{ClearBuffer, SerialPort};

use crate::{ControlError, PortError, Watchdog};

/// How long a read or a serial write blocks before its thread checks whether to end.
pub(crate) const TIMEOUT: Duration = Duration::from_millis(100);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// A socket whose peer has vanished gives no error, so a write that blocks this long fails.
const WRITE_TIMEOUT: Duration = Duration::from_secs(5);

/// Authorises a daemon, given the local and the peer address. The error says why it is refused.
pub type HostCheck = Arc<dyn Fn(SocketAddr, SocketAddr) -> Result<(), String> + Send + Sync>;

/// The subcommand of this program that calls [`run_watchdog`](crate::run_watchdog).
pub const WATCHDOG_COMMAND: &str = "motor-watchdog";

/// A serial device's settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SerialConfig {
    pub baud: u32,
    pub dtr: bool,
}

impl SerialConfig {
    /// DTR is set, as opening a port leaves it.
    pub const fn new(baud: u32) -> Self {
        Self { baud, dtr: true }
    }
}

pub(crate) enum Stream {
    /// A motor board has a watchdog, which each write feeds.
    Serial(Box<dyn SerialPort>, Option<Watchdog>),
    Socket(TcpStream),
}

fn open_port(
    path: &str,
    SerialConfig { baud, dtr }: SerialConfig,
) -> Result<Box<dyn SerialPort>, ControlError> {
    let port = serialport::new(path, baud).timeout(TIMEOUT).dtr_on_open(dtr).open();
    // Bytes already in the buffer would be timestamped as new.
    let port = port.and_then(|port| port.clear(ClearBuffer::Input).map(|()| port));
    port.map_err(|error| PortError::new(path, &error).into())
}

impl Stream {
    pub fn open(path: &str, config: SerialConfig) -> Result<Self, ControlError> {
        open_port(path, config).map(|port| Self::Serial(port, None))
    }

    pub fn open_watched(path: &str, config: SerialConfig) -> Result<Self, ControlError> {
        // The watchdog's end is opened first, since a serial port is then made exclusive. If that
        // fails, the port's own error is the clearer one.
        let flags = OFlag::O_NOCTTY | OFlag::O_NONBLOCK;
        let output = File::options().write(true).custom_flags(flags.bits()).open(path);
        let port = open_port(path, config)?;
        let watchdog = output.and_then(|it| Watchdog::start(WATCHDOG_COMMAND, &[], it.into()));
        Ok(Self::Serial(port, Some(watchdog.map_err(ControlError::Watchdog)?)))
    }

    pub fn connect(address: SocketAddr, check: &HostCheck) -> io::Result<Self> {
        let socket = TcpStream::connect_timeout(&address, CONNECT_TIMEOUT)?;
        check(socket.local_addr()?, socket.peer_addr()?).map_err(io::Error::other)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(TIMEOUT))?;
        socket.set_write_timeout(Some(WRITE_TIMEOUT))?;
        Ok(Self::Socket(socket))
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(match self {
            Self::Serial(port, _) => Self::Serial(port.try_clone()?, None),
            Self::Socket(socket) => Self::Socket(socket.try_clone()?),
        })
    }

    pub fn configure(&mut self, SerialConfig { baud, dtr }: SerialConfig) -> io::Result<()> {
        if let Self::Serial(port, None) = self {
            port.set_baud_rate(baud)?;
            // Not every device has a DTR line.
            port.write_data_terminal_ready(dtr).unwrap_or(());
        }
        Ok(())
    }

    /// Reads the available bytes, which may be none.
    pub fn receive<'a>(&mut self, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
        let read = match self {
            Self::Serial(port, _) => port.read(buffer),
            Self::Socket(socket) => socket.read(buffer),
        };
        match read {
            Ok(0) => Err(io::Error::new(ErrorKind::UnexpectedEof, "the other end has closed it")),
            Ok(length) => Ok(&buffer[..length]),
            Err(error) => match error.kind() {
                ErrorKind::TimedOut | ErrorKind::WouldBlock | ErrorKind::Interrupted => Ok(&[]),
                _ => Err(error),
            },
        }
    }

    /// Writes one command or frame. If a serial device's buffer is full, all of it is dropped.
    ///
    /// The timeout covers only the wait for some buffer space, so a long write could block.
    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Serial(port, watchdog) => match port.write_all(bytes) {
                Err(error) if error.kind() != ErrorKind::TimedOut => Err(error),
                _ => watchdog.as_mut().map_or(Ok(()), |it| it.feed(!Watchdog::AT_REST)),
            },
            Self::Socket(socket) => socket.write_all(bytes),
        }
    }
}
