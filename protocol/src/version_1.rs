//! Migrates what was stored under version 1 of the protocol: a board's robot, and the frames and
//! orders in a recording. Nothing here talks to a version 1 peer.
//!
//! Version 2 added a robot's other sensors, its motion bounds and its gyro, a lidar's ignored
//! angles, and a reading's cut.

use serde::Deserialize;
use sidestep_types::{
    Base, Drivetrain, Footprint, Lidar, LidarModel, Link, MotionBounds, Pose, Sensor, Side, Sonars,
};

use crate::frame::{MAX_MESSAGE, encode_with};
use crate::{
    Channel, Deframer, Encoded, Frame, Goal, PilotKind, Stamp, ToHost, ToRobot, Upload, encode,
};

/// A robot's description.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Robot {
    name: heapless::String<32>,
    footprint: Footprint,
    base: Base,
    sensor: OldSensor,
    link: Link,
    /// The tick, and the time-outs of the sensor and the wheels.
    times_ms: [u16; 3],
    drivetrain: Option<Drivetrain>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "there is no allocator to box it with")]
enum OldSensor {
    Lidar(Pose, bool, u16, [f32; 3], u16, Option<LidarModel>),
    Sonars(Sonars),
}

impl Robot {
    /// This robot, with the usual motion bounds for its shape.
    pub fn upgrade(self) -> crate::Robot {
        let sensor = match self.sensor {
            OldSensor::Lidar(mount, upside_down, beams, [fov, min, max], period_ms, model) => {
                let mut lidar = Lidar::new(beams, fov, min, max);
                (lidar.mount, lidar.upside_down) = (mount, upside_down);
                (lidar.period_ms, lidar.model) = (period_ms, model);
                Sensor::Lidar(lidar)
            }
            OldSensor::Sonars(sonars) => Sensor::Sonars(sonars),
        };
        let mut robot = crate::Robot::new(self.footprint, self.base, sensor);
        (robot.name, robot.link, robot.drivetrain) = (self.name, self.link, self.drivetrain);
        [robot.tick_ms, robot.sensor_timeout_ms, robot.wheel_timeout_ms] = self.times_ms;
        robot
    }

    /// This robot as its recorded host saw it, which was with no slip.
    fn as_recorded(&self) -> crate::Robot {
        let mut robot = self.clone().upgrade();
        robot.motion = MotionBounds::IDEAL;
        robot
    }
}

/// An order.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[expect(missing_docs, reason = "they are those of `crate::Order`")]
#[expect(clippy::large_enum_variant, reason = "a board has no allocator")]
pub enum Order {
    Arm,
    Stop,
    Goal(Goal),
    Pilot(PilotKind),
    Upload(Upload),
    Robot(Robot),
    Spin(Side),
}

impl From<Order> for crate::Order {
    fn from(order: Order) -> Self {
        match order {
            Order::Arm => Self::Arm,
            Order::Stop => Self::Stop,
            Order::Goal(goal) => Self::Goal(goal),
            Order::Pilot(pilot) => Self::Pilot(pilot),
            Order::Upload(step) => Self::Upload(step),
            Order::Robot(robot) => Self::Robot(robot.as_recorded()),
            Order::Spin(side) => Self::Spin(side),
        }
    }
}

/// Which way a stream went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the robot.
    ToHost,
    /// From the host.
    ToRobot,
}

/// Passes each intact frame in a piece of a stream to `take`, in the current version.
pub fn upgrade_frames(
    deframer: &mut Deframer,
    direction: Direction,
    mut bytes: &[u8],
    mut take: impl FnMut(&[u8]),
) {
    while let Some(frame) = deframer.next_of_version(1, &mut bytes) {
        frame.ok().and_then(|frame| upgrade(frame, direction)).inspect(|frame| take(frame));
    }
}

fn upgrade(frame: Frame, direction: Direction) -> Option<Encoded> {
    let channels = [Channel::Control, Channel::Log, Channel::Scans];
    let channel = channels.into_iter().find(|&channel| frame.is_on(channel))?;
    let no_cut: &[u8] = match (channel, direction, frame.body) {
        (Channel::Control, Direction::ToHost, [0, welcome @ ..]) => {
            let (boot, robot): (u32, Robot) = postcard::from_bytes(welcome).ok()?;
            return Some(encode(&ToHost::Welcome { boot, robot: robot.as_recorded() }));
        }
        (Channel::Control, Direction::ToRobot, [2, order @ ..]) => {
            let (session, id, reading, order): (u32, u32, Stamp, Order) =
                postcard::from_bytes(order).ok()?;
            return Some(encode(&ToRobot::Order { session, id, reading, order: order.into() }));
        }
        (Channel::Control, Direction::ToHost, _) => &[0],
        _ => &[],
    };
    (frame.body.len() < MAX_MESSAGE).then(|| {
        encode_with(channel, |body| {
            body.iter_mut()
                .zip(frame.body.iter().chain(no_cut))
                .map(|(to, from)| *to = *from)
                .count()
        })
    })
}
