//! Wheel speed control: feed-forward plus PI.
//!
//! Call [`SpeedLoops::update`] at about 100 Hz, and apply each duty to its motor. Most of the duty
//! is feed-forward, which assumes that speed is roughly proportional to duty. The PI term
//! compensates for friction, load and the battery.

use sidestep_types::{Drivetrain, Side, Wheels};

/// The maximum duty that feedback may add or subtract.
///
/// An unplugged or reversed encoder reports a slow wheel however fast it turns. This limit keeps
/// that wheel from racing until the controller's wheel check stops it.
const MAX_CORRECTION: f32 = 0.3;

/// The speed loops of both wheels.
pub struct SpeedLoops {
    drivetrain: Drivetrain,
    /// The left and the right wheel's integral terms, as duty.
    integrals: [f32; 2],
}

impl SpeedLoops {
    /// Loops with the gains and the wiring of `drivetrain`.
    pub fn new(drivetrain: &Drivetrain) -> Self {
        Self { drivetrain: *drivetrain, integrals: [0.0; 2] }
    }

    /// Gives the duty at each connector, from -1 to 1, `seconds` after the last call.
    ///
    /// A wheel gets none if its wanted speed is exactly 0, or if any of its inputs is not finite.
    pub fn update(&mut self, wanted: Wheels, measured: Wheels, seconds: f32) -> Wheels {
        let duty = |side| self.duty(side, wanted.on(side), measured.on(side), seconds);
        let duties = Wheels::from_fn(duty);
        self.drivetrain.motors.to_connectors(duties)
    }

    fn duty(&mut self, side: Side, wanted: f32, measured: f32, seconds: f32) -> f32 {
        let Drivetrain { full_speed, kp, ki, .. } = self.drivetrain;
        let integral = &mut self.integrals[side as usize];
        let error = wanted - measured;
        let growth = ki * error * seconds;
        if wanted == 0.0 || !growth.is_finite() {
            *integral = 0.0;
            return 0.0;
        }
        let feed_forward = limit(wanted / full_speed, -1.0, 1.0);
        let min = (feed_forward - MAX_CORRECTION).max(-1.0);
        let max = (feed_forward + MAX_CORRECTION).min(1.0);
        let direct = feed_forward + kp * error;
        // Anti-windup: the integral grows only within the headroom that the other terms leave.
        let headroom = (integral.min(min - direct), integral.max(max - direct));
        *integral = limit(*integral + growth, headroom.0, headroom.1);
        limit(direct + *integral, min, max)
    }
}

/// `f32::clamp` can panic with its bounds in the message, which would link float formatting.
fn limit(value: f32, min: f32, max: f32) -> f32 {
    value.max(min).min(max)
}
