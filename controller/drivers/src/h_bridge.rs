//! One channel of an H-bridge that has two direction pins and a PWM pin.
//!
//! Call [`HBridge::drive`] whenever the duty changes. It follows the TB6612FNG's truth table, and
//! assumes that STBY is high. An L298N with the PWM on its enable pin drives alike, but coasts
//! where the TB6612FNG brakes.

use core::convert::Infallible;

use embedded_hal::digital::OutputPin;
use embedded_hal::pwm::SetDutyCycle;

/// One motor. Its pins must be infallible, so that it can always be stopped.
pub struct HBridge<P: SetDutyCycle, O: OutputPin> {
    pwm: P,
    in1: O,
    in2: O,
}

impl<P: SetDutyCycle<Error = Infallible>, O: OutputPin<Error = Infallible>> HBridge<P, O> {
    /// Takes the pins, and brakes.
    pub fn new(pwm: P, in1: O, in2: O) -> Self {
        let mut bridge = Self { pwm, in1, in2 };
        bridge.drive(0.0);
        bridge
    }

    /// Drives at `duty`, from -1 to 1. With 0 or NaN it shorts the motor, which brakes it.
    pub fn drive(&mut self, duty: f32) {
        let duty = if duty.is_nan() { 0.0 } else { duty };
        let (in1, in2) = (duty >= 0.0, duty <= 0.0);
        // Both pins high is the brake. Raising first makes a reversal pass through it, so that
        // the new duty never drives the old way.
        if in1 {
            let Ok(()) = self.in1.set_high();
        }
        if in2 {
            let Ok(()) = self.in2.set_high();
        }
        let on_time = duty.abs().min(1.0) * f32::from(self.pwm.max_duty_cycle());
        let Ok(()) = self.pwm.set_duty_cycle(on_time as u16);
        let Ok(()) = self.in1.set_state(in1.into());
        let Ok(()) = self.in2.set_state(in2.into());
    }
}
