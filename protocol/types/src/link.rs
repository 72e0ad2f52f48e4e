//! The link to the host: its time limits, and what its baud rate can carry.

use serde::{Deserialize, Serialize};

/// What the link must carry on each tick: the largest reading, and a twentieth to spare.
const BITS_A_TICK: u32 = 3456;
pub(crate) const MAX_TICK_MS: u16 = 200;
const USUAL_BAUDS: [u32; 6] = [19_200, 38_400, 57_600, 115_200, 230_400, 460_800];

/// The link to the host, and its time limits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Link {
    /// Bits a second, with ten to a byte.
    pub baud: u32,
    /// A command that answers a reading older than this is refused.
    pub max_reading_age_ms: u16,
    /// After this long with no accepted command, the robot brakes and disarms.
    pub timeout_ms: u16,
    /// The onboard pilot carries on instead, for as long as the host is silent.
    pub carry_on: bool,
}

impl Default for Link {
    fn default() -> Self {
        Self { baud: 115_200, max_reading_age_ms: 200, timeout_ms: 300, carry_on: false }
    }
}

/// A link that is too slow for its robot's readings. Its message says what would fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub struct SlowLink {
    baud: u32,
    tick_ms: u16,
}

/// Whether `baud` carries a reading every `tick_ms`.
///
/// # Errors
/// If it does not.
pub fn check_link(baud: u32, tick_ms: u16) -> Result<(), SlowLink> {
    let fits = u64::from(baud) * u64::from(tick_ms) >= u64::from(1000 * BITS_A_TICK);
    if fits { Ok(()) } else { Err(SlowLink { baud, tick_ms }) }
}

impl core::fmt::Display for SlowLink {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        let Self { baud, tick_ms } = *self;
        let needed = (1000 * BITS_A_TICK).div_ceil(tick_ms.max(1).into());
        let usual = USUAL_BAUDS.into_iter().find(|&usual| usual >= needed).unwrap_or(needed);
        write!(
            f,
            "{} sectors every {tick_ms} ms need {needed} baud, and the link has {baud}: \
             {usual} baud would fit",
            crate::SECTORS
        )?;
        match (1000 * BITS_A_TICK).div_ceil(baud.max(1)) {
            slower if slower <= MAX_TICK_MS.into() => {
                write!(f, ", and so would a `tick_ms` of {slower}")
            }
            _ => Ok(()),
        }
    }
}
