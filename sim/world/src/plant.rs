//! The true motion of a differential-drive base, and its wheel encoders. `plant.cuh` is its twin.

use sidestep_protocol::{Base, Pose, Twist, Wheels};
use sidestep_steer::{StepSum, body};

/// One step of the physics.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// Where it ended.
    pub pose: Pose,
    /// The velocity at its end.
    pub twist: Twist,
    pub(crate) mean: Twist,
    pub(crate) seconds: f32,
}

/// A base that follows its commands after a delay, within its limits of acceleration.
pub struct Plant {
    base: Base,
    /// The share of its stated braking that it really has.
    brakes: f32,
    /// What odometry multiplies the true distance and turn by.
    odometry_gain: Twist,
    /// The true pose.
    pub pose: Pose,
    steps: StepSum,
    /// The true velocity.
    pub twist: Twist,
    /// The newest first.
    commands: [Twist; Base::MAX_DELAY_TICKS + 1],
    /// The distance and turn since the encoders were last read.
    travel: Twist,
}

impl Plant {
    /// A base at rest at `pose`.
    pub fn new(base: Base, pose: Pose, brakes: f32, odometry_gain: Twist) -> Self {
        let (steps, twist, commands, travel) = Default::default();
        Self { base, brakes, odometry_gain, pose, steps, twist, commands, travel }
    }

    /// Takes one tick's wheel speeds.
    pub fn command(&mut self, wheels: Wheels) {
        self.commands.rotate_right(1);
        self.commands[0] = wheels.to_twist(self.base.track_m);
    }

    /// Moves on.
    pub fn advance(&mut self, seconds: f32) -> Step {
        let command = self.commands[usize::from(self.base.delay_ticks)];
        let base = body::with_brakes(self.base, self.brakes, self.twist, command);
        let mean;
        (self.twist, mean) = body::follow(&base, self.twist, command, seconds);
        self.pose = self.steps.then(self.pose, mean.arc(seconds));
        self.travel =
            Twist::new(self.travel.v + mean.v * seconds, self.travel.w + mean.w * seconds);
        Step { pose: self.pose, twist: self.twist, mean, seconds }
    }

    /// How far the encoders say that each wheel has rolled since the last call, and how fast.
    pub fn read_encoders(&mut self) -> [Wheels; 2] {
        let gain = self.odometry_gain;
        [std::mem::take(&mut self.travel), self.twist].map(|exact| {
            Wheels::from_twist(Twist::new(exact.v * gain.v, exact.w * gain.w), self.base.track_m)
        })
    }
}
