//! A bag's initial tf tree and base frame. tf may be recorded after the first scans, so this reads
//! ahead until the sensors and the odometry are placed, or else to the end.

use std::time::Duration;

use sidestep_formats::FormatError;
use sidestep_formats::error::{Result, shortened};
use sidestep_ros_messages::{Header, Message, Mount, Source, TfTree};

use super::selection::Role;
use super::timing::seconds;
use super::topic::Topic;
use super::{Bag, Item};
use crate::logs::LogInfo;
use crate::logs::flow::{Flow, Stop};

#[derive(Default)]
pub(super) struct InitialTf {
    pub frames: TfTree,
    /// The robot's base frame.
    pub body: String,
    /// With no odometry topic, the frame whose transforms are used as odometry.
    pub tracked_by_tf: Option<String>,
    /// The time of the first range.
    pub start_ns: i64,
}

struct Search<'a> {
    sources: Vec<Source>,
    odometry: Option<&'a Topic>,
    has_tf: bool,
    frames: TfTree,
    /// Whether the transforms have changed since they were last found incomplete.
    has_changed: bool,
    /// The topic whose transforms are used as odometry.
    tf_topic: Option<String>,
    start_ns: Option<i64>,
}

impl Search<'_> {
    fn take(&mut self, Item { topic, role, time_ns, message }: Item) -> Flow {
        match (role, message) {
            (Role::Transforms(tf), Ok(Message::Transforms(all))) => {
                all.iter().for_each(|one| self.frames.update(tf, seconds(time_ns), one));
                if self.odometry.is_none() && self.tf_topic.is_none() && self.tracked().is_some() {
                    self.tf_topic = Some(topic.name.clone());
                }
                self.has_changed = true;
            }
            (Role::Ranges(_), Ok(_)) => {
                self.start_ns.get_or_insert(time_ns);
                if !self.has_tf || std::mem::take(&mut self.has_changed) && self.is_complete() {
                    return Err(Stop::Done);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The odometry's child frame.
    fn tracked(&self) -> Option<&str> {
        let by_topic = self.odometry.map(|topic| topic.tracked.as_str());
        by_topic.or_else(|| self.frames.tracked(&self.sources[0].frame))
    }

    fn body(&self) -> &str {
        self.frames.body(&self.sources[0].frame, self.tracked().unwrap_or_default())
    }

    fn mount(&self, source: &Source) -> Option<Mount> {
        self.frames.mount(Header { stamp: Duration::ZERO, frame: &source.frame }, self.body())
    }

    fn is_complete(&self) -> bool {
        self.tracked().is_some_and(|tracked| self.frames.knows_mount(tracked, self.body()))
            && self.sources.iter().all(|source| self.mount(source).is_some())
    }
}

impl InitialTf {
    pub fn find(bag: &Bag) -> Result<(Self, LogInfo)> {
        let Bag { topics, selection, .. } = bag;
        let ranges = || selection.ranges.iter().map(|&index| &topics[index]);
        let odometry = selection.odometry.map(|index| &topics[index]);
        let mut search = Search {
            sources: ranges().flat_map(|topic| topic.sources.clone()).collect(),
            odometry,
            has_tf: selection.roles.iter().any(|role| matches!(role, Some(Role::Transforms(_)))),
            frames: TfTree::default(),
            has_changed: true,
            tf_topic: None,
            start_ns: None,
        };
        bag.walk(|item| search.take(item))?;

        let (tracked, body) = (search.tracked(), search.body());
        match (tracked, &selection.odometry_error) {
            (None, Some(doubt)) => return Err(FormatError::new(&bag.path, doubt)),
            (Some(tracked), _) if !search.frames.knows_mount(tracked, body) => log::warn!(
                "tf does not join the odometry's `{}` to `{}`, so they are taken as one",
                shortened(tracked),
                shortened(body)
            ),
            _ => {}
        }
        let mut sources = search.sources.clone();
        sources.iter_mut().for_each(|source| source.mount = search.mount(source));
        let names = ranges().chain(odometry).map(|topic| topic.name.clone());
        let topics =
            names.chain(search.tf_topic.clone()).chain(selection.commands.clone()).collect();
        let has_times = bag.timeline.follows_stamps() || !ranges().all(Topic::has_frozen_time);
        let initial = Self {
            body: body.into(),
            tracked_by_tf: tracked.filter(|_| odometry.is_none()).map(Into::into),
            start_ns: search.start_ns.unwrap_or_default(),
            frames: search.frames,
        };
        Ok((initial, LogInfo { topics, sources, has_times }))
    }
}
