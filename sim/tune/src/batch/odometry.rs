//! Dead reckoning, with the controller's arithmetic. `odometry.cuh` is its twin.

use sidestep_steer::StepSum;
use sidestep_types::{Frame, Pose, Twist};
use sidestep_world::Plant;

pub(crate) struct Odometry {
    frame: Frame,
    steps: StepSum,
}

impl Odometry {
    pub fn new(start: Pose) -> Self {
        Self { frame: start.frame(), steps: StepSum::default() }
    }

    /// Reads the encoders, and returns the estimated pose and velocity.
    pub fn update(&mut self, plant: &mut Plant, track_m: f32) -> (Pose, Twist) {
        let [travel, twist] = plant.read_encoders().map(|wheels| wheels.to_twist(track_m));
        let step = travel.arc(1.0).frame();
        let origin = self.steps.add(self.frame.origin, step.origin.rotated(self.frame.heading));
        let heading = step.heading.rotated(self.frame.heading);
        let heading = heading * (0.5 * (3.0 - heading.dot(heading)));
        self.frame = Frame { origin, heading };
        (Pose::new(origin.x, origin.y, heading.bearing()), twist)
    }
}
