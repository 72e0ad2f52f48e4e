//! A host's settings for a link, and why it may refuse the handshake.

use std::sync::{Arc, Mutex};

use sidestep_navigation::{KnownMap, Survey};
use sidestep_protocol::{Robot, SlowLink, VERSION, check_link};

/// A host's settings for a link.
#[derive(Clone, Debug)]
pub struct HostSettings {
    /// The image of the host's rules. A robot that holds others is sent these, until it restarts.
    pub rules: Arc<[u32]>,
    /// Whether that goes also for a robot that was told to keep rules. If not, it steers by those.
    pub overrides_kept_rules: bool,
    /// The baud rate at the host's end, if the link has one.
    pub baud: Option<u32>,
    /// How it corrects the robot's pose by its scans. With `None`, it takes the odometry's word.
    pub localising: Option<Localising>,
}

/// How a host localises a robot.
#[derive(Clone, Debug, Default)]
pub struct Localising {
    /// The map to localise and to plan on.
    pub map: Option<Arc<KnownMap>>,
    /// Whether a search of all that map is made on one tick, as a GPU can, and not a slice on each.
    pub searches_at_once: bool,
    /// The map that its scans are added to.
    pub survey: Option<Arc<Mutex<Survey>>>,
}

impl HostSettings {
    /// Settings with no baud rate, which leave a robot's kept rules alone, and localise it with no map.
    pub fn new(rules: Arc<[u32]>) -> Self {
        Self {
            rules,
            overrides_kept_rules: false,
            baud: None,
            localising: Some(Localising::default()),
        }
    }

    pub(crate) fn check(&self, robot: &Robot) -> Result<(), Mismatch> {
        let baud = robot.link.baud.min(self.baud.unwrap_or(u32::MAX));
        Ok(check_link(baud, robot.tick_ms)?)
    }
}

/// Why a host will not steer a robot, and what to do about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mismatch {
    /// The robot speaks this other version of the protocol.
    #[error("it speaks protocol {0} and this host {VERSION}: {remedy}", remedy = remedy(*.0))]
    Version(u8),
    /// Its readings do not fit the link.
    #[error(transparent)]
    SlowLink(#[from] SlowLink),
}

fn remedy(theirs: u8) -> String {
    let update = if theirs < VERSION { "" } else { "update this host, or " };
    format!("{update}reflash the robot with the firmware of Sidestep {}", env!("CARGO_PKG_VERSION"))
}
