//! Where a sensor sits on the robot.

use nalgebra::{Isometry3, Matrix3x2, Vector2, Vector3};
use sidestep_types::{Point, Pose, wrap_angle};

/// The tolerances within which two mounts are equal.
const TOLERANCE_M: f32 = 0.005;
const TOLERANCE_RAD: f32 = 0.01;

/// A sensor's pose in the robot's base frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mount {
    /// Its position and heading, projected onto the floor.
    pub pose: Pose,
    /// Whether its z axis points down, which mirrors its scans.
    pub is_upside_down: bool,
    /// Whether it can change only by a new static transform.
    pub is_static: bool,
    /// Its height above the floor.
    pub(crate) height_m: f32,
    /// Its x and y axes.
    axes: Matrix3x2<f32>,
}

impl Mount {
    /// The mount at `isometry`, on a base frame that is `raised_m` above the floor.
    pub(crate) fn new(isometry: Isometry3<f64>, raised_m: f64, is_static: bool) -> Self {
        let Isometry3 { rotation, translation } = isometry;
        let rotation = rotation.to_rotation_matrix().into_inner().cast::<f32>();
        let yaw = Point::new(rotation.m11, rotation.m21).bearing();
        Self {
            pose: Pose::new(translation.x as f32, translation.y as f32, yaw),
            is_upside_down: rotation.m33 < 0.0,
            is_static,
            height_m: (translation.z + raised_m) as f32,
            axes: rotation.fixed_columns::<2>(0).into(),
        }
    }

    /// A level mount, as a robot file or a text log describes it.
    pub fn level(pose: Pose, is_upside_down: bool) -> Self {
        let (Point { x, y }, mirror) = (Point::toward(pose.yaw), mirror(is_upside_down));
        let axes = Matrix3x2::new(x, -y * mirror, y, x * mirror, 0.0, 0.0);
        Self { pose, is_upside_down, is_static: true, height_m: 0.0, axes }
    }

    /// The unit vector along the beam at this bearing in the sensor's frame.
    pub(crate) fn beam(&self, bearing_rad: f32) -> Vector3<f32> {
        let Point { x, y } = Point::toward(bearing_rad);
        self.axes * Vector2::new(x, y)
    }

    /// The sine of the elevation of its steepest beam.
    pub(crate) fn tilt_sine(&self) -> f32 {
        self.axes.row(2).norm()
    }

    /// Whether its position on the floor is `place`.
    pub(crate) fn is_at(&self, place: Point) -> bool {
        (self.pose.position() - place).norm() <= TOLERANCE_M
    }

    /// Whether its position and heading match `pose`.
    pub fn is_near(&self, pose: Pose) -> bool {
        self.is_at(pose.position()) && wrap_angle(self.pose.yaw - pose.yaw).abs() <= TOLERANCE_RAD
    }

    /// Whether the two mounts match within a calibration error.
    pub fn is_close_to(&self, other: &Self) -> bool {
        self.is_at(other.pose.position()) && (self.axes - other.axes).amax() <= TOLERANCE_RAD
    }
}

/// The sign that turns a sensor's bearings into bearings seen from above.
pub(crate) fn mirror(is_upside_down: bool) -> f32 {
    if is_upside_down { -1.0 } else { 1.0 }
}
