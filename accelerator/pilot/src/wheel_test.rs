//! Turns each wheel in turn, and reads the wiring from what the encoders report.

use std::fmt::Write;

use sidestep_protocol::{Order, Reading, Side, State, Twist, Wheels};

/// An encoder responds if it shows this share of the distance that its wheel was told to roll.
const MIN_TRAVEL_SHARE: f32 = 0.2;
/// A wheel that has been at rest for this many readings has finished its turn.
const SETTLED_READINGS: u8 = 6;

/// A test of a robot whose wheels are off the ground. Show it every reading.
#[derive(Clone, Debug, Default)]
pub struct WheelTest {
    /// For each wheel that has been turned, the sum of its commands, and of each encoder's speeds.
    turns: Vec<(f32, Wheels)>,
    /// For how many readings nothing has moved, or waited to.
    still: u8,
}

impl WheelTest {
    /// Takes a reading of a robot whose wheels are `track_m` apart. Gives the next order, if it is
    /// due.
    pub fn watch(
        &mut self,
        reading: &Reading,
        orders_waiting: bool,
        track_m: f32,
    ) -> Option<Order> {
        let [told, speeds] =
            [reading.applied, reading.twist].map(|twist| Wheels::from_twist(twist, track_m));
        if let Some((asked, seen)) = self.turns.last_mut() {
            *asked += told.left + told.right;
            *seen = Wheels::from_fn(|side| seen.on(side) + speeds.on(side));
        }
        let is_busy =
            orders_waiting || reading.state == State::Spinning || reading.twist != Twist::ZERO;
        self.still = if is_busy { 0 } else { self.still.saturating_add(1) };
        let &side = Side::BOTH.get(self.turns.len()).filter(|_| self.still >= SETTLED_READINGS)?;
        self.turns.push(Default::default());
        self.still = 0;
        Some(Order::Spin(side))
    }

    /// Once both wheels have been turned: what is in order, or what is wrong and how to mend it.
    pub fn verdict(&self) -> Option<Result<String, String>> {
        let [left, right] = self.turns.as_slice() else { return None };
        let mut faults = String::new();
        // For each turn, the encoder that answered most, and by how much.
        let answers = [left, right].map(|&(asked, seen)| {
            let side = if seen.left.abs() > seen.right.abs() { Side::Left } else { Side::Right };
            Some((side, seen.on(side) / asked)).filter(|(_, share)| share.abs() >= MIN_TRAVEL_SHARE)
        });
        let is_crossed =
            |side: Side| answers[side as usize].is_some_and(|(other, _)| other != side);
        if Side::BOTH.into_iter().any(is_crossed) {
            faults += "each command reaches the other wheel's encoder. If the right wheel turned \
                       first, flip `swapped` in `wheels.motors`, and otherwise in \
                       `wheels.encoders`. ";
        } else {
            for (side, answer) in Side::BOTH.into_iter().zip(answers) {
                match answer {
                    None => write!(
                        faults,
                        "the {side} encoder shows no movement. If that wheel turned, check the \
                         encoder's plug and `wheels.counts_a_metre`, and otherwise the motor's \
                         plug and power. "
                    ),
                    Some((_, ..0.0)) => write!(
                        faults,
                        "the {side} encoder counts backwards. If that wheel turned backwards, flip \
                         `{side}_reversed` in `wheels.motors`, and otherwise in `wheels.encoders`. "
                    ),
                    Some(_) => Ok(()),
                }
                .expect("a string takes any text");
            }
        }
        (self.still >= SETTLED_READINGS).then(|| {
            if faults.is_empty() {
                Ok("each encoder follows its motor. The left wheel should have turned forwards, \
                    and then the right: if not, flip the same setting in both `wheels.motors` and \
                    `wheels.encoders`"
                    .into())
            } else {
                Err(faults + "Then upload the robot's file, and test again")
            }
        })
    }
}
