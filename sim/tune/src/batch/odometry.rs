//! Dead reckoning, with the controller's arithmetic. `odometry.cuh` is its twin.

use sidestep_steer::{GyroBias, StepSum};
use sidestep_types::{Frame, Pose, Robot, Twist};
use sidestep_world::{Odometer, Plant};

pub(crate) struct Odometry {
    frame: Frame,
    steps: StepSum,
    bias: GyroBias,
}

impl Odometry {
    pub fn new(start: Pose) -> Self {
        Self { frame: start.frame(), steps: StepSum::default(), bias: GyroBias::default() }
    }

    /// Reads the encoders and the gyro, and returns the estimated pose and velocity.
    pub fn update(&mut self, plant: &mut Plant, robot: &Robot) -> (Pose, Twist) {
        let Odometer { travelled_m, speeds, gyro_rate } = plant.read(robot.tick_s());
        let [mut travel, mut twist] =
            [travelled_m, speeds].map(|it| it.to_twist(robot.base.track_m));
        if let Some(rate) = gyro_rate {
            twist.w = self.bias.correct(rate, travel == Twist::ZERO);
            travel.w = twist.w * robot.tick_s();
        }
        let step = travel.arc(1.0).frame();
        let origin = self.steps.add(self.frame.origin, step.origin.rotated(self.frame.heading));
        let heading = step.heading.rotated(self.frame.heading);
        let heading = heading * (0.5 * (3.0 - heading.dot(heading)));
        self.frame = Frame { origin, heading };
        (Pose::new(origin.x, origin.y, heading.bearing()), twist)
    }
}
