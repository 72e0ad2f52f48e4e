//! The true motion of a differential-drive base, its encoders and its gyro. `plant.cuh` is its twin.

use sidestep_protocol::{Base, Point, Pose, Robot, Twist, Wheels};
use sidestep_steer::{StepSum, body};

use crate::Realism;

/// A lagging command that is this near to the real one has caught up.
pub(crate) const CAUGHT_UP: f32 = 1e-3;

/// One step of the physics.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// Where it ended.
    pub pose: Pose,
    /// The velocity at its end.
    pub twist: Twist,
    /// No part of a body moved further than the first of these, plus the second times its radius.
    pub(crate) moved: Twist,
    pub(crate) seconds: f32,
}

/// How one base departs from what its wheels do. See [`MotionBounds`](sidestep_protocol::MotionBounds).
#[derive(Clone, Copy, Debug)]
pub struct Slip {
    /// How far ahead of its origin it pivots.
    pub pivot_m: f32,
    /// Its true turn over its wheels'.
    pub turn_gain: f32,
    /// The time constant with which it follows a command.
    pub lag_s: f32,
}

/// A base that follows its commands after a delay, within its limits of acceleration.
pub struct Plant {
    base: Base,
    /// The share of its stated braking that it really has.
    brakes: f32,
    /// What odometry multiplies the wheels' distance and turn by.
    odometry_gain: Twist,
    /// How it slips, which its encoders do not show.
    pub slip: Slip,
    gyro: Option<Realism>,
    /// The true pose.
    pub pose: Pose,
    steps: StepSum,
    /// The velocity of its wheels.
    rolling: Twist,
    /// The newest first.
    commands: [Twist; Base::MAX_DELAY_TICKS + 1],
    lagging: Twist,
    /// The wheels' distance and turn since the encoders were last read, and how often they have been.
    travel: Twist,
    readings: u32,
}

/// What a base measures of its own motion.
#[derive(Clone, Copy, Debug)]
pub struct Odometer {
    /// How far each wheel has rolled since the last reading.
    pub travelled_m: Wheels,
    /// How fast each rolls.
    pub speeds: Wheels,
    /// The gyro's mean rate since the last reading, if there is a gyro.
    pub gyro_rate: Option<f32>,
}

impl Plant {
    /// The base of `robot`, at rest at `pose`.
    pub fn new(
        robot: &Robot,
        pose: Pose,
        brakes: f32,
        odometry_gain: Twist,
        realism: Realism,
    ) -> Self {
        let (steps, rolling, commands, lagging, travel, readings) = Default::default();
        let (base, slip, gyro) =
            (robot.base, realism.slip(robot.motion), robot.has_gyro.then_some(realism));
        Self {
            base,
            brakes,
            odometry_gain,
            slip,
            gyro,
            pose,
            steps,
            rolling,
            commands,
            lagging,
            travel,
            readings,
        }
    }

    /// The true velocity, but for any slide.
    pub fn twist(&self) -> Twist {
        Twist::new(self.rolling.v, self.rolling.w * self.slip.turn_gain)
    }

    /// Takes one tick's wheel speeds.
    pub fn command(&mut self, wheels: Wheels) {
        self.commands.rotate_right(1);
        self.commands[0] = wheels.to_twist(self.base.track_m);
    }

    /// Moves on.
    pub fn advance(&mut self, seconds: f32) -> Step {
        let (command, Slip { pivot_m, turn_gain, lag_s }) =
            (self.commands[usize::from(self.base.delay_ticks)], self.slip);
        let lag = |old: f32, new: f32| {
            let behind = (old - new) * (lag_s / (lag_s + seconds));
            if behind.abs() < CAUGHT_UP { new } else { new + behind }
        };
        self.lagging = Twist::new(lag(self.lagging.v, command.v), lag(self.lagging.w, command.w));
        let base = body::with_brakes(self.base, self.brakes, self.rolling, self.lagging);
        let mean;
        (self.rolling, mean) = body::follow(&base, self.rolling, self.lagging, seconds);
        self.travel =
            Twist::new(self.travel.v + mean.v * seconds, self.travel.w + mean.w * seconds);

        let arc = Twist::new(mean.v, mean.w * turn_gain).arc(seconds);
        let Point { x, y } =
            arc.position() + (Point::new(1.0, 0.0) - Point::toward(arc.yaw)) * pivot_m;
        self.pose = self.steps.then(self.pose, Pose::new(x, y, arc.yaw));
        let moved = Twist::new(mean.v.abs() * seconds + (arc.yaw * pivot_m).abs(), arc.yaw.abs());
        Step { pose: self.pose, twist: self.twist(), moved, seconds }
    }

    /// Stops it dead at `pose`, against something that it has bumped. Returns `step` as it then is.
    pub fn block(&mut self, pose: Pose, step: Step) -> Step {
        (self.pose, self.rolling) = (pose, Twist::ZERO);
        Step { pose, twist: Twist::ZERO, ..step }
    }

    /// Puts it back at `pose`, as if its wheels had spun in vain. Returns `step` as it then is.
    pub fn spin(&mut self, pose: Pose, step: Step) -> Step {
        (self.pose, self.slip.turn_gain) = (pose, 0.0);
        Step { pose, twist: Twist::ZERO, ..step }
    }

    /// Reads the encoders and the gyro, `seconds` after the last call.
    pub fn read(&mut self, seconds: f32) -> Odometer {
        let (gain, travel) = (self.odometry_gain, std::mem::take(&mut self.travel));
        let [travelled_m, speeds] = [travel, self.rolling].map(|exact| {
            Wheels::from_twist(Twist::new(exact.v * gain.v, exact.w * gain.w), self.base.track_m)
        });
        self.readings += 1;
        let rate = travel.w * self.slip.turn_gain / seconds;
        Odometer {
            travelled_m,
            speeds,
            gyro_rate: self.gyro.map(|it| rate + it.gyro_error(self.readings)),
        }
    }
}
