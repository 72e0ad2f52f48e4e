//! What the back ends share: a stretch of rounds, and statistics of the work.

use std::ops::AddAssign;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sidestep_device::DeviceError;

use crate::net::Unit;
use crate::rules::Rules;
use crate::signals::Signals;

/// Reading a clock costs as much as some phases do, so only one round in this many is timed.
pub(crate) const TIMED_EVERY: u32 = 16;

/// Some rounds, in which no unit is removed.
pub(crate) struct Stretch<'a> {
    pub signals: &'a Signals,
    pub rules: Rules,
    /// The number of the first signal.
    pub first: u64,
    pub rounds: u32,
    /// The signals of each round.
    pub width: u32,
    /// The maximum number of units.
    pub room: usize,
}

pub(crate) trait Engine {
    /// Runs `stretch`, but no further than a round that leaves every state suited to the shape.
    /// States must be up to date before, and are after.
    fn run(&mut self, units: &mut Vec<Unit>, stretch: &Stretch) -> Result<Effort, DeviceError>;
}

/// The work that was done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Effort {
    /// The rounds, which the paper calls iterations.
    pub rounds: u64,
    /// The signals that were drawn.
    pub signals: u64,
    /// Those whose winner had already won in the same round.
    pub discarded: u64,
    /// The time that drawing signals took, estimated from some of the rounds.
    pub sampling: Duration,
    /// The time that finding their winners took, likewise.
    pub finding: Duration,
    /// The total time, excluding opening a GPU and compiling for it.
    pub total: Duration,
}

impl Effort {
    /// What has been added to `earlier`.
    pub fn since(self, earlier: Self) -> Self {
        Self {
            rounds: self.rounds - earlier.rounds,
            signals: self.signals - earlier.signals,
            discarded: self.discarded - earlier.discarded,
            sampling: self.sampling - earlier.sampling,
            finding: self.finding - earlier.finding,
            total: self.total - earlier.total,
        }
    }

    /// The rest of the time: updating the net and its index, copying it, and testing for the end.
    pub fn updating(&self) -> Duration {
        self.total.saturating_sub(self.sampling + self.finding)
    }
}

impl AddAssign for Effort {
    fn add_assign(&mut self, more: Self) {
        self.rounds += more.rounds;
        self.signals += more.signals;
        self.discarded += more.discarded;
        self.sampling += more.sampling;
        self.finding += more.finding;
        self.total += more.total;
    }
}
