//! A robot's description: its outline, base, sensor and link.

use core::f32::consts::TAU;

use serde::{Deserialize, Serialize};

use crate::link::MAX_TICK_MS;
use crate::{Drivetrain, Footprint, Link, Pose, Twist};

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
    /// What it senses with.
    pub sensor: Sensor,
    /// How it talks to the host.
    pub link: Link,
    /// The control period.
    pub tick_ms: u16,
    /// The robot stops when its sensor's data is older than this.
    pub sensor_timeout_ms: u16,
    /// The robot stops when a wheel has not followed its commands for this long.
    pub wheel_timeout_ms: u16,
    /// Its motors and encoders. Only a board that drives them itself needs to know.
    pub drivetrain: Option<Drivetrain>,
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

/// A robot's range sensor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "there is no allocator to box it with")]
pub enum Sensor {
    /// One scanning lidar.
    Lidar(Lidar),
    /// Sonars, fired in turn.
    Sonars(Sonars),
}

/// A scanning lidar.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lidar {
    /// Where it sits and which way it faces.
    pub mount: Pose,
    /// Whether it hangs upside down, which mirrors its scans.
    pub upside_down: bool,
    /// The beams in a scan.
    pub beams: u16,
    /// The field of view, centred on the way that it faces.
    pub fov_rad: f32,
    /// The minimum range.
    pub min_range_m: f32,
    /// The maximum range.
    pub max_range_m: f32,
    /// The scan period.
    pub period_ms: u16,
    /// Which driver reads it, if a board does so itself.
    pub model: Option<LidarModel>,
}

/// A serial lidar that has a driver. Each of them turns clockwise, once for each scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum LidarModel {
    /// LDRobot's LD06, or its LD19, which speaks the same protocol.
    Ld06,
    /// Slamtec's RPLIDAR A1.
    RplidarA1,
}

/// Sonars of one kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sonars {
    /// Where each sits and which way it faces.
    pub mounts: heapless::Vec<Pose, { Sonars::MAX }>,
    /// The full width of each one's cone.
    pub cone_rad: f32,
    /// The minimum range.
    pub min_range_m: f32,
    /// The maximum range.
    pub max_range_m: f32,
    /// The time in which all of them fire once.
    pub period_ms: u16,
}

/// A setting that lies outside what Sidestep supports.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("`{setting}` is {found}, but must be from {min} to {max}")]
#[non_exhaustive]
pub struct InvalidRobot {
    /// The setting, as a robot file names it.
    pub setting: &'static str,
    /// Its value.
    pub found: f32,
    /// The minimum allowed.
    pub min: f32,
    /// The maximum allowed.
    pub max: f32,
}

fn within(setting: &'static str, found: f32, min: f32, max: f32) -> Result<(), InvalidRobot> {
    if (min..=max).contains(&found) {
        Ok(())
    } else {
        Err(InvalidRobot { setting, found, min, max })
    }
}

impl Robot {
    /// A nameless robot with 20 Hz control and the default link.
    pub fn new(footprint: Footprint, base: Base, sensor: Sensor) -> Self {
        Self {
            name: heapless::String::new(),
            footprint,
            base,
            sensor,
            link: Link::default(),
            tick_ms: 50,
            sensor_timeout_ms: 1000,
            wheel_timeout_ms: 300,
            drivetrain: None,
        }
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
        match self.footprint {
            Footprint::Disc { radius_m } => within("footprint.radius_m", radius_m, 0.02, 2.0)?,
            Footprint::Rectangle { front_m, rear_m, width_m } => {
                within("footprint.length_m", front_m + rear_m, 0.04, 4.0)?;
                within("footprint.width_m", width_m, 0.04, 4.0)?;
                let half = 0.5 * (front_m + rear_m);
                within("footprint.axle_m", 0.5 * (rear_m - front_m), -half, half)?;
            }
        }
        self.base.validate()?;
        self.sensor.validate(self.footprint.turning_radius())?;
        let tick = f32::from(self.tick_ms);
        let period = f32::from(self.sensor.period_ms());
        within("tick_ms", tick, 10.0, MAX_TICK_MS.into())?;
        within("sensor_timeout_ms", self.sensor_timeout_ms.into(), period + tick, 5000.0)?;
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

impl Sensor {
    /// The time in which the sensor renews all of its data.
    pub fn period_ms(&self) -> u16 {
        match self {
            Self::Lidar(lidar) => lidar.period_ms,
            Self::Sonars(sonars) => sonars.period_ms,
        }
    }

    /// Where the lidar, or each sonar, sits.
    #[doc(hidden)]
    pub fn mounts(&self) -> &[Pose] {
        match self {
            Self::Lidar(lidar) => core::slice::from_ref(&lidar.mount),
            Self::Sonars(sonars) => &sonars.mounts,
        }
    }

    fn validate(&self, turning_radius_m: f32) -> Result<(), InvalidRobot> {
        let mounted = |setting: &'static str, mount: &Pose| {
            within(setting, mount.position().norm(), 0.0, turning_radius_m + 0.05)?;
            within(setting, mount.yaw.to_degrees(), -360.1, 360.1)
        };
        match self {
            Self::Lidar(lidar) => {
                mounted("lidar.mount", &lidar.mount)?;
                within("lidar.beams", lidar.beams.into(), 8.0, 8192.0)?;
                within("lidar.fov_deg", lidar.fov_rad.to_degrees(), 30.0, 360.0)?;
                within("lidar.min_range_m", lidar.min_range_m, 0.0, 1.0)?;
                within("lidar.max_range_m", lidar.max_range_m, lidar.min_range_m + 0.1, 300.0)?;
                within("lidar.period_ms", lidar.period_ms.into(), 10.0, 1000.0)
            }
            Self::Sonars(sonars) => {
                within("sonars.mounts", sonars.mounts.len() as f32, 1.0, Sonars::MAX as f32)?;
                sonars.mounts.iter().try_for_each(|mount| mounted("sonars.mounts", mount))?;
                within("sonars.cone_deg", sonars.cone_rad.to_degrees(), 1.0, 90.0)?;
                within("sonars.min_range_m", sonars.min_range_m, 0.0, 1.0)?;
                within("sonars.max_range_m", sonars.max_range_m, sonars.min_range_m + 0.1, 20.0)?;
                within("sonars.period_ms", sonars.period_ms.into(), 10.0, 2000.0)
            }
        }
    }
}

impl Lidar {
    /// A 10 Hz lidar that faces forward from between the wheels.
    pub fn new(beams: u16, fov_rad: f32, min_range_m: f32, max_range_m: f32) -> Self {
        Self {
            mount: Pose::default(),
            upside_down: false,
            beams,
            fov_rad,
            min_range_m,
            max_range_m,
            period_ms: 100,
            model: None,
        }
    }

    /// The bearing of the first beam, and the step to the next.
    ///
    /// Beams lie on both edges of the field of view, unless those are the same direction.
    pub fn fan_rad(&self) -> (f32, f32) {
        let beams = f32::from(self.beams);
        let steps = if self.fov_rad > TAU - 1e-4 { beams } else { beams - 1.0 };
        (-0.5 * self.fov_rad, self.fov_rad / steps)
    }
}

impl Sonars {
    /// The maximum number of sonars.
    pub const MAX: usize = crate::SECTORS;

    /// Sonars that all fire within 100 ms. Add their `mounts` afterwards.
    pub const fn new(cone_rad: f32, min_range_m: f32, max_range_m: f32) -> Self {
        Self { mounts: heapless::Vec::new(), cone_rad, min_range_m, max_range_m, period_ms: 100 }
    }
}
