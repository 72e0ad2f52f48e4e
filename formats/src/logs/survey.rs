//! A first look at a log: which topics it has, which of them to use, and where its sensors are.

use std::collections::BTreeMap;

use sidestep_robot::Sonars;
use sidestep_ros_messages::{Frames, Mount};

use super::message::{Flow, Kind, Message, Place, Reach, Sink, Stop, Topic};
use super::records::MOST_TOPICS;
use crate::error::{listed, shortened};

/// What is known of a sensor from its first reading.
#[derive(Clone)]
pub(super) struct Sample {
    /// Its frame, if the log has frames.
    pub frame: Option<String>,
    mount: Option<Mount>,
    pub shape: Shape,
}

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Fan(Reach),
    Cone(f32, Reach),
    Row { columns: usize, is_uci: bool },
}

struct Seen {
    kind: Kind,
    /// When its first message that could be read came.
    first_s: Option<f64>,
    sample: Option<Sample>,
    /// The frame that odometry gives the pose of.
    body_frame: Option<String>,
}

/// What a topic is wanted for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Scans,
    Echoes,
    Odometry,
    Commands,
}

/// The topics to read.
pub(super) struct Chosen {
    /// One lidar's, or one for each sonar.
    pub ranges: Vec<String>,
    /// What those carry.
    pub kind: Kind,
    pub odometry: Option<String>,
    /// If that is a topic of transforms, the frame that they move.
    pub moving_frame: Option<String>,
    pub commands: Option<String>,
    /// The time of the first range.
    pub start_s: f64,
}

pub(super) struct Survey<'a> {
    named: &'a [String],
    is_bag: bool,
    topics: BTreeMap<String, Seen>,
    frames: Frames,
    /// The robots' frames that tf puts in an odometry frame, and the topic on which it does.
    moving: BTreeMap<String, String>,
    /// The first fault in a message of ranges.
    fault: Option<String>,
}

impl Role {
    fn of(kind: Kind) -> Option<Self> {
        match kind {
            Kind::Scan => Some(Self::Scans),
            Kind::Echo => Some(Self::Echoes),
            Kind::Odometry => Some(Self::Odometry),
            Kind::Command { .. } => Some(Self::Commands),
            Kind::Transforms | Kind::Goal | Kind::Clock => None,
        }
    }

    /// The topic that it has by custom.
    fn usual(self) -> Option<&'static str> {
        match self {
            Self::Scans => Some("scan"),
            Self::Echoes => None,
            Self::Odometry => Some("odom"),
            Self::Commands => Some("cmd_vel"),
        }
    }
}

fn is_same(one: &str, other: &str) -> bool {
    one.trim_start_matches('/') == other.trim_start_matches('/')
}

impl<'a> Survey<'a> {
    pub fn new(named: &'a [String], is_bag: bool) -> Self {
        let (topics, frames, moving) = Default::default();
        Self { named, is_bag, topics, frames, moving, fault: None }
    }

    /// The first reading of a chosen topic of ranges.
    pub fn sample(&self, topic: &str) -> &Sample {
        self.topics[topic].sample.as_ref().expect("a topic with no sample is not chosen")
    }

    /// Where a sensor is, if the log says.
    pub fn mount(&self, sample: &Sample) -> Option<Mount> {
        let odometry = self.preferred(Role::Odometry).or_else(|| self.all(Role::Odometry).next());
        let body_frame = odometry.and_then(|name| self.topics[name].body_frame.as_deref());
        sample.mount.or_else(|| self.frames.mount(sample.frame.as_deref()?, body_frame))
    }

    pub fn lacks_ranges(&self) -> bool {
        self.topics.values().all(|seen| seen.sample.is_none())
    }

    /// The topics that could play `role`.
    fn all(&self, role: Role) -> impl Iterator<Item = &str> {
        let fits = move |seen: &Seen| {
            let has_no_sensor = matches!(role, Role::Odometry | Role::Commands);
            Role::of(seen.kind) == Some(role) && (has_no_sensor || seen.sample.is_some())
        };
        self.topics.iter().filter(move |(_, seen)| fits(seen)).map(|(name, _)| name.as_str())
    }

    /// Those of them that were asked for, in that order.
    fn asked(&self, role: Role) -> impl Iterator<Item = &str> {
        self.named.iter().filter_map(move |named| self.all(role).find(|name| is_same(name, named)))
    }

    fn preferred(&self, role: Role) -> Option<&str> {
        let usual = || self.all(role).find(|name| role.usual().is_some_and(|it| is_same(name, it)));
        self.asked(role).next().or_else(usual)
    }

    /// The first topic that was asked for and has not been seen.
    fn missing(&self) -> Option<&String> {
        self.named.iter().find(|named| !self.usable().any(|name| is_same(name, named)))
    }

    fn usable(&self) -> impl Iterator<Item = &str> {
        let roles = [Role::Scans, Role::Echoes, Role::Odometry, Role::Commands];
        roles.into_iter().flat_map(|role| self.all(role))
    }

    /// Whether nothing later in the log could change what is chosen.
    fn is_complete(&self) -> bool {
        let has_all = || {
            let is_mounted = |topic| self.mount(self.sample(topic)).is_some();
            self.preferred(Role::Scans).is_some_and(is_mounted)
                && self.preferred(Role::Odometry).is_some()
                && self.preferred(Role::Commands).is_some()
                && self.asked(Role::Echoes).next().is_none()
        };
        self.missing().is_none() && if self.is_bag { has_all() } else { !self.lacks_ranges() }
    }

    pub fn choose(&self) -> Result<Chosen, String> {
        if self.lacks_ranges() {
            return Err(match &self.fault {
                Some(fault) => format!("none of its scans can be read; the first is {fault}"),
                None => "it has no scans: no LaserScan, Range, FLASER or ROBOTLASER1".into(),
            });
        } else if let Some(name) = self.missing() {
            let (name, choices) = (shortened(name), listed(self.usable()));
            return Err(format!("it has no topic `{name}` that can be used, but has {choices}"));
        }
        let ranges = self.ranges()?;
        let firsts = ranges.iter().filter_map(|&name| self.topics[name].first_s);
        let (moving_frame, transforms) = self.moving_frame(self.sample(ranges[0])).unzip();
        Ok(Chosen {
            kind: self.topics[ranges[0]].kind,
            start_s: firsts.fold(f64::INFINITY, f64::min),
            ranges: ranges.into_iter().map(Into::into).collect(),
            odometry: self.one(Role::Odometry, "", "odometry").or(transforms.cloned()),
            moving_frame: moving_frame.cloned(),
            // A robot may publish its measured velocity as a twist too.
            commands: self.one(Role::Commands, "cmd", "commands"),
        })
    }

    /// In a bag with no topic of odometry, the frame whose transforms stand in, and their topic. It
    /// is the one that the sensor hangs from, or else the only one.
    fn moving_frame(&self, sensor: &Sample) -> Option<(&String, &String)> {
        if self.all(Role::Odometry).next().is_some() {
            return None;
        }
        let mut lineage = self.frames.lineage(sensor.frame.as_deref()?);
        let only = || self.moving.first_key_value().filter(|_| self.moving.len() == 1);
        lineage.find_map(|frame| self.moving.get_key_value(frame)).or_else(only)
    }

    fn ranges(&self) -> Result<Vec<&str>, String> {
        let [scans, echoes] = [Role::Scans, Role::Echoes];
        let (lidars, mut sonars): (Vec<_>, Vec<_>) =
            (self.all(scans).collect(), self.asked(echoes).collect());
        match (self.asked(scans).count(), sonars.len(), self.preferred(scans)) {
            (0 | 1, 0, Some(topic)) => return Ok(vec![topic]),
            (0, 0, None) if lidars.len() == 1 => return Ok(lidars),
            (0, 0, None) if lidars.is_empty() => {
                sonars.extend(self.all(echoes));
                sonars.sort_by_cached_key(|name| by_number(name));
            }
            (0, 0, None) => {
                return Err(format!("choose one of its lidars with --topic: {}", listed(lidars)));
            }
            (0, ..) if sonars.iter().enumerate().all(|(at, it)| !sonars[..at].contains(it)) => {}
            _ => return Err("--topic takes one LaserScan, or Range topics that differ".into()),
        }
        if sonars.len() > Sonars::MAX {
            return Err(format!("choose up to {} with --topic: {}", Sonars::MAX, listed(sonars)));
        }
        Ok(sonars)
    }

    /// The topic for a role that a replay can do without. If it is not the usual one, it must be
    /// the only one with `hint` in its name.
    fn one(&self, role: Role, hint: &str, what: &str) -> Option<String> {
        let hinted: Vec<&str> = self.all(role).filter(|name| name.contains(hint)).collect();
        let topic = self.preferred(role).or(hinted.first().copied().filter(|_| hinted.len() == 1));
        if topic.is_none() && self.all(role).next().is_some() {
            log::warn!("to use the log's {what}, choose with --topic: {}", listed(self.all(role)));
        }
        topic.map(Into::into)
    }

    fn seen(&mut self, topic: &Topic) -> Option<&mut Seen> {
        if self.topics.len() < MOST_TOPICS && !self.topics.contains_key(&topic.name) {
            let seen = Seen { kind: topic.kind, first_s: None, sample: None, body_frame: None };
            self.topics.insert(topic.name.clone(), seen);
        }
        self.topics.get_mut(&topic.name).filter(|seen| seen.kind == topic.kind)
    }
}

/// A key by which `sonar_2` comes before `sonar_10`.
fn by_number(name: &str) -> (String, usize) {
    (name.replace(|letter: char| letter.is_ascii_digit(), ""), name.len())
}

impl Sink for Survey<'_> {
    fn wants(&self, topic: &Topic) -> bool {
        self.topics.get(&topic.name).is_none_or(|seen| match topic.kind {
            Kind::Scan | Kind::Echo => seen.sample.is_none(),
            Kind::Odometry | Kind::Command { .. } | Kind::Goal | Kind::Clock => false,
            Kind::Transforms => true,
        })
    }

    fn take(&mut self, topic: &Topic, time_s: f64, message: Message) -> Flow {
        if let Message::Transforms(transforms) = &message {
            for transform in transforms {
                self.frames.add(transform);
                // A static transform only joins the tree, for a robot that has no odometry.
                if transform.is_odometry()
                    && !topic.name.ends_with("tf_static")
                    && self.moving.len() < MOST_TOPICS
                    && !self.moving.contains_key(transform.child)
                {
                    self.moving.insert(transform.child.into(), topic.name.clone());
                }
            }
        } else if let Some(seen) = self.seen(topic) {
            seen.first_s.get_or_insert(time_s);
            let sample = |place, shape| {
                let (frame, mount) = match place {
                    Place::Frame(frame) => (Some(frame.to_owned()), None),
                    Place::Mount(pose) => {
                        (None, pose.map(|pose| Mount { pose, ..Mount::default() }))
                    }
                };
                Some(Sample { frame, mount, shape })
            };
            match message {
                Message::Scan { place, reach, metres: [_, ..], .. } => {
                    seen.sample = sample(place, Shape::Fan(reach));
                }
                Message::Echo { frame, cone_rad, reach, .. } => {
                    seen.sample = sample(Place::Frame(frame), Shape::Cone(cone_rad, reach));
                }
                Message::Row { metres: metres @ [_, ..], is_uci } => {
                    let shape = Shape::Row { columns: metres.len(), is_uci };
                    seen.sample = sample(Place::Mount(None), shape);
                }
                Message::Odometry { body_frame, .. } => seen.body_frame = Some(body_frame.into()),
                _ => {}
            }
        }
        if self.is_complete() { Err(Stop::Enough) } else { Ok(()) }
    }

    fn skip(&mut self, topic: &Topic, fault: String) {
        if matches!(topic.kind, Kind::Scan | Kind::Echo) {
            self.fault.get_or_insert(fault);
        }
    }
}
