//! Replaces the host's commands with another node's, so that only the guard acts on them.
//!
//! That node cannot arm the robot, so the filter does, after a short gap in the topics. An
//! operator's stop still holds.

use std::time::Duration;

use sidestep_protocol::{
    Deframer, Encoded, Order, PilotKind, Reading, Stamp, State, ToRobot, Twist, encode,
};

/// A robot that only the guard acts on is armed again by itself, if its topics are back this soon.
pub const MAX_GAP: Duration = Duration::from_secs(5);
/// It must first have slowed to this, in m/s and rad/s.
const AT_REST: Twist = Twist::new(0.02, 0.1);

pub(super) struct Filter {
    deframer: Deframer,
    timeout_ms: i64,
    /// The newest command, and when it came.
    input: Option<(Twist, i64)>,
    /// When the last command with a sideways part came, unless a usable one has come since.
    sideways_ms: Option<i64>,
    has_warned: bool,
    /// When the robot was last armed, unless it has been told to stop since.
    armed_ms: Option<i64>,
}

impl Filter {
    /// A command holds for `timeout_ms`.
    pub fn new(timeout_ms: u16) -> Self {
        let (input, sideways_ms, has_warned, armed_ms) = Default::default();
        let (deframer, timeout_ms) = (Deframer::new(), timeout_ms.into());
        Self { deframer, timeout_ms, input, sideways_ms, has_warned, armed_ms }
    }

    pub fn handle_input(&mut self, twist: Twist, now_ms: i64) {
        (self.input, self.sideways_ms) = (Some((twist, now_ms)), None);
    }

    /// Takes a command with a sideways part as a stop. The rest of it alone would go elsewhere.
    pub fn refuse_sideways(&mut self, now_ms: i64) {
        (self.input, self.sideways_ms) = (Some((Twist::ZERO, now_ms)), Some(now_ms));
        if !std::mem::replace(&mut self.has_warned, true) {
            log::error!(
                "a command asks for sideways motion (linear.y), which the guard does not support. \
                 The robot brakes for each such command: set its planner to differential drive"
            );
        }
    }

    /// Whether the command in force is one that was refused.
    pub fn is_refusing(&self, now_ms: i64) -> bool {
        self.sideways_ms.is_some_and(|came_ms| now_ms - came_ms <= self.timeout_ms)
    }

    /// The host's frames, without any that would let a pilot steer.
    pub fn filter_frames(&mut self, mut bytes: &[u8]) -> Vec<u8> {
        let mut filtered = Vec::new();
        while let Some(frame) = self.deframer.next_frame(&mut bytes) {
            let mut message = match frame.and_then(|frame| frame.decode()) {
                Ok(ToRobot::Command { .. } | ToRobot::Proceed { .. }) | Err(_) => continue,
                Ok(message) => message,
            };
            match &mut message {
                ToRobot::Order { order: Order::Pilot(pilot), .. } => *pilot = PilotKind::Host,
                // A robot that has stopped for a gap keeps that cause, so its state hides these.
                ToRobot::Order { order: Order::Stop, .. } | ToRobot::Hello { .. } => {
                    self.armed_ms = None;
                }
                _ => {}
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

    /// Takes each tick's reading, and says whether to try to arm the robot again.
    pub fn should_resume(&mut self, reading: &Reading, now_ms: i64) -> bool {
        let is_short = |armed_ms: &i64| now_ms - armed_ms <= MAX_GAP.as_millis() as i64;
        self.armed_ms = match reading.state {
            State::Stopped(cause) if cause.is_gap() => self.armed_ms.filter(is_short),
            state => state.is_armed().then_some(now_ms),
        };
        let Reading { state, applied, twist, .. } = *reading;
        let is_at_rest = twist.v.abs() < AT_REST.v && twist.w.abs() < AT_REST.w;
        self.armed_ms.is_some() && !state.is_armed() && applied == Twist::ZERO && is_at_rest
    }
}
