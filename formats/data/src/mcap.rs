//! MCAP's record framing, for the readers of bags and of recordings.
//!
//! The `mcap` crate's reader buffers each record whole, at the size that its header claims. With
//! these functions, a camera frame or a record with a corrupt length can be skipped without
//! allocating. Truncated input gives [`io::ErrorKind::UnexpectedEof`].

use std::io::{self, Read};

/// The bytes at each end of a file.
pub const MAGIC: &[u8; 8] = b"\x89MCAP0\r\n";
/// The size of a record's opcode and length.
pub const RECORD_HEADER_BYTES: u64 = 9;

/// Reads the next `N` bytes.
pub fn array<const N: usize>(source: &mut dyn Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    source.read_exact(&mut bytes).map(|()| bytes)
}

/// Reads the next `length` bytes into `buffer`, which grows only as they arrive.
pub fn load(source: &mut dyn Read, length: u64, buffer: &mut Vec<u8>) -> io::Result<()> {
    buffer.clear();
    let found = source.take(length).read_to_end(buffer)? as u64;
    if found == length { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

/// Reads a record's opcode and the length of its body.
pub fn record_header(source: &mut dyn Read) -> io::Result<(u8, u64)> {
    let [opcode, length @ ..] = array::<9>(source)?;
    Ok((opcode, u64::from_le_bytes(length)))
}

/// Reads a message's channel ID and its log time in nanoseconds. Its data follows.
pub fn message_header(body: &mut dyn Read) -> io::Result<(u16, u64)> {
    let (channel, _sequence) = (u16::from_le_bytes(array(body)?), array::<4>(body)?);
    let (logged_ns, _published_ns) = (u64::from_le_bytes(array(body)?), array::<8>(body)?);
    Ok((channel, logged_ns))
}
