//! The seam for hardware: what a board gives the control loop, and the loop itself.

use core::borrow::BorrowMut;

use sidestep_protocol::{Refusal, Wheels};

use crate::{Controller, Keep, RuleMemory};

/// A robot's sensors, motors, link and storage. [`Controller::run`] calls these in their order here.
pub trait Board<M = RuleMemory> {
    /// Hands the controller all that has been sensed since the last tick, the wheels first. Returns
    /// the time of this tick.
    fn sense(&mut self, controller: &mut Controller<M>) -> u32;

    /// Gives `take` the bytes that have come from the host, each piece with its time of arrival.
    fn receive(&mut self, take: impl FnMut(&mut Self, &[u8], u32));

    /// Stores an upload, as [`Store::keep`](crate::Store::keep) does. The robot is at rest, so this
    /// may take seconds.
    ///
    /// # Errors
    /// If the board cannot serve that robot, or the storage failed.
    fn keep(&mut self, item: Keep) -> Result<(), Refusal>;

    /// Takes the tick's wheel speeds, which should go into a [`Lease`](crate::Lease) or a
    /// [`Supervisor`](crate::Supervisor).
    fn drive(&mut self, wheels: Wheels, now_ms: u32);

    /// Sends a frame to the host without waiting. One that does not fit whole should be dropped.
    fn send(&mut self, frame: &[u8]);
}

impl<M: BorrowMut<RuleMemory>> Controller<M> {
    /// Runs one control period on `board`. Call it every `tick_ms`, and then ask
    /// [`Self::must_restart`].
    pub fn run(&mut self, board: &mut impl Board<M>) {
        let now_ms = board.sense(self);
        board.receive(|board, bytes, arrival_ms| {
            self.handle_bytes(bytes, arrival_ms, |item| board.keep(item));
        });
        board.drive(self.tick(now_ms), now_ms);
        while let Some(frame) = self.poll_transmit() {
            board.send(&frame);
        }
    }
}
