//! A robot's sensors: what kinds there are, and where they sit.

use core::f32::consts::TAU;
use core::fmt;

use serde::{Deserialize, Serialize};

use crate::Pose;
use crate::invalid::{InvalidRobot, within};

/// One lidar, or a group of like sensors that are read in turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Sensor {
    /// One scanning lidar.
    Lidar(Lidar),
    /// Sonars.
    Sonars(Sonars),
    /// Optical time-of-flight rangers, which have cones as sonars do.
    Tof(Sonars),
    /// Switches that close on contact.
    Bumpers(Switches),
    /// Sensors that look down, and trip where there is no floor.
    Cliffs(Switches),
}

/// The variant of a [`Sensor`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "they are those of `Sensor`")]
pub enum SensorKind {
    #[default]
    Lidar,
    Sonars,
    Tof,
    Bumpers,
    Cliffs,
}

/// A scanning lidar, or the scan that is made from a depth camera.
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
    /// The spans of bearing whose beams are ignored, each counter-clockwise from its first angle to
    /// its second, in the robot's frame. An empty span is unused.
    pub ignored_rad: [[f32; 2]; Lidar::MAX_IGNORED],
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

/// Sonars of one kind, or time-of-flight rangers.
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

/// Bumpers or cliff sensors. One that has tripped reads [`TooClose`](crate::Range::TooClose), and
/// any other [`Clear`](crate::Range::Clear).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Switches {
    /// Where each sits. Only the position counts.
    pub mounts: heapless::Vec<Pose, { Switches::MAX }>,
    /// How much of the outline each stands for, as an angle about the robot's origin.
    pub span_rad: f32,
    /// The time in which all of them are read once.
    pub period_ms: u16,
}

impl Sensor {
    /// Its kind.
    pub fn kind(&self) -> SensorKind {
        match self {
            Self::Lidar(_) => SensorKind::Lidar,
            Self::Sonars(_) => SensorKind::Sonars,
            Self::Tof(_) => SensorKind::Tof,
            Self::Bumpers(_) => SensorKind::Bumpers,
            Self::Cliffs(_) => SensorKind::Cliffs,
        }
    }

    /// The time in which the sensor renews all of its data.
    pub fn period_ms(&self) -> u16 {
        match self {
            Self::Lidar(lidar) => lidar.period_ms,
            Self::Sonars(rangers) | Self::Tof(rangers) => rangers.period_ms,
            Self::Bumpers(switches) | Self::Cliffs(switches) => switches.period_ms,
        }
    }

    /// Where the lidar, or each of the group, sits.
    #[doc(hidden)]
    pub fn mounts(&self) -> &[Pose] {
        match self {
            Self::Lidar(lidar) => core::slice::from_ref(&lidar.mount),
            Self::Sonars(rangers) | Self::Tof(rangers) => &rangers.mounts,
            Self::Bumpers(switches) | Self::Cliffs(switches) => &switches.mounts,
        }
    }

    /// Its minimum and maximum range. A switch has none, so both are 0.
    #[doc(hidden)]
    pub fn range_m(&self) -> [f32; 2] {
        match self {
            Self::Lidar(it) => [it.min_range_m, it.max_range_m],
            Self::Sonars(it) | Self::Tof(it) => [it.min_range_m, it.max_range_m],
            Self::Bumpers(_) | Self::Cliffs(_) => [0.0; 2],
        }
    }

    pub(crate) fn validate(&self, turning_radius_m: f32) -> Result<(), InvalidRobot> {
        macro_rules! settings {
            ($table:literal: $($name:literal),*) => { [$(concat!($table, ".", $name)),*] };
        }
        let mounted = |setting: &'static str, max: usize| {
            within(setting, self.mounts().len() as f32, 1.0, max as f32)?;
            self.mounts().iter().try_for_each(|mount| {
                within(setting, mount.position().norm(), 0.0, turning_radius_m + 0.05)?;
                within(setting, mount.yaw.to_degrees(), -360.1, 360.1)
            })
        };
        let rangers = |it: &Sonars, [mounts, cone, min, max, period]: [&'static str; 5]| {
            mounted(mounts, Sonars::MAX)?;
            within(cone, it.cone_rad.to_degrees(), 1.0, 90.0)?;
            within(min, it.min_range_m, 0.0, 1.0)?;
            within(max, it.max_range_m, it.min_range_m + 0.1, 20.0)?;
            within(period, it.period_ms.into(), 10.0, 2000.0)
        };
        let switches = |it: &Switches, [mounts, span, period]: [&'static str; 3]| {
            mounted(mounts, Switches::MAX)?;
            within(span, it.span_rad.to_degrees(), 5.0, 180.1)?;
            within(period, it.period_ms.into(), 10.0, 1000.0)
        };
        match self {
            Self::Lidar(lidar) => {
                mounted("lidar.mount", 1)?;
                within("lidar.beams", lidar.beams.into(), 8.0, 8192.0)?;
                within("lidar.fov_deg", lidar.fov_rad.to_degrees(), 30.0, 360.0)?;
                within("lidar.min_range_m", lidar.min_range_m, 0.0, 1.0)?;
                within("lidar.max_range_m", lidar.max_range_m, lidar.min_range_m + 0.1, 300.0)?;
                for &[from, to] in &lidar.ignored_rad {
                    let from_deg = from.to_degrees();
                    within("lidar.ignore_deg", from_deg, -360.1, 360.1)?;
                    within("lidar.ignore_deg", to.to_degrees(), from_deg, from_deg + 330.0)?;
                }
                within("lidar.period_ms", lidar.period_ms.into(), 10.0, 1000.0)
            }
            Self::Sonars(it) => rangers(
                it,
                settings!("sonars": "mounts", "cone_deg", "min_range_m", "max_range_m", "period_ms"),
            ),
            Self::Tof(it) => rangers(
                it,
                settings!("tof": "mounts", "cone_deg", "min_range_m", "max_range_m", "period_ms"),
            ),
            Self::Bumpers(it) => {
                switches(it, settings!("bumpers": "mounts", "span_deg", "period_ms"))
            }
            Self::Cliffs(it) => {
                switches(it, settings!("cliffs": "mounts", "span_deg", "period_ms"))
            }
        }
    }
}

impl Lidar {
    /// The maximum number of ignored spans.
    pub const MAX_IGNORED: usize = 6;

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
            ignored_rad: [[0.0; 2]; Self::MAX_IGNORED],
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

impl Switches {
    /// The maximum number of switches of one kind.
    pub const MAX: usize = 8;

    /// Switches that are all read within 50 ms. Add their `mounts` afterwards.
    pub const fn new(span_rad: f32) -> Self {
        Self { mounts: heapless::Vec::new(), span_rad, period_ms: 50 }
    }
}

impl fmt::Display for SensorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Lidar => "lidar",
            Self::Sonars => "sonars",
            Self::Tof => "ToF rangers",
            Self::Bumpers => "bumpers",
            Self::Cliffs => "cliff sensors",
        })
    }
}
