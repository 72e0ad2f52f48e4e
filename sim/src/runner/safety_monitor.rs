//! A black-box monitor of the controller's safety contract.
//!
//! It decodes nothing. It knows the exact bytes of each command that a host sent, and looks for
//! them among the bytes that reached the robot.

use std::collections::HashMap;

use sidestep_protocol::{Reading, Robot, Source, Stamp, State, ToRobot, Twist, encode};
use sidestep_steer::body;

use crate::Sample;

/// A way in which a controller broke its contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Breach {
    /// It obeyed a command that was damaged, stale, repeated or never sent.
    #[error("it obeyed a bad command")]
    ObeyedBadCommand,
    /// It was not braking a time-out after the last good command.
    #[error("it braked late")]
    BrakedLate,
}

pub(crate) struct SafetyMonitor<'a> {
    robot: &'a Robot,
    /// Commands by their bytes between the delimiters.
    sent: HashMap<Vec<u8>, (Stamp, Twist)>,
    /// When each reading of the present boot was taken, by the true clock.
    taken_ms: HashMap<(u32, u32), u64>,
    /// The bytes since the last delimiter.
    partial: Vec<u8>,
    /// When the reading was taken that the last good command answered.
    answered_ms: Option<u64>,
    /// When that command came, or the robot was armed.
    heard_ms: u64,
    /// The reading of the tick before, which after a boot is a disarmed one.
    last: Reading,
}

impl<'a> SafetyMonitor<'a> {
    pub fn new(robot: &'a Robot) -> Self {
        let (sent, taken_ms) = Default::default();
        Self {
            robot,
            sent,
            taken_ms,
            partial: Vec::new(),
            answered_ms: None,
            heard_ms: 0,
            last: Reading::default(),
        }
    }

    pub fn note_command(&mut self, reading: Stamp, twist: Twist) {
        let frame = encode(&ToRobot::Command { reading, twist });
        self.sent.insert(frame[1..frame.len() - 1].into(), (reading, twist));
    }

    pub fn note_reboot(&mut self) {
        self.taken_ms.clear();
        self.partial.clear();
        self.last = Reading::default();
    }

    /// The good commands among `delivered`: intact, finite, young, and newer than any obeyed.
    fn good_commands(&mut self, delivered: &[(u64, Vec<u8>)]) -> Vec<(u64, u64, Twist)> {
        let mut good = Vec::new();
        for (arrival_us, bytes) in delivered {
            for &byte in bytes {
                if byte != 0 {
                    self.partial.push(byte);
                } else if let Some(&(reading, twist)) =
                    self.sent.get(&std::mem::take(&mut self.partial))
                    && let Some(&taken_ms) = self.taken_ms.get(&(reading.boot, reading.sequence))
                    && arrival_us / 1000 - taken_ms <= self.robot.link.max_reading_age_ms.into()
                    && Some(taken_ms) > self.answered_ms
                    && twist.is_finite()
                {
                    good.push((arrival_us / 1000, taken_ms, twist));
                }
            }
        }
        good
    }

    /// Judges one tick, given the bytes that reached the robot since the last.
    pub fn judge(&mut self, sample: &Sample, delivered: &[(u64, Vec<u8>)]) -> Result<(), Breach> {
        let (reading, now_ms) = (sample.reading, (sample.time_s * 1e3).round() as u64);
        let good = self.good_commands(delivered);
        self.taken_ms.insert((reading.stamp.boot, reading.stamp.sequence), now_ms);
        let last = std::mem::replace(&mut self.last, reading);
        if matches!(last.state, State::Stopped(_)) {
            self.heard_ms = now_ms;
        }
        if reading.source == Source::Host {
            // The guard may cut a command, but one that it passes is followed exactly.
            let (base, tick_s) = (&self.robot.base, self.robot.tick_s());
            let explains = |&&(_, _, twist): &&(u64, u64, Twist)| {
                reading.guarded
                    || body::next_command(base, last.applied, twist, tick_s) == reading.applied
            };
            let &(arrival_ms, taken_ms, _) =
                good.iter().find(explains).ok_or(Breach::ObeyedBadCommand)?;
            self.answered_ms = Some(taken_ms);
            self.heard_ms = good.iter().map(|command| command.0).fold(arrival_ms, u64::max);
        }
        let is_overdue = now_ms - self.heard_ms >= self.robot.link.timeout_ms.into();
        if is_overdue && reading.source != Source::Brake { Err(Breach::BrakedLate) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use sidestep_protocol::Pose;

    use super::*;

    const GO: Twist = Twist::new(0.1, 0.0);

    /// What the monitor says of a robot that is steered by `source` at `at_ms`, having been sent
    /// a command for its reading at 0 ms, which `damage` changed on the way.
    fn verdict(source: Source, at_ms: u64, damage: u8) -> Result<(), Breach> {
        let robot = sidestep_formats::read_robot("jackal".as_ref()).unwrap();
        let mut safety_monitor = SafetyMonitor::new(&robot);
        let mut reading = Reading::default();
        reading.state = State::Driving;
        let mut sample = Sample {
            time_s: 0.0,
            pose: Pose::default(),
            twist: Twist::ZERO,
            reading,
            people: Vec::new(),
        };
        safety_monitor.judge(&sample, &[]).unwrap();
        safety_monitor.note_command(reading.stamp, GO);
        let mut frame = encode(&ToRobot::Command { reading: reading.stamp, twist: GO }).to_vec();
        frame[8] ^= damage;
        (sample.time_s, sample.reading.source, sample.reading.applied) =
            (at_ms as f64 / 1e3, source, GO);
        safety_monitor.judge(&sample, &[(1000 * at_ms, frame)])
    }

    #[test]
    fn it_catches_a_stale_or_damaged_command_and_late_braking() {
        assert_eq!(verdict(Source::Host, 200, 0), Ok(()));
        assert_eq!(verdict(Source::Host, 201, 0), Err(Breach::ObeyedBadCommand));
        assert_eq!(verdict(Source::Host, 50, 0x10), Err(Breach::ObeyedBadCommand));
        assert_eq!(verdict(Source::Onboard, 299, 0), Ok(()));
        assert_eq!(verdict(Source::Onboard, 300, 0), Err(Breach::BrakedLate));
    }
}
