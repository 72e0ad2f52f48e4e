//! A robot's description: its outline, base, sensors and link.

use serde::{Deserialize, Serialize};

use crate::invalid::{InvalidRobot, within};
use crate::link::MAX_TICK_MS;
use crate::{Drivetrain, Footprint, Lidar, Link, MotionBounds, Pose, Sensor, Twist};

/// By default a sensor times out after this many periods, so that a few lost readings stop nothing.
const TIMEOUT_PERIODS: u16 = 6;

/// All that the controller and the host need to know about one robot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Robot {
    /// What people call it.
    pub name: heapless::String<32>,
    /// Its outline.
    pub footprint: Footprint,
    /// How it moves.
    pub base: Base,
    /// Its main sensor. If that is a lidar, it is the one whose scans the host can ask for.
    pub sensor: Sensor,
    /// How it talks to the host.
    pub link: Link,
    /// The control period.
    pub tick_ms: u16,
    /// The robot stops when its main sensor's data is older than this. Each other sensor has
    /// as long, or six of its periods and a tick if that is longer.
    pub sensor_timeout_ms: u16,
    /// The robot stops when a wheel has not followed its commands for this long.
    pub wheel_timeout_ms: u16,
    /// Its motors and encoders. Only a board that drives them itself needs to know.
    pub drivetrain: Option<Drivetrain>,
    /// The rest of its sensors.
    pub other_sensors: heapless::Vec<Sensor, { Robot::MAX_SENSORS - 1 }>,
    /// How far its motion may depart from its commands.
    pub motion: MotionBounds,
    /// Whether a gyro gives the heading of its odometry.
    pub has_gyro: bool,
}

/// One of a group of sonars, ToF rangers, bumpers or cliff sensors.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ranger<'a> {
    /// Its group's index among the robot's sensors.
    pub index: usize,
    /// Its group.
    pub sensor: &'a Sensor,
    /// Its place in the group.
    pub member: usize,
}

impl Ranger<'_> {
    /// Where it sits.
    pub fn mount(&self) -> Pose {
        self.sensor.mounts()[self.member]
    }
}

/// A differential-drive base.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Base {
    /// The distance between the driven wheels.
    pub track_m: f32,
    /// The highest speed and turn rate, either way.
    pub top: Twist,
    /// How much the speed and the turn rate can change in a second, also in braking.
    pub acceleration: Twist,
    /// How many ticks pass before the motors act on a command. It is at most 4.
    pub delay_ticks: u8,
    /// The speed in m/s up to which the robot may creep forward, or turn, into space that no
    /// sensor has covered. A robot whose sensors leave gaps ahead needs it above 0.
    pub blind_speed: f32,
    /// The gap that the guard keeps from obstacles, on top of what its own grid rounds away.
    pub margin_m: f32,
}

impl Robot {
    /// The maximum number of sensors, with a group of like ones counting as one.
    pub const MAX_SENSORS: usize = 6;
    /// The maximum number of lidars, sonars, rangers and switches in all.
    pub const MAX_MOUNTS: usize = 32;

    /// A nameless robot with 20 Hz control, the default link, and the usual bounds for its shape.
    pub fn new(footprint: Footprint, base: Base, sensor: Sensor) -> Self {
        let mut robot = Self {
            name: heapless::String::new(),
            footprint,
            base,
            sensor,
            link: Link::default(),
            tick_ms: 50,
            sensor_timeout_ms: 1000,
            wheel_timeout_ms: 300,
            drivetrain: None,
            other_sensors: heapless::Vec::new(),
            motion: MotionBounds::usual(footprint),
            has_gyro: false,
        };
        robot.set_tick(robot.tick_ms);
        robot
    }

    /// Sets the control period, and lengthens each time-out that is too short for it or for the
    /// main sensor's period.
    pub fn set_tick(&mut self, tick_ms: u16) {
        self.tick_ms = tick_ms;
        let for_sensor_ms = self.usual_timeout_ms(&self.sensor);
        for (timeout_ms, min_ms) in [
            (&mut self.sensor_timeout_ms, for_sensor_ms),
            (&mut self.wheel_timeout_ms, tick_ms.saturating_mul(3)),
            (&mut self.link.max_reading_age_ms, tick_ms.saturating_mul(4)),
            (&mut self.link.timeout_ms, tick_ms.saturating_mul(TIMEOUT_PERIODS)),
        ] {
            *timeout_ms = min_ms.max(*timeout_ms);
        }
    }

    fn usual_timeout_ms(&self, sensor: &Sensor) -> u16 {
        sensor.period_ms().saturating_mul(TIMEOUT_PERIODS).saturating_add(self.tick_ms)
    }

    /// Every sensor, the main one first. A sensor's *index* is its place in this order.
    pub fn sensors(&self) -> impl Iterator<Item = &Sensor> + Clone {
        core::iter::once(&self.sensor).chain(&self.other_sensors)
    }

    /// Each lidar, with its sensor's index.
    pub fn lidars(&self) -> impl Iterator<Item = (usize, &Lidar)> {
        self.sensors().enumerate().filter_map(|(index, sensor)| match sensor {
            Sensor::Lidar(lidar) => Some((index, lidar)),
            _ => None,
        })
    }

    /// Each sonar, ToF ranger, bumper and cliff sensor. An echo names one by its place in this order.
    pub fn rangers(&self) -> impl Iterator<Item = Ranger<'_>> {
        let groups = self.sensors().enumerate().filter(|it| !matches!(it.1, Sensor::Lidar(_)));
        groups.flat_map(|(index, sensor)| {
            (0..sensor.mounts().len()).map(move |member| Ranger { index, sensor, member })
        })
    }

    /// The age at which the data of the sensor with this index stops the robot.
    #[doc(hidden)]
    pub fn timeout_ms(&self, index: usize) -> u16 {
        let other = index.checked_sub(1).and_then(|index| self.other_sensors.get(index));
        self.sensor_timeout_ms.max(other.map_or(0, |sensor| self.usual_timeout_ms(sensor)))
    }

    /// The control period in seconds.
    #[doc(hidden)]
    pub fn tick_s(&self) -> f32 {
        f32::from(self.tick_ms) * 1e-3
    }

    /// Checks every setting.
    ///
    /// # Errors
    /// Names the first setting that is out of range.
    pub fn validate(&self) -> Result<(), InvalidRobot> {
        self.footprint.validate()?;
        self.base.validate()?;
        let radius_m = self.footprint.turning_radius();
        self.motion.validate(radius_m)?;
        self.sensors().try_for_each(|sensor| sensor.validate(radius_m))?;
        let mounts: usize = self.sensors().map(|sensor| sensor.mounts().len()).sum();
        within("mounts", mounts as f32, 1.0, Self::MAX_MOUNTS as f32)?;
        let tick = f32::from(self.tick_ms);
        let period = f32::from(self.sensor.period_ms());
        within("tick_ms", tick, 10.0, MAX_TICK_MS.into())?;
        within("sensor_timeout_ms", self.sensor_timeout_ms.into(), period + tick, 15_000.0)?;
        within("wheel_timeout_ms", self.wheel_timeout_ms.into(), tick, 2000.0)?;
        self.drivetrain.map_or(Ok(()), |drivetrain| drivetrain.validate(self.base.top.v))?;
        within("link.baud", self.link.baud as f32, 300.0, 1e8)?;
        within("link.max_reading_age_ms", self.link.max_reading_age_ms.into(), tick, 2000.0)?;
        within("link.timeout_ms", self.link.timeout_ms.into(), 2.0 * tick, 5000.0)
    }
}

impl Base {
    /// The maximum of `delay_ticks`.
    #[doc(hidden)]
    pub const MAX_DELAY_TICKS: usize = 4;

    /// A base that acts on commands at once, and never moves blind.
    pub const fn new(track_m: f32, top: Twist, acceleration: Twist) -> Self {
        Self { track_m, top, acceleration, delay_ticks: 0, blind_speed: 0.0, margin_m: 0.015 }
    }

    fn validate(&self) -> Result<(), InvalidRobot> {
        within("base.track_m", self.track_m, 0.01, 4.0)?;
        within("base.max_speed", self.top.v, 0.01, 5.0)?;
        within("base.max_turn_rate", self.top.w, 0.05, 12.0)?;
        within("base.acceleration", self.acceleration.v, 0.05, 20.0)?;
        within("base.turn_acceleration", self.acceleration.w, 0.1, 100.0)?;
        within("base.delay_ticks", self.delay_ticks.into(), 0.0, Self::MAX_DELAY_TICKS as f32)?;
        within("base.margin_m", self.margin_m, 0.005, 0.5)?;
        within("base.blind_speed", self.blind_speed, 0.0, self.top.v)
    }
}

impl Drivetrain {
    fn validate(&self, top_speed: f32) -> Result<(), InvalidRobot> {
        within("wheels.counts_a_metre", self.counts_a_metre, 500.0, 1e6)?;
        within("wheels.full_speed", self.full_speed, top_speed, 20.0)?;
        within("wheels.kp", self.kp, 0.0, 1000.0)?;
        within("wheels.ki", self.ki, 0.0, 10_000.0)
    }
}
