//! A ROS 1 or ROS 2 bag, as one stream in time order.
//!
//! Its files are read once, in any container and compression. The [`Importer`] collects statistics
//! on the topics, and passes the messages that may be needed to a [`Sorter`]. The topics are then
//! [selected](Selection), and a [`Timeline`] gives each message its time.

mod importer;
mod initial_tf;
mod mcap;
mod parts;
mod playback;
mod records;
mod ros1;
mod selection;
mod sorter;
mod sqlite;
mod timeline;
mod timing;
mod topic;
mod untimed;

use std::io::BufReader;
use std::path::{Path, PathBuf};

use sidestep_formats::error::Result;
use sidestep_formats::{FormatError, files};
use sidestep_ros_messages::{Message, decode};

use self::importer::Importer;
use self::initial_tf::InitialTf;
use self::parts::Parts;
use self::playback::Playback;
pub(super) use self::selection::Wanted;
use self::selection::{Role, Selection};
use self::sorter::Sorter;
use self::timeline::Timeline;
use self::topic::Topic;
use super::LogInfo;
use super::flow::{Flow, Stop};
use super::format::Format;
use super::stream::Stream;

const BUFFER_BYTES: usize = 64 << 10;

pub(super) struct Bag {
    path: PathBuf,
    topics: Vec<Topic>,
    selection: Selection,
    sorter: Sorter,
    timeline: Timeline,
    /// The errors that cut any of its files short.
    errors: Vec<FormatError>,
    initial: InitialTf,
}

/// A message on a selected topic.
struct Item<'a> {
    topic: &'a Topic,
    role: Role,
    time_ns: i64,
    message: std::result::Result<Message<'a>, &'static str>,
}

impl Bag {
    pub fn open(path: &Path, wanted: Wanted) -> Result<(Self, LogInfo)> {
        let parts = Parts::find(path)?;
        let mut importer = import(&parts, &wanted, false)?;
        if importer.has_restarted() {
            log::warn!("{}: its clock is set back, so each run follows the last", path.display());
            importer = import(&parts, &wanted, true)?;
        }
        let (topics, sorter, errors) = importer.finish(&parts)?;
        let selection = Selection::new(&topics, &wanted).map_err(|cause| match errors.first() {
            Some(broken) if topics.iter().all(|topic| topic.sources.is_empty()) => broken.clone(),
            _ => FormatError::new(path, cause),
        })?;
        let timeline =
            Timeline::new(&topics, selection.odometry.into_iter().chain(selection.ranges.clone()));
        let (path, initial) = (path.into(), InitialTf::default());
        let bag = Self { path, topics, selection, sorter, timeline, errors, initial };
        let (initial, info) = InitialTf::find(&bag)?;
        Ok((Self { initial, ..bag }, info))
    }

    /// Calls `visit` with the selected topics' messages, in order.
    fn walk(&self, mut visit: impl FnMut(Item) -> Flow) -> Result<()> {
        let (mut timeline, mut buffer) = (self.timeline.clone(), Vec::new());
        let walked = self.sorter.read(|head, bytes| {
            let (topic, role) = (&self.topics[head.topic], self.selection.roles[head.topic]);
            let Some(role) = role else { return Ok(()) };
            let message = decode(topic.kind, head.encoding, bytes, &mut buffer);
            let header = message.as_ref().ok().and_then(Message::header);
            let time_ns = timeline.time_ns(head.topic, head.time_ns, header.map(|it| it.stamp));
            visit(Item { topic, role, time_ns, message })
        });
        match walked {
            Err(Stop::Damaged(cause)) => Err(FormatError::new(&self.path, sorter::failure(cause))),
            _ => Ok(()),
        }
    }

    /// Feeds the whole bag to `stream`. Returns the errors that cut any of its files short.
    pub fn read(&self, stream: &mut Stream) -> Result<Vec<FormatError>> {
        let mut playback = Playback::new(self, stream);
        self.walk(|item| playback.take(item))?;
        let chosen =
            self.topics.iter().zip(&self.selection.roles).filter(|(_, role)| role.is_some());
        for (topic, _) in chosen {
            (0..topic.timeless).for_each(|_| stream.skip(topic.fault(0, "it has no time")));
        }
        Ok(self.errors.clone())
    }
}

/// Reads the intact part of each file.
fn import(parts: &Parts, wanted: &Wanted, chains_runs: bool) -> Result<Importer> {
    let mut importer = Importer::new(parts, wanted, chains_runs);
    for (part, path) in parts.files.iter().enumerate() {
        let format = Format::of(path)?;
        let bytes = BufReader::with_capacity(BUFFER_BYTES, files::open(path)?);
        importer.read_part(part, path, |importer| match format {
            Format::Mcap => mcap::walk(bytes, importer),
            Format::Sqlite => sqlite::walk(path, bytes, importer),
            Format::Ros1 => ros1::walk(bytes, importer),
            _ => Err("it is not an MCAP file or a ROS bag".into()),
        })?;
    }
    Ok(importer)
}
