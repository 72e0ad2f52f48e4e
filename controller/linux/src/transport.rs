//! A connection to a device or to the host, which reconnects by itself.
//!
//! One thread writes what a [`Producer`] gives it, and reconnects after a failure. Another reads,
//! and timestamps what arrives. So a slow or failed connection cannot delay a tick.

use std::net::SocketAddr;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, TryRecvError, channel};
use std::time::Duration;
use std::{fmt, io, thread};

use crate::inbox::Inbox;
use crate::stream::{SerialConfig, Stream};
use crate::{ControlError, HostCheck, is_pseudo_terminal};

const RECONNECT_INTERVAL: Duration = Duration::from_millis(500);
/// How long closing waits for the final write. A stuck transport must not keep the process alive.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
const READ_BYTES: usize = 1024;

/// The source of the bytes that a transport writes.
pub(crate) trait Producer: Send + 'static {
    /// Written first on each connection, and last however the connection ends.
    const OPEN_CLOSE_BYTES: &'static [u8] = &[];

    /// Called when a connection has opened.
    fn begin(&mut self) {}

    /// Waits briefly for the next bytes to write, which may be none.
    fn next(&mut self) -> Vec<u8>;
}

/// What a transport connects to.
pub(crate) enum Endpoint {
    Device(String, SerialConfig),
    /// A device that has a [watchdog](crate::watchdog).
    Motors(String, SerialConfig),
    Socket(SocketAddr, HostCheck),
}

impl Endpoint {
    fn connect(&self) -> io::Result<Stream> {
        match self {
            Self::Device(path, config) => Stream::open(path, *config).map_err(io::Error::other),
            Self::Motors(path, config) => {
                Stream::open_watched(path, *config).map_err(io::Error::other)
            }
            Self::Socket(address, check) => Stream::connect(*address, check),
        }
    }

    fn may_reopen(&self) -> bool {
        !matches!(self, Self::Device(path, _) | Self::Motors(path, _) if is_pseudo_terminal(path))
    }

    fn set_config(&mut self, wanted: SerialConfig) {
        if let Self::Device(_, config) = self {
            *config = wanted;
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Device(path, _) | Self::Motors(path, _) => write!(f, "on {path}"),
            Self::Socket(address, _) => write!(f, "at {address}"),
        }
    }
}

/// A request from a transport's owner to its writer thread.
enum Request {
    Configure(SerialConfig),
    Close,
}

/// A handle to the two threads. Dropping it closes the connection.
pub(crate) struct Transport {
    requests: Sender<Request>,
    closed: Receiver<()>,
}

impl Transport {
    /// A device must exist from the start. A socket is retried until it connects.
    pub fn open(
        endpoint: Endpoint,
        producer: impl Producer,
        inbox: Inbox,
    ) -> Result<Self, ControlError> {
        let stream = match &endpoint {
            Endpoint::Device(path, config) => Some(Stream::open(path, *config)?),
            Endpoint::Motors(path, config) => Some(Stream::open_watched(path, *config)?),
            Endpoint::Socket(..) => None,
        };
        let ((requests, requested), (done, closed)) = (channel(), channel());
        thread::spawn(move || {
            WriterThread { endpoint, producer, inbox, requested }.run(stream);
            done.send(()).unwrap_or(());
        });
        Ok(Self { requests, closed })
    }

    /// Reconfigures a serial device without closing it.
    pub fn configure(&self, config: SerialConfig) {
        self.requests.send(Request::Configure(config)).unwrap_or(());
    }
}

impl Drop for Transport {
    fn drop(&mut self) {
        self.requests.send(Request::Close).unwrap_or(());
        self.closed.recv_timeout(CLOSE_TIMEOUT).unwrap_or(());
    }
}

/// The state of the writer thread.
struct WriterThread<S> {
    endpoint: Endpoint,
    producer: S,
    inbox: Inbox,
    requested: Receiver<Request>,
}

impl<S: Producer> WriterThread<S> {
    fn run(mut self, mut first: Option<Stream>) {
        let peer = self.inbox.from;
        let mut last_cause = String::new();
        loop {
            match first.take().map_or_else(|| self.endpoint.connect(), Ok) {
                Ok(stream) => {
                    log::info!("{peer} is connected {}", self.endpoint);
                    let Err(error) = self.serve(stream) else { return };
                    log::warn!("{peer} {} is lost: {error}", self.endpoint);
                }
                Err(error) if error.to_string() != last_cause => {
                    log::warn!("waiting for {peer} {}: {error}", self.endpoint);
                    last_cause = error.to_string();
                }
                Err(_) => {}
            }
            if !self.endpoint.may_reopen() {
                return;
            }
            match self.requested.recv_timeout(RECONNECT_INTERVAL) {
                Ok(Request::Configure(config)) => self.endpoint.set_config(config),
                Ok(Request::Close) | Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    /// Serves one connection, until it fails or the transport is closed.
    fn serve(&mut self, stream: Stream) -> io::Result<()> {
        let mut connection = Connection::begin(stream, S::OPEN_CLOSE_BYTES, self.inbox.clone())?;
        self.producer.begin();
        loop {
            match self.requested.try_recv() {
                Ok(Request::Configure(config)) => {
                    self.endpoint.set_config(config);
                    connection.stream.configure(config)?;
                }
                Ok(Request::Close) | Err(TryRecvError::Disconnected) => return Ok(()),
                Err(TryRecvError::Empty) => connection.send(&self.producer.next())?,
            }
        }
    }
}

/// An open stream and its reader thread. Dropping it, even in a panic, ends both.
struct Connection {
    stream: Stream,
    closing_bytes: &'static [u8],
    failure: Receiver<io::Error>,
    /// The reader thread runs until this is dropped.
    _keep_alive: Sender<()>,
}

impl Connection {
    fn begin(mut stream: Stream, closing_bytes: &'static [u8], inbox: Inbox) -> io::Result<Self> {
        stream.send(closing_bytes)?;
        let mut reader = stream.try_clone()?;
        let ((fail, failure), (keep_alive, is_wanted)) = (channel(), channel());
        thread::spawn(move || {
            let mut buffer = [0; READ_BYTES];
            while is_wanted.try_recv() == Err(TryRecvError::Empty) {
                match reader.receive(&mut buffer) {
                    Ok(bytes) => inbox.put(bytes),
                    Err(error) => return fail.send(error).unwrap_or(()),
                }
            }
        });
        Ok(Self { stream, closing_bytes, failure, _keep_alive: keep_alive })
    }

    /// Writes `bytes`, unless reading has failed.
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.failure.try_recv().map_or_else(|_| self.stream.send(bytes), Err)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.stream.send(self.closing_bytes).unwrap_or(());
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::net::TcpListener;
    use std::sync::Arc;
    use std::sync::mpsc::sync_channel;

    use super::*;
    use crate::clock::Clock;
    use crate::inbox::Peer;

    struct Panicker;

    impl Producer for Panicker {
        const OPEN_CLOSE_BYTES: &'static [u8] = b"stop;";

        fn next(&mut self) -> Vec<u8> {
            panic!("this is meant to happen")
        }
    }

    #[test]
    fn the_closing_bytes_are_written_even_in_a_panic() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let inbox =
            Inbox { from: Peer::Motors, clock: Clock::start(), arrivals: sync_channel(1).0 };
        let endpoint = Endpoint::Socket(listener.local_addr().unwrap(), Arc::new(|_, _| Ok(())));
        let _line = Transport::open(endpoint, Panicker, inbox);
        let mut said = String::new();
        listener.accept().unwrap().0.read_to_string(&mut said).unwrap();
        assert_eq!(said, "stop;stop;");
    }

    #[test]
    fn a_pseudo_terminal_is_never_opened_again() {
        let may_reopen =
            |path: &str| Endpoint::Device(path.into(), SerialConfig::new(9600)).may_reopen();
        assert!(may_reopen("/dev/ttyUSB0") && may_reopen("/dev/ttyS0"));
        assert!(!may_reopen("/dev/pts/3"));
    }
}
