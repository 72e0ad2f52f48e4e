//! What the first messages say about the sensor, and where it is on the robot.

use sidestep_protocol::{Pose, Robot, Sensor};
use sidestep_ros_messages::{Frames, Message, Mount, Reach, fit_lidar, fit_sonars, write};

use super::Feed;
use super::clock::Clock;
use crate::{RosError, Topic};

/// How long transforms and `/clock` are waited for, once all else has been heard.
const GRACE_MS: i64 = 3000;

struct Sample {
    frame: String,
    reach: Reach,
    /// For a sonar, the width of its cone.
    cone_rad: Option<f32>,
}

pub(super) struct Survey {
    sensors: Vec<(Topic, Option<Sample>)>,
    pub odometry_frame: String,
    pub body_frame: String,
    has_odometry: bool,
    /// When the sensors and the odometry had all been heard.
    heard_ms: Option<i64>,
    /// The sensors' frames that tf had not placed at the conclusion.
    unplaced: Vec<String>,
}

impl Survey {
    pub fn new(ranges: Vec<Topic>) -> Self {
        Self {
            sensors: ranges.into_iter().map(|topic| (topic, None)).collect(),
            odometry_frame: String::new(),
            body_frame: write::BODY_FRAME.into(),
            has_odometry: false,
            heard_ms: None,
            unplaced: Vec::new(),
        }
    }

    pub fn note(&mut self, feed: Feed, message: &Message) {
        let (header, reach, cone_rad) = match *message {
            Message::Scan { header, reach, .. } => (header, reach, None),
            Message::Echo { header, reach, cone_rad, .. } => (header, reach, Some(cone_rad)),
            Message::Odometry { header, body_frame, .. } if !self.has_odometry => {
                (self.odometry_frame, self.body_frame) = (header.frame.into(), body_frame.into());
                self.has_odometry = true;
                return;
            }
            _ => return,
        };
        if let Feed::Ranges(index) = feed {
            let sample = || Sample { frame: header.frame.into(), reach, cone_rad };
            self.sensors[index].1.get_or_insert_with(sample);
        }
    }

    /// `robot` with the sensor that the topics describe, once that is known. It settles the clock.
    pub fn conclude(
        &mut self,
        robot: &Robot,
        frames: &Frames,
        clock: &mut Clock,
    ) -> Result<Option<Robot>, RosError> {
        let placed = self.sensors.iter().map(|(topic, sample)| {
            let sample = sample.as_ref()?;
            Some((topic, sample, frames.mount(&sample.frame, Some(&self.body_frame))))
        });
        let placed = placed.collect::<Option<Vec<_>>>().filter(|_| self.has_odometry);
        let Some(placed) = placed else { return Ok(None) };
        let waited_ms = clock.now_ms() - *self.heard_ms.get_or_insert(clock.now_ms());
        let awaits_more = clock.is_awaited() || placed.iter().any(|(.., mount)| mount.is_none());
        if awaits_more && waited_ms < GRACE_MS {
            return Ok(None);
        }
        let mut fitted = robot.clone();
        fitted.sensor = match placed[..] {
            [(_, sample @ Sample { cone_rad: None, .. }, mount)] => lidar(robot, sample, mount),
            _ => sonars(robot, &placed)?,
        };
        fitted.validate()?;
        let unplaced = placed.iter().filter(|(.., mount)| mount.is_none());
        self.unplaced = unplaced.map(|(_, sample, _)| sample.frame.clone()).collect();
        clock.settle();
        Ok(Some(fitted))
    }

    /// Whether tf now places a sensor that the robot file had to.
    pub fn is_outdated(&self, frames: &Frames) -> bool {
        self.unplaced.iter().any(|frame| frames.mount(frame, Some(&self.body_frame)).is_some())
    }
}

fn lidar(robot: &Robot, sample: &Sample, mount: Option<Mount>) -> Sensor {
    let lidar = fit_lidar(robot, sample.reach, mount);
    let (frame, Pose { x, y, yaw }) = (sample.frame.escape_debug(), lidar.mount);
    let side = if lidar.upside_down { ", upside down" } else { "" };
    let place = format!("at {x:.3}, {y:.3}, facing {:.0}°{side}", yaw.to_degrees());
    match mount {
        Some(_) => log::info!("the lidar is {place}"),
        None => {
            log::warn!("tf does not say where `{frame}` is, so by the robot file it is {place}")
        }
    }
    Sensor::Lidar(lidar)
}

fn sonars(robot: &Robot, placed: &[(&Topic, &Sample, Option<Mount>)]) -> Result<Sensor, RosError> {
    let own = match &robot.sensor {
        Sensor::Sonars(own) if own.mounts.len() == placed.len() => &own.mounts[..],
        _ => &[],
    };
    let each = placed.iter().enumerate().map(|(index, &(topic, sample, mount))| {
        let cone_rad = sample.cone_rad.ok_or_else(|| {
            RosError::Sensor(format!("{topic} is a lidar's, which must be the only sensor"))
        })?;
        let frame = sample.frame.escape_debug();
        let by_file = || {
            let pose = own.get(index).copied();
            pose.inspect(|_| log::warn!("tf does not say where `{frame}` is; the robot file does"))
        };
        let pose = mount.map(|mount| mount.pose).or_else(by_file).ok_or_else(|| {
            RosError::Sensor(format!("neither tf nor the robot file says where `{frame}` is"))
        })?;
        Ok((pose, cone_rad, sample.reach))
    });
    Ok(Sensor::Sonars(fit_sonars(robot, each.collect::<Result<Vec<_>, RosError>>()?)))
}
