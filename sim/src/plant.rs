//! The true body, with its motors and the wheel encoders that report on it.

use std::collections::VecDeque;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use sidestep_protocol::{Base, Pose, Robot, Twist, Wheels, Wiring};
use sidestep_steer::{StepSum, body};

use crate::{Conditions, Fault};

/// How the motors and encoders are connected, and which of them do nothing.
#[derive(Clone, Copy, Default)]
struct Harness {
    motors: Wiring,
    encoders: Wiring,
    stalled: [bool; 2],
    unplugged: [bool; 2],
}

impl Harness {
    fn with(mut self, fault: Option<Fault>) -> Self {
        match fault {
            Some(Fault::StalledWheel(side)) => self.stalled[side as usize] = true,
            Some(Fault::UnpluggedEncoder(side)) => self.unplugged[side as usize] = true,
            Some(Fault::ReversedEncoder(side)) => self.encoders.reversed[side as usize] ^= true,
            Some(Fault::ReversedMotor(side)) => self.motors.reversed[side as usize] ^= true,
            Some(Fault::SwappedEncoders) => self.encoders.swapped ^= true,
            Some(Fault::SwappedMotors) => self.motors.swapped ^= true,
            _ => {}
        }
        self
    }
}

/// The wiring of the motors and of the encoders, by a robot's description.
pub(crate) fn wiring(robot: &Robot) -> (Wiring, Wiring) {
    robot.drivetrain.map(|drivetrain| (drivetrain.motors, drivetrain.encoders)).unwrap_or_default()
}

fn without(wheels: Wheels, dead: [bool; 2]) -> Wheels {
    Wheels::from_fn(|side| if dead[side as usize] { 0.0 } else { wheels.on(side) })
}

pub(crate) struct Plant {
    base: Base,
    brakes: f32,
    harness: Harness,
    pub pose: Pose,
    steps: StepSum,
    pub twist: Twist,
    /// The command that the motors follow, then those that they have not acted on yet.
    commands: VecDeque<Twist>,
    /// What odometry multiplies the true distance and turn by.
    misjudged: Twist,
    /// The distance and turn since the encoders were last read.
    travel: Twist,
}

impl Plant {
    pub fn new(robot: &Robot, start: Pose, conditions: &Conditions, mut rng: ChaCha8Rng) -> Self {
        let mut scale =
            || if rng.random() { 1.0 + conditions.drift } else { 1.0 - conditions.drift };
        let (motors, encoders) = wiring(robot);
        Self {
            base: robot.base,
            brakes: conditions.brakes,
            harness: Harness { motors, encoders, ..Harness::default() },
            pose: start,
            steps: StepSum::default(),
            twist: Twist::ZERO,
            commands: vec![Twist::ZERO; usize::from(robot.base.delay_ticks) + 1].into(),
            misjudged: Twist::new(scale(), scale()),
            travel: Twist::ZERO,
        }
    }

    /// Takes one tick's speeds, as they are at the motors' connectors.
    pub fn command(&mut self, connectors: Wheels, fault: Option<Fault>) {
        let harness = self.harness.with(fault);
        let wheels = without(harness.motors.to_wheels(connectors), harness.stalled);
        self.commands.pop_front();
        self.commands.push_back(wheels.to_twist(self.base.track_m));
    }

    pub fn advance(&mut self, seconds: f32) {
        let command = self.commands[0];
        let base = body::with_brakes(self.base, self.brakes, self.twist, command);
        let mean;
        (self.twist, mean) = body::follow(&base, self.twist, command, seconds);
        self.pose = self.steps.then(self.pose, mean.arc(seconds));
        self.travel =
            Twist::new(self.travel.v + mean.v * seconds, self.travel.w + mean.w * seconds);
    }

    /// The distance since the last call, and the speed, at the encoders' connectors.
    pub fn read_encoders(&mut self, fault: Option<Fault>) -> [Wheels; 2] {
        let harness = self.harness.with(fault);
        [std::mem::take(&mut self.travel), self.twist].map(|exact| {
            let judged = Twist::new(exact.v * self.misjudged.v, exact.w * self.misjudged.w);
            let wheels = Wheels::from_twist(judged, self.base.track_m);
            harness.encoders.to_connectors(without(wheels, harness.unplugged))
        })
    }
}
