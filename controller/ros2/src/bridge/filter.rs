//! Replaces the host's commands with another node's, so that only the guard acts on them.

use sidestep_protocol::{Deframer, Encoded, Order, PilotKind, Stamp, ToRobot, Twist, encode};

pub(super) struct Filter {
    deframer: Deframer,
    timeout_ms: i64,
    /// The newest command, and when it came.
    input: Option<(Twist, i64)>,
}

impl Filter {
    /// A command holds for `timeout_ms`.
    pub fn new(timeout_ms: u16) -> Self {
        Self { deframer: Deframer::new(), timeout_ms: timeout_ms.into(), input: None }
    }

    pub fn handle_input(&mut self, twist: Twist, now_ms: i64) {
        self.input = Some((twist, now_ms));
    }

    /// The host's frames, without any that would let a pilot steer.
    pub fn filter_frames(&mut self, mut bytes: &[u8]) -> Vec<u8> {
        let mut filtered = Vec::new();
        while let Some(frame) = self.deframer.next_frame(&mut bytes) {
            let mut message = match frame.and_then(|frame| frame.decode()) {
                Ok(ToRobot::Command { .. } | ToRobot::Proceed { .. }) | Err(_) => continue,
                Ok(message) => message,
            };
            if let ToRobot::Order { order: Order::Pilot(pilot), .. } = &mut message {
                *pilot = PilotKind::Host;
            }
            filtered.extend_from_slice(&encode(&message));
        }
        filtered
    }

    /// The newest command, unless it has timed out.
    pub fn input(&self, now_ms: i64) -> Option<Twist> {
        self.input.filter(|&(_, came_ms)| now_ms - came_ms <= self.timeout_ms).map(|it| it.0)
    }

    /// The frame that answers `reading`.
    pub fn command(&self, reading: Stamp, now_ms: i64) -> Encoded {
        encode(&ToRobot::Command { reading, twist: self.input(now_ms).unwrap_or(Twist::ZERO) })
    }
}
