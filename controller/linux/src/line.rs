//! A connection to a device or to the host, which reconnects by itself.
//!
//! One thread writes what a [`Producer`] gives it, and reconnects after a failure. Another reads,
//! and timestamps what arrives. So a slow or failed connection cannot delay a tick.

use std::net::SocketAddr;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, TryRecvError, channel};
use std::time::Duration;
use std::{fmt, io, thread};

use crate::inbox::Inbox;
use crate::stream::{Stream, Tuning};
use crate::{ControlError, HostCheck};

const REOPEN_EVERY: Duration = Duration::from_millis(500);
/// How long closing waits for the final write. A stuck transport must not keep the process alive.
const CLOSE_WITHIN: Duration = Duration::from_secs(1);
const READ_BYTES: usize = 1024;

/// The source of the bytes that a transport writes.
pub(crate) trait Speaker: Send + 'static {
    /// Written first on each connection, and last however the connection ends.
    const AT_EITHER_END: &'static [u8] = &[];

    /// Called when a connection has opened.
    fn begin(&mut self) {}

    /// Waits briefly for the next bytes to write, which may be none.
    fn next(&mut self) -> Vec<u8>;
}

/// What a transport connects to.
pub(crate) enum Place {
    Device(String, Tuning),
    /// A device that has a [watchdog](crate::watchdog).
    Motors(String, Tuning),
    Socket(SocketAddr, HostCheck),
}

impl Place {
    fn reach(&self) -> io::Result<Stream> {
        match self {
            Self::Device(path, tuning) => Stream::open(path, *tuning).map_err(io::Error::other),
            Self::Motors(path, tuning) => {
                Stream::open_watched(path, *tuning).map_err(io::Error::other)
            }
            Self::Socket(address, check) => Stream::connect(*address, check),
        }
    }

    /// A pseudo-terminal's name may be reused for somebody's terminal window.
    fn may_reopen(&self) -> bool {
        let is_pty = |path: &str| path.starts_with("/dev/pts/") || path.starts_with("/dev/ttys");
        !matches!(self, Self::Device(path, _) | Self::Motors(path, _) if is_pty(path))
    }

    fn retune(&mut self, wanted: Tuning) {
        if let Self::Device(_, tuning) = self {
            *tuning = wanted;
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Device(path, _) | Self::Motors(path, _) => write!(f, "on {path}"),
            Self::Socket(address, _) => write!(f, "at {address}"),
        }
    }
}

/// A request from a transport's owner to its writer thread.
enum Wish {
    Tune(Tuning),
    Close,
}

/// A handle to the two threads. Dropping it closes the connection.
pub(crate) struct Line {
    wishes: Sender<Wish>,
    closed: Receiver<()>,
}

impl Line {
    /// A device must exist from the start. A socket is retried until it connects.
    pub fn open(place: Place, speaker: impl Speaker, inbox: Inbox) -> Result<Self, ControlError> {
        let stream = match &place {
            Place::Device(path, tuning) => Some(Stream::open(path, *tuning)?),
            Place::Motors(path, tuning) => Some(Stream::open_watched(path, *tuning)?),
            Place::Socket(..) => None,
        };
        let ((wishes, wished), (done, closed)) = (channel(), channel());
        thread::spawn(move || {
            Keeper { place, speaker, inbox, wished }.run(stream);
            done.send(()).unwrap_or(());
        });
        Ok(Self { wishes, closed })
    }

    /// Reconfigures a serial device without closing it.
    pub fn tune(&self, tuning: Tuning) {
        self.wishes.send(Wish::Tune(tuning)).unwrap_or(());
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.wishes.send(Wish::Close).unwrap_or(());
        self.closed.recv_timeout(CLOSE_WITHIN).unwrap_or(());
    }
}

/// The state of the writer thread.
struct Keeper<S> {
    place: Place,
    speaker: S,
    inbox: Inbox,
    wished: Receiver<Wish>,
}

impl<S: Speaker> Keeper<S> {
    fn run(mut self, mut first: Option<Stream>) {
        let peer = self.inbox.from;
        let mut last_cause = String::new();
        loop {
            match first.take().map_or_else(|| self.place.reach(), Ok) {
                Ok(stream) => {
                    log::info!("{peer} is connected {}", self.place);
                    let Err(error) = self.converse(stream) else { return };
                    log::warn!("{peer} {} is lost: {error}", self.place);
                }
                Err(error) if error.to_string() != last_cause => {
                    log::warn!("waiting for {peer} {}: {error}", self.place);
                    last_cause = error.to_string();
                }
                Err(_) => {}
            }
            if !self.place.may_reopen() {
                return;
            }
            match self.wished.recv_timeout(REOPEN_EVERY) {
                Ok(Wish::Tune(tuning)) => self.place.retune(tuning),
                Ok(Wish::Close) | Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    /// Serves one connection, until it fails or the transport is closed.
    fn converse(&mut self, stream: Stream) -> io::Result<()> {
        let mut connection = Connection::begin(stream, S::AT_EITHER_END, self.inbox.clone())?;
        self.speaker.begin();
        loop {
            match self.wished.try_recv() {
                Ok(Wish::Tune(tuning)) => {
                    self.place.retune(tuning);
                    connection.stream.tune(tuning)?;
                }
                Ok(Wish::Close) | Err(TryRecvError::Disconnected) => return Ok(()),
                Err(TryRecvError::Empty) => connection.send(&self.speaker.next())?,
            }
        }
    }
}

/// An open stream and its reader thread. Dropping it, even in a panic, ends both.
struct Connection {
    stream: Stream,
    last_words: &'static [u8],
    failure: Receiver<io::Error>,
    /// The reader thread runs until this is dropped.
    _interest: Sender<()>,
}

impl Connection {
    fn begin(mut stream: Stream, at_either_end: &'static [u8], inbox: Inbox) -> io::Result<Self> {
        stream.send(at_either_end)?;
        let mut reader = stream.try_clone()?;
        let ((fail, failure), (interest, is_wanted)) = (channel(), channel());
        thread::spawn(move || {
            let mut buffer = [0; READ_BYTES];
            while is_wanted.try_recv() == Err(TryRecvError::Empty) {
                match reader.receive(&mut buffer) {
                    Ok(bytes) => inbox.put(bytes),
                    Err(error) => return fail.send(error).unwrap_or(()),
                }
            }
        });
        Ok(Self { stream, last_words: at_either_end, failure, _interest: interest })
    }

    /// Writes `bytes`, unless reading has failed.
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.failure.try_recv().map_or_else(|_| self.stream.send(bytes), Err)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.stream.send(self.last_words).unwrap_or(());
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

    impl Speaker for Panicker {
        const AT_EITHER_END: &'static [u8] = b"stop;";

        fn next(&mut self) -> Vec<u8> {
            panic!("this is meant to happen")
        }
    }

    #[test]
    fn the_last_words_are_said_even_in_a_panic() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let inbox =
            Inbox { from: Peer::Motors, clock: Clock::start(), arrivals: sync_channel(1).0 };
        let place = Place::Socket(listener.local_addr().unwrap(), Arc::new(|_, _| Ok(())));
        let _line = Line::open(place, Panicker, inbox);
        let mut said = String::new();
        listener.accept().unwrap().0.read_to_string(&mut said).unwrap();
        assert_eq!(said, "stop;stop;");
    }

    #[test]
    fn a_pseudo_terminal_is_never_opened_again() {
        let may_reopen = |path: &str| Place::Device(path.into(), Tuning::new(9600)).may_reopen();
        assert!(may_reopen("/dev/ttyUSB0") && may_reopen("/dev/ttyS0"));
        assert!(!may_reopen("/dev/pts/3"));
    }
}
