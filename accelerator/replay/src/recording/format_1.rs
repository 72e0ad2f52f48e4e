//! Migrates the journal of a format 1 recording, whose frames and orders are those of version 1 of
//! the protocol. The rest of the crate sees only today's.

use std::collections::VecDeque;
use std::num::NonZeroU32;

use serde::Deserialize;
use sidestep_pilot::{BadEntry, Entry, TickBudget, Ticket};
use sidestep_protocol::Deframer;
use sidestep_protocol::version_1::{Direction, Order, upgrade_frames};

/// An [`Entry`], as it was written then.
#[derive(Deserialize)]
#[expect(clippy::large_enum_variant, reason = "entries are read one at a time")]
enum OldEntry<'a> {
    Began(NonZeroU32, Vec<u32>, bool, Option<u32>),
    Received(&'a [u8]),
    Answered(TickBudget, &'a [u8]),
    Ordered(Order, &'a [u8]),
    Cancelled(Ticket),
    Sent(usize),
}

/// Takes each page of one journal, in order.
#[derive(Default)]
pub(super) struct Migration {
    /// A frame from the robot may span entries and pages.
    received: Deframer,
    /// The old and the new length of each run of frames that waits to be sent, the newest first.
    unsent: VecDeque<[usize; 2]>,
    page: Vec<u8>,
}

impl Migration {
    /// The entries of the next page, in the current format.
    pub fn upgrade(&mut self, mut entries: &[u8]) -> Result<&[u8], BadEntry> {
        self.page.clear();
        while !entries.is_empty() {
            let (old, mut frames);
            (old, entries) = postcard::take_from_bytes(entries).map_err(|_| BadEntry)?;
            let entry = match old {
                OldEntry::Began(session, rules, overrides_kept_rules, baud) => {
                    Entry::Began { session, rules, overrides_kept_rules, baud }
                }
                OldEntry::Received(bytes) => {
                    frames = Vec::new();
                    upgrade_frames(&mut self.received, Direction::ToHost, bytes, |it| {
                        frames.extend(it)
                    });
                    Entry::Received(&frames)
                }
                OldEntry::Answered(grant, bytes) => {
                    frames = self.queue(bytes);
                    Entry::Answered { grant, frames: &frames }
                }
                OldEntry::Ordered(order, bytes) => {
                    frames = self.queue(bytes);
                    Entry::Ordered { order: order.into(), frames: &frames }
                }
                OldEntry::Cancelled(ticket) => Entry::Cancelled(ticket),
                OldEntry::Sent(left) => Entry::Sent { left: self.keep_unsent(left) },
            };
            let page = std::mem::take(&mut self.page);
            self.page = postcard::to_extend(&entry, page).expect("a vector grows");
        }
        Ok(&self.page)
    }

    /// Upgrades frames for the robot, which then wait to be sent.
    fn queue(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut frames = Vec::new();
        upgrade_frames(&mut Deframer::new(), Direction::ToRobot, bytes, |it| frames.extend(it));
        if !bytes.is_empty() {
            self.unsent.push_front([bytes.len(), frames.len()]);
        }
        frames
    }

    /// Keeps the runs that the last `left` of the old bytes are in. Returns how many new bytes those are.
    fn keep_unsent(&mut self, mut left: usize) -> usize {
        let mut new_left = 0;
        self.unsent.retain(|&[old, new]| {
            let waiting = old.min(left);
            left -= waiting;
            new_left += if waiting == old { new } else { waiting.min(new) };
            waiting > 0
        });
        new_left
    }
}
