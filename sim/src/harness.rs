//! The wiring between a controller's connectors and the wheels, and its faults.

use sidestep_protocol::{Robot, Wheels, Wiring};

use crate::Fault;

/// How the motors and encoders are connected, and which of them do nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Harness {
    pub motors: Wiring,
    pub encoders: Wiring,
    stalled: [bool; 2],
    unplugged: [bool; 2],
}

impl Harness {
    /// The wiring that `robot` describes.
    pub fn of(robot: &Robot) -> Self {
        let wiring = robot.drivetrain.map(|drivetrain| (drivetrain.motors, drivetrain.encoders));
        let (motors, encoders) = wiring.unwrap_or_default();
        Self { motors, encoders, ..Self::default() }
    }

    pub fn with(mut self, fault: Option<Fault>) -> Self {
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

    /// What the wheels are driven at, given the speeds at the motors' connectors.
    pub fn drive(&self, connectors: Wheels) -> Wheels {
        without(self.motors.to_wheels(connectors), self.stalled)
    }

    /// What arrives at the encoders' connectors.
    pub fn report(&self, wheels: Wheels) -> Wheels {
        self.encoders.to_connectors(without(wheels, self.unplugged))
    }
}

fn without(wheels: Wheels, dead: [bool; 2]) -> Wheels {
    Wheels::from_fn(|side| if dead[side as usize] { 0.0 } else { wheels.on(side) })
}
