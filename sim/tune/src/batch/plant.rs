//! The true body, and where its odometry takes it to be. `plant.cuh` is its twin.

use sidestep_steer::body;
use sidestep_types::{Base, Frame, Pose, Twist, Wheels};

pub(crate) struct Plant {
    base: Base,
    brakes: f32,
    misjudged: Twist,
    pub pose: Pose,
    twist: Twist,
    /// The newest first.
    commands: [Twist; Base::MAX_DELAY_TICKS + 1],
    /// The distance and turn since the encoders were last read.
    travel: Twist,
    reckoned: Frame,
}

impl Plant {
    pub fn new(base: Base, start: Pose, brakes: f32, misjudged: Twist) -> Self {
        let (twist, commands, travel) = Default::default();
        Self {
            base,
            brakes,
            misjudged,
            pose: start,
            twist,
            commands,
            travel,
            reckoned: start.frame(),
        }
    }

    /// `twist` as it is once it has been two wheels' speeds, which rounds it.
    fn through_wheels(&self, twist: Twist) -> Twist {
        Wheels::from_twist(twist, self.base.track_m).to_twist(self.base.track_m)
    }

    pub fn command(&mut self, command: Twist) {
        self.commands.rotate_right(1);
        self.commands[0] = self.through_wheels(command);
    }

    /// Moves on, and returns the mean velocity.
    pub fn advance(&mut self, seconds: f32) -> Twist {
        let command = self.commands[usize::from(self.base.delay_ticks)];
        let base = body::with_brakes(self.base, self.brakes, self.twist, command);
        let mean;
        (self.twist, mean) = body::follow(&base, self.twist, command, seconds);
        self.pose = self.pose.then(mean.arc(seconds));
        self.travel =
            Twist::new(self.travel.v + mean.v * seconds, self.travel.w + mean.w * seconds);
        mean
    }

    /// Reads the encoders, and returns the pose and the velocity that a controller would reckon.
    pub fn reckon(&mut self) -> (Pose, Twist) {
        let [travel, twist] = [std::mem::take(&mut self.travel), self.twist].map(|exact| {
            self.through_wheels(Twist::new(exact.v * self.misjudged.v, exact.w * self.misjudged.w))
        });
        let Frame { origin, heading } = self.reckoned.then(travel.arc(1.0).frame());
        let heading = heading * (0.5 * (3.0 - heading.dot(heading)));
        self.reckoned = Frame { origin, heading };
        (Pose::new(origin.x, origin.y, heading.bearing()), twist)
    }
}
