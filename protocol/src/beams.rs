//! The beams channel: a scan's ranges, delta-encoded. A frame holds packed ranges instead of a
//! postcard message, so that a board can unpack it in place.
//!
//! A range is one byte: 128 plus its difference in [`Millimetres`] from the previous range in the
//! frame, or from 0 for the first. If that is not from 2 to 255, it is 1 and then the millimetres
//! in three bytes of seven bits, lowest first, each plus 128. No byte is 0, since zeros slow COBS
//! decoding.

use serde::{Deserialize, Serialize};
use sidestep_types::Range;

use crate::frame::{Channel, Encoded, Frame, encode_with};

/// A range in whole millimetres, or 0 for unknown, 1 for clear, 2 for too close, and the maximum
/// for no return.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Millimetres(u32);

impl Millimetres {
    /// The maximum of 21 bits, which is over 2 km.
    const MAX: u32 = 0x1f_ffff;

    /// Its raw code.
    #[doc(hidden)]
    pub const fn to_bits(self) -> u32 {
        self.0
    }

    /// The range whose code is the low 21 of `bits`.
    #[doc(hidden)]
    pub const fn from_bits(bits: u32) -> Self {
        Self(bits & Self::MAX)
    }
}

impl From<Range> for Millimetres {
    fn from(range: Range) -> Self {
        Self(match range {
            Range::Unknown => 0,
            Range::Clear => 1,
            Range::TooClose => 2,
            Range::NoReturn => Self::MAX,
            Range::Distance(metres) => ((1e3 * metres + 0.5) as u32).clamp(3, Self::MAX - 1),
        })
    }
}

impl From<Millimetres> for Range {
    fn from(Millimetres(code): Millimetres) -> Self {
        if (3..Millimetres::MAX).contains(&code) {
            return Self::Distance(1e-3 * code as f32);
        }
        core::hint::cold_path();
        [Self::Unknown, Self::Clear, Self::TooClose, Self::NoReturn][code.min(3) as usize]
    }
}

/// The frames of a scan's ranges.
pub fn pack(mut ranges: &[Range]) -> impl Iterator<Item = Encoded> {
    core::iter::from_fn(move || {
        ranges.first()?;
        Some(encode_with(Channel::Beams, |body| {
            write(body, core::iter::from_fn(|| Some((*ranges.split_off_first()?).into())))
        }))
    })
}

/// Packs and consumes as many of `ranges` as are sure to fit `body`. Returns the bytes written.
pub(crate) fn write(body: &mut [u8], mut ranges: impl Iterator<Item = Millimetres>) -> usize {
    let (mut length, mut last) = (0, 0);
    while let Some(room) = body[length..].first_chunk_mut::<4>()
        && let Some(Millimetres(code)) = ranges.next()
    {
        let (bytes, used) = match (code + 128).wrapping_sub(last) {
            step @ 2..=255 => (step, 1),
            _ => {
                (0x8080_8001 | (code & 0x7f) << 8 | (code >> 7 & 0x7f) << 16 | code >> 14 << 24, 4)
            }
        };
        (*room, length, last) = (bytes.to_le_bytes(), length + used, code);
    }
    length
}

/// If `frame` is on this channel, unpacks as many of its ranges as fit into the start of `scan`,
/// and returns their count.
#[inline(never)]
pub fn unpack(frame: Frame, scan: &mut [Range]) -> Option<usize> {
    let mut ranges = read(frame.is_on(Channel::Beams).then_some(frame.body)?);
    for (count, range) in scan.iter_mut().enumerate() {
        let Some(next) = ranges.next() else { return Some(count) };
        *range = next;
    }
    Some(scan.len())
}

/// The ranges that are packed in `bytes`.
#[inline]
pub(crate) fn read(mut bytes: &[u8]) -> impl Iterator<Item = Range> {
    let mut code = 0_u32;
    core::iter::from_fn(move || {
        (code, bytes) = match *bytes {
            [step @ 2..=255, ref rest @ ..] => {
                (code.wrapping_add(step.into()).wrapping_sub(128), rest)
            }
            [1, low, middle, high, ref rest @ ..] => {
                let [low, middle, high] = [low, middle, high].map(|byte| u32::from(byte & 0x7f));
                (low | middle << 7 | high << 14, rest)
            }
            _ => return None,
        };
        Some(Millimetres(code).into())
    })
}
