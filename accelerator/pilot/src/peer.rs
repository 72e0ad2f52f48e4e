//! What a pilot knows of a robot that has answered the handshake.

use sidestep_protocol::{Reading, Robot, Sensor, State, rules_digest};
use sidestep_steer::Outlook;

use crate::{HostSettings, Memory};

/// How long after the handshake a sensor may take to give its first data.
const SPIN_UP_MS: u16 = 4000;

/// How a robot's rules compare with the host's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HeldRules {
    /// It has ours, or has had its chance to take them.
    Settled,
    /// It has others, and ours are to be uploaded now.
    ToReplace,
    /// It steers by others, which it was told to keep.
    Kept,
}

pub(crate) struct Peer {
    pub boot: u32,
    pub memory: Memory,
    /// How the last tick's sectors were turned into the rules' inputs, if the rules steered.
    pub outlook: Option<Outlook>,
    /// Whether it is left to steer by rules that it was told to keep.
    pub may_use_kept_rules: bool,
    /// The digest of our rules for it, once it has had the chance to take them.
    digest: Option<u32>,
    /// For how many more readings an order to move may wait for the sensor to spin up.
    spin_up_ticks: u16,
}

impl Peer {
    pub fn new(boot: u32, robot: &Robot, settings: &HostSettings) -> Self {
        Self {
            boot,
            memory: Memory::new(robot),
            outlook: None,
            may_use_kept_rules: !settings.overrides_kept_rules,
            digest: None,
            spin_up_ticks: SPIN_UP_MS / robot.tick_ms,
        }
    }

    /// Compares the rules that `reading` reports with the `image` of ours.
    pub fn compare_rules(&mut self, reading: &Reading, image: &[u32]) -> HeldRules {
        let is_first = self.digest.is_none();
        let differs = reading.rules != *self.digest.get_or_insert_with(|| rules_digest(image));
        if differs && reading.rules_are_kept && self.may_use_kept_rules {
            HeldRules::Kept
        } else if differs && is_first {
            HeldRules::ToReplace
        } else {
            HeldRules::Settled
        }
    }

    /// Counts one tick, and says whether an order to move may be sent yet.
    pub fn handle_reading(&mut self, reading: &Reading) -> bool {
        if reading.state != State::Driving {
            self.memory.policy.rest();
        }
        self.spin_up_ticks = self.spin_up_ticks.saturating_sub(1);
        reading.sensor_age_ms.is_some() || self.spin_up_ticks == 0
    }

    /// Whether to ask for scans on this tick, given that they are wanted.
    pub fn is_scan_request_due(&mut self) -> bool {
        matches!(self.memory.robot.sensor, Sensor::Lidar(_)) && self.memory.scans.is_request_due()
    }
}
