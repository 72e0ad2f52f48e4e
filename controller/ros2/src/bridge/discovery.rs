//! Discovers the sensors on the topics, and finds their mounts and the odometry's frame from tf.

use std::time::Duration;

use sidestep_protocol::{Pose, Sonars};
use sidestep_ros_messages::{Header, Message, Mount, Rig, Source, TfTree, natural_order, write};

use super::TopicRole;
use super::clock::Clock;
use crate::{Duty, RosError, Topic};

/// How long to wait for transforms and `/clock`, once the sensors and the odometry have published.
const GRACE_MS: i64 = 3000;
/// After this many messages from one frame, any other frames on the topic have published too.
const MIN_ROUNDS: u32 = 3;

/// A sensor, with its mount as of the last [`Discovery::resolve`].
struct KnownSensor {
    /// The index of its topic.
    topic: usize,
    source: Source,
    count: u32,
}

#[derive(Default)]
pub(super) struct Discovery {
    topics: Vec<String>,
    /// The resolved sensors, in the order of the rig's sources, and then any newer ones.
    sensors: Vec<KnownSensor>,
    resolved: usize,
    pub odometry_frame: String,
    pub body_frame: String,
    /// The odometry's child frame, and its mount when last resolved.
    tracked: Option<(String, Option<Mount>)>,
    /// When the sensors and the odometry had all published.
    heard_ms: Option<i64>,
}

impl Discovery {
    pub fn new(ranges: Vec<Topic>) -> Self {
        let topics = ranges.iter().map(Topic::to_string).collect();
        Self { topics, body_frame: write::BODY_FRAME.into(), ..Self::default() }
    }

    /// Takes any message. For a range message, it returns the index of its source in the rig.
    pub fn note(&mut self, role: TopicRole, message: &Message) -> Option<usize> {
        if let (Message::Odometry(odometry), None) = (message, &self.tracked) {
            self.odometry_frame = odometry.header.frame.into();
            self.tracked = Some((odometry.tracked.into(), None));
        }
        let (TopicRole::Ranges(topic), frame) = (role, message.header()?.frame) else {
            return None;
        };
        let known =
            self.sensors.iter().position(|it| it.topic == topic && it.source.frame == frame);
        match known {
            Some(index) => self.sensors[index].count = self.sensors[index].count.saturating_add(1),
            // The cap allows for cliff sensors, and is enough for a rig to refuse as too many.
            None if self.sensors.len() > 2 * Sonars::MAX => {}
            None => {
                let source = Source::of(&self.topics[topic], message)?;
                self.sensors.push(KnownSensor { topic, source, count: 1 });
            }
        }
        known
    }

    /// The first topic on which no frame has had [`MIN_ROUNDS`] messages.
    fn unheard(&self) -> Option<&String> {
        let is_heard =
            |topic| self.sensors.iter().any(|it| it.topic == topic && it.count >= MIN_ROUNDS);
        self.topics.iter().enumerate().find(|&(index, _)| !is_heard(index)).map(|(_, topic)| topic)
    }

    pub fn explain_wait(&self, frames: &TfTree) -> Option<String> {
        if let Some(topic) = self.unheard() {
            return Some(format!("{topic} has had fewer than {MIN_ROUNDS} messages with ranges"));
        }
        let (tracked, _) =
            self.tracked.as_ref().filter(|it| !frames.knows_mount(&it.0, &self.body_frame))?;
        let (tracked, body) = (tracked.escape_debug(), self.body_frame.escape_debug());
        Some(format!("the odometry is that of `{tracked}`, which tf does not join to `{body}`"))
    }

    fn mount(&self, frames: &TfTree, frame: &str) -> Option<Mount> {
        frames.mount(Header { stamp: Duration::ZERO, frame }, &self.body_frame)
    }

    /// Builds the rig once the sensors are known, and chooses the clock.
    pub fn resolve(
        &mut self,
        duty: &Duty,
        frames: &TfTree,
        clock: &mut Clock,
    ) -> Result<Option<Rig>, RosError> {
        let (Some((tracked, _)), None) = (self.tracked.clone(), self.unheard()) else {
            return Ok(None);
        };
        self.sensors.sort_by_cached_key(|it| (it.topic, natural_order(&it.source.frame)));
        self.body_frame = frames.body(&self.sensors[0].source.frame, &tracked).into();
        let placed = |it: &KnownSensor| Source {
            mount: self.mount(frames, &it.source.frame),
            ..it.source.clone()
        };
        let sources: Vec<_> = self.sensors.iter().map(placed).collect();
        if !frames.knows_mount(&tracked, &self.body_frame) {
            return Ok(None);
        }
        let waited_ms = clock.now_ms() - *self.heard_ms.get_or_insert(clock.now_ms());
        let awaits_more = clock.is_awaited() || sources.iter().any(|it| it.mount.is_none());
        if awaits_more && waited_ms < GRACE_MS {
            return Ok(None);
        }
        let rig = Rig::new(&duty.robot, &sources, duty.no_return_m)?;
        sources.iter().for_each(describe_lidar);
        self.resolved = sources.len();
        self.sensors.iter_mut().zip(sources).for_each(|(heard, source)| heard.source = source);
        self.tracked = Some((tracked.clone(), self.mount(frames, &tracked)));
        self.heard_ms = None;
        clock.settle();
        Ok(Some(rig))
    }

    /// What has invalidated the last rig, if anything. A joint may move a lidar or a camera, but a
    /// static transform that changes was wrong.
    pub fn change(&self, frames: &TfTree) -> Result<Option<String>, RosError> {
        if let Some(KnownSensor { source, .. }) = self.sensors.get(self.resolved) {
            return Ok(Some(format!(
                "{} now has the frame `{}`",
                source.topic,
                source.frame.escape_debug()
            )));
        }
        let sensors = self.sensors.iter().map(|KnownSensor { source, .. }| {
            (&source.frame, source.mount, source.cone_rad.is_some() && !source.is_steep())
        });
        let taken_as_body = Mount::level(Pose::default(), false);
        let tracked =
            self.tracked.iter().map(|(frame, mount)| (frame, mount.or(Some(taken_as_body)), false));
        for (frame, before, is_sonar) in sensors.chain(tracked) {
            let (Some(now), frame) = (self.mount(frames, frame), frame.escape_debug()) else {
                continue;
            };
            match before {
                None => return Ok(Some(format!("tf has only now said where `{frame}` is"))),
                Some(before) if now.is_close_to(&before) => {}
                Some(_) if now.is_static => {
                    return Ok(Some(format!("tf has corrected where `{frame}` is")));
                }
                Some(_) if is_sonar => {
                    return Err(RosError::Sensor(format!(
                        "tf moves the sonar `{frame}`, but only a lidar may move"
                    )));
                }
                Some(_) => {}
            }
        }
        Ok(None)
    }
}

fn describe_lidar(source: &Source) {
    if let (None, Some(Mount { pose: Pose { x, y, yaw }, is_upside_down, .. })) =
        (source.cone_rad, source.mount)
    {
        let side = if is_upside_down { ", upside down" } else { "" };
        log::info!("the lidar is at {x:.3}, {y:.3}, facing {:.0}°{side}", yaw.to_degrees());
    }
}
