//! A pilot's journal: a log of its inputs and outputs, in order.
//!
//! A pilot is deterministic, so a recording is verified by giving the same inputs to another.
//!
//! A *page* is a run of entries, encoded by postcard. The order of fields and variants is the
//! format of recordings: append variants, and change nothing else.

use std::borrow::Cow;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use sidestep_data::RosMap;
use sidestep_protocol::Order;

use crate::{TickBudget, Ticket};

/// Enough for the most that a host reads at once, and the answer to that.
pub(crate) const PAGE_BYTES: usize = 8192;

/// One thing that happened to a pilot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "entries are read one at a time")]
pub enum Entry<'a> {
    /// It was created, with this session and these [`HostSettings`](crate::HostSettings).
    Began {
        /// Its session.
        session: NonZeroU32,
        /// The image of the host's rules.
        rules: Vec<u32>,
        /// Whether those replace rules that the robot keeps.
        overrides_kept_rules: bool,
        /// The baud rate at the host's end.
        baud: Option<u32>,
    },
    /// These bytes came from the robot.
    Received(&'a [u8]),
    /// It answered the newest reading.
    Answered {
        /// The planning budget that it had.
        grant: TickBudget,
        /// The frames of the answer.
        frames: &'a [u8],
    },
    /// It was given an order for the robot.
    Ordered {
        /// The order.
        order: Order,
        /// The frames that went out for it at once.
        frames: &'a [u8],
    },
    /// An order was withdrawn.
    Cancelled(Ticket),
    /// The link took some of its frames.
    Sent {
        /// How many bytes still waited.
        left: usize,
    },
    /// It localises its robot. This follows [`Self::Began`] at once, if at all.
    Localises {
        /// The map that it does so on, if any.
        map: Option<Cow<'a, RosMap>>,
        /// See [`Localising`](crate::Localising).
        searches_at_once: bool,
    },
}

/// Bytes of a page that are not an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the journal is damaged, or has an entry that this version does not know")]
pub struct BadEntry;

impl<'a> Entry<'a> {
    /// The entries of `page`, as far as the first that is bad.
    pub fn all_of(mut page: &'a [u8]) -> impl Iterator<Item = Result<Self, BadEntry>> {
        std::iter::from_fn(move || {
            let rest = Some(std::mem::take(&mut page)).filter(|rest| !rest.is_empty())?;
            let Ok((entry, rest)) = postcard::take_from_bytes(rest) else {
                return Some(Err(BadEntry));
            };
            page = rest;
            Some(Ok(entry))
        })
    }

    /// Appends this to the `page` of a journal, if one is kept.
    pub(crate) fn write_to(&self, page: &mut Option<Vec<u8>>) {
        *page = page.take().map(|page| postcard::to_extend(self, page).expect("a vector grows"));
    }
}
