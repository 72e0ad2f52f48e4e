//! The ROS 2 messages of a recording. Frames follow REP 105, and ranges REP 117.

pub(crate) mod cdr;
mod schemas;
mod sectors;
mod topics;

use std::borrow::Cow;
use std::f64::consts::PI;
use std::time::Duration;

use sidestep_protocol::{Lidar, Pose, Range, Scan, Sensor, Sonars, Twist};

use self::cdr::Cdr;
use self::schemas::Schema;
pub(crate) use self::topics::Topics;
use crate::{JOURNAL_TOPIC, Page, SETUP_TOPIC};

pub(crate) const STATIC_TRANSFORMS: &str = "/tf_static";

const ODOMETRY_FRAME: &str = "odom";
const BODY_FRAME: &str = "base_link";
const LIDAR_FRAME: &str = "laser";
/// The `radiation_type` of a sonar.
const ULTRASOUND: u8 = 0;
/// The numbers of a covariance. ROS takes one that is all 0 to be unknown.
const COVARIANCE: [f64; 36] = [0.0; 36];

/// A message, and where it goes.
pub(crate) struct Message {
    pub topic: Cow<'static, str>,
    pub schema: &'static Schema,
    pub cdr: Vec<u8>,
}

impl Message {
    fn new(topic: impl Into<Cow<'static, str>>, schema: &'static Schema, cdr: Cdr) -> Self {
        Self { topic: topic.into(), schema, cdr: cdr.into_bytes() }
    }
}

pub(crate) fn setup(json: &str) -> Message {
    Message::new(SETUP_TOPIC, &schemas::STRING, Cdr::new().string(json))
}

pub(crate) fn page(page: &Page) -> Message {
    Message::new(JOURNAL_TOPIC, &schemas::JOURNAL, Cdr::new().u64(page.dropped).bytes(page.entries))
}

fn odometry(stamp: Duration, pose: Pose, twist: Twist) -> Message {
    let cdr = Cdr::new().header(stamp, ODOMETRY_FRAME).string(BODY_FRAME);
    let cdr = cdr.pose(pose, 0.0).f64s(COVARIANCE).twist(twist).f64s(COVARIANCE);
    Message::new("/odom", &schemas::ODOMETRY, cdr)
}

fn body_transform(stamp: Duration, pose: Pose) -> Message {
    let cdr = Cdr::new().u32(1).header(stamp, ODOMETRY_FRAME).string(BODY_FRAME).pose(pose, 0.0);
    Message::new("/tf", &schemas::TRANSFORMS, cdr)
}

/// Where the lidar or each sonar is on the body.
fn mounts(stamp: Duration, sensor: &Sensor) -> Message {
    let mounts: Vec<(String, Pose, f64)> = match sensor {
        Sensor::Lidar(lidar) => {
            vec![(LIDAR_FRAME.into(), lidar.mount, if lidar.upside_down { PI } else { 0.0 })]
        }
        Sensor::Sonars(sonars) => {
            let named = |(index, &mount)| (sonar_frame(index), mount, 0.0);
            sonars.mounts.iter().enumerate().map(named).collect()
        }
        _ => Vec::new(),
    };
    let cdr =
        mounts.iter().fold(Cdr::new().u32(mounts.len() as u32), |cdr, (frame, mount, roll)| {
            cdr.header(stamp, BODY_FRAME).string(frame).pose(*mount, *roll)
        });
    Message::new(STATIC_TRANSFORMS, &schemas::TRANSFORMS, cdr)
}

fn command(stamp: Duration, twist: Twist) -> Message {
    let cdr = Cdr::new().header(stamp, BODY_FRAME).twist(twist);
    Message::new("/cmd_vel", &schemas::TWIST_STAMPED, cdr)
}

/// A scan whose first beam was taken at `stamp`, and each other `step_s` after the one before.
fn laser_scan(stamp: Duration, step_s: f32, lidar: &Lidar, scan: Scan) -> Message {
    let Scan { first_rad, step_rad, ranges } = scan;
    let last_rad = first_rad + step_rad * ranges.len().saturating_sub(1) as f32;
    let period_s = 1e-3 * f32::from(lidar.period_ms);
    let cdr = Cdr::new()
        .header(stamp, LIDAR_FRAME)
        .f32s([first_rad, last_rad, step_rad, step_s, period_s])
        .f32s([lidar.min_range_m, lidar.max_range_m])
        .u32(ranges.len() as u32)
        .f32s(ranges.iter().copied().map(metres));
    let no_intensities = 0;
    Message::new("/scan", &schemas::LASER_SCAN, cdr.u32(no_intensities))
}

fn echo(stamp: Duration, sonars: &Sonars, index: usize, range: Range) -> Message {
    let (frame, unknown_variance) = (sonar_frame(index), 0.0);
    let cdr = Cdr::new().header(stamp, &frame).u8(ULTRASOUND).f32s([
        sonars.cone_rad,
        sonars.min_range_m,
        sonars.max_range_m,
        metres(range),
        unknown_variance,
    ]);
    Message::new(format!("/{frame}"), &schemas::RANGE, cdr)
}

fn sonar_frame(index: usize) -> String {
    format!("sonar_{index}")
}

/// A range as REP 117 writes it: NaN is no reading, +∞ is clear and -∞ is too close.
pub fn metres(range: Range) -> f32 {
    match range {
        Range::Unknown => f32::NAN,
        Range::Clear => f32::INFINITY,
        Range::TooClose => f32::NEG_INFINITY,
        Range::Distance(metres) => metres,
    }
}

impl Cdr {
    fn header(self, stamp: Duration, frame: &str) -> Self {
        self.u32(stamp.as_secs() as u32).u32(stamp.subsec_nanos()).string(frame)
    }

    /// A `Pose` or a `Transform`, which are laid out alike. It is rolled about its own x axis.
    fn pose(self, Pose { x, y, yaw }: Pose, roll_rad: f64) -> Self {
        let (yaw_sin, yaw_cos) = (0.5 * f64::from(yaw)).sin_cos();
        let (roll_sin, roll_cos) = (0.5 * roll_rad).sin_cos();
        self.f64s([x.into(), y.into(), 0.0]).f64s([
            yaw_cos * roll_sin,
            yaw_sin * roll_sin,
            yaw_sin * roll_cos,
            yaw_cos * roll_cos,
        ])
    }

    fn twist(self, Twist { v, w }: Twist) -> Self {
        self.f64s([v.into(), 0.0, 0.0, 0.0, 0.0, w.into()])
    }
}
