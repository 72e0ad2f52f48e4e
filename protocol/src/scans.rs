//! The scans channel: a lidar's whole scans, for a host that has asked for them.
//!
//! A frame is one *chunk*: a postcard [`Head`], the number of its first beam, and then packed
//! ranges. Each chunk stands alone, so one that is lost loses only its own beams.
//!
//! The order of fields is the wire format: change nothing.

use serde::{Deserialize, Serialize};
use sidestep_types::{Pose, Range};

use crate::beams;
pub use crate::beams::Millimetres;
use crate::frame::{Channel, Encoded, Frame, FrameError, encode_with};

/// The maximum size of a chunk, which limits what one damaged byte loses, and what framing adds.
const MAX_CHUNK: usize = 512;
const FRAMING: usize = 11;
/// The maximum encoded size of a [`Head`] and a beam's number.
const MAX_HEAD: usize = 52;
/// The minimum bytes of ranges for which a chunk is worth its head.
const MIN_RANGES: usize = 24;

/// A scan's geometry and timing. Each of its chunks repeats it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// Counts the lidar's scans, whether or not they are sent. It wraps.
    pub number: u16,
    /// How many beams the lidar took.
    pub beams: u16,
    /// The step between the beams that are sent. It is 1 unless the scan has been decimated.
    pub stride: u8,
    /// The bearing of beam 0, in the lidar's frame.
    pub first_rad: f32,
    /// The angle between the lidar's beams.
    pub step_rad: f32,
    /// The controller's clock at beam 0, and at the last beam.
    pub taken_ms: [u32; 2],
    /// The robot's pose by odometry at those times.
    pub bodies: [Pose; 2],
}

/// A chunk of at most `room` bytes on the wire, if that is enough for one, and how many of `ranges`
/// it holds. They start at the beam `first`.
pub fn pack(
    head: &Head,
    first: u16,
    mut ranges: impl ExactSizeIterator<Item = Millimetres>,
    room: usize,
) -> Option<(Encoded, usize)> {
    let room = room.checked_sub(FRAMING)?.min(MAX_CHUNK);
    if room < MAX_HEAD + MIN_RANGES {
        return None;
    }
    let count = ranges.len();
    let frame = encode_with(Channel::Scans, |body| {
        let length = postcard::to_slice(&(head, first), body).expect("a head fits a frame").len();
        length + beams::write(&mut body[length..room], &mut ranges)
    });
    Some((frame, count - ranges.len()))
}

/// The head of a chunk, and its beams by number. Each number is less than the head's `beams`.
///
/// # Errors
/// If the frame is on another channel, or does not start with a valid head.
pub fn unpack(frame: Frame) -> Result<(Head, impl Iterator<Item = (usize, Range)>), FrameError> {
    if !frame.is_on(Channel::Scans) {
        return Err(FrameError::Channel(frame.channel));
    }
    let ((head, first), ranges): ((Head, u16), _) =
        postcard::take_from_bytes(frame.body).map_err(|_| FrameError::Unknown)?;
    let is_valid = head.stride > 0
        && (head.first_rad + head.step_rad).is_finite()
        && head.bodies.iter().all(|body| body.is_finite());
    if !is_valid {
        return Err(FrameError::Invalid);
    }
    let numbers = (usize::from(first)..head.beams.into()).step_by(head.stride.into());
    Ok((head, numbers.zip(beams::read(ranges))))
}
