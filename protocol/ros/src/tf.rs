//! One robot's tf tree: the transform between any two frames, now or in the recent past.
//!
//! As in tf2, a static transform holds until it is replaced, and a dynamic one is interpolated
//! between its stamps. Unlike tf2, a stamp outside the history gets the nearest transform.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use nalgebra::{Isometry3, Point3, Vector3};
use sidestep_types::Point;

use crate::namespace::{self, bare};
use crate::write::BODY_FRAME;
use crate::{Header, Mount, Transform};

const MAX_FRAMES: usize = 4096;
const MAX_DEPTH: usize = 32;
/// The history length of a dynamic frame: over a second at 100 Hz.
const MAX_HISTORY: usize = 128;
/// A stamp this much older than the whole history is from another clock, or was left at 0.
const MAX_AGE: Duration = Duration::from_secs(1);
/// Static transforms from several publishers reach a new subscriber in any order, within this time.
const DISCOVERY_S: f64 = 2.0;
/// REP 120's name for the frame on the floor beneath the robot.
const FLOOR_FRAME: &str = "base_footprint";

/// The priority and the kind of a tf topic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TfTopic {
    /// The depth of its namespace. A robot's own topic overrides one that it shares with others.
    depth: usize,
    is_static: bool,
}

impl TfTopic {
    /// Classifies a topic by its name.
    pub fn named(topic: &str) -> Self {
        let depth = namespace::enclosing(topic).count();
        Self { depth, is_static: topic.ends_with("_static") }
    }

    /// Whether it carries static transforms.
    pub fn is_static(self) -> bool {
        self.is_static
    }
}

fn is_body(frame: &str) -> bool {
    [BODY_FRAME, FLOOR_FRAME].contains(&bare(frame))
}

/// Whether it is REP 105's `odom` frame, or a variant such as `odom_combined`.
fn is_odometry(frame: &str) -> bool {
    bare(frame).starts_with("odom")
}

/// Whether it is a world-fixed frame.
fn is_world(frame: &str) -> bool {
    is_odometry(frame) || ["map", "world", "earth"].contains(&bare(frame))
}

/// The transform history from a frame to its parent.
#[derive(Clone)]
struct Link {
    parent: String,
    topic: TfTopic,
    /// When its last transform was received.
    received_s: f64,
    /// Sorted by stamp, and never empty.
    history: VecDeque<(Duration, Isometry3<f64>)>,
}

impl Link {
    /// Whether it takes priority over a transform with this stamp, received on `topic` at `time_s`.
    fn has_priority(&self, topic: TfTopic, time_s: f64, stamp: Duration) -> bool {
        let came_together =
            self.topic == topic && (0.0..=DISCOVERY_S).contains(&(time_s - self.received_s));
        let is_newer = topic.is_static && !stamp.is_zero() && stamp < self.history[0].0;
        self.topic.depth > topic.depth || came_together && is_newer
    }

    fn at(&self, stamp: Duration) -> Isometry3<f64> {
        let (history, newest) = (&self.history, self.history.len() - 1);
        match history.partition_point(|&(then, _)| then <= stamp) {
            0 if !stamp.is_zero() && history[0].0 - stamp <= MAX_AGE => history[0].1,
            later if later == 0 || later > newest => history[newest].1,
            later => {
                let ((from, before), (to, after)) = (history[later - 1], history[later]);
                let share = (stamp - from).div_duration_f64(to - from);
                before.try_lerp_slerp(&after, share, 1e-9).unwrap_or(before)
            }
        }
    }
}

/// A buffer of the transforms received for each frame.
#[derive(Clone, Default)]
pub struct TfTree {
    links: HashMap<String, Link>,
}

impl TfTree {
    /// Adds a transform received on `topic` at `time_s`, which may be on any clock.
    pub fn update(
        &mut self,
        topic: TfTopic,
        time_s: f64,
        &Transform { header, child, isometry }: &Transform,
    ) {
        let is_full = self.links.len() >= MAX_FRAMES;
        match self.links.get_mut(child) {
            Some(link) if link.has_priority(topic, time_s, header.stamp) => {}
            Some(link) if link.topic == topic && link.parent == header.frame => {
                let earlier = link.history.partition_point(|&(then, _)| then < header.stamp);
                link.history.truncate(if topic.is_static { 0 } else { earlier });
                if link.history.len() == MAX_HISTORY {
                    link.history.pop_front();
                }
                link.history.push_back((header.stamp, isometry));
                link.received_s = time_s;
            }
            None if is_full => {}
            _ => {
                let (parent, history) = (header.frame.into(), [(header.stamp, isometry)].into());
                self.links
                    .insert(child.into(), Link { parent, topic, received_s: time_s, history });
            }
        }
    }

    /// `frame`, and then its ancestors up to the root.
    pub fn ancestors<'a>(&'a self, frame: &'a str) -> impl Iterator<Item = &'a str> {
        let parent = |frame: &&str| Some(self.links.get(*frame)?.parent.as_str());
        std::iter::successors(Some(frame), parent).take(MAX_DEPTH)
    }

    /// The pose of `frame` in `outer` at `stamp`, and whether the chain between them is all static.
    pub(crate) fn lookup(
        &self,
        frame: &str,
        outer: &str,
        stamp: Duration,
    ) -> Option<(Isometry3<f64>, bool)> {
        let shared =
            self.ancestors(frame).find(|&above| self.ancestors(outer).any(|it| it == above))?;
        let [inner, outer] = [frame, outer].map(|frame| {
            let links =
                self.ancestors(frame).take_while(|&it| it != shared).map(|it| &self.links[it]);
            links.fold((Isometry3::identity(), true), |(chain, is_static), link| {
                (link.at(stamp) * chain, is_static && link.topic.is_static)
            })
        });
        Some((outer.0.inv_mul(&inner.0), inner.1 && outer.1))
    }

    fn is_connected(&self, one: &str, other: &str) -> bool {
        self.ancestors(one).last() == self.ancestors(other).last()
    }

    /// Transforms a point from the frame `from` to the frame `to`, if they are connected.
    pub fn transform_point(&self, point: Point, from: &str, to: &str) -> Option<Point> {
        let (isometry, _) = self.lookup(from, to, Duration::ZERO)?;
        let point = isometry * Point3::new(point.x.into(), point.y.into(), 0.0);
        Some(Point::new(point.x as f32, point.y as f32))
    }

    /// The base frame of the robot that carries the frame `sensor`. `tracked` is the odometry's
    /// child frame, which may be a camera's, or be empty.
    pub fn body<'a>(&'a self, sensor: &'a str, tracked: &'a str) -> &'a str {
        if is_body(tracked) && self.is_connected(sensor, tracked) {
            return tracked;
        }
        let above =
            self.ancestors(sensor).chain(self.ancestors(tracked)).find(|frame| is_body(frame));
        // A tracking camera is often made the parent of the body.
        let beside = || {
            let frames = self.links.keys().map(String::as_str);
            frames.filter(|frame| is_body(frame) && self.is_connected(frame, sensor)).min()
        };
        let is_on_parent = |frame: &&str| {
            self.links.get(*frame).is_some_and(|it| it.topic.is_static && !is_world(&it.parent))
        };
        let chassis = || self.ancestors(tracked).find(|frame| !is_on_parent(frame));
        above.or_else(beside).or_else(chassis).filter(|it| !it.is_empty()).unwrap_or(BODY_FRAME)
    }

    /// The pose of the frame of `header` on the `body` at its stamp, if tf has it.
    pub fn mount(&self, header: Header, body: &str) -> Option<Mount> {
        let (isometry, is_static) = self.lookup(header.frame, body, header.stamp)?;
        let floor = self.ancestors(body).find(|frame| bare(frame) == FLOOR_FRAME);
        let raised = floor.and_then(|floor| self.lookup(body, floor, header.stamp));
        Some(Mount::new(isometry, raised.map_or(0.0, |(body, _)| body.translation.z), is_static))
    }

    /// The turn rate of the `body`, from an angular velocity in the frame of `header`, if tf has that.
    pub fn turn_rate(&self, header: Header, angular_velocity: [f64; 3], body: &str) -> Option<f32> {
        let (isometry, _) = self.lookup(header.frame, body, header.stamp)?;
        Some((isometry * Vector3::from(angular_velocity)).z as f32)
    }

    /// Whether the pose of the odometry's child frame on the `body` is known.
    pub fn knows_mount(&self, tracked: &str, body: &str) -> bool {
        tracked.is_empty() || is_body(tracked) || self.is_connected(tracked, body)
    }

    /// The frame with a dynamic transform from an odometry frame: an ancestor of `sensor`, or else
    /// the only such base frame.
    pub fn tracked<'a>(&'a self, sensor: &'a str) -> Option<&'a str> {
        let moves = |frame: &&str| {
            self.links.get(*frame).is_some_and(|it| !it.topic.is_static && is_odometry(&it.parent))
        };
        self.ancestors(sensor).find(moves).or_else(|| {
            let frames = self.links.keys().map(String::as_str);
            let mut bodies = frames.filter(|frame| is_body(frame) && moves(frame));
            bodies.next().filter(|_| bodies.next().is_none())
        })
    }
}

#[cfg(test)]
pub(crate) mod tests;
