//! The messages that a robot publishes, and the command that it takes.

use std::f64::consts::{FRAC_PI_2, PI};
use std::time::Duration;

use nalgebra::UnitQuaternion;
use sidestep_types::{Lidar, Pose, Range, Robot, Scan, Sensor, SensorKind, Twist};

use crate::{Cdr, Header, metres};

const ODOMETRY_FRAME: &str = "odom";
/// REP 105's name for the robot's base frame.
pub const BODY_FRAME: &str = "base_link";
/// The values of `radiation_type`.
const ULTRASOUND: u8 = 0;
pub(crate) const INFRARED: u8 = 1;
/// The fixed distances within which a bumper finds an obstacle, and a cliff sensor the floor.
const BUMPER_M: f32 = 0.01;
const CLIFF_M: f32 = 0.1;
/// An all-zero covariance, which ROS takes to mean unknown.
const COVARIANCE: [f64; 36] = [0.0; 36];

/// The conventional topic and frame of one lidar, sonar, ToF ranger or switch.
#[derive(Clone, Debug)]
pub struct Names {
    /// Its topic, with no namespace.
    pub topic: String,
    /// Its frame.
    pub frame: String,
}

impl Names {
    /// Those of each of the robot's [lidars](Robot::lidars).
    pub fn of_lidars(robot: &Robot) -> Vec<Self> {
        let names = |number: usize| {
            let suffix = if number == 0 { String::new() } else { format!("_{number}") };
            Self { topic: format!("scan{suffix}"), frame: format!("laser{suffix}") }
        };
        (0..robot.lidars().count()).map(names).collect()
    }

    /// Those of each of its [rangers](Robot::rangers). Each kind is numbered from 0.
    pub fn of_rangers(robot: &Robot) -> Vec<Self> {
        let kinds = Vec::from_iter(robot.rangers().map(|ranger| ranger.sensor.kind()));
        let names = |(at, kind): (usize, &SensorKind)| {
            let word = match kind {
                SensorKind::Tof => "tof",
                SensorKind::Bumpers => "bumper",
                SensorKind::Cliffs => "cliff",
                _ => "sonar",
            };
            let name = format!("{word}_{}", kinds[..at].iter().filter(|&it| it == kind).count());
            Self { topic: name.clone(), frame: name }
        };
        kinds.iter().enumerate().map(names).collect()
    }

    /// The header of its message with this stamp.
    pub fn header(&self, stamp: Duration) -> Header<'_> {
        Header { stamp, frame: &self.frame }
    }
}

/// The level of a `DiagnosticStatus`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are those of ROS")]
pub enum Level {
    Ok,
    Warn,
    Error,
    Stale,
}

/// A `DiagnosticStatus`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are those of ROS")]
pub struct Status {
    pub level: Level,
    pub name: &'static str,
    pub message: String,
    pub values: Vec<(&'static str, String)>,
}

/// An `Odometry`.
pub fn odometry(stamp: Duration, pose: Pose, twist: Twist) -> Cdr {
    let cdr = Cdr::new().header(stamp, ODOMETRY_FRAME).string(BODY_FRAME);
    cdr.pose(pose, [0.0; 2]).f64s(COVARIANCE).twist(twist).f64s(COVARIANCE)
}

/// A `TFMessage` with one transform.
pub fn transform(stamp: Duration, [parent, child]: [&str; 2], pose: Pose) -> Cdr {
    Cdr::new().u32(1).header(stamp, parent).string(child).pose(pose, [0.0; 2])
}

/// The `TFMessage` from the odometry frame to the base frame.
pub fn body_transform(stamp: Duration, pose: Pose) -> Cdr {
    transform(stamp, [ODOMETRY_FRAME, BODY_FRAME], pose)
}

/// The `TFMessage` with the mount of each of the robot's sensors. A cliff sensor points down.
pub fn mounts(stamp: Duration, robot: &Robot) -> Cdr {
    let lidars =
        robot.lidars().map(|(_, it)| (it.mount, [if it.upside_down { PI } else { 0.0 }, 0.0]));
    let rangers = robot.rangers().map(|it| {
        (it.mount(), [0.0, if it.sensor.kind() == SensorKind::Cliffs { FRAC_PI_2 } else { 0.0 }])
    });
    let names = [Names::of_lidars(robot), Names::of_rangers(robot)].concat();
    let start = Cdr::new().u32(names.len() as u32);
    names.iter().zip(lidars.chain(rangers)).fold(start, |cdr, (names, (mount, tilt_rad))| {
        cdr.header(stamp, BODY_FRAME).string(&names.frame).pose(mount, tilt_rad)
    })
}

/// An `Imu` with only a turn rate. A covariance that begins with -1 marks a field as absent.
pub fn imu(Header { stamp, frame }: Header, turn_rate: f32) -> Cdr {
    let covariance = |first: f64| [first].into_iter().chain([0.0; 8]);
    let cdr = Cdr::new().header(stamp, frame).f64s([0.0, 0.0, 0.0, 1.0]).f64s(covariance(-1.0));
    let cdr = cdr.f64s([0.0, 0.0, turn_rate.into()]).f64s(covariance(0.0));
    cdr.f64s([0.0; 3]).f64s(covariance(-1.0))
}

/// A `DiagnosticArray`.
pub fn diagnostics(stamp: Duration, hardware_id: &str, all: &[Status]) -> Cdr {
    let start = Cdr::new().header(stamp, "").u32(all.len() as u32);
    all.iter().fold(start, |cdr, Status { level, name, message, values }| {
        let cdr = cdr.u8(*level as u8).string(name).string(message).string(hardware_id);
        let cdr = cdr.u32(values.len() as u32);
        values.iter().fold(cdr, |cdr, (key, value)| cdr.string(key).string(value))
    })
}

/// A `Twist`.
pub fn command(twist: Twist) -> Cdr {
    Cdr::new().twist(twist)
}

/// A `TwistStamped`.
pub fn stamped_command(stamp: Duration, frame: &str, twist: Twist) -> Cdr {
    Cdr::new().header(stamp, frame).twist(twist)
}

/// A `LaserScan` whose first beam was taken at its stamp, with `step_s` between beams.
pub fn laser_scan(Header { stamp, frame }: Header, step_s: f32, lidar: &Lidar, scan: Scan) -> Cdr {
    let Scan { first_rad, step_rad, ranges } = scan;
    let last_rad = first_rad + step_rad * ranges.len().saturating_sub(1) as f32;
    let (period_s, no_intensities) = (1e-3 * f32::from(lidar.period_ms), 0);
    Cdr::new()
        .header(stamp, frame)
        .f32s([first_rad, last_rad, step_rad, step_s, period_s])
        .f32s([lidar.min_range_m, lidar.max_range_m])
        .u32(ranges.len() as u32)
        .f32s(ranges.iter().copied().map(metres))
        .u32(no_intensities)
}

/// The `Range` of one of `sensor`'s members, in the layout since Iron: it ends in a variance, which
/// Humble's lacks. No one layout suits strict readers of both.
///
/// A switch is a fixed-distance ranger, which gives -∞ if it detects an obstacle or the floor.
pub fn echo(Header { stamp, frame }: Header, sensor: &Sensor, range: Range) -> Cdr {
    let (radiation, width_rad, [min_m, max_m], metres) = match sensor {
        Sensor::Sonars(it) => (ULTRASOUND, it.cone_rad, sensor.range_m(), metres(range)),
        Sensor::Tof(it) => (INFRARED, it.cone_rad, sensor.range_m(), metres(range)),
        Sensor::Bumpers(it) => (INFRARED, it.span_rad, [BUMPER_M; 2], metres(range)),
        _ => (INFRARED, 0.0, [CLIFF_M; 2], -metres(range)),
    };
    let (cdr, unknown_variance) = (Cdr::new().header(stamp, frame).u8(radiation), 0.0);
    cdr.f32s([width_rad, min_m, max_m, metres, unknown_variance])
}

/// A `Clock`.
pub fn clock(time: Duration) -> Cdr {
    Cdr::new().time(time)
}

impl Cdr {
    fn time(self, time: Duration) -> Self {
        self.u32(time.as_secs() as u32).u32(time.subsec_nanos())
    }

    fn header(self, stamp: Duration, frame: &str) -> Self {
        self.time(stamp).string(frame)
    }

    /// A `Pose` or a `Transform`, which have the same layout.
    fn pose(self, Pose { x, y, yaw }: Pose, [roll_rad, pitch_rad]: [f64; 2]) -> Self {
        let rotation = UnitQuaternion::from_euler_angles(roll_rad, pitch_rad, yaw.into());
        self.f64s([x.into(), y.into(), 0.0]).f64s(rotation.coords.iter().copied())
    }

    fn twist(self, Twist { v, w }: Twist) -> Self {
        self.f64s([v.into(), 0.0, 0.0, 0.0, 0.0, w.into()])
    }
}
