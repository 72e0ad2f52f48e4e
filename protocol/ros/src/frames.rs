//! One robot's tf tree: where each frame lies in another, now or a moment ago.
//!
//! As in tf2, a static transform holds until it is replaced, and a moving one is interpolated
//! between its stamps. Unlike tf2, a stamp outside those gets the nearest transform.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use nalgebra::{Isometry3, Point3};
use sidestep_types::Point;

use crate::namespace::{self, bare};
use crate::write::BODY_FRAME;
use crate::{Header, Mount};

const MAX_FRAMES: usize = 4096;
const MAX_DEPTH: usize = 32;
/// How many transforms of a moving frame are kept: over a second's worth at 100 Hz.
const MAX_HISTORY: usize = 128;
/// A stamp that is older than all of those by this much is of another clock, or was left at 0.
const MAX_AGE: Duration = Duration::from_secs(1);
/// The static transforms of several publishers reach a new subscriber in any order, within this
/// time.
const DISCOVERY_S: f64 = 2.0;
/// What REP 120 calls the frame on the floor beneath the robot.
const FLOOR_FRAME: &str = "base_footprint";

/// Where one frame lies in another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform<'a> {
    /// When it holds, and the outer frame.
    pub header: Header<'a>,
    /// The inner frame.
    pub child: &'a str,
    pub(crate) isometry: Isometry3<f64>,
}

/// What a topic of transforms is to one robot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TfTopic {
    /// How deep its namespace is. The robot's own overrules one that it shares with others.
    depth: usize,
    is_static: bool,
}

impl TfTopic {
    /// That of the topic with this name.
    pub fn named(topic: &str) -> Self {
        let depth = namespace::enclosing(topic).count();
        Self { depth, is_static: topic.ends_with("_static") }
    }

    /// Whether its transforms hold for all time.
    pub fn is_static(self) -> bool {
        self.is_static
    }
}

fn is_body(frame: &str) -> bool {
    [BODY_FRAME, FLOOR_FRAME].contains(&bare(frame))
}

/// Whether REP 105 would call it `odom`. The likes of `odom_combined` count too.
fn is_odometry(frame: &str) -> bool {
    bare(frame).starts_with("odom")
}

/// Whether it stays behind when the robot moves.
fn is_world(frame: &str) -> bool {
    is_odometry(frame) || ["map", "world", "earth"].contains(&bare(frame))
}

/// A frame's place in its parent.
#[derive(Clone)]
struct Link {
    parent: String,
    topic: TfTopic,
    /// When its last transform came.
    heard_s: f64,
    /// In the order of their stamps. It is never empty.
    history: VecDeque<(Duration, Isometry3<f64>)>,
}

impl Link {
    /// Whether it stays, although a transform with this stamp comes on `topic` at `time_s`.
    fn outranks(&self, topic: TfTopic, time_s: f64, stamp: Duration) -> bool {
        let came_together =
            self.topic == topic && (0.0..=DISCOVERY_S).contains(&(time_s - self.heard_s));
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

/// The transforms that have come for each frame.
#[derive(Clone, Default)]
pub struct Frames {
    links: HashMap<String, Link>,
}

impl Frames {
    /// Takes a transform that came on `topic` at `time_s`, by any clock.
    pub fn update(
        &mut self,
        topic: TfTopic,
        time_s: f64,
        &Transform { header, child, isometry }: &Transform,
    ) {
        let is_full = self.links.len() >= MAX_FRAMES;
        match self.links.get_mut(child) {
            Some(link) if link.outranks(topic, time_s, header.stamp) => {}
            Some(link) if link.topic == topic && link.parent == header.frame => {
                let earlier = link.history.partition_point(|&(then, _)| then < header.stamp);
                link.history.truncate(if topic.is_static { 0 } else { earlier });
                if link.history.len() == MAX_HISTORY {
                    link.history.pop_front();
                }
                link.history.push_back((header.stamp, isometry));
                link.heard_s = time_s;
            }
            None if is_full => {}
            _ => {
                let (parent, history) = (header.frame.into(), [(header.stamp, isometry)].into());
                self.links.insert(child.into(), Link { parent, topic, heard_s: time_s, history });
            }
        }
    }

    /// `frame`, and those that it hangs from.
    pub fn lineage<'a>(&'a self, frame: &'a str) -> impl Iterator<Item = &'a str> {
        let parent = |frame: &&str| Some(self.links.get(*frame)?.parent.as_str());
        std::iter::successors(Some(frame), parent).take(MAX_DEPTH)
    }

    /// Where `frame` lies in `outer` at `stamp`, and whether only static transforms join the two.
    pub(crate) fn lookup(
        &self,
        frame: &str,
        outer: &str,
        stamp: Duration,
    ) -> Option<(Isometry3<f64>, bool)> {
        let shared =
            self.lineage(frame).find(|&above| self.lineage(outer).any(|it| it == above))?;
        let [inner, outer] = [frame, outer].map(|frame| {
            let links =
                self.lineage(frame).take_while(|&it| it != shared).map(|it| &self.links[it]);
            links.fold((Isometry3::identity(), true), |(chain, is_static), link| {
                (link.at(stamp) * chain, is_static && link.topic.is_static)
            })
        });
        Some((outer.0.inv_mul(&inner.0), inner.1 && outer.1))
    }

    fn joins(&self, one: &str, other: &str) -> bool {
        self.lineage(one).last() == self.lineage(other).last()
    }

    /// A point of the frame `from` in the frame `to`, if transforms join them.
    pub fn carry(&self, point: Point, from: &str, to: &str) -> Option<Point> {
        let (isometry, _) = self.lookup(from, to, Duration::ZERO)?;
        let point = isometry * Point3::new(point.x.into(), point.y.into(), 0.0);
        Some(Point::new(point.x as f32, point.y as f32))
    }

    /// The frame of the robot that carries the frame `sensor`. `tracked` is the one whose pose its
    /// odometry gives, which may be a camera's, or be empty.
    pub fn body<'a>(&'a self, sensor: &'a str, tracked: &'a str) -> &'a str {
        if is_body(tracked) && self.joins(sensor, tracked) {
            return tracked;
        }
        let above = self.lineage(sensor).chain(self.lineage(tracked)).find(|frame| is_body(frame));
        // A tracking camera is often made the parent of the body.
        let beside = || {
            let frames = self.links.keys().map(String::as_str);
            frames.filter(|frame| is_body(frame) && self.joins(frame, sensor)).min()
        };
        let is_on_parent = |frame: &&str| {
            self.links.get(*frame).is_some_and(|it| it.topic.is_static && !is_world(&it.parent))
        };
        let chassis = || self.lineage(tracked).find(|frame| !is_on_parent(frame));
        above.or_else(beside).or_else(chassis).filter(|it| !it.is_empty()).unwrap_or(BODY_FRAME)
    }

    /// Where the frame of `header` lay on the `body` at its stamp, if tf says.
    pub fn mount(&self, header: Header, body: &str) -> Option<Mount> {
        let (isometry, is_static) = self.lookup(header.frame, body, header.stamp)?;
        let floor = self.lineage(body).find(|frame| bare(frame) == FLOOR_FRAME);
        let raised = floor.and_then(|floor| self.lookup(body, floor, header.stamp));
        Some(Mount::new(isometry, raised.map_or(0.0, |(body, _)| body.translation.z), is_static))
    }

    /// Whether it is known how the frame that odometry gives the pose of lies on the `body`.
    pub fn places_tracked(&self, tracked: &str, body: &str) -> bool {
        tracked.is_empty() || is_body(tracked) || self.joins(tracked, body)
    }

    /// The frame that tf moves in an odometry frame: the one that carries `sensor`, or else the
    /// only body that does so.
    pub fn tracked<'a>(&'a self, sensor: &'a str) -> Option<&'a str> {
        let moves = |frame: &&str| {
            self.links.get(*frame).is_some_and(|it| !it.topic.is_static && is_odometry(&it.parent))
        };
        self.lineage(sensor).find(moves).or_else(|| {
            let frames = self.links.keys().map(String::as_str);
            let mut bodies = frames.filter(|frame| is_body(frame) && moves(frame));
            bodies.next().filter(|_| bodies.next().is_none())
        })
    }
}

#[cfg(test)]
pub(crate) mod tests;
