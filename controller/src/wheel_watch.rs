//! Detects a wheel whose encoder does not follow its command. That is a stall, or an encoder or
//! motor that is unplugged, reversed or swapped, and odometry is then worthless.

use sidestep_protocol::{Base, Robot, Side, Twist, Wheels};

/// A wheel is healthy if it reaches this share of its commanded speed, or accelerates towards it at
/// this share of the base's acceleration.
const SHARE: f32 = 0.25;
/// A wheel is at fault only when it has also missed this distance, since a slow one starts late.
const MIN_MISSED_M: f32 = 0.02;
/// The commands that a wheel may be acting on: those delayed, the current one, the previous, and up
/// to four more for its lag.
const WINDOW: usize = Base::MAX_DELAY_TICKS + 6;

#[derive(Clone, Copy, Default)]
struct Wheel {
    /// The speeds that each command gives it at the least and the most turn gain, newest first.
    commanded: [[f32; 2]; WINDOW],
    speed: f32,
    /// The time and distance by which it has fallen short since it last kept up.
    missed_ms: u16,
    missed_m: f32,
}

pub(crate) struct WheelWatch {
    window: usize,
    track_m: f32,
    turn_gains: [f32; 2],
    tick_ms: u16,
    timeout_ms: u16,
    min_gain: f32,
    wheels: [Wheel; 2],
}

impl WheelWatch {
    pub fn new(robot: &Robot) -> Self {
        let (lag_ticks, [min_gain, max_gain]) =
            (robot.motion.lag_s / robot.tick_s(), robot.motion.turn_gain);
        Self {
            window: WINDOW
                .min(usize::from(robot.base.delay_ticks) + 2 + (lag_ticks + 0.5) as usize),
            track_m: robot.base.track_m,
            // Encoders do not see the gain, but the speeds that a base reports may.
            turn_gains: [min_gain.min(1.0), max_gain.max(1.0)],
            tick_ms: robot.tick_ms,
            timeout_ms: robot.wheel_timeout_ms,
            min_gain: SHARE * robot.base.acceleration.v * robot.tick_s(),
            wheels: Default::default(),
        }
    }

    /// Takes the last tick's command and the current speeds. Reports a faulty wheel, once.
    pub fn tick(&mut self, Twist { v, w }: Twist, speeds: Wheels) -> Option<Side> {
        let commanded =
            self.turn_gains.map(|gain| Wheels::from_twist(Twist::new(v, gain * w), self.track_m));
        let faults = Side::BOTH
            .map(|side| self.is_at_fault(side, commanded.map(|it| it.on(side)), speeds.on(side)));
        let side = Side::BOTH.into_iter().find(|&side| faults[side as usize])?;
        self.wheels = Default::default();
        Some(side)
    }

    fn is_at_fault(&mut self, side: Side, commanded: [f32; 2], speed: f32) -> bool {
        let wheel = &mut self.wheels[side as usize];
        let oldest = wheel.commanded[self.window - 1];
        wheel.commanded.rotate_right(1);
        wheel.commanded[0] = commanded;
        // Speeds count as positive in the commanded direction.
        let sign = commanded[0].signum();
        let gain = sign * (speed - core::mem::replace(&mut wheel.speed, speed));
        let least = wheel.commanded[..self.window]
            .as_flattened()
            .iter()
            .map(|commanded| sign * commanded)
            .fold(f32::MAX, f32::min);
        // A reversed encoder seems to gain whenever its wheel is slowed.
        let is_mirror = sign * speed < 0.0 && sign * commanded[0] < sign * oldest[0];
        if least > 0.0 && sign * speed >= SHARE * least {
            (wheel.missed_ms, wheel.missed_m) = (0, 0.0);
        } else if least > 0.0 && (gain < self.min_gain || is_mirror) {
            wheel.missed_ms = wheel.missed_ms.saturating_add(self.tick_ms);
            wheel.missed_m += least * 1e-3 * f32::from(self.tick_ms);
        }
        wheel.missed_ms >= self.timeout_ms && wheel.missed_m >= MIN_MISSED_M
    }
}

#[cfg(test)]
mod tests;
