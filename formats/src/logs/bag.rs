//! A ROS 1 or ROS 2 bag, as one stream in time order.
//!
//! Its files are read once, whatever their container and packing. The [`Intake`] takes stock of the
//! topics, and hands the messages that may be of use to a [`Spool`], which sorts them. The topics are
//! then [chosen](Choice), and a [`Timeline`] gives each message its time.

mod choice;
mod intake;
mod mcap;
mod parts;
mod records;
mod ros1;
mod spool;
mod sqlite;
mod timeline;
mod timing;
mod topic;
mod untimed;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sidestep_ros_messages::{Frames, Header, Message, Odometer, Odometry, Source, decode};

use self::choice::{Choice, Role};
use self::intake::Intake;
use self::parts::Parts;
use self::spool::Spool;
use self::timeline::Timeline;
use self::timing::{nanoseconds, seconds};
use self::topic::Topic;
use super::Survey;
use super::flow::{Flow, Stop};
use super::stream::{Ranges, Stream};
use crate::FormatError;
use crate::error::{Result, shortened};

/// How many poses from tf may wait for their time.
const MAX_WAITING: usize = 1024;

pub(super) struct Bag {
    path: PathBuf,
    topics: Vec<Topic>,
    choice: Choice,
    spool: Spool,
    timeline: Timeline,
    /// Where its files break off.
    breaks: Vec<FormatError>,
    opening: Opening,
}

/// What holds from the start of a bag.
#[derive(Default)]
struct Opening {
    /// The tree as it first places the sensors, since tf may be recorded after the first scans.
    frames: Frames,
    body: String,
    /// With no topic of odometry, the frame whose transforms stand in.
    tracked_by_tf: Option<String>,
    /// The time of the first range.
    start_ns: i64,
}

/// A message of a chosen topic.
struct Item<'a> {
    topic: &'a Topic,
    role: Role,
    time_ns: i64,
    message: std::result::Result<Message<'a>, &'static str>,
}

impl Bag {
    /// `named` are the topics that the user has chosen.
    pub fn open(path: &Path, named: &[String]) -> Result<(Self, Survey)> {
        let refuse = |cause| FormatError::new(path, cause);
        let parts = Parts::find(path)?;
        let mut intake = Intake::read(&parts, named, false)?;
        if intake.has_restarted() {
            log::warn!("{}: its clock is set back, so each run follows the last", path.display());
            intake = Intake::read(&parts, named, true)?;
        }
        let (topics, spool, breaks) = intake.finish(&parts)?;
        let choice = Choice::new(&topics, named).map_err(|cause| match breaks.first() {
            Some(broken) if topics.iter().all(|topic| topic.sources.is_empty()) => broken.clone(),
            _ => refuse(cause),
        })?;
        let timeline =
            Timeline::new(&topics, choice.odometry.into_iter().chain(choice.ranges.clone()));
        let (path, opening) = (path.into(), Opening::default());
        let mut bag = Self { path, topics, choice, spool, timeline, breaks, opening };
        let survey = bag.survey()?;
        Ok((bag, survey))
    }

    /// Reads on until tf has placed the sensors and the odometry, or else to the end.
    fn survey(&mut self) -> Result<Survey> {
        let ranges = || self.choice.ranges.iter().map(|&index| &self.topics[index]);
        let mut sources: Vec<_> = ranges().flat_map(|topic| topic.sources.clone()).collect();
        let odometry = self.choice.odometry.map(|index| &self.topics[index]);
        let sensor = sources[0].frame.clone();
        let tracked = |frames: &Frames| match odometry {
            Some(topic) => Some(topic.tracked.clone()),
            None => frames.tracked(&sensor).map(String::from),
        };
        let mount = |frames: &Frames, source: &Source, body: &str| {
            frames.mount(Header { stamp: Duration::ZERO, frame: &source.frame }, body)
        };
        let is_placed = |frames: &Frames| {
            tracked(frames).is_some_and(|tracked| {
                let body = frames.body(&sensor, &tracked);
                frames.places_tracked(&tracked, body)
                    && sources.iter().all(|source| mount(frames, source, body).is_some())
            })
        };
        let (mut frames, mut start_ns, mut has_changed) = (Frames::default(), None, true);
        let has_tf = self.choice.roles.iter().any(|role| matches!(role, Some(Role::Transforms(_))));
        let mut moving_topic = None;
        self.walk(|Item { topic, role, time_ns, message }| {
            match (role, message) {
                (Role::Transforms(tf), Ok(Message::Transforms(all))) => {
                    all.iter().for_each(|one| frames.update(tf, seconds(time_ns), one));
                    if moving_topic.is_none() && odometry.is_none() && tracked(&frames).is_some() {
                        moving_topic = Some(topic.name.clone());
                    }
                    has_changed = true;
                }
                (Role::Ranges(_), Ok(_)) => {
                    start_ns.get_or_insert(time_ns);
                    if !has_tf || std::mem::take(&mut has_changed) && is_placed(&frames) {
                        return Err(Stop::Enough);
                    }
                }
                _ => {}
            }
            Ok(())
        })?;

        let tracked = tracked(&frames);
        if let (None, Some(doubt)) = (&tracked, &self.choice.odometry_doubt) {
            return Err(FormatError::new(&self.path, doubt));
        }
        let body = frames.body(&sensor, tracked.as_deref().unwrap_or_default()).to_owned();
        if let Some(tracked) = tracked.as_ref().filter(|it| !frames.places_tracked(it, &body)) {
            let (tracked, body) = (shortened(tracked), shortened(&body));
            log::warn!(
                "tf does not join the odometry's `{tracked}` to `{body}`, so they are taken as one"
            );
        }
        sources.iter_mut().for_each(|source| source.mount = mount(&frames, source, &body));
        let is_used =
            |topic: &&Topic| sources.iter().any(|it| it.topic == topic.name && !it.is_steep());
        let names = ranges().filter(is_used).chain(odometry).map(|topic| topic.name.clone());
        let topics = names.chain(moving_topic).chain(self.choice.commands.clone()).collect();
        let has_times = self.timeline.follows_stamps() || !ranges().all(Topic::stands_still);
        let tracked_by_tf = tracked.filter(|_| odometry.is_none());
        self.opening =
            Opening { frames, body, tracked_by_tf, start_ns: start_ns.unwrap_or_default() };
        Ok(Survey { topics, sources, has_times })
    }

    /// Shows `visit` the chosen topics' messages in order.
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

    /// Hands `stream` the whole bag. Returns where any of its files broke off.
    pub fn read(&self, stream: &mut Stream) -> Result<Vec<FormatError>> {
        let Opening { frames, body, tracked_by_tf, start_ns } = &self.opening;
        let (mut frames, mut odometer) = (frames.clone(), Odometer::default());
        // How far the odometry's stamps are ahead of the stream's time.
        let (mut lead_s, trusts_stamps) = (0.0, self.choice.odometry_has_stamps(&self.topics));
        // Moving transforms are read ahead of their time, and so are the poses among them.
        let mut waiting = VecDeque::new();
        self.walk(|Item { topic, role, time_ns, message }| {
            let time_s = stream.time_s(seconds(time_ns.saturating_sub(*start_ns)));
            let mut follow = |odometry: &Odometry, frames: &Frames| {
                if trusts_stamps && !odometry.header.stamp.is_zero() {
                    lead_s = seconds(nanoseconds(odometry.header.stamp)) - time_s;
                }
                odometer.follow(time_s + lead_s, odometry, frames, body)
            };
            let is_early = matches!(role, Role::Transforms(_)) && waiting.len() < MAX_WAITING;
            let is_due = |&mut (due_s, _): &mut _| !is_early && due_s <= time_s;
            while let Some((due_s, (pose, twist))) = waiting.pop_front_if(is_due) {
                stream.odometry(due_s, pose, twist)?;
            }
            let (first, header, ranges) = match (role, message) {
                (Role::Ranges(first), Ok(Message::Scan { header, scan, .. })) => {
                    (first, header, Ranges::Scan(scan))
                }
                (Role::Ranges(first), Ok(Message::Echo { header, cone_rad, reach, metres })) => {
                    (first, header, Ranges::Echo { cone_rad, reach, metres })
                }
                (Role::Transforms(tf), Ok(Message::Transforms(all))) => {
                    for transform in all {
                        frames.update(tf, seconds(time_ns), &transform);
                        if Some(transform.child) == tracked_by_tf.as_deref() && !tf.is_static() {
                            waiting.truncate(MAX_WAITING);
                            waiting.push_back((time_s, follow(&transform.into(), &frames)));
                        }
                    }
                    return Ok(());
                }
                (_, Ok(Message::Odometry(odometry))) => {
                    let (pose, twist) = follow(&odometry, &frames);
                    return stream.odometry(time_s, pose, twist);
                }
                (_, Ok(Message::Command(twist))) => return stream.command(time_s, twist),
                (_, Ok(_)) => return Ok(()),
                (_, Err(cause)) => {
                    stream.skip(topic.fault(time_ns, cause));
                    return Ok(());
                }
            };
            // Only a scan with no beams has a frame that is no source.
            let source = topic.sources.iter().position(|source| source.frame == header.frame);
            let mount = source.and_then(|_| frames.mount(header, body));
            stream.ranges(time_s, first + source.unwrap_or(0), mount, ranges)
        })?;
        let chosen = self.topics.iter().zip(&self.choice.roles).filter(|(_, role)| role.is_some());
        for (topic, _) in chosen {
            (0..topic.timeless).for_each(|_| stream.skip(topic.fault(0, "it has no time")));
        }
        Ok(self.breaks.clone())
    }
}
