//! Framing: `00`, then COBS of the version, the channel, a postcard message and a CRC-32, then
//! `00`.
//!
//! A frame is checked in this order: COBS, CRC, version, channel, decoding with nothing left over,
//! and the message's own validity. So postcard never sees damaged bytes.

use core::ffi::CStr;

use crc::{CRC_32_ISO_HDLC, Crc};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The version in every frame. Appending a message or a variant does not change it.
pub const VERSION: u8 = 2;

/// Only a robot's description needs more than half of this.
pub(crate) const MAX_MESSAGE: usize = 1024;
const HEADER: usize = 2;
const CHECKSUM: usize = 4;
const MAX_RAW: usize = HEADER + MAX_MESSAGE + CHECKSUM;
const MAX_STUFFED: usize = corncobs::max_encoded_len(MAX_RAW) - 1;

/// The most bytes that a frame takes on the wire.
pub const MAX_FRAME: usize = MAX_STUFFED + 2;

pub(crate) static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

/// A frame, ready to send.
pub type Encoded = heapless::Vec<u8, MAX_FRAME>;

/// Which family of messages a frame holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channel {
    /// Between a controller and its pilot.
    Control = 0,
    /// From a controller to its host's log.
    Log = 1,
    /// Between a board and the simulator that stands in for its sensors and motors.
    Plant = 2,
    /// Between the daemon and a client that has a job for it.
    Job = 3,
    /// Between a person's tools and the daemon.
    Operator = 4,
    /// The packed ranges of a scan.
    Beams = 5,
    /// From a controller to a host that has asked for its whole scans.
    Scans = 6,
}

/// Something that travels in a frame.
pub trait Message: Serialize + DeserializeOwned + sealed::Sealed {
    /// Its channel.
    const CHANNEL: Channel;

    /// Whether its numbers are finite and in range.
    fn is_valid(&self) -> bool;
}

pub(crate) mod sealed {
    /// Only our own messages are known to fit a frame.
    pub trait Sealed {}
}

/// Why some bytes between two delimiters were dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FrameError {
    /// There were more than any frame has.
    #[error("a frame was longer than {MAX_FRAME} bytes")]
    TooLong,
    /// Their stuffing or their CRC was wrong.
    #[error("a frame was damaged")]
    Damaged,
    /// They were an intact frame of this other version.
    #[error("the other end speaks protocol version {0}, and this end speaks {VERSION}")]
    Version(u8),
    /// They were an intact frame on this other channel.
    #[error("a frame came on channel {0}, which is not used here")]
    Channel(u8),
    /// They were intact, but not a message that this build knows.
    #[error("a frame held an unknown message")]
    Unknown,
    /// They were a message with a number that is not finite or is out of range.
    #[error("a message held an invalid number")]
    Invalid,
}

/// The frame of `message`.
pub fn encode<M: Message>(message: &M) -> Encoded {
    encode_with(M::CHANNEL, |body| {
        postcard::to_slice(message, body).expect("the largest message is tested to fit").len()
    })
}

/// The frame of the body that `write` leaves at the start of its buffer, and gives the length of.
pub(crate) fn encode_with(channel: Channel, write: impl FnOnce(&mut [u8]) -> usize) -> Encoded {
    let mut raw = [0; MAX_RAW];
    raw[..HEADER].copy_from_slice(&[VERSION, channel as u8]);
    let end = HEADER + write(&mut raw[HEADER..][..MAX_MESSAGE]);
    let checksum = CRC.checksum(&raw[..end]);
    raw[end..][..CHECKSUM].copy_from_slice(&checksum.to_le_bytes());

    // A microcontroller is slow to clear and to copy the whole buffer.
    let mut frame = Encoded::new();
    frame
        .resize_default(MAX_FRAME.min(1 + corncobs::max_encoded_len(end + CHECKSUM)))
        .expect("it fits");
    let stuffed = corncobs::encode_buf(&raw[..end + CHECKSUM], &mut frame[1..]);
    frame.truncate(1 + stuffed);
    frame
}

/// An intact frame of our version.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    pub(crate) channel: u8,
    pub(crate) body: &'a [u8],
}

impl Frame<'_> {
    /// Whether it came on `channel`.
    pub fn is_on(&self, channel: Channel) -> bool {
        self.channel == channel as u8
    }

    /// The message in it.
    ///
    /// # Errors
    /// If it is on another channel, or does not hold exactly one valid `M`.
    // Inlining saves a board one copy of a large message.
    #[inline(always)]
    pub fn decode<M: Message>(&self) -> Result<M, FrameError> {
        if !self.is_on(M::CHANNEL) {
            return Err(FrameError::Channel(self.channel));
        }
        match postcard::take_from_bytes::<M>(self.body) {
            Ok((message, [])) if message.is_valid() => Ok(message),
            Ok((_, [])) => Err(FrameError::Invalid),
            _ => Err(FrameError::Unknown),
        }
    }
}

/// Finds frames in a stream of bytes. After any damage, the next intact frame is found.
#[derive(Clone, Debug, Default)]
pub struct Deframer {
    stuffed: heapless::Vec<u8, MAX_STUFFED>,
    overflowed: bool,
    /// Whether `stuffed` still holds the frame that was handed out last.
    lent: bool,
}

impl Deframer {
    /// A deframer that has seen nothing.
    pub const fn new() -> Self {
        Self { stuffed: heapless::Vec::new(), overflowed: false, lent: false }
    }

    /// Takes bytes from the front of `bytes` until a frame ends. Call it until it gives `None`.
    pub fn next_frame(&mut self, bytes: &mut &[u8]) -> Option<Result<Frame<'_>, FrameError>> {
        self.next_of_version(VERSION, bytes)
    }

    pub(crate) fn next_of_version(
        &mut self,
        version: u8,
        bytes: &mut &[u8],
    ) -> Option<Result<Frame<'_>, FrameError>> {
        if core::mem::take(&mut self.lent) {
            self.stuffed.clear();
            self.overflowed = false;
        }
        while !bytes.is_empty() {
            // This looks at a word at a time.
            let length = CStr::from_bytes_until_nul(bytes).map_or(bytes.len(), CStr::count_bytes);
            let (piece, rest) = bytes.split_at(length);
            self.overflowed |= self.stuffed.extend_from_slice(piece).is_err();
            *bytes = rest;
            if bytes.split_off_first().is_some() && (self.overflowed || !self.stuffed.is_empty()) {
                self.lent = true;
                return Some(self.open(version));
            }
        }
        None
    }

    fn open(&mut self, expected: u8) -> Result<Frame<'_>, FrameError> {
        if self.overflowed {
            return Err(FrameError::TooLong);
        }
        let length =
            corncobs::decode_in_place(&mut self.stuffed).map_err(|_| FrameError::Damaged)?;
        let (checked, checksum) =
            self.stuffed[..length].split_last_chunk().ok_or(FrameError::Damaged)?;
        match *checked {
            _ if CRC.checksum(checked) != u32::from_le_bytes(*checksum) => Err(FrameError::Damaged),
            [version, channel, ref body @ ..] if version == expected => Ok(Frame { channel, body }),
            [version, _, ..] => Err(FrameError::Version(version)),
            _ => Err(FrameError::Damaged),
        }
    }
}
