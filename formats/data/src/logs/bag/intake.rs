//! The one pass through a bag's files, which takes stock of its topics and spools their messages.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};

use sidestep_formats::error::Result;
use sidestep_formats::{FormatError, files};
use sidestep_ros_messages::{Encoding, Kind, decode_prefix, natural_order};

use super::choice::is_same;
use super::parts::Parts;
use super::records::MAX_RECORD_BYTES;
use super::spool::{self, Spool};
use super::timing::{MAX_LATENESS_NS, nanoseconds};
use super::topic::Topic;
use super::untimed::Untimed;
use super::{mcap, ros1, sqlite};
use crate::logs::flow::{Flow, Stop};
use crate::logs::format::Format;

/// The most topics of use to us that a bag may have, and the longest name of one.
const MAX_TOPICS: usize = 4096;
const MAX_NAME_BYTES: usize = 256;
const BUFFER_BYTES: usize = 64 << 10;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// A recorder that has not heard a simulator's clock yet writes 0, or in ROS 1 a nanosecond.
const MIN_TIME_NS: i64 = 1000;

/// The kind of the messages whose type has this name, if a replay reads them.
pub(super) fn kind_of(type_name: &[u8]) -> Option<Kind> {
    let kind = Kind::named(str::from_utf8(type_name).ok()?);
    kind.filter(|kind| !matches!(kind, Kind::Goal | Kind::Clock))
}

/// How one file stores a topic.
#[derive(Clone, Copy)]
pub(super) struct Channel {
    topic: usize,
    encoding: Encoding,
    /// Whether it is sure to be chosen.
    is_favourite: bool,
}

#[derive(Default)]
pub(super) struct Intake {
    /// The topics that the user has chosen.
    named: Vec<String>,
    topics: Vec<Topic>,
    /// The index of the present file, and its channels by their numbers.
    part: usize,
    channels: BTreeMap<i64, Channel>,
    /// Whether ranges have come on a favourite, so that others are of no use.
    has_favourite: bool,
    spool: Spool,
    untimed: Untimed,
    /// The last time in the present file, and how often time has been set back.
    last_ns: i64,
    rewinds: u64,
    /// If time is to go on when it is set back, what is now added to it.
    offset_ns: Option<i64>,
    failure: Option<io::Error>,
    /// The first damage in the present file that could be passed over.
    damage: Option<Stop>,
    breaks: Vec<FormatError>,
    unpacked: Vec<u8>,
    metres: Vec<f32>,
}

impl Intake {
    /// Reads the intact part of each file. If it `chains` runs, time goes on where it is set back.
    pub fn read(parts: &Parts, named: &[String], chains: bool) -> Result<Self> {
        let (named, breaks) = (named.into(), parts.missing.clone());
        let mut intake = Self { named, breaks, offset_ns: chains.then_some(0), ..Self::default() };
        for (part, path) in parts.files.iter().enumerate() {
            (intake.part, intake.channels, intake.last_ns) = (part, BTreeMap::new(), 0);
            let (format, bytes) =
                (Format::of(path)?, BufReader::with_capacity(BUFFER_BYTES, files::open(path)?));
            let walked = match format {
                Format::Mcap => mcap::walk(bytes, &mut intake),
                Format::Sqlite => sqlite::walk(path, bytes, &mut intake),
                Format::Ros1 => ros1::walk(bytes, &mut intake),
                _ => Err("it is not an MCAP file or a ROS bag".into()),
            };
            if let Some(error) = intake.failure {
                return Err(FormatError::new(path, spool::failure(error)));
            }
            for stop in intake.damage.take().into_iter().chain(walked.err()) {
                if let Stop::Broken(cause) = stop {
                    intake.breaks.push(FormatError::new(path, cause));
                }
            }
        }
        Ok(intake)
    }

    /// Takes the number by which the present file knows a topic.
    pub fn add_channel(&mut self, id: i64, name: &[u8], kind: Kind, encoding: Encoding) -> Flow {
        let count = self.topics.len().max(self.channels.len());
        if name.len() > MAX_NAME_BYTES || count >= MAX_TOPICS {
            return Err("the limits are 4096 topics, with names of 256 bytes".into());
        }
        let name = String::from_utf8_lossy(name).replace(char::is_control, " ");
        let known = self.topics.iter().position(|topic| topic.name == name && topic.kind == kind);
        let is_favourite = self.named.iter().any(|named| is_same(named, &name))
            || self.named.is_empty() && kind == Kind::Scan && is_same("scan", &name);
        self.channels.insert(
            id,
            Channel { topic: known.unwrap_or(self.topics.len()), encoding, is_favourite },
        );
        if known.is_none() {
            self.topics.push(Topic::new(name, kind));
        }
        Ok(())
    }

    /// Takes how reading the chunk at `offset` ended. The chunks after a damaged one are still
    /// read.
    pub fn end_chunk(&mut self, offset: u64, ended: Flow) -> Flow {
        match ended {
            Err(stop @ Stop::Broken(_)) => {
                _ = self.damage.get_or_insert(stop.at(format_args!("the chunk at byte {offset}")))
            }
            other => return other,
        }
        Ok(())
    }

    /// The channel with this number, if its next message is worth reading.
    pub fn wanted(&self, id: i64) -> Option<Channel> {
        self.channels.get(&id).copied().filter(|channel| {
            let topic = &self.topics[channel.topic];
            !self.has_favourite || topic.sources.is_empty() || channel.is_favourite
        })
    }

    /// Takes a message, and the time on the recorder's clock.
    pub fn take(&mut self, channel: Channel, time_ns: u64, bytes: &[u8]) -> Flow {
        let (recorded_ns, mut unpacked) =
            (i64::try_from(time_ns).unwrap_or(0), std::mem::take(&mut self.unpacked));
        // rosbag2 can compress each message by itself.
        let is_packed = channel.encoding == Encoding::Cdr && bytes.starts_with(&ZSTD_MAGIC);
        let bytes =
            if is_packed && unpack(bytes, &mut unpacked).is_ok() { &unpacked } else { bytes };
        let (stamp_ns, length) = self.note(channel, recorded_ns, bytes);
        let bytes = &bytes[..length];
        let pushed = if recorded_ns < MIN_TIME_NS {
            self.untimed.push(channel.topic, channel.encoding, stamp_ns, bytes)
        } else {
            let time_ns = self.advance(channel, recorded_ns);
            let topic = &mut self.topics[channel.topic];
            topic.add_time(self.part, time_ns, stamp_ns);
            self.spool.push(
                topic.head(channel.topic, channel.encoding, time_ns, stamp_ns.is_some()),
                bytes,
            )
        };
        (self.unpacked, self.failure) = (unpacked, pushed.err());
        if self.failure.is_some() { Err(Stop::Enough) } else { Ok(()) }
    }

    /// Notes what a message says of its topic, and returns any stamp, and how much of it to keep.
    fn note(&mut self, channel: Channel, time_ns: i64, bytes: &[u8]) -> (Option<i64>, usize) {
        let topic = &mut self.topics[channel.topic];
        topic.is_heard = true;
        let (message, prefix) =
            match decode_prefix(topic.kind, channel.encoding, bytes, &mut self.metres) {
                Ok(decoded) => decoded,
                Err(cause) => {
                    topic.first_fault =
                        topic.first_fault.take().or(Some(topic.fault(time_ns, cause)));
                    return (None, bytes.len());
                }
            };
        topic.note(&message);
        let (stamp_ns, length) = (message.header().map(|it| nanoseconds(it.stamp)), prefix.len());
        self.has_favourite |= channel.is_favourite && !topic.sources.is_empty();
        (stamp_ns.filter(|&stamp_ns| stamp_ns > 0), length)
    }

    /// Follows the recorder's clock, and returns the time that a message is to have.
    fn advance(&mut self, channel: Channel, recorded_ns: i64) -> i64 {
        // Each part of a bag may repeat the static transforms, with their old times.
        if !self.topics[channel.topic].is_static {
            let back_ns = std::mem::replace(&mut self.last_ns, recorded_ns) - recorded_ns;
            if back_ns > MAX_LATENESS_NS {
                self.rewinds += 1;
                self.offset_ns = self.offset_ns.map(|offset_ns| offset_ns.saturating_add(back_ns));
            }
        }
        recorded_ns.saturating_add(self.offset_ns.unwrap_or(0))
    }

    /// Whether the recorder's clock was set back, so that sorting would mix two runs. A bag that is
    /// only stored out of order has each time once.
    pub fn has_restarted(&self) -> bool {
        let is_witness = |topic: &Topic| {
            topic.has_ranges()
                && topic.timing.rewinds == self.rewinds
                && topic.timing.repeats_time()
        };
        self.rewinds > 0 && self.topics.iter().any(is_witness)
    }

    /// The topics, their messages, and where any file broke off.
    pub fn finish(mut self, parts: &Parts) -> Result<(Vec<Topic>, Spool, Vec<FormatError>)> {
        parts.check(&self.topics)?;
        let placed = self.untimed.place(&mut self.topics, &mut self.spool);
        if let Err(Stop::Broken(cause)) = placed {
            return Err(FormatError::new(&parts.files[0], spool::failure(cause)));
        }
        for topic in &mut self.topics {
            topic.sources.sort_by_cached_key(|source| natural_order(&source.frame));
        }
        Ok((self.topics, self.spool, self.breaks))
    }
}

fn unpack(packed: &[u8], unpacked: &mut Vec<u8>) -> io::Result<usize> {
    unpacked.clear();
    zstd::Decoder::with_buffer(packed)?.take(MAX_RECORD_BYTES).read_to_end(unpacked)
}
