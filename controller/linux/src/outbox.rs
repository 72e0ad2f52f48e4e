//! The queue of frames and requests from the control thread to a writer thread.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use crate::stream::TIMEOUT;
use crate::transport::Producer;

/// The queue's capacity, which is more than one tick sends. When full, it drops new frames whole.
const CAPACITY: usize = 12;

/// The sending end. It never blocks.
pub(crate) struct Outbox(SyncSender<Vec<u8>>);

/// The receiving end, which a transport drains.
pub(crate) struct Outgoing(Receiver<Vec<u8>>);

pub(crate) fn outbox() -> (Outbox, Outgoing) {
    let (sender, receiver) = sync_channel(CAPACITY);
    (Outbox(sender), Outgoing(receiver))
}

impl Outbox {
    pub fn put(&self, bytes: &[u8]) {
        self.0.try_send(bytes.into()).unwrap_or(());
    }
}

impl Producer for Outgoing {
    /// Discards the stale frames that were queued while disconnected.
    fn begin(&mut self) {
        self.0.try_iter().for_each(drop);
    }

    fn next(&mut self) -> Vec<u8> {
        self.0.recv_timeout(TIMEOUT).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stalled_line_costs_whole_frames_and_a_new_one_gets_none_that_are_stale() {
        let (outbox, mut outgoing) = outbox();
        (0..100).for_each(|frame| outbox.put(&[0, frame, 0]));
        assert_eq!(outgoing.0.try_iter().flatten().count(), 3 * CAPACITY);

        outbox.put(b"stale");
        outgoing.begin();
        outbox.put(b"fresh");
        assert_eq!(outgoing.next(), b"fresh");
    }
}
