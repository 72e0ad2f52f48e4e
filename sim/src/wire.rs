//! One direction of a serial link, with a baud rate, delay and loss.

use std::collections::VecDeque;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::Conditions;

/// A start bit, eight of data and a stop bit.
const BITS_A_BYTE: u64 = 10;

/// A sender whose line is busy for longer than this has a full buffer, and its frame is dropped.
const BACKLOG_US: u64 = 500_000;

pub(crate) struct Wire {
    baud: u64,
    delay_us: u64,
    loss: f32,
    rng: ChaCha8Rng,
    busy_until_us: u64,
    under_way: VecDeque<(u64, Vec<u8>)>,
}

impl Wire {
    pub fn new(baud: u32, conditions: &Conditions, rng: ChaCha8Rng) -> Self {
        let (delay_us, loss) = (1000 * u64::from(conditions.link_delay_ms), conditions.lost_frames);
        Self {
            baud: baud.into(),
            delay_us,
            loss,
            rng,
            busy_until_us: 0,
            under_way: VecDeque::new(),
        }
    }

    pub fn send(&mut self, bytes: &[u8], now_us: u64) {
        // A piece that ends in a delimiter is a frame's body, or its harmless opening delimiter.
        for piece in bytes.split_inclusive(|&byte| byte == 0) {
            if self.busy_until_us > now_us + BACKLOG_US {
                return;
            }
            self.busy_until_us = self.busy_until_us.max(now_us)
                + piece.len() as u64 * BITS_A_BYTE * 1_000_000 / self.baud;
            if self.rng.random::<f32>() >= self.loss {
                self.under_way.push_back((self.busy_until_us + self.delay_us, piece.to_vec()));
            }
        }
    }

    /// The next bytes that have arrived by `now_us`, and when they did.
    pub fn receive(&mut self, now_us: u64) -> Option<(u64, Vec<u8>)> {
        self.under_way.pop_front_if(|(arrival_us, _)| *arrival_us <= now_us)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conditions::Chance;

    #[test]
    fn a_frame_arrives_after_its_bytes_and_the_delay() {
        let conditions = Conditions { link_delay_ms: 50, ..Conditions::CLEAN };
        let mut wire = Wire::new(10_000, &conditions, Chance::Uplink.rng(0));
        wire.send(&[1, 2, 3, 0, 4, 0], 1000);
        assert_eq!(wire.receive(54_999), None);
        assert_eq!(wire.receive(99_000), Some((55_000, vec![1, 2, 3, 0])));
        assert_eq!(wire.receive(99_000), Some((57_000, vec![4, 0])));
    }

    #[test]
    fn about_the_stated_share_of_frames_is_lost() {
        let mut wire = Wire::new(1_000_000, &Conditions::ROUGH, Chance::Uplink.rng(0));
        (0..10_000).for_each(|frame| wire.send(&[0, 1, 2, 0], 1000 * frame));
        let arrived =
            std::iter::from_fn(|| wire.receive(u64::MAX)).filter(|(_, bytes)| bytes.len() > 1);
        assert!((9400..9600).contains(&arrived.count()));
    }
}
