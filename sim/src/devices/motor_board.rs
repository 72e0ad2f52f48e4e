//! A board that runs `ros_arduino_bridge`, as its serial port shows it.
//!
//! It knows the commands `m`, `e`, `r` and `b`. Its speed loops are perfect, and everything here is
//! as it is at the board's connectors.

use sidestep_drivers::arduino::{AUTO_STOP_MS, BAUD, LOOPS_A_SECOND};
use sidestep_protocol::{State, StopCause, Wheels};

/// The rest of a longer line is dropped.
const MAX_LINE: usize = 64;

pub(super) struct MotorBoard {
    counts_a_metre: f32,
    counts: [f64; 2],
    counts_per_loop: [i16; 2],
    commanded_ms: u64,
    /// Why the motors are off, while they are.
    cause: StopCause,
    loops: u64,
    line: Vec<u8>,
    outgoing: Vec<u8>,
}

impl MotorBoard {
    pub fn new(counts_a_metre: f32) -> Self {
        Self {
            counts_a_metre,
            counts: [0.0; 2],
            counts_per_loop: [0; 2],
            commanded_ms: 0,
            cause: StopCause::Boot,
            loops: 0,
            line: Vec::new(),
            outgoing: Vec::new(),
        }
    }

    pub fn handle_bytes(&mut self, bytes: &[u8], now_ms: u64) {
        for &byte in bytes {
            if byte == b'\r' {
                let line = std::mem::take(&mut self.line);
                let reply = self.obey(&String::from_utf8_lossy(&line), now_ms);
                self.outgoing.extend(reply.bytes().chain(*b"\r\n"));
            } else if self.line.len() < MAX_LINE {
                self.line.push(byte);
            }
        }
    }

    fn obey(&mut self, line: &str, now_ms: u64) -> String {
        let mut words = line.split_ascii_whitespace();
        match words.next() {
            Some("m") => {
                if self.state() == State::Driving {
                    self.cause = StopCause::Ordered;
                }
                self.counts_per_loop =
                    [words.next(), words.next()].map(|word| word.map_or(0, atoi));
                self.commanded_ms = now_ms;
                "OK".into()
            }
            Some("e") => {
                // Its counters wrap at 32 bits.
                let [left, right] = self.counts.map(|count| count.floor() as i64 as i32);
                format!("{left} {right}")
            }
            Some("r") => {
                self.counts = [0.0; 2];
                "OK".into()
            }
            Some("b") => BAUD.to_string(),
            _ => "Invalid Command".into(),
        }
    }

    /// Takes how far the encoders have rolled.
    pub fn handle_travel(&mut self, Wheels { left, right }: Wheels) {
        for (count, rolled_m) in self.counts.iter_mut().zip([left, right]) {
            *count += f64::from(rolled_m * self.counts_a_metre);
        }
    }

    /// The speeds for the motors, if a loop has fallen due.
    pub fn poll_loop(&mut self, now_ms: u64) -> Option<Wheels> {
        if now_ms * u64::from(LOOPS_A_SECOND) < 1000 * self.loops {
            return None;
        }
        self.loops += 1;
        if self.state() == State::Driving && now_ms - self.commanded_ms > AUTO_STOP_MS.into() {
            (self.counts_per_loop, self.cause) = ([0; 2], StopCause::HostSilent);
        }
        Some(self.speeds())
    }

    /// The speeds that it has been told to keep.
    pub fn speeds(&self) -> Wheels {
        let counts_per_second = |counts| f32::from(counts) * LOOPS_A_SECOND as f32;
        let [left, right] =
            self.counts_per_loop.map(|counts| counts_per_second(counts) / self.counts_a_metre);
        Wheels { left, right }
    }

    /// Whether it is driving, or else why not.
    pub fn state(&self) -> State {
        if self.counts_per_loop == [0; 2] { State::Stopped(self.cause) } else { State::Driving }
    }

    /// The bytes that it has to send.
    pub fn poll_transmit(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.outgoing)
    }
}

/// As on an AVR, a fraction is cut off, a number wraps at 16 bits, and anything else is 0.
fn atoi(word: &str) -> i16 {
    word.split_once('.').map_or(word, |(whole, _)| whole).parse::<i64>().unwrap_or(0) as i16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_is_answered_and_counts_are_whole() {
        let mut board = MotorBoard::new(3000.0);
        board.handle_travel(Wheels { left: 0.0105, right: -0.0105 });
        board.handle_bytes(b"e\rr\re\rb\rz\r\rm 10.9 -20\r", 0);
        let replies =
            "31 -32\r\nOK\r\n0 0\r\n57600\r\nInvalid Command\r\nInvalid Command\r\nOK\r\n";
        assert_eq!(board.poll_transmit(), replies.as_bytes());
        assert_eq!(board.speeds(), Wheels { left: 0.1, right: -0.2 });
    }

    #[test]
    fn it_loops_30_times_a_second_and_stops_itself_after_two_seconds_without_a_speed() {
        let mut board = MotorBoard::new(3000.0);
        board.handle_bytes(b"m 10 10\r", 0);
        assert_eq!((0..2000).filter_map(|now_ms| board.poll_loop(now_ms)).count(), 60);
        board.handle_bytes(b"e\r", 2000);
        assert_ne!(board.poll_loop(2000), Some(Wheels::ZERO));
        assert_eq!(board.poll_loop(2034), Some(Wheels::ZERO));
        board.handle_bytes(b"m 0 0\r", 2040);
        assert_eq!(board.state(), State::Stopped(StopCause::HostSilent));
    }
}
