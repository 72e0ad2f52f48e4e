//! A ROS 1 or ROS 2 bag, as one stream in time order.
//!
//! Its files are read once, in any container and compression. The [`Importer`] collects statistics
//! on the topics, and passes the messages that may be needed to a [`Sorter`]. The topics are then
//! [selected](Selection), and a [`Timeline`] gives each message its time.

mod choice;
mod intake;
mod mcap;
mod opening;
mod parts;
mod playback;
mod records;
mod ros1;
mod spool;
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

use self::choice::{Choice, Role};
use self::intake::Intake;
use self::opening::Opening;
use self::parts::Parts;
use self::playback::Playback;
use self::spool::Spool;
use self::timeline::Timeline;
use self::topic::Topic;
use super::Survey;
use super::flow::{Flow, Stop};
use super::format::Format;
use super::stream::Stream;

const BUFFER_BYTES: usize = 64 << 10;

pub(super) struct Bag {
    path: PathBuf,
    topics: Vec<Topic>,
    choice: Choice,
    spool: Spool,
    timeline: Timeline,
    /// The errors that cut any of its files short.
    breaks: Vec<FormatError>,
    opening: Opening,
}

/// A message on a selected topic.
struct Item<'a> {
    topic: &'a Topic,
    role: Role,
    time_ns: i64,
    message: std::result::Result<Message<'a>, &'static str>,
}

impl Bag {
    /// `named` are the topics that the user has chosen.
    pub fn open(path: &Path, named: &[String]) -> Result<(Self, Survey)> {
        let parts = Parts::find(path)?;
        let mut intake = import(&parts, named, false)?;
        if intake.has_restarted() {
            log::warn!("{}: its clock is set back, so each run follows the last", path.display());
            intake = import(&parts, named, true)?;
        }
        let (topics, spool, breaks) = intake.finish(&parts)?;
        let choice = Choice::new(&topics, named).map_err(|cause| match breaks.first() {
            Some(broken) if topics.iter().all(|topic| topic.sources.is_empty()) => broken.clone(),
            _ => FormatError::new(path, cause),
        })?;
        let timeline =
            Timeline::new(&topics, choice.odometry.into_iter().chain(choice.ranges.clone()));
        let (path, opening) = (path.into(), Opening::default());
        let bag = Self { path, topics, choice, spool, timeline, breaks, opening };
        let (opening, survey) = Opening::find(&bag)?;
        Ok((Self { opening, ..bag }, survey))
    }

    /// Calls `visit` with the selected topics' messages, in order.
    fn walk(&self, mut visit: impl FnMut(Item) -> Flow) -> Result<()> {
        let (mut timeline, mut room) = (self.timeline.clone(), Vec::new());
        let walked = self.spool.read(|head, bytes| {
            let (topic, role) = (&self.topics[head.topic], self.choice.roles[head.topic]);
            let Some(role) = role else { return Ok(()) };
            let message = decode(topic.kind, head.encoding, bytes, &mut room);
            let header = message.as_ref().ok().and_then(Message::header);
            let time_ns = timeline.time_ns(head.topic, head.time_ns, header.map(|it| it.stamp));
            visit(Item { topic, role, time_ns, message })
        });
        match walked {
            Err(Stop::Broken(cause)) => Err(FormatError::new(&self.path, spool::failure(cause))),
            _ => Ok(()),
        }
    }

    /// Feeds the whole bag to `stream`. Returns the errors that cut any of its files short.
    pub fn read(&self, stream: &mut Stream) -> Result<Vec<FormatError>> {
        let mut playback = Playback::new(self, stream);
        self.walk(|item| playback.take(item))?;
        let chosen = self.topics.iter().zip(&self.choice.roles).filter(|(_, role)| role.is_some());
        for (topic, _) in chosen {
            (0..topic.timeless).for_each(|_| stream.skip(topic.fault(0, "it has no time")));
        }
        Ok(self.breaks.clone())
    }
}

/// Reads the intact part of each file.
fn import(parts: &Parts, named: &[String], chains_runs: bool) -> Result<Intake> {
    let mut intake = Intake::new(parts, named, chains_runs);
    for (part, path) in parts.files.iter().enumerate() {
        let format = Format::of(path)?;
        let bytes = BufReader::with_capacity(BUFFER_BYTES, files::open(path)?);
        intake.read_part(part, path, |intake| match format {
            Format::Mcap => mcap::walk(bytes, intake),
            Format::Sqlite => sqlite::walk(path, bytes, intake),
            Format::Ros1 => ros1::walk(bytes, intake),
            _ => Err("it is not an MCAP file or a ROS bag".into()),
        })?;
    }
    Ok(intake)
}
