//! The supported message types, and the fields that we keep of each.

use std::time::Duration;

use nalgebra::{Isometry3, Vector3};
use sidestep_types::{Pose, Twist};

use crate::RangeLimits;

/// The maximum coordinate or speed. Beyond it, `f32` cannot resolve one metre.
const MAX_MAGNITUDE: f64 = 1e7;

/// A topic's message type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Default)]
pub enum Kind {
    /// A `LaserScan`.
    #[default]
    Scan,
    /// A `MultiEchoLaserScan`, which is read as a scan of each beam's nearest echo.
    MultiEchoScan,
    /// A `Range`.
    Echo,
    /// An `Odometry`.
    Odometry,
    /// An `Imu`, of which only the gyro is read.
    Imu,
    /// A `Twist` or a `TwistStamped`.
    Command {
        /// Whether it is a `TwistStamped`.
        is_stamped: bool,
    },
    /// A `TFMessage`.
    Transforms,
    /// A `PoseStamped`.
    Goal,
    /// A `Path`, whose poses are waypoints.
    Route,
    /// A `PoseWithCovarianceStamped`, which says where the robot is.
    InitialPose,
    /// A `Clock`.
    Clock,
    /// A `DiagnosticArray`, which is only written.
    Diagnostics,
}

impl Kind {
    /// The kinds that carry ranges, in order of preference.
    pub const RANGES: [Self; 3] = [Self::Scan, Self::MultiEchoScan, Self::Echo];
    const NAMES: [(Self, (&str, &str)); 13] = [
        (Self::Scan, ("sensor_msgs", "LaserScan")),
        (Self::MultiEchoScan, ("sensor_msgs", "MultiEchoLaserScan")),
        (Self::Echo, ("sensor_msgs", "Range")),
        (Self::Odometry, ("nav_msgs", "Odometry")),
        (Self::Imu, ("sensor_msgs", "Imu")),
        (Self::Command { is_stamped: false }, ("geometry_msgs", "Twist")),
        (Self::Command { is_stamped: true }, ("geometry_msgs", "TwistStamped")),
        (Self::Transforms, ("tf2_msgs", "TFMessage")),
        (Self::Goal, ("geometry_msgs", "PoseStamped")),
        (Self::Route, ("nav_msgs", "Path")),
        (Self::InitialPose, ("geometry_msgs", "PoseWithCovarianceStamped")),
        (Self::Clock, ("rosgraph_msgs", "Clock")),
        (Self::Diagnostics, ("diagnostic_msgs", "DiagnosticArray")),
    ];

    /// Its ROS package and its type name.
    pub fn name(self) -> (&'static str, &'static str) {
        Self::NAMES.into_iter().find(|it| it.0 == self).expect("every kind has a name").1
    }

    /// The kind with this ROS 1 or ROS 2 type name.
    pub fn named(type_name: &str) -> Option<Self> {
        match type_name.replace("/msg/", "/").split_once('/')? {
            ("tf", "tfMessage") => Some(Self::Transforms),
            name => Self::NAMES.into_iter().find(|it| it.1 == name).map(|it| it.0),
        }
    }
}

/// A `std_msgs/Header`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header<'a> {
    /// The time on the publisher's clock. Some drivers leave it at 0.
    pub stamp: Duration,
    /// The `frame_id`.
    pub frame: &'a str,
}

/// A raw scan, as its driver published it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LaserScan<'a> {
    /// The bearing of the first beam, in the lidar's own frame.
    pub first_rad: f32,
    /// The angle between beams.
    pub step_rad: f32,
    /// The lidar's minimum and maximum range.
    pub reach: RangeLimits,
    /// The raw range of each beam.
    pub metres: &'a [f32],
}

/// The pose of a child frame in its parent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform<'a> {
    /// The stamp and the parent frame.
    pub header: Header<'a>,
    /// The child frame.
    pub child: &'a str,
    pub(crate) isometry: Isometry3<f64>,
}

/// A `nav_msgs/Odometry`, or a transform used as one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Odometry<'a> {
    /// The stamp and the odometry frame.
    pub header: Header<'a>,
    /// The child frame, whose pose it gives.
    pub tracked: &'a str,
    pub(crate) pose: Isometry3<f64>,
    /// The reported linear and angular velocity, which should be in the child frame.
    pub(crate) twist: Option<[Vector3<f64>; 2]>,
}

impl<'a> From<Transform<'a>> for Odometry<'a> {
    fn from(Transform { header, child, isometry }: Transform<'a>) -> Self {
        Self { header, tracked: child, pose: isometry, twist: None }
    }
}

/// A message of one of the [`Kind`]s.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the variants are those of `Kind`, and the fields those of ROS")]
pub enum Message<'a> {
    Scan {
        header: Header<'a>,
        step_s: f32,
        scan: LaserScan<'a>,
    },
    Echo {
        header: Header<'a>,
        is_infrared: bool,
        cone_rad: f32,
        reach: RangeLimits,
        metres: f32,
    },
    Odometry(Odometry<'a>),
    Imu {
        header: Header<'a>,
        angular_velocity: [f64; 3],
    },
    Command(Twist),
    /// A command that also asks for sideways motion, which this twist lacks.
    SidewaysCommand(Twist),
    Transforms(Vec<Transform<'a>>),
    /// A goal, or a route of them.
    Goals {
        frame: &'a str,
        poses: Vec<Pose>,
    },
    InitialPose(Pose),
    Clock(Duration),
}

impl<'a> Message<'a> {
    /// The header of a range, a gyro or odometry, or that of the first transform.
    pub fn header(&self) -> Option<Header<'a>> {
        match self {
            Self::Scan { header, .. } | Self::Echo { header, .. } | Self::Imu { header, .. } => {
                Some(*header)
            }
            Self::Odometry(odometry) => Some(odometry.header),
            Self::Transforms(transforms) => Some(transforms.first()?.header),
            Self::Command(_)
            | Self::SidewaysCommand(_)
            | Self::Goals { .. }
            | Self::InitialPose(_)
            | Self::Clock(_) => None,
        }
    }
}

/// Checks that `numbers` are finite, and small enough to be coordinates or speeds.
pub fn plausible<const N: usize>(numbers: [f64; N]) -> Result<[f64; N], &'static str> {
    if numbers.iter().all(|number| number.abs() <= MAX_MAGNITUDE) {
        Ok(numbers)
    } else {
        Err("a position, an angle or a speed is not a number within ±1e7")
    }
}
