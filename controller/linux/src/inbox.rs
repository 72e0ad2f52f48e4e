//! The queue from the reader threads to the control thread.

use std::fmt;
use std::sync::mpsc::SyncSender;

use crate::clock::Clock;

/// The device or host at the other end of a transport.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Peer {
    Lidar,
    Motors,
    Host,
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lidar => "the lidar",
            Self::Motors => "the motor board",
            Self::Host => "the host",
        })
    }
}

/// Some bytes, and when they were read.
pub(crate) struct Arrival {
    pub from: Peer,
    pub bytes: Vec<u8>,
    pub at_ms: u32,
}

/// One transport's end of the queue. Data is dropped while the queue is full, since blocking would
/// put late timestamps on the bytes that follow.
#[derive(Clone)]
pub(crate) struct Inbox {
    pub from: Peer,
    pub clock: Clock,
    pub arrivals: SyncSender<Arrival>,
}

impl Inbox {
    pub fn put(&self, bytes: &[u8]) {
        if !bytes.is_empty() {
            let arrival =
                Arrival { from: self.from, bytes: bytes.into(), at_ms: self.clock.now_ms() };
            self.arrivals.try_send(arrival).unwrap_or(());
        }
    }
}
