//! The body's pose and velocity, from the odometry of any frame on the robot.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use nalgebra::{Isometry3, UnitQuaternion, Vector3};
use sidestep_types::{Pose, Twist};

use crate::{Odometry, TfTree, VelocityFilter};

/// The interval over which poses are differenced. Stamps are accurate enough for it.
const BASELINE_S: f64 = 0.1;

/// Tracks one odometry topic.
pub struct Odometer {
    /// The rotation that makes the odometry frame's z axis point up.
    upright: Option<UnitQuaternion<f64>>,
    velocity: VelocityFilter,
}

impl Default for Odometer {
    fn default() -> Self {
        Self { upright: None, velocity: VelocityFilter::new(BASELINE_S) }
    }
}

impl Odometer {
    /// The pose and the velocity of the frame `body` at `time_s`. If tf does not connect it to the
    /// child frame, the two are assumed to coincide.
    pub fn follow(
        &mut self,
        time_s: f64,
        odometry: &Odometry,
        frames: &TfTree,
        body: &str,
    ) -> (Pose, Twist) {
        let mount = frames.lookup(odometry.tracked, body, odometry.header.stamp);
        let mount = mount.map_or_else(Isometry3::identity, |(mount, _)| mount);
        let pose = odometry.pose * mount.inverse();
        let pose = *self.upright.get_or_insert_with(|| upright(pose.rotation)) * pose;
        let ahead = pose.rotation * Vector3::x();
        let (x, y, yaw) = (pose.translation.x, pose.translation.y, ahead.y.atan2(ahead.x));
        let stated = odometry.twist.map(|[linear, angular]| {
            let angular = mount.rotation * angular;
            let linear = mount.rotation * linear - angular.cross(&mount.translation.vector);
            [linear.x, linear.y, angular.z]
        });
        let twist = self.velocity.update(time_s, [x, y, yaw], stated);
        (Pose::new(x as f32, y as f32, yaw as f32), twist)
    }
}

/// No wheeled robot tilts by 45°, so such a tilt means that the odometry frame's z axis is not up,
/// as with a camera's optical frame or north-east-down.
fn upright(body: UnitQuaternion<f64>) -> UnitQuaternion<f64> {
    let up = body * Vector3::z();
    if up.z >= FRAC_1_SQRT_2 {
        UnitQuaternion::identity()
    } else if up.z <= -FRAC_1_SQRT_2 {
        UnitQuaternion::from_axis_angle(&Vector3::x_axis(), PI)
    } else {
        UnitQuaternion::rotation_between(&up, &Vector3::z()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::Header;
    use crate::tf::tests::{random_isometry, tree};

    #[test]
    fn the_body_moves_alike_whichever_frame_is_tracked_and_whichever_way_is_up() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for trial in 0..200 {
            let (mount, v, w) = (
                random_isometry(&mut random),
                random.random_range(-1.0..1.0),
                random.random_range(-2.0..2.0),
            );
            let frames = tree(&[("base_link", "camera", mount)]);
            let down = Isometry3::rotation(Vector3::x() * PI * f64::from(trial % 2));
            let (mut odometer, truth) = (Odometer::default(), Twist::new(v as f32, w as f32));
            for step in 0..10 {
                let time_s = 0.05 * f64::from(step);
                let Pose { x, y, yaw } = truth.arc(time_s as f32);
                let body = Isometry3::new(
                    [x, y, 0.0].map(f64::from).into(),
                    Vector3::z() * f64::from(yaw),
                );
                let angular = Vector3::z() * w;
                let linear = Vector3::x() * v + angular.cross(&mount.translation.vector);
                let odometry = Odometry {
                    header: Header { stamp: Duration::ZERO, frame: "odom" },
                    tracked: "camera",
                    pose: down * body * mount,
                    twist: Some([linear, angular].map(|it| mount.rotation.inverse() * it)),
                };
                let (pose, twist) = odometer.follow(time_s, &odometry, &frames, "base_link");
                let errors =
                    [pose.x - x, pose.y - y, pose.yaw - yaw, twist.v - truth.v, twist.w - truth.w];
                assert!(errors.iter().all(|error| error.abs() < 1e-4), "{trial}: {errors:?}");
            }
        }
    }
}
