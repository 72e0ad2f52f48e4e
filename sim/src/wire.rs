//! One direction of a serial link, with a baud rate, delay, and frames that go wrong.

use std::collections::VecDeque;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use sidestep_protocol::{Channel, Deframer, ToRobot};

use crate::Conditions;

/// A start bit, eight of data and a stop bit.
const BITS_PER_BYTE: u64 = 10;

/// A sender whose line is busy for longer than this has a full buffer, and its frame is dropped.
const MAX_BACKLOG_US: u64 = 500_000;

/// The longest that a late or repeated frame is held up.
const MAX_HOLD_US: u64 = 500_000;

pub(crate) struct Wire {
    baud: u64,
    conditions: Conditions,
    rng: ChaCha8Rng,
    /// A separate random stream for scans and the requests for them.
    pub scans_rng: Option<ChaCha8Rng>,
    busy_until_us: u64,
    in_flight: VecDeque<(u64, Vec<u8>)>,
}

impl Wire {
    pub fn new(baud: u32, conditions: &Conditions, rng: ChaCha8Rng) -> Self {
        Self {
            baud: baud.into(),
            conditions: *conditions,
            rng,
            scans_rng: None,
            busy_until_us: 0,
            in_flight: VecDeque::new(),
        }
    }

    pub fn send(&mut self, bytes: &[u8], now_us: u64) {
        // A piece that ends in a delimiter is a frame's body, or its harmless opening delimiter.
        let mut rest = bytes;
        for piece in bytes.split_inclusive(|&byte| byte == 0) {
            if self.busy_until_us > now_us + MAX_BACKLOG_US {
                return;
            }
            if let Some(scans_rng) = self.scans_rng.take_if(|_| is_about_scans(rest)) {
                let rng = std::mem::replace(&mut self.rng, scans_rng);
                self.send_piece(piece, now_us);
                self.scans_rng = Some(std::mem::replace(&mut self.rng, rng));
            } else {
                self.send_piece(piece, now_us);
            }
            rest = &rest[piece.len()..];
        }
    }

    fn send_piece(&mut self, piece: &[u8], now_us: u64) {
        self.busy_until_us = self.busy_until_us.max(now_us)
            + piece.len() as u64 * BITS_PER_BYTE * 1_000_000 / self.baud;
        if !self.happens(self.conditions.lost_frames) {
            let is_late = self.happens(self.conditions.late_frames);
            self.carry(piece, is_late);
        }
        if self.happens(self.conditions.repeated_frames) {
            self.carry(piece, true);
        }
    }

    fn happens(&mut self, share: f32) -> bool {
        share > 0.0 && self.rng.random::<f32>() < share
    }

    fn carry(&mut self, piece: &[u8], is_late: bool) {
        let mut piece = piece.to_vec();
        if self.happens(self.conditions.damaged_frames) {
            let bit = self.rng.random_range(0..8 * piece.len());
            piece[bit / 8] ^= 1 << (bit % 8);
        }
        let held_us = if is_late { self.rng.random_range(0..MAX_HOLD_US) } else { 0 };
        let arrival_us =
            self.busy_until_us + 1000 * u64::from(self.conditions.link_delay_ms) + held_us;
        let place = self.in_flight.partition_point(|&(other_us, _)| other_us <= arrival_us);
        self.in_flight.insert(place, (arrival_us, piece));
    }

    /// The next bytes that have arrived by `now_us`, and when they did.
    pub fn receive(&mut self, now_us: u64) -> Option<(u64, Vec<u8>)> {
        self.in_flight.pop_front_if(|(arrival_us, _)| *arrival_us <= now_us)
    }
}

/// Whether the first frame of `bytes` is a chunk of a scan, or a request for those.
fn is_about_scans(mut bytes: &[u8]) -> bool {
    Deframer::new().next_frame(&mut bytes).and_then(Result::ok).is_some_and(|frame| {
        frame.is_on(Channel::Scans) || matches!(frame.decode(), Ok(ToRobot::Scans { .. }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conditions::Stream;

    #[test]
    fn a_frame_arrives_after_its_bytes_and_the_delay() {
        let conditions = Conditions { link_delay_ms: 50, ..Conditions::CLEAN };
        let mut wire = Wire::new(10_000, &conditions, Stream::Uplink.rng(0));
        wire.send(&[1, 2, 3, 0, 4, 0], 1000);
        assert_eq!(wire.receive(54_999), None);
        assert_eq!(wire.receive(99_000), Some((55_000, vec![1, 2, 3, 0])));
        assert_eq!(wire.receive(99_000), Some((57_000, vec![4, 0])));
    }

    #[test]
    fn about_the_stated_share_of_frames_is_lost() {
        let mut wire = Wire::new(1_000_000, &Conditions::ROUGH, Stream::Uplink.rng(0));
        (0..10_000).for_each(|frame| wire.send(&[0, 1, 2, 0], 1000 * frame));
        let arrived =
            std::iter::from_fn(|| wire.receive(u64::MAX)).filter(|(_, bytes)| bytes.len() > 1);
        assert!((9400..9600).contains(&arrived.count()));
    }
}
