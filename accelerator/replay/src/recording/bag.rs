//! Writes ROS 2 messages to an MCAP file.
//!
//! The file has no chunks, because a truncated chunk loses all of its messages.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufWriter, Write};
use std::time::Duration;

use mcap::records::MessageHeader;
use mcap::write::NoSeek;
use mcap::{McapError, WriteOptions};
use sidestep_ros_messages::Cdr;

use crate::recording::ros::{self, Message, schemas};
use crate::recording::{JOURNAL_TOPIC, Page, SETUP_TOPIC, Setup};

/// Large enough for all the messages of one page, so that each page takes one system call.
const BUFFER_BYTES: usize = 1 << 16;

/// The QoS of a latched (reliable, transient-local) publisher, as `rosbag2` writes it.
const LATCHED: &str = "\
- history: 1
  depth: 1
  reliability: 1
  durability: 1
  deadline: {sec: 0, nsec: 0}
  lifespan: {sec: 0, nsec: 0}
  liveliness: 1
  liveliness_lease_duration: {sec: 0, nsec: 0}
  avoid_ros_namespace_conventions: false";

type Mcap<W> = mcap::Writer<NoSeek<BufWriter<W>>>;

pub(crate) struct Bag<W: Write> {
    /// `None` only while this is being finished or dropped.
    mcap: Option<Mcap<W>>,
    /// Each topic's channel ID and message count.
    channels: HashMap<String, (u16, u32)>,
}

impl<W: Write> Bag<W> {
    pub fn new(file: W) -> io::Result<Self> {
        let options = WriteOptions::new()
            .profile("ros2")
            .library(concat!("sidestep ", env!("CARGO_PKG_VERSION")))
            .use_chunks(false)
            .disable_seeking(true);
        let file = NoSeek::new(BufWriter::with_capacity(BUFFER_BYTES, file));
        Ok(Self { mcap: Some(options.create(file).map_err(io_error)?), channels: HashMap::new() })
    }

    fn mcap(&mut self) -> &mut Mcap<W> {
        self.mcap.as_mut().expect("it has not been dropped")
    }

    pub fn write_setup(&mut self, time: Duration, setup: &Setup) -> io::Result<()> {
        let cdr = Cdr::new().string(&serde_json::to_string(setup)?);
        self.write(time, &Message::new(SETUP_TOPIC, &schemas::STRING, cdr))
    }

    pub fn write_page(&mut self, page: &Page) -> io::Result<()> {
        let cdr = Cdr::new().u64(page.dropped).bytes(page.entries);
        self.write(page.time, &Message::new(JOURNAL_TOPIC, &schemas::JOURNAL, cdr))
    }

    pub fn write(&mut self, time: Duration, message: &Message) -> io::Result<()> {
        if !self.channels.contains_key(&*message.topic) {
            let channel = self.add_channel(message).map_err(io_error)?;
            self.channels.insert(message.topic.to_string(), (channel, 0));
        }
        let (channel_id, count) = self.channels.get_mut(&*message.topic).expect("it was added");
        let (channel_id, time_ns) = (*channel_id, time.as_nanos() as u64);
        let sequence = std::mem::replace(count, count.wrapping_add(1));
        let header =
            MessageHeader { channel_id, sequence, log_time: time_ns, publish_time: time_ns };
        self.mcap().write_to_known_channel(&header, &message.cdr).map_err(io_error)
    }

    fn add_channel(&mut self, Message { topic, schema, .. }: &Message) -> Result<u16, McapError> {
        let schema = self.mcap().add_schema(schema.name, "ros2msg", schema.text().as_bytes())?;
        let profiles = if topic == ros::STATIC_TRANSFORMS { LATCHED } else { "" };
        let metadata = BTreeMap::from([("offered_qos_profiles".into(), profiles.into())]);
        self.mcap().add_channel(schema, topic, "cdr", &metadata)
    }

    /// Flushes the buffer to the operating system.
    pub fn flush(&mut self) -> io::Result<()> {
        self.mcap().flush().map_err(io_error)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.mcap().finish().map_err(io_error)?;
        self.mcap.take().map_or(Ok(()), |mcap| mcap.into_inner().flush())
    }
}

impl<W: Write> Drop for Bag<W> {
    /// Omits the footer that the library would add, so that a truncated file shows as such.
    fn drop(&mut self) {
        self.mcap.take().map(Mcap::into_inner);
    }
}

/// Unwraps an I/O error from the library's error, or wraps any other.
fn io_error(error: McapError) -> io::Error {
    match error {
        McapError::Io(error) => error,
        error => io::Error::other(error),
    }
}
