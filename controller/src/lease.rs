//! What stops the motors when the control task does not run.

use sidestep_protocol::{Robot, Wheels};

/// Wheel speeds that hold only until the next tick is overdue.
///
/// The control task renews it. Whatever drives the motors reads it, and must be able to interrupt
/// the control task.
#[derive(Clone, Copy, Debug)]
pub struct Lease {
    duration_ms: u32,
    /// The speeds, and when they were granted.
    granted: Option<(Wheels, u32)>,
}

impl Lease {
    /// An expired lease, whose duration is a tick and a half of `robot`.
    pub fn new(robot: &Robot) -> Self {
        Self { duration_ms: u32::from(robot.tick_ms) * 3 / 2, granted: None }
    }

    /// Takes a tick's wheel speeds.
    pub fn renew(&mut self, wheels: Wheels, now_ms: u32) {
        self.granted = Some((wheels, now_ms));
    }

    /// The speeds, unless the lease has expired and the motors must stop.
    pub fn speeds(&mut self, now_ms: u32) -> Option<Wheels> {
        self.granted.take_if(|&mut (_, since_ms)| now_ms.wrapping_sub(since_ms) > self.duration_ms);
        self.granted.map(|(wheels, _)| wheels)
    }
}

#[cfg(test)]
mod tests;
