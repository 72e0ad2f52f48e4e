//! How many more bytes the link can carry before the next tick.

use sidestep_protocol::{Encoded, Robot};

/// Ten bits to a byte, and a tenth of the line is left idle in case the next tick comes early.
const BITS_PER_BYTE: u64 = 11;
/// The transmit buffer that a board needs. It holds a reading and a scan of 720 noisy beams.
const MAX_BYTES_PER_TICK: u64 = 2048;

pub(crate) struct LinkBudget {
    bytes_per_tick: usize,
    room: usize,
}

impl LinkBudget {
    pub fn new(robot: &Robot) -> Self {
        let mut link_budget = Self { bytes_per_tick: 0, room: 0 };
        link_budget.limit(robot, u32::MAX);
        link_budget
    }

    /// Limits the rate to `baud` from the next tick on, if that is below the robot's own.
    pub fn limit(&mut self, robot: &Robot, baud: u32) {
        let bits_per_tick = u64::from(robot.link.baud.min(baud)) * u64::from(robot.tick_ms) / 1000;
        self.bytes_per_tick = (bits_per_tick / BITS_PER_BYTE).min(MAX_BYTES_PER_TICK) as usize;
    }

    pub fn begin_tick(&mut self) {
        self.room = self.bytes_per_tick;
    }

    pub fn room(&self) -> usize {
        self.room
    }

    /// Counts a frame that goes out on this tick, whether or not it fits.
    pub fn spend(&mut self, frame: &Encoded) {
        self.room = self.room.saturating_sub(frame.len());
    }
}
