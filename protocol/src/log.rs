//! The log channel, from a controller to its host. Records may be lost, and none is repeated.
//!
//! The order of fields and variants is the wire format: append variants, and change nothing else.

use serde::{Deserialize, Serialize};

use crate::frame::{Channel, Message, sealed::Sealed};

/// A record's severity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Level {
    /// Something failed.
    Error,
    /// Something needs attention.
    Warning,
    /// Normal operation.
    Info,
}

/// One line of a controller's log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// Its severity.
    pub level: Level,
    /// The controller's clock at the tick before it was written.
    pub time_ms: u32,
    /// How many records the controller has dropped since the last that it sent.
    pub dropped: u32,
    /// The message.
    pub text: heapless::String<96>,
}

impl Sealed for Record {}
impl Message for Record {
    const CHANNEL: Channel = Channel::Log;

    fn is_valid(&self) -> bool {
        true
    }
}
