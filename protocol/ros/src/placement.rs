//! Fallback mounts for sensors that tf does not place.

use std::f32::consts::{FRAC_PI_2, PI};

use sidestep_types::{Footprint, InvalidRobot, Point, Pose, Robot, Sensor, Sonars, wrap_angle};

use crate::{Message, Mount, RangeLimits, named_bearings, projection};

/// Why a robot's sensors cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum RigError {
    /// The mount of the sensor with this frame is unknown.
    #[error("neither tf nor the robot file says where `{0}` is")]
    Unplaced(String),
    /// This topic is a lidar's, and cannot be combined with sonars.
    #[error("{0} is a lidar's, which cannot be used together with sonars")]
    Mixed(String),
    /// Every sensor points at the floor or the ceiling.
    #[error("by tf, each of its range sensors points at the floor or the ceiling")]
    Steep,
    /// There are more sensors than a controller supports.
    #[error("it has {0} range sensors, so choose topics with up to {max}", max = Sonars::MAX)]
    TooMany(usize),
    /// The robot is not valid with these sensors.
    #[error("the sensor does not fit the robot: {0}. Describe yours with --robot")]
    Unfit(#[from] InvalidRobot),
}

/// One lidar or sonar: the messages of one frame on one topic.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its topic.
    pub topic: String,
    /// Its frame.
    pub frame: String,
    /// Its minimum and maximum range.
    pub reach: RangeLimits,
    /// For a sonar, the width of its cone.
    pub cone_rad: Option<f32>,
    /// Its mount, if known.
    pub mount: Option<Mount>,
}

impl Source {
    /// The sensor that sent `message`, if that has any range.
    pub fn of(topic: &str, message: &Message) -> Option<Self> {
        let (header, reach, cone_rad) = match *message {
            Message::Scan { header, scan, .. } if !scan.metres.is_empty() => {
                (header, scan.reach, None)
            }
            Message::Echo { header, reach, cone_rad, .. } => (header, reach, Some(cone_rad)),
            _ => return None,
        };
        Some(Self { topic: topic.into(), frame: header.frame.into(), reach, cone_rad, mount: None })
    }

    /// Whether it is a sonar that points at the floor or the ceiling, as a cliff sensor does.
    pub fn is_steep(&self) -> bool {
        self.cone_rad.is_some() && self.mount.is_some_and(|mount| projection::is_steep(&mount))
    }

    /// Its topic, or its frame if `others` share the topic.
    pub fn name<'a>(&'a self, others: &[Self]) -> &'a str {
        let is_shared = others.iter().filter(|other| other.topic == self.topic).count() > 1;
        if is_shared { &self.frame } else { &self.topic }
    }
}

/// A natural sort key, by which `sonar_2` comes before `sonar_10`.
pub fn natural_order(name: &str) -> (String, usize, String) {
    (name.replace(|letter: char| letter.is_ascii_digit(), ""), name.len(), name.into())
}

/// The bearings implied by the sonars' topic names, or else by their frame names.
fn bearings(sonars: &[&Source]) -> Option<Vec<f32>> {
    let by_topic = named_bearings(sonars.iter().map(|it| it.topic.as_str()));
    by_topic.or_else(|| named_bearings(sonars.iter().map(|it| it.frame.as_str())))
}

/// The robot file's mount for each bearing, if it has a sonar on each of those sides.
pub fn place_by_bearing(robot: &Robot, bearings: &[f32]) -> Option<Vec<Pose>> {
    // Straight behind sorts last, whichever sign it has.
    let order = |bearing_rad: f32| wrap_angle(bearing_rad - 0.01);
    let mut own = own_sonars(robot, bearings.len())?.to_vec();
    own.sort_by(|one, other| {
        let key = |mount: &Pose| (order(mount.yaw), mount.y);
        key(one).partial_cmp(&key(other)).expect("a robot's mounts are finite")
    });
    let place = |&bearing: &f32| {
        let mount = own[bearings.iter().filter(|&&other| order(other) < order(bearing)).count()];
        (wrap_angle(mount.yaw - bearing).abs() <= FRAC_PI_2 + 0.01).then_some(mount)
    };
    bearings.iter().map(place).collect()
}

fn own_sonars(robot: &Robot, count: usize) -> Option<&[Pose]> {
    match &robot.sensor {
        Sensor::Sonars(own) if own.mounts.len() == count => Some(&own.mounts),
        _ => None,
    }
}

/// The robot file's mount for each of `sources`, if it has exactly those sensors. Sonars are
/// matched by the sides in their names, or else in order.
pub(crate) fn from_file(robot: &Robot, sources: &[&Source]) -> Option<Vec<Mount>> {
    let poses = match (sources, &robot.sensor) {
        ([Source { cone_rad: None, .. }], Sensor::Lidar(own)) => {
            return Some(vec![Mount::level(own.mount, own.upside_down)]);
        }
        ([Source { cone_rad: None, .. }, ..], _) => return None,
        _ => match bearings(sources) {
            Some(bearings) => place_by_bearing(robot, &bearings)?,
            None => own_sonars(robot, sources.len())?.into(),
        },
    };
    Some(poses.into_iter().map(|pose| Mount::level(pose, false)).collect())
}

/// Returns each source's mount from tf, or else from the robot file, with a warning.
pub(crate) fn resolve_mounts(robot: &Robot, sources: &[&Source]) -> Result<Vec<Mount>, RigError> {
    let by_file = from_file(robot, sources);
    let place = |(index, source): (usize, &&Source)| {
        let frame = source.frame.escape_debug();
        let fall_back = || {
            let mount =
                by_file.as_ref().ok_or_else(|| RigError::Unplaced(frame.to_string()))?[index];
            let Pose { x, y, yaw } = mount.pose;
            log::warn!(
                "tf does not say where `{frame}` is, so its mount is taken from the robot file: \
                 ({x}, {y}), facing {:.0}°",
                yaw.to_degrees()
            );
            Ok(mount)
        };
        source.mount.map_or_else(fall_back, Ok)
    };
    sources.iter().enumerate().map(place).collect()
}

/// Guesses a mount on the footprint's edge for each sonar that neither tf nor the robot file
/// places, with a warning. That is good enough for a log, but never for a drive.
pub fn guess_mounts(robot: &Robot, sonars: &mut [Source]) {
    let used: Vec<_> = sonars.iter().filter(|it| !it.is_steep()).collect();
    if used.iter().all(|it| it.mount.is_some()) || from_file(robot, &used).is_some() {
        return;
    }
    let fanned = |rank: usize| PI * (0.5 - (rank + 1) as f32 / (used.len() + 1) as f32);
    let mut guesses = bearings(&used).unwrap_or_else(|| (0..used.len()).map(fanned).collect());
    // With symmetric pairs of sonars at the front, `left` seldom means 90°.
    if guesses.iter().all(|bearing| bearing.abs() < 2.0 && guesses.contains(&-bearing)) {
        let rank = |bearing: &f32| guesses.iter().filter(|&other| other > bearing).count();
        guesses = guesses.iter().map(rank).map(fanned).collect();
    }
    let unplaced = used.iter().zip(&guesses).filter(|(sonar, _)| sonar.mount.is_none());
    let told = unplaced.map(|(sonar, bearing)| {
        format!("`{}` faces {:.0}°", sonar.name(sonars).escape_debug(), bearing.to_degrees())
    });
    log::warn!(
        "neither the log nor a robot file says where the sensors are, so they are put on the \
         outline: {}. Give their mounts with --robot",
        told.collect::<Vec<_>>().join(", ")
    );
    for (sonar, bearing) in sonars.iter_mut().filter(|it| !it.is_steep()).zip(guesses) {
        sonar.mount.get_or_insert(edge_mount(robot.footprint, bearing));
    }
}

/// The mount on the footprint's edge at `bearing_rad`, facing outward.
pub fn edge_mount(footprint: Footprint, bearing_rad: f32) -> Mount {
    let along = Point::toward(bearing_rad);
    // Sphere tracing: a step as long as the gap never crosses the edge.
    let metres = (0..32).fold(0.0, |metres, _| metres - footprint.gap(along * metres));
    Mount::level(Pose::new(along.x * metres, along.y * metres, bearing_rad), false)
}
