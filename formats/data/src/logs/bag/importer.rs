//! The single pass over a bag's files, which gathers topic statistics and sorts the messages.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

use sidestep_formats::FormatError;
use sidestep_formats::error::Result;
use sidestep_ros_messages::{Encoding, Kind, decode_prefix, natural_order};

use super::parts::Parts;
use super::records::MAX_RECORD_BYTES;
use super::selection::Wanted;
use super::sorter::{self, Sorter};
use super::timing::{MAX_LATENESS_NS, nanoseconds};
use super::topic::Topic;
use super::untimed::Untimed;
use crate::logs::flow::{Flow, Stop};

/// The maximum number of relevant topics in a bag, and the maximum length of a topic's name.
const MAX_TOPICS: usize = 4096;
const MAX_NAME_BYTES: usize = 256;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// Before it receives a simulator's clock, a recorder writes time 0, or in ROS 1 one nanosecond.
const MIN_TIME_NS: i64 = 1000;

/// The kind with this type name, if a replay uses such messages.
pub(super) fn kind_of(type_name: &[u8]) -> Option<Kind> {
    let kind = Kind::named(str::from_utf8(type_name).ok()?);
    kind.filter(|kind| {
        !matches!(
            kind,
            Kind::Imu
                | Kind::Goal
                | Kind::Route
                | Kind::InitialPose
                | Kind::Clock
                | Kind::Diagnostics
        )
    })
}

/// How one file stores a topic.
#[derive(Clone, Copy)]
pub(super) struct Channel {
    topic: usize,
    encoding: Encoding,
    /// Whether it is certain to be selected.
    is_preferred: bool,
}

#[derive(Default)]
pub(super) struct Importer {
    wanted: Wanted,
    topics: Vec<Topic>,
    /// The index of the current file, and its channels by ID.
    part: usize,
    channels: BTreeMap<i64, Channel>,
    /// Whether a preferred topic has had ranges, so that other range topics can be skipped.
    has_preferred: bool,
    sorter: Sorter,
    untimed: Untimed,
    /// The last time in the current file, and how often the clock has been reset.
    last_ns: i64,
    resets: u64,
    /// When runs are chained across clock resets, the offset added to each time.
    offset_ns: Option<i64>,
    failure: Option<io::Error>,
    /// The first recoverable error in the current file.
    damage: Option<Stop>,
    errors: Vec<FormatError>,
    scratch: Vec<u8>,
    metres: Vec<f32>,
}

impl Importer {
    /// With `chains_runs`, time continues across a reset of the recorder's clock.
    pub fn new(parts: &Parts, wanted: &Wanted, chains_runs: bool) -> Self {
        let (wanted, errors) = (wanted.clone(), parts.missing.clone());
        Self { wanted, errors, offset_ns: chains_runs.then_some(0), ..Self::default() }
    }

    /// Has `walk` read the file with the index `part`, and records where it is damaged.
    pub fn read_part(
        &mut self,
        part: usize,
        path: &Path,
        walk: impl FnOnce(&mut Self) -> Flow,
    ) -> Result<()> {
        (self.part, self.channels, self.last_ns) = (part, BTreeMap::new(), 0);
        let walked = walk(self);
        if let Some(error) = &self.failure {
            return Err(FormatError::new(path, sorter::failure(error)));
        }
        for stop in self.damage.take().into_iter().chain(walked.err()) {
            if let Stop::Damaged(cause) = stop {
                self.errors.push(FormatError::new(path, cause));
            }
        }
        Ok(())
    }

    /// Registers the ID that the current file uses for a topic.
    pub fn add_channel(&mut self, id: i64, name: &[u8], kind: Kind, encoding: Encoding) -> Flow {
        let count = self.topics.len().max(self.channels.len());
        if name.len() > MAX_NAME_BYTES || count >= MAX_TOPICS {
            return Err("the limits are 4096 topics, with names of 256 bytes".into());
        }
        let name = String::from_utf8_lossy(name).replace(char::is_control, " ");
        let known = self.topics.iter().position(|topic| topic.name == name && topic.kind == kind);
        let is_preferred = self.wanted.is_certain(&name, kind);
        self.channels.insert(
            id,
            Channel { topic: known.unwrap_or(self.topics.len()), encoding, is_preferred },
        );
        if known.is_none() {
            self.topics.push(Topic::new(name, kind));
        }
        Ok(())
    }

    /// Records the result of reading the chunk at `offset`. Reading goes on after a damaged chunk.
    pub fn end_chunk(&mut self, offset: u64, ended: Flow) -> Flow {
        match ended {
            Err(stop @ Stop::Damaged(_)) => {
                _ = self.damage.get_or_insert(stop.at(format_args!("the chunk at byte {offset}")))
            }
            other => return other,
        }
        Ok(())
    }

    /// The channel with this ID, unless its messages can be skipped.
    pub fn wanted(&self, id: i64) -> Option<Channel> {
        self.channels.get(&id).copied().filter(|channel| {
            let topic = &self.topics[channel.topic];
            !self.has_preferred || topic.sources.is_empty() || channel.is_preferred
        })
    }

    /// Adds a message, with its time on the recorder's clock.
    pub fn take(&mut self, channel: Channel, time_ns: u64, bytes: &[u8]) -> Flow {
        let (recorded_ns, mut scratch) =
            (i64::try_from(time_ns).unwrap_or(0), std::mem::take(&mut self.scratch));
        // rosbag2 can compress each message separately.
        let is_compressed = channel.encoding == Encoding::Cdr && bytes.starts_with(&ZSTD_MAGIC);
        let bytes =
            if is_compressed && decompress(bytes, &mut scratch).is_ok() { &scratch } else { bytes };
        let (stamp_ns, length) = self.note(channel, recorded_ns, bytes);
        let bytes = &bytes[..length];
        let pushed = if recorded_ns < MIN_TIME_NS {
            self.untimed.push(channel.topic, channel.encoding, stamp_ns, bytes)
        } else {
            let time_ns = self.advance(channel, recorded_ns);
            let topic = &mut self.topics[channel.topic];
            topic.add_time(self.part, time_ns, stamp_ns);
            self.sorter.push(
                topic.head(channel.topic, channel.encoding, time_ns, stamp_ns.is_some()),
                bytes,
            )
        };
        (self.scratch, self.failure) = (scratch, pushed.err());
        if self.failure.is_some() { Err(Stop::Done) } else { Ok(()) }
    }

    /// Updates the topic from a message. Returns the message's stamp, and how many bytes to keep.
    fn note(&mut self, channel: Channel, time_ns: i64, bytes: &[u8]) -> (Option<i64>, usize) {
        let topic = &mut self.topics[channel.topic];
        topic.has_messages = true;
        let (message, prefix) =
            match decode_prefix(topic.kind, channel.encoding, bytes, &mut self.metres) {
                Ok(decoded) => decoded,
                Err(cause) => {
                    topic.first_error =
                        topic.first_error.take().or(Some(topic.fault(time_ns, cause)));
                    return (None, bytes.len());
                }
            };
        topic.note(&message);
        let (stamp_ns, length) = (message.header().map(|it| nanoseconds(it.stamp)), prefix.len());
        self.has_preferred |= channel.is_preferred && !topic.sources.is_empty();
        (stamp_ns.filter(|&stamp_ns| stamp_ns > 0), length)
    }

    /// Detects resets of the recorder's clock, and returns the message's adjusted time.
    fn advance(&mut self, channel: Channel, recorded_ns: i64) -> i64 {
        // Each part of a bag may repeat the static transforms, with their old times.
        if !self.topics[channel.topic].is_static {
            let back_ns = std::mem::replace(&mut self.last_ns, recorded_ns) - recorded_ns;
            if back_ns > MAX_LATENESS_NS {
                self.resets += 1;
                self.offset_ns = self.offset_ns.map(|offset_ns| offset_ns.saturating_add(back_ns));
            }
        }
        recorded_ns.saturating_add(self.offset_ns.unwrap_or(0))
    }

    /// Whether the recorder's clock was reset, so that sorting would interleave two runs. A bag
    /// that is merely stored out of order covers each time only once.
    pub fn has_restarted(&self) -> bool {
        let is_witness = |topic: &Topic| {
            topic.has_ranges() && topic.timing.resets == self.resets && topic.timing.repeats_time()
        };
        self.resets > 0 && self.topics.iter().any(is_witness)
    }

    /// The topics, their sorted messages, and the errors that cut any file short.
    pub fn finish(mut self, parts: &Parts) -> Result<(Vec<Topic>, Sorter, Vec<FormatError>)> {
        parts.check(&self.topics)?;
        let placed = self.untimed.place(&mut self.topics, &mut self.sorter);
        if let Err(Stop::Damaged(cause)) = placed {
            return Err(FormatError::new(&parts.files[0], sorter::failure(cause)));
        }
        for topic in &mut self.topics {
            topic.sources.sort_by_cached_key(|source| natural_order(&source.frame));
        }
        Ok((self.topics, self.sorter, self.errors))
    }
}

fn decompress(compressed: &[u8], scratch: &mut Vec<u8>) -> io::Result<usize> {
    scratch.clear();
    zstd::Decoder::with_buffer(compressed)?.take(MAX_RECORD_BYTES).read_to_end(scratch)
}
