//! The messages that a robot publishes, and the command that it takes.

use std::f64::consts::PI;
use std::time::Duration;

use sidestep_types::{Lidar, Pose, Range, Scan, Sensor, Sonars, Twist};

use crate::{Cdr, metres};

const ODOMETRY_FRAME: &str = "odom";
/// REP 105's name for the robot's base frame.
pub const BODY_FRAME: &str = "base_link";
const LIDAR_FRAME: &str = "laser";
/// The `radiation_type` of a sonar.
const ULTRASOUND: u8 = 0;
/// An all-zero covariance, which ROS takes to mean unknown.
const COVARIANCE: [f64; 36] = [0.0; 36];

/// An `Odometry`.
pub fn odometry(stamp: Duration, pose: Pose, twist: Twist) -> Cdr {
    let cdr = Cdr::new().header(stamp, ODOMETRY_FRAME).string(BODY_FRAME);
    cdr.pose(pose, 0.0).f64s(COVARIANCE).twist(twist).f64s(COVARIANCE)
}

/// A `TFMessage` with one transform.
pub fn transform(stamp: Duration, [parent, child]: [&str; 2], pose: Pose) -> Cdr {
    Cdr::new().u32(1).header(stamp, parent).string(child).pose(pose, 0.0)
}

/// The `TFMessage` from the odometry frame to the base frame.
pub fn body_transform(stamp: Duration, pose: Pose) -> Cdr {
    transform(stamp, [ODOMETRY_FRAME, BODY_FRAME], pose)
}

/// The `TFMessage` with the mount of the lidar or of each sonar.
pub fn mounts(stamp: Duration, sensor: &Sensor) -> Cdr {
    let mounts: Vec<(String, Pose, f64)> = match sensor {
        Sensor::Lidar(lidar) => {
            vec![(LIDAR_FRAME.into(), lidar.mount, if lidar.upside_down { PI } else { 0.0 })]
        }
        Sensor::Sonars(sonars) => {
            let named = |(index, &mount)| (sonar_name(index), mount, 0.0);
            sonars.mounts.iter().enumerate().map(named).collect()
        }
        _ => Vec::new(),
    };
    mounts.iter().fold(Cdr::new().u32(mounts.len() as u32), |cdr, (frame, mount, roll)| {
        cdr.header(stamp, BODY_FRAME).string(frame).pose(*mount, *roll)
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

/// A `LaserScan` whose first beam was taken at `stamp`, with `step_s` between beams.
pub fn laser_scan(stamp: Duration, step_s: f32, lidar: &Lidar, scan: Scan) -> Cdr {
    let Scan { first_rad, step_rad, ranges } = scan;
    let last_rad = first_rad + step_rad * ranges.len().saturating_sub(1) as f32;
    let (period_s, no_intensities) = (1e-3 * f32::from(lidar.period_ms), 0);
    Cdr::new()
        .header(stamp, LIDAR_FRAME)
        .f32s([first_rad, last_rad, step_rad, step_s, period_s])
        .f32s([lidar.min_range_m, lidar.max_range_m])
        .u32(ranges.len() as u32)
        .f32s(ranges.iter().copied().map(metres))
        .u32(no_intensities)
}

/// The `Range` of the sonar with this index, in the layout since Iron: it ends in a variance, which
/// Humble's lacks. No one layout suits strict readers of both.
pub fn echo(stamp: Duration, sonars: &Sonars, index: usize, range: Range) -> Cdr {
    let unknown_variance = 0.0;
    Cdr::new().header(stamp, &sonar_name(index)).u8(ULTRASOUND).f32s([
        sonars.cone_rad,
        sonars.min_range_m,
        sonars.max_range_m,
        metres(range),
        unknown_variance,
    ])
}

/// A `Clock`.
pub fn clock(time: Duration) -> Cdr {
    Cdr::new().time(time)
}

/// The name of a sonar's frame, and of its topic.
pub fn sonar_name(index: usize) -> String {
    format!("sonar_{index}")
}

impl Cdr {
    fn time(self, time: Duration) -> Self {
        self.u32(time.as_secs() as u32).u32(time.subsec_nanos())
    }

    fn header(self, stamp: Duration, frame: &str) -> Self {
        self.time(stamp).string(frame)
    }

    /// A `Pose` or a `Transform`, which have the same layout. The roll is about its own x axis.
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
