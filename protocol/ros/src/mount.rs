//! Where a sensor sits on the robot.

use nalgebra::{Isometry3, Matrix3x2, Vector2, Vector3};
use sidestep_types::{Point, Pose, wrap_angle};

/// Two mounts that differ by no more than this are the same.
const SAME_M: f32 = 0.005;
const SAME_RAD: f32 = 0.01;

/// A sensor's frame, in that of the robot's body.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mount {
    /// Where it is and which way it faces, as seen from above.
    pub pose: Pose,
    /// Whether its z axis points down, which mirrors its scans.
    pub is_upside_down: bool,
    /// Whether it can change only by a new static transform.
    pub is_static: bool,
    /// How far it is above the floor.
    pub(crate) height_m: f32,
    /// Its x and y axes.
    axes: Matrix3x2<f32>,
}

impl Mount {
    /// The one at `isometry`, on a body whose own frame is `raised_m` above the floor.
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

    /// One that is level, as a robot file or a text log describes it.
    pub fn level(pose: Pose, is_upside_down: bool) -> Self {
        let (Point { x, y }, mirror) = (Point::toward(pose.yaw), mirror(is_upside_down));
        let axes = Matrix3x2::new(x, -y * mirror, y, x * mirror, 0.0, 0.0);
        Self { pose, is_upside_down, is_static: true, height_m: 0.0, axes }
    }

    /// The unit vector along the beam at this bearing of the sensor's own.
    pub(crate) fn beam(&self, bearing_rad: f32) -> Vector3<f32> {
        let Point { x, y } = Point::toward(bearing_rad);
        self.axes * Vector2::new(x, y)
    }

    /// The sine of the steepest of its beams.
    pub(crate) fn tilt_sine(&self) -> f32 {
        self.axes.row(2).norm()
    }

    /// Whether it is at `place`, as seen from above.
    pub(crate) fn is_at(&self, place: Point) -> bool {
        (self.pose.position() - place).norm() <= SAME_M
    }

    /// Whether it is at `pose`, and faces the same way.
    pub fn is_near(&self, pose: Pose) -> bool {
        self.is_at(pose.position()) && wrap_angle(self.pose.yaw - pose.yaw).abs() <= SAME_RAD
    }

    /// Whether the two differ by no more than a calibration would.
    pub fn is_like(&self, other: &Self) -> bool {
        self.is_at(other.pose.position()) && (self.axes - other.axes).amax() <= SAME_RAD
    }
}

/// What a sensor's bearings are multiplied by, as seen from above.
pub(crate) fn mirror(is_upside_down: bool) -> f32 {
    if is_upside_down { -1.0 } else { 1.0 }
}
