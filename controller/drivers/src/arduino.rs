//! The serial protocol of `ros_arduino_bridge`, a firmware that runs two wheels' speed loops.
//!
//! Open the port at [`BAUD`]. Once a tick, send [`ArduinoBridge::speed_command`] and then
//! [`READ_COUNTS`], and pass in each byte received. The board keeps driving for [`AUTO_STOP_MS`]
//! without a command, so send a speed of zero before closing. Times wrap.

use core::fmt::Write;

use sidestep_types::{Drivetrain, Side, Wheels};

use crate::encoders::{rolled_m, speeds};

/// The rate of its serial port.
pub const BAUD: u32 = 57_600;
/// How often its speed loops run. Speeds are in whole encoder counts a loop.
pub const LOOPS_A_SECOND: u32 = 30;
/// How long it keeps driving after the last speed command.
pub const AUTO_STOP_MS: u32 = 2000;
/// The request for both encoders' counts.
pub const READ_COUNTS: &[u8] = b"e\r";

const MAX_COMMAND: usize = "m -32768 -32768\r".len();
const MAX_REPLY: usize = "-2147483648 -2147483648\r".len();

/// The maximum plausible wheel speed, even downhill, as a multiple of its speed at full duty.
const MAX_OVERSPEED: f32 = 2.0;
/// The maximum difference in latency between consecutive replies.
const MAX_JITTER_MS: u32 = 50;
/// A longer silence may be a reboot, whose reset of the counts would look like slow travel.
const MAX_SILENCE_MS: u32 = 500;
/// Replies closer together than this, half the shortest tick, were delayed and came in a burst.
const MIN_INTERVAL_MS: u32 = 5;

/// One board with two motors and their encoders.
pub struct ArduinoBridge {
    drivetrain: Drivetrain,
    /// The rounding error carried over at each connector, in counts per loop.
    remainders: [f32; 2],
    line: heapless::Vec<u8, MAX_REPLY>,
    line_is_too_long: bool,
    /// The last counts, and when they came.
    baseline: Option<([i32; 2], u32)>,
    speeds: Wheels,
}

impl ArduinoBridge {
    /// A board that is wired as `drivetrain` says. It has gains of its own.
    pub fn new(drivetrain: &Drivetrain) -> Self {
        Self {
            drivetrain: *drivetrain,
            remainders: [0.0; 2],
            line: heapless::Vec::new(),
            line_is_too_long: false,
            baseline: None,
            speeds: Wheels::ZERO,
        }
    }

    /// The command line for the `wanted` speeds. A non-finite speed counts as 0.
    ///
    /// The rounding error is carried into the next call, so slow speeds are right on average.
    pub fn speed_command(&mut self, wanted: Wheels) -> heapless::String<MAX_COMMAND> {
        let wanted = self.drivetrain.motors.to_connectors(wanted);
        let [left, right] = Side::BOTH.map(|side| self.counts_per_loop(side, wanted.on(side)));
        let mut command = heapless::String::new();
        write!(command, "m {left} {right}\r").expect("any two 16-bit numbers fit");
        command
    }

    /// The board parses with `atoi`, which has 16 bits on an AVR. More would wrap, and reverse.
    fn counts_per_loop(&mut self, connector: Side, speed: f32) -> i16 {
        let remainder = core::mem::take(&mut self.remainders[connector as usize]);
        if speed == 0.0 || !speed.is_finite() {
            return 0;
        }
        let exact = speed * self.drivetrain.counts_a_metre / LOOPS_A_SECOND as f32 + remainder;
        let rounded = (exact + 0.5_f32.copysign(speed)) as i16;
        let remainder = exact - f32::from(rounded);
        // A remainder of a whole count means that the speed saturated, so it is not carried over.
        if remainder.abs() < 1.0 {
            self.remainders[connector as usize] = remainder;
        }
        rounded
    }

    /// Takes a byte that arrived at about `now_ms`. If it ends a line of counts, returns the metres
    /// that each wheel has rolled since the last such line, and its speed.
    ///
    /// Counts only set a new baseline if they are the first, follow a long silence, or have jumped
    /// further than a wheel can roll.
    pub fn handle_byte(&mut self, byte: u8, now_ms: u32) -> Option<(Wheels, Wheels)> {
        if byte != b'\n' {
            self.line_is_too_long |= self.line.push(byte).is_err();
            return None;
        }
        let line = core::mem::take(&mut self.line);
        if core::mem::take(&mut self.line_is_too_long) {
            return None;
        }
        self.handle_counts(parse_counts(&line)?, now_ms)
    }

    fn handle_counts(&mut self, counts: [i32; 2], now_ms: u32) -> Option<(Wheels, Wheels)> {
        let (before, then_ms) = self.baseline.replace((counts, now_ms))?;
        let elapsed_ms = now_ms.wrapping_sub(then_ms);
        if elapsed_ms > MAX_SILENCE_MS {
            return None;
        }
        let seconds = |ms: u32| ms as f32 / 1000.0;
        let rolled_m =
            rolled_m(&self.drivetrain, [0, 1].map(|at| counts[at].wrapping_sub(before[at])));
        let reach_m =
            MAX_OVERSPEED * self.drivetrain.full_speed * seconds(elapsed_ms + MAX_JITTER_MS);
        if rolled_m.left.abs().max(rolled_m.right.abs()) > reach_m {
            return None;
        }
        if elapsed_ms >= MIN_INTERVAL_MS {
            self.speeds = speeds(rolled_m, seconds(elapsed_ms));
        }
        Some((rolled_m, self.speeds))
    }
}

fn parse_counts(line: &[u8]) -> Option<[i32; 2]> {
    let (left, right) = str::from_utf8(line).ok()?.strip_suffix('\r')?.split_once(' ')?;
    Some([left.parse().ok()?, right.parse().ok()?])
}
