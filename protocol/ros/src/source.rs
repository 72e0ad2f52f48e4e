//! What a sensor's own messages say of it.

use crate::{LaserScan, Message, Mount, RangeLimits, projection};

/// A period is the median step between this many of the earliest times, and needs the second count.
const MAX_TIMES: usize = 10;
const MIN_TIMES: usize = 4;

/// The directions that a sensor measures in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// The beams of a `LaserScan`.
    Fan {
        /// The bearing of the first.
        first_rad: f32,
        /// The angle between them.
        step_rad: f32,
        /// How many there are.
        beams: usize,
    },
    /// The cone of a `Range`.
    Cone {
        /// Its full width.
        width_rad: f32,
        /// Whether it is of light, and not of sound.
        is_infrared: bool,
        /// The first range that it measured.
        first_m: f32,
    },
}

impl From<LaserScan<'_>> for Shape {
    fn from(LaserScan { first_rad, step_rad, metres, .. }: LaserScan) -> Self {
        Self::Fan { first_rad, step_rad, beams: metres.len() }
    }
}

impl Shape {
    /// That of a message with ranges, and its limits.
    pub fn of(message: &Message) -> Option<(Self, RangeLimits)> {
        match *message {
            Message::Scan { scan, .. } => Some((scan.into(), scan.reach)),
            Message::Echo { is_infrared, cone_rad, reach, metres, .. } => {
                Some((Self::Cone { width_rad: cone_rad, is_infrared, first_m: metres }, reach))
            }
            _ => None,
        }
    }

    fn beams(self) -> usize {
        if let Self::Fan { beams, .. } = self { beams } else { 1 }
    }
}

/// One lidar, ranger or switch: the messages of one frame on one topic.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its topic.
    pub topic: String,
    /// Its frame.
    pub frame: String,
    /// Its mount, if known.
    pub mount: Option<Mount>,
    pub(crate) reach: RangeLimits,
    pub(crate) shape: Shape,
    /// The earliest times of its messages, in order.
    times_s: Vec<f64>,
}

impl Source {
    /// The sensor that sent a message of this shape, unless that has no beams.
    pub fn new(topic: &str, frame: &str, (shape, reach): (Shape, RangeLimits)) -> Option<Self> {
        let (topic, frame) = (topic.into(), frame.into());
        (shape.beams() > 0).then_some(Self {
            topic,
            frame,
            mount: None,
            reach,
            shape,
            times_s: Vec::new(),
        })
    }

    /// Takes each of its messages, in any order. The fullest scan counts, since a lidar that is
    /// spinning up may give only a part of one.
    pub fn note(&mut self, time_s: f64, shape: Shape) {
        if shape.beams() > self.shape.beams() {
            self.shape = shape;
        }
        let at = self.times_s.partition_point(|&earlier_s| earlier_s < time_s);
        if at < MAX_TIMES && self.times_s.get(at) != Some(&time_s) {
            self.times_s.insert(at, time_s);
            self.times_s.truncate(MAX_TIMES);
        }
    }

    /// The time from one message to the next, if its stamps show that.
    pub(crate) fn period_ms(&self) -> Option<u16> {
        let mut steps_s = Vec::from_iter(self.times_s.array_windows().map(|[a, b]| b - a));
        steps_s.sort_by(f64::total_cmp);
        (self.times_s.len() >= MIN_TIMES).then(|| (1e3 * steps_s[steps_s.len() / 2]).round() as u16)
    }

    /// Whether it gives scans.
    pub fn is_lidar(&self) -> bool {
        matches!(self.shape, Shape::Fan { .. })
    }

    /// Whether it is a ranger that points at the floor or the ceiling.
    pub fn is_steep(&self) -> bool {
        !self.is_lidar() && self.mount.is_some_and(|mount| projection::is_steep(&mount))
    }

    /// Its topic, or its frame if `others` share the topic.
    pub(crate) fn name<'a>(&'a self, others: &[Self]) -> &'a str {
        let is_shared = others.iter().filter(|other| other.topic == self.topic).count() > 1;
        if is_shared { &self.frame } else { &self.topic }
    }
}

/// A natural sort key, by which `sonar_2` comes before `sonar_10`.
pub fn natural_order(name: &str) -> (String, usize, String) {
    (name.replace(|letter: char| letter.is_ascii_digit(), ""), name.len(), name.into())
}
