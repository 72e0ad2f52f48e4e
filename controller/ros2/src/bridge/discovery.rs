//! Discovers the sensors on the topics, and finds their mounts and the odometry's frame from tf.

use std::time::Duration;

use sidestep_protocol::{Lidar, Pose, Robot};
use sidestep_ros_messages::{
    Header, Message, Mount, Rig, Shape, Source, TfTree, natural_order, write,
};

use super::TopicRole;
use super::clock::Clock;
use crate::{Duty, RosError, Topic};

/// How long to wait for transforms and `/clock`, once the sensors and the odometry have published.
const GRACE_MS: i64 = 3000;
/// After this many messages from one frame, its period is known, and any other frames on the topic
/// have published too.
const MIN_ROUNDS: u32 = 4;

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
        let (TopicRole::Ranges(topic), Header { stamp, frame }) = (role, message.header()?) else {
            return None;
        };
        let (shape, reach) = Shape::of(message)?;
        let known =
            self.sensors.iter().position(|it| it.topic == topic && it.source.frame == frame);
        // The cap allows for sensors that are not used, and is enough for a rig to refuse as too many.
        if known.is_none() && self.sensors.len() <= 2 * Robot::MAX_MOUNTS {
            let source = Source::new(&self.topics[topic], frame, (shape, reach))?;
            self.sensors.push(KnownSensor { topic, source, count: 0 });
        }
        let sensor =
            self.sensors.iter_mut().find(|it| it.topic == topic && it.source.frame == frame)?;
        sensor.count = sensor.count.saturating_add(1);
        sensor.source.note(stamp.as_secs_f64(), shape);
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
        let mut sources = Vec::from_iter(self.sensors.iter().map(|it| it.source.clone()));
        sources.iter_mut().for_each(|source| source.mount = self.mount(frames, &source.frame));
        if !frames.knows_mount(&tracked, &self.body_frame) {
            return Ok(None);
        }
        let waited_ms = clock.now_ms() - *self.heard_ms.get_or_insert(clock.now_ms());
        let described: usize = duty.robot.sensors().map(|sensor| sensor.mounts().len()).sum();
        let awaits_more = clock.is_awaited()
            || sources.iter().any(|it| it.mount.is_none())
            || sources.len() < described && !duty.robot.other_sensors.is_empty();
        if awaits_more && waited_ms < GRACE_MS {
            return Ok(None);
        }
        let rig = Rig::new(&duty.robot, &sources, duty.no_return_m)?;
        rig.check_complete(&duty.robot)?;
        rig.robot().lidars().for_each(|(_, lidar)| describe(lidar));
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
            (&source.frame, source.mount, !source.is_lidar() && !source.is_steep())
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

fn describe(lidar: &Lidar) {
    let Lidar { mount: Pose { x, y, yaw }, beams, fov_rad, period_ms, .. } = *lidar;
    log::info!(
        "the lidar is at {x:.3}, {y:.3}, facing {:.0}°{}, with {beams} beams over {:.0}° every \
         {period_ms} ms",
        yaw.to_degrees(),
        if lidar.upside_down { ", upside down" } else { "" },
        fov_rad.to_degrees()
    );
}
