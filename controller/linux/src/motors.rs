//! Sends the motor board the speeds of a [`Lease`], once for each of its control loops.
//!
//! They are sent from the transport's own thread, so the motors stop even if the control thread
//! hangs. If the whole process dies, a [`Watchdog`] that writes to the board's port stops them.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sidestep_controller::Lease;
use sidestep_drivers::{ArduinoBridge, arduino};
use sidestep_protocol::{Drivetrain, Robot, Wheels};

use crate::Watchdog;
use crate::clock::{Clock, Rate};
use crate::transport::Producer;

const LOOP: Duration = Duration::from_micros(1_000_000 / arduino::LOOPS_A_SECOND as u64);
const STOP: &[u8] = b"m 0 0\r";
/// Five of the board's loops. A heartbeat is sent on each loop.
const WATCHDOG_TIMEOUT: Duration = Duration::from_millis(170);

/// Runs this process as the motor board's watchdog.
pub fn run_watchdog() -> io::Result<()> {
    let stop = |_| io::stdout().write_all(STOP).and_then(|()| io::stdout().flush());
    Watchdog::run(WATCHDOG_TIMEOUT, stop)
}

struct MotorState {
    lease: Lease,
    bridge: ArduinoBridge,
}

impl MotorState {
    fn new(robot: &Robot, drivetrain: &Drivetrain) -> Self {
        Self { lease: Lease::new(robot), bridge: ArduinoBridge::new(drivetrain) }
    }

    /// One loop's commands. A board that is still booting misses them, and gets the next loop's.
    fn commands(&mut self, now_ms: u32) -> Vec<u8> {
        let speeds = self.lease.speeds(now_ms).unwrap_or(Wheels::ZERO);
        [self.bridge.speed_command(speeds).as_bytes(), arduino::READ_COUNTS].concat()
    }
}

/// The lease, shared between the control thread and the writer thread.
#[derive(Clone)]
pub(crate) struct Motors(Arc<Mutex<MotorState>>);

impl Motors {
    pub fn new(robot: &Robot, drivetrain: &Drivetrain) -> Self {
        Self(Arc::new(MotorState::new(robot, drivetrain).into()))
    }

    /// Resets to rest, with another robot.
    pub fn configure(&self, robot: &Robot, drivetrain: &Drivetrain) {
        *self.state() = MotorState::new(robot, drivetrain);
    }

    pub fn renew(&self, wheels: Wheels, now_ms: u32) {
        self.state().lease.renew(wheels, now_ms);
    }

    pub fn producer(&self, clock: Clock) -> impl Producer {
        Driver { motors: self.clone(), clock, rate: Rate::start() }
    }

    /// Poisoning is ignored: after a panic on the other thread, the lease is valid and expires.
    fn state(&self) -> MutexGuard<'_, MotorState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Driver {
    motors: Motors,
    clock: Clock,
    rate: Rate,
}

impl Producer for Driver {
    const OPEN_CLOSE_BYTES: &'static [u8] = STOP;

    fn next(&mut self) -> Vec<u8> {
        self.rate.wait(LOOP);
        // Read the clock under the lock. A time from before a renewal would expire the lease.
        let mut state = self.motors.state();
        state.commands(self.clock.now_ms())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_motors_are_stopped_before_the_first_tick_and_once_a_tick_is_overdue() {
        let robot = sidestep_formats::read_robot("rover".as_ref()).unwrap();
        let mut state = MotorState::new(&robot, &Drivetrain::new(3000.0, 1.0));
        assert_eq!(state.commands(0), b"m 0 0\re\r");
        state.lease.renew(Wheels { left: 0.1, right: -0.2 }, 1000);
        assert_eq!(state.commands(1075), b"m 10 -20\re\r");
        assert_eq!(state.commands(1076), b"m 0 0\re\r");
    }
}
