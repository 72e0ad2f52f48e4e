//! Puts the frames that differ into words.

use sidestep_protocol::{Deframer, FrameError, ToRobot, Twist};

/// The first message in which two runs of frames differ, as each has it.
pub(super) fn of_first_difference(recorded: &[u8], repeated: &[u8]) -> [String; 2] {
    let [recorded, repeated] = [recorded, repeated].map(messages);
    let same = recorded.iter().zip(&repeated).take_while(|(one, other)| one == other).count();
    [recorded, repeated].map(|messages| messages.into_iter().nth(same).unwrap_or("nothing".into()))
}

/// With all the digits that tell one velocity from another.
pub(super) fn of_twist(Twist { v, w }: Twist) -> String {
    format!("{v} m/s and {w} rad/s")
}

fn messages(mut bytes: &[u8]) -> Vec<String> {
    let mut deframer = Deframer::new();
    let next =
        || Some(of_message(deframer.next_frame(&mut bytes)?.and_then(|frame| frame.decode())));
    std::iter::from_fn(next).collect()
}

fn of_message(message: Result<ToRobot, FrameError>) -> String {
    match message {
        Ok(ToRobot::Command { reading, twist }) => {
            format!("{}, for tick {}", of_twist(twist), reading.sequence)
        }
        Ok(message) => format!("{message:?}"),
        Err(error) => error.to_string(),
    }
}
